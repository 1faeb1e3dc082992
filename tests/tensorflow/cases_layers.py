"""Convolutions, pooling and normalizations, with their gradients."""

import importlib

from case import Case, apply, floats, raw, tf, weights

EXPLICIT = [[0, 0], [2, 0], [1, 1], [0, 0]]
TRAINING = ("tflite",)


def with_gradients(function):
    """Adds the gradients of the sum of the squares of the result."""

    def both(*inputs):
        y = function(*inputs)
        return [y, *tf.gradients(y, list(inputs), y)]

    return both


def compiled(function):
    """For what TensorFlow runs only through XLA."""
    return lambda *inputs: tf.function(function, jit_compile=True, autograph=False)(*inputs)


def channels_first(x):
    y = tf.nn.conv2d(x, weights(2, 3, 2, 3), [2, 1], "SAME", "NCHW")
    return tf.nn.max_pool2d(tf.nn.bias_add(y, weights(3), "NCHW"), [1, 2], 1, "VALID", "NCHW")


def xla_convolution(x):
    xla = importlib.import_module("tensorflow.compiler.tf2xla.python.xla")
    numbers = importlib.import_module("tensorflow.compiler.xla.xla_data_pb2").ConvolutionDimensionNumbers(
        input_feature_dimension=3,
        input_spatial_dimensions=[1, 2],
        kernel_input_feature_dimension=2,
        kernel_output_feature_dimension=3,
        kernel_spatial_dimensions=[0, 1],
        output_feature_dimension=1,
        output_spatial_dimensions=[3, 2],
    )
    settings = ([2, 1], [[1, 2], [-1, 1]], [1, 2], [2, 1], numbers, 2)
    return [xla.conv(x, weights(2, 2, 1, 4), *settings, use_v2=newer) for newer in (False, True)]


def fused_convolutions(x):
    options = {"strides": [1, 1, 1, 1], "padding": "SAME"}
    bias, moments = [weights(2)], [weights(2, seed=i, low=0.1) for i in range(4)]
    filters = weights(2, 2, 2, 2)
    return [
        apply("_FusedConv2D", x, filters, bias, [], num_args=1, fused_ops=["BiasAdd", "Relu6"], **options),
        apply("_FusedConv2D", x, filters, moments, [], num_args=4, fused_ops=["FusedBatchNorm", "Elu"], **options),
    ]


def batch_norms(x, scale):
    ops = ("FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3")
    return [apply(op, x, scale, weights(2), weights(2, seed=1), weights(2, low=0), is_training=False)[0] for op in ops]


def batch_norm_training(op):
    def function(x, scale, shift):
        y, mean, variance, *_ = apply(op, x, scale, shift, weights(2), weights(2, low=0), exponential_avg_factor=0.25)
        return [y, mean, variance, *tf.gradients(y, [x, scale, shift], x * x)]

    return function


def block(x):
    """Every kind of op that the transposes between convolutions have to pass."""
    y = tf.nn.conv2d(tf.pad(x * 0.5, EXPLICIT), weights(3, 3, 2, 4), 1, "VALID")
    y = tf.nn.relu((tf.nn.bias_add(y, weights(4)) + weights(1, 1, 1, 4)) * weights(4, seed=1))
    y *= tf.sigmoid(tf.nn.conv2d(tf.reduce_mean(y, [1, 2], keepdims=True), weights(1, 1, 4, 4) / 9, 1, "SAME"))
    y = tf.concat([y[..., ::-2], x + weights(4, 3, 1)], 3)
    return tf.nn.max_pool2d(tf.gather(y, [2, 0, 0, 1], axis=2), 2, 2, "SAME")


def rows(x):
    y = tf.nn.conv1d(tf.pad(x, [[0, 0], [2, 0], [0, 0]]), weights(3, 2, 3), 1, "VALID") * weights(3)
    return tf.nn.conv1d(tf.concat([tf.tanh(y), x], 2)[:, 1:], weights(2, 5, 2), 2, "SAME")


# TensorFlow has no kernel for the first, and no longer runs the second.
TESTED_ELSEWHERE = {"_FusedDepthwiseConv2dNative", "BatchNormWithGlobalNormalization"}

IMAGE, VOLUME = floats(2, 5, 4, 2), floats(1, 3, 4, 3, 2)

