// `words.rules` splits all that is one expression. Here is what is not: blocks' parameters, and accesses to memory.
#include "codegen/words.h"

#include "codegen/parts.h"
#include "rewrite/rewrite.h"
#include "words_rules.h"

enum { WORD_BYTES = 4 };

static bool has_two_words(Element element) { return element == ELEMENT_I64 || element == ELEMENT_U64; }
static bool is_pair(const Type *type) { return type->kind == TYPE_SCALAR && has_two_words(type->element); }

static const Type *word_if_pair(Module *module, const Type *type) {
    return is_pair(type) ? type_scalar(module, ELEMENT_U32) : NULL;
}

static const Parting into_words = {word_if_pair, OP_PAIR, {OP_LOW_WORD, OP_HIGH_WORD}};

static void split_access(Module *module, Value *access) {
    Builder builder = builder_before(access);
    const Type *word = type_scalar(module, ELEMENT_U32);
    Value *words[2];
    for (size_t side = 0; side < 2; side++) {
        Value *address = operand(access, 0);
        if (side != module->traits.big_endian) address = build_offset(&builder, address, WORD_BYTES);
        if (value_is(access, OP_LOAD))
            words[side] = build_load(&builder, word, address);
        else
            build_store(&builder, address, build_part(&builder, &into_words, word, operand(access, 1), side));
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
        part_parameters(&into_words, block);
        EACH_VALUE (value, block)
            if (value_is(value, OP_LOAD) ? is_pair(value->type)
                                         : value_is(value, OP_STORE) && is_pair(operand(value, 1)->type))
                split_access(function->module, value);
        part_arguments(&into_words, block);
    }
    rewrite_function(function, &words_rules);
    return true;
}
