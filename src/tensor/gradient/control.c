// The gradients of `if` and `loop`. Each body is first differentiated by itself, in a draft.
//
// The gradient of an `if` is another, whose branches compute their values again.
//
// A loop's draft is cut in two. The ops that its results need make a new forward loop, which also stacks those of its
// values that the rest uses. The rest makes a loop that runs through the stacks from their ends. A gradient that is a
// sum of products or of scatters over all rounds, as that of a recurrent layer's weights is, becomes one op after it.
// A loop that may stop early first becomes one that runs to its bound, and skips the rounds that are left.
#include "ir/clone.h"
#include "ir/control_flow.h"
#include "tensor/gradient/sweep.h"

enum { MOST_ROUNDS = 1 << 20, DEEPEST_BOUND = 8, DEEPEST_SUM = 8 };

static Value **operands_from(const Value *value, size_t first) {
    Value **operands = NEW_ARRAY(value->block->function->module->scratch, Value *, value->operand_count - first);
    for (size_t i = first; i < value->operand_count; i++) operands[i - first] = operand(value, i);
    return operands;
}

// Copies a body's ops with their origins, and gives its results.
static Value **inline_body(Builder *builder, const Function *body, Value *const *arguments) {
    const Block *block = body->first;
    Cloner cloner = cloner_create(builder, body);
    for (size_t i = 0; i < block->parameters.count; i++) cloner.copies[block->parameters.items[i]->id] = arguments[i];
    for (const Value *value = block->first; value != block->last; value = value->next)
        clone_value(&cloner, value)->origin = value->origin;
    Value **results = operands_from(block->last, 0);
    for (size_t i = 0; i < block->last->operand_count; i++) results[i] = cloner.copies[results[i]->id];
    return results;
}

// A function that takes a body's parameters and then a seed for each result that `seeds` has one for. It gives the
// body's results if `with_results`, and then the gradient of each parameter that is `wanted`.
static Function *draft_gradient(Function *body, Value *const *seeds, const bool *wanted, bool with_results) {
    Module *module = body->module;
    prepare_for_gradients(body);
    Function *draft = module_add_function(module, module_fresh_name(module, "draft"), LINKAGE_LOCAL);
    Builder builder = builder_at_end(function_entry(draft));
    Values sources = {0}, outputs = {0}, given = {0}, results = {0};
    for (size_t i = 0; i < body->parameters.count; i++) {
        Value *parameter = function_add_parameter(draft, NULL, body->parameters.items[i].type);
        if (wanted[i]) ARRAY_PUSH(module->scratch, &sources, parameter);
    }
    Value **forward = inline_body(&builder, body, draft->first->parameters.items);
    for (size_t i = 0; i < body->results.count; i++) {
        if (with_results) ARRAY_PUSH(module->scratch, &results, forward[i]);
        if (!seeds[i]) continue;
        ARRAY_PUSH(module->scratch, &outputs, forward[i]);
        ARRAY_PUSH(module->scratch, &given, function_add_parameter(draft, NULL, forward[i]->type));
    }
    Value **gradients = sweep_gradients(&builder, outputs, given, sources);
    for (size_t i = 0; i < sources.count; i++) {
        Value *gradient = gradients[i] ? gradients[i] : zeros_like(&builder, sources.items[i]);
        ARRAY_PUSH(module->scratch, &results, gradient);
    }
    build_return(&builder, results.items, results.count);
    expand_gradients(draft);
    return draft;
}

static void discard_draft(Function *draft) {
    block_remove(draft->first);
    module_remove_function(draft->module, draft);
}

