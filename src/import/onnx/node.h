// What a lowering sees of one ONNX node. A refusal raised meanwhile gets the file, the node and the operator in front,
// and a general remedy if it has none.
#ifndef INGOT_IMPORT_ONNX_NODE_H
#define INGOT_IMPORT_ONNX_NODE_H

#include "import/lower/lower.h"
#include "import/onnx/model.h"

// What a name stands for: a tensor or a sequence. An optional is what it holds, or else empty.
typedef struct Item {
    Value *tensor;
    Values *sequence; // its first `length`; longer sequences may share the array
    size_t length;
    bool is_empty;
} Item;

static inline bool item_exists(Item item) { return item.tensor || item.sequence; }

typedef struct Node {
    Session *session;
    Builder *builder;
    int64_t opset;
    int parameter; // from the operator's row
    // The rest is for the functions below.
    const OnnxNode *source;
    const Scope *scope;
    Item *inputs, *outputs;
    const Value **needed; // tells the walk which value had to be known and was not
} Node;

// ---- Inputs and outputs

static inline size_t node_input_count(const Node *node) { return node->source->inputs.count; }
static inline size_t node_output_count(const Node *node) { return node->source->outputs.count; }

Value *node_input(const Node *node, size_t index);
// Refuses one of a lower rank.
Value *node_input_of_rank(const Node *node, size_t index, int least_rank);
// Null if it is left out.
Value *node_optional_input(const Node *node, size_t index);
// An optional input of one element, with rank 0.
Value *node_optional_scalar(const Node *node, size_t index);

bool node_has_output(const Node *node, size_t index);
// Does nothing if the node lacks that output.
void node_set_output(const Node *node, size_t index, Value *value);

// An input of any kind, which is empty if it is left out.
Item node_item(const Node *node, size_t index);
// Sets the first `count` outputs.
void node_set_items(const Node *node, const Item *items, size_t count);

// sequence.c
Item sequence_empty(const Node *node);
Item sequence_append(const Node *node, Item item, Value *x);

// ---- Attributes. One of the wrong type is refused.

bool node_has(const Node *node, const char *name);
int64_t node_integer(const Node *node, const char *name, int64_t otherwise);
int64_t node_required_integer(const Node *node, const char *name);
double node_float(const Node *node, const char *name, double otherwise);
// Empty if it is left out.
const char *node_string(const Node *node, const char *name);
// The position of a string among `choices`, which end with null. The first is the default.
int node_choice(const Node *node, const char *name, const char *const *choices);
// The same for each of a list of strings, which is empty if it is left out.
List node_choices(const Node *node, const char *name, const char *const *choices);
// An attribute of numbers, in whichever form it has, as a tensor. Null if it is left out.
Value *node_tensor(const Node *node, const char *name);

// ---- Lists that are needed when compiling. Many moved from an attribute to an input in some opset, so these read the
// attribute `name` if the node has it, and otherwise input `index`. A list that is left out is empty, with null items.

#define NO_INPUT SIZE_MAX

typedef struct Floats {
    size_t count;
    const double *items;
} Floats;

List node_integers(const Node *node, const char *name, size_t index);
List node_required_integers(const Node *node, const char *name, size_t index);
Floats node_floats(const Node *node, const char *name, size_t index);
// Lists that must hold one number.
int64_t node_known_integer(const Node *node, const char *name, size_t index);
double node_known_float(const Node *node, const char *name, size_t index);
// A list that must hold `count` numbers from `least` to INT32_MAX, so that the product of two is in range. If it is
// empty, all are `least`.
const int64_t *node_amounts(const Node *node, const char *name, List list, int count, int64_t least);
void node_expect_count(const Node *node, const char *name, size_t count, size_t expected);

#endif
