// The attributes that a GraphDef states and MLIR derives from an operation's types.
#include "import/mlir/translate.h"
#include "import/tensorflow/operators.h"

typedef enum Basis {
    FIRST_RESULT, // its element, or that of its content
    SECOND_RESULT,
    FIRST_OPERAND,
    RESULT_SHAPE,
    RESULT_COUNT,
} Basis;

typedef struct Derived {
    const char *attribute;
    Basis basis;
    const char *ops;
} Derived;

// Only those that a lowering cannot tell from its inputs.
static const Derived derived[] = {
    {"DstT", FIRST_RESULT, "Cast"},
    {"type", FIRST_RESULT, "Bitcast"},
    {"out_type", FIRST_RESULT, "Shape ShapeN Size VariableShape LowerBound UpperBound"},
    {"output_type", FIRST_RESULT, "ArgMax ArgMin"},
    {"out_idx", SECOND_RESULT, "Unique UniqueV2 UniqueWithCounts ListDiff"},
    {"index_type", SECOND_RESULT, "TopKV2"},
    {"Targmax", SECOND_RESULT, "MaxPoolWithArgmax"},
    {"Tout", FIRST_RESULT, "Complex ComplexAbs Real Imag Angle BatchMatMulV3"},
    {"Tcomplex", FIRST_RESULT, "RFFT RFFT2D RFFT3D"},
    {"Treal", FIRST_RESULT, "IRFFT IRFFT2D IRFFT3D"},
    {"preferred_element_type", FIRST_RESULT, "XlaConvV2 XlaDotV2"},
    {"T", FIRST_RESULT, "QuantizeV2 BroadcastArgs BroadcastGradientArgs"},
    {"T", FIRST_OPERAND, "Dequantize"},
    {"dtype", FIRST_RESULT,
     "Const Placeholder PlaceholderWithDefault VarHandleOp Variable VariableV2 ReadVariableOp ResourceGather Empty "
     "Dequantize TensorArrayReadV3 TensorArrayGatherV3 TensorArrayConcatV3"},
    {"element_dtype", FIRST_RESULT,
     "EmptyTensorList TensorListReserve TensorListGetItem TensorListStack TensorListGather TensorListConcatV2"},
    {"element_dtype", SECOND_RESULT, "TensorListPopBack"},
    {"shape_type", FIRST_RESULT, "TensorListElementShape ConcatOffset"},
    {"shape", RESULT_SHAPE, "Placeholder PlaceholderWithDefault VarHandleOp Variable VariableV2"},
    {"num", RESULT_COUNT, "Unpack"},
    {"num_split", RESULT_COUNT, "Split SplitV"},
    {"num_partitions", RESULT_COUNT, "DynamicPartition"},
};

// For a user who cuts the graph at this node.
static void describe_outputs(Session *session, MlirTypes types, TfNode *node) {
    TfAttribute *elements = NEW_ARRAY(&session->arena, TfAttribute, 2 * types.count), *shapes = elements + types.count;
    for (size_t i = 0; i < types.count; i++) {
        elements[i] = (TfAttribute){.kind = TF_KIND_TYPE, .type = types.items[i].element};
        shapes[i] = (TfAttribute){.kind = TF_KIND_SHAPE, .shape = types.items[i].shape};
    }
    tf_add_attribute(session, node, (TfAttribute){"output_types", TF_KIND_LIST, .list = {elements, types.count}});
    tf_add_attribute(session, node, (TfAttribute){"_output_shapes", TF_KIND_LIST, .list = {shapes, types.count}});
}

void mlir_derive_attributes(Session *session, const MlirOperation *operation, TfNode *node) {
    if (operation->result_types.count) describe_outputs(session, operation->result_types, node);
    for (const Derived *row = derived; row < derived + COUNT_OF(derived); row++) {
        const MlirTypes *types = row->basis == FIRST_OPERAND ? &operation->operand_types : &operation->result_types;
        size_t index = row->basis == SECOND_RESULT;
        if (index >= types->count || !tf_is_among(node->op, row->ops) || tf_attribute(node, row->attribute)) continue;
        MlirType type = types->items[index].content ? *types->items[index].content : types->items[index];
        // A handle without a content's type tells nothing.
        if (type.element == TF_RESOURCE || (type.element == TF_VARIANT && !strcmp(row->attribute, "element_dtype")))
            continue;
        TfAttribute attribute = {row->attribute, TF_KIND_TYPE, .type = type.element};
        if (row->basis == RESULT_SHAPE) attribute = (TfAttribute){row->attribute, TF_KIND_SHAPE, .shape = type.shape};
        if (row->basis == RESULT_COUNT)
            attribute = (TfAttribute){row->attribute, TF_KIND_INTEGER, .integer = (int64_t)types->count};
        tf_add_attribute(session, node, attribute);
    }
}

void mlir_declare(Session *session, TfNode *node, MlirType type) {
    tf_add_attribute(session, node, (TfAttribute){"dtype", TF_KIND_TYPE, .type = type.element});
    tf_add_attribute(session, node, (TfAttribute){"shape", TF_KIND_SHAPE, .shape = type.shape});
}

TfEdge mlir_add_parameter(Session *session, TfGraph *graph, const char *name, MlirType type) {
    TfNode *node = tf_add_node(session, graph, name, "Placeholder");
    mlir_declare(session, node, type);
    ARRAY_PUSH(&session->arena, &graph->parameters, node);
    return (TfEdge){node, 0};
}
