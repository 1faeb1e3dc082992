// Which of a SavedModel's variables it marks as not trainable.
#ifndef INGOT_IMPORT_TENSORFLOW_TRAINABLE_H
#define INGOT_IMPORT_TENSORFLOW_TRAINABLE_H

#include "import/protobuf.h"

typedef struct Trainables Trainables;

// In the scratch arena. `collection` is TensorFlow 1's list of trainable variables, and may be empty.
Trainables *trainables_read(Message meta_graph, Message collection);
// For the variable of that node, which is restored from `key`.
bool trainables_exclude(const Trainables *trainables, const char *node, const char *key);

#endif
