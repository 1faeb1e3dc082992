#include "import/onnx/tensor.h"

#include "base/integer.h"
#include "import/wording.h"
#include "ir/evaluate.h"
#include "ir/tensor_builder.h"

#include <inttypes.h>
#include <string.h>

// Field numbers, from onnx.proto.
enum {
    TENSOR_SIZES = 1,
    TENSOR_TYPE = 2,
    TENSOR_FLOATS = 4,
    TENSOR_INT32S = 5,
    TENSOR_INT64S = 7,
    TENSOR_NAME = 8,
    TENSOR_RAW = 9,
    TENSOR_DOUBLES = 10,
    TENSOR_UINT64S = 11,
    TENSOR_EXTERNAL = 13,
    TENSOR_LOCATION = 14,
};
enum { ENTRY_KEY = 1, ENTRY_VALUE = 2 };
enum { SPARSE_VALUES = 1, SPARSE_INDICES = 2, SPARSE_SIZES = 3 };

typedef struct DataType {
    const char *name;
    uint8_t field; // where the elements are unless they are raw; 0 for a type that Ingot lacks
    Element element;
    int packed_bits; // of a type of weights that is unpacked to `element`; otherwise 0
} DataType;

// In the order of TensorProto.DataType.
static const DataType data_types[] = {
    {.name = "undefined"},
    {"float32", TENSOR_FLOATS, ELEMENT_F32, 0},
    {"uint8", TENSOR_INT32S, ELEMENT_U8, 0},
    {"int8", TENSOR_INT32S, ELEMENT_I8, 0},
    {"uint16", TENSOR_INT32S, ELEMENT_U16, 0},
    {"int16", TENSOR_INT32S, ELEMENT_I16, 0},
    {"int32", TENSOR_INT32S, ELEMENT_I32, 0},
    {"int64", TENSOR_INT64S, ELEMENT_I64, 0},
    {.name = "string"},
    {"bool", TENSOR_INT32S, ELEMENT_BOOL, 0},
    {"float16", TENSOR_INT32S, ELEMENT_F16, 0},
    {"float64", TENSOR_DOUBLES, ELEMENT_F64, 0},
    {"uint32", TENSOR_UINT64S, ELEMENT_U32, 0},
    {"uint64", TENSOR_UINT64S, ELEMENT_U64, 0},
    {.name = "complex64"},
    {.name = "complex128"},
    {"bfloat16", TENSOR_INT32S, ELEMENT_BF16, 0},
    {.name = "float8e4m3fn"},
    {.name = "float8e4m3fnuz"},
    {.name = "float8e5m2"},
    {.name = "float8e5m2fnuz"},
    {"uint4", TENSOR_INT32S, ELEMENT_U8, 4},
    {"int4", TENSOR_INT32S, ELEMENT_I8, 4},
    {.name = "float4e2m1"},
    {.name = "float8e8m0"},
    {"uint2", TENSOR_INT32S, ELEMENT_U8, 2},
    {"int2", TENSOR_INT32S, ELEMENT_I8, 2},
};

static const DataType *data_type(int64_t type) { return &data_types[(uint64_t)type < COUNT_OF(data_types) ? type : 0]; }

const char *onnx_type_name(int64_t type) { return data_type(type)->name; }

bool onnx_type_element(int64_t type, Element *element) {
    *element = data_type(type)->element;
    return data_type(type)->field && !data_type(type)->packed_bits;
}

int onnx_type_bits(int64_t type, Element *element) {
    return onnx_type_element(type, element) ? element_bits(*element) : data_type(type)->packed_bits;
}

// The origin of an unpacked tensor names its type. Being opaque, it is not folded into a view of it.
int onnx_bits_of(const Value *x) {
    while (value_has(x, OP_FLAG_VIEW) || value_is(x, OP_GATHER) || value_is(x, OP_CONCAT)) x = operand(x, 0);
    for (size_t i = 0; value_is(x, OP_OPAQUE) && i < COUNT_OF(data_types); i++)
        if (x->origin->kind == data_types[i].name) return data_types[i].packed_bits;
    return element_bits(x->type->element);
}

Value *onnx_unpacked(Value *x) { return value_is(x, OP_OPAQUE) ? operand(x, 0) : x; }

const char *onnx_tensor_name(Message tensor) {
    const char *name = "";
    while (protobuf_next(&tensor))
        if (tensor.field == TENSOR_NAME) name = protobuf_string(&tensor);
    return name;
}

// What a tensor says of its external data under `key`, or null.
static const char *external_entry(Message tensor, const char *key) {
    const char *found = NULL;
    while (protobuf_next(&tensor)) {
        if (tensor.field != TENSOR_EXTERNAL) continue;
        const char *name = "", *value = "";
        for (Message entry = protobuf_message(&tensor); protobuf_next(&entry);) {
            if (entry.field == ENTRY_KEY) name = protobuf_string(&entry);
            if (entry.field == ENTRY_VALUE) value = protobuf_string(&entry);
        }
        if (!strcmp(name, key)) found = value;
    }
    return found;
}

