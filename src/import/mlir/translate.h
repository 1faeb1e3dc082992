// Turns a function's operations into a graph.
#ifndef INGOT_IMPORT_MLIR_TRANSLATE_H
#define INGOT_IMPORT_MLIR_TRANSLATE_H

#include "import/mlir/syntax.h"

// Refuses a symbol that is no function with a body.
const MlirRegion *mlir_body(const MlirSymbol *symbol);
// Adds the function to `graph`, with `arguments` for its own. A sequential graph stays so.
void mlir_translate(const MlirSymbol *symbol, TfGraph *graph, const TfEdge *arguments);
// Suits `TfFunction.read`.
TfGraph *mlir_read_function(const TfFunction *function);

// Gives a node `dtype` and `shape`.
void mlir_declare(Session *session, TfNode *node, MlirType type);
TfEdge mlir_add_parameter(Session *session, TfGraph *graph, const char *name, MlirType type);
// Restores the attributes that MLIR leaves out because types imply them.
void mlir_derive_attributes(Session *session, const MlirOperation *operation, TfNode *node);

#endif