void sweep_if(Sweep *sweep, Builder *builder, const Value *z, Value *const *seeds) {
    Arena *scratch = builder_module(builder)->scratch;
    bool *wanted = NEW_ARRAY(scratch, bool, z->operand_count);
    Values arguments = {0}, sources = {0};
    for (size_t i = 1; i < z->operand_count; i++) {
        ARRAY_PUSH(scratch, &arguments, operand(z, i));
        wanted[i - 1] = sweep_wants(sweep, operand(z, i));
        if (wanted[i - 1]) ARRAY_PUSH(scratch, &sources, operand(z, i));
    }
    if (!sources.count) return;
    for (size_t i = 0; i < z->type->field_count; i++)
        if (seeds[i]) ARRAY_PUSH(scratch, &arguments, seeds[i]);
    Builder builders[2];
    Branch branches[2];
    for (size_t side = 0; side < 2; side++) {
        Function *draft = draft_gradient(body_of(z, side), seeds, wanted, false);
        builders[side] = branch_begin(builder);
        branches[side] = (Branch){&builders[side], inline_body(&builders[side], draft, arguments.items)};
        discard_draft(draft);
    }
    Value **gradients = NEW_ARRAY(scratch, Value *, sources.count);
    tensor_if(builder, operand(z, 0), branches[0], branches[1], sources.count, gradients);
    for (size_t i = 0; i < sources.count; i++) sweep_add(sweep, sources.items[i], gradients[i]);
}

// ---- A fixed number of rounds

// Gives the users of `old` to the loop that was just built before it, whose first results are the same.
static Value *take_place_of(Value *old) {
    Value *loop = old->previous;
    while (!value_is(loop, OP_LOOP)) loop = loop->previous;
    value_replace(old, loop);
    value_remove(old);
    return loop;
}

// The most that an i64 can be, as far as its last few ops show.
static int64_t upper_bound(const Value *x, int depth) {
    if (value_is(x, OP_CONST)) return scalar_to_integer((Scalar){x->type->element, x->attributes[CONST_VALUE].bits});
    bool widens = value_is(x, OP_CONVERT) && operand(x, 0)->type->element == ELEMENT_I32;
    if (depth && (widens || value_is(x, OP_RESHAPE))) return upper_bound(operand(x, 0), depth - 1);
    if (!depth || !(value_is(x, OP_MIN) || value_is(x, OP_MAX) || value_is(x, OP_SELECT))) return INT64_MAX;
    int64_t first = upper_bound(operand(x, x->operand_count - 2), depth - 1);
    int64_t second = upper_bound(operand(x, x->operand_count - 1), depth - 1);
    return (first < second) == value_is(x, OP_MIN) ? first : second;
}

static Value *run_to_bound(Value *z, int64_t bound) {
    Builder builder = builder_before(z);
    Module *module = builder_module(&builder);
    LoopParts parts = loop_parts(z);
    size_t count = parts.carried + 1;
    Value **arguments = operands_from(z, 0), **initial = NEW_ARRAY(module->scratch, Value *, count);
    for (size_t i = 0; i < parts.carried; i++) initial[i] = arguments[1 + i];
    initial[parts.carried] = lower_number(&builder, ELEMENT_BOOL, 1);
    Value *trips = build_integer(&builder, arguments[0]->type, bound);
    TensorLoop loop = tensor_loop_begin(&builder, trips, initial, count, NULL, 0);
    Value *in_time = tensor_binary(&loop.body, OP_LT, loop.index, arguments[0]);
    Value *runs = tensor_binary(&loop.body, OP_AND, loop.carried[parts.carried], in_time);

    Builder running = branch_begin(&loop.body), resting = branch_begin(&loop.body);
    arguments[0] = loop.index;
    for (size_t i = 0; i < parts.carried; i++) arguments[1 + i] = loop.carried[i];
    Value **given = inline_body(&running, parts.body, arguments), **next = NEW_ARRAY(module->scratch, Value *, count);
    for (size_t i = 0; i < parts.carried; i++) next[i] = given[parts.stops + i];
    next[parts.carried] = parts.stops ? given[0] : runs;
    Value **results = NEW_ARRAY(module->scratch, Value *, count);
    tensor_if(&loop.body, runs, (Branch){&running, next}, (Branch){&resting, loop.carried}, count, results);
    tensor_loop_end(&builder, &loop, NULL, results, 0, initial);
    return take_place_of(z);
}

// ---- Cutting a draft in two

