#include "lexer.h"

#include <errno.h>
#include <stdlib.h>

static void scan_number(Lexer *lexer) {
    const char *text = lexer->source.text.items, *start = text + lexer->start;
    char *integer_end = NULL, *float_end = NULL;
    (void)strtod(start, &float_end);
    errno = 0;
    (void)strtoull(start, &integer_end, 0);
    lexer->kind = float_end > integer_end ? TOKEN_FLOAT : TOKEN_INTEGER;
    lexer->end = (size_t)(float_end - text);
    if (is_name_part(*float_end) || (start[0] == '0' && is_digit(start[1]))) fail_at(lexer->place, "malformed number");
    if (lexer->kind == TOKEN_INTEGER && errno) fail_at(lexer->place, "this number needs more than 64 bits");
}

static size_t sign_length(const char *text) {
    static const char *const long_signs[] = {"...", "->", "=>", "==", "!=", "<=", ">=", "<<", ">>", "&&", "||"};
    for (size_t i = 0; i < COUNT_OF(long_signs); i++)
        if (!strncmp(text, long_signs[i], strlen(long_signs[i]))) return strlen(long_signs[i]);
    return 1;
}

void advance(Lexer *lexer) {
    const char *text = lexer->source.text.items;
    lexer->previous_end = lexer->end;
    while (is_space(text[lexer->end])) lexer->end++;
    lexer->start = lexer->end;
    lexer->place = lexer->source.places.items[lexer->start];
    char first = text[lexer->start];
    if (!first) {
        lexer->kind = TOKEN_END;
    } else if (is_digit(first)) {
        scan_number(lexer);
    } else if (is_name_part(first)) {
        lexer->kind = TOKEN_NAME;
        while (is_name_part(text[lexer->end])) lexer->end++;
    } else {
        if (first < ' ' || first > '~') fail_at(lexer->place, "unexpected byte; outside comments, write ASCII");
        lexer->kind = TOKEN_SIGN;
        lexer->end += sign_length(text + lexer->start);
    }
    lexer->text = arena_string(lexer->arena, text + lexer->start, lexer->end - lexer->start);
}

Lexer lexer_open(Arena *arena, const char *path) {
    Lexer lexer = {.arena = arena, .source = source_read(arena->session, path)};
    advance(&lexer);
    return lexer;
}

bool accept(Lexer *lexer, const char *text) {
    if (!next_is(lexer, text)) return false;
    advance(lexer);
    return true;
}

void fail_expected(const Lexer *lexer, const char *what) {
    if (lexer->kind == TOKEN_END) fail_at(lexer->place, "expected %s, but the file ends", what);
    fail_at(lexer->place, "expected %s, but found `%s`", what, lexer->text);
}

void expect(Lexer *lexer, const char *text) {
    if (!accept(lexer, text)) fail_expected(lexer, arena_format(lexer->arena, "`%s`", text));
}

const char *expect_name(Lexer *lexer, const char *what) {
    if (lexer->kind != TOKEN_NAME) fail_expected(lexer, what);
    const char *name = lexer->text;
    advance(lexer);
    return name;
}

const char *take_line(Lexer *lexer) {
    const char *text = lexer->source.text.items;
    size_t start = lexer->end + strspn(text + lexer->end, " \t"), length = strcspn(text + start, "\n");
    while (length && is_space(text[start + length - 1])) length--;
    lexer->end = start + length;
    advance(lexer);
    return arena_string(lexer->arena, text + start, length);
}
