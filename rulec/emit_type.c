// At run time a type variable is one interned type. Those of the matched nodes are at hand, and the others follow from
// them: through `mask`, `element` and `half`, or from an element and a shape. Whatever is needed of the types and is
// not given becomes a test.
#include "emit.h"

typedef struct Anchor {
    Variable type;
    const char *code;
} Anchor;

const char *type_code_if_known(const Naming *naming, Variable type) {
    return naming->types[solver_find(naming->solver, type.exact)];
}

static void set_code(Naming *naming, Variable type, const char *code) {
    naming->types[solver_find(naming->solver, type.exact)] = code;
}

static const char *decided(const char *code, Place place) {
    if (!code) fail_at(place, "nothing decides this type; give it, as in `(op:T ...)`");
    return code;
}

const char *type_code(const Naming *naming, Variable type, Place place) {
    return decided(type_code_if_known(naming, type), place);
}

// A known type whose element or shape is in the class, or null.
static const char *type_sharing(const Naming *naming, size_t class) {
    const Solver *solver = naming->solver;
    class = solver_find(solver, class);
    EACH_ITEM (Variable, other, solver->variables) {
        bool shares = solver_find(solver, other->element) == class || solver_find(solver, other->shape) == class;
        if (shares && type_code_if_known(naming, *other)) return type_code_if_known(naming, *other);
    }
    return NULL;
}

static const char *element_code_if_known(const Naming *naming, size_t element) {
    unsigned set = solver_set(naming->solver, element);
    bool pointer = set == 1U << ELEMENT_PTR; // whose width depends on the module
    if (has_one_member(set) && !pointer)
        return arena_format(naming->arena, "ELEMENT_%s",
                            upper_case(naming->arena, element_name((Element)__builtin_ctz(set))));
    const char *type = type_sharing(naming, element);
    if (type) return arena_format(naming->arena, "%s->element", type);
    return pointer ? arena_format(naming->arena, "module_element(%s, ELEMENT_PTR)", naming->module) : NULL;
}

const char *element_code(const Naming *naming, size_t element, Place place) {
    return decided(element_code_if_known(naming, element), place);
}

// The number of lanes if only one is possible, or 0.
static unsigned fixed_lanes(const Solver *solver, Variable type) {
    unsigned shapes = solver_set(solver, type.shape);
    return has_one_member(shapes) && shapes < SHAPE_TENSOR ? shapes : 0;
}

const char *lanes_code(const Naming *naming, Variable type, Place place) {
    unsigned lanes = fixed_lanes(naming->solver, type);
    if (lanes) return arena_format(naming->arena, "%u", lanes);
    return arena_format(naming->arena, "%s->lanes", type_code(naming, type, place));
}

const char *node_type_code(const Naming *naming, const Node *node) {
    if (!node->fields.count || type_code_if_known(naming, node->type)) return type_code_if_known(naming, node->type);
    Buffer code = {.arena = naming->arena};
    buffer_print(&code, "type_struct(%s, (const Type *[]){", naming->module);
    EACH_ITEM (Variable, field, node->fields) {
        if (!type_code_if_known(naming, *field)) return NULL;
        buffer_print(&code, "%s, ", type_code_if_known(naming, *field));
    }
    buffer_print(&code, "}, %zu)", node->fields.count);
    return buffer_string(&code);
}

#define ADD_TEST(naming, ...) ARRAY_PUSH((naming)->arena, &(naming)->tests, arena_format((naming)->arena, __VA_ARGS__))

// The first anchor that has a class in common with `class`. There is always one.
static const Anchor *first_with(const Solver *solver, const Anchor *anchor, size_t class) {
    class = solver_find(solver, class);
    while (solver_find(solver, anchor->type.exact) != class && solver_find(solver, anchor->type.element) != class &&
           solver_find(solver, anchor->type.shape) != class)
        anchor++;
    return anchor;
}

static void test_anchor(Naming *naming, const Typing *typing, const Anchor *anchors, const Anchor *anchor) {
    const Solver *given = &typing->given, *needed = &typing->needed;
    Variable type = anchor->type;
    if (first_with(given, anchors, type.exact) != anchor) return;
    const Anchor *other = first_with(needed, anchors, type.exact);
    if (other != anchor) {
        ADD_TEST(naming, "%s == %s", anchor->code, other->code);
        return;
    }
    set_code(naming, type, anchor->code);
    if (first_with(given, anchors, type.shape) == anchor) {
        unsigned shapes = solver_set(needed, type.shape);
        other = first_with(needed, anchors, type.shape);
        if (shapes != solver_set(given, type.shape))
            ADD_TEST(naming, shapes < SHAPE_TENSOR ? "%s->lanes & 0x%x" : "type_shape_in(%s, 0x%x)", anchor->code,
                     shapes);
        if (other != anchor && !fixed_lanes(needed, type))
            ADD_TEST(naming, "type_same_shape(%s, %s)", anchor->code, other->code);
    }
    if (first_with(given, anchors, type.element) == anchor) {
        unsigned elements = solver_set(needed, type.element);
        other = first_with(needed, anchors, type.element);
        if (other != anchor)
            ADD_TEST(naming, "%s->element == %s->element", anchor->code, other->code);
        else if (elements != solver_set(given, type.element))
            ADD_TEST(naming, "1 << %s->element & 0x%x", anchor->code,
                     elements | (elements >> ELEMENT_PTR & 1) << ELEMENT_NARROW_PTR);
    }
}

