#include "graph_rules.h"
#include "rewrite/rewrite.h"
#include "surrogate_rules.h"
#include "tensor/passes.h"

void drop_surrogates(Function *function) {
    const Value *value = function->first->first;
    while (value && !value_is(value, OP_SURROGATE)) value = value->next;
    if (value) rewrite_function(function, &surrogate_rules);
}

void simplify_graph(Function *function) { rewrite_function(function, &graph_rules); }
