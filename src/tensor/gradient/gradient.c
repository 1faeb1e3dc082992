// One sweep forward marks the values that depend on a source. One sweep backward sums what each of those has got from
// its users, and hands its operands their shares.
#include "ir/control_flow.h"
#include "ir/remark.h"
#include "tensor/gradient/obstacles.h"
#include "tensor/gradient/sweep.h"

#include "gradient_rules.h"
#include "logarithm_rules.h"
#include "pooling_rules.h"

#include <stdlib.h>

enum { DEEPEST_FORMULA = 12 };

typedef struct Adjoint {
    bool varies; // with a source
    Values shares;
    // Of a formula of one tensor: that tensor, how many ops lie between, and the derivative once it is built.
    Value *variable, *slope;
    int depth;
} Adjoint;

struct Sweep {
    Builder *builder;
    Module *module;
    Adjoint *adjoints; // by id, for the values that were there at the start
    uint32_t count;
};

void prepare_for_gradients(Function *function) {
    rewrite_function(function, &logarithm_rules);
    rewrite_function(function, &pooling_rules);
}

void expand_gradients(Function *function) { rewrite_function(function, &gradient_rules); }

void refuse_gradient(const Value *value, const char *cause, const char *remedy) {
    Session *session = value->block->function->module->session;
    Buffer place = {.arena = &session->arena};
    if (value->origin)
        describe_origin(&place, value->origin);
    else
        buffer_print(&place, "'%s'", value->op->name);
    session_fail(session, "%s cannot be differentiated, since %s\n%s", buffer_string(&place), cause, remedy);
}

static bool varies(const Sweep *sweep, const Value *x) { return x->id < sweep->count && sweep->adjoints[x->id].varies; }

bool sweep_wants(const Sweep *sweep, const Value *x) { return varies(sweep, x) && is_differentiable(x); }

void sweep_add(Sweep *sweep, const Value *x, Value *gradient) {
    if (gradient && sweep_wants(sweep, x)) ARRAY_PUSH(sweep->module->scratch, &sweep->adjoints[x->id].shares, gradient);
}

// ---- Sums

// The one axis along which a share is surrounded by zeros, or -1.
static int padded_axis(const Value *share) {
    if (!value_is(share, OP_PAD) || !value_is(operand(share, 1), OP_CONST) ||
        operand(share, 1)->attributes[CONST_VALUE].bits)
        return -1;
    int found = -1;
    for (int axis = 0; axis < tensor_rank(share); axis++) {
        if (tensor_dimension(share, axis) == tensor_dimension(operand(share, 0), axis)) continue;
        if (found >= 0) return -1;
        found = axis;
    }
    return found;
}

typedef struct Piece {
    Value *share;
    int axis;
    int64_t start;
    size_t position;
} Piece;

static int compare_pieces(const void *left, const void *right) {
    const Piece *x = left, *y = right;
    if (x->axis != y->axis) return x->axis < y->axis ? -1 : 1;
    if (x->start != y->start) return x->start < y->start ? -1 : 1;
    return (x->position > y->position) - (x->position < y->position);
}

// Joins the pieces from the first on that do not overlap, and says how many those are.
static Value *join_pieces(Builder *builder, const Piece *pieces, size_t *count) {
    Arena *scratch = builder_module(builder)->scratch;
    int axis = pieces->axis;
    Values parts = {0};
    int64_t end = 0;
    size_t used = 0;
    for (; used < *count && pieces[used].axis == axis && pieces[used].start >= end; used++) {
        Value *part = operand(pieces[used].share, 0);
        int64_t gap = pieces[used].start - end, size = tensor_dimension(part, axis);
        ARRAY_PUSH(scratch, &parts, spread_along(builder, part, axis, gap, 1, gap + size));
        end += gap + size;
    }
    *count = used;
    Value *joined = tensor_concat(builder, parts.items, parts.count, axis);
    return lower_fit_along(builder, joined, axis, tensor_dimension(pieces->share, axis));
}

