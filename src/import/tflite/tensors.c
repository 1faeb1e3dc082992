// A subgraph's tensors: their types, quantization and contents.
#include "import/tflite/reader.h"

#include "base/integer.h"
#include "import/wording.h"

#include <float.h>

enum {
    TENSOR_SHAPE,
    TENSOR_TYPE,
    TENSOR_BUFFER,
    TENSOR_NAME,
    TENSOR_QUANTIZATION,
    TENSOR_IS_VARIABLE,
    TENSOR_SPARSITY,
    TENSOR_SHAPE_SIGNATURE,
    TENSOR_EXTERNAL_BUFFER = 10,
};
enum { QUANTIZATION_SCALE = 2, QUANTIZATION_ZERO_POINT, QUANTIZATION_DETAILS_TYPE, QUANTIZATION_DIMENSION = 6 };
enum { BUFFER_DATA, BUFFER_OFFSET, BUFFER_SIZE };

typedef struct LiteType {
    TfType type;
    unsigned bits; // 0 if they vary
} LiteType;

static LiteType stored_type(FlatTable tensor) {
    static const LiteType types[] = {{TF_FLOAT, 32},     {TF_HALF, 16},    {TF_INT32, 32},   {TF_UINT8, 8},
                                     {TF_INT64, 64},     {TF_STRING, 0},   {TF_BOOL, 8},     {TF_INT16, 16},
                                     {TF_COMPLEX64, 64}, {TF_INT8, 8},     {TF_DOUBLE, 64},  {TF_COMPLEX128, 128},
                                     {TF_UINT64, 64},    {TF_RESOURCE, 0}, {TF_VARIANT, 0},  {TF_UINT32, 32},
                                     {TF_UINT16, 16},    {TF_INT8, 4},     {TF_BFLOAT16, 16}};
    uint64_t number = (uint64_t)flat_integer(tensor, TENSOR_TYPE, 1, 0);
    return number < COUNT_OF(types) ? types[number] : (LiteType){TF_UNKNOWN, 0};
}

void lite_fail_damaged(Session *session, const char *name, const char *cause) {
    session_fail(session, "tensor '%s' %s\nDownload or export the model again.", printable(session, name), cause);
}

static TfShape read_shape(const LiteTensor *tensor, size_t field, int64_t least) {
    Session *session = tensor->table.file->session;
    FlatVector sizes = flat_vector(tensor->table, field, 4);
    if (sizes.count > MAX_RANK)
        session_fail(session, "tensor '%s' has %zu axes, and the limit is %d\nMerge some of them.",
                     printable(session, tensor->name), sizes.count, MAX_RANK);
    TfShape shape = {(int)sizes.count, flat_integers(sizes)};
    for (int axis = 0; axis < shape.rank; axis++)
        if (shape.sizes[axis] < least) lite_fail_damaged(session, tensor->name, "has a negative size");
    return shape;
}

// Stops growing far above what a file can hold.
static uint64_t element_count(TfShape shape) {
    const uint64_t most = UINT64_C(1) << 48;
    uint64_t count = 1;
    for (int axis = 0; axis < shape.rank; axis++) {
        uint64_t size = (uint64_t)shape.sizes[axis];
        count = size && count > most / size ? most : count * size;
    }
    return count;
}

static Quantization read_quantization(Session *session, const LiteTensor *tensor) {
    TfType type = stored_type(tensor->table).type;
    FlatTable table = flat_table(tensor->table, TENSOR_QUANTIZATION);
    if (flat_integer(table, QUANTIZATION_DETAILS_TYPE, 1, 0))
        session_fail(session,
                     "tensor '%s' is quantized in blocks or by a custom scheme\nConvert the model with a scale for "
                     "each tensor or each channel.",
                     printable(session, tensor->name));
    FlatVector scales = flat_vector(table, QUANTIZATION_SCALE, 4),
               zeros = flat_vector(table, QUANTIZATION_ZERO_POINT, 8);
    Element element;
    if (!tf_type_element(type, &element) || element_is_float(element) || type == TF_BOOL || !scales.count ||
        (scales.count == 1 && flat_real_at(scales, 0) == 0))
        return (Quantization){.type = type};

    // Old converters gave a bias the axis of its weights.
    int64_t axis = scales.count > 1 && tensor->shape.rank > 1 ? flat_integer(table, QUANTIZATION_DIMENSION, 4, 0) : 0;
    if (scales.count > 1 &&
        (axis < 0 || axis >= tensor->shape.rank || (size_t)tensor->shape.sizes[axis] != scales.count))
        lite_fail_damaged(session, tensor->name, "does not have one scale for each channel");
    float *scale = NEW_ARRAY(&session->arena, float, scales.count);
    int64_t *zero = NEW_ARRAY(&session->arena, int64_t, scales.count);
    int64_t span = INT64_C(1) << smaller(element_bits(element), 32),
            lowest = element_is_signed(element) ? -span / 2 : 0;
    for (size_t i = 0; i < scales.count; i++) {
        scale[i] = flat_real_at(scales, i);
        zero[i] = zeros.count ? flat_integer_at(zeros, zeros.count == 1 ? 0 : i) : 0;
        if (!(scale[i] >= 0 && scale[i] <= FLT_MAX) || zero[i] < lowest || zero[i] >= lowest + span)
            lite_fail_damaged(session, tensor->name, "has a scale or a zero point that is out of range");
    }
    return (Quantization){type, scales.count, (int)axis, scale, zero};
}

