#include "ir/function.h"

Attribute attribute_list(const List *list) {
    Attribute attribute = {0};
    attribute.list = list;
    return attribute;
}

Attribute attribute_data(const Data *data) {
    Attribute attribute = {0};
    attribute.data = data;
    return attribute;
}

Attribute attribute_symbol(Symbol *symbol) {
    Attribute attribute = {0};
    attribute.symbol = symbol;
    return attribute;
}

void use_set(Use *use, Value *value) {
    if (use->value) {
        *use->link = use->next;
        if (use->next) use->next->link = use->link;
    }
    use->value = value;
    if (!value) return;
    use->next = value->uses;
    use->link = &value->uses;
    if (use->next) use->next->link = &use->next;
    value->uses = use;
}

Block *function_entry(Function *function) { return function->first ? function->first : block_create(function); }

Value *function_add_parameter(Function *function, const char *name, const Type *type) {
    ARRAY_PUSH(function->arena, &function->parameters, (Port){name, .type = type});
    return block_add_parameter(function_entry(function), type);
}

void function_add_result(Function *function, const char *name, const Type *type) {
    ARRAY_PUSH(function->arena, &function->results, (Port){name, .type = type});
}

const Type *function_result_type(const Function *function) {
    Module *module = function->module;
    const Ports *results = &function->results;
    if (results->count <= 1) return results->count ? results->items[0].type : type_void(module);
    const Type **fields = NEW_ARRAY(module->scratch, const Type *, results->count);
    for (size_t i = 0; i < results->count; i++) fields[i] = results->items[i].type;
    return type_struct(module, fields, results->count);
}

static void link_block(Block *block, Block *after) {
    Function *function = block->function;
    block->previous = after;
    block->next = after ? after->next : function->first;
    *(after ? &after->next : &function->first) = block;
    *(block->next ? &block->next->previous : &function->last) = block;
}

static void unlink_block(Block *block) {
    *(block->previous ? &block->previous->next : &block->function->first) = block->next;
    *(block->next ? &block->next->previous : &block->function->last) = block->previous;
}

Block *block_create(Function *function) {
    Block *block = NEW(function->arena, Block);
    block->function = function;
    block->id = function->block_count++;
    link_block(block, function->last);
    return block;
}

void block_move_after(Block *block, Block *after) {
    unlink_block(block);
    link_block(block, after);
}

void block_remove(Block *block) {
    block_reset_edges(block, 0);
    EACH_VALUE_BACKWARD (value, block) value_remove(value);
    for (size_t i = 0; i < block->parameters.count; i++) block->parameters.items[i]->block = NULL;
    unlink_block(block);
}

Value *block_add_parameter(Block *block, const Type *type) {
    Value *parameter = value_create(block->function, &generic_ops[OP_PARAMETER], type, NULL, 0, NULL);
    parameter->block = block;
    ARRAY_PUSH(block->function->arena, &block->parameters, parameter);
    return parameter;
}

void block_reset_edges(Block *block, size_t count) {
    for (size_t i = 0; i < block->edge_count; i++)
        for (size_t k = 0; k < block->edges[i].argument_count; k++) use_set(&block->edges[i].arguments[k], NULL);
    block->edges = NEW_ARRAY(block->function->arena, Edge, count);
    block->edge_count = (uint32_t)count;
}

void edge_add_argument(Block *source, Edge *edge, Value *argument) {
    if (edge->argument_count == edge->argument_capacity) {
        size_t expected = edge->target ? edge->target->parameters.count : 0;
        size_t capacity = expected > edge->argument_count ? expected : 2 * (size_t)edge->argument_count + 1;
        Use *moved = NEW_ARRAY(source->function->arena, Use, capacity);
        for (size_t i = 0; i < edge->argument_count; i++) {
            moved[i].user = source->last;
            use_set(&moved[i], edge->arguments[i].value);
            use_set(&edge->arguments[i], NULL);
        }
        edge->arguments = moved;
        edge->argument_capacity = (uint32_t)capacity;
    }
    Use *use = &edge->arguments[edge->argument_count++];
    use->user = source->last;
    use_set(use, argument);
}