static uint64_t external_number(Message tensor, const char *key, uint64_t otherwise) {
    const char *text = external_entry(tensor, key);
    if (!text) return otherwise;
    uint64_t number = 0;
    const char *digit = text;
    for (; *digit >= '0' && *digit <= '9' && number < UINT64_MAX / 10; digit++)
        number = 10 * number + (uint64_t)(*digit - '0');
    if (*digit || digit == text)
        session_fail(tensor.session,
                     "the %s of external data is '%s', which is no number of bytes\nExport the model again.", key,
                     printable(tensor.session, text));
    return number;
}

// `size` is what the tensor's type needs.
static Data external_data(Message tensor, uint64_t size) {
    Session *session = tensor.session;
    const char *name = external_entry(tensor, "location");
    if (!name) session_fail(session, "the tensor's external data has no location\nExport the model again.");
    Source file = source_open_neighbor(session, tensor.source, name);
    uint64_t offset = external_number(tensor, "offset", 0), length = external_number(tensor, "length", 0);
    if (!length) length = size;
    if (offset > file.size || length > file.size - offset)
        session_fail(session,
                     "the external data '%s' has %zu bytes, too few for %" PRIu64 " at offset %" PRIu64
                     "\nDownload or export the model again.",
                     printable(session, name), file.size, length, offset);
    return (Data){file.bytes + offset, (size_t)length};
}

size_t onnx_tensor_bytes(Message tensor) {
    size_t bytes = (size_t)external_number(tensor, "length", 0);
    while (protobuf_next(&tensor))
        if (tensor.wire == WIRE_BYTES && tensor.field >= TENSOR_FLOATS && tensor.field <= TENSOR_UINT64S &&
            tensor.field != TENSOR_NAME)
            bytes += tensor.contents.size;
    return bytes;
}

static Message sparse_part(Message sparse, uint64_t field) {
    while (protobuf_next(&sparse))
        if (sparse.field == field) return protobuf_message(&sparse);
    session_fail(sparse.session, "a sparse tensor lacks its values or its indices\nExport the model again.");
}

Message onnx_sparse_values(Message sparse) { return sparse_part(sparse, SPARSE_VALUES); }

static const Type *read_type(Module *module, Element element, Repeated sizes) {
    ARRAY(int64_t) list = {0};
    for (uint64_t size; protobuf_next_number(&sizes, &size);) ARRAY_PUSH(module->scratch, &list, (int64_t)size);
    return type_tensor(module, element, list.items, (int)smaller((int64_t)list.count, INT32_MAX));
}

static void check_count(Module *module, const Type *type, size_t count, size_t unit, const char *units) {
    uint64_t expected = (uint64_t)type->element_count * unit;
    if (count != expected)
        session_fail(module->session,
                     "a tensor of type %s should hold %" PRIu64
                     " %s, but holds %zu\nDownload or export the model again.",
                     type_text(module, type), expected, units, count);
}

Value *onnx_build_numbers(Builder *builder, const Type *type, Repeated numbers) {
    Module *module = builder_module(builder);
    check_count(module, type, protobuf_count(numbers), 1, "elements");
    size_t size = element_bytes(type->element);
    uint8_t *bytes = arena_allocate_uninitialized(module->arena, (size_t)type->element_count, size), *next = bytes;
    for (uint64_t bits; protobuf_next_number(&numbers, &bits); next += size)
        write_integer(next, size, false, type->element == ELEMENT_BOOL ? bits != 0 : bits);
    return build_literal(builder, type, bytes);
}

static Value *build_raw(Builder *builder, const Type *type, Data raw) {
    Module *module = builder_module(builder);
    check_count(module, type, raw.size, element_bytes(type->element), "bytes");
    if (type->element != ELEMENT_BOOL) return build_literal(builder, type, raw.bytes);
    // A file may write true as any byte but 0.
    Value *bytes = build_literal(builder, type_with_element(module, type, ELEMENT_U8), raw.bytes);
    return tensor_convert(builder, bytes, ELEMENT_BOOL);
}

