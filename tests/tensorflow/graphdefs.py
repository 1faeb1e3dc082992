"""Writes the GraphDefs of tests/python/test_graphdef.py, with TensorFlow's answers beside them."""

import tempfile
from pathlib import Path

import numpy as np
import tensorflow as tf
from google.protobuf import text_format
from saved_models import FIXTURE, pack
from tensorflow.python.framework import convert_to_constants, function

v1 = tf.compat.v1
X = np.float32([[1, -2, 3], [0.5, 4, -1]])
INPUTS = {size: {"x": X if size else -X, "n": np.int32(size)} for size in (0, 2, 5)}


def branches(x, n):
    positive = tf.reduce_sum(x) > 0
    yield "cond", tf.cond(positive, lambda: x * 2, lambda: x - 1)
    yield "constants", tf.cond(positive, lambda: tf.constant(1.0), lambda: tf.constant(2.0))
    first, second = tf.cond(positive, lambda: ((y := tf.tanh(x)) + 1, y * 3), lambda: (x, -x))
    yield "chained", tf.cond(positive, lambda: first * second, lambda: first - second)
    inner = lambda scale: tf.cond(n > 2, lambda: x * scale, lambda: tf.cond(positive, lambda: x + scale, lambda: -x))  # noqa: E731
    yield "nested", tf.cond(positive, lambda: inner(2.0), lambda: inner(3.0))
    yield "case", tf.case([(n < 1, lambda: x), (n > 4, lambda: x * x)], default=lambda: -x, exclusive=True)
    for name, predicate in (("index", positive), ("known_index", tf.constant(False))):
        otherwise, then = tf.raw_ops.Switch(data=x, pred=predicate)
        merged, index = tf.raw_ops.Merge(inputs=[then * 2, otherwise])
        yield name, merged + tf.cast(index, tf.float32)
    with tf.control_dependencies([tf.Assert(n >= 0, ["negative", x])]):
        yield "asserted", x + 1

    def normalize(training):
        statistics = {} if training else {"mean": [0.5, 1.0, 0.0], "variance": [1.0, 2.0, 3.0]}
        images = tf.reshape(x, (1, 1, 2, 3))
        return v1.nn.fused_batch_norm(images, [1.0, 2.0, 3.0], [0.0, 1.0, 0.0], is_training=training, **statistics)

    def train():
        noise = tf.random.uniform(()) * v1.placeholder(tf.float32, (), "rate")
        return [part + noise for part in normalize(True)]

    training = v1.placeholder_with_default(False, (), "training")
    yield "inference", tf.cond(training, train, lambda: list(normalize(False)))[0]
    enabled = v1.placeholder_with_default(True, (), "enabled")
    yield "default", tf.cond(enabled, lambda: x + 5, lambda: x - 5)


def count(limit, step, start):
    return tf.while_loop(lambda i, _: i < limit, lambda i, y: (i + 1, step(i, y)), (0, start))[1]


def loops(x, n):
    yield "counted", count(3, lambda _, y: tf.add(y * 0.5, x, name="step"), x)
    yield "varying", count(n, lambda i, y: y + tf.cast(i, tf.float32), x)
    yield "converging", tf.while_loop(lambda y: tf.reduce_max(abs(y)) > 0.1, lambda y: (y / 2,), (x,))[0]
    yield "loop_in_loop", count(n, lambda i, y: count(i, lambda _, z: z * 0.5 + x, y), x)
    yield "cond_in_loop", count(4, lambda i, y: tf.cond(i % 2 > 0, lambda: y + x, lambda: y * 2), x)
    yield "invariant_cond", count(3, lambda _, y: y + tf.cond(n > 2, lambda: x, lambda: -x), x)
    yield "loop_in_cond", tf.cond(n > 2, lambda: count(n, lambda _, y: y + x, tf.zeros((2, 3))), lambda: x)
    yield "dead_loop", tf.cond(tf.constant(False), lambda: count(n, lambda _, y: y + x, x), lambda: -x)
    going = lambda i: tf.cond(n > 2, lambda: i < 7, lambda: i < 2)  # noqa: E731
    yield "cond_in_condition", tf.while_loop(going, lambda i: (i + 1,), (0,))[0]
    yield "mapped", tf.map_fn(lambda row: row * tf.reduce_sum(row), x)
    yield "mapped_twice", tf.map_fn(lambda row: tf.map_fn(lambda item: item * row, row), x)
    yield "scanned", tf.scan(lambda total, row: total * 0.5 + row, tf.transpose(x))

    rows = tf.TensorArray(tf.float32, 3).unstack(tf.transpose(x))

    def recur(time, state, outputs):
        new = tf.tanh(tf.linalg.matvec([[0.5, -1.0], [0.25, 2.0]], state) + rows.read(time))
        output, state = tf.cond(time >= n, lambda: (tf.zeros(2), state), lambda: (new, new))
        return time + 1, state, outputs.write(time, output)

    start = (0, tf.zeros(2), tf.TensorArray(tf.float32, 3))
    yield "recurrent", tf.while_loop(lambda time, *_: time < 3, recur, start, maximum_iterations=9)[2].stack()


