// If, Loop and Scan.
//
// Each becomes an `if` or a `loop` where its bodies can be lowered once, with shapes that stay the same. Otherwise it
// is folded: only the branch that is taken is lowered, or the body once for each round, and what steers it must be
// known.
#include "import/lower/counted_loop.h"
#include "import/onnx/operators.h"
#include "import/onnx/walk.h"
#include "ir/control_flow.h"
#include "ir/evaluate.h"

#include <inttypes.h>

static const char needed_result[] = "one of its results does";

static int64_t known_integer(const Value *x) {
    return scalar_to_integer(scalar_load(x->type->element, evaluate_known(x), 0));
}

static Value *single(const Node *node, Builder *builder, Value *x, Element element, const char *name) {
    if (!x || x->type->element != element || x->type->element_count != 1)
        session_fail(node->session, "the %s is %s, but should be one %s", name, x ? lower_type_text(x) : "no tensor",
                     element_name(element));
    return lower_reshape(builder, x, (Shape){0});
}

// ---- Items as the tensors in them

static bool same_form(Item left, Item right) {
    if (left.tensor || right.tensor) return left.tensor && right.tensor && left.tensor->type == right.tensor->type;
    if (!left.sequence || !right.sequence) return !left.sequence && !right.sequence;
    if (left.length != right.length) return false;
    for (size_t i = 0; i < left.length; i++)
        if (left.sequence->items[i]->type != right.sequence->items[i]->type) return false;
    return true;
}

static const char *form_text(const Node *node, Item item) {
    if (item.sequence) return arena_format(&node->session->arena, "a sequence of %zu", item.length);
    return item.tensor ? lower_type_text(item.tensor) : "empty";
}

static Values flatten(const Node *node, const Item *items, size_t count) {
    Values tensors = {0};
    for (const Item *item = items; item < items + count; item++) {
        if (item->tensor) ARRAY_PUSH(&node->session->scratch, &tensors, item->tensor);
        for (size_t i = 0; i < item->length; i++)
            ARRAY_PUSH(&node->session->scratch, &tensors, item->sequence->items[i]);
    }
    return tensors;
}

// Fills `items` with the `tensors`, in the same form as `forms`.
static void unflatten(const Node *node, const Item *forms, size_t count, Value *const *tensors, Item *items) {
    for (size_t i = 0; i < count; i++) {
        Item item = forms[i].sequence ? sequence_empty(node) : forms[i];
        if (item.tensor) item.tensor = *tensors++;
        while (item.length < forms[i].length) item = sequence_append(node, item, *tensors++);
        items[i] = item;
    }
}

// ---- If

typedef struct Choice {
    Value *condition;
    Body bodies[2];
} Choice;

static void build_if(void *context) {
    const Choice *choice = context;
    const Node *node = choice->bodies[0].node;
    size_t count = node_output_count(node);
    Builder builders[2];
    Item *outputs[2];
    Values tensors[2];
    for (size_t i = 0; i < 2; i++) {
        builders[i] = branch_begin(node->builder);
        outputs[i] = body_lower(&choice->bodies[i], &builders[i], NULL);
        tensors[i] = flatten(node, outputs[i], count);
    }
    for (size_t i = 0; i < count; i++)
        if (!same_form(outputs[0][i], outputs[1][i]))
            session_fail(node->session, "output %zu is %s in one branch and %s in the other", i,
                         form_text(node, outputs[0][i]), form_text(node, outputs[1][i]));
    Value **results = NEW_ARRAY(&node->session->scratch, Value *, tensors[0].count);
    tensor_if(node->builder, choice->condition, (Branch){&builders[0], tensors[0].items},
              (Branch){&builders[1], tensors[1].items}, tensors[0].count, results);
    unflatten(node, outputs[0], count, results, outputs[0]);
    node_set_items(node, outputs[0], count);
}

Value *onnx_if(const Node *node) {
    size_t count = node_output_count(node);
    Choice choice = {.condition = single(node, node->builder, node_input(node, 0), ELEMENT_BOOL, "condition")};
    choice.bodies[0] = node_body(node, "then_branch", 0, count);
    choice.bodies[1] = node_body(node, "else_branch", 0, count);
    if (choice.condition->known) {
        node_set_items(node, body_lower(&choice.bodies[!known_integer(choice.condition)], node->builder, NULL), count);
        return NULL;
    }
    const char *obstacle =
        walk_must_fold(node_walk(node)) ? needed_result : walk_attempt(node_walk(node), build_if, &choice);
    if (obstacle) walk_fail_unknown(node_walk(node), choice.condition, obstacle);
    return NULL;
}

// ---- What Loop and Scan share

