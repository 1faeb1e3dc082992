// Reads FlatBuffers in place. Every offset is checked, and one that leaves the file is refused.
#ifndef INGOT_IMPORT_FLATBUFFER_H
#define INGOT_IMPORT_FLATBUFFER_H

#include "import/import.h"

typedef struct FlatFile {
    Session *session;
    Data data;
    // Many offsets may lead to one vector, so a small file could stand for endless work. Each item read takes from
    // this.
    uint64_t allowance;
} FlatFile;

// A table that is left out has no fields, and a vector that is left out has no items.
typedef struct FlatTable {
    FlatFile *file;
    size_t start, fields, field_count;
} FlatTable;

typedef struct FlatVector {
    FlatFile *file;
    size_t start, count, width;
} FlatVector;

FlatTable flat_root(Session *session, Data data);
// A part of the file.
Data flat_range(const FlatFile *file, uint64_t start, uint64_t size);
// Accounts for work on `count` items.
void flat_spend(FlatFile *file, uint64_t count);

bool flat_has(FlatTable table, size_t field);
// A signed integer of `width` bytes.
int64_t flat_integer(FlatTable table, size_t field, size_t width, int64_t otherwise);
float flat_real(FlatTable table, size_t field);
FlatTable flat_table(FlatTable table, size_t field);
// Its items have `width` bytes, which for tables is 4.
FlatVector flat_vector(FlatTable table, size_t field, size_t width);
// A vector of bytes, which costs no allowance.
Data flat_bytes(FlatTable table, size_t field);
// In the session's arena.
const char *flat_string(FlatTable table, size_t field);

// These refuse an index that is out of range.
int64_t flat_integer_at(FlatVector vector, size_t index);
float flat_real_at(FlatVector vector, size_t index);
FlatTable flat_table_at(FlatVector vector, size_t index);
// In the session's arena.
int64_t *flat_integers(FlatVector vector);

// One string of a FlexBuffer, the form without a schema, whose root is a vector of strings.
Data flex_string_at(Session *session, Data data, size_t index);

#endif