def functions(x, n):
    @tf.function
    def ranked(y):
        values, indices = tf.math.top_k(y, 2)
        return values + tf.cast(indices, tf.float32), tf.split(y, 3, axis=1)[2]

    yield "named_outputs", tf.add(*ranked(x))
    old = function.Defun(tf.float32, tf.float32, func_name="Both")(lambda a, b: (a + b, a * b))
    outer = function.Defun(tf.float32, func_name="Outer")(lambda a: tf.subtract(*old(a, a)))
    yield "called_by_name", outer(x)
    repeat = function.Defun(tf.float32, tf.int32, func_name="Repeat")(lambda a, k: count(k, lambda _, y: y + a, a))
    yield "flow_in_function", repeat(x, n)


def strip_pivots(graph):
    """As tools that optimize graphs do: conditionals then share their predicates, and any Switch that is the same."""
    same, seen = {}, {}
    for node in graph.node:
        node.input[:] = [same.get(name, name) for name in node.input]
        if node.name.endswith("pred_id"):
            same[node.name] = node.input[0]
        elif node.op == "Switch" and (first := seen.setdefault(tuple(node.input), node.name)) != node.name:
            same |= {node.name: first, f"{node.name}:1": f"{first}:1"}
    return graph


def export(root, name, cases):
    with tf.Graph().as_default() as graph, v1.Session() as session:
        x, n = v1.placeholder(tf.float32, (2, 3), "x"), v1.placeholder(tf.int32, (), "n")
        outputs = {f"out/{key}": tf.identity(value, f"out/{key}") for key, value in cases(x, n)}
        for size, inputs in INPUTS.items():
            feeds = {x: inputs["x"], n: size}
            feeds |= {op.outputs[0]: 0 for op in graph.get_operations() if op.name.endswith("/rate")}
            np.savez(root / f"{name}_{size}.npz", **session.run(outputs, feeds))
        (root / f"{name}.pb").write_bytes(graph.as_graph_def().SerializeToString())
        return graph


def export_lowered(root):
    """Freezing a `tf.function` turns its If and While into TensorFlow 1's nodes, and then optimizes those."""
    scale = tf.Variable([1.0, 0.5, 2.0])

    @tf.function(input_signature=[tf.TensorSpec((2, 3), name="x"), tf.TensorSpec((), tf.int32, name="n")])
    def model(x, n):
        step = lambda i, y: tf.cond(i % 2 > 0, lambda: count(i, lambda _, z: z + x, y), lambda: y * scale)  # noqa: E731
        rows = tf.map_fn(lambda row: row * scale, x)
        ways = [lambda: x + 1, lambda: tf.constant(X), lambda: tf.cond(n > 2, lambda: x * scale, lambda: x)]
        chosen = sum(tf.switch_case(i, ways) * (k + 1) for k, i in enumerate((n, n - 1)))
        return tf.cond(n > 0, lambda: count(n, step, rows), lambda: -x) + chosen

    frozen = convert_to_constants.convert_variables_to_constants_v2(model.get_concrete_function())
    assert any(op.type == "_SwitchN" for op in frozen.graph.get_operations())
    (root / "lowered.pb").write_bytes(frozen.graph.as_graph_def().SerializeToString())
    for size, inputs in INPUTS.items():
        np.savez(root / f"inputs_{size}.npz", **inputs)
        np.savez(root / f"lowered_{size}.npz", Identity=model(**inputs))


def main():
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        export_lowered(root)
        v1.disable_eager_execution()
        v1.disable_control_flow_v2()
        graph = strip_pivots(export(root, "branches", branches).as_graph_def())
        backwards = v1.GraphDef(node=reversed(graph.node), versions=graph.versions)
        (root / "shared.pb").write_bytes(backwards.SerializeToString())
        export(root, "loops", loops)
        graph = export(root, "functions", functions)
        (root / "functions.pbtxt").write_text(text_format.MessageToString(graph.as_graph_def()))
        (root / "functions.meta").write_bytes(v1.train.export_meta_graph(graph=graph).SerializeToString())
        pack(root, FIXTURE.with_name("graphdefs.tar.xz"))


if __name__ == "__main__":
    main()