typedef struct Rounds {
    const Node *node;
    Body body;
    Value *trips;     // null if there is no limit
    Value *condition; // for the first round. Null in a Scan, whose body has neither index nor condition
    Item *items;      // the carried ones, and in the end the stacks after them
    Value **scanned;
    size_t carried_count, scanned_count, stacked_count;
} Rounds;

static Rounds rounds_of(const Node *node, size_t controls, size_t carried_count, size_t scanned_count) {
    Arena *scratch = &node->session->scratch;
    size_t count = node_output_count(node) > carried_count ? node_output_count(node) : carried_count;
    return (Rounds){.node = node,
                    .body = node_body(node, "body", 2 * controls + carried_count + scanned_count, controls + count),
                    .items = NEW_ARRAY(scratch, Item, count),
                    .scanned = NEW_ARRAY(scratch, Value *, scanned_count),
                    .carried_count = carried_count,
                    .scanned_count = scanned_count,
                    .stacked_count = count - carried_count};
}

// Returns the next carried items and then the tensors to stack.
static Item *lower_round(const Rounds *rounds, Builder *builder, Value *index, const Item *carried,
                         Value *const *slices, Value **go_on) {
    const Node *node = rounds->node;
    const OnnxGraph *graph = rounds->body.graph;
    Item *inputs = NEW_ARRAY(&node->session->scratch, Item, graph->inputs.count), *next = inputs;
    Value *controls[] = {index, lower_number(builder, ELEMENT_BOOL, 1)};
    for (size_t i = 0; rounds->condition && i < COUNT_OF(controls); i++)
        next++->tensor = lower_reshape(builder, controls[i], (Shape){graph->inputs.items[i].rank == 1, {1}});
    for (size_t i = 0; i < rounds->carried_count; i++) *next++ = carried[i];
    for (size_t i = 0; i < rounds->scanned_count; i++) next++->tensor = slices[i];

    Item *outputs = body_lower(&rounds->body, builder, inputs);
    *go_on = rounds->condition ? single(node, builder, outputs++->tensor, ELEMENT_BOOL, "condition") : controls[1];
    for (size_t i = 0; i < rounds->stacked_count; i++)
        if (!outputs[rounds->carried_count + i].tensor) session_fail(node->session, "scan output %zu is no tensor", i);
    return outputs;
}

static void build_loop(void *context) {
    const Rounds *rounds = context;
    const Node *node = rounds->node;
    Builder *builder = node->builder;
    Arena *scratch = &node->session->scratch;
    size_t carried_count = rounds->carried_count, count = carried_count + rounds->stacked_count;
    const Type *integer = type_tensor(builder_module(builder), ELEMENT_I64, (int64_t[]){0}, 0);
    Value *trips = rounds->trips ? rounds->trips : build_integer(builder, integer, INT64_MAX), *go_on;
    if (rounds->condition) trips = lower_select(builder, rounds->condition, trips, build_integer(builder, integer, 0));
    if (trips->known) trips = build_integer(builder, integer, known_integer(trips));

    Values initial = flatten(node, rounds->items, carried_count);
    TensorLoop loop =
        tensor_loop_begin(builder, trips, initial.items, initial.count, rounds->scanned, rounds->scanned_count);
    Item *carried = NEW_ARRAY(scratch, Item, carried_count);
    unflatten(node, rounds->items, carried_count, loop.carried, carried);
    Rounds counted = *rounds;
    counted.body.index = loop.index;
    if (rounds->trips && rounds->trips->known) counted.body.most_rounds = known_integer(rounds->trips);
    Item *outputs = lower_round(&counted, &loop.body, loop.index, carried, loop.slices, &go_on);
    for (size_t i = 0; i < carried_count; i++)
        if (!same_form(carried[i], outputs[i]))
            session_fail(node->session, "carried value %zu changes from %s to %s", i, form_text(node, carried[i]),
                         form_text(node, outputs[i]));
    if (go_on->known && known_integer(go_on)) go_on = NULL;
    if (!go_on && !rounds->trips) session_fail(node->session, "it never ends");
    if (rounds->stacked_count && (go_on || !trips->known))
        session_fail(node->session, "its scan outputs have a row for each round");

    Values tensors = flatten(node, outputs, count);
    Value **results = NEW_ARRAY(scratch, Value *, tensors.count);
    if (go_on) lower_bound_rounds(builder, &loop, go_on, tensors.items);
    tensor_loop_end(builder, &loop, go_on, tensors.items, rounds->stacked_count, results);
    unflatten(node, outputs, count, results, rounds->items);
}