CASES = {
    "convolution": Case(lambda x, w: tf.nn.conv2d(x, w, 2, "SAME"), IMAGE, floats(3, 3, 2, 3)),
    "dilated": Case(lambda x: tf.nn.conv2d(x, weights(2, 2, 2, 1), 1, EXPLICIT, dilations=[2, 3]), IMAGE),
    "grouped": Case(lambda x: tf.nn.conv2d(x, weights(2, 2, 1, 4), 1, "VALID"), IMAGE),
    "any_rank": Case(lambda x: apply("Conv", x, weights(2, 2, 2, 1), strides=[1, 2, 1, 1], padding="SAME"), IMAGE),
    "channels_first": Case(compiled(channels_first), floats(1, 2, 4, 4), skip=("mlir", "tflite")),
    "xla": Case(compiled(xla_convolution), floats(1, 4, 3, 2), skip=("mlir", "tflite")),
    "xla_einsum": Case(
        compiled(lambda x: apply("XlaEinsum", x, x, equation="ab,cb->ac")), floats(2, 3), skip=("mlir", "tflite")
    ),
    "fused": Case(fused_convolutions, floats(1, 3, 3, 2), skip=("mlir", "tflite")),
    "transposed": Case(
        lambda x: tf.nn.conv2d_transpose(x, weights(3, 2, 1, 2), [1, 4, 5, 1], 2, "SAME"), floats(1, 2, 3, 2)
    ),
    "convolution_gradients": Case(
        with_gradients(lambda x, w, b: tf.nn.bias_add(tf.nn.conv2d(x, w, 2, "SAME"), b)),
        IMAGE,
        floats(3, 2, 2, 3),
        floats(3),
        skip=TRAINING,
    ),
    "depthwise": Case(
        with_gradients(lambda x, w: tf.nn.depthwise_conv2d(x, w, [1, 2, 2, 1], "VALID")),
        IMAGE,
        floats(2, 3, 2, 2),
        skip=TRAINING,
    ),
    "volume": Case(
        with_gradients(lambda x, w: tf.nn.conv3d(x, w, [1, 2, 2, 1, 1], "SAME")),
        VOLUME,
        floats(2, 1, 2, 2, 1),
        skip=TRAINING,
    ),
    "pools": Case(lambda x: [tf.nn.avg_pool2d(x, 3, 2, "SAME"), tf.nn.max_pool2d(x, 3, 2, EXPLICIT)], IMAGE),
    "average_pool": Case(with_gradients(lambda x: tf.nn.avg_pool2d(x, 3, 2, "SAME")), IMAGE, skip=TRAINING),
    "max_pool": Case(with_gradients(lambda x: tf.nn.max_pool2d(x, 3, 2, "SAME")), IMAGE, skip=TRAINING),
    "max_pool_v2": Case(
        with_gradients(lambda x: apply("MaxPoolV2", x, [1, 2, 2, 1], [1, 2, 1, 1], padding="VALID")),
        IMAGE,
        skip=TRAINING,
    ),
    "volume_pools": Case(
        with_gradients(lambda x: tf.nn.avg_pool3d(x, 2, 2, "SAME") + tf.nn.max_pool3d(x, 2, 2, "SAME")),
        VOLUME,
        skip=TRAINING,
    ),
    "places": Case(
        lambda x: [
            tf.nn.max_pool_with_argmax(x, 2, 2, "SAME", include_batch_in_index=batch) for batch in (False, True)
        ],
        IMAGE,
    ),
    "old_bias": Case(lambda x: raw.BiasAddV1(value=x, bias=weights(3)), floats(2, 3)),
    "batch_norms": Case(batch_norms, floats(1, 2, 2, 2), floats(2)),
    **{
        f"batch_norm_training{version}": Case(
            batch_norm_training(f"FusedBatchNorm{version}"), floats(2, 2, 2, 2), floats(2), floats(2), skip=TRAINING
        )
        for version in ("", "V2", "V3")
    },
    "local_response": Case(lambda x: [tf.nn.lrn(x), tf.nn.lrn(x, 1, 2.0, 0.3, 0.75)], floats(1, 1, 2, 7)),
    "block": Case(block, floats(1, 4, 3, 2)),
    "rows": Case(rows, floats(1, 5, 2)),
}
