"""Builds small members of the families of models that people have, as their makers' scripts do, and compares
`ingot run` with TensorFlow on each. Arguments pick families by name. The program is $INGOT, or else build/ingot."""

import os
import shutil
import sys

os.environ["TF_USE_LEGACY_KERAS"] = "1"  # Keras 2 wrote most public models, and holds TensorFlow 1's layers.

import numpy as np
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from operators import ROOT, check

v1, keras = tf.compat.v1, tf.keras
layers = keras.layers
FOLDER = ROOT / "build" / "tensorflow-families"
RANDOM = np.random.default_rng(0)


def noise(*shape):
    return RANDOM.uniform(-1, 1, shape).astype(np.float32)


def store(folder, inputs, expected):
    np.savez(folder / "inputs.npz", **inputs)
    np.savez(folder / "expected.npz", **expected)


# ---- TensorFlow 1: each takes an image of 1x12x10x4, and is saved frozen and as a SavedModel.


def sequence(x):
    return tf.reshape(x, [-1, 12, 40])


def keyword_cnn(x):
    for stride in (1, 2):
        x = v1.layers.batch_normalization(v1.layers.conv2d(x, 6, (4, 3), (stride, 1)), training=False)
        x = v1.nn.dropout(tf.nn.relu(x), keep_prob=1.0)
    return tf.nn.softmax(v1.layers.dense(v1.layers.flatten(x), 12))


def keyword_lstm(x):
    cell = v1.nn.rnn_cell.LSTMCell(8, use_peepholes=True, num_proj=5, cell_clip=0.5)
    return v1.nn.dynamic_rnn(cell, sequence(x), dtype=tf.float32)[1][-1]


def keyword_basic_lstm(x):
    return v1.nn.dynamic_rnn(v1.nn.rnn_cell.BasicLSTMCell(8), sequence(x), dtype=tf.float32)[1][-1]


def keyword_crnn(x):
    x = tf.reshape(v1.layers.conv2d(x, 3, 3, 2, activation=tf.nn.relu), [-1, 5, 12])
    cells = v1.nn.rnn_cell.MultiRNNCell([v1.nn.rnn_cell.GRUCell(6) for _ in range(2)])
    return v1.nn.dynamic_rnn(cells, x, dtype=tf.float32)[0][:, -1]


def bidirectional(x):
    cells = [v1.nn.rnn_cell.LSTMCell(4) for _ in range(2)]
    lengths = tf.cast(x[:, 0, 0, 0] * 2 + 7, tf.int32)
    return tf.concat(v1.nn.bidirectional_dynamic_rnn(*cells, sequence(x), lengths, dtype=tf.float32)[0], 2)


def fused_cells(x):
    peepholes = {name: noise(5) for name in ("wci", "wcf", "wco")}
    state = {"cs_prev": noise(1, 5), "h_prev": noise(1, 5), "w": noise(45, 20) / 4, "b": noise(20)}
    steps = tf.transpose(sequence(x), [1, 0, 2])
    return tf.raw_ops.BlockLSTM(seq_len_max=tf.constant(12, tf.int64), x=steps, **state, **peepholes).h


def espcn(x):
    return tf.tanh(tf.nn.depth_to_space(v1.layers.conv2d(x, 9, 3, padding="same"), 3))


def edsr(x):
    first = y = v1.layers.conv2d(x, 8, 3, padding="same")
    y += 0.1 * v1.layers.conv2d(tf.nn.relu(v1.layers.conv2d(y, 8, 3, padding="same")), 8, 3, padding="same")
    return tf.transpose(tf.nn.depth_to_space(y + first, 2), [0, 3, 1, 2])


def lapsrn(x):
    shape = tf.shape(x) * [1, 2, 2, 1]
    residual = tf.nn.conv2d_transpose(tf.nn.leaky_relu(x), v1.get_variable("up", (4, 4, 4, 4)), shape, 2)
    return residual + v1.image.resize_bicubic(x, shape[1:3])


def slim_mobilenet(x):
    training = v1.placeholder_with_default(False, ())
    x = v1.layers.separable_conv2d(x, 8, 3, 2, "same", use_bias=False)
    x = tf.nn.relu6(v1.layers.batch_normalization(x, training=training, fused=True))
    x = tf.quantization.fake_quant_with_min_max_vars(x, tf.Variable(0.0), tf.Variable(5.9))
    x = v1.layers.dropout(v1.layers.average_pooling2d(x, (6, 5), 1), training=training)
    return tf.reshape(tf.squeeze(v1.layers.conv2d(x, 5, 1), [1, 2]), [-1, 5])