// The gradients of a tensor's slices become one `concat`, and not as many tensors that are mostly zero.
static Value *sum_shares(Builder *builder, Values shares) {
    if (shares.count < 2) return shares.count ? shares.items[0] : NULL;
    Piece *pieces = NEW_ARRAY(builder_module(builder)->scratch, Piece, shares.count);
    for (size_t i = 0; i < shares.count; i++) {
        Value *share = shares.items[i];
        int axis = padded_axis(share);
        pieces[i] = (Piece){share, axis, axis < 0 ? 0 : share->attributes[PAD_LOW].list->items[axis], i};
    }
    qsort(pieces, shares.count, sizeof *pieces, compare_pieces);
    Value *sum = NULL;
    for (size_t i = 0, count; i < shares.count; i += count) {
        count = pieces[i].axis < 0 ? 1 : shares.count - i;
        Value *term = pieces[i].axis < 0 ? pieces[i].share : join_pieces(builder, &pieces[i], &count);
        sum = sum ? tensor_binary(builder, OP_ADD, sum, term) : term;
    }
    return sum;
}

static Value *gradient_of(Sweep *sweep, const Value *x) {
    Values *shares = &sweep->adjoints[x->id].shares;
    Value *sum = sum_shares(sweep->builder, *shares);
    if (sum) shares->items[0] = sum;
    shares->count = sum != NULL;
    return sum;
}

// ---- Activations
//
// A product such as `x * f(x)` is differentiated forward. Its slope then needs only `x`, so it is computed beside the
// product, and is the one tensor that the way back has to keep.

static void find_variable(const Sweep *sweep, Value *z) {
    // No slope of these is infinite, so a zero gradient stays zero.
    static const bool tame[OP_COUNT] = {
        [OP_ADD] = true, [OP_SUB] = true, [OP_MUL] = true,  [OP_DIV] = true, [OP_NEG] = true,
        [OP_MIN] = true, [OP_MAX] = true, [OP_TANH] = true, [OP_ERF] = true, [OP_SIGMOID] = true};
    if (!tame[z->op->code] || (value_is(z, OP_DIV) && !value_is(operand(z, 1), OP_CONST))) return;
    Value *variable = NULL;
    int depth = 0;
    for (size_t i = 0; i < z->operand_count; i++) {
        Value *x = operand(z, i);
        const Adjoint *adjoint = &sweep->adjoints[x->id];
        if (value_is(x, OP_CONST)) continue;
        Value *own = adjoint->variable ? adjoint->variable : x;
        if ((variable && own != variable) || adjoint->depth == DEEPEST_FORMULA) return;
        variable = own;
        if (adjoint->depth > depth) depth = adjoint->depth;
    }
    sweep->adjoints[z->id].variable = variable;
    sweep->adjoints[z->id].depth = depth + 1;
}

// The derivative of an element-wise op is the same factor in both directions, so its pullback serves.
static Value *slope_of(Sweep *sweep, Value *z) {
    Adjoint *adjoint = &sweep->adjoints[z->id];
    if (!adjoint->variable) return build_float(sweep->builder, z->type, 1);
    if (adjoint->slope) return adjoint->slope;
    for (size_t i = 0; i < z->operand_count; i++) {
        if (value_is(operand(z, i), OP_CONST)) continue;
        Value *term = primitive_gradient(sweep->builder, z, i, slope_of(sweep, operand(z, i)));
        adjoint->slope = adjoint->slope ? tensor_binary(sweep->builder, OP_ADD, adjoint->slope, term) : term;
    }
    return adjoint->slope;
}

static bool is_activation(const Sweep *sweep, const Value *z) {
    return value_is(z, OP_MUL) && sweep->adjoints[z->id].depth > 1 && sweep_wants(sweep, operand(z, 0)) &&
           sweep_wants(sweep, operand(z, 1));
}

// ---- The sweep

