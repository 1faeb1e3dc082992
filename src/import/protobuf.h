// Reads the protobuf wire format in place. Whatever is cut short, malformed or nested too deeply is refused.
//
//     while (protobuf_next(&message))
//         if (message.field == NAME) name = protobuf_string(&message);
#ifndef INGOT_IMPORT_PROTOBUF_H
#define INGOT_IMPORT_PROTOBUF_H

#include "import/import.h"

typedef enum Wire { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_BYTES = 2, WIRE_FIXED32 = 5 } Wire;

// A position in a message. A copy reads on from the same place.
typedef struct Message {
    Session *session;
    const Source *source;
    const uint8_t *next, *end;
    int depth;
    // The field that was read last.
    uint64_t field;
    Wire wire;
    uint64_t bits; // of a number
    Data contents; // of WIRE_BYTES
} Message;

// The source must outlive the message.
Message protobuf_open(Session *session, const Source *source);
// The same for a message that another format holds. Refusals count bytes from its start.
Message protobuf_open_part(Session *session, Data data);
// Moves to the next field, if there is one.
bool protobuf_next(Message *message);

// The current field, which must have the wire type that goes with the function.
int64_t protobuf_integer(const Message *message);
Data protobuf_bytes(const Message *message);
Message protobuf_message(const Message *message);
// A copy in the scratch arena.
const char *protobuf_string(const Message *message);

// The first field of that number in the rest of the message. One that is left out is empty.
Message protobuf_field(Message message, uint64_t field);

// For the formats that share protobuf's numbers but have no fields. Each moves past what it reads.
const uint8_t *protobuf_take(Message *message, uint64_t size);
uint64_t protobuf_take_varint(Message *message);
_Noreturn void protobuf_fail(const Message *message, const char *cause);

// Walks a repeated field of numbers, whether they are packed, written one by one, or both.
typedef struct Repeated {
    Message message, run;
    uint64_t field;
    Wire wire;
} Repeated;

Repeated protobuf_repeated(Message message, uint64_t field, Wire wire);
bool protobuf_next_number(Repeated *repeated, uint64_t *bits);
size_t protobuf_count(Repeated repeated);

#endif
