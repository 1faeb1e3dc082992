#include "import/protobuf_text.h"

#include "base/integer.h"
#include "import/protobuf.h"
#include "import/wording.h"
#include "ir/lexer.h"
#include "ir/scalar.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    END = -1,
    LENGTH_BYTES = 5, // a length is padded to this, so that it can be filled in once it is known
    LARGEST_EXPONENT = 1000000000,
};

typedef struct Encoder {
    Session *session;
    const uint8_t *start, *next, *end;
    const uint8_t *token; // where the last one starts
    Buffer wire, word, digits;
    int depth;
} Encoder;

// ---- Tokens

static _Noreturn void fail_at_token(const Encoder *encoder, const char *cause) {
    size_t line = 1, column = 1;
    for (const uint8_t *at = encoder->start; at < encoder->token; at++, column++)
        if (*at == '\n' || (*at == '\r' && (at + 1 == encoder->end || at[1] != '\n'))) line++, column = 0;
    session_fail(encoder->session, "line %zu, column %zu: %s\nCorrect the text there, or export the model again.", line,
                 column, cause);
}

static _Noreturn void fail_expected(const Encoder *encoder, const char *what) {
    const uint8_t *end = encoder->token;
    while (end < encoder->end && end - encoder->token < 24 && (end == encoder->token || *end > ' ')) end++;
    Session *session = encoder->session;
    const char *found = arena_string(&session->arena, (const char *)encoder->token, (size_t)(end - encoder->token));
    fail_at_token(encoder, end == encoder->token ? arena_format(&session->arena, "expected %s, but the file ends", what)
                                                 : arena_format(&session->arena, "expected %s, not '%s'", what,
                                                                printable(session, found)));
}

// The first character of the next token.
static int peek(Encoder *encoder) {
    for (bool in_comment = false; encoder->next < encoder->end; encoder->next++) {
        uint8_t byte = *encoder->next;
        in_comment = byte == '#' || (in_comment && byte != '\n' && byte != '\r');
        if (!in_comment && byte != ' ' && (byte < '\t' || byte > '\r')) break;
    }
    encoder->token = encoder->next;
    return encoder->next < encoder->end ? *encoder->next : END;
}

static bool accept(Encoder *encoder, char character) {
    if (peek(encoder) != character) return false;
    encoder->next++;
    return true;
}

// A name or a number without its sign. It lasts until the next.
static char *take_word(Encoder *encoder, const char *what) {
    int first = peek(encoder);
    bool is_number = first == '.' || is_digit((char)first);
    for (; encoder->next < encoder->end; encoder->next++) {
        char next = (char)*encoder->next;
        bool signs_exponent = is_number && (next == '+' || next == '-') && (encoder->next[-1] | ' ') == 'e';
        if (!is_name_character(next) && !signs_exponent) break;
    }
    if (encoder->next == encoder->token) fail_expected(encoder, what);
    encoder->word.size = 0;
    buffer_append(&encoder->word, encoder->token, (size_t)(encoder->next - encoder->token));
    return buffer_string(&encoder->word);
}

// ---- Numbers

static void put_varint(Encoder *encoder, uint64_t number) {
    for (; number >= 0x80; number >>= 7) buffer_append_byte(&encoder->wire, (uint8_t)(number | 0x80));
    buffer_append_byte(&encoder->wire, (uint8_t)number);
}

// 16 for what is no digit.
static unsigned digit_of(int character) {
    if (is_digit((char)character)) return (unsigned)(character - '0');
    return (character | ' ') >= 'a' && (character | ' ') <= 'f' ? (unsigned)((character | ' ') - 'a') + 10 : 16;
}

static uint64_t take_integer(Encoder *encoder) {
    bool negative = accept(encoder, '-');
    const char *digit = take_word(encoder, "an integer");
    unsigned base = *digit != '0' ? 10 : (digit[1] | ' ') == 'x' && digit[2] ? 16 : 8;
    uint64_t magnitude = 0;
    for (digit += base == 16 ? 2 : 0; *digit; digit++)
        if (digit_of(*digit) >= base || __builtin_mul_overflow(magnitude, base, &magnitude) ||
            __builtin_add_overflow(magnitude, digit_of(*digit), &magnitude))
            fail_expected(encoder, "an integer of 64 bits");
    if (negative && magnitude > UINT64_C(1) << 63) fail_expected(encoder, "an integer of 64 bits");
    return negative ? -magnitude : magnitude;
}

static char *to_lower_case(char *word) {
    for (char *letter = word; *letter; letter++)
        if (*letter >= 'A' && *letter <= 'Z') *letter |= ' ';
    return word;
}

