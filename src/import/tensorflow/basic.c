// The ops that compute nothing.
#include "import/tensorflow/variables.h"

static Value *placeholder(const TfStep *step) { session_fail(step->session, "nothing gives it a value"); }

static Value *constant(const TfStep *step) {
    const TfAttribute *value = tf_attribute(step->node, "value");
    if (!value || value->kind != TF_KIND_TENSOR) session_fail(step->session, "it has no tensor as its value");
    Walk *walk = step->scope->walk;
    Builder builder = walk_weight_builder(walk, step->builder);
    TfItem item = tf_build_tensor(&builder, value->tensor);
    if (item.tensor && !item.is_complex && !step->scope->variables->are_starting)
        item.tensor = weights_pass(walk->inputs.weights, value->tensor, step->node->name, WEIGHT_CONSTANT, item.tensor);
    tf_set_item(step, 0, item);
    return NULL;
}

enum { FIRST, ALL };

static Value *identity(const TfStep *step) {
    size_t count = step->parameter == ALL ? tf_input_count(step) : 1;
    if (count > tf_input_count(step)) session_fail(step->session, "its input is missing");
    for (size_t i = 0; i < count; i++) tf_set_item(step, i, tf_read_item(step, tf_item(step, i)));
    return NULL;
}

static Value *stop_gradient(const TfStep *step) {
    TfItem item = tf_read_item(step, tf_item(step, 0));
    if (item.tensor) item.tensor = lower_surrogate(step->builder, item.tensor, NULL);
    tf_set_item(step, 0, item);
    return NULL;
}

// Unlike `identity`, it does not read a variable.
static Value *forward(const TfStep *step) {
    for (size_t i = 0; i < tf_input_count(step); i++) tf_set_item(step, i, tf_item(step, i));
    return NULL;
}

static Value *nothing(const TfStep *step) {
    (void)step;
    return NULL;
}

const TfOperator tf_basic_operators[] = {
    {"CheckNumerics", identity, FIRST},
    {"CheckNumericsV2", identity, FIRST},
    {"Const", constant, 0},
    {"ControlTrigger", nothing, 0},
    {"DebugGradientIdentity", identity, FIRST},
    {"DeepCopy", identity, FIRST},
    {"GuaranteeConst", identity, FIRST},
    {"HostConst", constant, 0},
    {"Identity", identity, FIRST},
    {"IdentityN", identity, ALL},
    {"NoOp", nothing, 0},
    {"Placeholder", placeholder, 0},
    {"PlaceholderV2", placeholder, 0},
    {"PlaceholderWithDefault", identity, FIRST},
    {"PreventGradient", stop_gradient, 0},
    {"Print", identity, FIRST},
    {"PrintV2", nothing, 0},
    {"RefIdentity", forward, 0},
    {"Snapshot", identity, FIRST},
    {"StopGradient", stop_gradient, 0},
    {"TPUCompilationResult", nothing, 0},
    {"TPUReplicateMetadata", nothing, 0},
    {"TPUReplicatedInput", identity, FIRST},
    {"TPUReplicatedOutput", identity, FIRST},
    {"TensorArrayCloseV3", nothing, 0},
    {"XlaSharding", identity, FIRST},
    {NULL, NULL, 0},
};