// With no round to go by, a slice has the type that the body declares, or else the one that a round would give.
static void stack_nothing(const Rounds *rounds) {
    Builder *builder = rounds->node->builder;
    Value **slices = NEW_ARRAY(&rounds->node->session->scratch, Value *, rounds->scanned_count), *go_on;
    for (size_t i = 0; i < rounds->scanned_count; i++) {
        Value *x = rounds->scanned[i];
        Shape shape = {0};
        for (int axis = 1; axis < tensor_rank(x); axis++) shape_append(&shape, tensor_dimension(x, axis));
        slices[i] = lower_filled(builder, x->type->element, 0, shape);
    }
    const Item *outputs = NULL;
    for (size_t i = rounds->carried_count; i < rounds->carried_count + rounds->stacked_count; i++) {
        const DeclaredPort *port = &rounds->body.graph->outputs.items[i + (rounds->condition != NULL)];
        bool complete = port->has_element && port->rank >= 0;
        for (int axis = 0; axis < port->rank; axis++) complete &= port->sizes[axis] >= 0;
        if (!complete && !outputs)
            outputs =
                lower_round(rounds, builder, lower_number(builder, ELEMENT_I64, 0), rounds->items, slices, &go_on);
        const Type *type = complete ? type_tensor(builder_module(builder), port->element, port->sizes, port->rank)
                                    : outputs[i].tensor->type;
        Shape shape = {1, {0}};
        for (int axis = 0; axis < type_rank(type); axis++) shape_append(&shape, type_dimension(type, axis));
        rounds->items[i].tensor = lower_filled(builder, type->element, 0, shape);
    }
}

static void unroll(const Rounds *rounds, const char *reason) {
    const Node *node = rounds->node;
    Builder *builder = node->builder;
    Arena *scratch = &node->session->scratch;
    Value **slices = NEW_ARRAY(scratch, Value *, rounds->scanned_count), *go_on = rounds->condition;
    Values *stacks = NEW_ARRAY(scratch, Values, rounds->stacked_count);
    int64_t round = 0;
    for (; !go_on || !go_on->known || known_integer(go_on); round++) {
        if (rounds->trips && !rounds->trips->known) walk_fail_unknown(node_walk(node), rounds->trips, reason);
        if (rounds->trips && round >= known_integer(rounds->trips)) break;
        if (go_on && !go_on->known) walk_fail_unknown(node_walk(node), go_on, reason);
        walk_check_rounds(node->session, round, reason);
        for (size_t i = 0; i < rounds->scanned_count; i++)
            slices[i] = lower_element(builder, rounds->scanned[i], 0, round);
        Value *index = lower_number(builder, ELEMENT_I64, (double)round);
        const Item *outputs = lower_round(rounds, builder, index, rounds->items, slices, &go_on);
        for (size_t i = 0; i < rounds->carried_count; i++) rounds->items[i] = *outputs++;
        for (size_t i = 0; i < rounds->stacked_count; i++) ARRAY_PUSH(scratch, &stacks[i], outputs[i].tensor);
    }
    if (!round) stack_nothing(rounds);
    for (size_t i = 0; round && i < rounds->stacked_count; i++)
        rounds->items[rounds->carried_count + i].tensor = lower_stack(builder, stacks[i].items, stacks[i].count, 0);
}

static void lower_rounds(Rounds *rounds) {
    const Value *trips = rounds->trips, *condition = rounds->condition;
    bool starts = !condition || (condition->known && known_integer(condition));
    bool at_most_once = starts ? trips && trips->known && known_integer(trips) <= 1
                               : condition->known || (trips && trips->known && known_integer(trips) <= 0);
    const char *obstacle = at_most_once ? ""
                           : walk_must_fold(node_walk(rounds->node))
                               ? needed_result
                               : walk_attempt(node_walk(rounds->node), build_loop, rounds);
    if (obstacle) unroll(rounds, obstacle);
}

// ---- Loop

// The body's condition counts even where the node has none, as in ONNX Runtime and the standard's reference.
Value *onnx_loop(const Node *node) {
    enum { FIRST_CARRIED = 2 };
    Builder *builder = node->builder;
    size_t inputs = node_input_count(node);
    Rounds rounds = rounds_of(node, 1, inputs > FIRST_CARRIED ? inputs - FIRST_CARRIED : 0, 0);
    Value *trips = node_optional_input(node, 0), *condition = node_optional_input(node, 1);
    if (trips) rounds.trips = single(node, builder, trips, ELEMENT_I64, "trip count");
    rounds.condition = condition ? single(node, builder, condition, ELEMENT_BOOL, "condition")
                                 : lower_number(builder, ELEMENT_BOOL, 1);
    for (size_t i = 0; i < rounds.carried_count; i++) rounds.items[i] = node_item(node, FIRST_CARRIED + i);
    lower_rounds(&rounds);
    node_set_items(node, rounds.items, node_output_count(node));
    return NULL;
}

// ---- Scan

