// The table of TensorFlow's ops, and what is known of an op without lowering it.
#ifndef INGOT_IMPORT_TENSORFLOW_OPERATORS_H
#define INGOT_IMPORT_TENSORFLOW_OPERATORS_H

#include "import/tensorflow/node.h"

// TensorFlow's rows and those of the model's format, by name, in the session's arena.
Table tf_operator_table(const TfModel *model);

static inline const char *tf_kind(const TfNode *node) { return node->kind ? node->kind : node->op; }

// Spaces part the `words`. One that ends in `*` stands for all that start like it.
bool tf_is_among(const char *op, const char *words);

// A function refers to an output by name. Finds where the outputs of that name start, unless the op lacks it.
bool tf_output_position(const char *op, Data name, size_t *position);
bool tf_is_placeholder(const TfNode *node);
// Whether the op, supported or not, writes the variable that is its first input.
bool tf_writes_variable(const char *op);
// Whether a node of this op matters even if nothing reads its outputs.
bool tf_has_effect(const char *op);
// Whether the op serves training, saving or logging, so that it gives no output of the model.
bool tf_is_housekeeping(const char *op);
// How many of its first inputs a node needs. The others are only for messages.
size_t tf_read_count(const TfNode *node);
// The type of an output where no attribute but `T` says it. TF_UNKNOWN if it is `T`.
TfType tf_fixed_type(const char *op, size_t output);
// Why a whole kind of op is unsupported, or null.
const char *tf_obstacle(const char *op);

#endif
