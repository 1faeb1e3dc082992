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
    AREA(lite_elementwise) \
    AREA(lite_layer) \
    AREA(lite_recurrent) \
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
    AREA(quantized) \
    AREA(quantized_curve) \
    AREA(quantized_lstm) \
    AREA(quantized_product) \
    AREA(quantized_svdf) \
    // The end of the list
// clang-format on

#define DECLARE_AREA(name) extern const TfOperator tf_##name##_operators[];
#define LIST_AREA(name) tf_##name##_operators,

EACH_AREA(DECLARE_AREA)

Table tf_operator_table(Session *session) {
    const TfOperator *const areas[] = {EACH_AREA(LIST_AREA)};
    Table table = {.arena = &session->arena};
    for (size_t i = 0; i < COUNT_OF(areas); i++)
        for (const TfOperator *row = areas[i]; row->name; row++)
            map_set(&table, row->name, strlen(row->name), (void *)row);
    return table;
}

// Whether `op` is among the `words`. One that ends in `*` stands for all that start like it.
static bool is_among(const char *op, const char *words) {
    while (*words) {
        size_t length = strcspn(words, " *");
        if (!strncmp(words, op, length) && (words[length] == '*' || !op[length])) return true;
        words += length + strspn(words + length, " *");
    }
    return false;
}

bool tf_is_placeholder(const TfNode *node) { return is_among(node->op, "Placeholder PlaceholderV2"); }

bool tf_has_effect(const char *op) {
    return is_among(op, "Assert Assign* Apply* ResourceApply* ResourceSparseApply* ResourceScatter* "
                        "ResourceStridedSliceAssign ScatterAdd ScatterSub ScatterUpdate");
}

bool tf_is_housekeeping(const char *op) {
    return tf_has_effect(op) ||
           is_among(op, "NoOp Save* Restore* MergeV2Checkpoints ShardedFilename ScalarSummary HistogramSummary "
                        "ImageSummary AudioSummary* TensorSummary* MergeSummary Write* PrintV2 VarIsInitializedOp "
                        "IsVariableInitialized InitializeTable* LookupTableImport* MakeIterator "
                        "IteratorToStringHandle Queue*");
}

size_t tf_read_count(const TfNode *node) {
    size_t count = node->inputs.count;
    return is_among(node->op, "PrintV2") ? 0 : count && is_among(node->op, "Assert Print") ? 1 : count;
}

TfType tf_fixed_type(const char *op, size_t output) {
    if (is_among(op, "Equal NotEqual Less* Greater* Logical* IsNan IsInf IsFinite All Any InTopK*")) return TF_BOOL;
    if (is_among(op, "Shape ShapeN Size Rank") || (output == 1 && is_among(op, "TopK* DecodeWav Unique* Merge")))
        return TF_INT32;
    if (is_among(op, "ArgMax ArgMin Where LookupTableSize* StringToHashBucket*")) return TF_INT64;
    if (is_among(op, "DecodeJpeg DecodeAndCropJpeg DecodePng DecodeGif DecodeBmp DecodeImage")) return TF_UINT8;
    return is_among(op, "ResizeArea ResizeBilinear ResizeBicubic CropAndResize Dequantize") ? TF_FLOAT : TF_UNKNOWN;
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
        {"its output's shape depends on data", "Where Unique*  NonMaxSuppression*"},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (is_among(op, kinds[i].ops)) return kinds[i].cause;
    return NULL;
}
