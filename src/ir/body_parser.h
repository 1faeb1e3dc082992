// The part of the parser that reads what is inside functions.
#ifndef INGOT_IR_BODY_PARSER_H
#define INGOT_IR_BODY_PARSER_H

#include "ir/function.h"
#include "ir/lexer.h"

// `%name: type`, or for a function also `%name "port": type`.
typedef struct Declaration {
    Token name;
    Port port;
} Declaration;
typedef ARRAY(Declaration) Declarations;

// An op with one attribute writes it without brackets if that cannot be taken for an operand.
static inline bool op_has_bare_attribute(const Op *op) {
    return op->attribute_count == 1 &&
           (op->attributes[0].kind == ATTRIBUTE_SYMBOL || (!op->operand_count && !(op->flags & OP_FLAG_VARIADIC)));
}

// Such an op writes its arguments in parentheses after its first operand.
static inline bool op_calls_operand(const Op *op) {
    return op->code == OP_CALL_INDIRECT || op->code == OP_CALL_VARIADIC;
}

// From after the opening parenthesis, into the scratch arena.
Declarations read_declarations(Lexer *lexer, bool of_function);
// `scale 0.5 zero -128`, or nothing.
Scaling read_scaling(Lexer *lexer);
Symbol *read_symbol(Lexer *lexer);

// From after the opening brace to the closing one. The function has its `parameters`, and all symbols exist.
// `ops` is a cache of ops by name, which starts empty.
void read_body(Lexer *lexer, Function *function, const Declarations *parameters, Table *ops);

#endif
