// Applies the rules of a `.rules` file, which `rulec` compiles to `NAME_rules` in `NAME_rules.h`.
#ifndef INGOT_REWRITE_REWRITE_H
#define INGOT_REWRITE_REWRITE_H

#include "ir/function.h"

typedef struct RuleSet RuleSet;

// Rewrites until no rule applies, and removes every value that is unused and removable. A set that names only generic
// ops also folds element-wise ops on `const` operands. Any other set may reuse a value that it removed, with its id.
// The engine uses each value's `mark`, and the scratch arena.
void rewrite_function(Function *function, const RuleSet *rules);

#endif
