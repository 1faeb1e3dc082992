// A walk with its own stack puts the values that are needed in order and counts their readers. They are then computed
// in buffers that go back to a pool after their last reader, so a long chain touches little more memory than one step.
// The work is in proportion to those values alone, whatever the size of their function.
#include "ir/evaluate.h"

#include "base/integer.h"
#include "ir/control_flow.h"
#include "ir/control_flow_reference.h"
#include "ir/interpreter.h"
#include "ir/remark.h"

#include <limits.h>
#include <math.h>

typedef struct Storage Storage;
struct Storage {
    void *bytes;
    int order;      // the size is two to this power; pages that a smaller tensor never touches cost nothing
    size_t readers; // reads that are still to come
    Storage *next;  // in the pool
};

typedef struct Node Node;
struct Node {
    const Value *value;
    Node **operands;
    size_t operands_seen, readers;
    const void *elements;
    Storage *storage; // null if the elements are a literal's or an argument's
};

typedef ARRAY(Node *) Nodes;

typedef struct Evaluation {
    Module *module;
    Table nodes;
    Nodes order, path;
    const Value *latest; // to have been computed, or to have failed
    Storage *pool[sizeof(size_t) * CHAR_BIT];
} Evaluation;

// ---- Order

static bool is_node_of(const void *entry, const void *key) { return ((const Node *)entry)->value == key; }

static Node *node_of(Evaluation *evaluation, const Value *value) {
    uint64_t hash = hash_word(0, value->id);
    Node *node = table_find(&evaluation->nodes, hash, is_node_of, value);
    if (node) return node;
    Arena *scratch = evaluation->module->scratch;
    node = NEW(scratch, Node);
    *node = (Node){.value = value, .operands = NEW_ARRAY(scratch, Node *, value->operand_count)};
    table_add(&evaluation->nodes, hash, node);
    return node;
}

static Node *add_reader(Evaluation *evaluation, const Value *value) {
    Node *node = node_of(evaluation, value);
    if (!node->readers++ && !node->elements) ARRAY_PUSH(evaluation->module->scratch, &evaluation->path, node);
    return node;
}

// The root's reader never comes, so its elements stay.
static Node *add_root(Evaluation *evaluation, const Value *value) {
    Node *root = add_reader(evaluation, value);
    while (evaluation->path.count) {
        Node *node = ARRAY_LAST(&evaluation->path);
        size_t next = node->operands_seen++;
        if (next < node->value->operand_count)
            node->operands[next] = add_reader(evaluation, operand(node->value, next));
        else
            ARRAY_PUSH(evaluation->module->scratch, &evaluation->order, ARRAY_POP(&evaluation->path));
    }
    return root;
}

// ---- Storage

static uint64_t tensor_bytes(const Type *type) { return (uint64_t)type->element_count * element_bytes(type->element); }

// The several results of an op follow each other in one storage.
static uint64_t result_offset(const Type *type, size_t index) {
    uint64_t offset = 0;
    for (size_t i = 0; i < index; i++)
        offset += (uint64_t)round_up((int64_t)tensor_bytes(type->fields[i]), sizeof(double));
    return offset;
}

static uint64_t storage_bytes(const Type *type) {
    return type->kind == TYPE_STRUCT ? result_offset(type, type->field_count) : tensor_bytes(type);
}

static Storage *acquire(Evaluation *evaluation, const Type *type) {
    uint64_t size = storage_bytes(type);
    if (size > SIZE_MAX / 4) session_fail_out_of_memory(evaluation->module->session);
    int order = 0;
    while (UINT64_C(1) << order < size) order++;
    Storage *storage = evaluation->pool[order];
    if (storage) {
        evaluation->pool[order] = storage->next;
        return storage;
    }
    Arena *scratch = evaluation->module->scratch;
    storage = NEW(scratch, Storage);
    *storage = (Storage){.bytes = arena_allocate_uninitialized(scratch, 1, (size_t)1 << order), .order = order};
    return storage;
}

