// Where the matchers that `rulec` writes meet the engine.
#ifndef INGOT_REWRITE_MATCHER_H
#define INGOT_REWRITE_MATCHER_H

#include "rewrite/rewrite.h"

typedef struct Rewriter Rewriter;

struct RuleSet {
    // Applies the first rule that fits this root, and returns its name with its text after the zero byte; or null.
    const char *(*apply)(Rewriter *rewriter, Module *module, Value *root);
    bool backward; // users come before their operands
    bool generic;  // names no op of a target
    // By opcode, how far below a root the op stands in any pattern. Later opcodes stand in none.
    const uint8_t *depths;
    size_t depth_count;
};

// Whether the root may do the work of an inner node: it reads no memory, not through a form either, or it has one use
// and nothing writes between the two.
bool rewrite_can_absorb(const Value *root, const Value *node);

// The first `count` of `operands`, followed by those of `source` from `first` on.
Value *const *rewrite_join_operands(Rewriter *rewriter, Value *const *operands, size_t count, const Value *source,
                                    size_t first);

// Makes an inner node of the result.
Value *rewrite_build(Rewriter *rewriter, int code, const Type *type, Value *const *operands, size_t operand_count,
                     const Attribute *attributes);
// A result ends with one of these two: the root becomes another op, or gives way to another value.
void rewrite_change(Rewriter *rewriter, int code, Value *const *operands, size_t operand_count,
                    const Attribute *attributes);
void rewrite_replace(Rewriter *rewriter, Value *replacement);
void rewrite_swap_edges(Rewriter *rewriter);

#endif
