// A TensorList or a TensorArray: a buffer with a row for each element, and a length that is known when compiling.
#ifndef INGOT_IMPORT_TENSORFLOW_LISTS_H
#define INGOT_IMPORT_TENSORFLOW_LISTS_H

#include "import/tensorflow/node.h"

typedef struct TfList {
    int64_t length;
    Value *buffer; // null until an element is written, and all are zero so far
    Element element;
    TfShape shape; // of an element, as declared
    bool grows;    // when it is written beyond its end
} TfList;

// The same list with another buffer, and so perhaps another length.
TfItem tf_list_with(const TfStep *step, const TfList *list, Value *buffer);

#endif
