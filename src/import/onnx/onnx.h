// The ONNX front end. Its refusals leave the file's name to the caller.
#ifndef INGOT_IMPORT_ONNX_ONNX_H
#define INGOT_IMPORT_ONNX_ONNX_H

#include "import/inputs.h"
#include "import/onnx/model.h"

// Counts only the nodes that the outputs need. The result is in the session's arena.
Survey onnx_survey(Session *session, const OnnxModel *model);

// Adds an exported tensor function.
Function *onnx_lower(Module *module, const OnnxModel *model, Inputs inputs, const char *name);

#endif
