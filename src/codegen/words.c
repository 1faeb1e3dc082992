// `words.rules` splits all that is one expression. Here is what is not: blocks' parameters, and accesses to memory.
#include "codegen/words.h"

#include "ir/builder.h"
#include "rewrite/rewrite.h"
#include "words_rules.h"

enum { WORD_BYTES = 4 };

static bool has_two_words(Element element) { return element == ELEMENT_I64 || element == ELEMENT_U64; }
static bool is_pair(const Type *type) { return type->kind == TYPE_SCALAR && has_two_words(type->element); }

static Value *build_word(Builder *builder, Value *x, size_t side) {
    return build_unary(builder, side ? OP_HIGH_WORD : OP_LOW_WORD, x);
}

static void split_parameters(Module *module, Block *block) {
    Values before = block->parameters;
    block->parameters = (Values){0};
    Builder builder = builder_before(block->first);
    for (size_t i = 0; i < before.count; i++) {
        Value *parameter = before.items[i], *words[2];
        if (!is_pair(parameter->type)) {
            ARRAY_PUSH(module->arena, &block->parameters, parameter);
            continue;
        }
        for (size_t side = 0; side < 2; side++)
            words[side] = block_add_parameter(block, type_scalar(module, ELEMENT_U32));
        value_replace(parameter, build(&builder, OP_PAIR, parameter->type, words, 2, NULL));
        parameter->block = NULL;
    }
}

static void split_arguments(Block *block, Edge *edge) {
    Edge before = *edge;
    *edge = (Edge){.target = before.target};
    Builder builder = builder_before(block->last);
    for (Use *use = before.arguments; use != before.arguments + before.argument_count; use++) {
        if (!is_pair(use->value->type))
            edge_add_argument(block, edge, use->value);
        else
            for (size_t side = 0; side < 2; side++)
                edge_add_argument(block, edge, build_word(&builder, use->value, side));
        use_set(use, NULL);
    }
}

static void split_access(Module *module, Value *access) {
    Builder builder = builder_before(access);
    Value *words[2];
    for (size_t side = 0; side < 2; side++) {
        Value *address = operand(access, 0);
        if (side != module->traits.big_endian) address = build_offset(&builder, address, WORD_BYTES);
        if (value_is(access, OP_LOAD))
            words[side] = build_load(&builder, type_scalar(module, ELEMENT_U32), address);
        else
            build_store(&builder, address, build_word(&builder, operand(access, 1), side));
    }
    if (value_is(access, OP_LOAD)) value_replace(access, build(&builder, OP_PAIR, access->type, words, 2, NULL));
    value_remove(access);
}

static bool has_pairs(const Function *function) {
    EACH_BLOCK (block, function) {
        for (size_t i = 0; i < block->parameters.count; i++)
            if (is_pair(block->parameters.items[i]->type)) return true;
        EACH_VALUE (value, block)
            if (is_pair(value->type)) return true;
    }
    return false;
}

bool split_into_words(Function *function) {
    if (!has_pairs(function)) return false;
    EACH_BLOCK (block, function) {
        if (block != function->first) split_parameters(function->module, block);
        EACH_VALUE (value, block)
            if (value_is(value, OP_LOAD) ? is_pair(value->type)
                                         : value_is(value, OP_STORE) && is_pair(operand(value, 1)->type))
                split_access(function->module, value);
        for (size_t i = 0; i < block->edge_count; i++) split_arguments(block, &block->edges[i]);
    }
    rewrite_function(function, &words_rules);
    return true;
}
