// What the checkers of rows and of rules share: names, types, signatures and expressions.
#ifndef INGOT_RULEC_CHECKER_H
#define INGOT_RULEC_CHECKER_H

#include "typed.h"

// A name stands for a term or, as the parameter of a function, for an expression in the caller's scope.
typedef struct Scope Scope;
struct Scope {
    const char *name;
    const Term *term;
    const Expression *expression;
    const Scope *caller;
    const Scope *outer;
};

typedef struct Checker {
    const Program *program;
    Arena *arena;
    Solver *solver;
    bool in_rule;    // an expression narrows the types to those it suits, where in a row it must suit them all
    bool in_meaning; // a value's name stands for its current lane
    int call_depth;
    size_t node_count;
} Checker;

// ---- check_type.c

const Scope *scope_find(const Scope *scope, const char *name);
void scope_add(Checker *checker, const Scope **scope, const char *name, const Term *term);
Term *new_term(Checker *checker, Term term);
Node *new_node(Checker *checker, Place place);
const Term *value_term(Checker *checker, const Node *node);
const Term *attribute_term(Checker *checker, const Node *node, size_t index);
// A new class that holds only this element.
size_t element_class(Checker *checker, Element element);
// A type that may also be void or a struct.
Variable unchecked_type(Checker *checker);

bool is_type(const Scope *scope, const Expression *expression);
Variable check_type(Checker *checker, const Scope *scope, const Expression *expression);
// The same, but a capitalized name that is new declares a type variable.
Variable check_annotation(Checker *checker, const Scope **scope, const Expression *expression);
void apply_constraint(Checker *checker, const Scope *scope, const Constraint *constraint, Variable type);

// A fresh copy of a row's types. The scope holds its type variables.
typedef struct Signature {
    Variable result;
    Variables fields, operands;
    const Scope *scope;
} Signature;

Signature instantiate(Checker *checker, const Row *row);

// ---- check_expression.c

// The result has the sort. A number has that class, to which it is converted if need be.
const Term *check_as(Checker *checker, const Scope *scope, const Expression *expression, Sort sort, size_t element);
const Term *check_truth(Checker *checker, const Scope *scope, const Expression *expression);
// A number that has that class already, or can take it.
const Term *check_number(Checker *checker, const Scope *scope, const Expression *expression, size_t element);
const Term *identical_term(Checker *checker, const Term *left, const Term *right);

#endif
