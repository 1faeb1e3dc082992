// A counter is a carried integer that starts known and moves by a known step. Where the condition compares counters
// with known numbers, it bounds the rounds. If that is all it does, the counters are computed from the loop's index, a
// gather that moves evenly through a tensor from outside scans it, and a buffer that gets one new row in each round,
// and is not read meanwhile, is stacked.
#include "import/lower/counted_loop.h"

#include "import/lower/line.h"
#include "ir/evaluate.h"

// `first + step * round`.
typedef struct Progression {
    int64_t first, step;
} Progression;

typedef struct Carried {
    Value *parameter, *initial, *next;
    size_t passes; // how many carried values have this one's parameter or `next` as theirs
    bool is_counter, is_stacked;
    Progression progression; // of the counter, or of the row that is written
} Carried;

typedef struct Analysis {
    Builder *builder;
    TensorLoop *loop;
    Function *body;
    Carried *carried;
    int64_t trips;
} Analysis;

// No product or sum of two such numbers overflows.
static bool is_small(int64_t number) { return number >= INT32_MIN && number <= INT32_MAX; }

static bool is_index(const Value *x) {
    return x->type->element_count == 1 && (x->type->element == ELEMENT_I32 || x->type->element == ELEMENT_I64);
}

static Scalar known_scalar(const Value *x) { return scalar_load(x->type->element, evaluate_known(x), 0); }
static int64_t at_round(Progression progression, int64_t round) { return progression.first + progression.step * round; }

// The parameters of a new body are numbered in order, from the index on.
static Carried *carried_as(const Analysis *analysis, const Value *x) {
    size_t position = (size_t)x->id - analysis->loop->index->id - 1;
    return position < analysis->loop->carried_count && analysis->carried[position].parameter == x
               ? &analysis->carried[position]
               : NULL;
}

// Writes an index as `variable * step + first`, and returns the variable. Null if the numbers are too large, or if the
// variable is narrower, and so may have wrapped around on the way.
static const Value *variable_of(const Value *x, Progression *progression) {
    Line line = line_of(x);
    *progression = (Progression){line.offset, line.slope};
    bool is_plain = is_small(line.offset) && is_small(line.slope) && line.variable->type->element == x->type->element;
    return is_plain ? line.variable : NULL;
}

static void find_counter(Carried *carried) {
    Progression line;
    if (!is_index(carried->parameter) || !carried->initial->known ||
        variable_of(carried->next, &line) != carried->parameter || line.step != 1)
        return;
    carried->progression = (Progression){scalar_to_integer(known_scalar(carried->initial)), line.first};
    carried->is_counter = is_small(carried->progression.first);
}

// ---- The number of rounds

static bool progression_of(const Analysis *analysis, const Value *x, Progression *result) {
    if (!is_index(x)) return false;
    if (x->known) {
        *result = (Progression){scalar_to_integer(known_scalar(x)), 0};
        return is_small(result->first);
    }
    Progression line;
    const Value *variable = variable_of(x, &line);
    if (variable == analysis->loop->index) {
        *result = line;
        return true;
    }
    const Carried *counter = variable ? carried_as(analysis, variable) : NULL;
    if (!counter || !counter->is_counter) return false;
    *result = (Progression){at_round(line, counter->progression.first), line.step * counter->progression.step};
    return is_small(result->first) && is_small(result->step);
}

// Lowers `trips` to the rounds that the condition allows. Returns whether nothing else ends the loop.
static bool bound_trips(Analysis *analysis, const Value *go_on) {
    enum { MOST_TERMS = 32 };
    const Value *terms[MOST_TERMS] = {go_on};
    size_t count = 1;
    bool is_exact = true;
    int64_t safe = INT32_MAX; // for so many rounds, no compared number wraps around
    for (size_t i = 0; i < count; i++) {
        const Value *term = terms[i];
        Progression sides[2];
        if (term->known) {
            if (!known_scalar(term).bits) analysis->trips = 1;
        } else if ((value_is(term, OP_AND) || value_is(term, OP_RESHAPE)) && count + 2 <= MOST_TERMS) {
            for (size_t k = 0; k < term->operand_count; k++) terms[count++] = operand(term, k);
        } else if ((value_is(term, OP_LT) || value_is(term, OP_LE)) &&
                   progression_of(analysis, operand(term, 0), &sides[0]) &&
                   progression_of(analysis, operand(term, 1), &sides[1])) {
            int64_t gap = sides[1].first - sides[0].first + value_is(term, OP_LE), pace = sides[0].step - sides[1].step;
            int64_t trips = gap <= 0 ? 1 : pace > 0 ? (gap + pace - 1) / pace + 1 : INT64_MAX;
            if (trips < analysis->trips) analysis->trips = trips;
            for (const Progression *side = sides; side < sides + 2; side++) {
                int64_t limit = side->step > 0 ? INT32_MAX : INT32_MIN;
                if (side->step && (limit - side->first) / side->step < safe)
                    safe = (limit - side->first) / side->step + 1;
            }
        } else {
            is_exact = false;
        }
    }
    if (analysis->trips > safe) analysis->trips = INT64_MAX;
    return is_exact && analysis->trips != INT64_MAX;
}

