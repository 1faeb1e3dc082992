// Reads MLIR text in TensorFlow's dialects.
#ifndef INGOT_IMPORT_MLIR_MLIR_H
#define INGOT_IMPORT_MLIR_MLIR_H

#include "import/tensorflow/graph.h"

// The source's bytes must last as long as the model. A signature, if not null, is the entry function's name.
TfModel *mlir_open(Session *session, const Source *source, const char *signature);

#endif
