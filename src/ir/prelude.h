// The functions of `prelude/`, which are the meaning of the ops that have OP_FLAG_PRELUDE, and routines for what a
// machine lacks.
#ifndef INGOT_IR_PRELUDE_H
#define INGOT_IR_PRELUDE_H

#include "ir/function.h"

// The definition of an op for f32 or f64: one block of element-wise ops on scalars, none of them a prelude op, with one
// parameter for each operand and one result. It is parsed on first use, and the module keeps it without listing it.
const Function *prelude_function(Module *module, Opcode code, Element element);

// Replaces every prelude op by its definition, at the op's own width. f16 and bf16 are computed in f32.
void expand_prelude_ops(Function *function);

// The prelude's function `@name` as a local function of the module, to which it is added on first use, with those that
// it calls. A pass from `split-aggregates` on may call one, until `select` has expanded the calls.
Function *prelude_routine(Module *module, const char *name);

#endif
