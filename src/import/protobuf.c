#include "import/protobuf.h"

#include "base/integer.h"

#include <inttypes.h>
#include <string.h>

void protobuf_fail(const Message *message, const char *cause) {
    session_fail(message->session,
                 "the file is damaged, or is not a model: %s near byte %zu\nDownload or export the model again.", cause,
                 (size_t)(message->next - message->source->bytes));
}

const uint8_t *protobuf_take(Message *message, uint64_t size) {
    size_t left = (size_t)(message->end - message->next);
    if (size > left && message->depth) protobuf_fail(message, "a field runs past the end of its message");
    if (size > left)
        session_fail(message->session,
                     "the file is truncated: it has %zu bytes, and at least %" PRIu64
                     " more should follow\nDownload or export the model again.",
                     (size_t)(message->end - message->source->bytes), size - left);
    message->next += size;
    return message->next - size;
}

uint64_t protobuf_take_varint(Message *message) {
    uint64_t bits = 0;
    for (int shift = 0; shift < 64; shift += 7) {
        uint8_t byte = *protobuf_take(message, 1);
        bits |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) return bits;
    }
    protobuf_fail(message, "a number is too long");
}

static uint64_t take_number(Message *message, Wire wire) {
    if (wire == WIRE_VARINT) return protobuf_take_varint(message);
    size_t size = wire == WIRE_FIXED32 ? 4 : 8;
    return read_integer(protobuf_take(message, size), size, false);
}

Message protobuf_open(Session *session, const Source *source) {
    const uint8_t *start = source->bytes;
    return (Message){.session = session, .source = source, .next = start, .end = start + source->size};
}

Message protobuf_open_part(Session *session, Data data) {
    Source *source = NEW(&session->arena, Source);
    *source = (Source){.bytes = data.bytes, .size = data.size};
    Message message = protobuf_open(session, source);
    message.depth = 1;
    return message;
}

bool protobuf_next(Message *message) {
    if (message->next == message->end) return false;
    uint64_t key = take_number(message, WIRE_VARINT), wire = key & 7;
    message->field = key >> 3;
    if (!message->field || (wire > WIRE_BYTES && wire != WIRE_FIXED32))
        protobuf_fail(message, "a field has no valid key");
    message->wire = (Wire)wire;
    if (wire == WIRE_BYTES) {
        uint64_t size = take_number(message, WIRE_VARINT);
        message->contents = (Data){protobuf_take(message, size), (size_t)size};
    } else {
        message->bits = take_number(message, message->wire);
    }
    return true;
}

static void expect_wire(const Message *message, Wire wire) {
    if (message->wire != wire) protobuf_fail(message, "a field has the wrong type");
}

int64_t protobuf_integer(const Message *message) {
    expect_wire(message, WIRE_VARINT);
    return (int64_t)message->bits;
}

Data protobuf_bytes(const Message *message) {
    expect_wire(message, WIRE_BYTES);
    return message->contents;
}

Message protobuf_message(const Message *message) {
    Data data = protobuf_bytes(message);
    if (message->depth == MAX_SYNTAX_NESTING)
        session_fail(message->session,
                     "its messages nest more than %d deep\nExport the model with fewer graphs inside graphs.",
                     MAX_SYNTAX_NESTING);
    return (Message){.session = message->session,
                     .source = message->source,
                     .next = data.bytes,
                     .end = data.bytes + data.size,
                     .depth = message->depth + 1};
}

const char *protobuf_string(const Message *message) {
    Data data = protobuf_bytes(message);
    if (memchr(data.bytes, 0, data.size)) protobuf_fail(message, "a name holds a zero byte");
    return arena_string(&message->session->scratch, (const char *)data.bytes, data.size);
}

Message protobuf_field(Message message, uint64_t field) {
    while (protobuf_next(&message))
        if (message.field == field) return protobuf_message(&message);
    return message;
}

Repeated protobuf_repeated(Message message, uint64_t field, Wire wire) {
    return (Repeated){.message = message, .field = field, .wire = wire};
}

bool protobuf_next_number(Repeated *repeated, uint64_t *bits) {
    Message *message = &repeated->message;
    while (repeated->run.next == repeated->run.end) {
        if (!protobuf_next(message)) return false;
        if (message->field != repeated->field) continue;
        if (message->wire == repeated->wire) {
            *bits = message->bits;
            return true;
        }
        repeated->run = protobuf_message(message);
    }
    *bits = take_number(&repeated->run, repeated->wire);
    return true;
}

size_t protobuf_count(Repeated repeated) {
    size_t count = 0;
    for (uint64_t bits; protobuf_next_number(&repeated, &bits);) count++;
    return count;
}
