// Calls and conditionals.
#include "import/tensorflow/walk.h"

static Value *call(const TfStep *step) {
    TfBody body = tf_body(step, tf_attribute(step->node, "f"), "function");
    *step->outputs = tf_lower_body(&body, step->builder, step->inputs, tf_input_count(step));
    return NULL;
}

const TfOperator tf_control_operators[] = {
    {"PartitionedCall", call, 0},
    {"StatefulPartitionedCall", call, 0},
    {NULL, NULL, 0},
};
