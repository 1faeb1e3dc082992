#include "base/integer.h"
#include "import/tensorflow/graphdef.h"
#include "import/wording.h"

enum { SHAPE_DIMENSION = 2, SHAPE_UNKNOWN_RANK = 3, DIMENSION_SIZE = 1 };
enum { TENSOR_TYPE = 1, TENSOR_SHAPE = 2, TENSOR_CONTENT = 4, TENSOR_STRINGS = 8 };
enum { REFERENCE_MARK = 100, LARGEST_RANK = 254 };

// The repeated field that holds a type's elements, if `tensor_content` does not.
typedef struct Encoding {
    uint8_t field;
    Wire wire;
    uint8_t size, parts; // an element has this many numbers, of this many bytes
} Encoding;

static const Encoding encodings[] = {
    [TF_FLOAT] = {5, WIRE_FIXED32, 4, 1},     [TF_DOUBLE] = {6, WIRE_FIXED64, 8, 1},
    [TF_INT32] = {7, WIRE_VARINT, 4, 1},      [TF_QINT32] = {7, WIRE_VARINT, 4, 1},
    [TF_INT16] = {7, WIRE_VARINT, 2, 1},      [TF_QINT16] = {7, WIRE_VARINT, 2, 1},
    [TF_UINT16] = {7, WIRE_VARINT, 2, 1},     [TF_QUINT16] = {7, WIRE_VARINT, 2, 1},
    [TF_INT8] = {7, WIRE_VARINT, 1, 1},       [TF_QINT8] = {7, WIRE_VARINT, 1, 1},
    [TF_UINT8] = {7, WIRE_VARINT, 1, 1},      [TF_QUINT8] = {7, WIRE_VARINT, 1, 1},
    [TF_COMPLEX64] = {9, WIRE_FIXED32, 4, 2}, [TF_INT64] = {10, WIRE_VARINT, 8, 1},
    [TF_BOOL] = {11, WIRE_VARINT, 1, 1},      [TF_COMPLEX128] = {12, WIRE_FIXED64, 8, 2},
    [TF_HALF] = {13, WIRE_VARINT, 2, 1},      [TF_BFLOAT16] = {13, WIRE_VARINT, 2, 1},
    [TF_UINT32] = {16, WIRE_VARINT, 4, 1},    [TF_UINT64] = {17, WIRE_VARINT, 8, 1},
};

TfType graphdef_type(int64_t number) {
    if (number > REFERENCE_MARK) number -= REFERENCE_MARK;
    return number >= 0 && number <= TF_UINT64 ? (TfType)number : TF_UNKNOWN;
}

TfShape graphdef_shape(Message message) {
    int64_t sizes[LARGEST_RANK];
    size_t rank = 0;
    while (protobuf_next(&message)) {
        if (message.field == SHAPE_UNKNOWN_RANK && protobuf_integer(&message)) return (TfShape){.rank = -1};
        if (message.field != SHAPE_DIMENSION) continue;
        if (rank == LARGEST_RANK)
            session_fail(message.session, "a shape has more than %d axes\nExport the model again.", LARGEST_RANK);
        sizes[rank] = 0;
        for (Message dimension = protobuf_message(&message); protobuf_next(&dimension);)
            if (dimension.field == DIMENSION_SIZE) sizes[rank] = larger(protobuf_integer(&dimension), -1);
        rank++;
    }
    return (TfShape){(int)rank, arena_copy(&message.session->arena, sizes, rank, sizeof *sizes)};
}

static Data read_strings(Message message) {
    Buffer strings = {.arena = &message.session->arena};
    while (protobuf_next(&message)) {
        if (message.field != TENSOR_STRINGS) continue;
        Data string = protobuf_bytes(&message);
        buffer_append(&strings, string.bytes, string.size);
        buffer_append_byte(&strings, 0);
    }
    return (Data){strings.bytes, strings.size};
}

static Data read_numbers(Message message, Encoding encoding, bool is_bool) {
    Message last = message;
    size_t runs = 0;
    for (Message field = message; protobuf_next(&field);)
        if (field.field == encoding.field) last = field, runs++;
    if (runs == 1 && last.wire == WIRE_BYTES && encoding.wire != WIRE_VARINT) return last.contents;

    Repeated numbers = protobuf_repeated(message, encoding.field, encoding.wire);
    size_t count = protobuf_count(numbers);
    uint8_t *bytes = arena_allocate_uninitialized(&message.session->arena, count, encoding.size), *next = bytes;
    for (uint64_t bits; protobuf_next_number(&numbers, &bits); next += encoding.size)
        write_integer(next, encoding.size, false, is_bool ? bits != 0 : bits);
    return (Data){bytes, count * encoding.size};
}

static void check_size(Session *session, const TfTensor *tensor, size_t element_size, bool is_whole) {
    int64_t size = (int64_t)element_size, held = (int64_t)tensor->elements.size;
    bool is_valid = tensor->shape.rank >= 0 && tensor->elements.size % element_size == 0;
    for (int axis = 0; axis < tensor->shape.rank; axis++)
        is_valid &= tensor->shape.sizes[axis] >= 0 && !__builtin_mul_overflow(size, tensor->shape.sizes[axis], &size);
    if (!is_valid || held > size || (is_whole && held < size))
        session_fail(session, "a %s tensor of shape %s cannot hold %zu bytes\nDownload or export the model again.",
                     tf_type_name(tensor->type),
                     integers_text(session, tensor->shape.sizes, (size_t)larger(tensor->shape.rank, 0)),
                     tensor->elements.size);
}

const TfTensor *graphdef_tensor(Message message) {
    TfTensor *tensor = NEW(&message.session->arena, TfTensor);
    Data content = {0};
    for (Message field = message; protobuf_next(&field);) {
        if (field.field == TENSOR_TYPE) tensor->type = graphdef_type(protobuf_integer(&field));
        if (field.field == TENSOR_SHAPE) tensor->shape = graphdef_shape(protobuf_message(&field));
        if (field.field == TENSOR_CONTENT) content = protobuf_bytes(&field);
    }
    if (tensor->type == TF_STRING) tensor->elements = read_strings(message);
    Encoding encoding = encodings[tensor->type];
    if (!encoding.field) return tensor;
    tensor->elements = content.size ? content : read_numbers(message, encoding, tensor->type == TF_BOOL);
    check_size(message.session, tensor, (size_t)encoding.size * encoding.parts, content.size);
    return tensor;
}
