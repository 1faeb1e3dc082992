// The API's reader of single tensors.
#include "driver/error.h"
#include "driver/port.h"
#include "import/onnx/tensor.h"
#include "import/wording.h"
#include "ir/evaluate.h"

struct ingot_tensor {
    Session *session;
    const ingot_port *port;
    const void *elements; // in the session's scratch arena, or in the mapped file
};

typedef struct Reading {
    Session *session;
    Source source;
    ingot_tensor *tensor;
} Reading;

static void decode_tensor(void *context) {
    Reading *reading = context;
    Module *module = module_create(reading->session);
    Builder builder = builder_at_end(function_entry(module_add_function(module, "tensor", LINKAGE_LOCAL)));
    Message message = protobuf_open(reading->session, &reading->source);
    const Value *value = onnx_unpacked(onnx_build_tensor(&builder, message));
    Port port = {arena_copy_string(module->arena, onnx_tensor_name(message)), .type = value->type};

    ingot_tensor *tensor = NEW(module->arena, ingot_tensor);
    tensor->session = reading->session;
    tensor->port = ports_from_ir(module->arena, &(Ports){.items = &port, .count = 1}).items;
    tensor->elements = evaluate_known(value);
    reading->tensor = tensor;
}

static void *read_tensor(Session *session, const void *path) {
    Reading reading = {session, source_open(session, path), NULL};
    if (!session_attempt(session, decode_tensor, &reading)) fail_again_at(session, path);
    return reading.tensor;
}

ingot_error *ingot_tensor_from_onnx_file(const char *path, ingot_tensor **tensor) {
    ingot_error *error;
    *tensor = create_handle(read_tensor, path, &error);
    return error;
}

const ingot_port *ingot_tensor_port(const ingot_tensor *tensor) { return tensor->port; }
const void *ingot_tensor_elements(const ingot_tensor *tensor) { return tensor->elements; }

void ingot_tensor_free(ingot_tensor *tensor) {
    if (tensor) session_destroy(tensor->session);
}
