// The C library rounds between binary and decimal. Only its decimal point depends on the locale, so it is never given
// one, and the one that it writes is skipped.
#include "ir/notation.h"

#include "base/integer.h"
#include "ir/function.h"

#include <float.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LARGEST_EXPONENT = 1000000000 };

// ---- Numbers

static uint64_t sign_bit(Element element) { return UINT64_C(1) << (element_bits(element) - 1); }

static uint64_t fraction_mask(Element element) {
    static const int widths[] = {[ELEMENT_F16] = 10, [ELEMENT_BF16] = 7, [ELEMENT_F32] = 23, [ELEMENT_F64] = 52};
    return (UINT64_C(1) << widths[element]) - 1;
}

static uint64_t infinity_bits(Element element) { return (sign_bit(element) - 1) & ~fraction_mask(element); }
static uint64_t quiet_bit(Element element) { return fraction_mask(element) / 2 + 1; }

static uint64_t round_to_float(Element element, const char *pointless) {
    if (element != ELEMENT_F32) return scalar_from_double(element, strtod(pointless, NULL)).bits;
    return scalar_from_double(element, strtof(pointless, NULL)).bits;
}

// A number `d.ddd` times ten to the exponent.
typedef struct Decimal {
    char digits[40];
    int count, exponent;
} Decimal;

static Decimal shortest_decimal(Scalar magnitude) {
    for (int precision = 0;; precision++) {
        char text[64];
        (void)snprintf(text, sizeof text, "%.*e", precision, scalar_to_double(magnitude));
        const char *exponent = strrchr(text, 'e');
        Decimal decimal = {.exponent = (int)strtol(exponent + 1, NULL, 10)};
        for (const char *next = text; next < exponent; next++)
            if (is_digit(*next)) decimal.digits[decimal.count++] = *next;
        (void)snprintf(text, sizeof text, "%se%d", decimal.digits, decimal.exponent - precision);
        if (precision == 16 || round_to_float(magnitude.element, text) == magnitude.bits) return decimal;
    }
}

static void write_decimal(Buffer *text, Decimal decimal) {
    if (decimal.exponent < -4 || decimal.exponent > 9) {
        buffer_print(text, "%c%s%se%d", decimal.digits[0], decimal.count > 1 ? "." : "", decimal.digits + 1,
                     decimal.exponent);
        return;
    }
    int64_t end = larger(decimal.count, decimal.exponent + 2);
    for (int64_t i = smaller(decimal.exponent, 0); i < end; i++) {
        buffer_append_byte(text, i >= 0 && i < decimal.count ? (uint8_t)decimal.digits[i] : '0');
        if (i == decimal.exponent) buffer_append_byte(text, '.');
    }
}

static void write_float(Buffer *text, Element element, uint64_t bits) {
    if (bits & sign_bit(element)) buffer_append_byte(text, '-');
    uint64_t magnitude = bits & ~sign_bit(element), fraction = bits & fraction_mask(element);
    if (magnitude < infinity_bits(element))
        write_decimal(text, shortest_decimal((Scalar){element, magnitude}));
    else if (!fraction || fraction == quiet_bit(element))
        buffer_append_string(text, fraction ? "nan" : "inf");
    else
        buffer_print(text, "nan.0x%" PRIx64, fraction);
}

void write_number(Buffer *text, Scalar number) {
    if (number.element == ELEMENT_BOOL)
        buffer_append_string(text, number.bits ? "true" : "false");
    else if (element_is_float(number.element))
        write_float(text, number.element, number.bits);
    else if (element_is_signed(number.element) || element_is_pointer(number.element))
        buffer_print(text, "%" PRId64, scalar_to_offset(number));
    else
        buffer_print(text, "%" PRIu64, number.bits);
}

// Whether there was a minus.
static bool strip_sign(Token *rest) { return !token_strip(rest, "+") && token_strip(rest, "-"); }
static unsigned strip_base(Token *rest) { return token_strip(rest, "0x") || token_strip(rest, "0X") ? 16 : 10; }

