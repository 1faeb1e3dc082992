// Restates 64-bit integers in 32-bit words, for a target whose pointers have 4 bytes.
#ifndef INGOT_CODEGEN_WORDS_H
#define INGOT_CODEGEN_WORDS_H

#include "ir/function.h"

// Leaves no 64-bit scalar but in atomics, conversions to 16-bit floats, and lanes of vectors of more than 16 bytes.
// Those meet the others through `pair`, `low_word` and `high_word`. Returns false if there was none to begin with.
bool split_into_words(Function *function);

#endif
