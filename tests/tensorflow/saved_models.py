"""Writes the small SavedModels of tests/python/test_saved_model.py, with TensorFlow's answers beside them."""

import lzma
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import tensorflow as tf
from google.protobuf import text_format
from tensorflow.core.protobuf import saved_model_pb2

FIXTURE = Path(__file__).resolve().parents[1] / "fixtures" / "tensorflow" / "saved_models.tar.xz"
RANDOM = np.random.default_rng(0)
v1 = tf.compat.v1


def numbers(*shape):
    return RANDOM.integers(-9, 10, shape).astype(np.float32)


def write_answers(folder, name, inputs, outputs):
    np.savez(folder / f"{name}_inputs.npz", **inputs)
    np.savez(folder / f"{name}_expected.npz", **{key: outputs[key] for key in sorted(outputs)})


def export_modules(root):
    """TF2. Two variables share a name, one is state, a tensor is captured, and there is a table of strings."""
    module = tf.Module()
    module.first, module.second = tf.Variable(numbers(3, 70), name="w"), tf.Variable(numbers(3, 70), name="w")
    module.calls, module.label = tf.Variable(np.int64(40)), tf.Variable("label")
    module.table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a"], [1]), 0)
    captured = tf.constant(numbers(70))
    row = tf.TensorSpec((None, 3))

    @tf.function(input_signature=[row, row])
    def mix(b, a):
        return {"sum": a @ module.first + b @ module.second + captured, "difference": a - b}

    @tf.function(input_signature=[tf.TensorSpec((), tf.int64)])
    def count(step):
        return {"calls": module.calls.assign_add(step)}

    @tf.function(input_signature=[tf.TensorSpec((1,), tf.string)])
    def look_up(word):
        return {"number": module.table.lookup(word)}

    # This policy cuts each variable into slices, over many shards.
    sharded = tf.saved_model.SaveOptions(experimental_sharding_callback=tf.train.experimental.MaxShardSizePolicy(260))
    for name, signatures, options in [
        ("module", {"serving_default": mix, "count": count, "look_up": look_up}, None),
        ("sharded", {"mix": mix}, sharded),
        ("undecided", {"mix": mix, "count": count}, None),
    ]:
        tf.saved_model.save(module, str(root / name), signatures, options)
    inputs = {"a": numbers(2, 3), "b": numbers(2, 3)}
    write_answers(root, "mix", inputs, mix(**inputs))


def export_sessions(root):
    """TF1, as text. The graph for training comes first, variables are partitioned, and the main op sets a local one."""
    builder = v1.saved_model.Builder(str(root / "session"))
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, (1, 130), "x")
        halves = [v1.fixed_size_partitioner(2, axis) for axis in (0, 1)]
        seeded = v1.random_uniform_initializer(-1, 1, seed=0)
        rows = v1.get_variable("rows", (130, 2), initializer=seeded, partitioner=halves[0], use_resource=False)
        columns = v1.get_variable("columns", (2, 3), initializer=seeded, partitioner=halves[1], use_resource=True)
        local = v1.Variable(numbers(3), collections=[v1.GraphKeys.LOCAL_VARIABLES], use_resource=False)
        y = tf.add(tf.matmul(tf.matmul(x, rows, name="hidden"), columns), local, name="y")
        session.run(v1.global_variables_initializer())
        signature = v1.saved_model.predict_signature_def
        builder.add_meta_graph_and_variables(session, ["train"], {"serving_default": signature({"x": x}, {"loss": -x})})
        main = v1.local_variables_initializer()
        builder.add_meta_graph(["serve"], {"serving_default": signature({"row": x}, {"scores": y})}, main_op=main)
    builder.save()

    inputs = numbers(1, 130)
    with tf.Graph().as_default(), v1.Session() as session:
        v1.saved_model.load(session, ["serve"], str(root / "session"))
        write_answers(root, "session", {"row": inputs}, session.run({"scores": "y:0"}, {"x:0": inputs}))
    binary = root / "session" / "saved_model.pb"
    message = saved_model_pb2.SavedModel.FromString(binary.read_bytes())
    binary.with_suffix(".pbtxt").write_text(text_format.MessageToString(message))
    binary.unlink()


def pack(root, fixture):
    with lzma.open(fixture, "wb") as packed, tarfile.open(fileobj=packed, mode="w") as archive:
        for path in sorted(path for path in root.rglob("*") if path.is_file() and path.stem != "fingerprint"):
            entry = tarfile.TarInfo(str(path.relative_to(root)))
            entry.size = path.stat().st_size
            with path.open("rb") as contents:
                archive.addfile(entry, contents)


def main():
    FIXTURE.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        export_modules(root)
        export_sessions(root)
        pack(root, FIXTURE)


if __name__ == "__main__":
    main()
