// Hashes a message of `size` blocks less the padding, and returns the first 64 bits of its SHA-256.
#include <stddef.h>
#include <stdint.h>

static const uint32_t round_constants[64] = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2};
static const uint32_t initial_state[8] = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a,
                                          0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19};

static uint32_t rotate_right(uint32_t x, uint32_t count) { return x >> count | x << (32 - count); }

static uint32_t small_sigma(uint32_t x, uint32_t first, uint32_t second, uint32_t shift) {
    return rotate_right(x, first) ^ rotate_right(x, second) ^ x >> shift;
}

static uint32_t big_sigma(uint32_t x, uint32_t first, uint32_t second, uint32_t third) {
    return rotate_right(x, first) ^ rotate_right(x, second) ^ rotate_right(x, third);
}

static uint32_t read_big_endian(const uint8_t *bytes) {
    return (uint32_t)bytes[0] << 24 | (uint32_t)bytes[1] << 16 | (uint32_t)bytes[2] << 8 | bytes[3];
}

static void compress(uint32_t *state, const uint8_t *block) {
    uint32_t w[64];
    for (size_t i = 0; i < 16; i++) w[i] = read_big_endian(block + 4 * i);
    for (size_t i = 16; i < 64; i++)
        w[i] = w[i - 16] + small_sigma(w[i - 15], 7, 18, 3) + w[i - 7] + small_sigma(w[i - 2], 17, 19, 10);
    uint32_t a = state[0], b = state[1], c = state[2], d = state[3];
    uint32_t e = state[4], f = state[5], g = state[6], h = state[7];
    for (size_t i = 0; i < 64; i++) {
        uint32_t first = h + round_constants[i] + w[i] + ((e & f) ^ (~e & g)) + big_sigma(e, 6, 11, 25);
        uint32_t second = big_sigma(a, 2, 13, 22) + ((a & b) ^ (a & c) ^ (b & c));
        h = g, g = f, f = e, e = d + first;
        d = c, c = b, b = a, a = first + second;
    }
    state[0] += a, state[1] += b, state[2] += c, state[3] += d;
    state[4] += e, state[5] += f, state[6] += g, state[7] += h;
}

uint64_t benchmark(void *memory, size_t size) {
    uint8_t *message = memory;
    size_t length = 64 * size - 9;
    for (size_t i = 0; i < length; i++) message[i] = (uint8_t)(i ^ i >> 8);
    message[length] = 0x80;
    for (size_t i = 0; i < 8; i++) message[length + 8 - i] = (uint8_t)(8 * length >> 8 * i);
    uint32_t state[8];
    for (size_t i = 0; i < 8; i++) state[i] = initial_state[i];
    for (size_t i = 0; i < size; i++) compress(state, message + 64 * i);
    return (uint64_t)state[0] << 32 | state[1];
}