def inception(x):
    x = tf.nn.local_response_normalization(v1.image.resize_bilinear(x, [9, 9]))
    towers = [v1.layers.conv2d(x, 3, size, padding="same") for size in (1, (1, 7))]
    return tf.concat([*towers, tf.nn.avg_pool2d(x, 3, 1, "SAME"), tf.nn.max_pool2d(x, 3, 1, "SAME")], 3)


def partitioned_embedding(x):
    table = v1.get_variable("table", (11, 3), partitioner=v1.fixed_size_partitioner(3))
    words = tf.cast(abs(x[:, :3, :2, 0]) * 11, tf.int32)
    return tf.concat([v1.nn.embedding_lookup(table, words, strategy) for strategy in ("mod", "div")], 1)


def switch_case(x):
    branches = [lambda: x + 1, lambda: x * x, lambda: tf.tanh(x)]
    return tf.stack([tf.switch_case(tf.cast(x[0, 0, 0, 0] * 0, tf.int32) + i, branches) for i in range(-1, 4)])


def as_session(build, folder):
    v1.disable_control_flow_v2()
    with tf.Graph().as_default(), v1.Session() as session:
        v1.set_random_seed(0)
        x, image = v1.placeholder(tf.float32, (None, 12, 10, 4), "x"), noise(1, 12, 10, 4)
        y = tf.identity(build(x), "y")
        session.run(v1.global_variables_initializer())
        store(folder, {"x": image}, {"y": session.run(y, {x: image})})
        frozen = v1.graph_util.convert_variables_to_constants(session, session.graph_def, ["y"])
        (folder / "frozen.pb").write_bytes(frozen.SerializeToString())
        v1.saved_model.simple_save(session, str(folder / "saved"), {"x": x}, {"y": y})
    v1.enable_control_flow_v2()
    return [folder / "frozen.pb", folder / "saved"]


# ---- TensorFlow 2: each gives a function of that image, which may have state, and what holds its variables.


def thrice(model):
    return lambda x: [model(sequence(x) * scale) for scale in (1.0, -0.5, 2.0)][-1], model


def stateful_lstm():
    return thrice(keras.Sequential([keras.Input((12, 40), 1), layers.LSTM(6, stateful=True)]))


def stateful_gru():
    stack = [layers.GRU(6, stateful=True, return_sequences=True), layers.SimpleRNN(3, stateful=True)]
    return thrice(keras.Sequential([keras.Input((12, 40), 1), *stack]))


def masked_text():
    stack = [layers.Embedding(5, 4, mask_zero=True), layers.Bidirectional(layers.LSTM(3)), layers.Dense(2)]
    model = keras.Sequential(stack)
    return lambda x: model(tf.cast(abs(x[:, :, 0, 0]) * 3, tf.int32)), model


def convolutional_lstm():
    model = layers.ConvLSTM1D(3, 3, padding="same")
    return model, model


def training(optimizer):
    """The loss after two steps."""
    stack = [layers.Conv2D(3, 3, use_bias=False), layers.BatchNormalization(), layers.ReLU(), layers.MaxPool2D()]
    model = keras.Sequential([keras.Input((12, 10, 4)), *stack, layers.Flatten(), layers.Dense(40)])

    def step(x):
        with tf.GradientTape() as tape:
            loss = keras.losses.sparse_categorical_crossentropy([2], model(x, training=True), from_logits=True)
        optimizer.apply_gradients(
            zip(tape.gradient(loss, model.trainable_weights), model.trainable_weights, strict=True)
        )
        return loss

    return lambda x: tf.concat([step(x) for _ in range(3)], 0), [model, optimizer]


def trained_text():
    stack = [layers.Embedding(5, 4), layers.GRU(3), layers.Dense(1)]
    model, optimizer = keras.Sequential([keras.Input((12,)), *stack]), keras.optimizers.SGD(0.1)

    def step(x):
        with tf.GradientTape() as tape:
            loss = tf.square(model(tf.cast(abs(x[:, :, 0, 0]) * 5, tf.int32)) - 1)
        optimizer.minimize(loss, model.trainable_weights, tape=tape)
        return loss

    return lambda x: tf.concat([step(x) for _ in range(2)], 0), [model, optimizer]


def as_module(build, folder):
    keras.utils.set_random_seed(0)
    module, image = tf.Module(), noise(1, 12, 10, 4)
    function, module.parts = build()
    serve = tf.function(lambda x: {"y": function(x)}).get_concrete_function(tf.TensorSpec(image.shape, name="x"))
    tf.saved_model.save(module, folder / "saved", serve)
    store(folder, {"x": image}, serve(tf.constant(image)))
    return [folder / "saved"]


