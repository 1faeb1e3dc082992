// MLIR's types, in TensorFlow's terms.
#include "import/mlir/syntax.h"

typedef struct TypeName {
    const char *name;
    TfType type;
} TypeName;

// The built-in names, then those that follow `!tf_type.`, where `ref` may be added to any.
static const TypeName type_names[] = {
    {"f32", TF_FLOAT},
    {"i32", TF_INT32},
    {"i1", TF_BOOL},
    {"i64", TF_INT64},
    {"f64", TF_DOUBLE},
    {"f16", TF_HALF},
    {"bf16", TF_BFLOAT16},
    {"i8", TF_INT8},
    {"i16", TF_INT16},
    {"ui8", TF_UINT8},
    {"ui16", TF_UINT16},
    {"ui32", TF_UINT32},
    {"ui64", TF_UINT64},
    {"si8", TF_INT8},
    {"si16", TF_INT16},
    {"si32", TF_INT32},
    {"si64", TF_INT64},
    {"index", TF_INT64},
    {"resource", TF_RESOURCE},
    {"variant", TF_VARIANT},
    {"string", TF_STRING},
    {"qint8", TF_QINT8},
    {"qint16", TF_QINT16},
    {"qint32", TF_QINT32},
    {"quint8", TF_QUINT8},
    {"quint16", TF_QUINT16},
    {"bool", TF_BOOL},
    {"int8", TF_INT8},
    {"int16", TF_INT16},
    {"int32", TF_INT32},
    {"int64", TF_INT64},
    {"uint8", TF_UINT8},
    {"uint16", TF_UINT16},
    {"uint32", TF_UINT32},
    {"uint64", TF_UINT64},
    {"half", TF_HALF},
    {"bfloat16", TF_BFLOAT16},
    {"complex64", TF_COMPLEX64},
    {"complex128", TF_COMPLEX128},
};

// What `!quant.uniform` is stored as.
static const TypeName storage_names[] = {
    {"i8", TF_QINT8}, {"u8", TF_QUINT8}, {"i16", TF_QINT16}, {"u16", TF_QUINT16}, {"i32", TF_QINT32},
};

static TfType find_type(const TypeName *rows, size_t count, Token name) {
    for (size_t i = 0; i < count; i++)
        if (token_is(&name, rows[i].name)) return rows[i].type;
    return TF_UNKNOWN;
}

// Sizes are read by the character, since `0xf32` and `x3xf32` would each be one token.
TfShape mlir_parse_shape(MlirParser *parser) {
    Lexer *lexer = &parser->lexer;
    ARRAY(int64_t) sizes = {0};
    bool is_ranked = true;
    while (lexer->token.kind == TOKEN_NUMBER || mlir_at(parser, "?") || mlir_at(parser, "*")) {
        const char *at = lexer->token.text;
        int64_t size = is_digit(*at) ? 0 : -1;
        if (*at == '-' || !is_ranked || (*at == '*' && sizes.count)) lexer_fail_expected(lexer, "a size");
        is_ranked = *at != '*';
        for (at += size < 0; size >= 0 && at < lexer->end && is_digit(*at); at++)
            if (__builtin_mul_overflow(size, 10, &size) || __builtin_add_overflow(size, *at - '0', &size))
                lexer_fail(lexer, lexer->token.place, "this size is too large");
        if (sizes.count == MAX_RANK)
            lexer_fail(lexer, lexer->token.place, "a tensor may have at most %d axes", MAX_RANK);
        ARRAY_PUSH(parser->arena, &sizes, size);
        mlir_resume(lexer, at + (at < lexer->end && *at == 'x'));
    }
    return (TfShape){is_ranked ? (int)sizes.count : -1, sizes.items};
}

static MlirType parse_parameters(MlirParser *parser, Token name, MlirType type) {
    if (token_is(&name, "tensor") || token_is(&name, "vector")) {
        TfShape shape = mlir_parse_shape(parser);
        type = mlir_parse_type(parser);
        type.shape = shape;
    } else if (token_is(&name, "complex")) {
        TfType part = mlir_parse_type(parser).element;
        type.element = part == TF_FLOAT ? TF_COMPLEX64 : part == TF_DOUBLE ? TF_COMPLEX128 : TF_UNKNOWN;
    } else if (token_is(&name, "!quant.uniform")) {
        type.element = find_type(storage_names, COUNT_OF(storage_names), parser->lexer.token);
    } else if (type.element == TF_RESOURCE || type.element == TF_VARIANT) {
        MlirType content = mlir_parse_type(parser);
        type.content = arena_copy(parser->arena, &content, 1, sizeof content);
    } else {
        mlir_skip_rest(parser);
        return type;
    }
    if (token_is(&name, "!quant.uniform") || mlir_at(parser, ","))
        mlir_skip_rest(parser);
    else
        lexer_expect(&parser->lexer, ">");
    return type;
}

MlirType mlir_parse_type(MlirParser *parser) {
    Lexer *lexer = &parser->lexer;
    Token name = lexer->token, rest = name;
    if (name.kind != TOKEN_WORD && (name.kind != TOKEN_TYPE_NAME || *name.text != '!'))
        lexer_fail_expected(lexer, "a type");
    lexer_take(lexer);
    if (*name.text == '!' && !memchr(name.text, '.', name.length) && !mlir_at(parser, "<")) {
        const MlirType *aliased = map_get(&parser->types, name.text, name.length);
        if (!aliased) lexer_fail(lexer, name.place, "%s is not defined", token_describe(lexer, &name));
        return *aliased;
    }
    if ((token_strip(&rest, "!tf_type.") || token_strip(&rest, "!tf.")) && rest.length > 3 &&
        !memcmp(rest.text + rest.length - 3, "ref", 3))
        rest.length -= 3;
    MlirType type = {.element = find_type(type_names, COUNT_OF(type_names), rest)};
    if (!lexer_accept(lexer, "<")) return type;
    mlir_descend(parser);
    type = parse_parameters(parser, name, type);
    parser->depth--;
    return type;
}

static void add_type(MlirParser *parser, MlirTypes *types) {
    MlirType type = mlir_parse_type(parser);
    ARRAY_PUSH(parser->arena, types, type);
}

void mlir_parse_signature(MlirParser *parser, MlirTypes *operands, MlirTypes *results) {
    Lexer *lexer = &parser->lexer;
    if (!lexer_accept(lexer, "(")) {
        do add_type(parser, results);
        while (lexer_accept(lexer, ","));
        return;
    }
    for (size_t i = 0; lexer_next_item(lexer, i, ")"); i++) add_type(parser, operands);
    lexer_expect(lexer, "->");
    if (!lexer_accept(lexer, "("))
        add_type(parser, results);
    else
        for (size_t i = 0; lexer_next_item(lexer, i, ")"); i++) add_type(parser, results);
}