void edge_remove_argument(Edge *edge, size_t index) {
    for (size_t i = index; i + 1 < edge->argument_count; i++)
        use_set(&edge->arguments[i], edge->arguments[i + 1].value);
    use_set(&edge->arguments[--edge->argument_count], NULL);
}

size_t edge_taken(const Value *terminator, uint64_t bits) {
    if (value_is(terminator, OP_BRANCH)) return !bits;
    const List *cases = terminator->attributes[SWITCH_CASES].list;
    int index = list_find(cases, (int64_t)bits);
    return index < 0 ? cases->count : (size_t)index;
}

bool value_update_known(Value *value) {
    bool before = value->known;
    value->known =
        value_is(value, OP_CONST) || value_is(value, OP_LITERAL) || (value_is_pure(value) && value->operand_count);
    for (size_t i = 0; i < value->operand_count && value->known; i++)
        value->known = operand(value, i) && operand(value, i)->known;
    return value->known != before;
}

// The value has room for the operands and attributes, and uses nothing.
static void define(Value *value, const Op *op, Value *const *operands, size_t operand_count,
                   const Attribute *attributes) {
    for (size_t i = 0; i < op->attribute_count; i++) value->attributes[i] = attributes[i];
    value->op = op;
    value->operand_count = (uint32_t)operand_count;
    for (size_t i = 0; i < operand_count; i++) {
        value->operands[i] = (Use){.user = value};
        use_set(&value->operands[i], operands[i]);
    }
    value_update_known(value);
}

Value *value_create(Function *function, const Op *op, const Type *type, Value *const *operands, size_t operand_count,
                    const Attribute *attributes) {
    struct {
        Value value;
        Attribute attributes[]; // and then the operands
    } *room = arena_allocate_uninitialized(
        function->arena, 1, sizeof *room + op->attribute_count * sizeof(Attribute) + operand_count * sizeof(Use));
    Value *value = &room->value;
    *value = (Value){.type = type,
                     .operands = (Use *)(room->attributes + op->attribute_count),
                     .attributes = room->attributes,
                     .id = function->value_count++};
    define(value, op, operands, operand_count, attributes);
    return value;
}

void value_insert(Value *value, Block *block, Value *before) {
    value->block = block;
    value->next = before;
    value->previous = before ? before->previous : block->last;
    *(value->previous ? &value->previous->next : &block->first) = value;
    *(before ? &before->previous : &block->last) = value;
    if (!value_has(value, OP_FLAG_TERMINATOR)) return;
    for (size_t i = 0; i < block->edge_count; i++)
        for (size_t k = 0; k < block->edges[i].argument_count; k++) block->edges[i].arguments[k].user = value;
}

void value_detach(Value *value) {
    *(value->previous ? &value->previous->next : &value->block->first) = value->next;
    *(value->next ? &value->next->previous : &value->block->last) = value->previous;
    value->block = NULL;
}

static void drop_operands(Value *value) {
    for (size_t i = 0; i < value->operand_count; i++) use_set(&value->operands[i], NULL);
}

void value_remove(Value *value) {
    drop_operands(value);
    value_detach(value);
}

void value_replace(Value *value, Value *replacement) {
    if (value == replacement) return;
    while (value->uses) use_set(value->uses, replacement);
}

void value_change(Value *value, const Op *op, Value *const *operands, size_t operand_count,
                  const Attribute *attributes) {
    drop_operands(value);
    Arena *arena = value->block->function->arena;
    if (operand_count > value->operand_count)
        value->operands = arena_allocate_uninitialized(arena, operand_count, sizeof(Use));
    if (op->attribute_count > value->op->attribute_count)
        value->attributes = arena_allocate_uninitialized(arena, op->attribute_count, sizeof *attributes);
    define(value, op, operands, operand_count, attributes);
}
