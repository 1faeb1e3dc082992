// Tells a file's format from its content.
#ifndef INGOT_IMPORT_FORMAT_H
#define INGOT_IMPORT_FORMAT_H

#include "import/import.h"

typedef enum Format {
    FORMAT_ONNX,
    FORMAT_IR,
    FORMAT_GRAPHDEF,    // binary or text, alone or in a MetaGraphDef
    FORMAT_SAVED_MODEL, // its `saved_model.pb` or `saved_model.pbtxt`
    FORMAT_MLIR,
    FORMAT_TFLITE,
} Format;

// Refuses any other file, and says what it is.
Format format_detect(Session *session, const Source *source);

// Which of its forms a file of one of TensorFlow's protobuf formats has.
bool format_is_text(const Source *source);
bool format_is_meta_graph(const Source *source);

#endif