static Token strip_digits(Token *rest, unsigned base) {
    Token digits = {.text = rest->text};
    for (; rest->length && digit_value(*rest->text) < base; rest->text++, rest->length--) digits.length++;
    return digits;
}

// Whether the digits stand for at most `limit`.
static bool digits_to_integer(Token digits, unsigned base, uint64_t limit, uint64_t *integer) {
    *integer = 0;
    for (size_t i = 0; i < digits.length; i++)
        if (__builtin_mul_overflow(*integer, base, integer) ||
            __builtin_add_overflow(*integer, digit_value(digits.text[i]), integer))
            return false;
    return *integer <= limit;
}

static _Noreturn void fail_number(const Lexer *lexer, const Token *token, const char *problem, Element element) {
    lexer_fail(lexer, token->place, "%s %s %s", token_describe(lexer, token), problem, element_name(element));
}

// Hexadecimal may give all the bits of a signed number, and a `ptr` may be a negative offset.
static uint64_t integer_bits(const Lexer *lexer, const Token *token, Element element) {
    Token rest = *token;
    bool negative = strip_sign(&rest);
    unsigned base = strip_base(&rest);
    Token digits = strip_digits(&rest, base);
    if (!digits.length || rest.length) fail_number(lexer, token, "is not a number of type", element);
    uint64_t half = sign_bit(element), limit = half - 1 + half, magnitude;
    if (negative) limit = element_is_signed(element) || element_is_pointer(element) ? half : 0;
    if (!negative && element_is_signed(element) && base == 10) limit = half - 1;
    if (!digits_to_integer(digits, base, limit, &magnitude)) fail_number(lexer, token, "does not fit in", element);
    return negative ? -magnitude : magnitude;
}

static uint64_t float_magnitude(const Lexer *lexer, const Token *token, Token rest, Element element) {
    if (token_is(&rest, "inf")) return infinity_bits(element);
    if (token_is(&rest, "nan")) return infinity_bits(element) | quiet_bit(element);
    if (token_strip(&rest, "nan.0x")) {
        uint64_t fraction;
        if (!digits_to_integer(strip_digits(&rest, 16), 16, fraction_mask(element), &fraction) || !fraction ||
            rest.length)
            fail_number(lexer, token, "is not a NaN of type", element);
        return infinity_bits(element) | fraction;
    }
    unsigned base = strip_base(&rest);
    bool hex = base == 16;
    Token whole = strip_digits(&rest, base), fraction = {0};
    if (token_strip(&rest, ".")) fraction = strip_digits(&rest, base);
    bool valid = whole.length || fraction.length;
    int64_t exponent = 0;
    if (token_strip(&rest, hex ? "p" : "e") || token_strip(&rest, hex ? "P" : "E")) {
        bool negative = strip_sign(&rest);
        Token digits = strip_digits(&rest, 10);
        uint64_t size;
        exponent = digits_to_integer(digits, 10, LARGEST_EXPONENT, &size) ? (int64_t)size : LARGEST_EXPONENT;
        if (negative) exponent = -exponent;
        valid = valid && digits.length;
    }
    if (!valid || rest.length) fail_number(lexer, token, "is not a number of type", element);

    ArenaMark mark = arena_mark(lexer->module->scratch);
    Buffer pointless = {.arena = lexer->module->scratch};
    buffer_append_string(&pointless, hex ? "0x" : "");
    buffer_append(&pointless, whole.text, whole.length);
    buffer_append(&pointless, fraction.text, fraction.length);
    buffer_print(&pointless, "%c%" PRId64, hex ? 'p' : 'e', exponent - (hex ? 4 : 1) * (int64_t)fraction.length);
    uint64_t bits = round_to_float(element, buffer_string(&pointless));
    arena_release(lexer->module->scratch, mark);
    if (bits == infinity_bits(element)) fail_number(lexer, token, "does not fit in", element);
    return bits;
}

bool token_is_number(const Token *token) {
    Token rest = *token;
    return token->kind == TOKEN_NUMBER || token_is(token, "true") || token_is(token, "false") ||
           token_is(token, "inf") || token_is(token, "nan") || token_strip(&rest, "nan.0x");
}

