// Calls, conditionals, loops and assertions.
//
// A conditional or a loop becomes an `if` or a `loop` where its shapes stay the same. Otherwise it is folded: only the
// branch that is taken is lowered, or the body once for each round, and what steers it must be known. The variables
// that a body writes are further results of it.
#include "import/lower/counted_loop.h"
#include "import/tensorflow/lists.h"
#include "import/tensorflow/variables.h"
#include "ir/evaluate.h"

static Value *call(const TfStep *step) {
    TfBody body = tf_body(step, tf_attribute(step->node, "f"), "function");
    *step->outputs = tf_lower_body(&body, step->builder, step->inputs, tf_input_count(step));
    return NULL;
}

static bool is_true(const Value *known) { return scalar_load(ELEMENT_BOOL, evaluate_known(known), 0).bits; }

// One number is true unless it is 0, and any other tensor unless it is empty.
static Value *truth_of(const TfStep *step, Builder *builder, TfItem item) {
    Value *x = tf_read_item(step, item).tensor;
    if (!x || item.is_complex) session_fail(step->session, "the condition is %s", tf_item_text(item));
    bool is_one = !tensor_rank(x) || (x->type->element == ELEMENT_BOOL && x->type->element_count == 1);
    return is_one ? tensor_convert(builder, lower_reshape(builder, x, (Shape){0}), ELEMENT_BOOL)
                  : lower_number(builder, ELEMENT_BOOL, x->type->element_count != 0);
}

static Value *to_bool(const TfStep *step) { return truth_of(step, step->builder, tf_numbers_input(step, 0)); }

static Value *check_assertion(const TfStep *step) {
    Builder *builder = step->builder;
    Value *holds = tf_scalar_input(step, 0);
    holds = tensor_convert(builder, holds, ELEMENT_BOOL);
    if (holds->known && is_true(holds)) return NULL;
    if (holds->known && builder->block == step->scope->walk->builder.block)
        session_fail(step->session, "the assertion fails whatever the data");
    TfVariable *failed = &step->scope->variables->failed;
    Value *fails = tensor_unary(builder, OP_NOT, holds);
    tf_write_variable(step, failed, failed->value ? tensor_binary(builder, OP_OR, failed->value, fails) : fails);
    return NULL;
}

// ---- Items as the tensors in them

static Value *content(TfItem item) { return item.list ? item.list->buffer : item.tensor; }

static TfItem with_content(const TfStep *step, TfItem item, Value *x) {
    return item.list ? tf_list_with(step, item.list, x) : (TfItem){.tensor = x, .is_complex = item.is_complex};
}

// Whether only their tensors' elements differ, or one is a list that has no buffer yet.
static bool are_alike(TfItem left, TfItem right) {
    if (left.variable != right.variable || left.partition != right.partition || !left.list != !right.list ||
        !left.tensor != !right.tensor || left.is_complex != right.is_complex ||
        (left.list && left.list->length != right.list->length))
        return false;
    return !content(left) || !content(right) || content(left)->type == content(right)->type;
}

// The tensor of `item`, where it is like `other`.
static Value *content_like(Builder *builder, TfItem item, TfItem other) {
    return content(item) ? content(item) : build_bits(builder, content(other)->type, 0);
}

// Runs `work`, which builds the bodies. Returns null, or why the node must be folded.
static const char *attempt(const TfStep *step, void (*work)(void *context), void *context) {
    if (walk_must_fold(step->scope->walk)) return "one of its results does";
    size_t writes = tf_write_count(step);
    const char *obstacle = walk_attempt(step->scope->walk, work, context);
    if (obstacle) tf_take_back_writes(step, writes);
    return obstacle;
}

// ---- Conditionals

typedef struct Choice {
    const TfStep *step;
    Value *index; // a bool that is true for the first of two bodies, or else a u32; the last body takes what is left
    TfBody *bodies;
    size_t count;
} Choice;

typedef struct Arm {
    Builder builder;
    TfOutputs items;
    TfWrites writes;
    Values tensors;
} Arm;