typedef struct Role {
    bool primal;  // a parameter of the body, or needed by its results
    bool changes; // from round to round
    bool needed;  // on the way back
    bool stacked, summed;
    Value *stack; // over the rounds, in the order of the forward loop
    Value *sum;
} Role;

typedef struct Reversal {
    Builder *builder;
    Arena *scratch;
    Value *loop;
    LoopParts parts;
    Function *draft;
    Role *roles; // by the id of a value of the draft
    Values stacks, sums;
} Reversal;

static Role *role_of(const Reversal *reversal, const Value *x) { return &reversal->roles[x->id]; }

static void find_roles(const Reversal *reversal) {
    const Block *block = reversal->draft->first;
    LoopParts parts = reversal->parts;
    for (size_t i = 0; i < block->parameters.count; i++) {
        Role *role = role_of(reversal, block->parameters.items[i]);
        role->primal = i < parts.body->parameters.count;
        role->changes = !role->primal || i <= parts.carried + parts.scanned;
    }
    for (size_t i = 0; i < parts.body->results.count; i++) role_of(reversal, operand(block->last, i))->primal = true;
    EACH_VALUE_BACKWARD (value, block)
        for (size_t i = 0; i < value->operand_count; i++)
            role_of(reversal, operand(value, i))->primal |= role_of(reversal, value)->primal;
    EACH_VALUE (value, block) {
        Role *role = role_of(reversal, value);
        if (value_is(value, OP_FIELD)) role->primal = role_of(reversal, operand(value, 0))->primal;
        for (size_t i = 0; i < value->operand_count; i++)
            role->changes |= role_of(reversal, operand(value, i))->changes;
    }
}

static void plan_stack(Reversal *reversal, Value *x) {
    if (value_is(x, OP_TRANSPOSE)) x = operand(x, 0);
    if (!role_of(reversal, x)->stacked) ARRAY_PUSH(reversal->scratch, &reversal->stacks, x);
    role_of(reversal, x)->stacked = true;
}

static Value *stack_of(const Reversal *reversal, const Value *x) {
    if (!value_is(x, OP_TRANSPOSE)) return role_of(reversal, x)->stack;
    int64_t permutation[MAX_RANK + 1] = {0};
    for (int axis = 0; axis < tensor_rank(x); axis++)
        permutation[axis + 1] = x->attributes[TRANSPOSE_PERMUTATION].list->items[axis] + 1;
    return tensor_transpose(reversal->builder, role_of(reversal, operand(x, 0))->stack, permutation);
}

// How the sum of a value over all rounds comes about.
typedef enum Summing { SUM_IN_LOOP, SUM_OF_ZEROS, SUM_OF_OPERANDS, SUM_OF_STACKS } Summing;

static bool is_zeros(const Value *x) { return value_is(x, OP_CONST) && !x->attributes[CONST_VALUE].bits; }

static Summing summing_of(const Value *x, int depth) {
    if (is_zeros(x)) return SUM_OF_ZEROS;
    bool adds_rows = value_is(x, OP_SCATTER) && x->attributes[SCATTER_COMBINE].integer == OP_ADD;
    if (value_is(x, OP_MATMUL) || (adds_rows && is_zeros(operand(x, 0)))) return SUM_OF_STACKS;
    bool is_linear = value_has(x, OP_FLAG_VIEW) || value_is(x, OP_ADD);
    return is_linear && depth < DEEPEST_SUM ? SUM_OF_OPERANDS : SUM_IN_LOOP;
}

static void plan_sum(Reversal *reversal, Value *x, int depth) {
    Summing summing = summing_of(x, depth);
    for (size_t i = 0; i < x->operand_count; i++) {
        if (summing == SUM_OF_OPERANDS) plan_sum(reversal, operand(x, i), depth + 1);
        if (summing == SUM_OF_STACKS && i + 2 >= x->operand_count) plan_stack(reversal, operand(x, i));
    }
    if (summing != SUM_IN_LOOP || role_of(reversal, x)->summed) return;
    role_of(reversal, x)->summed = true;
    ARRAY_PUSH(reversal->scratch, &reversal->sums, x);
}