Scalar token_to_number(const Lexer *lexer, const Token *token, Element element) {
    if (!token_is_number(token))
        lexer_fail(lexer, token->place, "expected a number, found %s", token_describe(lexer, token));
    if (element == ELEMENT_BOOL) {
        bool truth = token_is(token, "true") || token_is(token, "1");
        if (!truth && !token_is(token, "false") && !token_is(token, "0"))
            fail_number(lexer, token, "is not a", element);
        return (Scalar){element, truth};
    }
    if (element_is_integer(element)) return scalar_from_bits(element, integer_bits(lexer, token, element));
    Token rest = *token;
    uint64_t sign = strip_sign(&rest) ? sign_bit(element) : 0;
    return (Scalar){element, sign | float_magnitude(lexer, token, rest, element)};
}

int64_t read_integer_between(Lexer *lexer, int64_t lowest, int64_t highest, const char *what) {
    Token token = lexer_expect_kind(lexer, TOKEN_NUMBER, what);
    int64_t integer = (int64_t)integer_bits(lexer, &token, ELEMENT_I64);
    if (integer < lowest || integer > highest)
        lexer_fail(lexer, token.place, "expected %s from %" PRId64 " to %" PRId64, what, lowest, highest);
    return integer;
}

void read_elements(Lexer *lexer, Element element, bool big_endian, Buffer *bytes) {
    size_t size = element_bytes(element);
    lexer_expect(lexer, "(");
    for (size_t i = 0; lexer_next_item(lexer, i, ")"); i++) {
        Token token = lexer_take(lexer);
        Scalar number = token_to_number(lexer, &token, element);
        write_integer(buffer_extend(bytes, size), size, big_endian, number.bits);
    }
}

void write_elements(Buffer *text, Element element, bool big_endian, const uint8_t *bytes, size_t count) {
    size_t size = element_bytes(element);
    buffer_append_byte(text, '(');
    for (size_t i = 0; i < count; i++) {
        if (i) buffer_append_string(text, ", ");
        write_number(text, scalar_from_bits(element, read_integer(bytes + i * size, size, big_endian)));
    }
    buffer_append_byte(text, ')');
}

void write_list(Buffer *text, const List *list) {
    write_elements(text, ELEMENT_I64, HOST_IS_BIG_ENDIAN, (const uint8_t *)list->items, list->count);
}

Scaling read_scaling(Lexer *lexer) {
    if (!lexer_accept(lexer, "scale")) return (Scaling){0};
    Token token = lexer_take(lexer);
    float scale = scalar_f32(token_to_number(lexer, &token, ELEMENT_F32));
    if (!(scale > 0 && scale <= FLT_MAX)) lexer_fail(lexer, token.place, "a scale is positive and finite");
    lexer_expect(lexer, "zero");
    return (Scaling){scale, read_integer_between(lexer, INT32_MIN, UINT32_MAX, "a zero point")};
}

void write_scaling(Buffer *text, Scaling scaling) {
    if (scaling.scale == 0) return;
    buffer_append_string(text, " scale ");
    write_number(text, scalar_from_double(ELEMENT_F32, (double)scaling.scale));
    buffer_print(text, " zero %" PRId64, scaling.zero);
}

// ---- Strings and symbols

static const char escaped_characters[] = "\"\\\n\r\t", escape_letters[] = "\"\\nrt";

bool is_plain_name(const char *name) {
    if (is_digit(*name) || *name == '.') return false;
    const char *next = name;
    while (is_name_character(*next)) next++;
    return next != name && !*next;
}

void write_string(Buffer *text, const char *string) {
    buffer_append_byte(text, '"');
    for (; *string; string++) {
        const char *escaped = strchr(escaped_characters, *string);
        uint8_t byte = (uint8_t)*string;
        if (escaped)
            buffer_print(text, "\\%c", escape_letters[escaped - escaped_characters]);
        else if (byte < ' ' || byte > '~')
            buffer_print(text, "\\x%02x", byte);
        else
            buffer_append_byte(text, byte);
    }
    buffer_append_byte(text, '"');
}

