#include "kernel/same_code.h"

#include <string.h>

// Of a literal's middle; reading it all would take as long as writing the object.
enum { HASHED_BYTES = 4096 };

// A literal's elements are left out.
static uint64_t hash_operation(uint64_t hash, const Value *value) {
    hash = hash_word(hash_word(hash, (uintptr_t)value->type), (uint64_t)value->op->code);
    for (size_t i = 0; i < value->op->attribute_count && !value_is(value, OP_LITERAL); i++)
        hash = hash_word(hash, value->attributes[i].bits);
    return hash;
}

static uint64_t hash_code(const Function *function) {
    uint64_t hash = function->value_count;
    EACH_BLOCK (block, function)
        EACH_VALUE (value, block) hash = hash_operation(hash, value);
    return hash;
}

static bool same_uses(const Use *left, const Use *right, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (left[i].value->id != right[i].value->id || left[i].value->type != right[i].value->type) return false;
    return true;
}

static bool same_operation(const Value *left, const Value *right) {
    if (left->op != right->op || left->type != right->type || left->operand_count != right->operand_count) return false;
    if (value_is(left, OP_LITERAL)) {
        const uint8_t *bytes = left->attributes[0].data->bytes, *others = right->attributes[0].data->bytes;
        return bytes == others || !memcmp(bytes, others, type_bytes(left->type));
    }
    for (size_t i = 0; i < left->op->attribute_count; i++)
        if (left->attributes[i].bits != right->attributes[i].bits) return false;
    return true;
}

static bool same_value(const Value *left, const Value *right) {
    return left->id == right->id && same_operation(left, right) &&
           same_uses(left->operands, right->operands, left->operand_count);
}

static bool same_block(const Block *left, const Block *right) {
    const Value *other = right->first;
    EACH_VALUE (value, left) {
        if (!same_value(value, other)) return false;
        other = other->next;
    }
    for (size_t i = 0; i < left->edge_count; i++) {
        const Edge *edge = &left->edges[i], *twin = &right->edges[i];
        if (edge->target->id != twin->target->id || edge->argument_count != twin->argument_count ||
            !same_uses(edge->arguments, twin->arguments, edge->argument_count))
            return false;
    }
    return left->id == right->id && left->parameters.count == right->parameters.count;
}

// Kernels that a generator wrote in the same steps number their values alike.
static bool same_code(const void *entry, const void *key) {
    const Function *left = entry, *right = key;
    if (left->block_count != right->block_count) return false;
    const Block *other = right->first;
    EACH_BLOCK (block, left) {
        if (!same_block(block, other)) return false;
        other = other->next;
    }
    return true;
}

Function *keep_kernel_once(Table *kernels, Function *kernel) {
    uint64_t hash = hash_code(kernel);
    Function *earlier = table_find(kernels, hash, same_code, kernel);
    if (earlier)
        module_remove_function(kernel->module, kernel);
    else
        table_add(kernels, hash, kernel);
    return earlier ? earlier : kernel;
}

static uint64_t hash_known(const Value *value, size_t most_bytes) {
    uint64_t hash = hash_operation(0, value);
    if (value_is(value, OP_LITERAL)) {
        const Data *data = value->attributes[0].data;
        size_t size = data->size < most_bytes ? data->size : most_bytes;
        return hash_bytes(hash, data->bytes + (data->size - size) / 2, size);
    }
    for (size_t i = 0; i < value->operand_count; i++) hash = hash_word(hash, operand(value, i)->mark);
    return hash;
}

static bool same_known(const void *entry, const void *key) {
    const Value *left = entry, *right = key;
    for (size_t i = 0; i < left->operand_count && i < right->operand_count; i++)
        if (operand(left, i)->mark != operand(right, i)->mark) return false;
    return same_operation(left, right);
}

static bool same_type(const void *entry, const void *key) {
    return ((const Value *)entry)->type == ((const Value *)key)->type;
}

void number_known_values(Table *known, Function *function) {
    EACH_VALUE (value, function->first) {
        if (!value->known) continue;
        uint64_t hash = hash_known(value, HASHED_BYTES);
        const Value *earlier = table_find(known, hash, same_type, value);
        // Masks and sparse weights often have one middle. All but the first of those are hashed whole.
        if (earlier && !same_known(earlier, value)) {
            hash = hash_known(value, SIZE_MAX);
            earlier = table_find(known, hash, same_known, value);
        }
        value->mark = earlier ? earlier->mark : (uint32_t)known->count;
        if (!earlier) table_add(known, hash, value);
    }
}