// The C library rounds, but is given no decimal point, which would depend on the locale.
static double take_magnitude(Encoder *encoder) {
    const char *next = to_lower_case(take_word(encoder, "a number"));
    if (!strcmp(next, "inf") || !strcmp(next, "infinity")) return __builtin_inf();
    if (!strcmp(next, "nan")) return __builtin_nan("");
    Buffer *digits = &encoder->digits;
    int64_t exponent = 0, stated = 0;
    for (digits->size = 0; is_digit(*next); next++) buffer_append(digits, next, 1);
    if (*next == '.')
        for (next++; is_digit(*next); next++, exponent--) buffer_append(digits, next, 1);
    if (*next == 'e') {
        bool negative = *++next == '-';
        if (negative || *next == '+') next++;
        if (!is_digit(*next)) fail_expected(encoder, "a number");
        for (; is_digit(*next); next++) stated = smaller(stated * 10 + (*next - '0'), LARGEST_EXPONENT);
        exponent += negative ? -stated : stated;
    }
    if (!digits->size || next[*next == 'f']) fail_expected(encoder, "a number");
    buffer_print(digits, "e%" PRId64, exponent);
    return strtod(buffer_string(digits), NULL);
}

static void put_real(Encoder *encoder, Element element) {
    bool negative = accept(encoder, '-');
    double magnitude = take_magnitude(encoder);
    size_t size = element == ELEMENT_F32 ? 4 : 8;
    write_integer(buffer_extend(&encoder->wire, size), size, false,
                  scalar_from_double(element, negative ? -magnitude : magnitude).bits);
}

static bool take_bool(Encoder *encoder) {
    static const char *const spellings[] = {"false", "true", "f", "t", "0", "1"};
    const char *word = to_lower_case(take_word(encoder, "true or false"));
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        if (!strcmp(word, spellings[i])) return i % 2;
    fail_expected(encoder, "true or false");
}

static uint64_t take_enum(Encoder *encoder, const TextField *field) {
    if (peek(encoder) == '-' || is_digit((char)peek(encoder))) return take_integer(encoder);
    int64_t number = field->enum_number(take_word(encoder, "a name"));
    if (number < 0) fail_expected(encoder, arena_format(&encoder->session->arena, "a value of '%s'", field->name));
    return (uint64_t)number;
}

// ---- Strings

static uint32_t take_code(Encoder *encoder, unsigned base, int least, int most) {
    uint32_t code = 0;
    int count = 0;
    for (; count < most && encoder->next < encoder->end && digit_of(*encoder->next) < base; count++)
        code = code * base + digit_of(*encoder->next++);
    if (count < least) fail_expected(encoder, "an escape");
    return code;
}

static void put_utf8(Encoder *encoder, uint32_t code) {
    if (code > 0x10ffff) fail_expected(encoder, "a Unicode character");
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    buffer_append_byte(&encoder->wire, (uint8_t)((more ? 0xff80U >> more : 0) | code >> 6 * more));
    while (more--) buffer_append_byte(&encoder->wire, (uint8_t)(0x80 | (code >> 6 * more & 0x3f)));
}

static void put_escape(Encoder *encoder) {
    static const char letters[] = "abfnrtv?\\'\"", meanings[] = "\a\b\f\n\r\t\v?\\'\"";
    encoder->token = encoder->next - 1;
    int letter = encoder->next < encoder->end ? *encoder->next : 0;
    if (digit_of(letter) < 8) {
        buffer_append_byte(&encoder->wire, (uint8_t)take_code(encoder, 8, 1, 3));
        return;
    }
    if (!letter) fail_expected(encoder, "an escape");
    encoder->next++;
    const char *simple = strchr(letters, letter);
    if (simple)
        buffer_append(&encoder->wire, meanings + (simple - letters), 1);
    else if (letter == 'x' || letter == 'X')
        buffer_append_byte(&encoder->wire, (uint8_t)take_code(encoder, 16, 1, 2));
    else if (letter == 'u' || letter == 'U')
        put_utf8(encoder, letter == 'u' ? take_code(encoder, 16, 4, 4) : take_code(encoder, 16, 8, 8));
    else
        fail_expected(encoder, "an escape");
}

static bool at_string(Encoder *encoder) { return peek(encoder) == '"' || peek(encoder) == '\''; }

// Strings that follow each other are one.
static void put_strings(Encoder *encoder) {
    if (!at_string(encoder)) fail_expected(encoder, "a string in quotes");
    while (at_string(encoder)) {
        for (const uint8_t *quote = encoder->next++;;) {
            uint8_t byte = encoder->next < encoder->end ? *encoder->next++ : '\n';
            if (byte == *quote) break;
            encoder->token = quote;
            if (byte == '\n') fail_at_token(encoder, "the string does not end on its line");
            if (byte == '\\')
                put_escape(encoder);
            else
                buffer_append_byte(&encoder->wire, byte);
        }
    }
}

