#include "npy.h"

#include <inttypes.h>
#include <string.h>

static const char magic[] = "\x93NUMPY";
enum { MAGIC_SIZE = sizeof magic - 1, LENGTH_OFFSET = MAGIC_SIZE + 2, HEADER_ALIGNMENT = 64 };
enum { HOST_ORDER = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? '>' : '<' };

static const char *const type_codes[] = {
    [INGOT_TYPE_BOOL] = "b1",   [INGOT_TYPE_INT8] = "i1",    [INGOT_TYPE_INT16] = "i2",   [INGOT_TYPE_INT32] = "i4",
    [INGOT_TYPE_INT64] = "i8",  [INGOT_TYPE_UINT8] = "u1",   [INGOT_TYPE_UINT16] = "u2",  [INGOT_TYPE_UINT32] = "u4",
    [INGOT_TYPE_UINT64] = "u8", [INGOT_TYPE_FLOAT16] = "f2", [INGOT_TYPE_FLOAT32] = "f4", [INGOT_TYPE_FLOAT64] = "f8",
};

// The header is a Python dictionary: {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }
typedef struct Header {
    const char *origin, *cursor;
    ingot_type type;
    bool swapped, fortran_order;
    Shape shape;
} Header;

static void require(const Header *header, bool condition) {
    if (!condition) refuse("%s: its .npy header is damaged\nSave it again with numpy.save.", header->origin);
}

static bool accept(Header *header, const char *token) {
    header->cursor += strspn(header->cursor, " \t\r\n");
    if (strncmp(header->cursor, token, strlen(token)) != 0) return false;
    header->cursor += strlen(token);
    return true;
}

static const char *parse_span(Header *header, size_t length) {
    header->cursor += length;
    return format("%.*s", (int)length, header->cursor - length);
}

static const char *parse_string(Header *header) {
    require(header, accept(header, "'") || accept(header, "\""));
    const char quote[] = {header->cursor[-1], 0};
    const char *text = parse_span(header, strcspn(header->cursor, quote));
    require(header, accept(header, quote));
    return text;
}

static void parse_type(Header *header) {
    const char *description = accept(header, "[") ? "record" : parse_string(header);
    const char *code = description + strspn(description, "<>|=");
    header->swapped = (*description == '<' || *description == '>') && *description != HOST_ORDER;
    for (size_t type = 0; type < COUNT_OF(type_codes); type++) {
        if (!type_codes[type] || strcmp(code, type_codes[type]) != 0) continue;
        header->type = (ingot_type)type;
        return;
    }
    refuse("%s: it holds %s\nSave an array of bools, integers or floats, such as numpy.asarray(x, numpy.float32).",
           header->origin,
           *code == 'O' ? "pickled Python objects, which Ingot never loads"
                        : format("elements of the unsupported type '%s'", shown(description)));
}

static void parse_shape(Header *header) {
    require(header, accept(header, "("));
    header->shape.rank = 0;
    while (!accept(header, ")")) {
        int64_t size = parse_count(parse_span(header, strspn(header->cursor, "0123456789")));
        require(header, size >= 0 && header->shape.rank < ARRAY_MAX_RANK);
        header->shape.sizes[header->shape.rank++] = size;
        accept(header, "L"); // Python 2 marked its long integers
        accept(header, ",");
    }
}

static Header parse_header(const char *origin, const char *text) {
    Header header = {.origin = origin, .cursor = text, .shape.rank = -1};
    require(&header, accept(&header, "{"));
    while (!accept(&header, "}")) {
        const char *key = parse_string(&header);
        require(&header, accept(&header, ":"));
        if (!strcmp(key, "descr")) {
            parse_type(&header);
        } else if (!strcmp(key, "shape")) {
            parse_shape(&header);
        } else {
            header.fortran_order = accept(&header, "True");
            require(&header, !strcmp(key, "fortran_order") && (header.fortran_order || accept(&header, "False")));
        }
        accept(&header, ",");
    }
    require(&header, header.type != INGOT_TYPE_UNSUPPORTED && header.shape.rank >= 0);
    return header;
}

// In Fortran order the first axis varies fastest.
static size_t row_major_index(const Shape *shape, size_t fortran_index) {
    size_t index = 0;
    for (int axis = 0; axis < shape->rank; axis++) {
        size_t size = (size_t)shape->sizes[axis];
        index = index * size + fortran_index % size;
        fortran_index /= size;
    }
    return index;
}

static void copy_elements(Array *array, const Header *header, const uint8_t *source) {
    size_t size = ingot_type_size(array->type);
    uint8_t *elements = array->elements;
    for (size_t i = 0; i < array->count; i++, source += size) {
        uint8_t *element = elements + size * (header->fortran_order ? row_major_index(&array->shape, i) : i);
        for (size_t k = 0; k < size; k++) element[k] = source[header->swapped ? size - 1 - k : k];
        if (array->type == INGOT_TYPE_BOOL) *element = *element != 0;
    }
}

bool npy_recognize(Bytes bytes) { return bytes.size >= MAGIC_SIZE && !memcmp(bytes.start, magic, MAGIC_SIZE); }

static _Noreturn void refuse_truncated(const char *origin, const char *detail) {
    refuse("%s: it is truncated%s\nCopy or save it again.", origin, detail);
}

Array npy_read(const char *origin, Bytes bytes) {
    if (!npy_recognize(bytes)) refuse("%s: it is not a .npy array\nSave the data with numpy.save.", origin);
    if (bytes.size < LENGTH_OFFSET + 4) refuse_truncated(origin, " in its header");
    int version = bytes.start[MAGIC_SIZE];
    if (version < 1 || version > 3)
        refuse("%s: it has the unknown .npy version %d\nSave it as version 1, 2 or 3.", origin, version);
    size_t length_size = version == 1 ? 2 : 4, start = LENGTH_OFFSET + length_size;
    size_t length = (size_t)read_little_endian(bytes.start + LENGTH_OFFSET, length_size);
    if (length > bytes.size - start) refuse_truncated(origin, " in its header");

    Header header = parse_header(origin, memcpy(allocate(length + 1, 1), bytes.start + start, length));
    size_t present = (bytes.size - start - length) / ingot_type_size(header.type);
    if (shape_count(&header.shape) > present)
        refuse_truncated(origin, format(": it declares %s but holds %zu elements",
                                        shape_text(ingot_type_name(header.type), &header.shape, NULL), present));
    Array array = array_create(origin, header.type, &header.shape);
    copy_elements(&array, &header, bytes.start + start + length);
    return array;
}

Bytes npy_header(const Array *array) {
    const char *sizes = "";
    for (int axis = 0; axis < array->shape.rank; axis++)
        sizes = format("%s%" PRId64 ", ", sizes, array->shape.sizes[axis]);
    const char *text = format("{'descr': '%c%s', 'fortran_order': False, 'shape': (%s), }",
                              ingot_type_size(array->type) == 1 ? '|' : HOST_ORDER, type_codes[array->type], sizes);
    int start = LENGTH_OFFSET + 2;
    int size = (start + (int)strlen(text) + HEADER_ALIGNMENT) / HEADER_ALIGNMENT * HEADER_ALIGNMENT;
    int length = size - start;
    char *header = format("%s%c%c%c%c%-*s\n", magic, 1, 0, length % 256, length / 256, length - 1, text);
    return (Bytes){(uint8_t *)header, (size_t)size};
}
