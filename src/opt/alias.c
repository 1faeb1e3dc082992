#include "opt/alias.h"

#include "ir/scalar.h"

struct Pointee {
    Object *object;
    const Value *base;
    uint64_t offset;
};

Value *strip_offset(const Value *sum, uint64_t *offset) {
    bool adds = value_is(sum, OP_ADD);
    if (!adds && !value_is(sum, OP_SUB)) return NULL;
    size_t side = adds && value_is(operand(sum, 0), OP_CONST) ? 0 : 1;
    if (!value_is(operand(sum, side), OP_CONST)) return NULL;
    uint64_t bits = operand(sum, side)->attributes[CONST_VALUE].bits;
    *offset += adds ? bits : -bits;
    return operand(sum, 1 - side);
}

static Pointee pointee_of(const Aliases *aliases, const Value *address) {
    Pointee pointee = address->id < aliases->count ? aliases->pointees[address->id] : (Pointee){0};
    return pointee.object || pointee.base ? pointee : (Pointee){.base = address};
}

// A linker may give one piece of memory several external names, so those are no objects.
static Object *object_at(const Value *value, Table *globals) {
    const Symbol *symbol = value_is(value, OP_ADDRESS) ? value->attributes[ADDRESS_SYMBOL].symbol : NULL;
    if (symbol && (!symbol->global || symbol->linkage == LINKAGE_EXTERNAL)) return NULL;
    Object *object = symbol ? map_get(globals, &symbol->id, sizeof symbol->id) : NULL;
    if (object) return object;
    object = NEW(globals->arena, Object);
    if (symbol) {
        *object = (Object){symbol->global, symbol->global->size, .escaped = true};
        map_set(globals, &symbol->id, sizeof symbol->id, object);
    } else {
        object->size = value->attributes[SLOT_SIZE].bits;
    }
    return object;
}

static Pointee trace(const Aliases *aliases, const Value *value, Table *globals) {
    if (value_is(value, OP_SLOT) || value_is(value, OP_ADDRESS)) return (Pointee){.object = object_at(value, globals)};
    uint64_t offset = 0;
    const Value *inner = strip_offset(value, &offset);
    if (inner) {
        Pointee pointee = pointee_of(aliases, inner);
        pointee.offset = (uint64_t)scalar_to_offset((Scalar){value->type->element, pointee.offset + offset});
        return pointee;
    }
    if (!value_is(value, OP_ADD)) return (Pointee){0};
    Object *left = pointee_of(aliases, operand(value, 0)).object,
           *right = pointee_of(aliases, operand(value, 1)).object;
    return (Pointee){.object = left && right ? NULL : left ? left : right, .base = value};
}

Aliases aliases_analyze(const Function *function, const Flow *flow) {
    Arena *scratch = function->module->scratch;
    Aliases aliases = {NEW_ARRAY(scratch, Pointee, function->value_count), function->value_count};
    Table globals = {.arena = scratch};
    Values traced = {0};
    for (size_t i = 0; i < flow->order.count; i++) {
        EACH_VALUE (value, flow->order.items[i]) {
            if (value->type->kind != TYPE_SCALAR || !element_is_pointer(value->type->element)) continue;
            aliases.pointees[value->id] = trace(&aliases, value, &globals);
            if (aliases.pointees[value->id].object) ARRAY_PUSH(scratch, &traced, value);
        }
    }
    for (size_t i = 0; i < traced.count; i++) {
        Object *object = aliases.pointees[traced.items[i]->id].object;
        EACH_USE (use, traced.items[i]) {
            if (is_address_of_access(use))
                object->loaded |= value_is(use->user, OP_LOAD);
            else
                object->escaped |= aliases.pointees[use->user->id].object != object;
        }
    }
    return aliases;
}

Extent extent_of(const Aliases *aliases, const Value *access) {
    Pointee pointee = pointee_of(aliases, operand(access, 0));
    return (Extent){pointee.object, pointee.base, pointee.offset, type_bytes(access_type(access))};
}

static bool same_base(const Extent *left, const Extent *right) {
    return left->base == right->base && left->object == right->object;
}

bool extents_may_overlap(const Extent *left, const Extent *right) {
    if (same_base(left, right))
        return right->offset - left->offset < left->size || left->offset - right->offset < right->size;
    if (left->object && right->object) return left->object == right->object;
    if (extent_is_read_only(left) || extent_is_read_only(right)) return false;
    const Object *object = left->object ? left->object : right->object;
    return !object || object->escaped;
}

bool extent_covers(const Extent *outer, const Extent *inner) {
    return same_base(outer, inner) && inner->size <= outer->size &&
           inner->offset - outer->offset <= outer->size - inner->size;
}

bool extent_is_in_bounds(const Extent *extent) {
    return extent->object && extent_covers(&(Extent){extent->object, .size = extent->object->size}, extent);
}

static bool is_scalar_number(const Type *type) { return type->kind == TYPE_SCALAR && type->element != ELEMENT_BOOL; }

bool can_reinterpret(const Type *from, const Type *to) {
    return from == to || (is_scalar_number(from) && is_scalar_number(to) && from->lane_bits == to->lane_bits);
}

Value *reinterpret(Value *place, Value *x, const Type *type) {
    Builder builder = builder_before(place);
    return x->type == type ? x : build(&builder, OP_BITCAST, type, &x, 1, NULL);
}
