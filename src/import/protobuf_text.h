// Encodes protobuf's text format as its wire format, so that one reader serves both.
#ifndef INGOT_IMPORT_PROTOBUF_TEXT_H
#define INGOT_IMPORT_PROTOBUF_TEXT_H

#include "import/import.h"

typedef enum FieldKind {
    FIELD_MESSAGE,
    FIELD_BYTES,
    FIELD_INTEGER,
    FIELD_BOOL,
    FIELD_ENUM,
    FIELD_FLOAT,
    FIELD_DOUBLE,
} FieldKind;

// A message is described by its fields, and a row without a name ends them.
typedef struct TextField TextField;
struct TextField {
    const char *name;
    uint32_t number;
    FieldKind kind;
    union {
        const TextField *fields;                  // of a message
        int64_t (*enum_number)(const char *name); // negative if there is none
    };
};

// The result lies in the session's arena. Fields that are not described are left out. A refusal gives line and column.
const Source *protobuf_from_text(Session *session, const Source *text, const TextField *fields);

#endif
