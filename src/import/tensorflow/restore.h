// Gives a SavedModel's variables their first values.
#ifndef INGOT_IMPORT_TENSORFLOW_RESTORE_H
#define INGOT_IMPORT_TENSORFLOW_RESTORE_H

#include "import/tensorflow/graph.h"
#include "import/tensorflow/trainable.h"

// Stands in for loading the model, which runs `restore` and then `initialize`. Either may be null. What `restore` would
// read from the checkpoint becomes each variable's `initial_value`, and the assignments that `initialize` would make
// become the model's initializers.
void restore_variables(TfModel *model, const Source *source, TfNode *restore, TfNode *initialize,
                       const Trainables *trainables);

#endif
