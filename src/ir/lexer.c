#include "ir/lexer.h"

#include "base/integer.h"

#include <inttypes.h>
#include <string.h>

enum { LONGEST_QUOTED_TOKEN = 40, QUOTED_CONTEXT = 80 };

static bool is_control(char character) { return (uint8_t)character < ' ' || character == 0x7f; }
static bool continues_character(char byte) { return ((uint8_t)byte & 0xc0) == 0x80; }

static void append_visible(Buffer *text, const char *start, const char *end) {
    for (; start < end; start++) buffer_append_byte(text, is_control(*start) && *start != '\t' ? '?' : (uint8_t)*start);
}

// The part of a line around `at`, and below it a caret that keeps the line's tabs.
static void append_excerpt(Buffer *text, const char *line, const char *at, const char *line_end) {
    const char *first = at - smaller(at - line, QUOTED_CONTEXT), *last = at + smaller(line_end - at, QUOTED_CONTEXT);
    while (first < at && continues_character(*first)) first++;
    while (last > at && last < line_end && continues_character(*last)) last--;
    buffer_append_string(text, first == line ? "\n  " : "\n  ...");
    append_visible(text, first, last);
    if (last != line_end) buffer_append_string(text, "...");
    buffer_append_string(text, first == line ? "\n  " : "\n     ");
    for (; first < at; first++)
        if (!continues_character(*first)) buffer_append_byte(text, *first == '\t' ? '\t' : ' ');
    buffer_append_byte(text, '^');
}

// At a line feed, or at a carriage return that none follows.
static bool ends_line(const Lexer *lexer, const char *at) {
    return at < lexer->end && (*at == '\n' || (*at == '\r' && (at + 1 == lexer->end || at[1] != '\n')));
}

static const char *find_line_end(const Lexer *lexer, const char *from) {
    while (from < lexer->end && !ends_line(lexer, from)) from++;
    return from;
}

void lexer_fail(const Lexer *lexer, Place place, const char *format, ...) {
    Buffer cause = {.arena = lexer->module->scratch}, text = cause;
    va_list arguments;
    va_start(arguments, format);
    buffer_print_list(&cause, format, arguments);
    va_end(arguments);

    const char *line = lexer->start, *line_end = find_line_end(lexer, line);
    for (uint32_t number = 1; number < place.line && line_end < lexer->end; number++) {
        line = line_end + 1;
        line_end = find_line_end(lexer, line);
    }
    if (line_end > line && line_end[-1] == '\r') line_end--;
    const char *at = line + smaller(place.column - 1, line_end - line);
    size_t column = 1;
    for (const char *byte = line; byte < at; byte++) column += !continues_character(*byte);

    const char *message = buffer_string(&cause);
    size_t cause_length = strcspn(message, "\n");
    buffer_print(&text, "%s:%" PRIu32 ":%zu: ", lexer->path, place.line, column);
    buffer_append(&text, message, cause_length);
    append_excerpt(&text, line, at, line_end);
    session_fail(lexer->module->session, "%s%s", buffer_string(&text), message + cause_length);
}

bool token_strip(Token *rest, const char *prefix) {
    size_t length = strlen(prefix);
    if (rest->length < length || memcmp(rest->text, prefix, length) != 0) return false;
    rest->text += length;
    rest->length -= length;
    return true;
}

const char *token_describe(const Lexer *lexer, const Token *token) {
    if (token->kind == TOKEN_END) return "the end of the file";
    if (token->kind == TOKEN_NEWLINE) return "the end of the line";
    size_t shown = token->length < LONGEST_QUOTED_TOKEN ? token->length : LONGEST_QUOTED_TOKEN;
    while (shown && shown < token->length && continues_character(token->text[shown])) shown--;
    Buffer text = {.arena = lexer->module->scratch};
    buffer_append_byte(&text, '\'');
    append_visible(&text, token->text, token->text + shown);
    buffer_append_string(&text, shown < token->length ? "...'" : "'");
    return buffer_string(&text);
}

void lexer_fail_expected(const Lexer *lexer, const char *what) {
    lexer_fail(lexer, lexer->token.place, "expected %s, found %s", what, token_describe(lexer, &lexer->token));
}

static char ahead(const Lexer *lexer, ptrdiff_t distance) {
    return (char)(distance < lexer->end - lexer->next ? lexer->next[distance] : 0);
}

static bool is_one_of(char character, const char *set) { return character && strchr(set, character); }
static Place here(const Lexer *lexer) { return (Place){lexer->line, (uint32_t)(lexer->next - lexer->line_start) + 1}; }

static void skip_space(Lexer *lexer, bool across_lines) {
    for (;;) {
        char character = ahead(lexer, 0);
        if (character == '#') {
            lexer->next = find_line_end(lexer, lexer->next);
        } else if (ends_line(lexer, lexer->next)) {
            if (!across_lines) return;
            lexer->line_start = ++lexer->next;
            lexer->line++;
        } else if (character == ' ' || character == '\t' || character == '\r') {
            lexer->next++;
        } else {
            return;
        }
    }
}

