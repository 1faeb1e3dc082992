// Type inference. A type variable is three classes of a union-find structure: one for its element and one for its
// shape, each with the set that it may still take, and one for the exact type. The last is needed because masks of one
// shape differ in the width of their lanes.
#ifndef INGOT_RULEC_SOLVER_H
#define INGOT_RULEC_SOLVER_H

#include "base/array.h"
#include "ir/type_set.h"

typedef struct TypeSet {
    unsigned elements, shapes;
} TypeSet;

// `int`, `vector`, `f32x8` and so on. A sort that the name leaves open is unrestricted.
bool type_set_named(const char *name, TypeSet *set);
static inline bool has_one_member(unsigned set) { return set && !(set & (set - 1)); }

typedef struct Class {
    size_t parent;
    unsigned set;
} Class;

typedef struct Variable {
    size_t exact, element, shape;
} Variable;

typedef enum Relation { RELATION_MASK, RELATION_ELEMENT, RELATION_HALF } Relation;

// `result` is `relation(source)`.
typedef struct Derivation {
    Relation relation;
    Variable source, result;
} Derivation;

typedef struct Solver {
    Arena *arena;
    ARRAY(Class) classes;
    ARRAY(Variable) variables;
    ARRAY(Derivation) derivations;
    bool contradicted; // some set is empty
} Solver;

Variable solver_variable(Solver *solver, TypeSet set);
Variable solver_derive(Solver *solver, Relation relation, Variable source);

void solver_narrow(Solver *solver, size_t class, unsigned set);
void solver_merge(Solver *solver, size_t left, size_t right);
void solver_unify(Solver *solver, Variable left, Variable right);

size_t solver_find(const Solver *solver, size_t class);
unsigned solver_set(const Solver *solver, size_t class);
// Whether two classes are certain to be equal: they are one, or have the same single member.
bool solver_same_element(const Solver *solver, size_t left, size_t right);

Solver solver_copy(const Solver *solver);
// Adds all of `other`, and returns the offset by which its classes move.
size_t solver_append(Solver *solver, const Solver *other);
static inline Variable variable_moved(Variable variable, size_t offset) {
    return (Variable){variable.exact + offset, variable.element + offset, variable.shape + offset};
}

#endif
