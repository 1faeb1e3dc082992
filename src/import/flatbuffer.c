#include "import/flatbuffer.h"

#include "base/integer.h"

#include <string.h>

enum { OFFSET_BYTES = 4, ALLOWANCE_PER_BYTE = 16 };

static _Noreturn void fail_damaged(const FlatFile *file, const char *cause) {
    session_fail(file->session, "the file is damaged or cut short: %s\nDownload or export the model again.", cause);
}

Data flat_range(const FlatFile *file, uint64_t start, uint64_t size) {
    if (start > file->data.size || size > file->data.size - start) fail_damaged(file, "an offset leads outside it");
    return (Data){file->data.bytes + start, (size_t)size};
}

void flat_spend(FlatFile *file, uint64_t count) {
    if (count > file->allowance) fail_damaged(file, "it stands for far more than it holds");
    file->allowance -= count;
}

static uint64_t unsigned_at(const FlatFile *file, uint64_t position, size_t width) {
    return read_integer(flat_range(file, position, width).bytes, width, false);
}

static int64_t signed_at(const FlatFile *file, uint64_t position, size_t width) {
    uint64_t sign = UINT64_C(1) << (8 * width - 1);
    return (int64_t)((unsigned_at(file, position, width) ^ sign) - sign);
}

static float real_from_bits(int64_t number) {
    uint32_t bits = (uint32_t)number;
    float real;
    memcpy(&real, &bits, sizeof real);
    return real;
}

static uint64_t follow(const FlatFile *file, uint64_t position) {
    return position + unsigned_at(file, position, OFFSET_BYTES);
}

static FlatTable table_from(FlatFile *file, uint64_t position) {
    uint64_t start = follow(file, position), fields = start - (uint64_t)signed_at(file, start, OFFSET_BYTES);
    size_t entries = (size_t)unsigned_at(file, fields, 2) / 2;
    if (entries < 2) fail_damaged(file, "a table has no list of fields");
    return (FlatTable){file, (size_t)start, (size_t)fields + 4, entries - 2};
}

FlatTable flat_root(Session *session, Data data) {
    FlatFile *file = NEW(&session->arena, FlatFile);
    *file = (FlatFile){session, data, (uint64_t)data.size * ALLOWANCE_PER_BYTE};
    return table_from(file, 0);
}

// 0 if it is left out.
static uint64_t field_position(FlatTable table, size_t field) {
    uint64_t offset = field < table.field_count ? unsigned_at(table.file, table.fields + 2 * field, 2) : 0;
    return offset ? table.start + offset : 0;
}

bool flat_has(FlatTable table, size_t field) { return field_position(table, field); }

int64_t flat_integer(FlatTable table, size_t field, size_t width, int64_t otherwise) {
    uint64_t position = field_position(table, field);
    return position ? signed_at(table.file, position, width) : otherwise;
}

float flat_real(FlatTable table, size_t field) { return real_from_bits(flat_integer(table, field, sizeof(float), 0)); }

FlatTable flat_table(FlatTable table, size_t field) {
    uint64_t position = field_position(table, field);
    return position ? table_from(table.file, position) : (FlatTable){.file = table.file};
}

static FlatVector find_vector(FlatTable table, size_t field, size_t width) {
    uint64_t position = field_position(table, field);
    if (!position) return (FlatVector){.file = table.file, .width = width};
    uint64_t start = follow(table.file, position), count = unsigned_at(table.file, start, OFFSET_BYTES);
    flat_range(table.file, start + OFFSET_BYTES, count * width);
    return (FlatVector){table.file, (size_t)start + OFFSET_BYTES, (size_t)count, width};
}

FlatVector flat_vector(FlatTable table, size_t field, size_t width) {
    FlatVector vector = find_vector(table, field, width);
    flat_spend(table.file, vector.count);
    return vector;
}

Data flat_bytes(FlatTable table, size_t field) {
    FlatVector vector = find_vector(table, field, 1);
    return flat_range(table.file, vector.start, vector.count);
}

const char *flat_string(FlatTable table, size_t field) {
    Data text = flat_bytes(table, field);
    flat_spend(table.file, text.size);
    return arena_string(&table.file->session->arena, (const char *)text.bytes, text.size);
}

static size_t item_position(FlatVector vector, size_t index) {
    if (index >= vector.count) fail_damaged(vector.file, "an index is beyond the end of its list");
    return vector.start + index * vector.width;
}

int64_t flat_integer_at(FlatVector vector, size_t index) {
    return signed_at(vector.file, item_position(vector, index), vector.width);
}

float flat_real_at(FlatVector vector, size_t index) { return real_from_bits(flat_integer_at(vector, index)); }

FlatTable flat_table_at(FlatVector vector, size_t index) {
    return table_from(vector.file, item_position(vector, index));
}

int64_t *flat_integers(FlatVector vector) {
    int64_t *items = NEW_ARRAY(&vector.file->session->arena, int64_t, vector.count);
    for (size_t i = 0; i < vector.count; i++) items[i] = flat_integer_at(vector, i);
    return items;
}

// A FlexBuffer is read from its end, and its offsets lead backward. The low bits of a type give the width of what it
// describes, and a vector's types follow its items.
Data flex_string_at(Session *session, Data data, size_t index) {
    const FlatFile *file = &(FlatFile){.session = session, .data = data};
    uint64_t end = data.size;
    size_t root_width = (size_t)unsigned_at(file, end - 1, 1), width = (size_t)1 << (unsigned_at(file, end - 2, 1) & 3);
    uint64_t root = end - 2 - root_width, items = root - unsigned_at(file, root, root_width);
    uint64_t count = unsigned_at(file, items - width, width), item = items + index * width;
    if (index >= count) fail_damaged(file, "an index is beyond the end of its list");
    uint64_t start = item - unsigned_at(file, item, width);
    size_t size_width = (size_t)1 << (unsigned_at(file, items + count * width + index, 1) & 3);
    return flat_range(file, start, unsigned_at(file, start - size_width, size_width));
}