void write_name(Buffer *text, const char *name) {
    if (is_plain_name(name))
        buffer_append_string(text, name);
    else
        write_string(text, name);
}

void write_symbol(Buffer *text, const char *name) {
    buffer_append_byte(text, '@');
    write_name(text, name);
}

Symbol *read_symbol(Lexer *lexer) {
    Token token = lexer_expect_kind(lexer, TOKEN_SYMBOL, "a symbol such as '@name'");
    if (lexer->find_routine) return &lexer->find_routine(lexer->module, token_to_name(lexer, &token))->symbol;
    Symbol *symbol = module_find_symbol(lexer->module, token_to_name(lexer, &token));
    if (!symbol)
        lexer_fail(lexer, token.place, "%s is not defined\nIf another object defines it, declare it with 'extern'.",
                   token_describe(lexer, &token));
    return symbol;
}

void write_linkage(Buffer *text, Linkage linkage) {
    if (linkage != LINKAGE_LOCAL) buffer_append_string(text, linkage == LINKAGE_EXPORTED ? "export " : "extern ");
}

static Place place_inside(const Token *token, const char *at) {
    return (Place){token->place.line, token->place.column + (uint32_t)(at - token->text)};
}

// The string's closing quote is no digit, so this never reads past it.
static uint8_t hex_byte(const Lexer *lexer, const Token *string, const char *at) {
    if (digit_value(at[0]) == 16 || digit_value(at[1]) == 16)
        lexer_fail(lexer, place_inside(string, at), "expected two hexadecimal digits");
    return (uint8_t)(digit_value(at[0]) << 4 | digit_value(at[1]));
}

static void unescape(const Lexer *lexer, const Token *string, Buffer *bytes) {
    for (const char *next = string->text + (string->kind == TOKEN_SYMBOL) + 1; *next != '"'; next++) {
        if (*next != '\\') {
            buffer_append_byte(bytes, (uint8_t)*next);
        } else if (*++next == 'x') {
            buffer_append_byte(bytes, hex_byte(lexer, string, next + 1));
            next += 2;
        } else {
            const char *letter = memchr(escape_letters, *next, sizeof escape_letters - 1);
            if (!letter)
                lexer_fail(lexer, place_inside(string, next - 1),
                           "unknown escape\nThe escapes are \\\", \\\\, \\n, \\r, \\t, and \\x with two digits.");
            buffer_append_byte(bytes, (uint8_t)escaped_characters[letter - escape_letters]);
        }
    }
}

void read_string(Lexer *lexer, Buffer *bytes) {
    Token string = lexer_expect_kind(lexer, TOKEN_STRING, "a string");
    unescape(lexer, &string, bytes);
}

const char *token_to_name(const Lexer *lexer, const Token *token) {
    size_t sigil = token->kind == TOKEN_VALUE || token->kind == TOKEN_SYMBOL;
    if (token->text[sigil] != '"')
        return arena_string(lexer->module->arena, token->text + sigil, token->length - sigil);
    Buffer name = {.arena = lexer->module->arena};
    unescape(lexer, token, &name);
    if (strlen(buffer_string(&name)) != name.size) lexer_fail(lexer, token->place, "a name cannot hold a zero byte");
    return buffer_string(&name);
}

void write_hex(Buffer *text, const uint8_t *bytes, size_t size) {
    buffer_append_string(text, "hex \"");
    uint8_t *digits = buffer_extend(text, 2 * size);
    for (size_t i = 0; i < 2 * size; i++)
        digits[i] = (uint8_t) "0123456789abcdef"[bytes[i / 2] >> (i % 2 ? 0 : 4) & 15];
    buffer_append_byte(text, '"');
}

void read_hex(Lexer *lexer, Buffer *bytes) {
    Token string = lexer_expect_kind(lexer, TOKEN_STRING, "a string of hexadecimal digits");
    size_t size = (string.length - 1) / 2;
    uint8_t *read = buffer_extend(bytes, size);
    for (size_t i = 0; i < size; i++) read[i] = hex_byte(lexer, &string, string.text + 1 + 2 * i);
}

