// Reads a SavedModel: one signature of its graph, with the variables from the checkpoint beside it.
#ifndef INGOT_IMPORT_TENSORFLOW_SAVED_MODEL_H
#define INGOT_IMPORT_TENSORFLOW_SAVED_MODEL_H

#include "import/tensorflow/graph.h"

// `source` is saved_model.pb or saved_model.pbtxt. A null signature is `serving_default`, or the only one.
TfModel *saved_model_open(Session *session, const Source *source, const char *signature);

#endif