static void release(Evaluation *evaluation, Storage *storage) {
    if (!storage || --storage->readers) return;
    storage->next = evaluation->pool[storage->order];
    evaluation->pool[storage->order] = storage;
}

// An element-wise op overwrites an operand that nothing else will read.
static Storage *storage_for(Evaluation *evaluation, const Node *node) {
    const Value *value = node->value;
    for (size_t i = 0; i < value->operand_count && value_has(value, OP_FLAG_ELEMENTWISE); i++) {
        Storage *storage = node->operands[i]->storage;
        if (storage && storage->readers == 1 && storage->bytes == node->operands[i]->elements &&
            type_bytes(operand(value, i)->type) == type_bytes(value->type))
            return storage;
    }
    return acquire(evaluation, value->type);
}

// ---- Cost

int64_t evaluation_steps(const Value *value) {
    enum { PRELUDE_STEPS = 32 };
    int64_t count = value->type->element_count, terms = 1;
    if (!count) return 0;
    switch (value->op->code) {
    case OP_LITERAL: return count / 16; // at worst one copy, to change its byte order
    case OP_SCATTER: return count + operand(value, 2)->type->element_count;
    case OP_SORT: return count + PRELUDE_STEPS * operand(value, 0)->type->element_count;
    case OP_REDUCE: return count + operand(value, 0)->type->element_count;
    case OP_WINDOW:
        for (size_t i = 0; i < value->attributes[WINDOW_SIZES].list->count; i++)
            terms = multiply_saturating(terms, value->attributes[WINDOW_SIZES].list->items[i]);
        break;
    case OP_MATMUL: terms += type_dimension(operand(value, 0)->type, type_rank(value->type) - 1); break;
    case OP_CONV: terms += operand(value, 1)->type->element_count / type_dimension(value->type, 1); break;
    default: terms = value_has(value, OP_FLAG_PRELUDE) ? PRELUDE_STEPS : 1;
    }
    return smaller(multiply_saturating(count, terms), INT64_MAX / 4);
}

// All is paid for before anything is computed. The bodies of control flow pay as they run.
static void pay(const Evaluation *evaluation) {
    enum { STEPS_PER_VALUE = 256 };
    Session *session = evaluation->module->session;
    budget_spend_work(session, STEPS_PER_VALUE);
    for (size_t i = 0; i < evaluation->order.count; i++) {
        const Value *value = evaluation->order.items[i]->value;
        int64_t bytes = (int64_t)storage_bytes(value->type);
        bool is_free = value_is(value, OP_LITERAL) || value_is(value, OP_RESHAPE) || value_is(value, OP_FIELD);
        if (!is_free) budget_check_constant(session, bytes);
        int64_t steps = is_free ? 0 : is_control_flow(value->op) ? bytes : evaluation_steps(value);
        budget_spend_work(session, STEPS_PER_VALUE + value->operand_count + steps);
    }
}

// ---- Computing

static ModelStatus compute(Evaluation *evaluation, Node *node) {
    Module *module = evaluation->module;
    const Value *value = evaluation->latest = node->value;
    if (value_is(value, OP_LITERAL) && !HOST_IS_BIG_ENDIAN) {
        node->elements = value->attributes[0].data->bytes;
    } else if (value_is(value, OP_RESHAPE) || value_is(value, OP_FIELD)) {
        size_t field = value_is(value, OP_FIELD) ? (size_t)value->attributes[FIELD_INDEX].integer : 0;
        node->elements = (const char *)node->operands[0]->elements + result_offset(operand(value, 0)->type, field);
        node->storage = node->operands[0]->storage;
    } else {
        node->storage = storage_for(evaluation, node);
        node->elements = node->storage->bytes;
        const void **operands = NEW_ARRAY(module->scratch, const void *, value->operand_count);
        for (size_t i = 0; i < value->operand_count; i++) operands[i] = node->operands[i]->elements;
        void **results = NEW_ARRAY(module->scratch, void *, value->type->field_count);
        for (size_t i = 0; i < value->type->field_count; i++)
            results[i] = (char *)node->storage->bytes + result_offset(value->type, i);
        ModelStatus status = is_control_flow(value->op)
                                 ? control_flow_compute(value, operands, results)
                                 : interpret_value(module, value, operands, node->storage->bytes);
        if (status != MODEL_OK) return status;
    }
    if (node->storage) node->storage->readers += node->readers;
    for (size_t i = 0; i < value->operand_count; i++) release(evaluation, node->operands[i]->storage);
    return MODEL_OK;
}