static void sweep_control_flow(Sweep *sweep, Value *z) {
    Value **seeds = NEW_ARRAY(sweep->module->scratch, Value *, z->type->field_count);
    bool any = false;
    EACH_USE (use, z) {
        if (!varies(sweep, use->user)) continue;
        Value *seed = gradient_of(sweep, use->user), **sum = &seeds[use->user->attributes[FIELD_INDEX].integer];
        if (seed) *sum = *sum ? tensor_binary(sweep->builder, OP_ADD, *sum, seed) : seed;
        any |= seed != NULL;
    }
    if (any && value_is(z, OP_IF)) sweep_if(sweep, sweep->builder, z, seeds);
    if (any && value_is(z, OP_LOOP)) sweep_loop(sweep, sweep->builder, z, seeds);
}

static void sweep_value(Sweep *sweep, Value *z) {
    sweep->builder->origin = z->origin;
    if (is_control_flow(z->op)) sweep_control_flow(sweep, z);
    Value *dz = value_is(z, OP_FIELD) ? NULL : gradient_of(sweep, z);
    if (!dz || sweep_normalization(sweep, sweep->builder, z, dz)) return;
    if (value_is(z, OP_BITCAST))
        refuse_gradient(z, "it makes floats from bits",
                        "Export the model with plain arithmetic there, or cut the graph after it with --input.");
    if (is_activation(sweep, z)) {
        sweep_add(sweep, sweep->adjoints[z->id].variable,
                  tensor_binary(sweep->builder, OP_MUL, dz, slope_of(sweep, z)));
    } else if (value_is(z, OP_CONCAT)) {
        sweep_concat(sweep, sweep->builder, z, dz);
    } else {
        for (size_t i = 0; i < z->operand_count; i++)
            if (passes_gradient(z, i) && sweep_wants(sweep, operand(z, i)))
                sweep_add(sweep, operand(z, i), primitive_gradient(sweep->builder, z, i, dz));
    }
}

Value **sweep_gradients(Builder *builder, Values outputs, Values seeds, Values sources) {
    Block *block = builder->block;
    Module *module = builder_module(builder);
    uint32_t count = block->function->value_count;
    Sweep sweep = {builder, module, NEW_ARRAY(module->scratch, Adjoint, count), count};
    for (size_t i = 0; i < sources.count; i++) sweep.adjoints[sources.items[i]->id].varies = true;
    Values varying = {0};
    for (Value *value = block->first; value != builder->before; value = value->next) {
        bool found = false;
        for (size_t i = 0; i < value->operand_count; i++) found |= varies(&sweep, operand(value, i));
        if (found) ARRAY_PUSH(module->scratch, &varying, value);
        if (found && !varies(&sweep, value)) find_variable(&sweep, value); // a source is its own
        sweep.adjoints[value->id].varies |= found;
    }

    const Origin *origin = builder->origin;
    for (size_t i = 0; i < outputs.count; i++) sweep_add(&sweep, outputs.items[i], seeds.items[i]);
    while (varying.count) sweep_value(&sweep, ARRAY_POP(&varying));
    builder->origin = origin;

    Value **gradients = NEW_ARRAY(module->scratch, Value *, sources.count);
    for (size_t i = 0; i < sources.count; i++) gradients[i] = gradient_of(&sweep, sources.items[i]);
    return gradients;
}

Gradient *build_gradients(Builder *builder, Values outputs, Values seeds, Values sources) {
    // The search comes first, since the sweep replaces loops.
    const Value **obstacles = find_obstacles(builder->block->function, outputs, sources);
    Value **values = sweep_gradients(builder, outputs, seeds, sources);
    Gradient *gradients = NEW_ARRAY(builder_module(builder)->scratch, Gradient, sources.count);
    for (size_t i = 0; i < sources.count; i++) gradients[i] = (Gradient){obstacles[i] ? NULL : values[i], obstacles[i]};
    return gradients;
}