// ---- Scanning and stacking

// Computes a number that follows from the counters alone, in at most `budget` steps.
static bool evaluate_in_round(const Analysis *analysis, const Value *x, int64_t round, int *budget, uint64_t *bits) {
    if (x->type->element_count != 1 || --*budget < 0) return false;
    const Carried *counter = carried_as(analysis, x);
    if (x->known || (counter && counter->is_counter)) {
        *bits =
            (x->known ? known_scalar(x) : scalar_from_integer(x->type->element, at_round(counter->progression, round)))
                .bits;
        return true;
    }
    if (value_has(x, OP_FLAG_VIEW)) return evaluate_in_round(analysis, operand(x, 0), round, budget, bits);
    if (!can_evaluate_lane(x)) return false;
    uint64_t operands[MAX_LANE_OPERANDS];
    for (size_t i = 0; i < x->operand_count; i++)
        if (!evaluate_in_round(analysis, operand(x, i), round, budget, &operands[i])) return false;
    *bits = evaluate_lane(x, operands);
    return true;
}

// Whether an index moves evenly along an axis of `size`, and stays inside.
static bool moves_evenly(const Analysis *analysis, const Value *index, int64_t size, Progression *rows) {
    enum { MOST_ROUNDS = 1 << 16, BUDGET = 64 };
    if (analysis->trips > size || analysis->trips > MOST_ROUNDS) return false;
    Arena *scratch = analysis->body->module->scratch;
    for (int64_t round = 0; round < analysis->trips; round++) {
        ArenaMark mark = arena_mark(scratch);
        uint64_t bits;
        bool is_known = evaluate_in_round(analysis, index, round, &(int){BUDGET}, &bits);
        arena_release(scratch, mark);
        if (!is_known) return false;
        int64_t row = (int64_t)bits < 0 ? (int64_t)bits + size : (int64_t)bits;
        if (row < 0 || row >= size) return false;
        if (round < 2) *rows = round ? (Progression){rows->first, row - rows->first} : (Progression){row, 1};
        if (!rows->step || row != at_round(*rows, round)) return false;
    }
    return true;
}

// Makes a value of the body the round's slice of `x`.
static void scan_for(const Analysis *analysis, Value *value, Value *x, Values *scanned) {
    Module *module = analysis->body->module;
    ARRAY_PUSH(module->scratch, scanned, x);
    const Type *type = type_tensor(module, x->type->element, x->type->shape->items + 1, tensor_rank(x) - 1);
    Value *slice = function_add_parameter(analysis->body, NULL, type);
    value_change(value, &generic_ops[OP_RESHAPE], &slice, 1, NULL);
}

// A recurrent cell multiplies the few rows of each slice by its weights. One product of all slices, before the loop,
// gives the same bits and reads the weights far less often.
static void scan_products(const Analysis *analysis, const Value *slice, Value *x, Values *scanned) {
    enum { FEW_ROWS = 8 };
    if (tensor_rank(slice) != 2 || tensor_dimension(slice, 0) > FEW_ROWS) return;
    EACH_USE (use, slice) {
        Value *product = use->user;
        if (!value_is(product, OP_MATMUL)) continue;
        Value *weights = operand(product, 1);
        if (!weights->known && weights->block->function == analysis->body) continue;
        Builder builder = *analysis->builder;
        builder.origin = product->origin;
        Value *rows = lower_reshape(
            &builder, x, (Shape){3, {analysis->trips, tensor_dimension(slice, 0), tensor_dimension(slice, 1)}});
        if (weights->known) weights = build_known_copy(&builder, weights);
        scan_for(analysis, product, lower_matmul(&builder, rows, weights), scanned);
    }
}

