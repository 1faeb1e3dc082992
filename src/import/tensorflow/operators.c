#include "import/tensorflow/operators.h"

#include <string.h>

// One line for each file of lowerings, whose rows are `tf_AREA_operators`.
// clang-format off
#define EACH_AREA(AREA) \
    AREA(activation) \
    AREA(cell) \
    AREA(basic) \
    AREA(control) \
    AREA(list) \
    AREA(update) \
    AREA(convolution) \
    AREA(elementwise) \
    AREA(matrix) \
    AREA(normalization) \
    AREA(pool) \
    AREA(quantization) \
    AREA(reduction) \
    AREA(blocks) \
    AREA(diagonals) \
    AREA(images) \
    AREA(indexing) \
    AREA(joining) \
    AREA(sets) \
    AREA(shapes) \
    AREA(signal) \
    AREA(slicing) \
    // The end of the list
// clang-format on

#define DECLARE_AREA(name) extern const TfOperator tf_##name##_operators[];
#define LIST_AREA(name) tf_##name##_operators,

EACH_AREA(DECLARE_AREA)

static void add_areas(Table *table, const TfOperator *const *areas) {
    for (; areas && *areas; areas++)
        for (const TfOperator *row = *areas; row->name; row++)
            map_set(table, row->name, strlen(row->name), (void *)row);
}

Table tf_operator_table(const TfModel *model) {
    static const TfOperator *const areas[] = {EACH_AREA(LIST_AREA) NULL};
    Table table = {.arena = &model->session->arena};
    add_areas(&table, areas);
    add_areas(&table, model->own_operators);
    return table;
}

static bool find_word(Data name, const char *words, size_t *position) {
    for (*position = 0; *words; ++*position) {
        size_t length = strcspn(words, " *");
        if ((words[length] == '*' ? name.size >= length : name.size == length) && !memcmp(words, name.bytes, length))
            return true;
        words += length + strspn(words + length, " *");
    }
    return false;
}

bool tf_is_among(const char *op, const char *words) {
    return find_word((Data){(const uint8_t *)op, strlen(op)}, words, &(size_t){0});
}

// These ops have several names for their outputs; those of any other share one.
// tests/tensorflow/registry.py checks that no supported op is left out.
static const struct {
    const char *ops, *outputs;
} named_outputs[] = {
    {"FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3",
     "y batch_mean batch_variance reserve_space_1 reserve_space_2 reserve_space_3"},
    {"FusedBatchNormGrad FusedBatchNormGradV2 FusedBatchNormGradV3", "x_backprop scale_backprop offset_backprop"},
    {"TopK TopKV2 ApproxTopK", "values indices"},
    {"Switch RefSwitch", "output_false output_true"},
    {"Merge RefMerge", "output value_index"},
    {"TensorArrayV3", "handle flow"},
    {"TensorArrayConcatV2 TensorArrayConcatV3", "value lengths"},
    {"TensorListConcat TensorListConcatV2", "tensor lengths"},
    {"TensorListPopBack", "output_handle tensor"},
    {"BroadcastGradientArgs", "r0 r1"},
    {"SoftmaxCrossEntropyWithLogits SparseSoftmaxCrossEntropyWithLogits", "loss backprop"},
    {"MaxPoolWithArgmax", "output argmax"},
    {"Unique UniqueV2 UniqueWithCounts UniqueWithCountsV2", "y idx count"},
    {"ListDiff", "out idx"},
    {"LogMatrixDeterminant", "sign log_abs_determinant"},
    {"LSTMBlockCell BlockLSTM BlockLSTMV2", "i cs f o ci co h"},
    {"GRUBlockCell", "r u c h"},
    {"NonMaxSuppressionV4", "selected_indices valid_outputs"},
    {"NonMaxSuppressionV5", "selected_indices selected_scores valid_outputs"},
    {"QuantizeV2 Requantize QuantizeDownAndShrinkRange", "output output_min output_max"},
    {"StatelessRandomGetKeyCounter StatelessRandomGetKeyCounterAlg", "key counter alg"},
    {"DecodeWav", "audio sample_rate"},
};

bool tf_output_position(const char *op, Data name, size_t *position) {
    for (size_t i = 0; i < COUNT_OF(named_outputs); i++)
        if (tf_is_among(op, named_outputs[i].ops)) return find_word(name, named_outputs[i].outputs, position);
    *position = 0;
    return true;
}

bool tf_is_placeholder(const TfNode *node) { return tf_is_among(node->op, "Placeholder PlaceholderV2"); }

bool tf_writes_variable(const char *op) {
    return tf_is_among(op, "Assign* Apply* SparseApply* ResourceApply* ResourceSparseApply* ResourceScatter* "
                           "StridedSliceAssign ResourceStridedSliceAssign CountUpTo ResourceCountUpTo ScatterAdd "
                           "ScatterSub ScatterMul ScatterDiv ScatterMin ScatterMax ScatterUpdate ScatterNdAdd "
                           "ScatterNdSub ScatterNdMin ScatterNdMax ScatterNdUpdate");
}

bool tf_has_effect(const char *op) { return !strcmp(op, "Assert") || tf_writes_variable(op); }

bool tf_is_housekeeping(const char *op) {
    return tf_has_effect(op) ||
           tf_is_among(op, "NoOp Save* Restore* MergeV2Checkpoints ShardedFilename ScalarSummary HistogramSummary "
                           "ImageSummary AudioSummary* TensorSummary* MergeSummary Write* PrintV2 VarIsInitializedOp "
                           "IsVariableInitialized InitializeTable* LookupTableImport* MakeIterator "
                           "IteratorToStringHandle Queue*");
}

size_t tf_read_count(const TfNode *node) {
    size_t count = node->inputs.count;
    return tf_is_among(node->op, "PrintV2") ? 0 : count && tf_is_among(node->op, "Assert Print") ? 1 : count;
}

TfType tf_fixed_type(const char *op, size_t output) {
    if (tf_is_among(op, "Equal NotEqual Less* Greater* Logical* IsNan IsInf IsFinite All Any InTopK*")) return TF_BOOL;
    if (tf_is_among(op, "Shape ShapeN Size Rank") || (output == 1 && tf_is_among(op, "TopK* DecodeWav Unique* Merge")))
        return TF_INT32;
    if (tf_is_among(op, "ArgMax ArgMin Where LookupTableSize* StringToHashBucket*")) return TF_INT64;
    if (tf_is_among(op, "DecodeJpeg DecodeAndCropJpeg DecodePng DecodeGif DecodeBmp DecodeImage")) return TF_UINT8;
    return tf_is_among(op, "ResizeArea ResizeBilinear ResizeBicubic CropAndResize Dequantize") ? TF_FLOAT : TF_UNKNOWN;
}

const char *tf_obstacle(const char *op) {
    static const struct {
        const char *cause, *ops;
    } kinds[] = {
        {"it works on strings", "String* AsString Regex* StaticRegex* Substr ReduceJoin Unicode* Parse* ReadFile"},
        {"it decodes a file", "Decode*"},
        {"it looks up a table", "HashTable* MutableHashTable* LookupTable*"},
        {"it reads a data set", "Iterator* OneShotIterator FIFOQueue* PaddingFIFOQueue* Queue*"},
        {"it is a custom op, whose code is not in the file", "Lite.Custom"},
        {"it runs Python", "PyFunc* EagerPyFunc"},
        {"its result is random", "Random* Multinomial TruncatedNormal StatelessRandom*"},
        {"its output's shape depends on data", "Where Unique* NonMaxSuppression*"},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (tf_is_among(op, kinds[i].ops)) return kinds[i].cause;
    return NULL;
}
