// Turns one operator of a subgraph into nodes, routed as quantization.h says.
#include "import/tflite/reader.h"

#include "base/integer.h"
#include "import/tensorflow/graphdef.h"

#include <inttypes.h>

enum { CODE_DEPRECATED, CODE_CUSTOM, CODE_BUILTIN = 3 };
enum {
    OPERATOR_CODE,
    OPERATOR_INPUTS,
    OPERATOR_OUTPUTS,
    OPERATOR_OPTIONS = 4,
    OPERATOR_CUSTOM_OPTIONS,
    OPERATOR_INTERMEDIATES = 8,
    OPERATOR_LATER_OPTIONS = 12,
};

// A Flex op is one of TensorFlow's own, with this before its name.
static const char flex[] = "Flex", transpose_with_bias[] = "Convolution2DTransposeBias";

static bool is_flex(const char *name) { return !strncmp(name, flex, strlen(flex)) && !strchr(name, '.'); }

static const char *custom_op(const char *name) {
    if (is_flex(name)) return name + strlen(flex);
    return strcmp(name, transpose_with_bias) ? "Lite.Custom" : "Lite.MediaPipeTransposeConv";
}

LiteCode lite_read_code(Session *session, const Table *operators, FlatTable table) {
    // An old file has only the first field, and a new one has 127 there for all later codes.
    LiteCode code = {.number =
                         larger(flat_integer(table, CODE_DEPRECATED, 1, 0), flat_integer(table, CODE_BUILTIN, 4, 0))};
    const Builtin *builtin = lite_builtin(code.number);
    code.builtin =
        builtin ? *builtin : (Builtin){.name = arena_format(&session->arena, "builtin %" PRId64, code.number)};
    if (code.number == BUILTIN_CUSTOM) {
        code.builtin.name = flat_string(table, CODE_CUSTOM);
        code.builtin.op = custom_op(code.builtin.name);
        code.builtin.arithmetic = strcmp(code.builtin.name, transpose_with_bias) ? ON_ELEMENTS : ON_WEIGHTS;
    } else {
        const char *quantized = arena_format(&session->arena, "Quantized.%s", code.builtin.name);
        if (map_get(operators, quantized, strlen(quantized))) code.quantized_op = quantized;
    }
    if (!code.builtin.op)
        code.builtin = (Builtin){.name = code.builtin.name, .op = "Lite.Unknown", .arithmetic = ON_ELEMENTS};
    return code;
}

typedef enum Route { ROUTE_PLAIN, ROUTE_QUANTIZED, ROUTE_FLOATS } Route;

typedef struct Operator {
    LiteGraph *graph;
    Session *session;
    FlatTable table;
    const LiteCode *code;
    FlatVector inputs, outputs;
    LiteOperands *operands;
    Route route;
    bool has_floats;
    TfNode node; // joins the graph after the nodes that it needs
} Operator;

// ---- Options

static TfAttribute read_list(Session *session, FlatVector vector, bool reals) {
    TfAttribute *items = NEW_ARRAY(&session->arena, TfAttribute, vector.count);
    for (size_t i = 0; i < vector.count; i++)
        items[i] = reals ? (TfAttribute){.kind = TF_KIND_REAL, .real = (double)flat_real_at(vector, i)}
                         : (TfAttribute){.kind = TF_KIND_INTEGER, .integer = flat_integer_at(vector, i)};
    return (TfAttribute){.kind = TF_KIND_LIST, .list = {items, vector.count}};
}

static TfAttribute read_option(const Operator *op, const Option *option, FlatTable table, size_t field) {
    const LiteFile *file = op->graph->file;
    switch (option->kind) {
    case OPTION_REAL: return (TfAttribute){.kind = TF_KIND_REAL, .real = (double)flat_real(table, field)};
    case OPTION_TEXT: return (TfAttribute){.kind = TF_KIND_TEXT, .text = lite_text(flat_string(table, field))};
    case OPTION_INTEGERS:
    case OPTION_REALS: return read_list(op->session, flat_vector(table, field, 4), option->kind == OPTION_REALS);
    case OPTION_MIRROR_MODE:
        return (TfAttribute){.kind = TF_KIND_TEXT,
                             .text = lite_text(flat_integer(table, field, 1, 0) ? "SYMMETRIC" : "REFLECT")};
    case OPTION_SUBGRAPH: {
        uint64_t index = (uint64_t)flat_integer(table, field, 4, 0);
        if (index >= file->subgraphs.count)
            lite_fail_damaged(op->session, op->node.name, "comes from a subgraph that the file lacks");
        return (TfAttribute){.kind = TF_KIND_FUNCTION, .function = &file->functions[index]};
    }
    default:
        return (TfAttribute){.integer =
                                 flat_integer(table, field, option->kind == OPTION_BYTE ? 1 : 4, option->otherwise)};
    }
}

