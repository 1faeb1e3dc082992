// Tensors in attributes. Their type follows their elements, so these are skipped first and read afterwards.
#include "base/integer.h"
#include "import/mlir/syntax.h"
#include "import/tensorflow/graphdef.h"
#include "ir/notation.h"

#include <inttypes.h>

typedef struct Dense {
    MlirParser *parser;
    TfShape shape;
    Element element;
    bool is_complex;
    Buffer bytes;
} Dense;

Scalar mlir_number(const MlirParser *parser, Token token, Element element) {
    Token digits = token;
    bool is_bits = element_is_float(element) && token_strip(&digits, "0x");
    Scalar number = token_to_number(&parser->lexer, &token, is_bits ? element_unsigned(element) : element);
    return (Scalar){element, number.bits};
}

static void read_number(Dense *dense) {
    Scalar number = mlir_number(dense->parser, lexer_take(&dense->parser->lexer), dense->element);
    size_t size = element_bytes(dense->element);
    write_integer(buffer_extend(&dense->bytes, size), size, false, number.bits);
}

static void read_nested(Dense *dense, int axis) {
    Lexer *lexer = &dense->parser->lexer;
    if (axis < dense->shape.rank) {
        Place place = lexer->token.place;
        size_t count = 0;
        lexer_expect(lexer, "[");
        for (; lexer_next_item(lexer, count, "]"); count++) read_nested(dense, axis + 1);
        if (count != (uint64_t)dense->shape.sizes[axis])
            lexer_fail(lexer, place, "this list has %zu items, but its type says %" PRId64, count,
                       dense->shape.sizes[axis]);
    } else if (dense->is_complex) {
        lexer_expect(lexer, "(");
        read_number(dense);
        lexer_expect(lexer, ",");
        read_number(dense);
        lexer_expect(lexer, ")");
    } else {
        read_number(dense);
    }
}

// The bytes of every element, or of one that repeats. Booleans may be packed eight to a byte.
static Data read_blob(const Dense *dense, uint64_t count) {
    Token token = lexer_take(&dense->parser->lexer);
    Data data = mlir_hex(dense->parser, token);
    size_t size = element_bytes(dense->element) * (dense->is_complex ? 2 : 1);
    if (dense->element == ELEMENT_BOOL && data.size == (count + 7) / 8) {
        uint8_t *truths = NEW_ARRAY(dense->parser->arena, uint8_t, (size_t)count);
        for (size_t i = 0; i < count; i++) truths[i] = data.bytes[i / 8] >> i % 8 & 1;
        return (Data){truths, (size_t)count};
    }
    if (data.size != size && (data.size % size || data.size / size != count))
        lexer_fail(&dense->parser->lexer, token.place, "these %zu bytes are not %" PRIu64 " elements of %zu bytes",
                   data.size, count, size);
    if (dense->element == ELEMENT_BOOL && data.size == 1) return (Data){(const uint8_t *)(*data.bytes ? "\1" : ""), 1};
    return data;
}

// Of a type that Ingot lacks, such as strings, no elements are kept.
static Data read_dense(MlirParser *parser, MlirType type) {
    Dense dense = {parser, type.shape, .bytes = {.arena = parser->arena}};
    dense.is_complex = type.element == TF_COMPLEX64 || type.element == TF_COMPLEX128;
    TfType part = !dense.is_complex ? type.element : type.element == TF_COMPLEX64 ? TF_FLOAT : TF_DOUBLE;
    if (!tf_type_element(part, &dense.element)) return (Data){0};
    int64_t count = 1;
    bool is_valid = type.shape.rank >= 0;
    for (int axis = 0; is_valid && axis < type.shape.rank; axis++)
        is_valid = type.shape.sizes[axis] >= 0 && !__builtin_mul_overflow(count, type.shape.sizes[axis], &count);
    if (!is_valid)
        lexer_fail(&parser->lexer, parser->lexer.token.place, "the shape of these elements is unknown or too large");
    Data data = {0};
    if (parser->lexer.token.kind == TOKEN_STRING) {
        data = read_blob(&dense, (uint64_t)count);
    } else if (count || !mlir_at(parser, ">")) {
        read_nested(&dense, mlir_at(parser, "[") ? 0 : type.shape.rank);
        data = (Data){dense.bytes.bytes, dense.bytes.size};
    }
    lexer_expect(&parser->lexer, ">");
    return count ? data : (Data){0};
}

// What MLIR has no elements for, TensorFlow writes as the text of a TensorProto, in hexadecimal.
static Data read_proto(MlirParser *parser, MlirType type) {
    static const char prefix[] = "tftensor$";
    Token token = lexer_take(&parser->lexer);
    Data text = mlir_hex(parser, token);
    size_t skipped = strlen(prefix);
    if (text.size < skipped || memcmp(text.bytes, prefix, skipped) != 0)
        lexer_fail(&parser->lexer, token.place, "these bytes are not a tensor of TensorFlow's");
    if (type.element == TF_VARIANT || type.element == TF_RESOURCE || type.element == TF_STRING) return (Data){0};
    Source *source = NEW(parser->arena, Source);
    source->path =
        arena_format(parser->arena, "%s:%" PRIu32 ": the encoded tensor", parser->lexer.path, token.place.line);
    source->bytes = text.bytes + skipped;
    source->size = text.size - skipped;
    const TfTensor *tensor = graphdef_tensor(graphdef_message(parser->session, source, TF_ROOT_TENSOR));
    if (tensor->type != type.element) lexer_fail(&parser->lexer, token.place, "these elements are of another type");
    return tensor->elements;
}

// Takes what comes before the string in `#tf_type<tensor_proto : "...">` and in the older `opaque<"tf", "...">`.
static bool accept_proto(Lexer *lexer) {
    Lexer ahead = *lexer;
    bool is_old = lexer_accept(&ahead, "opaque");
    if ((!is_old && !lexer_accept(&ahead, "#tf_type")) || !lexer_accept(&ahead, "<") ||
        !lexer_accept(&ahead, is_old ? "\"tf\"" : "tensor_proto"))
        return false;
    lexer_expect(&ahead, is_old ? "," : ":");
    *lexer = ahead;
    return true;
}

const TfTensor *mlir_parse_elements(MlirParser *parser) {
    Lexer *lexer = &parser->lexer;
    bool is_proto = accept_proto(lexer);
    if (mlir_at(parser, "dense_resource") || mlir_at(parser, "opaque") || mlir_at(parser, "sparse"))
        lexer_fail(lexer, lexer->token.place,
                   "this constant's elements are not written out\nPrint the module with dense constants, and without "
                   "--mlir-elide-elementsattrs-if-larger.");
    if (!is_proto && !lexer_accept(lexer, "dense")) return NULL;
    if (!is_proto) lexer_expect(lexer, "<");
    Lexer elements = *lexer;
    mlir_skip_rest(parser);
    lexer_expect(lexer, ":");
    MlirType type = mlir_parse_type(parser);
    Lexer after = *lexer;
    *lexer = elements;
    TfTensor *tensor = NEW(parser->arena, TfTensor);
    *tensor = (TfTensor){type.element, type.shape, is_proto ? read_proto(parser, type) : read_dense(parser, type)};
    *lexer = after;
    return tensor;
}