// The rounds join the axis that a product sums over, or the rows of a scatter.
static Value *joined_stack(const Reversal *reversal, const Value *x, int axis) {
    return lower_merge_axes(reversal->builder, lower_move_axis(reversal->builder, stack_of(reversal, x), 0, axis),
                            axis);
}

static Value *sum_of(const Reversal *reversal, const Value *x, int depth) {
    Builder *builder = reversal->builder;
    Value *operands[2] = {0};
    switch (summing_of(x, depth)) {
    case SUM_IN_LOOP: return role_of(reversal, x)->sum;
    case SUM_OF_ZEROS: return zeros_like(builder, x);
    case SUM_OF_OPERANDS:
        for (size_t i = 0; i < x->operand_count; i++) operands[i] = sum_of(reversal, operand(x, i), depth + 1);
        return build(builder, x->op->code, x->type, operands, x->operand_count, x->attributes);
    default: break;
    }
    if (value_is(x, OP_MATMUL)) {
        for (int i = 0; i < 2; i++) operands[i] = joined_stack(reversal, operand(x, (size_t)i), tensor_rank(x) - 1 - i);
        return tensor_matmul(builder, operands[0], operands[1]);
    }
    for (size_t i = 0; i < 2; i++) operands[i] = joined_stack(reversal, operand(x, i + 1), 0);
    return tensor_scatter(builder, OP_ADD, zeros_like(builder, x), operands[0], operands[1]);
}

// Whether the way back reads the value from a stack, and does not compute it.
static bool is_saved(const Reversal *reversal, const Value *x) {
    const Role *role = role_of(reversal, x);
    return role->primal && role->changes && !value_has(x, OP_FLAG_VIEW) &&
           x != reversal->draft->first->parameters.items[0];
}

// Marks what the way back needs, and gives those of them that are saved.
static Values find_saved(Reversal *reversal, Values gradients) {
    Values pending = {0}, saved = {0};
    for (size_t i = 0; i < gradients.count; i++) ARRAY_PUSH(reversal->scratch, &pending, gradients.items[i]);
    for (size_t i = 0; i < reversal->sums.count; i++) ARRAY_PUSH(reversal->scratch, &pending, reversal->sums.items[i]);
    for (size_t i = 0; i < reversal->stacks.count; i++)
        if (!is_saved(reversal, reversal->stacks.items[i]))
            ARRAY_PUSH(reversal->scratch, &pending, reversal->stacks.items[i]);
    while (pending.count) {
        Value *x = ARRAY_POP(&pending);
        if (role_of(reversal, x)->needed) continue;
        role_of(reversal, x)->needed = true;
        if (is_saved(reversal, x)) ARRAY_PUSH(reversal->scratch, &saved, x);
        for (size_t i = 0; !is_saved(reversal, x) && i < x->operand_count; i++)
            ARRAY_PUSH(reversal->scratch, &pending, operand(x, i));
    }
    return saved;
}