// The first element is in the lowest bits of a byte.
static Value *build_unpacked(Builder *builder, const DataType *kind, const Type *type, Data raw, Repeated numbers) {
    Module *module = builder_module(builder);
    size_t bits = (size_t)kind->packed_bits, per_byte = 8 / bits, count = (size_t)type->element_count;
    if ((raw.size ? raw.size : protobuf_count(numbers)) != (count + per_byte - 1) / per_byte)
        session_fail(module->session,
                     "a tensor of %zu %s numbers has the wrong size\nDownload or export the model again.", count,
                     kind->name);
    uint8_t *elements = arena_allocate_uninitialized(module->arena, count, 1);
    unsigned mask = (1U << bits) - 1, sign = element_is_signed(kind->element) ? 1U << (bits - 1) : 0;
    uint64_t byte = 0;
    for (size_t i = 0; i < count; i++, byte >>= bits) {
        if (i % per_byte == 0 && raw.size) byte = raw.bytes[i / per_byte];
        if (i % per_byte == 0 && !raw.size) protobuf_next_number(&numbers, &byte);
        elements[i] = (uint8_t)(((byte & mask) ^ sign) - sign);
    }
    Value *unpacked = build_unary(builder, OP_OPAQUE, build_literal(builder, type, elements));
    Origin origin = {.name = builder->origin ? builder->origin->name : NULL, .kind = kind->name};
    unpacked->origin = arena_copy(module->arena, &origin, 1, sizeof origin);
    return unpacked;
}

Value *onnx_build_tensor(Builder *builder, Message tensor) {
    const DataType *kind = data_type(0);
    Data raw = {0}, run = {0};
    size_t run_count = 0;
    bool is_external = false;
    for (Message message = tensor; protobuf_next(&message);) {
        if (message.field == TENSOR_TYPE) kind = data_type(protobuf_integer(&message));
        if (message.field == TENSOR_RAW) raw = protobuf_bytes(&message);
        if (message.field == TENSOR_LOCATION) is_external = protobuf_integer(&message);
        if (message.field != kind->field) continue;
        run_count++;
        if (message.wire == WIRE_BYTES) run = message.contents;
    }
    if (!kind->field)
        session_fail(tensor.session, "the tensor has the unsupported type %s\nExport the model with another type.",
                     kind->name);
    const Type *type =
        read_type(builder_module(builder), kind->element, protobuf_repeated(tensor, TENSOR_SIZES, WIRE_VARINT));
    size_t per_byte = kind->packed_bits ? 8 / (size_t)kind->packed_bits : 1;
    if (is_external) raw = external_data(tensor, (type_bytes(type) + per_byte - 1) / per_byte);
    if (kind->packed_bits)
        return build_unpacked(builder, kind, type, raw, protobuf_repeated(tensor, kind->field, WIRE_VARINT));
    if (raw.size) return build_raw(builder, type, raw);

    Wire wire = kind->field == TENSOR_FLOATS    ? WIRE_FIXED32
                : kind->field == TENSOR_DOUBLES ? WIRE_FIXED64
                                                : WIRE_VARINT;
    // One packed run of floats is raw data by another name.
    if (wire != WIRE_VARINT && run_count == 1 && run.size) return build_raw(builder, type, run);
    return onnx_build_numbers(builder, type, protobuf_repeated(tensor, kind->field, wire));
}

// An index is either a position in row-major order, or one coordinate for each axis. Gives -1 if it is out of range.
static int64_t sparse_position(const Type *type, const int64_t *index, bool is_position) {
    if (is_position) return *index < type->element_count ? *index : -1;
    int64_t position = 0;
    for (int axis = 0; axis < type_rank(type); axis++) {
        if (index[axis] < 0 || index[axis] >= type_dimension(type, axis)) return -1;
        position = position * type_dimension(type, axis) + index[axis];
    }
    return position;
}

Value *onnx_build_sparse_tensor(Builder *builder, Message sparse) {
    Module *module = builder_module(builder);
    const Value *values = onnx_unpacked(onnx_build_tensor(builder, sparse_part(sparse, SPARSE_VALUES)));
    const Value *indices = onnx_build_tensor(builder, sparse_part(sparse, SPARSE_INDICES));
    Element element = values->type->element;
    const Type *type = read_type(module, element, protobuf_repeated(sparse, SPARSE_SIZES, WIRE_VARINT));
    bool is_position = tensor_rank(indices) == 1;
    int64_t width = is_position ? 1 : type_rank(type), count = values->type->element_count;
    if (indices->type->element != ELEMENT_I64 || indices->type->element_count != count * width)
        session_fail(module->session, "a sparse tensor's indices do not fit its values\nExport the model again.");
    budget_spend_constant(module->session, type->element_count * (int64_t)element_bytes(element));

    size_t size = element_bytes(element);
    uint8_t *dense = arena_allocate(module->arena, (size_t)type->element_count, size);
    const void *numbers = evaluate_known(values);
    const int64_t *index = evaluate_known(indices);
    for (size_t i = 0; i < (size_t)count; i++, index += width) {
        int64_t position = sparse_position(type, index, is_position);
        if (position < 0)
            session_fail(module->session, "a sparse tensor has an index out of range\nExport the model again.");
        write_integer(dense + (size_t)position * size, size, false, scalar_load(element, numbers, i).bits);
    }
    return build_literal(builder, type, dense);
}