LiteTensor lite_read_tensor(const LiteGraph *graph, FlatTable table, size_t index) {
    LiteTensor tensor = {.table = table,
                         .name = flat_string(table, TENSOR_NAME),
                         .is_variable = flat_integer(table, TENSOR_IS_VARIABLE, 1, 0)};
    if (!*tensor.name) tensor.name = arena_format(&graph->session->arena, "tensor_%zu", index);
    tensor.shape = read_shape(&tensor, TENSOR_SHAPE, -1);
    tensor.quantization = read_quantization(graph->session, &tensor);
    return tensor;
}

LiteTensor *lite_tensor_at(const LiteGraph *graph, FlatVector indices, size_t position) {
    uint64_t index = (uint64_t)flat_integer_at(indices, position);
    if (index >= graph->tensor_count)
        session_fail(graph->session, "subgraph %zu uses a tensor that it lacks\nDownload or export the model again.",
                     graph->index);
    return &graph->tensors[index];
}

TfPort lite_port(const LiteTensor *tensor) {
    Quantization quantization = tensor->quantization;
    TfPort port = {.name = tensor->name, .edge = tensor->edge, .type = quantization.type, .shape = tensor->shape};
    if (quantization.count == 1) port.scaling = (Scaling){quantization.scales[0], quantization.zeros[0]};
    // The signature marks the sizes that may change, and the shape has them as they are at first.
    TfShape signature = read_shape(tensor, TENSOR_SHAPE_SIGNATURE, -1);
    if (signature.rank != tensor->shape.rank) return port;
    port.shape = signature;
    port.usual_sizes = tensor->shape.sizes;
    return port;
}

// ---- Contents

TfNode *lite_add_node(LiteGraph *graph, const char *name, const char *op, const TfEdge *inputs, size_t count) {
    TfNode *node = tf_add_node(graph->session, graph->graph, name, op);
    node->is_implied = true;
    for (size_t i = 0; i < count; i++) ARRAY_PUSH(&graph->session->arena, &node->inputs, inputs[i]);
    return node;
}

static void add_tensor(Session *session, TfNode *node, const char *name, TfTensor tensor) {
    const TfTensor *kept = arena_copy(&session->arena, &tensor, 1, sizeof tensor);
    tf_add_attribute(session, node, (TfAttribute){name, TF_KIND_TENSOR, .tensor = kept});
    tf_add_attribute(session, node, (TfAttribute){"dtype", TF_KIND_TYPE, .type = tensor.type});
}

static TfEdge add_constant(LiteGraph *graph, const char *name, TfTensor tensor) {
    TfNode *node = lite_add_node(graph, name, "Const", NULL, 0);
    add_tensor(graph->session, node, "value", tensor);
    return (TfEdge){node, 0};
}

static Data pack_integers(Session *session, TfType type, const int64_t *items, size_t count) {
    Element element;
    tf_type_element(type, &element);
    size_t width = element_bytes(element);
    uint8_t *bytes = arena_allocate(&session->arena, count, width);
    for (size_t i = 0; i < count; i++) write_integer(bytes + i * width, width, false, (uint64_t)items[i]);
    return (Data){bytes, count * width};
}

TfEdge lite_add_integers(LiteGraph *graph, const char *name, TfType type, TfShape shape, const int64_t *items) {
    shape.sizes = arena_copy(&graph->session->arena, shape.sizes, (size_t)shape.rank, sizeof *shape.sizes);
    Data elements = pack_integers(graph->session, type, items, (size_t)element_count(shape));
    return add_constant(graph, name, (TfTensor){type, shape, elements});
}

