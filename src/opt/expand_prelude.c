#include "opt/passes.h"

#include "ir/prelude.h"
#include "ir/remark.h"

// A tensor function keeps its ops whole, so that they can be fused and differentiated. Soft float calls them.
void expand_prelude(Function *function) {
    if (function->stage != STAGE_SCALAR || function->module->soft_float) return;
    if (function->module->on_remark)
        EACH_BLOCK (block, function)
            EACH_VALUE (value, block)
                if (value_has(value, OP_FLAG_PRELUDE))
                    remark(value, "inlined %s from the prelude, at %s", value->op->name,
                           type_text(function->module, value->type));
    expand_prelude_ops(function);
}
