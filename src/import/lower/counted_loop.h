// Makes the most of a loop that was written as `while`: finds how many rounds it has, and what it scans and stacks.
#ifndef INGOT_IMPORT_LOWER_COUNTED_LOOP_H
#define INGOT_IMPORT_LOWER_COUNTED_LOOP_H

#include "import/lower/lower.h"
#include "ir/control_flow.h"

TensorLoop lower_while_begin(Builder *builder, Value *const *initial, size_t count);
// `starts` says whether there is a first round, and `go_on` whether another follows. Both are bools of rank 0. `next`
// holds the carried values after a round, and `results` gets them after the last.
void lower_while_end(Builder *builder, TensorLoop *loop, Value *starts, Value *go_on, Value *const *next,
                     Value **results);

// For any loop that is about to end: lowers its trips to the most that the counters in `go_on` allow, which its
// gradient needs to know.
void lower_bound_rounds(Builder *builder, TensorLoop *loop, const Value *go_on, Value *const *next);

#endif