// One number of a list that has one for each scan input or output, and is all zeros if it is left out.
static int64_t setting(const Node *node, const char *name, size_t index, size_t count) {
    List list = node_integers(node, name, NO_INPUT);
    if (list.count && list.count < count) node_expect_count(node, name, list.count, count);
    return list.count ? list.items[index] : 0;
}

static void scan(Rounds *rounds, const char *directions) {
    const Node *node = rounds->node;
    int64_t length = tensor_dimension(rounds->scanned[0], 0);
    for (size_t i = 0; i < rounds->scanned_count; i++) {
        Value **x = &rounds->scanned[i];
        if (tensor_dimension(*x, 0) != length)
            session_fail(node->session, "its scan inputs have the lengths %" PRId64 " and %" PRId64, length,
                         tensor_dimension(*x, 0));
        if (setting(node, directions, i, rounds->scanned_count)) *x = lower_reverse(node->builder, *x, 0);
    }
    rounds->trips = lower_literal(node->builder, ELEMENT_I64, (Shape){0}, &length);
    lower_rounds(rounds);
}

// In opset 8 every tensor starts with a batch axis, and each sequence of the batch may have a length of its own.
static void scan_batch(Rounds *rounds) {
    const Node *node = rounds->node;
    Builder *builder = node->builder;
    size_t carried_count = rounds->carried_count, count = carried_count + rounds->stacked_count;
    const Value *first = node_input_of_rank(node, 1 + carried_count, 2);
    int64_t batch = tensor_dimension(first, 0), longest = tensor_dimension(first, 1);
    List lengths = node_integers(node, "sequence_lens", 0);
    if (lengths.items) node_expect_count(node, "sequence_lens", lengths.count, (size_t)batch);
    Values *rows = NEW_ARRAY(&node->session->scratch, Values, count);
    if (batch > MAX_UNROLLED_ROUNDS)
        session_fail(node->session, "its batch is above %d\nExport the model with a later opset.", MAX_UNROLLED_ROUNDS);
    for (int64_t row = 0; row < batch; row++) {
        int64_t length = lengths.items ? lengths.items[row] : longest;
        if (length < 0 || length > longest)
            session_fail(node->session, "a sequence cannot have %" PRId64 " of %" PRId64 " steps", length, longest);
        for (size_t i = 0; i < carried_count + rounds->scanned_count; i++) {
            Value *x = lower_element(builder, node_input_of_rank(node, 1 + i, i < carried_count ? 1 : 2), 0, row);
            if (i < carried_count)
                rounds->items[i] = (Item){.tensor = x};
            else
                rounds->scanned[i - carried_count] = lower_part(builder, x, 0, 0, length);
        }
        scan(rounds, "directions");
        for (size_t i = 0; i < count; i++) {
            Value *y = rounds->items[i].tensor;
            if (!y) session_fail(node->session, "output %zu is no tensor", i);
            if (i >= carried_count)
                y = tensor_pad(builder, y, lower_number(builder, y->type->element, 0), (int64_t[MAX_RANK]){0},
                               (int64_t[MAX_RANK]){longest - length});
            ARRAY_PUSH(&node->session->scratch, &rows[i], y);
        }
    }
    for (size_t i = 0; i < count; i++) node_set_output(node, i, lower_stack(builder, rows[i].items, rows[i].count, 0));
}

Value *onnx_scan(const Node *node) {
    Builder *builder = node->builder;
    bool batched = node->opset < 9;
    int64_t given = (int64_t)node_input_count(node) - batched, scanned = node_required_integer(node, "num_scan_inputs");
    if (scanned < 1 || scanned > given) session_fail(node->session, "'num_scan_inputs' does not fit its inputs");
    Rounds rounds = rounds_of(node, 0, (size_t)(given - scanned), (size_t)scanned);
    if (batched) {
        scan_batch(&rounds);
        return NULL;
    }
    for (size_t i = 0; i < rounds.carried_count; i++) rounds.items[i].tensor = node_input(node, i);
    for (size_t i = 0; i < rounds.scanned_count; i++) {
        Value *x = node_input(node, rounds.carried_count + i);
        int axis =
            checked_axis(node->session, setting(node, "scan_input_axes", i, rounds.scanned_count), tensor_rank(x));
        rounds.scanned[i] = lower_move_axis(builder, x, axis, 0);
    }
    scan(&rounds, "scan_input_directions");
    for (size_t i = 0; i < rounds.stacked_count; i++) {
        Value **y = &rounds.items[rounds.carried_count + i].tensor;
        if (setting(node, "scan_output_directions", i, rounds.stacked_count)) *y = lower_reverse(builder, *y, 0);
        int axis =
            checked_axis(node->session, setting(node, "scan_output_axes", i, rounds.stacked_count), tensor_rank(*y));
        *y = lower_move_axis(builder, *y, 0, axis);
    }
    node_set_items(node, rounds.items, node_output_count(node));
    return NULL;
}