# ---- TFLite, against LiteRT's reference kernels. Each gives a converter.


def calibrated(model):
    converter = tf.lite.TFLiteConverter.from_keras_model(model)
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: ([noise(1, *model.input_shape[1:])] for _ in range(8))
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
    converter.inference_input_type = converter.inference_output_type = tf.int8
    return converter


def anomaly_int8():
    stack = [
        layer for size in (32, 8, 32) for layer in (layers.Dense(size), layers.BatchNormalization(), layers.ReLU())
    ]
    return calibrated(keras.Sequential([keras.Input((80,)), *stack, layers.Dense(80)]))


def resnet_int8():
    x = y = keras.Input((16, 16, 3))
    for size, stride in ((8, 1), (16, 2)):
        z = layers.Conv2D(size, 3, padding="same")(layers.Conv2D(size, 3, stride, "same", activation="relu")(y))
        y = layers.ReLU()(layers.Conv2D(size, 1, stride)(y) + z)
    return calibrated(keras.Model(x, layers.Dense(10, "softmax")(layers.Flatten()(layers.AvgPool2D(8)(y)))))


def transformer_int8():
    x = keras.Input((6, 8), 1)
    y = layers.LayerNormalization()(x + layers.MultiHeadAttention(2, 4)(x, x))
    return calibrated(keras.Model(x, layers.GlobalAveragePooling1D()(layers.Dense(8, "relu")(y))))


def lstm_int8():
    return calibrated(
        keras.Sequential([keras.Input((6, 8), 1), layers.LSTM(5, return_sequences=True), layers.Dense(4)])
    )


def mobilenet_uint8():
    def simulate(y, low=-1.0, high=1.0):
        return tf.quantization.fake_quant_with_min_max_args(y, low, high)

    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, (1, 8, 8, 3), "x")
        y = simulate(tf.nn.relu6(tf.nn.conv2d(x, simulate(noise(3, 3, 3, 8)), 2, "SAME") + noise(8)), 0, 6)
        y = tf.nn.depthwise_conv2d(y, simulate(noise(3, 3, 8, 1)), [1] * 4, "SAME")
        y = tf.nn.avg_pool2d(simulate(tf.nn.relu6(y + noise(8)), 0, 6), 4, 1, "VALID")
        y = simulate(tf.nn.conv2d(y, simulate(noise(1, 1, 8, 10)), 1, "SAME") + noise(10), -9, 9)
        converter = v1.lite.TFLiteConverter.from_session(session, [x], [tf.nn.softmax(tf.reshape(y, [1, 10]))])
    converter.inference_type, converter.quantized_input_stats = tf.uint8, {"x": (128, 128)}
    return converter


def as_lite(build, folder):
    keras.utils.set_random_seed(0)
    model = folder / "model.tflite"
    model.write_bytes(build().convert())
    reference = Interpreter(str(model), experimental_op_resolver_type=OpResolverType.BUILTIN_REF)
    reference.allocate_tensors()
    (x,), (y,) = reference.get_input_details(), reference.get_output_details()
    data = RANDOM.integers(0, 256, x["shape"]).astype(x["dtype"])
    reference.set_tensor(x["index"], data)
    reference.invoke()
    store(folder, {x["name"]: data}, {"y": reference.get_tensor(y["index"])})
    return [model]


SESSIONS = [keyword_cnn, keyword_lstm, keyword_basic_lstm, keyword_crnn, bidirectional, fused_cells, espcn, edsr]
SESSIONS += [lapsrn, slim_mobilenet, inception, partitioned_embedding, switch_case]
MODULES = [stateful_lstm, stateful_gru, masked_text, convolutional_lstm, trained_text]
LITE = [anomaly_int8, resnet_int8, transformer_int8, lstm_int8, mobilenet_uint8]
FAMILIES = {
    **{build.__name__: (as_lite, build) for build in LITE},
    **{build.__name__: (as_session, build) for build in SESSIONS},
    **{build.__name__: (as_module, build) for build in MODULES},
    "adam": (as_module, lambda: training(keras.optimizers.Adam())),
    "momentum": (as_module, lambda: training(keras.optimizers.SGD(0.003, 0.9, nesterov=True))),
    "legacy_adam": (as_module, lambda: training(keras.optimizers.legacy.Adam())),
}


def main():
    failed = 0
    for name in sys.argv[1:] or FAMILIES:
        export, build = FAMILIES[name]
        folder = FOLDER / name
        if folder.exists():
            shutil.rmtree(folder)
        folder.mkdir(parents=True)
        for model in export(build, folder):
            problem = check(model, [])
            print(name, model.name, problem or "agrees", flush=True)
            failed += bool(problem)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
