// Cuts a model's graph at tensors that the user names.
#ifndef INGOT_IMPORT_ONNX_CUT_H
#define INGOT_IMPORT_ONNX_CUT_H

#include "import/onnx/model.h"

// The part of the model that computes the cut's outputs from its inputs and from whichever of the model's own it needs.
const OnnxModel *onnx_cut(Session *session, const OnnxModel *model, const Cut *cut);

#endif