static ModelStatus compute_all(Evaluation *evaluation) {
    pay(evaluation);
    ModelStatus status = MODEL_OK;
    for (size_t i = 0; i < evaluation->order.count && status == MODEL_OK; i++)
        status = compute(evaluation, evaluation->order.items[i]);
    return status;
}

static _Noreturn void refuse_index(Module *module, const Value *value) {
    Buffer place = {.arena = module->scratch};
    if (value->origin) {
        describe_origin(&place, value->origin);
        buffer_append_string(&place, ": ");
    }
    session_fail(module->session, "%sa constant index is out of range for %s", buffer_string(&place),
                 type_text(module, operand(value, 0)->type));
}

const void *evaluate_known_unaligned(const Value *value) {
    Module *module = value->block->function->module;
    if (!value->known) session_fail_internal(module->session, "'%s' is evaluated but not known", value->op->name);
    Evaluation evaluation = {.module = module, .nodes = {.arena = module->scratch}};
    const Node *root = add_root(&evaluation, value);
    if (compute_all(&evaluation) != MODEL_OK) refuse_index(module, evaluation.latest);
    return root->elements;
}

const void *evaluate_known(const Value *value) {
    const void *elements = evaluate_known_unaligned(value);
    if ((uintptr_t)elements % element_bytes(value->type->element) == 0) return elements;
    return arena_copy(value->block->function->module->scratch, elements, type_bytes(value->type), 1);
}

ModelStatus evaluate_values(const Function *function, const void *const *arguments, Values values,
                            const void **results) {
    Module *module = function->module;
    Evaluation evaluation = {.module = module, .nodes = {.arena = module->scratch}};
    const Block *block = function->first;
    // An empty argument may be null, which would pass for a value that is still to be computed.
    for (size_t i = 0; i < block->parameters.count; i++)
        node_of(&evaluation, block->parameters.items[i])->elements = arguments[i] ? arguments[i] : "";
    for (size_t i = 0; i < values.count; i++) add_root(&evaluation, values.items[i]);
    ModelStatus status = compute_all(&evaluation);
    for (size_t i = 0; i < values.count && status == MODEL_OK; i++)
        results[i] = node_of(&evaluation, values.items[i])->elements;
    return status;
}

ModelStatus evaluate_function(const Function *function, const void *const *arguments, const void **results) {
    const Value *end = function->first->last;
    Values returned = {0};
    for (size_t i = 0; i < end->operand_count; i++) ARRAY_PUSH(function->module->scratch, &returned, operand(end, i));
    return evaluate_values(function, arguments, returned, results);
}

uint64_t evaluate_lane(const Value *value, const uint64_t *operands) {
    uint64_t cells[MAX_LANE_OPERANDS], result = 0;
    const void *elements[MAX_LANE_OPERANDS];
    for (size_t i = 0; i < value->operand_count; i++) {
        scalar_store(&cells[i], 0, (Scalar){operand(value, i)->type->element, operands[i]});
        elements[i] = &cells[i];
    }
    value->op->evaluate(value, elements, &result, 1);
    return scalar_load(value->type->element, &result, 0).bits;
}

Scalar combine_identity(Opcode combine, Element element) {
    switch (combine) {
    case OP_MUL: return scalar_from_integer(element, 1);
    case OP_AND: return scalar_from_integer(element, -1);
    // Converting an infinity to an integer saturates.
    case OP_MIN: return scalar_from_double(element, INFINITY);
    case OP_MAX: return scalar_from_double(element, -INFINITY);
    default: return scalar_from_integer(element, 0);
    }
}
