// The ONNX operators that Ingot supports, and their lowerings.
#ifndef INGOT_IMPORT_ONNX_OPERATORS_H
#define INGOT_IMPORT_ONNX_OPERATORS_H

#include "import/onnx/node.h"

// Returns the node's first output, and sets any others. Or it sets them all, and returns null.
typedef Value *Lowering(const Node *node);

typedef struct Operator {
    const char *name;
    int first_opset, last_opset; // those whose meaning the lowering has
    size_t most_inputs;
    Lowering *lower;
    int parameter;
} Operator;

// Why a whole kind of operator has no rows, or null. `name` has its domain in front, unless that is the standard one.
const char *onnx_obstacle(const char *name);
// Null if there is no such row.
const Operator *onnx_operator(const char *name);

// elementwise.c. The parameter of the first four is an Opcode.
Lowering onnx_unary, onnx_binary, onnx_swapped, onnx_fold;
Lowering onnx_cast, onnx_cast_like, onnx_clip, onnx_hard_sigmoid, onnx_hard_swish, onnx_is_nan, onnx_leaky_relu;
Lowering onnx_mean, onnx_prelu, onnx_reciprocal, onnx_relu, onnx_where;

// math.c. The parameter of the first is a MathFunction.
Lowering onnx_function, onnx_bit_cast, onnx_bit_shift, onnx_is_inf, onnx_mod, onnx_pow, onnx_sign;
Lowering onnx_celu, onnx_dropout, onnx_elu, onnx_gelu, onnx_selu, onnx_shrink, onnx_swish, onnx_thresholded_relu;

// shape.c
Lowering onnx_constant, onnx_constant_of_shape, onnx_expand, onnx_flatten, onnx_identity, onnx_reshape, onnx_shape;
Lowering onnx_size, onnx_squeeze, onnx_transpose, onnx_unsqueeze;

// indexing.c
Lowering onnx_concat, onnx_gather, onnx_pad, onnx_slice, onnx_split;

// scatter.c
Lowering onnx_col2im, onnx_gather_elements, onnx_gather_nd, onnx_max_unpool, onnx_reverse_sequence;
Lowering onnx_scatter_elements, onnx_scatter_nd, onnx_tensor_scatter, onnx_top_k;

// arrange.c. The parameter of the first is an Opcode.
Lowering onnx_cumulate, onnx_center_crop_pad, onnx_depth_to_space, onnx_eye_like, onnx_one_hot, onnx_range;
Lowering onnx_space_to_depth, onnx_tile, onnx_trilu;

// reduction.c. The parameter of the first two is a Reduction, and softmax's says whether to take the logarithm.
Lowering onnx_reduce, onnx_global_pool, onnx_softmax, onnx_batch_normalization;
// The parameter of the first is a Norm, and that of the second a Reduction.
Lowering onnx_norm, onnx_extreme_index, onnx_hardmax;

// normalization.c. The parameter of the first says whether to subtract the mean.
Lowering onnx_layer_normalization, onnx_group_normalization, onnx_instance_normalization, onnx_lp_normalization;
Lowering onnx_lrn, onnx_mean_variance_normalization;

// loss.c. The parameter says whether the input is scores, and not yet logarithms of probabilities.
Lowering onnx_loss;

// attention.c
Lowering onnx_attention, onnx_rotary_embedding;

// matrix.c
Lowering onnx_det, onnx_einsum;
Lowering onnx_gemm, onnx_matmul;

// quantized.c
Lowering onnx_conv_integer, onnx_dequantize_linear, onnx_dynamic_quantize_linear, onnx_matmul_integer;
Lowering onnx_qlinear_conv, onnx_qlinear_matmul, onnx_quantize_linear;

// window.c. The first convolves as the node's attributes say, and adds an optional input.
Value *onnx_convolve(const Node *node, Value *x, Value *weights, size_t bias_index);
Lowering onnx_average_pool, onnx_conv, onnx_conv_transpose, onnx_deform_conv, onnx_global_lp_pool, onnx_lp_pool,
    onnx_max_pool;

// signal.c
Lowering onnx_blackman_window, onnx_dft, onnx_hamming_window, onnx_hann_window, onnx_mel_weight_matrix, onnx_stft;

// sample.c
Lowering onnx_affine_grid, onnx_grid_sample, onnx_max_roi_pool, onnx_roi_align;

// resize.c
Lowering onnx_resize;

// control.c
Lowering onnx_if, onnx_loop, onnx_scan;

// moving_slice.c. Null if the Slice is not of that kind.
Lowering onnx_moving_slice;

// recurrent.c. The parameter is a Cell.
Lowering onnx_recurrent;

// sequence.c
Lowering onnx_concat_from_sequence, onnx_optional, onnx_optional_get_element, onnx_optional_has_element;
Lowering onnx_sequence_at, onnx_sequence_construct, onnx_sequence_erase, onnx_sequence_insert, onnx_sequence_length;
Lowering onnx_sequence_map, onnx_split_to_sequence;

#endif
