#include "opt/passes.h"

#include "ir/prelude.h"

// A tensor function keeps its ops whole, so that they can be fused and differentiated.
void expand_prelude(Function *function) {
    if (function->stage == STAGE_SCALAR) expand_prelude_ops(function);
}