static void add_input(Operator *op, TfEdge edge) { ARRAY_PUSH(&op->session->arena, &op->node.inputs, edge); }

static TfEdge add_scalar(const Operator *op, TfType type, int64_t number) {
    return lite_add_integers(op->graph, op->node.name, type, (TfShape){0, &number}, &number);
}

static void read_options(Operator *op) {
    const Builtin *builtin = &op->code->builtin;
    FlatTable table =
        flat_table(op->table, flat_has(op->table, OPERATOR_OPTIONS) ? OPERATOR_OPTIONS : OPERATOR_LATER_OPTIONS);
    for (size_t field = 0; builtin->options && builtin->options[field].kind != OPTION_END; field++) {
        const Option *option = &builtin->options[field];
        if (option->kind == OPTION_UNUSED) continue;
        TfAttribute attribute = read_option(op, option, table, field);
        bool as_op = op->route != ROUTE_QUANTIZED;
        attribute.name = as_op && option->attribute ? option->attribute : option->name;
        if (as_op && option->kind == OPTION_LAST_INPUT) add_input(op, add_scalar(op, TF_INT32, attribute.integer));
        tf_add_attribute(op->session, &op->node, attribute);
    }
    if (builtin->type_attribute && (builtin->arithmetic != ON_REALS || op->route == ROUTE_PLAIN)) {
        TfType type = quantization_at(op->operands->outputs, op->outputs.count - 1).type;
        tf_add_attribute(op->session, &op->node, (TfAttribute){builtin->type_attribute, TF_KIND_TYPE, .type = type});
    }
}

static int64_t integer_option(const Operator *op, const char *name) {
    const TfAttribute *option = tf_attribute(&op->node, name);
    return option && option->kind == TF_KIND_INTEGER ? option->integer : 0;
}

// ---- Quantization

static bool is_left_out(FlatVector indices, size_t position) { return flat_integer_at(indices, position) == -1; }

static Quantizations read_quantizations(const LiteGraph *graph, FlatVector indices) {
    Quantization *items = NEW_ARRAY(&graph->session->arena, Quantization, indices.count);
    for (size_t i = 0; i < indices.count; i++)
        if (!is_left_out(indices, i)) items[i] = lite_tensor_at(graph, indices, i)->quantization;
    return (Quantizations){items, indices.count};
}

// Sizes and indices sometimes carry a scale too, which means nothing.
static bool stands_for_reals(const Operator *op, Quantization quantization) {
    bool is_wide = quantization.type == TF_INT32 || quantization.type == TF_INT64;
    return quantization.count && (!is_wide || op->code->builtin.arithmetic == ON_WEIGHTS);
}

static bool agree(Quantization x, Quantization y) {
    return x.type == y.type && x.count == 1 && y.count == 1 && x.scales[0] == y.scales[0] && x.zeros[0] == y.zeros[0];
}

static void choose_route(Operator *op) {
    Quantization first = {0};
    bool all_agree = true;
    for (size_t i = 0; i < op->inputs.count + op->outputs.count; i++) {
        Quantization next =
            i < op->inputs.count ? op->operands->inputs.items[i] : op->operands->outputs.items[i - op->inputs.count];
        op->has_floats |= next.type == TF_FLOAT || next.type == TF_HALF;
        if (!stands_for_reals(op, next)) continue;
        if (!first.count) first = next;
        all_agree &= agree(first, next);
    }
    Arithmetic arithmetic = op->code->builtin.arithmetic;
    bool is_plain = !first.count || arithmetic == ON_ELEMENTS || (arithmetic == ON_ORDER && all_agree);
    if (first.count && !op->has_floats && op->code->quantized_op)
        op->route = ROUTE_QUANTIZED;
    else
        op->route = is_plain ? ROUTE_PLAIN : ROUTE_FLOATS;
}

