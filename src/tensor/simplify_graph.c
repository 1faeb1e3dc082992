#include "graph_rules.h"
#include "rewrite/rewrite.h"
#include "tensor/passes.h"

void simplify_graph(Function *function) { rewrite_function(function, &graph_rules); }