// ---- Messages

static void put_fields(Encoder *encoder, const TextField *fields, int closer);

static bool at_message(Encoder *encoder) { return peek(encoder) == '{' || peek(encoder) == '<'; }

static void put_message(Encoder *encoder, const TextField *fields) {
    if (!at_message(encoder)) fail_expected(encoder, "'{'");
    if (++encoder->depth > MAX_SYNTAX_NESTING) fail_at_token(encoder, "messages nest too deeply");
    put_fields(encoder, fields, *encoder->next++ == '{' ? '}' : '>');
    encoder->next++;
    encoder->depth--;
}

static void put_with_length(Encoder *encoder, const TextField *field) {
    size_t start = encoder->wire.size;
    buffer_extend(&encoder->wire, LENGTH_BYTES);
    if (field->kind == FIELD_MESSAGE)
        put_message(encoder, field->fields);
    else
        put_strings(encoder);
    uint64_t length = encoder->wire.size - start - LENGTH_BYTES;
    for (size_t i = 0; i < LENGTH_BYTES; i++, length >>= 7)
        encoder->wire.bytes[start + i] = (uint8_t)(i + 1 < LENGTH_BYTES ? length | 0x80 : length);
}

static void put_value(Encoder *encoder, const TextField *field) {
    static const Wire wires[] = {[FIELD_MESSAGE] = WIRE_BYTES,
                                 [FIELD_BYTES] = WIRE_BYTES,
                                 [FIELD_FLOAT] = WIRE_FIXED32,
                                 [FIELD_DOUBLE] = WIRE_FIXED64};
    put_varint(encoder, field->number << 3 | wires[field->kind]);
    switch (field->kind) {
    case FIELD_MESSAGE:
    case FIELD_BYTES: put_with_length(encoder, field); break;
    case FIELD_INTEGER: put_varint(encoder, take_integer(encoder)); break;
    case FIELD_BOOL: put_varint(encoder, take_bool(encoder)); break;
    case FIELD_ENUM: put_varint(encoder, take_enum(encoder, field)); break;
    case FIELD_FLOAT: put_real(encoder, ELEMENT_F32); break;
    case FIELD_DOUBLE: put_real(encoder, ELEMENT_F64); break;
    }
}

static void skip_value(Encoder *encoder) {
    size_t size = encoder->wire.size;
    if (at_message(encoder)) {
        put_message(encoder, &(TextField){0});
    } else if (at_string(encoder)) {
        put_strings(encoder);
    } else {
        accept(encoder, '-');
        take_word(encoder, "a value");
    }
    encoder->wire.size = size;
}

// Null for one that is not described, such as an extension in brackets.
static const TextField *take_field(Encoder *encoder, const TextField *fields, int closer) {
    if (accept(encoder, '[')) {
        do take_word(encoder, "the name of an extension");
        while (accept(encoder, '/'));
        if (!accept(encoder, ']')) fail_expected(encoder, "']'");
        return NULL;
    }
    const char *name = take_word(encoder, closer == END   ? "a field"
                                          : closer == '}' ? "a field or '}'"
                                                          : "a field or '>'");
    while (fields->name && strcmp(fields->name, name) != 0) fields++;
    return fields->name ? fields : NULL;
}

static void put_fields(Encoder *encoder, const TextField *fields, int closer) {
    while (peek(encoder) != closer) {
        const TextField *field = take_field(encoder, fields, closer);
        if (!accept(encoder, ':') && !at_message(encoder) && peek(encoder) != '[') fail_expected(encoder, "':' or '{'");
        bool is_list = accept(encoder, '[');
        if (!is_list || peek(encoder) != ']') {
            do field ? put_value(encoder, field) : skip_value(encoder);
            while (is_list && accept(encoder, ','));
        }
        if (is_list && !accept(encoder, ']')) fail_expected(encoder, "',' or ']'");
        if (!accept(encoder, ',')) accept(encoder, ';');
    }
}

const Source *protobuf_from_text(Session *session, const Source *text, const TextField *fields) {
    const uint8_t *start = text->bytes + (text->size >= 3 && !memcmp(text->bytes, "\xef\xbb\xbf", 3) ? 3 : 0);
    Buffer empty = {.arena = &session->arena};
    Encoder encoder = {session, start, start, text->bytes + text->size, .wire = empty, .word = empty, .digits = empty};
    put_fields(&encoder, fields, END);
    Source *source = arena_copy(&session->arena, text, 1, sizeof *text);
    source->bytes = (const uint8_t *)buffer_string(&encoder.wire);
    source->size = encoder.wire.size;
    return source;
}