// One more step of the operator, from `x` with the quantization `from` to a result with `to`.
static TfNode *add_step(const Operator *op, const char *name, TfEdge x, Quantization from, Quantization to) {
    Arena *arena = &op->session->arena;
    Quantization *both = arena_copy(arena, (Quantization[]){from, to}, 2, sizeof from);
    LiteOperands *operands = NEW(arena, LiteOperands);
    *operands = (LiteOperands){.inputs = {both, 1}, .outputs = {both + 1, 1}};
    TfNode *node = lite_add_node(op->graph, op->node.name, name, &x, 1);
    node->kind = op->node.kind;
    node->operands = operands;
    return node;
}

static const Quantization reals = {.type = TF_FLOAT};

static TfEdge load_input(const Operator *op, size_t index) {
    if (is_left_out(op->inputs, index)) return (TfEdge){0};
    LiteTensor *tensor = lite_tensor_at(op->graph, op->inputs, index);
    TfEdge x = lite_load(op->graph, tensor);
    Quantization quantization = tensor->quantization;
    if (op->route != ROUTE_FLOATS || !stands_for_reals(op, quantization)) return x;
    // Old converters called the signed weights of a float layer uint8.
    if (op->has_floats && op->code->builtin.arithmetic == ON_WEIGHTS && quantization.type == TF_UINT8)
        quantization.type = TF_INT8;
    return (TfEdge){add_step(op, "Lite.Dequantize", x, quantization, reals), 0};
}

static void store_output(const Operator *op, LiteTensor *tensor, TfEdge y, int64_t activation) {
    bool quantizes = op->route == ROUTE_FLOATS && stands_for_reals(op, tensor->quantization);
    if (activation && op->route != ROUTE_QUANTIZED) {
        Quantization quantization = quantizes ? reals : tensor->quantization;
        y = (TfEdge){add_step(op, "Lite.Activation", y, quantization, quantization), 0};
        tf_add_attribute(op->session, y.node, (TfAttribute){"activation", .integer = activation});
    }
    if (quantizes) y = (TfEdge){add_step(op, "Lite.Quantize", y, reals, tensor->quantization), 0};
    lite_store(op->graph, tensor, y);
}

// ---- Builtins whose inputs differ from their op's

// The option counts unless the second input is a vector of i32.
static void settle_new_shape(Operator *op) {
    if (op->inputs.count == 2 && !is_left_out(op->inputs, 1)) {
        const LiteTensor *shape = lite_tensor_at(op->graph, op->inputs, 1);
        if (shape->shape.rank == 1 && shape->quantization.type == TF_INT32) return;
    }
    const TfAttribute *option = tf_attribute(&op->node, "new_shape");
    int64_t rank = (int64_t)option->list.count, *sizes = NEW_ARRAY(&op->session->arena, int64_t, option->list.count);
    for (int64_t axis = 0; axis < rank; axis++) sizes[axis] = option->list.items[axis].integer;
    if (rank == 1 && !sizes[0]) rank = 0; // as old converters spelled a scalar
    if (op->node.inputs.count > 1) op->node.inputs.count = 1;
    add_input(op, lite_add_integers(op->graph, op->node.name, TF_INT32, (TfShape){1, &rank}, sizes));
}

static void add_zero_point(Operator *op) {
    Quantization quantization = quantization_at(op->operands->outputs, 0);
    if (quantization.count) add_input(op, add_scalar(op, quantization.type, quantization.zeros[0]));
}

static void settle_padding(Operator *op) {
    TfEdges *inputs = &op->node.inputs;
    if (inputs->count == 3 && !inputs->items[2].node) inputs->count = 2;
    if (inputs->count == 2) add_zero_point(op);
    op->node.op = inputs->count == 2 ? "Pad" : "PadV2";
}