// Builds the new forward loop, and gives each saved value its stack.
static void build_forward(Reversal *reversal, Value *const *arguments, Values saved) {
    const Block *block = reversal->draft->first;
    LoopParts parts = reversal->parts;
    Builder builder = builder_before(reversal->loop);
    Value *const *scanned = arguments + 1 + parts.carried;
    TensorLoop loop = tensor_loop_begin(&builder, arguments[0], arguments + 1, parts.carried, scanned, parts.scanned);
    Cloner cloner = cloner_create(&loop.body, reversal->draft);
    for (size_t i = 0; i < parts.body->parameters.count; i++) {
        Value *parameter = block->parameters.items[i];
        bool changes = i <= parts.carried + parts.scanned;
        cloner.copies[parameter->id] = changes ? loop.body.block->parameters.items[i] : arguments[i];
        if (changes && i > parts.carried) role_of(reversal, parameter)->stack = arguments[i];
    }
    EACH_VALUE (value, block)
        if (role_of(reversal, value)->primal) clone_value(&cloner, value)->origin = value->origin;

    Values outputs = {0}, kept = {0};
    for (size_t i = 0; i < parts.body->results.count; i++)
        ARRAY_PUSH(reversal->scratch, &outputs, cloner.copies[operand(block->last, i)->id]);
    for (size_t i = 0; i < saved.count + reversal->stacks.count; i++) {
        Value *x = i < saved.count ? saved.items[i] : reversal->stacks.items[i - saved.count];
        const Role *role = role_of(reversal, x);
        if (role->stack || !is_saved(reversal, x) || (i >= saved.count && role->needed)) continue;
        ARRAY_PUSH(reversal->scratch, &kept, x);
        ARRAY_PUSH(reversal->scratch, &outputs, cloner.copies[x->id]);
    }
    Value **results = NEW_ARRAY(reversal->scratch, Value *, outputs.count);
    tensor_loop_end(&builder, &loop, NULL, outputs.items, outputs.count - parts.carried, results);
    for (size_t i = 0; i < kept.count; i++)
        role_of(reversal, kept.items[i])->stack = results[parts.body->results.count + i];
    take_place_of(reversal->loop);
}

// Builds the loop that goes back, and gives each stacked or summed value its stack or sum. It carries the `gradients`
// of the draft, for which the first seeds stand, and returns their last values.
static Value **build_backward(Reversal *reversal, Value *const *arguments, Values saved, Values seeds,
                              Values gradients) {
    Builder *builder = reversal->builder;
    Arena *scratch = reversal->scratch;
    const Block *block = reversal->draft->first;
    Values initial = {0}, scanned = {0}, outputs = {0}, kept = {0};
    for (size_t i = 0; i < seeds.count; i++) {
        if (i < gradients.count)
            ARRAY_PUSH(scratch, &initial, seeds.items[i]);
        else
            ARRAY_PUSH(scratch, &scanned, lower_reverse(builder, seeds.items[i], 0));
    }
    for (size_t i = 0; i < reversal->sums.count; i++)
        ARRAY_PUSH(scratch, &initial, zeros_like(builder, reversal->sums.items[i]));
    for (size_t i = 0; i < saved.count; i++)
        ARRAY_PUSH(scratch, &scanned, lower_reverse(builder, role_of(reversal, saved.items[i])->stack, 0));
    TensorLoop loop =
        tensor_loop_begin(builder, arguments[0], initial.items, initial.count, scanned.items, scanned.count);

    Cloner cloner = cloner_create(&loop.body, reversal->draft);
    size_t first_seed = reversal->parts.body->parameters.count, slices = 0;
    Value *last = build_integer(&loop.body, loop.index->type, arguments[0]->attributes[CONST_VALUE].integer - 1);
    cloner.copies[block->parameters.items[0]->id] = tensor_binary(&loop.body, OP_SUB, last, loop.index);
    for (size_t i = 1; i < first_seed; i++) cloner.copies[block->parameters.items[i]->id] = arguments[i];
    for (size_t i = 0; i < seeds.count; i++)
        cloner.copies[block->parameters.items[first_seed + i]->id] =
            i < gradients.count ? loop.carried[i] : loop.slices[slices++];
    for (size_t i = 0; i < saved.count; i++) cloner.copies[saved.items[i]->id] = loop.slices[slices++];
    EACH_VALUE (value, block)
        if (role_of(reversal, value)->needed && !is_saved(reversal, value))
            clone_value(&cloner, value)->origin = value->origin;

    for (size_t i = 0; i < gradients.count; i++) ARRAY_PUSH(scratch, &outputs, cloner.copies[gradients.items[i]->id]);
    for (size_t i = 0; i < reversal->sums.count; i++) {
        Value *term = cloner.copies[reversal->sums.items[i]->id];
        ARRAY_PUSH(scratch, &outputs, tensor_binary(&loop.body, OP_ADD, loop.carried[gradients.count + i], term));
    }
    for (size_t i = 0; i < reversal->stacks.count; i++) {
        Value *x = reversal->stacks.items[i];
        if (role_of(reversal, x)->stack) continue;
        ARRAY_PUSH(scratch, &kept, x);
        ARRAY_PUSH(scratch, &outputs, cloner.copies[x->id]);
    }
    Value **results = NEW_ARRAY(scratch, Value *, outputs.count);
    tensor_loop_end(builder, &loop, NULL, outputs.items, kept.count, results);
    for (size_t i = 0; i < reversal->sums.count; i++)
        role_of(reversal, reversal->sums.items[i])->sum = results[gradients.count + i];
    for (size_t i = 0; i < kept.count; i++)
        role_of(reversal, kept.items[i])->stack = lower_reverse(builder, results[initial.count + i], 0);
    return results;
}