static void scan_gathers(const Analysis *analysis, Values *scanned) {
    EACH_VALUE (gather, analysis->body->first) {
        if (!value_is(gather, OP_GATHER) || operand(gather, 0)->block->function == analysis->body) continue;
        Value *x = operand(gather, 0);
        int axis = (int)gather->attributes[GATHER_AXIS].integer;
        Progression rows = {0};
        if (!moves_evenly(analysis, operand(gather, 1), tensor_dimension(x, axis), &rows)) continue;
        x = lower_slice_along(analysis->builder, x, axis, rows.first, rows.step, analysis->trips);
        x = lower_move_axis(analysis->builder, x, axis, 0);
        scan_for(analysis, gather, x, scanned);
        scan_products(analysis, gather, x, scanned);
    }
}

static void find_stack(const Analysis *analysis, Carried *buffer) {
    const Value *scatter = buffer->next;
    if (!value_is(scatter, OP_SCATTER) || scatter->attributes[SCATTER_COMBINE].integer != OP_COPY ||
        operand(scatter, 0) != buffer->parameter || !value_has_one_use(buffer->parameter) || scatter->uses ||
        buffer->passes != 1)
        return;
    buffer->is_stacked =
        moves_evenly(analysis, operand(scatter, 1), tensor_dimension(scatter, 0), &buffer->progression) &&
        (buffer->progression.step == 1 || buffer->progression.step == -1);
}

static void find_stacks(const Analysis *analysis) {
    Carried *end = analysis->carried + analysis->loop->carried_count;
    for (const Carried *carried = analysis->carried; carried < end; carried++) {
        Carried *source =
            carried_as(analysis, value_is(carried->next, OP_SCATTER) ? operand(carried->next, 0) : carried->next);
        if (source) source->passes++;
    }
    for (Carried *carried = analysis->carried; carried < end; carried++) find_stack(analysis, carried);
}

static Value *take_row(const Analysis *analysis, const Carried *buffer) {
    Value *row = lower_element(&analysis->loop->body, operand(buffer->next, 2), 0, 0);
    value_remove(buffer->next);
    return row;
}

static Value *put_rows(const Analysis *analysis, const Carried *buffer, Value *stack) {
    Builder *builder = analysis->builder;
    bool is_reversed = buffer->progression.step < 0;
    int64_t start = at_round(buffer->progression, is_reversed ? analysis->trips - 1 : 0), end = start + analysis->trips;
    int64_t rest = tensor_dimension(buffer->initial, 0) - end;
    Value *parts[3];
    size_t count = 0;
    if (start) parts[count++] = lower_part(builder, buffer->initial, 0, 0, start);
    parts[count++] = is_reversed ? lower_reverse(builder, stack, 0) : stack;
    if (rest) parts[count++] = lower_part(builder, buffer->initial, 0, end, rest);
    return tensor_concat(builder, parts, count, 0);
}

// ---- Rewriting

static Value *count_from_index(const Analysis *analysis, const Carried *counter, Value *first_op) {
    Builder builder = {analysis->body->first, first_op, analysis->builder->origin};
    const Type *type = counter->parameter->type;
    Value *x = lower_reshape(&builder, tensor_convert(&builder, analysis->loop->index, type->element), shape_of(type));
    x = lower_scale(&builder, x, (double)counter->progression.step);
    return counter->progression.first ? lower_with_number(&builder, OP_ADD, x, (double)counter->progression.first) : x;
}

// Leaves the body with the parameters that are still carried and those of the slices.
static void keep_parameters(const Analysis *analysis, const Values *scanned) {
    TensorLoop *loop = analysis->loop;
    Ports *ports = &analysis->body->parameters;
    Values *parameters = &analysis->body->first->parameters;
    size_t kept = 1;
    loop->operands.count = 1;
    for (size_t i = 1; i < ports->count; i++) {
        const Carried *carried = i <= loop->carried_count ? &analysis->carried[i - 1] : NULL;
        if (carried && (carried->is_counter || carried->is_stacked)) continue;
        if (carried) ARRAY_PUSH(analysis->body->module->arena, &loop->operands, carried->initial);
        ports->items[kept] = ports->items[i];
        parameters->items[kept++] = parameters->items[i];
    }
    for (size_t i = 0; i < scanned->count; i++)
        ARRAY_PUSH(analysis->body->module->arena, &loop->operands, scanned->items[i]);
    ports->count = parameters->count = kept;
    loop->scanned_count = scanned->count;
    loop->carried_count = kept - 1 - scanned->count;
}