static void skip_name(Lexer *lexer) {
    while (is_name_character(ahead(lexer, 0))) lexer->next++;
}

void lexer_skip_string(Lexer *lexer) {
    Place opening = here(lexer);
    for (lexer->next++; ahead(lexer, 0) != '"'; lexer->next++) {
        if (ahead(lexer, 0) == '\\') lexer->next++;
        if (lexer->next == lexer->end || ends_line(lexer, lexer->next))
            lexer_fail(lexer, opening, "this string does not end on its line");
    }
    lexer->next++;
}

static TokenKind scan_token(Lexer *lexer) {
    if (lexer->next == lexer->end) return TOKEN_END;
    char first = ahead(lexer, 0), second = ahead(lexer, 1);
    if (ends_line(lexer, lexer->next)) {
        skip_space(lexer, true);
        return TOKEN_NEWLINE;
    }
    if (first == '"' || (first == '@' && second == '"')) {
        lexer->next += first == '@';
        lexer_skip_string(lexer);
        return first == '@' ? TOKEN_SYMBOL : TOKEN_STRING;
    }
    if (first == '%' || first == '@' || first == '$') {
        if (!is_name_character(second)) lexer_fail(lexer, here(lexer), "expected a name after '%c'", first);
        lexer->next++;
        skip_name(lexer);
        return first == '@' ? TOKEN_SYMBOL : first == '$' ? TOKEN_TYPE_NAME : TOKEN_VALUE;
    }
    if (is_digit(first) || (first == '.' && is_digit(second)) ||
        ((first == '-' || first == '+') && is_name_character(second))) {
        do {
            lexer->next++;
            skip_name(lexer);
        } while (is_one_of(ahead(lexer, 0), "+-") && is_one_of(lexer->next[-1], "eEpP"));
        return TOKEN_NUMBER;
    }
    if (is_name_character(first)) {
        skip_name(lexer);
        return TOKEN_WORD;
    }
    if (first == '-' && second == '>') {
        lexer->next += 2;
        return TOKEN_PUNCTUATION;
    }
    if (is_control(first) || (uint8_t)first > 0x7f)
        lexer_fail(lexer, here(lexer), "the byte 0x%02x may stand only in a string or a comment", (uint8_t)first);
    if (!is_one_of(first, "()[]{},:=+-"))
        lexer_fail(lexer, here(lexer), "unexpected '%c'%s", first,
                   is_one_of(first, ";/") ? "\nA statement ends with its line, and a comment starts with '#'." : "");
    lexer->open_brackets += first == '(' || first == '[';
    lexer->open_brackets -= lexer->open_brackets && (first == ')' || first == ']');
    lexer->next++;
    return TOKEN_PUNCTUATION;
}

static Token scan_ir(Lexer *lexer) {
    bool is_first = !lexer->token.text;
    skip_space(lexer, is_first || lexer->open_brackets || token_is(&lexer->token, ","));
    Token token = {.text = lexer->next, .place = here(lexer)};
    token.kind = scan_token(lexer);
    token.length = (size_t)(lexer->next - token.text);
    return token;
}

Token lexer_take(Lexer *lexer) {
    Token taken = lexer->token;
    lexer->token = lexer->scan(lexer);
    return taken;
}

Lexer lexer_create(Module *module, const char *path, const char *text, size_t size) {
    return lexer_create_for(module, path, text, size, scan_ir);
}

Lexer lexer_create_for(Module *module, const char *path, const char *text, size_t size, Token (*scan)(Lexer *lexer)) {
    if (size >= 2 && (!memcmp(text, "\xff\xfe", 2) || !memcmp(text, "\xfe\xff", 2)))
        session_fail(module->session, "%s: the text is in UTF-16\nSave it as UTF-8.", path);
    const char *start = size >= 3 && !memcmp(text, "\xef\xbb\xbf", 3) ? text + 3 : text;
    Lexer lexer = {module, path, start, text + size, .next = start, .line_start = start, .line = 1, .scan = scan};
    lexer_take(&lexer);
    return lexer;
}

Token lexer_peek(const Lexer *lexer) {
    Lexer copy = *lexer;
    lexer_take(&copy);
    return copy.token;
}

bool lexer_accept(Lexer *lexer, const char *text) {
    if (!token_is(&lexer->token, text)) return false;
    lexer_take(lexer);
    return true;
}

void lexer_expect(Lexer *lexer, const char *text) {
    if (!lexer_accept(lexer, text)) lexer_fail_expected(lexer, arena_format(lexer->module->scratch, "'%s'", text));
}

Token lexer_expect_kind(Lexer *lexer, TokenKind kind, const char *what) {
    if (lexer->token.kind != kind) lexer_fail_expected(lexer, what);
    return lexer_take(lexer);
}

bool lexer_next_item(Lexer *lexer, size_t index, const char *closer) {
    if (index && !lexer_accept(lexer, ",") && !token_is(&lexer->token, closer))
        lexer_fail_expected(lexer, arena_format(lexer->module->scratch, "',' or '%s'", closer));
    return !lexer_accept(lexer, closer);
}