static Data read_buffer(const LiteGraph *graph, const LiteTensor *tensor) {
    if (flat_integer(tensor->table, TENSOR_EXTERNAL_BUFFER, 4, 0))
        session_fail(graph->session, "tensor '%s' lies in another file\nExport the model with its weights inside.",
                     printable(graph->session, tensor->name));
    size_t index = (size_t)flat_integer(tensor->table, TENSOR_BUFFER, 4, 0);
    if (!index) return (Data){0};
    FlatTable buffer = flat_table_at(graph->file->buffers, index);
    // A model above 2 GB keeps its weights after the FlatBuffer. An offset of 1 only holds the place of one.
    uint64_t offset = (uint64_t)flat_integer(buffer, BUFFER_OFFSET, 8, 0);
    if (offset > 1) return flat_range(buffer.file, offset, (uint64_t)flat_integer(buffer, BUFFER_SIZE, 8, 0));
    return flat_bytes(buffer, BUFFER_DATA);
}

bool lite_has_contents(const LiteGraph *graph, const LiteTensor *tensor) { return read_buffer(graph, tensor).size; }

static Data widen_nibbles(FlatFile *file, Data packed, size_t count) {
    flat_spend(file, count);
    uint8_t *bytes = arena_allocate(&file->session->arena, count, 1);
    for (size_t i = 0; i < count; i++) bytes[i] = (uint8_t)((((packed.bytes[i / 2] >> (i % 2 * 4)) & 15) ^ 8) - 8);
    return (Data){bytes, count};
}

static TfEdge add_dense(LiteGraph *graph, const LiteTensor *tensor, Data data, TfShape shape) {
    LiteType type = stored_type(tensor->table);
    uint64_t count = element_count(shape), size = (count * type.bits + 7) / 8;
    if (data.size < size || (count && !data.size))
        lite_fail_damaged(graph->session, tensor->name,
                          data.size ? "has too few bytes for its shape" : "is used before anything gives it a value");
    data.size = (size_t)size;
    if (type.bits == 4) data = widen_nibbles(tensor->table.file, data, (size_t)count);
    return add_constant(graph, tensor->name, (TfTensor){type.type, shape, data});
}

static TfEdge add_weights(LiteGraph *graph, const LiteTensor *tensor) {
    Data data = read_buffer(graph, tensor);
    TfShape shape = read_shape(tensor, TENSOR_SHAPE, 0);
    unsigned bits = stored_type(tensor->table).bits;
    if (!bits || !flat_has(tensor->table, TENSOR_SPARSITY)) return add_dense(graph, tensor, data, shape);

    int64_t *count = NEW(&graph->session->arena, int64_t);
    const int64_t *positions = lite_sparse_positions(tensor, flat_table(tensor->table, TENSOR_SPARSITY), count);
    TfEdge parts[2] = {add_dense(graph, tensor, data, (TfShape){1, count})};
    parts[1] = lite_add_integers(graph, tensor->name, TF_INT64, (TfShape){1, count}, positions);
    TfNode *node = lite_add_node(graph, tensor->name, "Lite.Densify", parts, 2);
    tf_add_attribute(graph->session, node, (TfAttribute){"shape", TF_KIND_SHAPE, .shape = shape});
    return (TfEdge){node, 0};
}

// A variable tensor is a resource variable that starts at zero.
static TfEdge variable_handle(LiteGraph *graph, LiteTensor *tensor) {
    if (tensor->edge.node) return tensor->edge;
    Session *session = graph->session;
    TfTensor initial = {.type = tensor->quantization.type, .shape = read_shape(tensor, TENSOR_SHAPE, 0)};
    if (tensor->quantization.count)
        initial.elements = pack_integers(session, initial.type, tensor->quantization.zeros, 1);
    TfNode *node = lite_add_node(graph, tensor->name, "VarHandleOp", NULL, 0);
    add_tensor(session, node, "initial_value", initial);
    tf_add_attribute(session, node, (TfAttribute){"shape", TF_KIND_SHAPE, .shape = initial.shape});
    const char *name =
        arena_format(&session->arena, "%s (%zu:%zu)", tensor->name, graph->index, (size_t)(tensor - graph->tensors));
    tf_add_attribute(session, node, (TfAttribute){"shared_name", TF_KIND_TEXT, .text = lite_text(name)});
    return tensor->edge = (TfEdge){node, 0};
}

TfEdge lite_load(LiteGraph *graph, LiteTensor *tensor) {
    if (tensor->is_variable) {
        TfEdge handle = variable_handle(graph, tensor);
        return (TfEdge){lite_add_node(graph, tensor->name, "ReadVariableOp", &handle, 1), 0};
    }
    if (!tensor->edge.node) tensor->edge = add_weights(graph, tensor);
    return tensor->edge;
}

void lite_store(LiteGraph *graph, LiteTensor *tensor, TfEdge value) {
    if (tensor->is_variable)
        lite_add_node(graph, tensor->name, "AssignVariableOp", (TfEdge[]){variable_handle(graph, tensor), value}, 2);
    else
        tensor->edge = value;
}