// A Flex op's options are its name and its NodeDef. MediaPipe's are a C structure, whose padding counts from 1.
static void read_custom_options(Operator *op) {
    static const char *const names[] = {"padding", "stride_w", "stride_h"};
    Data options = flat_bytes(op->table, OPERATOR_CUSTOM_OPTIONS);
    if (is_flex(op->node.kind))
        graphdef_read_attributes(protobuf_open_part(op->session, flex_string_at(op->session, options, 1)), &op->node);
    if (strcmp(op->node.kind, transpose_with_bias) != 0) return;
    for (size_t i = 0; i < COUNT_OF(names) && 4 * i + 4 <= options.size; i++) {
        int64_t number = (int64_t)read_integer(options.bytes + 4 * i, 4, false);
        tf_add_attribute(op->session, &op->node, (TfAttribute){names[i], .integer = i ? number : number - 1});
    }
}

static void adapt(Operator *op) {
    TfEdge *inputs = op->node.inputs.items;
    switch (op->code->number) {
    case BUILTIN_CONCATENATION: lite_find_list_update(op->graph, &op->node); break;
    case BUILTIN_RESHAPE: settle_new_shape(op); break;
    case BUILTIN_PAD:
    case BUILTIN_PADV2: settle_padding(op); break;
    case BUILTIN_SPACE_TO_BATCH_ND: add_zero_point(op); break;
    case BUILTIN_STRIDED_SLICE:
        if (integer_option(op, "offset") && op->node.inputs.count > 2)
            inputs[2] = (TfEdge){lite_add_node(op->graph, op->node.name, "AddV2", inputs + 1, 2), 0};
        break;
    case BUILTIN_CUSTOM: read_custom_options(op); break;
    default: break;
    }
}

// ---- The whole

static TfNode *join_graph(const Operator *op) {
    TfNode *node = tf_add_node(op->session, op->graph->graph, op->node.name, op->node.op);
    node->kind = op->node.kind;
    node->inputs = op->node.inputs;
    node->attributes = op->node.attributes;
    node->operands = op->operands;
    if (op->code->number != BUILTIN_CALL_ONCE) return node;
    if (op->graph->index != op->graph->file->main)
        session_fail(op->session, "subgraph %zu has an initializer of its own\nMove it to the model's main graph.",
                     op->graph->index);
    ARRAY_PUSH(&op->session->arena, &op->graph->file->model->initializers, node);
    return node;
}

static void store_results(const Operator *op, TfNode *node) {
    size_t output = 0;
    int64_t activation = integer_option(op, "fused_activation_function");
    for (; output < op->outputs.count; output++)
        store_output(op, lite_tensor_at(op->graph, op->outputs, output), (TfEdge){node, output}, activation);
    for (size_t i = 0; i < op->inputs.count && i < 64; i++) {
        if (!(op->code->builtin.states >> i & 1)) continue;
        LiteTensor *state = lite_tensor_at(op->graph, op->inputs, i);
        if (!state->is_variable) lite_fail_damaged(op->session, state->name, "is a layer's state, but not a variable");
        store_output(op, state, (TfEdge){node, output++}, LITE_NONE);
    }
}

void lite_read_operator(LiteGraph *graph, FlatTable table) {
    Session *session = graph->session;
    Operator op = {.graph = graph, .session = session, .table = table, .operands = NEW(&session->arena, LiteOperands)};
    op.inputs = flat_vector(table, OPERATOR_INPUTS, 4);
    op.outputs = flat_vector(table, OPERATOR_OUTPUTS, 4);
    uint64_t code = (uint64_t)flat_integer(table, OPERATOR_CODE, 4, 0);
    if (code >= graph->file->code_count)
        session_fail(session, "subgraph %zu uses an operator that the file lacks\nDownload or export the model again.",
                     graph->index);
    op.code = &graph->file->codes[code];
    op.operands->inputs = read_quantizations(graph, op.inputs);
    op.operands->outputs = read_quantizations(graph, op.outputs);
    op.operands->intermediates = read_quantizations(graph, flat_vector(table, OPERATOR_INTERMEDIATES, 4));
    choose_route(&op);

    op.node.kind = op.code->builtin.name;
    op.node.name = op.outputs.count ? lite_tensor_at(graph, op.outputs, 0)->name : op.node.kind;
    op.node.op = op.route == ROUTE_QUANTIZED ? op.code->quantized_op : op.code->builtin.op;
    for (size_t i = 0; i < op.inputs.count; i++) add_input(&op, load_input(&op, i));
    read_options(&op);
    if (op.route != ROUTE_QUANTIZED) adapt(&op);
    store_results(&op, join_graph(&op));
}
