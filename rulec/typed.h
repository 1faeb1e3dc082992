// Op tables and rules after checking: names are resolved, functions are written out, and everything has a type.
// Nothing here speaks of C but the last columns of a Builtin.
#ifndef INGOT_RULEC_TYPED_H
#define INGOT_RULEC_TYPED_H

#include "syntax.h"

typedef struct Node Node;
typedef struct Term Term;
typedef ARRAY(Node *) Nodes;
typedef ARRAY(const Term *) Terms;
typedef ARRAY(Variable) Variables;

// By the type of the `x` arguments. `bits` also serves where `signed_bits` or `floats` is null.
typedef struct SmtForms {
    const char *bits, *signed_bits, *floats;
    const char *reals; // with floats as real numbers, or null
    bool commutes;     // in the first two arguments
    bool costly;       // worth leaving uninterpreted at first, as all that rounds is
} SmtForms;

// An operator or a function of the expression language. `builtins.c` explains the columns.
typedef struct Builtin {
    const char *name, *parameters;
    char result;
    unsigned elements;
    const char *code, *code_for_other_sorts;
    SmtForms smt;
} Builtin;

// Null if there is none of that name with so many parameters.
const Builtin *find_builtin(const char *name, size_t parameter_count);
// Null after the last.
const Builtin *builtin_at(size_t index);

typedef enum TermKind {
    TERM_INTEGER,   // `text`
    TERM_FLOAT,     // `text`
    TERM_FEATURE,   // `index`
    TERM_OPCODE,    // `row`
    TERM_TYPE,      // `type`
    TERM_VALUE,     // `node`, which has `type`
    TERM_ATTRIBUTE, // `index` of `node`
    TERM_LANE,      // the number of the current lane
    TERM_OPERAND,   // the current lane of `node`, which has `type`
    TERM_AT_LANE,   // the first argument, with the second as the current lane
    TERM_LIST,      // of the arguments
    TERM_CALL,      // `builtin`
} TermKind;

struct Term {
    TermKind kind;
    Place place;
    Sort sort;
    size_t element; // the class of a number
    Variable type;
    const char *text;
    size_t index;
    const Row *row;
    const Node *node;
    const Builtin *builtin;
    Terms arguments;
};

// A value that a rule matches or builds, or that an op's row describes.
struct Node {
    Place place;
    size_t id;      // unique in its rule or row. The root is 0, and a row's operands follow
    const Row *row; // null where any value matches
    Variable type;
    Variables fields; // of an op with several results
    Nodes operands;
    bool matched;
    const Node *same; // of a matched node: the earlier one that it must be, or null
    Terms attributes; // of a built node
    const Node *rest; // the matched node whose further operands follow `operands`, or null
};

// What is certain of the types of the matched nodes, and what is asked of them. Both number their classes alike.
typedef struct Typing {
    Solver given, needed;
    Nodes matched; // in preorder
} Typing;

typedef struct TypedRow {
    const Row *row;
    Typing typing;
    const Term *where;  // or null
    Terms meanings;     // one for each result, or a terminator's condition, or an effect; or none
    const Term *effect; // of an op that has a result and then stores; or null
} TypedRow;

typedef struct TypedRule {
    const Rule *rule;
    Typing typing;
    const Node *pattern, *result;
    Nodes built;      // operands before their users
    Terms conditions; // the pattern's constants, the guard, and each `where` of the result
} TypedRule;
typedef ARRAY(TypedRule) TypedRules;

TypedRow check_row(const Program *program, const Row *row);
TypedRule check_rule(const Program *program, const Rule *written);
// Refuses rules that would go on for ever.
void check_termination(const Program *program, const RuleGroup *group, const TypedRules *rules);

#endif
