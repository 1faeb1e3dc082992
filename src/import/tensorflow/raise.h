// Raises TensorFlow 1's control flow, which is Switch, Merge and their kin, to If and While.
#ifndef INGOT_IMPORT_TENSORFLOW_RAISE_H
#define INGOT_IMPORT_TENSORFLOW_RAISE_H

#include "import/tensorflow/order.h"

// Both change the graph in place, and only what its results need.
void tf_raise_function(Session *session, TfGraph *graph);
// For a part that has its ports but no order. If its outputs are merely the graph's sinks, it loses those that are
// loose ends of a branch or a loop.
void tf_raise_part(TfPart *part, bool has_sinks);

// Whether the node passes on a result of an If or a While that the file does not have, and so gives that its name.
bool tf_ends_raised(const TfNode *node);

#endif
