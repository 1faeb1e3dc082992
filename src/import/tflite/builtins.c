#include "import/tflite/builtins.h"

#include "base/array.h"

// The rows leave out what does not apply to them.
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

#define OPTIONS(table, ...) static const Option table[] = {__VA_ARGS__, {OPTION_END}}
#define FUSED                                                                                                          \
    { OPTION_BYTE, "fused_activation_function" }
// A recurrent layer applies it at each step, and not to its result.
#define INNER                                                                                                          \
    { OPTION_BYTE, "fused_activation_function", "activation" }
#define WINDOW                                                                                                         \
    {OPTION_BYTE, "padding"}, {OPTION_INTEGER, "stride_w"}, { OPTION_INTEGER, "stride_h" }
#define CLIPS                                                                                                          \
    {OPTION_REAL, "cell_clip"}, { OPTION_REAL, "proj_clip" }

OPTIONS(fused, FUSED);
OPTIONS(add, FUSED, {OPTION_BYTE, "pot_scale_int16", .otherwise = 1});
OPTIONS(conv, WINDOW, FUSED, {OPTION_INTEGER, "dilation_w_factor", .otherwise = 1},
        {OPTION_INTEGER, "dilation_h_factor", .otherwise = 1});
OPTIONS(depthwise, WINDOW, {OPTION_INTEGER, "depth_multiplier"}, FUSED,
        {OPTION_INTEGER, "dilation_w_factor", .otherwise = 1}, {OPTION_INTEGER, "dilation_h_factor", .otherwise = 1});
OPTIONS(transpose_conv, WINDOW, FUSED);
OPTIONS(conv_3d, {OPTION_BYTE, "padding"}, {OPTION_INTEGER, "stride_d"}, {OPTION_INTEGER, "stride_w"},
        {OPTION_INTEGER, "stride_h"}, FUSED, {OPTION_INTEGER, "dilation_d_factor", .otherwise = 1},
        {OPTION_INTEGER, "dilation_w_factor", .otherwise = 1}, {OPTION_INTEGER, "dilation_h_factor", .otherwise = 1});
OPTIONS(pool, WINDOW, {OPTION_INTEGER, "filter_width"}, {OPTION_INTEGER, "filter_height"}, FUSED);
OPTIONS(fully_connected, FUSED, {OPTION_BYTE, "weights_format"}, {OPTION_BYTE, "keep_num_dims"});
OPTIONS(softmax, {OPTION_REAL, "beta"});
OPTIONS(concatenation, {OPTION_LAST_INPUT, "axis"}, FUSED);
OPTIONS(response, {OPTION_INTEGER, "radius", "depth_radius"}, {OPTION_REAL, "bias"}, {OPTION_REAL, "alpha"},
        {OPTION_REAL, "beta"});
OPTIONS(svdf, {OPTION_INTEGER, "rank"}, FUSED);
OPTIONS(rnn, INNER);
OPTIONS(sequence_rnn, {OPTION_BYTE, "time_major"}, INNER);
OPTIONS(bidirectional_rnn, {OPTION_BYTE, "time_major"}, INNER, {OPTION_BYTE, "merge_outputs"});
OPTIONS(lstm, INNER, CLIPS, {OPTION_BYTE, "kernel_type"});
OPTIONS(sequence_lstm, INNER, CLIPS, {OPTION_BYTE, "time_major"});
OPTIONS(bidirectional_lstm, INNER, CLIPS, {OPTION_BYTE, "merge_outputs"}, {OPTION_BYTE, "time_major", .otherwise = 1});
OPTIONS(bilinear, {OPTION_UNUSED}, {OPTION_UNUSED}, {OPTION_BYTE, "align_corners"},
        {OPTION_BYTE, "half_pixel_centers"});
