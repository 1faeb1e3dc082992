#include "instance.h"

Instance instance_create(Module *module, const Solver *solver) {
    return (Instance){module, solver, NEW_ARRAY(module->scratch, const Type *, solver->classes.count)};
}

Instance instance_copy(const Instance *instance) {
    Instance copy = *instance;
    copy.types = arena_copy(copy.module->scratch, copy.types, copy.solver->classes.count, sizeof(const Type *));
    return copy;
}

void instance_bind(Instance *instance, Variable variable, const Type *type) {
    instance->types[solver_find(instance->solver, variable.exact)] = type;
    if (type->kind == TYPE_VOID) return;
    instance->types[solver_find(instance->solver, variable.element)] = type;
    instance->types[solver_find(instance->solver, variable.shape)] = type;
}

const Type *instance_bound(const Instance *instance, size_t class) {
    return instance->types[solver_find(instance->solver, class)];
}

// The elements that the class may still take.
static unsigned open_elements(const Instance *instance, size_t class) {
    const Type *type = instance_bound(instance, class);
    return type ? 1U << type->element : solver_set(instance->solver, class);
}

static unsigned open_shapes(const Instance *instance, size_t class) {
    const Type *type = instance_bound(instance, class);
    if (!type) return solver_set(instance->solver, class);
    return type->kind == TYPE_TENSOR ? SHAPE_TENSOR : (unsigned)type->lanes;
}

Element instance_element(const Instance *instance, size_t class) {
    unsigned elements = open_elements(instance, class);
    if (!has_one_member(elements)) session_fail(instance->module->session, "nothing decides the type of a number");
    return module_element(instance->module, (Element)__builtin_ctz(elements));
}

// `width` is 0 to 3, for the lanes of a mask.
static const Type *make_type(const Instance *instance, Variable variable, Element element, unsigned shape, int width) {
    Module *module = instance->module;
    const Type *alike = instance_bound(instance, variable.shape);
    if (shape == SHAPE_TENSOR)
        return alike ? type_with_element(module, alike, element) : type_tensor(module, element, (int64_t[]){2}, 1);
    if (element != ELEMENT_BOOL) return type_vector(module, element, (int)shape);
    return type_mask(module, type_vector(module, (Element)(ELEMENT_U8 + width), (int)shape));
}

static const Type *derive(Module *module, Relation relation, const Type *source) {
    if (relation == RELATION_MASK) return type_mask(module, source);
    if (relation == RELATION_ELEMENT) return type_scalar(module, source->element);
    return type_with_lanes(module, source, source->lanes / 2);
}

const Type *instance_type(const Instance *instance, Variable variable) {
    const Solver *solver = instance->solver;
    const Type *type = instance_bound(instance, variable.exact);
    if (type) return type;
    unsigned elements = open_elements(instance, variable.element), shapes = open_shapes(instance, variable.shape);
    if (!(shapes & SHAPES_ALL)) return type_void(instance->module);
    EACH_ITEM (Derivation, one, solver->derivations) {
        const Type *source = instance_bound(instance, one->source.exact);
        if (source && solver_find(solver, one->result.exact) == solver_find(solver, variable.exact))
            return derive(instance->module, one->relation, source);
    }
    if (!has_one_member(elements) || !has_one_member(shapes)) return NULL;
    if (shapes == SHAPE_TENSOR && !instance_bound(instance, variable.shape)) return NULL;
    return make_type(instance, variable, (Element)__builtin_ctz(elements), shapes, 0);
}

// ---- Enumeration

static bool is_consistent(const Instance *instance) {
    EACH_ITEM (Derivation, one, instance->solver->derivations) {
        const Type *source = instance_bound(instance, one->source.exact);
        const Type *result = instance_bound(instance, one->result.exact);
        if (source && result && derive(instance->module, one->relation, source) != result) return false;
    }
    return true;
}

static bool is_open(const Instance *instance, Variable variable) {
    return !instance_bound(instance, variable.exact) && solver_set(instance->solver, variable.shape) & SHAPES_ALL;
}

static bool extend(const Instance *instance, size_t index, InstanceVisitor *visit, void *context) {
    const Solver *solver = instance->solver;
    while (index < solver->variables.count && !is_open(instance, solver->variables.items[index])) index++;
    if (index == solver->variables.count) return visit(context, instance);
    Variable variable = solver->variables.items[index];
    unsigned shapes = open_shapes(instance, variable.shape) & SHAPES_ALL;
    for (unsigned elements = open_elements(instance, variable.element); elements; elements &= elements - 1) {
        Element element = (Element)__builtin_ctz(elements);
        for (unsigned shape = SHAPE_SCALAR; shape <= shapes; shape *= 2) {
            int widths = !(shape & shapes) ? 0 : element == ELEMENT_BOOL && shape & SHAPES_VECTOR ? 4 : 1;
            for (int width = 0; width < widths; width++) {
                ArenaMark mark = arena_mark(instance->module->scratch);
                Instance next = instance_copy(instance);
                instance_bind(&next, variable, make_type(instance, variable, element, shape, width));
                bool go_on = !is_consistent(&next) || extend(&next, index + 1, visit, context);
                arena_release(instance->module->scratch, mark);
                if (!go_on) return false;
            }
        }
    }
    return true;
}

void each_instance(Module *module, const Solver *solver, InstanceVisitor *visit, void *context) {
    Instance empty = instance_create(module, solver);
    extend(&empty, 0, visit, context);
}