static TfOutputs lower_arm(const Choice *choice, Builder *builder, size_t index) {
    const TfStep *step = choice->step;
    TfOutputs items = tf_lower_body(&choice->bodies[index], builder, step->inputs + 1, tf_input_count(step) - 1);
    for (size_t i = 0; i < items.count; i++) items.items[i] = tf_read_item(step, items.items[i]);
    return items;
}

// Appends to each arm's items what it leaves in the variables that either writes, and returns those.
static TfWrites append_writes(const TfStep *step, Arm *arms) {
    size_t before = tf_write_count(step);
    for (const Arm *arm = arms; arm < arms + 2; arm++)
        for (size_t i = 0; i < arm->writes.count; i++)
            tf_write_variable(step, arm->writes.items[i].variable, arm->writes.items[i].value);
    TfWrites all = tf_take_back_writes(step, before);
    for (Arm *arm = arms; arm < arms + 2; arm++) {
        for (size_t i = 0; i < arm->writes.count; i++)
            tf_write_variable(step, arm->writes.items[i].variable, arm->writes.items[i].value);
        for (size_t i = 0; i < all.count; i++)
            ARRAY_PUSH(&step->session->scratch, &arm->items, (TfItem){.tensor = all.items[i].variable->value});
        tf_take_back_writes(step, before);
    }
    return all;
}

// Halves the bodies from `first` to `end` until one is left.
static TfOutputs build_choice(const Choice *choice, Builder *builder, size_t first, size_t end) {
    if (end - first == 1) return lower_arm(choice, builder, first);
    const TfStep *step = choice->step;
    Arena *scratch = &step->session->scratch;
    size_t middle = first + (end - first) / 2, before = tf_write_count(step);
    Arm arms[2] = {0};
    for (size_t i = 0; i < 2; i++) {
        arms[i].builder = branch_begin(builder);
        arms[i].items = build_choice(choice, &arms[i].builder, i ? middle : first, i ? end : middle);
        arms[i].writes = tf_take_back_writes(step, before);
    }
    size_t count = arms[0].items.count;
    if (arms[1].items.count != count) session_fail(step->session, "its branches have different numbers of results");
    TfWrites writes = append_writes(step, arms);
    TfItem *left = arms[0].items.items, *right = arms[1].items.items;
    for (size_t i = 0; i < count + writes.count; i++) {
        if (!are_alike(left[i], right[i]))
            session_fail(step->session, "result %zu is %s in one branch and %s in another", i, tf_item_text(left[i]),
                         tf_item_text(right[i]));
        if (content(left[i]) == content(right[i])) continue;
        ARRAY_PUSH(scratch, &arms[0].tensors, content_like(&arms[0].builder, left[i], right[i]));
        ARRAY_PUSH(scratch, &arms[1].tensors, content_like(&arms[1].builder, right[i], left[i]));
    }
    Value *condition = choice->index->type->element == ELEMENT_BOOL
                           ? choice->index
                           : lower_with_number(builder, OP_LT, choice->index, (double)middle);
    Value **results = NEW_ARRAY(scratch, Value *, arms[0].tensors.count);
    tensor_if(builder, condition, (Branch){&arms[0].builder, arms[0].tensors.items},
              (Branch){&arms[1].builder, arms[1].tensors.items}, arms[0].tensors.count, results);
    for (size_t i = 0; i < count + writes.count; i++)
        if (content(left[i]) != content(right[i])) left[i] = with_content(step, left[i], *results++);
    for (size_t i = 0; i < writes.count; i++) tf_write_variable(step, writes.items[i].variable, left[count + i].tensor);
    arms[0].items.count = count;
    return arms[0].items;
}

static void build_choices(void *context) {
    const Choice *choice = context;
    *choice->step->outputs = build_choice(choice, choice->step->builder, 0, choice->count);
}

static Value *choose(Choice *choice) {
    const TfStep *step = choice->step;
    const Value *index = choice->index;
    if (index->known) {
        uint64_t bits = scalar_load(index->type->element, evaluate_known(index), 0).bits;
        size_t taken = index->type->element == ELEMENT_BOOL ? !bits
                       : bits < choice->count               ? (size_t)bits
                                                            : choice->count - 1;
        *step->outputs = lower_arm(choice, step->builder, taken);
        return NULL;
    }
    const char *obstacle = attempt(step, build_choices, choice);
    if (obstacle) walk_fail_unknown(step->scope->walk, index, obstacle);
    return NULL;
}

