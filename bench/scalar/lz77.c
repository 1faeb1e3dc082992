// Compresses `size` bytes of random words with hash chains, expands them again, and returns a checksum of the outcome.
// A token is a literal (0, byte) or a match (length, two bytes of distance).
#include <stddef.h>
#include <stdint.h>

enum { WINDOW = 4096, SHORTEST = 3, LONGEST = 255, TRIES = 16 };

// Both hold positions, of which 0 ends a chain.
typedef struct Chains {
    uint32_t heads[WINDOW], links[WINDOW];
} Chains;

static void write_text(uint8_t *text, size_t size) {
    uint64_t state = 1, word = 0;
    for (size_t i = 0; i < size; i++) {
        if (word < 256) {
            state = state * 6364136223846793005 + 1442695040888963407;
            word = (state >> 56) * 0x9e3779b97f4a7c15;
        }
        text[i] = (uint8_t)('a' + (word & 7));
        word >>= 5;
    }
}

// Enters a position, and returns the one before it with the same hash.
static size_t remember(Chains *chains, const uint8_t *text, size_t position) {
    const uint8_t *bytes = text + position;
    size_t hash = ((size_t)bytes[0] << 8 ^ (size_t)bytes[1] << 4 ^ bytes[2]) % WINDOW;
    uint32_t earlier = chains->heads[hash];
    chains->links[position % WINDOW] = earlier;
    chains->heads[hash] = (uint32_t)position;
    return earlier;
}

static size_t match_length(const uint8_t *left, const uint8_t *right, size_t limit) {
    size_t length = 0;
    while (length < limit && left[length] == right[length]) length++;
    return length;
}

// Reads two bytes past the text.
static uint8_t *compress(const uint8_t *text, size_t size, uint8_t *out) {
    Chains chains;
    for (size_t i = 0; i < WINDOW; i++) chains.heads[i] = 0;
    for (size_t position = 0; position < size;) {
        size_t limit = size - position < LONGEST ? size - position : LONGEST, best = 0, distance = 0;
        size_t candidate = remember(&chains, text, position);
        for (size_t tries = TRIES; tries && candidate && position - candidate < WINDOW; tries--) {
            size_t length = match_length(text + candidate, text + position, limit);
            if (best < length) best = length, distance = position - candidate;
            candidate = chains.links[candidate % WINDOW];
        }
        if (best < SHORTEST) {
            *out++ = 0;
            *out++ = text[position++];
            continue;
        }
        *out++ = (uint8_t)best;
        *out++ = (uint8_t)distance;
        *out++ = (uint8_t)(distance >> 8);
        for (size_t end = position + best; ++position < end;) remember(&chains, text, position);
    }
    return out;
}

static void expand(const uint8_t *in, const uint8_t *end, uint8_t *out) {
    while (in < end) {
        size_t length = in[0];
        if (length == 0) {
            *out++ = in[1];
            in += 2;
            continue;
        }
        const uint8_t *source = out - (in[1] | (size_t)in[2] << 8);
        for (size_t i = 0; i < length; i++) out[i] = source[i];
        out += length;
        in += 3;
    }
}

uint64_t benchmark(void *memory, size_t size) {
    uint8_t *text = memory, *copy = text + size + 2, *packed = copy + size;
    write_text(text, size + 2);
    uint8_t *end = compress(text, size, packed);
    expand(packed, end, copy);
    uint64_t sum = (uint64_t)(end - packed);
    for (size_t i = 0; i < size; i++) sum = sum * 31 + copy[i];
    return sum;
}
