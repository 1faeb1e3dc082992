// MLIR's tokens, for the lexer that IR text has too.
#include "import/mlir/syntax.h"

static char ahead(const Lexer *lexer, ptrdiff_t distance) {
    return (char)(distance < lexer->end - lexer->next ? lexer->next[distance] : 0);
}

static bool is_one_of(char character, const char *set) { return character && strchr(set, character); }

static void skip_space(Lexer *lexer) {
    for (bool in_comment = false; lexer->next < lexer->end; lexer->next++) {
        char character = *lexer->next;
        if (character == '\n' || (character == '\r' && ahead(lexer, 1) != '\n')) {
            lexer->line_start = lexer->next + 1;
            lexer->line++;
            in_comment = false;
        } else if (character == '/' && ahead(lexer, 1) == '/') {
            in_comment = true;
        } else if (!in_comment && character != ' ' && character != '\t' && character != '\r') {
            return;
        }
    }
}

static void skip_name(Lexer *lexer, const char *others) {
    while (is_name_character(ahead(lexer, 0)) || is_one_of(ahead(lexer, 0), others)) lexer->next++;
}

static void skip_digits(Lexer *lexer, unsigned base) {
    while (digit_value(ahead(lexer, 0)) < base) lexer->next++;
}

static void skip_number(Lexer *lexer) {
    lexer->next += ahead(lexer, 0) == '-';
    if (ahead(lexer, 0) == '0' && ahead(lexer, 1) == 'x') {
        lexer->next += 2;
        skip_digits(lexer, 16);
        return;
    }
    skip_digits(lexer, 10);
    lexer->next += ahead(lexer, 0) == '.';
    skip_digits(lexer, 10);
    if (!is_one_of(ahead(lexer, 0), "eE")) return;
    lexer->next += is_one_of(ahead(lexer, 1), "+-") ? 2 : 1;
    skip_digits(lexer, 10);
}

static TokenKind scan_kind(Lexer *lexer, Place place) {
    if (lexer->next == lexer->end) return TOKEN_END;
    char first = ahead(lexer, 0), second = ahead(lexer, 1);
    if (first == '"' || (first == '@' && second == '"')) {
        lexer->next += first == '@';
        lexer_skip_string(lexer);
        return first == '@' ? TOKEN_SYMBOL : TOKEN_STRING;
    }
    if (is_digit(first) || (first == '-' && is_digit(second))) {
        skip_number(lexer);
        return TOKEN_NUMBER;
    }
    if ((uint8_t)first < ' ' || (uint8_t)first >= 0x7f)
        lexer_fail(lexer, place, "the byte 0x%02x may stand only in a string or a comment", (uint8_t)first);
    lexer->next++;
    if (is_name_character(first)) {
        skip_name(lexer, "$");
        return TOKEN_WORD;
    }
    if (is_one_of(first, "%^@#!") && (is_name_character(second) || second == '$')) {
        skip_name(lexer, is_one_of(first, "%^") ? "$-" : "$");
        return first == '@' ? TOKEN_SYMBOL : is_one_of(first, "%^") ? TOKEN_VALUE : TOKEN_TYPE_NAME;
    }
    lexer->next += first == '-' && second == '>';
    return TOKEN_PUNCTUATION;
}

Token mlir_scan(Lexer *lexer) {
    skip_space(lexer);
    Token token = {.text = lexer->next, .place = {lexer->line, (uint32_t)(lexer->next - lexer->line_start) + 1}};
    token.kind = scan_kind(lexer, token.place);
    token.length = (size_t)(lexer->next - token.text);
    return token;
}

void mlir_resume(Lexer *lexer, const char *at) {
    lexer->next = at;
    lexer_take(lexer);
}

Data mlir_text(MlirParser *parser, Token token) {
    const char *next = token.text + (token.kind != TOKEN_WORD && token.kind != TOKEN_STRING);
    const char *end = token.text + token.length;
    if (next < end && *next == '"') next++, end--;
    uint8_t *bytes = NEW_ARRAY(parser->arena, uint8_t, token.length + 1);
    size_t size = 0;
    while (next < end) {
        if (*next++ != '\\') {
            bytes[size++] = (uint8_t)next[-1];
        } else if (is_one_of(*next, "\\\"nt")) {
            bytes[size++] = (uint8_t)(*next == 'n' ? '\n' : *next == 't' ? '\t' : *next);
            next++;
        } else if (digit_value(next[0]) < 16 && digit_value(next[1]) < 16) {
            bytes[size++] = (uint8_t)(digit_value(next[0]) << 4 | digit_value(next[1]));
            next += 2;
        } else {
            lexer_fail(&parser->lexer, token.place, "this string has an unknown escape");
        }
    }
    return (Data){bytes, size};
}

Data mlir_hex(MlirParser *parser, Token token) {
    bool is_valid = token.length >= 4 && token.length % 2 == 0 && !memcmp(token.text, "\"0x", 3);
    size_t size = is_valid ? token.length / 2 - 2 : 0;
    uint8_t *bytes = arena_allocate_uninitialized(parser->arena, size, 1);
    for (size_t i = 0; i < size; i++) {
        unsigned high = digit_value(token.text[3 + 2 * i]), low = digit_value(token.text[4 + 2 * i]);
        is_valid &= (high | low) < 16;
        bytes[i] = (uint8_t)(high << 4 | low);
    }
    if (!is_valid) lexer_fail(&parser->lexer, token.place, "expected a string of 0x and pairs of hexadecimal digits");
    return (Data){bytes, size};
}

void mlir_skip_rest(MlirParser *parser) {
    Place start = parser->lexer.token.place;
    for (size_t open = 1; open;) {
        Token token = lexer_take(&parser->lexer);
        if (token.kind == TOKEN_END) lexer_fail(&parser->lexer, start, "the bracket before this is never closed");
        if (token.kind != TOKEN_PUNCTUATION) continue;
        open += is_one_of(*token.text, "<([{");
        open -= is_one_of(*token.text, ">)]}");
    }
}

void mlir_descend(MlirParser *parser) {
    if (++parser->depth > MAX_SYNTAX_NESTING)
        lexer_fail(&parser->lexer, parser->lexer.token.place, "this is nested more than %d deep", MAX_SYNTAX_NESTING);
}