static Value *if_else(const TfStep *step) {
    TfBody bodies[2];
    bodies[0] = tf_body(step, tf_attribute(step->node, "then_branch"), "then_branch");
    bodies[1] = tf_body(step, tf_attribute(step->node, "else_branch"), "else_branch");
    return choose(&(Choice){step, truth_of(step, step->builder, tf_numbers_input(step, 0)), bodies, 2});
}

static Value *switch_case(const TfStep *step) {
    const TfAttribute *branches = tf_attribute(step->node, "branches");
    size_t count = branches && branches->kind == TF_KIND_LIST ? branches->list.count : 0;
    if (!count) session_fail(step->session, "it has no branches");
    TfBody *bodies = NEW_ARRAY(&step->session->scratch, TfBody, count);
    for (size_t i = 0; i < count; i++) bodies[i] = tf_body(step, &branches->list.items[i], "branch");
    Value *index = tensor_convert(step->builder, tf_scalar_input(step, 0), ELEMENT_U32);
    if (count == 1) index = lower_number(step->builder, ELEMENT_U32, 0);
    return choose(&(Choice){step, index, bodies, count});
}

// ---- Loops

// What a loop may carry: an argument, or a variable.
typedef struct Slot {
    TfItem item; // before the first round
    TfVariable *variable;
    bool is_carried;
} Slot;

typedef struct Rounds {
    const TfStep *step;
    TfBody condition, body;
    size_t count; // of arguments
    Value *starts;
    ARRAY(Slot) slots;
    Table written; // the variables among those
} Rounds;

static Value *lower_condition(const Rounds *rounds, Builder *builder, const TfItem *items) {
    TfOutputs results = tf_lower_body(&rounds->condition, builder, items, rounds->count);
    if (!results.count) session_fail(rounds->step->session, "its condition has no result");
    return truth_of(rounds->step, builder, results.items[0]);
}

// Puts the next items in the place of these, and returns whether to go on.
static Value *lower_round(const Rounds *rounds, Builder *builder, TfItem *items) {
    TfOutputs results = tf_lower_body(&rounds->body, builder, items, rounds->count);
    if (results.count != rounds->count)
        session_fail(rounds->step->session, "its body has %zu results for %zu arguments", results.count, rounds->count);
    for (size_t i = 0; i < rounds->count; i++)
        items[i] = items[i].variable ? results.items[i] : tf_read_item(rounds->step, results.items[i]);
    return lower_condition(rounds, builder, items);
}

// Carries from now on what the round has changed. False if all of that is carried already.
static bool widen(Rounds *rounds, const TfItem *next, const TfWrites *writes) {
    const TfStep *step = rounds->step;
    bool is_wider = false;
    for (size_t i = 0; i < rounds->slots.count; i++) {
        Slot *slot = &rounds->slots.items[i];
        if (!are_alike(slot->item, next[i]))
            session_fail(step->session, "carried value %zu changes from %s to %s", i, tf_item_text(slot->item),
                         tf_item_text(next[i]));
        if (slot->is_carried || content(slot->item) == content(next[i])) continue;
        slot->item = with_content(step, slot->item, content_like(step->builder, slot->item, next[i]));
        slot->is_carried = is_wider = true;
    }
    for (const TfWrite *write = writes->items; write != writes->items + writes->count; write++) {
        if (map_get(&rounds->written, &write->variable, sizeof(void *))) continue;
        map_set(&rounds->written, &write->variable, sizeof(void *), rounds);
        ARRAY_PUSH(&step->session->scratch, &rounds->slots,
                   (Slot){{.tensor = write->variable->value}, write->variable, true});
        is_wider = true;
    }
    return is_wider;
}

