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

// An expression that has the next token's text and place. It consumes the token.
static Expression *take(Lexer *lexer, ExpressionKind kind) {
    Expression *expression = NEW(lexer->arena, Expression);
    *expression = (Expression){.kind = kind, .place = lexer->place, .text = lexer->text};
    advance(lexer);
    return expression;
}

static Expression *with(Lexer *lexer, Expression *expression, Expression *argument) {
    ARRAY_PUSH(lexer->arena, &expression->arguments, argument);
    return expression;
}

// A bracket continues an expression only if it touches it, since the next rule starts with one too.
static bool touches(const Lexer *lexer, const char *bracket) {
    return lexer->start == lexer->previous_end && next_is(lexer, bracket);
}

static Expression *parse_arguments(Lexer *lexer, Expression *expression) {
    while (!next_is(lexer, ")")) {
        with(lexer, expression, parse_expression(lexer));
        if (!accept(lexer, ",")) break;
    }
    expect(lexer, ")");
    return expression;
}

static Expression *parse_primary(Lexer *lexer) {
    if (lexer->kind == TOKEN_INTEGER) return take(lexer, EXPRESSION_INTEGER);
    if (lexer->kind == TOKEN_FLOAT) return take(lexer, EXPRESSION_FLOAT);
    if (next_is(lexer, "(")) return parse_arguments(lexer, take(lexer, EXPRESSION_GROUP));
    if (lexer->kind != TOKEN_NAME) fail_expected(lexer, "an expression");
    Expression *expression = take(lexer, EXPRESSION_NAME);
    if (same_text(expression->text, "cpu") && accept(lexer, ".")) {
        expression->kind = EXPRESSION_FEATURE;
        expression->text = expect_name(lexer, "a feature");
    } else if (touches(lexer, "(")) {
        advance(lexer);
        expression->kind = EXPRESSION_CALL;
        parse_arguments(lexer, expression);
    }
    return expression;
}

static Expression *parse_unary(Lexer *lexer) {
    if (next_is(lexer, "-") || next_is(lexer, "~") || next_is(lexer, "!")) {
        Expression *call = take(lexer, EXPRESSION_CALL);
        return with(lexer, call, parse_unary(lexer));
    }
    Expression *expression = parse_primary(lexer);
    if (expression->kind == EXPRESSION_CALL && touches(lexer, "(")) { // as in `element(T)(x)`
        expression = with(lexer, take(lexer, EXPRESSION_CALL), expression);
        expression->text = "convert";
        parse_arguments(lexer, expression);
    }
    while (touches(lexer, "[")) {
        expression = with(lexer, take(lexer, EXPRESSION_INDEX), expression);
        with(lexer, expression, parse_expression(lexer));
        expect(lexer, "]");
    }
    return expression;
}

static int precedence(const Lexer *lexer) {
    static const char *const levels[][4] = {
        {"||"},       {"&&"},     {"|"},          {"^"}, {"&"}, {"==", "!="}, {"<", "<=", ">", ">="},
        {"<<", ">>"}, {"+", "-"}, {"*", "/", "%"}};
    for (size_t level = 0; level < COUNT_OF(levels); level++)
        for (size_t i = 0; i < COUNT_OF(levels[0]) && levels[level][i]; i++)
            if (next_is(lexer, levels[level][i])) return (int)level + 1;
    return 0;
}

static Expression *parse_binary(Lexer *lexer, int above) {
    Expression *left = parse_unary(lexer);
    for (int level; (level = precedence(lexer)) > above;) {
        left = with(lexer, take(lexer, EXPRESSION_CALL), left);
        with(lexer, left, parse_binary(lexer, level));
    }
    return left;
}

Expression *parse_expression(Lexer *lexer) {
    Expression *condition = parse_binary(lexer, 0);
    if (!next_is(lexer, "?")) return condition;
    Expression *choice = with(lexer, take(lexer, EXPRESSION_CALL), condition);
    with(lexer, choice, parse_expression(lexer));
    expect(lexer, ":");
    return with(lexer, choice, parse_expression(lexer));
}

Expression *parse_type(Lexer *lexer) {
    if (lexer->kind != TOKEN_NAME) fail_expected(lexer, "a type");
    return parse_primary(lexer);
}

Expression *conjoin(Lexer *lexer, Expression *left, Expression *right) {
    if (!left) return right;
    Expression *both = NEW(lexer->arena, Expression);
    *both = (Expression){.kind = EXPRESSION_CALL, .place = right->place, .text = "&&"};
    return with(lexer, with(lexer, both, left), right);
}