static void end_counted(const Analysis *analysis, Value **results) {
    Arena *scratch = analysis->body->module->scratch;
    size_t count = analysis->loop->carried_count;
    Carried *carried = analysis->carried;
    Values scanned = {0}, outputs = {0};
    scan_gathers(analysis, &scanned);
    find_stacks(analysis);

    Value **counters = NEW_ARRAY(scratch, Value *, count), *first_op = analysis->body->first->first;
    for (size_t i = 0; i < count; i++) {
        if (!carried[i].is_counter) continue;
        counters[i] = count_from_index(analysis, &carried[i], first_op);
        value_replace(carried[i].parameter, counters[i]);
    }
    for (size_t i = 0; i < count; i++) {
        const Carried *source = carried_as(analysis, carried[i].next);
        if (!carried[i].is_counter && !carried[i].is_stacked)
            ARRAY_PUSH(scratch, &outputs, source && source->is_counter ? counters[source - carried] : carried[i].next);
    }
    size_t stack = outputs.count;
    for (size_t i = 0; i < count; i++)
        if (carried[i].is_stacked) ARRAY_PUSH(scratch, &outputs, take_row(analysis, &carried[i]));
    keep_parameters(analysis, &scanned);

    Value **ends = NEW_ARRAY(scratch, Value *, outputs.count);
    tensor_loop_end(analysis->builder, analysis->loop, NULL, outputs.items, outputs.count - stack, ends);
    for (size_t i = 0, plain = 0; i < count; i++)
        results[i] = carried[i].is_counter   ? build_integer(analysis->builder, carried[i].initial->type,
                                                             at_round(carried[i].progression, analysis->trips))
                     : carried[i].is_stacked ? put_rows(analysis, &carried[i], ends[stack++])
                                             : ends[plain++];
}

TensorLoop lower_while_begin(Builder *builder, Value *const *initial, size_t count) {
    return tensor_loop_begin(builder, lower_number(builder, ELEMENT_I64, 0), initial, count, NULL, 0);
}

static Analysis find_counters(Builder *builder, TensorLoop *loop, Value *const *next) {
    Analysis analysis = {builder, loop, loop->body.block->function,
                         NEW_ARRAY(builder_module(builder)->scratch, Carried, loop->carried_count), INT64_MAX};
    for (size_t i = 0; i < loop->carried_count; i++) {
        analysis.carried[i] = (Carried){loop->carried[i], loop->operands.items[1 + i], .next = next[i]};
        find_counter(&analysis.carried[i]);
    }
    return analysis;
}

void lower_bound_rounds(Builder *builder, TensorLoop *loop, const Value *go_on, Value *const *next) {
    Analysis analysis = find_counters(builder, loop, next);
    bound_trips(&analysis, go_on);
    Value **trips = &loop->operands.items[0];
    if (analysis.trips != INT64_MAX) *trips = lower_with_number(builder, OP_MIN, *trips, (double)analysis.trips);
}

void lower_while_end(Builder *builder, TensorLoop *loop, Value *starts, Value *go_on, Value *const *next,
                     Value **results) {
    Module *module = builder_module(builder);
    Analysis analysis = find_counters(builder, loop, next);
    if (go_on->known && known_scalar(go_on).bits) session_fail(module->session, "it never ends");
    bool is_exact = bound_trips(&analysis, go_on), surely_starts = starts->known && known_scalar(starts).bits;
    Value *zero = loop->operands.items[0], *trips = build_integer(builder, zero->type, analysis.trips);
    loop->operands.items[0] = surely_starts ? trips : lower_select(builder, starts, trips, zero);
    if (is_exact && surely_starts)
        end_counted(&analysis, results);
    else
        tensor_loop_end(builder, loop, is_exact ? NULL : go_on, next, 0, results);
}