// False if the body turns out to change more than the loop carries.
static bool build_loop_once(Rounds *rounds) {
    const TfStep *step = rounds->step;
    Arena *scratch = &step->session->scratch;
    size_t count = rounds->slots.count, before = tf_write_count(step);
    const Slot *slots = rounds->slots.items;
    Values tensors = {0};
    for (size_t i = 0; i < count; i++)
        if (slots[i].is_carried) ARRAY_PUSH(scratch, &tensors, content(slots[i].item));
    TensorLoop loop = lower_while_begin(step->builder, tensors.items, tensors.count);
    TfItem *items = NEW_ARRAY(scratch, TfItem, count);
    for (size_t i = 0, k = 0; i < count; i++) {
        items[i] = slots[i].is_carried ? with_content(step, slots[i].item, loop.carried[k++]) : slots[i].item;
        if (slots[i].variable) tf_write_variable(step, slots[i].variable, items[i].tensor);
    }
    Value *go_on = lower_round(rounds, &loop.body, items);
    // Unrolled, a single round fuses with what is around it.
    if (rounds->starts->known && go_on->known && !is_true(go_on)) session_fail(step->session, "it has one round");
    for (size_t i = rounds->count; i < count; i++) items[i].tensor = slots[i].variable->value;
    TfWrites writes = tf_take_back_writes(step, before);
    if (widen(rounds, items, &writes)) return false;

    for (size_t i = 0, k = 0; i < count; i++)
        if (slots[i].is_carried) tensors.items[k++] = content_like(&loop.body, items[i], slots[i].item);
    Value **results = NEW_ARRAY(scratch, Value *, tensors.count);
    lower_while_end(step->builder, &loop, rounds->starts, go_on, tensors.items, results);
    for (size_t i = 0; i < count; i++) {
        TfItem item = slots[i].is_carried ? with_content(step, slots[i].item, *results++) : slots[i].item;
        if (slots[i].variable)
            tf_write_variable(step, slots[i].variable, item.tensor);
        else
            tf_set_item(step, i, item);
    }
    return true;
}

// Starts from carrying nothing, so what no round changes stays outside, and known if it was.
static void build_loop(void *context) {
    Rounds rounds = *(const Rounds *)context;
    const TfStep *step = rounds.step;
    Walk *walk = step->scope->walk;
    rounds.written.arena = &step->session->scratch;
    for (size_t i = 0; i < rounds.count; i++)
        ARRAY_PUSH(&step->session->scratch, &rounds.slots, (Slot){.item = step->inputs[i]});
    for (size_t bodies = walk->module->functions.count; !build_loop_once(&rounds);) walk_drop_bodies(walk, bodies);
}

static void unroll(const Rounds *rounds, const char *reason) {
    const TfStep *step = rounds->step;
    Value *go_on = rounds->starts;
    for (int64_t round = 0; !go_on->known || is_true(go_on); round++) {
        if (!go_on->known) walk_fail_unknown(step->scope->walk, go_on, reason);
        walk_check_rounds(step->session, round, reason);
        go_on = lower_round(rounds, step->builder, step->inputs);
    }
    *step->outputs = (TfOutputs){step->inputs, rounds->count, rounds->count};
}

static Value *while_loop(const TfStep *step) {
    Rounds rounds = {step, .count = tf_input_count(step)};
    rounds.condition = tf_body(step, tf_attribute(step->node, "cond"), "condition");
    rounds.body = tf_body(step, tf_attribute(step->node, "body"), "body");
    rounds.starts = lower_condition(&rounds, step->builder, step->inputs);
    const char *obstacle = rounds.starts->known && !is_true(rounds.starts) ? "" : attempt(step, build_loop, &rounds);
    if (obstacle) unroll(&rounds, obstacle);
    return NULL;
}

const TfOperator tf_control_operators[] = {
    {"Assert", check_assertion, 0},
    {"Case", switch_case, 0},
    {"If", if_else, 0},
    {"PartitionedCall", call, 0},
    {"StatefulPartitionedCall", call, 0},
    {"StatelessCase", switch_case, 0},
    {"StatelessIf", if_else, 0},
    {"StatelessWhile", while_loop, 0},
    {"ToBool", to_bool, 0},
    {"While", while_loop, 0},
    {NULL, NULL, 0},
};
