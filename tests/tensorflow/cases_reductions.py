"""Reductions, losses, matrix products and quantization by ranges."""

import numpy as np
from case import Case, apply, booleans, floats, integers, raw, tf, weights

LOWS, HIGHS = [-1.0, 0.1, -3.0], [1.3, 2.0, -0.5]


def reductions(x):
    ops = ("Sum", "Mean", "Prod", "Min", "Max", "EuclideanNorm")
    return [apply(op, x, axes, keep_dims=keep) for op in ops for axes, keep in (([0, -1], False), (1, True))]


def scans(x):
    return [tf.cumsum(x, 1), tf.cumsum(x, 0, exclusive=True), tf.math.cumprod(x, -1, exclusive=True, reverse=True)]


def fake_quantize(x, high):
    return [
        raw.FakeQuantWithMinMaxArgs(inputs=x),
        raw.FakeQuantWithMinMaxArgs(inputs=x, min=-1.1, max=0.7, num_bits=4, narrow_range=True),
        raw.FakeQuantWithMinMaxVars(inputs=x, min=0.3, max=high),
        raw.FakeQuantWithMinMaxVars(inputs=x, min=0.0, max=0.0),
        raw.FakeQuantWithMinMaxVarsPerChannel(inputs=x, min=LOWS, max=HIGHS, num_bits=5),
    ]


def quantize_and_dequantize(x):
    return [
        apply("QuantizeAndDequantizeV2", x, 0.0, 0.0, num_bits=4),
        apply("QuantizeAndDequantizeV2", x, 0.0, 1.3, signed_input=False, range_given=True, round_mode="HALF_UP"),
        apply("QuantizeAndDequantizeV3", x, -1.1, 0.9, 5, narrow_range=True),
        apply("QuantizeAndDequantizeV3", x, LOWS, HIGHS, 8, axis=1),
        apply("QuantizeAndDequantizeV4", x, -0.7, 1.9, range_given=True),
    ]


def there_and_back(mode, **options):
    def function(x):
        results = []
        for kind, plain in ((tf.qint8, tf.int8), (tf.quint8, tf.uint8)):
            ends = (LOWS, np.abs(HIGHS).tolist()) if options else (-1.1, 1.7)
            q, low, high = apply("QuantizeV2", x, *ends, T=kind, mode=mode, **options)
            results += [tf.bitcast(q, plain), low, high, apply("Dequantize", q, low, high, mode=mode, **options)]
        return results

    return function


def fused_matmul(x):
    options = {"fused_ops": ["BiasAdd", "LeakyRelu"], "leakyrelu_alpha": 0.3, "transpose_b": True}
    return apply("_FusedMatMul", x, weights(4, 3), [weights(4)], **options)


# TensorFlow no longer runs this op.
TESTED_ELSEWHERE = {"QuantizeAndDequantize"}

CASES = {
    "reductions": Case(reductions, floats(2, 3, 2)),
    "no_axes": Case(lambda x: raw.Sum(input=x, axis=np.int32([])), floats(3)),
    "integer_mean": Case(lambda x: tf.reduce_mean(x, 1), integers(2, 5, low=-100, high=127, dtype="int8")),
    "complex_sum": Case(lambda x: tf.reduce_sum(tf.complex(x, -x), -1), floats(2, 3)),
    "all_any": Case(lambda x: [tf.reduce_all(x, 1), tf.reduce_any(x, 1)], booleans(6, 2)),
    "extreme_index": Case(lambda x: [tf.argmax(x, 1), tf.argmin(x, 0, tf.int32)], integers(3, 5, low=0, high=3)),
    "scans": Case(scans, floats(2, 3)),
    "softmax": Case(lambda x: [tf.nn.softmax(x), tf.nn.log_softmax(x), tf.nn.l2_loss(x)], floats(2, 1, 5)),
    "cross_entropy": Case(lambda x, y: apply("SoftmaxCrossEntropyWithLogits", x, y), floats(2, 3), floats(2, 3, low=0)),
    "sparse_cross_entropy": Case(
        lambda x, y: apply("SparseSoftmaxCrossEntropyWithLogits", x, y), floats(2, 3), np.int64([2, 0])
    ),
    "matmul": Case(lambda x: [tf.matmul(x, x, transpose_a=True), tf.matmul(x, x, transpose_b=True)], floats(2, 3)),
    "fused_matmul": Case(fused_matmul, floats(2, 3), skip=("mlir", "tflite")),
    "batch_matmul": Case(
        lambda x, y: [apply("BatchMatMul", x, x, adj_x=True), apply("BatchMatMulV2", x, y, adj_y=True)],
        floats(2, 2, 3),
        floats(2, 1, 1, 3),
    ),
    "wide_matmul": Case(
        lambda x: apply("BatchMatMulV3", x, x, Tout=tf.int32), integers(2, 2, 2, high=99, dtype="int8")
    ),
    "einsum": Case(
        lambda x: [raw.Einsum(inputs=[x, x], equation="...ab,...cb->...ca"), tf.einsum("abb->a", x)], floats(2, 2, 2)
    ),
    "determinant": Case(lambda x: raw.MatrixDeterminant(input=x), floats(2, 3, 3)),
    "fake_quantize": Case(fake_quantize, floats(4, 3), np.float32(1.9)),
    "quantize_and_dequantize": Case(quantize_and_dequantize, floats(4, 3)),
    "min_combined": Case(there_and_back("MIN_COMBINED"), floats(9), skip=("tflite",)),
    "min_first": Case(there_and_back("MIN_FIRST"), floats(9), skip=("tflite",)),
    "scaled": Case(there_and_back("SCALED", axis=1, narrow_range=True), floats(3, 3), skip=("tflite",)),
}
