// By recursive descent, with the precedence of C. An operator becomes a call of the builtin of its name.
#include "expression_parser.h"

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
