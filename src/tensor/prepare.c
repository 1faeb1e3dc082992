// Brings a graph into the few forms that layout and the kernel generators take.
#include "base/integer.h"
#include "ir/evaluate.h"
#include "ir/tensor_builder.h"
#include "tensor/contractions.h"
#include "tensor/passes.h"

#include <string.h>

// A kernel has code of its own for each tile that meets a border, so wider borders are better written out.
enum { WIDEST_SKIPPED_BORDER = 8 };
// Widening so few weights costs the object less than a kernel that would do it.
enum { FEW_WEIGHTS = 128 };

static bool is_half(const Type *type) { return type->element == ELEMENT_F16 || type->element == ELEMENT_BF16; }

// No target computes in 16-bit floats: an op on them is the op on f32, rounded once.
static Value *widen_halves(Value *value) {
    bool computes = value_has(value, OP_FLAG_ELEMENTWISE)
                        ? !value_is(value, OP_CONVERT) && !value_is(value, OP_BITCAST) && !value_is(value, OP_SELECT) &&
                              !value_is(value, OP_COPY) && !value_is(value, OP_OPAQUE)
                        : value_is(value, OP_REDUCE) || is_contraction(value);
    if (!computes || !is_half(operand(value, 0)->type)) return value;
    Builder builder = builder_before(value);
    Value *operands[3];
    for (size_t i = 0; i < value->operand_count; i++)
        operands[i] = tensor_convert(&builder, operand(value, i), ELEMENT_F32);
    const Type *type =
        is_half(value->type) ? type_with_element(builder_module(&builder), value->type, ELEMENT_F32) : value->type;
    Value *wide = build(&builder, value->op->code, type, operands, value->operand_count, value->attributes);
    value_replace(value, build_convert(&builder, wide, value->type->element));
    value_remove(value);
    return wide;
}

static Value *border(Builder *builder, const Value *x, Value *fill, int axis, int64_t size) {
    int64_t sizes[MAX_RANK];
    memcpy(sizes, x->type->shape->items, x->type->shape->count * sizeof *sizes);
    sizes[axis] = size;
    return tensor_expand(builder, fill, sizes, tensor_rank(x));
}

static Value *surround(Builder *builder, Value *x, Value *fill, const int64_t *low, const int64_t *high) {
    for (int axis = tensor_rank(x); axis--;) {
        if (!low[axis] && !high[axis]) continue;
        Value *before = border(builder, x, fill, axis, low[axis]);
        Value *after = border(builder, x, fill, axis, high[axis]);
        x = tensor_concat(builder, (Value *[]){before, x, after}, 3, axis);
    }
    return x;
}

// The borders are written as soon as the inside is, lest they keep the pad's user from fusing with an op between.
static void expand_pad(Value *pad) {
    Builder builder = builder_before(pad);
    if (value_is(operand(pad, 1), OP_CONST) && operand(pad, 0)->operand_count) builder.before = operand(pad, 0)->next;
    value_replace(pad, surround(&builder, operand(pad, 0), operand(pad, 1), pad->attributes[PAD_LOW].list->items,
                                pad->attributes[PAD_HIGH].list->items));
    value_remove(pad);
}

// Leaves only narrow borders, in which every window still meets the input.
static void write_out_borders(Value *value) {
    bool conv = value_is(value, OP_CONV);
    Attribute *low = &value->attributes[conv ? CONV_LOW : WINDOW_LOW],
              *high = &value->attributes[conv ? CONV_HIGH : WINDOW_HIGH];
    const int64_t *sizes = window_sizes_of(value);
    Value *x = operand(value, 0);
    Sliding whole = sliding_of(value), written = {0}, skipped = {0};
    bool changed = false;
    size_t count = low->list->count;
    for (size_t i = 0; i < count; i++) {
        int64_t widest = larger(whole.low[i], whole.high[i]);
        bool write = widest > smaller(WIDEST_SKIPPED_BORDER, (sizes[i] - 1) * whole.dilations[i]) ||
                     (widest && whole.dilations[i] > tensor_dimension(x, (int)i + 2));
        *(write ? &written.low[i + 2] : &skipped.low[i]) = whole.low[i];
        *(write ? &written.high[i + 2] : &skipped.high[i]) = whole.high[i];
        changed |= write;
    }
    if (!changed) return;
    Builder builder = builder_before(value);
    Module *module = builder_module(&builder);
    Scalar identity =
        combine_identity(conv ? OP_ADD : (Opcode)value->attributes[WINDOW_COMBINE].integer, x->type->element);
    Value *fill = build_bits(&builder, type_tensor(module, x->type->element, NULL, 0), identity.bits);
    use_set(&value->operands[0], surround(&builder, x, fill, written.low, written.high));
    *low = attribute_list(list_intern(module, skipped.low, count));
    *high = attribute_list(list_intern(module, skipped.high, count));
}

// The tensor builder leaves no op with nothing to compute or nothing to combine, but IR text may have one.
static void remove_emptiness(Value *value) {
    bool combines = value_is(value, OP_REDUCE) || is_contraction(value);
    if (value->type->element_count && !(combines && !operand(value, 0)->type->element_count)) return;
    bool names_op = value_is(value, OP_REDUCE) || value_is(value, OP_WINDOW);
    Scalar identity = combine_identity(names_op ? (Opcode)value->attributes[0].integer : OP_ADD, value->type->element);
    value_change(value, &generic_ops[OP_CONST], NULL, 0, &(Attribute){.bits = identity.bits});
}

// Which multiplies narrow weights faster than wide ones.
static bool feeds_integer_product(const Value *weights) {
    const Value *user = weights->uses ? weights->uses->user : NULL;
    return user && user->type->element == ELEMENT_I32 && is_absorbed(user);
}

// Those that remain all lie in known storage.
static bool is_needless_opaque(const Value *value) {
    if (!value_is(value, OP_OPAQUE)) return false;
    return !operand(value, 0)->known || (value->type->element_count <= FEW_WEIGHTS && !feeds_integer_product(value));
}

void prepare_graph(Function *function) {
    EACH_VALUE (value, function->first) {
        if (value->type->kind != TYPE_TENSOR) continue;
        if (is_needless_opaque(value)) {
            value_replace(value, operand(value, 0));
            value_remove(value);
            continue;
        }
        remove_emptiness(value);
        value_update_known(value);
        if (value->known) continue;
        Value *wide = widen_halves(value);
        if (value_is(wide, OP_PAD))
            expand_pad(wide);
        else if (value_is(wide, OP_CONV) || value_is(wide, OP_WINDOW))
            write_out_borders(wide);
    }
}
