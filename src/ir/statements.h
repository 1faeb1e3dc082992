// The body of a function as it is written, before names are looked up and numbers have types. It is all in the scratch
// arena, and only the parser uses it.
#ifndef INGOT_IR_STATEMENTS_H
#define INGOT_IR_STATEMENTS_H

#include "ir/function.h"
#include "ir/lexer.h"

// `%name: type`, or for a function also `%name "port": type`.
typedef struct Declaration {
    Token name;
    Port port;
} Declaration;
typedef ARRAY(Declaration) Declarations;

typedef struct Statement Statement;

// An operand or an edge's argument.
typedef struct Argument {
    Token token;      // a value or a number
    const Type *type; // null for a number until it is decided
    Value *value;
} Argument;
typedef ARRAY(Argument) Arguments;

typedef struct Destination {
    Token key; // of a `switch`'s case; otherwise empty
    Token label;
    Arguments arguments;
} Destination;

// An instruction, or a parameter, which has only its name and value.
struct Statement {
    Token name, op_token;
    const Op *op;
    const Type *type; // null unless written
    Attribute *attributes;
    Token *deferred; // by attribute: a number or a field's name, which waits for the type
    Arguments operands;
    ARRAY(Destination) destinations;
    Origin *origin;
    Block *block;
    Value *value;          // null until it is made
    bool started;          // on making it
    size_t operands_ready; // so many have their values
};
typedef ARRAY(Statement *) Statements;

typedef struct Body {
    Lexer *lexer;
    Module *module;
    Function *function;
    Table *ops;            // those met so far, by name
    Table values, labels;  // Statements and Blocks, by name
    Statements statements; // the instructions, as written
} Body;

// From after the opening parenthesis.
Declarations read_declarations(Lexer *lexer, bool of_function);

// From after the opening brace to the closing one. The function gets its blocks and their parameters, but no
// instruction.
Body read_statements(Lexer *lexer, Function *function, const Declarations *parameters, Table *ops);

// In the module's arena.
Origin *origin_at(const Body *body, const Token *token);

static inline const char *quoted(const Body *body, const Token *token) { return token_describe(body->lexer, token); }
static inline bool names_field(const Op *op) { return op->code == OP_FIELD || op->code == OP_WITH_FIELD; }

#endif
