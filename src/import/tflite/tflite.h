// Reads a TFLite file as a graph of TensorFlow's ops.
#ifndef INGOT_IMPORT_TFLITE_TFLITE_H
#define INGOT_IMPORT_TFLITE_TFLITE_H

#include "import/tensorflow/graph.h"

// Without a signature, the model is the first subgraph.
TfModel *tflite_open(Session *session, const Source *source, const char *signature);

#endif