// ---- Types

// Takes a power of two up to `limit` off a token, or gives 0.
static int strip_power_of_two(Token *rest, uint64_t limit) {
    uint64_t number;
    return digits_to_integer(strip_digits(rest, 10), 10, limit, &number) && !(number & (number - 1)) ? (int)number : 0;
}

static const Type *vector_with_suffix(Module *module, Element element, Token suffix) {
    int lanes = token_strip(&suffix, "x") ? strip_power_of_two(&suffix, MAX_LANES) : 0;
    return lanes > 1 && !suffix.length ? type_vector(module, element, lanes) : NULL;
}

const Type *token_to_type(const Lexer *lexer, const Token *token) {
    if (token->kind != TOKEN_WORD) return NULL;
    Module *module = lexer->module;
    Token rest = *token;
    int mask_bits = token_strip(&rest, "mask") ? strip_power_of_two(&rest, 64) : 0;
    for (Element element = 0; element < ELEMENT_COUNT; element++) {
        if (element_is_signed(element) && element_bits(element) == mask_bits) {
            const Type *compared = vector_with_suffix(module, element, rest);
            return compared ? type_mask(module, compared) : NULL;
        }
        Token suffix = *token;
        if (!token_strip(&suffix, element_name(element))) continue;
        if (!suffix.length) return type_scalar(module, element);
        return element == ELEMENT_BOOL ? NULL : vector_with_suffix(module, element, suffix);
    }
    return NULL;
}

typedef struct TensorRequest {
    Module *module;
    Element element;
    ARRAY(int64_t) sizes;
    const Type *type;
} TensorRequest;

static void make_tensor_type(void *context) {
    TensorRequest *request = context;
    request->type = type_tensor(request->module, request->element, request->sizes.items, (int)request->sizes.count);
}

static const Type *read_shape(Lexer *lexer, Element element, Place place) {
    Module *module = lexer->module;
    TensorRequest request = {.module = module, .element = element};
    while (lexer_next_item(lexer, request.sizes.count, "]")) {
        int64_t size = read_integer_between(lexer, INT64_MIN, INT64_MAX, "a size");
        ARRAY_PUSH(module->scratch, &request.sizes, size);
    }
    if (session_attempt(module->session, make_tensor_type, &request)) return request.type;
    if (module->session->failure != FAILURE_REFUSED) session_fail_again(module->session);
    lexer_fail(lexer, place, "%s", module->session->message);
}

void check_fields(const Lexer *lexer, Place place, const Type *const *fields, size_t count) {
    if (!count) lexer_fail(lexer, place, "a struct needs at least one field");
    size_t leaves = 0;
    for (size_t i = 0; i < count; i++) {
        if (fields[i]->kind == TYPE_TENSOR || fields[i]->kind == TYPE_VOID)
            lexer_fail(lexer, place, "a struct cannot hold %s\nIts fields are scalars, vectors and structs.",
                       type_text(lexer->module, fields[i]));
        if (fields[i]->layout && fields[i]->layout->depth >= MAX_STRUCT_DEPTH)
            lexer_fail(lexer, place, "structs nest more than %d deep", MAX_STRUCT_DEPTH);
        leaves += type_leaf_count(fields[i]);
        if (leaves > MAX_LEAVES)
            lexer_fail(lexer, place, "a struct holds more than %d scalars and vectors\nKeep it in memory instead.",
                       MAX_LEAVES);
    }
}

static const Type *read_nested_type(Lexer *lexer, int depth);

// Null if the field has none.
static const char *read_field_name(Lexer *lexer, Table *taken, bool allowed) {
    Token name = lexer->token, second = lexer_peek(lexer);
    if (name.kind != TOKEN_WORD || !token_is(&second, ":")) return NULL;
    if (!allowed)
        lexer_fail(lexer, name.place,
                   "only a named struct has named fields\nDefine one, as in 'type $pair = {a: i8}'.");
    if (map_get(taken, name.text, name.length))
        lexer_fail(lexer, name.place, "there is already a field %s", token_describe(lexer, &name));
    map_set(taken, name.text, name.length, lexer);
    lexer_take(lexer);
    lexer_take(lexer);
    return token_to_name(lexer, &name);
}

