// The front end for graphs of TensorFlow's ops. Its refusals leave the file's name to the caller.
#ifndef INGOT_IMPORT_TENSORFLOW_TENSORFLOW_H
#define INGOT_IMPORT_TENSORFLOW_TENSORFLOW_H

#include "import/inputs.h"
#include "import/tensorflow/graph.h"

// What lies between the inputs and the outputs that the user chose.
typedef struct TfPart TfPart;

const TfPart *tf_cut(const TfModel *model, const Cut *cut);

// Counts the nodes that the outputs need, in the functions that those reach too.
Survey tf_survey(const TfPart *part);

// Adds an exported tensor function.
Function *tf_lower(Module *module, const TfPart *part, Inputs inputs, const char *name);

#endif