OPTIONS(nearest, {OPTION_BYTE, "align_corners"}, {OPTION_BYTE, "half_pixel_centers"});
OPTIONS(reshape, {OPTION_INTEGERS, "new_shape"});
OPTIONS(block, {OPTION_INTEGER, "block_size"});
OPTIONS(gather, {OPTION_LAST_INPUT, "axis"}, {OPTION_INTEGER, "batch_dims"});
OPTIONS(reducer, {OPTION_BYTE, "keep_dims"});
OPTIONS(squeeze, {OPTION_INTEGERS, "squeeze_dims"});
OPTIONS(split, {OPTION_INTEGER, "num_splits", "num_split"});
OPTIONS(strided_slice, {OPTION_INTEGER, "begin_mask"}, {OPTION_INTEGER, "end_mask"}, {OPTION_INTEGER, "ellipsis_mask"},
        {OPTION_INTEGER, "new_axis_mask"}, {OPTION_INTEGER, "shrink_axis_mask"}, {OPTION_BYTE, "offset"});
OPTIONS(fake_quant, {OPTION_REAL, "min"}, {OPTION_REAL, "max"}, {OPTION_INTEGER, "num_bits"},
        {OPTION_BYTE, "narrow_range"});
OPTIONS(pack, {OPTION_INTEGER, "values_count", "N"}, {OPTION_INTEGER, "axis"});
OPTIONS(one_hot, {OPTION_INTEGER, "axis"});
OPTIONS(unpack, {OPTION_INTEGER, "num"}, {OPTION_INTEGER, "axis"});
OPTIONS(leaky_relu, {OPTION_REAL, "alpha"});
OPTIONS(mirror_pad, {OPTION_MIRROR_MODE, "mode"});
OPTIONS(reverse_sequence, {OPTION_INTEGER, "seq_dim"}, {OPTION_INTEGER, "batch_dim"});
OPTIONS(branches, {OPTION_SUBGRAPH, "then_subgraph_index", "then_branch"},
        {OPTION_SUBGRAPH, "else_subgraph_index", "else_branch"});
OPTIONS(loop, {OPTION_SUBGRAPH, "cond_subgraph_index", "cond"}, {OPTION_SUBGRAPH, "body_subgraph_index", "body"});
OPTIONS(call_once, {OPTION_SUBGRAPH, "init_subgraph_index", "f"});
OPTIONS(composite, {OPTION_UNUSED}, {OPTION_SUBGRAPH, "decomposition_subgraph_index", "f"});
OPTIONS(batch_matmul, {OPTION_BYTE, "adj_x"}, {OPTION_BYTE, "adj_y"});
OPTIONS(cumsum, {OPTION_BYTE, "exclusive"}, {OPTION_BYTE, "reverse"});
OPTIONS(handle, {OPTION_TEXT, "container"}, {OPTION_TEXT, "shared_name"});
OPTIONS(bucketize, {OPTION_REALS, "boundaries"});
OPTIONS(gelu, {OPTION_BYTE, "approximate"});

#define INPUT(index) (UINT64_C(1) << (index))
#define LSTM_STATES (INPUT(18) | INPUT(19))

