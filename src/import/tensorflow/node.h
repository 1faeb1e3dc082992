// What a lowering sees of one node. A refusal raised meanwhile gets the file, the node and the operator in front, and a
// general remedy if it has none.
#ifndef INGOT_IMPORT_TENSORFLOW_NODE_H
#define INGOT_IMPORT_TENSORFLOW_NODE_H

#include "import/lower/lower.h"
#include "import/tensorflow/graph.h"

// What an edge carries. Only tensors outlive the walk.
typedef struct TfItem {
    Value *tensor;
    bool is_complex; // the tensor has one more axis, for the real and the imaginary part
    struct TfVariable *variable;
    const struct TfVariable *shared; // the reference whose memory a copy still shares, or null
    const struct TfList *list;
    const struct TfPartition *partition;
} TfItem;

typedef struct TfStep {
    Session *session;
    Builder *builder;
    const TfNode *node;
    int parameter; // from the operator's row
    // The rest is for the functions below, and for the ops that have graphs or state.
    struct TfScope *scope;
    TfItem *inputs;
    struct TfOutputs *outputs;
} TfStep;

// Returns the node's first output, and sets any others. Or it sets them all, and returns null.
typedef Value *TfLowering(const TfStep *step);

typedef struct TfOperator {
    const char *name;
    TfLowering *lower;
    int parameter;
} TfOperator;

// ---- Inputs and outputs

static inline size_t tf_input_count(const TfStep *step) { return step->node->inputs.count; }

// A tensor that is not complex.
Value *tf_input(const TfStep *step, size_t index);
// Refuses one whose rank is not from `least` to `most`.
Value *tf_input_of_rank(const TfStep *step, size_t index, int least, int most);
// Null if it is left out.
Value *tf_optional_input(const TfStep *step, size_t index);
// An input of one element, with rank 0.
Value *tf_scalar_input(const TfStep *step, size_t index);
// A tensor that may be complex.
TfItem tf_numbers_input(const TfStep *step, size_t index);

// An input of any kind, as it is. It is empty if it is left out or holds strings.
TfItem tf_item(const TfStep *step, size_t index);
// The value that a reference to a variable stands for now, and any other item itself.
TfItem tf_read_item(const TfStep *step, TfItem item);
// For messages.
const char *tf_item_text(TfItem item);

void tf_set_output(const TfStep *step, size_t index, Value *value);
void tf_set_item(const TfStep *step, size_t index, TfItem item);

// ---- Inputs that are needed when compiling. `name` is for messages.

List tf_known_integers(const TfStep *step, size_t index, const char *name);
// These refuse an input that does not have one element.
int64_t tf_known_integer(const TfStep *step, size_t index, const char *name);
double tf_known_real(const TfStep *step, size_t index, const char *name);
// Any tensor's elements, in the host's byte order.
const void *tf_known_elements(const TfStep *step, const Value *x, const char *name);

// ---- Attributes. One of the wrong kind is refused, and a list or a text that is left out is empty.

static inline bool tf_has(const TfStep *step, const char *name) { return tf_attribute(step->node, name); }
int64_t tf_integer(const TfStep *step, const char *name, int64_t otherwise);
// Takes an integer too.
double tf_real(const TfStep *step, const char *name, double otherwise);
const char *tf_text(const TfStep *step, const char *name);
// The position of a text among `choices`, which end with null. The first is the default.
int tf_choice(const TfStep *step, const char *name, const char *const *choices);
List tf_integers(const TfStep *step, const char *name);
const double *tf_reals(const TfStep *step, const char *name, size_t *count);
TfType tf_type(const TfStep *step, const char *name, TfType otherwise);
// The same, refusing a type that has no element.
Element tf_element(const TfStep *step, const char *name, TfType otherwise);
// Of unknown rank if it is left out.
TfShape tf_shape(const TfStep *step, const char *name);

// A literal, or a repeated number.
TfItem tf_build_tensor(Builder *builder, const TfTensor *tensor);

#endif