static void sweep_fixed_loop(Sweep *sweep, Builder *builder, Value *z, Value **seeds) {
    Arena *scratch = builder_module(builder)->scratch;
    LoopParts parts = loop_parts(z);
    size_t count = z->operand_count, first_other = 1 + parts.carried + parts.scanned;
    Value **arguments = operands_from(z, 0), **shares = NEW_ARRAY(scratch, Value *, count);
    bool *wanted = NEW_ARRAY(scratch, bool, count);
    for (size_t i = 1; i < count; i++) {
        bool is_carried = i <= parts.carried;
        wanted[i] = is_carried ? is_differentiable(arguments[i]) : sweep_wants(sweep, arguments[i]);
        if (is_carried && wanted[i] && !seeds[i - 1]) seeds[i - 1] = zeros_like(builder, arguments[i]);
    }
    Function *draft = draft_gradient(parts.body, seeds, wanted, true);
    Reversal reversal = {builder, scratch, z, parts, draft, .roles = NEW_ARRAY(scratch, Role, draft->value_count)};
    find_roles(&reversal);

    Values given = {0}, carried = {0};
    for (size_t i = 0; i < parts.body->results.count; i++)
        if (seeds[i]) ARRAY_PUSH(scratch, &given, seeds[i]);
    for (size_t i = 1, result = parts.body->results.count; i < count; i++) {
        if (!wanted[i]) continue;
        shares[i] = operand(draft->first->last, result++);
        if (i <= parts.carried)
            ARRAY_PUSH(scratch, &carried, shares[i]);
        else if (i < first_other)
            plan_stack(&reversal, shares[i]);
        else
            plan_sum(&reversal, shares[i], 0);
    }
    Values saved = find_saved(&reversal, carried);
    build_forward(&reversal, arguments, saved);
    Value **last = NULL;
    if (carried.count || reversal.sums.count || reversal.stacks.count)
        last = build_backward(&reversal, arguments, saved, given, carried);
    for (size_t i = 1, next = 0; last && i < count; i++) {
        if (!wanted[i]) continue;
        sweep_add(sweep, arguments[i],
                  i <= parts.carried ? last[next++]
                  : i < first_other  ? stack_of(&reversal, shares[i])
                                     : sum_of(&reversal, shares[i], 0));
    }
    discard_draft(draft);
}

void sweep_loop(Sweep *sweep, Builder *builder, Value *z, Value *const *seeds) {
    LoopParts parts = loop_parts(z);
    Value **all = NEW_ARRAY(builder_module(builder)->scratch, Value *, z->type->field_count + 1);
    for (size_t i = 0; i < z->type->field_count; i++) all[i] = seeds[i];
    int64_t bound = upper_bound(operand(z, 0), DEEPEST_BOUND);
    bool is_fixed = value_is(operand(z, 0), OP_CONST) && !parts.stops;
    if (!is_fixed && bound > MOST_ROUNDS)
        refuse_gradient(z, "nothing bounds the number of its rounds",
                        "Give it a constant maximum, or fix the input that decides the number with --const.");
    if (bound > 0) {
        sweep_fixed_loop(sweep, builder, is_fixed ? z : run_to_bound(z, bound), all);
        return;
    }
    for (size_t i = 0; i < parts.carried; i++) sweep_add(sweep, operand(z, i + 1), seeds[i]);
}
