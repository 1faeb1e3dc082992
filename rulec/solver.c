#include "solver.h"

#include "source.h"

static unsigned lanes_named(const char *name) {
    static const char *const names[] = {"x2", "x4", "x8", "x16", "x32", "x64"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (same_text(name, names[i])) return 2U << i;
    return 0;
}

bool type_set_named(const char *name, TypeSet *set) {
    static const struct {
        const char *name;
        TypeSet set;
    } names[] = {
        {"any", {ELEMENTS_ALL, SHAPES_ALL}},           {"signed", {ELEMENTS_SIGNED, SHAPES_ALL}},
        {"unsigned", {ELEMENTS_UNSIGNED, SHAPES_ALL}}, {"int", {ELEMENTS_INTEGER, SHAPES_ALL}},
        {"float", {ELEMENTS_FLOAT, SHAPES_ALL}},       {"number", {ELEMENTS_NUMBER, SHAPES_ALL}},
        {"scalar", {ELEMENTS_ALL, SHAPE_SCALAR}},      {"vector", {ELEMENTS_ALL, SHAPES_VECTOR}},
        {"tensor", {ELEMENTS_ALL, SHAPE_TENSOR}},
    };
    *set = (TypeSet){ELEMENTS_ALL, lanes_named(name)};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (same_text(name, names[i].name)) *set = names[i].set;
    for (int element = 0; element < ELEMENT_COUNT && !set->shapes; element++) {
        const char *stem = element_name((Element)element);
        size_t length = strlen(stem);
        if (!strncmp(name, stem, length))
            *set = (TypeSet){1U << element, name[length] ? lanes_named(name + length) : SHAPES_ALL};
    }
    return set->shapes;
}

size_t solver_find(const Solver *solver, size_t class) {
    while (solver->classes.items[class].parent != class) class = solver->classes.items[class].parent;
    return class;
}

unsigned solver_set(const Solver *solver, size_t class) {
    return solver->classes.items[solver_find(solver, class)].set;
}

bool solver_same_element(const Solver *solver, size_t left, size_t right) {
    return solver_find(solver, left) == solver_find(solver, right) ||
           has_one_member(solver_set(solver, left) | solver_set(solver, right));
}

static size_t new_class(Solver *solver, unsigned set) {
    ARRAY_PUSH(solver->arena, &solver->classes, (Class){solver->classes.count, set});
    return solver->classes.count - 1;
}

// These three return whether they changed anything.
static bool narrow(Solver *solver, size_t class, unsigned set) {
    Class *root = &solver->classes.items[solver_find(solver, class)];
    bool changed = root->set & ~set;
    root->set &= set;
    solver->contradicted |= !root->set;
    return changed;
}

static bool merge(Solver *solver, size_t left, size_t right) {
    left = solver_find(solver, left);
    right = solver_find(solver, right);
    if (left == right) return false;
    narrow(solver, left, solver->classes.items[right].set);
    solver->classes.items[right].parent = left;
    return true;
}

static bool unify(Solver *solver, Variable left, Variable right) {
    merge(solver, left.element, right.element);
    merge(solver, left.shape, right.shape);
    return merge(solver, left.exact, right.exact);
}

static void propagate(Solver *solver) {
    for (bool changed = true; changed && !solver->contradicted;) {
        changed = false;
        EACH_ITEM (Derivation, one, solver->derivations) {
            if (one->relation == RELATION_HALF) {
                changed |= narrow(solver, one->source.shape, solver_set(solver, one->result.shape) << 1);
                changed |= narrow(solver, one->result.shape, solver_set(solver, one->source.shape) >> 1);
                solver->contradicted |=
                    solver_find(solver, one->source.shape) == solver_find(solver, one->result.shape);
            }
            for (const Derivation *other = solver->derivations.items; other != one; other++)
                if (other->relation == one->relation &&
                    solver_find(solver, other->source.exact) == solver_find(solver, one->source.exact))
                    changed |= unify(solver, other->result, one->result);
        }
    }
}

void solver_narrow(Solver *solver, size_t class, unsigned set) {
    if (narrow(solver, class, set)) propagate(solver);
}

void solver_merge(Solver *solver, size_t left, size_t right) {
    if (merge(solver, left, right)) propagate(solver);
}

void solver_unify(Solver *solver, Variable left, Variable right) {
    if (unify(solver, left, right)) propagate(solver);
}

Variable solver_variable(Solver *solver, TypeSet set) {
    Variable variable;
    variable.exact = new_class(solver, 1);
    variable.element = new_class(solver, set.elements);
    variable.shape = new_class(solver, set.shapes);
    ARRAY_PUSH(solver->arena, &solver->variables, variable);
    return variable;
}

Variable solver_derive(Solver *solver, Relation relation, Variable source) {
    Variable result = solver_variable(solver, (TypeSet){ELEMENTS_ALL, SHAPES_ALL});
    narrow(solver, source.shape, relation == RELATION_HALF ? SHAPES_VECTOR : SHAPES_ALL);
    if (relation == RELATION_MASK) {
        narrow(solver, result.element, ELEMENTS_BOOL);
        merge(solver, source.shape, result.shape);
    } else {
        merge(solver, source.element, result.element);
    }
    if (relation == RELATION_ELEMENT) narrow(solver, result.shape, SHAPE_SCALAR);
    ARRAY_PUSH(solver->arena, &solver->derivations, (Derivation){relation, source, result});
    propagate(solver);
    return result;
}

size_t solver_append(Solver *solver, const Solver *other) {
    size_t offset = solver->classes.count;
    EACH_ITEM (Class, class, other->classes)
        ARRAY_PUSH(solver->arena, &solver->classes, (Class){class->parent + offset, class->set});
    EACH_ITEM (Variable, variable, other->variables)
        ARRAY_PUSH(solver->arena, &solver->variables, variable_moved(*variable, offset));
    EACH_ITEM (Derivation, one, other->derivations)
        ARRAY_PUSH(
            solver->arena, &solver->derivations,
            (Derivation){one->relation, variable_moved(one->source, offset), variable_moved(one->result, offset)});
    solver->contradicted |= other->contradicted;
    return offset;
}

Solver solver_copy(const Solver *solver) {
    Solver copy = {.arena = solver->arena};
    solver_append(&copy, solver);
    return copy;
}