static const char *derived_code(const Naming *naming, const Derivation *derivation) {
    const char *source = type_code_if_known(naming, derivation->source), *module = naming->module;
    switch (derivation->relation) {
    case RELATION_MASK: return arena_format(naming->arena, "type_mask(%s, %s)", module, source);
    case RELATION_ELEMENT: return arena_format(naming->arena, "type_scalar(%s, %s->element)", module, source);
    default: return arena_format(naming->arena, "type_with_lanes(%s, %s, %s->lanes / 2)", module, source, source);
    }
}

// Finds one side of a derivation from the other, if it can.
static bool follow(Naming *naming, const Derivation *derivation) {
    const char *source = type_code_if_known(naming, derivation->source);
    const char *result = type_code_if_known(naming, derivation->result);
    bool half = derivation->relation == RELATION_HALF;
    if (source ? result != NULL : !result || !half) return false;
    Variable found = source ? derivation->result : derivation->source;
    const char *code =
        source ? derived_code(naming, derivation)
               : arena_format(naming->arena, "type_with_lanes(%s, %s, %s->lanes * 2)", naming->module, result, result);
    const char *alike = type_sharing(naming, found.shape);
    if (half && alike) ADD_TEST(naming, "type_same_shape(%s, %s)", code, alike);
    set_code(naming, found, code);
    return true;
}

static bool is_mask_of_another(const Solver *solver, Variable type) {
    EACH_ITEM (Derivation, derivation, solver->derivations)
        if (derivation->relation == RELATION_MASK &&
            solver_find(solver, derivation->result.exact) == solver_find(solver, type.exact))
            return true;
    return false;
}

// Makes one more type from an element and a shape, if it can.
static bool construct(Naming *naming, bool masks) {
    const Solver *solver = naming->solver;
    Arena *arena = naming->arena;
    EACH_ITEM (Variable, type, solver->variables) {
        if (type_code_if_known(naming, *type) || is_mask_of_another(solver, *type) != masks) continue;
        const char *element = element_code_if_known(naming, type->element), *alike = type_sharing(naming, type->shape);
        unsigned lanes = fixed_lanes(solver, *type);
        if (solver_set(solver, type->shape) == SHAPE_VOID)
            set_code(naming, *type, arena_format(arena, "type_void(%s)", naming->module));
        else if (element && lanes == 1)
            set_code(naming, *type, arena_format(arena, "type_scalar(%s, %s)", naming->module, element));
        else if (element && alike)
            set_code(naming, *type,
                     arena_format(arena, "type_with_element(%s, %s, %s)", naming->module, alike, element));
        else if (element && lanes)
            set_code(naming, *type, arena_format(arena, "type_vector(%s, %s, %u)", naming->module, element, lanes));
        else
            continue;
        return true;
    }
    return false;
}

// Whether the derivation at `index` holds already, by the classes of its types or because an equal one does.
static bool is_implied(const Typing *typing, const bool *followed, size_t index) {
    const Solver *solver = &typing->needed;
    const Derivation *derivation = &solver->derivations.items[index];
    if (derivation->relation == RELATION_ELEMENT || !(solver_set(solver, derivation->source.shape) & SHAPES_VECTOR))
        return true;
    for (size_t i = 0; i < solver->derivations.count; i++) {
        const Derivation *other = &solver->derivations.items[i];
        if ((i < index || i < typing->given.derivations.count || followed[i]) &&
            other->relation == derivation->relation &&
            solver_find(solver, other->source.exact) == solver_find(solver, derivation->source.exact))
            return true;
    }
    return false;
}

Naming name_types(const Typing *typing, size_t first, const char *module) {
    const Solver *solver = &typing->needed;
    Arena *arena = solver->arena;
    Naming naming = {arena, solver, module, NEW_ARRAY(arena, const char *, solver->classes.count), {0}, false};
    ARRAY(Anchor) anchors = {0};
    for (size_t i = first; i < typing->matched.count; i++) {
        const Node *node = typing->matched.items[i];
        ARRAY_PUSH(arena, &anchors, (Anchor){node->type, arena_format(arena, "v%zu->type", node->id)});
        for (size_t k = 0; k < node->fields.count; k++)
            ARRAY_PUSH(arena, &anchors,
                       (Anchor){node->fields.items[k], arena_format(arena, "v%zu->type->fields[%zu]", node->id, k)});
    }
    EACH_ITEM (Anchor, anchor, anchors) test_anchor(&naming, typing, anchors.items, anchor);

    bool *followed = NEW_ARRAY(arena, bool, solver->derivations.count);
    for (bool progress = true; progress;) {
        progress = false;
        for (size_t i = 0; i < solver->derivations.count; i++)
            if (follow(&naming, &solver->derivations.items[i])) progress = followed[i] = true;
        progress = progress || construct(&naming, false) || construct(&naming, true);
    }
    for (size_t i = 0; i < solver->derivations.count; i++) {
        const Derivation *derivation = &solver->derivations.items[i];
        if (type_code_if_known(&naming, derivation->source) && !is_implied(typing, followed, i))
            ADD_TEST(&naming, "%s == %s", type_code_if_known(&naming, derivation->result),
                     derived_code(&naming, derivation));
    }
    return naming;
}
