// A CRC is the remainder of a polynomial, so taking multiples of the divisor out of the data leaves it the same. One
// multiple of CRC-32C's has only six terms: x^209 + x^144 + x^54 + x^39 + x^14 + 1. So has its 64th power, whose terms
// lie whole words apart. Dividing by that takes five exclusive ors for each word and no table, and leaves 209 words to
// divide bit by bit.
#include "import/tensorflow/checksum.h"

#include <string.h>

enum { WORD = sizeof(uint64_t), DEGREE = 209, CHUNK = 1024 };

static uint32_t divide_bits(uint32_t remainder, const void *bytes, size_t size) {
    for (size_t i = 0; i < size; i++) {
        remainder ^= ((const uint8_t *)bytes)[i];
        for (int bit = 0; bit < 8; bit++) remainder = remainder >> 1 ^ (-(remainder & 1) & UINT32_C(0x82f63b78));
    }
    return remainder;
}

// A word of the data, less what the DEGREE words of the `quotient` before it take out.
static uint64_t reduced_word(const uint8_t *bytes, const uint64_t *quotient) {
    uint64_t word;
    memcpy(&word, bytes, WORD);
    return word ^ quotient[144] ^ quotient[54] ^ quotient[39] ^ quotient[14] ^ quotient[0];
}

static uint32_t crc32c(Data data) {
    if (data.size / WORD < DEGREE) return ~divide_bits(UINT32_MAX, data.bytes, data.size);
    const uint8_t *next = data.bytes;
    uint64_t quotient[DEGREE + CHUNK] = {0};
    memset(quotient, 0xff, sizeof(uint32_t)); // inverts the data's first 32 bits
    for (size_t left = data.size / WORD - DEGREE; left;) {
        size_t count = left < CHUNK ? left : CHUNK;
        for (size_t i = 0; i < count; i++) quotient[DEGREE + i] = reduced_word(next + i * WORD, quotient + i);
        memmove(quotient, quotient + count, DEGREE * sizeof *quotient);
        next += count * WORD;
        left -= count;
    }
    memset(quotient + DEGREE, 0, DEGREE * sizeof *quotient);
    uint32_t remainder = 0;
    for (size_t i = 0; i < DEGREE; i++, next += WORD)
        remainder = divide_bits(remainder, &(uint64_t){reduced_word(next, quotient + i)}, WORD);
    return ~divide_bits(remainder, next, data.size % WORD);
}

bool checksum_matches(Data data, uint32_t stored) {
    uint32_t crc = crc32c(data);
    return (uint32_t)((crc >> 15 | crc << 17) + UINT32_C(0xa282ead8)) == stored;
}
