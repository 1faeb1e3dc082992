#include "import/tensorflow/snappy.h"

#include "base/integer.h"

#include <string.h>

enum { LITERAL, NEAR_COPY, COPY, FAR_COPY };
enum { LONGEST_SHORT_LITERAL = 60, MAX_RATIO = 22 }; // at best, three bytes stand for 64

static uint64_t take_integer(Message *input, size_t size) {
    return read_integer(protobuf_take(input, size), size, false);
}

Data snappy_expand(Session *session, Data packed) {
    Message input = protobuf_open_part(session, packed);
    uint64_t size = protobuf_take_varint(&input), done = 0;
    if (size / MAX_RATIO > packed.size || size != (size_t)size)
        protobuf_fail(&input, "a compressed block is too short");
    uint8_t *output = arena_allocate_uninitialized(&session->arena, (size_t)size, 1);
    while (input.next < input.end) {
        uint64_t tag = take_integer(&input, 1), kind = tag & 3, length = (tag >> 2) + 1, distance = 0;
        if (kind == NEAR_COPY) {
            length = (tag >> 2 & 7) + 4;
            distance = tag >> 5 << 8 | take_integer(&input, 1);
        } else if (kind != LITERAL) {
            distance = take_integer(&input, kind == COPY ? 2 : 4);
        } else if (length > LONGEST_SHORT_LITERAL) {
            length = take_integer(&input, (size_t)length - LONGEST_SHORT_LITERAL) + 1;
        }
        if (length > size - done || (kind != LITERAL && (!distance || distance > done)))
            protobuf_fail(&input, "a compressed block reaches outside itself");
        if (kind == LITERAL) memcpy(output + done, protobuf_take(&input, length), (size_t)length);
        // A copy may overlap what it writes.
        for (uint64_t i = done; kind != LITERAL && i < done + length; i++) output[i] = output[i - distance];
        done += length;
    }
    if (done != size) protobuf_fail(&input, "a compressed block is too short");
    return (Data){output, (size_t)size};
}
