// Reads the expressions and types that op tables and rules share.
#ifndef INGOT_RULEC_EXPRESSION_PARSER_H
#define INGOT_RULEC_EXPRESSION_PARSER_H

#include "lexer.h"
#include "syntax.h"

Expression *parse_expression(Lexer *lexer);
Expression *parse_type(Lexer *lexer);
// `left && right`, where `left` may be null.
Expression *conjoin(Lexer *lexer, Expression *left, Expression *right);

#endif