static const Builtin builtins[] = {
    [0] = {"ADD", "AddV2", ON_REALS, add},
    [1] = {"AVERAGE_POOL_2D", "Lite.AveragePool", ON_REALS, pool},
    [2] = {"CONCATENATION", "ConcatV2", ON_ORDER, concatenation},
    [3] = {"CONV_2D", "Lite.Conv", ON_WEIGHTS, conv},
    [4] = {"DEPTHWISE_CONV_2D", "Lite.DepthwiseConv", ON_WEIGHTS, depthwise},
    [5] = {"DEPTH_TO_SPACE", "DepthToSpace", ON_ELEMENTS, block},
    [6] = {"DEQUANTIZE", "Lite.Dequantize", ON_ELEMENTS},
    [7] = {"EMBEDDING_LOOKUP", "Lite.EmbeddingLookup", ON_ELEMENTS},
    [8] = {"FLOOR", "Floor"},
    [9] = {"FULLY_CONNECTED", "Lite.FullyConnected", ON_WEIGHTS, fully_connected},
    [10] = {"HASHTABLE_LOOKUP", "LookupTableFind", ON_ELEMENTS},
    [11] = {"L2_NORMALIZATION", "Lite.L2Normalization", ON_REALS, fused},
    [12] = {"L2_POOL_2D", "Lite.L2Pool", ON_REALS, pool},
    [13] = {"LOCAL_RESPONSE_NORMALIZATION", "LRN", ON_REALS, response},
    [14] = {"LOGISTIC", "Sigmoid"},
    [15] = {"LSH_PROJECTION"},
    [16] = {"LSTM", "Lite.Lstm", ON_WEIGHTS, lstm, .states = LSTM_STATES},
    [17] = {"MAX_POOL_2D", "Lite.MaxPool", ON_ORDER, pool},
    [18] = {"MUL", "Mul", ON_REALS, fused},
    [19] = {"RELU", "Relu"},
    [20] = {"RELU_N1_TO_1", "Lite.ReluN1To1"},
    [21] = {"RELU6", "Relu6"},
    [22] = {"RESHAPE", "Reshape", ON_ELEMENTS, reshape},
    [23] = {"RESIZE_BILINEAR", "ResizeBilinear", ON_REALS, bilinear},
    [24] = {"RNN", "Lite.Rnn", ON_WEIGHTS, rnn, .states = INPUT(4)},
    [25] = {"SOFTMAX", "Lite.Softmax", ON_REALS, softmax},
    [26] = {"SPACE_TO_DEPTH", "SpaceToDepth", ON_ELEMENTS, block},
    [27] = {"SVDF", "Lite.Svdf", ON_WEIGHTS, svdf, .states = INPUT(4)},
    [28] = {"TANH", "Tanh"},
    [29] = {"CONCAT_EMBEDDINGS"},
    [30] = {"SKIP_GRAM"},
    [31] = {"CALL"},
    [32] = {"CUSTOM"},
    [33] = {"EMBEDDING_LOOKUP_SPARSE"},
    [34] = {"PAD", "Pad", ON_ELEMENTS},
    [35] = {"UNIDIRECTIONAL_SEQUENCE_RNN", "Lite.Rnn", ON_WEIGHTS, sequence_rnn, .states = INPUT(4)},
    [36] = {"GATHER", "GatherV2", ON_ELEMENTS, gather},
    [37] = {"BATCH_TO_SPACE_ND", "BatchToSpaceND", ON_ELEMENTS},
    [38] = {"SPACE_TO_BATCH_ND", "SpaceToBatchND", ON_ELEMENTS},
    [39] = {"TRANSPOSE", "Transpose", ON_ELEMENTS},
    [40] = {"MEAN", "Mean", ON_REALS, reducer},
    [41] = {"SUB", "Sub", ON_REALS, add},
    [42] = {"DIV", "Div", ON_REALS, fused},
    [43] = {"SQUEEZE", "Squeeze", ON_ELEMENTS, squeeze},
    [44] = {"UNIDIRECTIONAL_SEQUENCE_LSTM", "Lite.Lstm", ON_WEIGHTS, sequence_lstm, .states = LSTM_STATES},
    [45] = {"STRIDED_SLICE", "StridedSlice", ON_ELEMENTS, strided_slice},
    [46] = {"BIDIRECTIONAL_SEQUENCE_RNN", "Lite.BidirectionalRnn", ON_WEIGHTS, bidirectional_rnn,
            .states = INPUT(4) | INPUT(8)},
    [47] = {"EXP", "Exp"},
    [48] = {"TOPK_V2", "TopKV2", ON_ELEMENTS, .type_attribute = "index_type"},
    [49] = {"SPLIT", "Split", ON_ELEMENTS, split},
    [50] = {"LOG_SOFTMAX", "LogSoftmax"},
    [51] = {"DELEGATE"},
    [52] = {"BIDIRECTIONAL_SEQUENCE_LSTM", "Lite.BidirectionalLstm", ON_WEIGHTS, bidirectional_lstm,
            .states = INPUT(35) | INPUT(36) | INPUT(37) | INPUT(38)},
    [53] = {"CAST", "Cast", ON_ELEMENTS, .type_attribute = "DstT"},
    [54] = {"PRELU", "Lite.Prelu"},
    [55] = {"MAXIMUM", "Maximum", ON_ORDER},
    [56] = {"ARG_MAX", "ArgMax", ON_ELEMENTS, .type_attribute = "output_type"},
    [57] = {"MINIMUM", "Minimum", ON_ORDER},
    [58] = {"LESS", "Less", ON_ORDER},
    [59] = {"NEG", "Neg"},
    [60] = {"PADV2", "PadV2", ON_ELEMENTS},
    [61] = {"GREATER", "Greater", ON_ORDER},
    [62] = {"GREATER_EQUAL", "GreaterEqual", ON_ORDER},
    [63] = {"LESS_EQUAL", "LessEqual", ON_ORDER},
    [64] = {"SELECT", "Select", ON_ELEMENTS},
    [65] = {"SLICE", "Slice", ON_ELEMENTS},
    [66] = {"SIN", "Sin"},
    [67] = {"TRANSPOSE_CONV", "Lite.TransposeConv", ON_WEIGHTS, transpose_conv},
    [68] = {"SPARSE_TO_DENSE", "SparseToDense", ON_ELEMENTS},
    [69] = {"TILE", "Tile", ON_ELEMENTS},
    [70] = {"EXPAND_DIMS", "ExpandDims", ON_ELEMENTS},
    [71] = {"EQUAL", "Equal", ON_ORDER},
    [72] = {"NOT_EQUAL", "NotEqual", ON_ORDER},
    [73] = {"LOG", "Log"},
    [74] = {"SUM", "Sum", ON_REALS, reducer},
    [75] = {"SQRT", "Sqrt"},
    [76] = {"RSQRT", "Rsqrt"},
    [77] = {"SHAPE", "Shape", ON_ELEMENTS, .type_attribute = "out_type"},
    [78] = {"POW", "Pow"},
    [79] = {"ARG_MIN", "ArgMin", ON_ELEMENTS, .type_attribute = "output_type"},
    [80] = {"FAKE_QUANT", "FakeQuantWithMinMaxArgs", ON_REALS, fake_quant},
    [81] = {"REDUCE_PROD", "Prod", ON_REALS, reducer},
    [82] = {"REDUCE_MAX", "Max", ON_ORDER, reducer},
    [83] = {"PACK", "Pack", ON_ORDER, pack},
    [84] = {"LOGICAL_OR", "LogicalOr"},
    [85] = {"ONE_HOT", "OneHot", ON_ELEMENTS, one_hot},
    [86] = {"LOGICAL_AND", "LogicalAnd"},
    [87] = {"LOGICAL_NOT", "LogicalNot"},
    [88] = {"UNPACK", "Unpack", ON_ELEMENTS, unpack},
    [89] = {"REDUCE_MIN", "Min", ON_ORDER, reducer},
    [90] = {"FLOOR_DIV", "FloorDiv"},
    [91] = {"REDUCE_ANY", "Any", ON_REALS, reducer},
    [92] = {"SQUARE", "Square"},
    [93] = {"ZEROS_LIKE", "ZerosLike"},
    [94] = {"FILL", "Fill", ON_ELEMENTS},
    [95] = {"FLOOR_MOD", "FloorMod"},
    [96] = {"RANGE", "Range"},
    [97] = {"RESIZE_NEAREST_NEIGHBOR", "ResizeNearestNeighbor", ON_ELEMENTS, nearest},
    [98] = {"LEAKY_RELU", "LeakyRelu", ON_REALS, leaky_relu},
    [99] = {"SQUARED_DIFFERENCE", "SquaredDifference"},
    [100] = {"MIRROR_PAD", "MirrorPad", ON_ELEMENTS, mirror_pad},
    [101] = {"ABS", "Abs"},
    [102] = {"SPLIT_V", "SplitV", ON_ELEMENTS, split},
    [103] = {"UNIQUE", "Unique", ON_ELEMENTS, .type_attribute = "out_idx"},
    [104] = {"CEIL", "Ceil"},
    [105] = {"REVERSE_V2", "ReverseV2", ON_ELEMENTS},
    [106] = {"ADD_N", "AddN"},
    [107] = {"GATHER_ND", "GatherNd", ON_ELEMENTS},
    [108] = {"COS", "Cos"},
    [109] = {"WHERE", "Where", ON_ELEMENTS},
    [110] = {"RANK", "Rank", ON_ELEMENTS},
    [111] = {"ELU", "Elu"},
    [112] = {"REVERSE_SEQUENCE", "ReverseSequence", ON_ELEMENTS, reverse_sequence},
    [113] = {"MATRIX_DIAG", "MatrixDiag", ON_ELEMENTS},
    [114] = {"QUANTIZE", "Lite.Quantize", ON_ELEMENTS},
    [115] = {"MATRIX_SET_DIAG", "MatrixSetDiag", ON_ELEMENTS},
    [116] = {"ROUND", "Round"},
    [117] = {"HARD_SWISH", "Lite.HardSwish"},
    [118] = {"IF", "If", ON_ELEMENTS, branches},
    [119] = {"WHILE", "While", ON_ELEMENTS, loop},
    [120] = {"NON_MAX_SUPPRESSION_V4", "NonMaxSuppression", ON_ELEMENTS},
    [121] = {"NON_MAX_SUPPRESSION_V5", "NonMaxSuppression", ON_ELEMENTS},
    [122] = {"SCATTER_ND", "ScatterNd", ON_ELEMENTS},
    [123] = {"SELECT_V2", "SelectV2", ON_ELEMENTS},
    [124] = {"DENSIFY", "Identity", ON_ELEMENTS},
    [125] = {"SEGMENT_SUM", "SegmentSum"},
    [126] = {"BATCH_MATMUL", "BatchMatMulV3", ON_REALS, batch_matmul, .type_attribute = "Tout"},
    [128] = {"CUMSUM", "Cumsum", ON_REALS, cumsum},
    [129] = {"CALL_ONCE", "StatefulPartitionedCall", ON_ELEMENTS, call_once},
    [130] = {"BROADCAST_TO", "BroadcastTo", ON_ELEMENTS},
    [131] = {"RFFT2D", "RFFT2D"},
    [132] = {"CONV_3D", "Lite.Conv3D", ON_WEIGHTS, conv_3d},
    [133] = {"IMAG", "Imag"},
    [134] = {"REAL", "Real"},
    [135] = {"COMPLEX_ABS", "ComplexAbs"},
    [136] = {"HASHTABLE", "HashTable", ON_ELEMENTS},
    [137] = {"HASHTABLE_FIND", "LookupTableFind", ON_ELEMENTS},
    [138] = {"HASHTABLE_IMPORT", "LookupTableImport", ON_ELEMENTS},
    [139] = {"HASHTABLE_SIZE", "LookupTableSize", ON_ELEMENTS},
    [140] = {"REDUCE_ALL", "All", ON_REALS, reducer},
    [141] = {"CONV_3D_TRANSPOSE", "Lite.TransposeConv3D", ON_WEIGHTS, conv_3d},
    [142] = {"VAR_HANDLE", "VarHandleOp", ON_ELEMENTS, handle},
    [143] = {"READ_VARIABLE", "ReadVariableOp", ON_ELEMENTS, .type_attribute = "dtype"},
    [144] = {"ASSIGN_VARIABLE", "AssignVariableOp", ON_ELEMENTS},
    [145] = {"BROADCAST_ARGS", "BroadcastArgs"},
    [146] = {"RANDOM_STANDARD_NORMAL", "RandomStandardNormal", ON_ELEMENTS},
    [147] = {"BUCKETIZE", "Bucketize", ON_REALS, bucketize},
    [148] = {"RANDOM_UNIFORM", "RandomUniform", ON_ELEMENTS},
    [149] = {"MULTINOMIAL", "Multinomial", ON_ELEMENTS},
    [150] = {"GELU", "Lite.Gelu", ON_REALS, gelu},
    [151] = {"DYNAMIC_UPDATE_SLICE", "Lite.DynamicUpdateSlice", ON_ELEMENTS},
    [152] = {"RELU_0_TO_1", "Lite.Relu0To1"},
    [153] = {"UNSORTED_SEGMENT_PROD", "UnsortedSegmentProd"},
    [154] = {"UNSORTED_SEGMENT_MAX", "UnsortedSegmentMax"},
    [155] = {"UNSORTED_SEGMENT_SUM", "UnsortedSegmentSum"},
    [156] = {"ATAN2", "Atan2"},
    [157] = {"UNSORTED_SEGMENT_MIN", "UnsortedSegmentMin"},
    [158] = {"SIGN", "Sign"},
    [159] = {"BITCAST", "Bitcast", ON_ELEMENTS, .type_attribute = "type"},
    [160] = {"BITWISE_XOR", "BitwiseXor", ON_ELEMENTS},
    [161] = {"RIGHT_SHIFT", "RightShift", ON_ELEMENTS},
    [162] = {"STABLEHLO_LOGISTIC"},
    [163] = {"STABLEHLO_ADD"},
    [164] = {"STABLEHLO_DIVIDE"},
    [165] = {"STABLEHLO_MULTIPLY"},
    [166] = {"STABLEHLO_MAXIMUM"},
    [167] = {"STABLEHLO_RESHAPE"},
    [168] = {"STABLEHLO_CLAMP"},
    [169] = {"STABLEHLO_CONCATENATE"},
    [170] = {"STABLEHLO_BROADCAST_IN_DIM"},
    [171] = {"STABLEHLO_CONVOLUTION"},
    [172] = {"STABLEHLO_SLICE"},
    [173] = {"STABLEHLO_CUSTOM_CALL"},
    [174] = {"STABLEHLO_REDUCE"},
    [175] = {"STABLEHLO_ABS"},
    [176] = {"STABLEHLO_AND"},
    [177] = {"STABLEHLO_COSINE"},
    [178] = {"STABLEHLO_EXPONENTIAL"},
    [179] = {"STABLEHLO_FLOOR"},
    [180] = {"STABLEHLO_LOG"},
    [181] = {"STABLEHLO_MINIMUM"},
    [182] = {"STABLEHLO_NEGATE"},
    [183] = {"STABLEHLO_OR"},
    [184] = {"STABLEHLO_POWER"},
    [185] = {"STABLEHLO_REMAINDER"},
    [186] = {"STABLEHLO_RSQRT"},
    [187] = {"STABLEHLO_SELECT"},
    [188] = {"STABLEHLO_SUBTRACT"},
    [189] = {"STABLEHLO_TANH"},
    [190] = {"STABLEHLO_SCATTER"},
    [191] = {"STABLEHLO_COMPARE"},
    [192] = {"STABLEHLO_CONVERT"},
    [193] = {"STABLEHLO_DYNAMIC_SLICE"},
    [194] = {"STABLEHLO_DYNAMIC_UPDATE_SLICE"},
    [195] = {"STABLEHLO_PAD"},
    [196] = {"STABLEHLO_IOTA"},
    [197] = {"STABLEHLO_DOT_GENERAL"},
    [198] = {"STABLEHLO_REDUCE_WINDOW"},
    [199] = {"STABLEHLO_SORT"},
    [200] = {"STABLEHLO_WHILE"},
    [201] = {"STABLEHLO_GATHER"},
    [202] = {"STABLEHLO_TRANSPOSE"},
    [203] = {"DILATE"},
    [204] = {"STABLEHLO_RNG_BIT_GENERATOR"},
    [205] = {"REDUCE_WINDOW"},
    [206] = {"STABLEHLO_COMPOSITE", "StatefulPartitionedCall", ON_ELEMENTS, composite},
    [207] = {"STABLEHLO_SHIFT_LEFT"},
    [208] = {"STABLEHLO_CBRT"},
    [209] = {"STABLEHLO_CASE"},
};

const Builtin *lite_builtin(int64_t code) {
    return (uint64_t)code < COUNT_OF(builtins) && builtins[code].name ? &builtins[code] : NULL;
}