static bool next_field(Lexer *lexer, size_t index) {
    if (lexer->token.kind == TOKEN_NEWLINE) lexer_take(lexer);
    return lexer_next_item(lexer, index, "}");
}

// `name` may be null.
static const Type *read_struct(Lexer *lexer, const char *name, int depth) {
    Module *module = lexer->module;
    Place place = lexer->token.place;
    lexer_expect(lexer, "{");
    if (depth == MAX_STRUCT_DEPTH) lexer_fail(lexer, place, "structs nest more than %d deep", MAX_STRUCT_DEPTH);
    ARRAY(const Type *) fields = {0};
    ARRAY(const char *) names = {0};
    Table taken = {.arena = module->scratch};
    while (next_field(lexer, fields.count)) {
        const char *field_name = read_field_name(lexer, &taken, name);
        const Type *field = read_nested_type(lexer, depth + 1);
        ARRAY_PUSH(module->scratch, &names, field_name);
        ARRAY_PUSH(module->scratch, &fields, field);
    }
    check_fields(lexer, place, fields.items, fields.count);
    return name ? type_named_struct(module, name, fields.items, names.items, fields.count)
                : type_struct(module, fields.items, fields.count);
}

static const Type *read_nested_type(Lexer *lexer, int depth) {
    Token first = lexer->token;
    if (token_is(&first, "{")) return read_struct(lexer, NULL, depth);
    bool named = first.kind == TOKEN_TYPE_NAME || token_is(&first, "slice");
    const Type *type = named ? type_find(lexer->module, arena_string(lexer->module->scratch, first.text, first.length))
                             : token_to_type(lexer, &first);
    if (!type && named)
        lexer_fail(lexer, first.place, "%s is not defined\nDefine a type before its first use.",
                   token_describe(lexer, &first));
    const char *cross = first.kind == TOKEN_WORD ? memchr(first.text, 'x', first.length) : NULL;
    if (!type && cross && cross > first.text && is_digit(cross[-1]))
        lexer_fail(lexer, first.place, "%s is not a type: a vector has 2, 4, 8, 16, 32 or 64 lanes of numbers",
                   token_describe(lexer, &first));
    if (!type) lexer_fail_expected(lexer, "a type such as i32, f32x8 or f32[2,3]");
    lexer_take(lexer);
    return type->kind == TYPE_SCALAR && lexer_accept(lexer, "[") ? read_shape(lexer, type->element, first.place) : type;
}

const Type *read_type(Lexer *lexer) { return read_nested_type(lexer, 0); }

const Type *read_result_type(Lexer *lexer) {
    if (!lexer_accept(lexer, "(")) return read_type(lexer);
    ARRAY(const Type *) tensors = {0};
    while (lexer_next_item(lexer, tensors.count, ")")) {
        Place place = lexer->token.place;
        const Type *type = read_type(lexer);
        if (type->kind != TYPE_TENSOR)
            lexer_fail(lexer, place, "only tensors stand in parentheses\nWrite other results as a struct, in braces.");
        ARRAY_PUSH(lexer->module->scratch, &tensors, type);
    }
    return type_struct(lexer->module, tensors.items, tensors.count);
}

const Type *read_type_definition(Lexer *lexer) {
    Token token = lexer_expect_kind(lexer, TOKEN_TYPE_NAME, "a name such as '$point'");
    const char *name = token_to_name(lexer, &token);
    if (type_find(lexer->module, name))
        lexer_fail(lexer, token.place, "%s is already defined", token_describe(lexer, &token));
    lexer_expect(lexer, "=");
    return read_struct(lexer, name, 0);
}

void write_type_definition(Buffer *text, const Type *type) {
    buffer_print(text, "type %s = ", type->name);
    type_print_fields(text, type);
    buffer_append_byte(text, '\n');
}
