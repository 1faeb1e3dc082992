"""Compares Ingot with TensorFlow on whole Keras models, each as a SavedModel, a frozen graph and a TFLite file.

    python tests/tensorflow/keras_models.py CACHE

Each export is a case folder in CACHE, which later runs use again and bench/compare.py can time. The program under test
is $INGOT, or build/ingot.
"""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

INGOT = os.environ.get("INGOT", Path(__file__).resolve().parents[2] / "build" / "ingot")
TOLERANCE = 1e-4  # of the largest logit's magnitude
LEAST_RESPONSE = 0.05  # by which another input must move the logits, on the same scale
IMAGE_MODELS = ["MobileNetV2", "MobileNetV3Small", "ResNet50", "EfficientNetB0"]
MODELS = [*IMAGE_MODELS, "LSTM", "Attention"]
FILES = {"saved": "saved_model", "frozen": "model.pb", "tflite": "model.tflite", "int8": "model.tflite"}


def lstm(keras):
    x = keras.Input((49, 40))
    y = keras.layers.LSTM(128, return_sequences=True)(x)
    y = keras.layers.LSTM(64)(y)
    return keras.Model(x, keras.layers.Dense(12)(y))


def attention(keras):
    layers = keras.layers
    x = keras.Input((64, 40))
    y = layers.Dense(128)(x)
    for _ in range(2):
        y = layers.LayerNormalization()(y + layers.MultiHeadAttention(4, 32)(y, y, use_causal_mask=True))
        y = layers.LayerNormalization()(y + layers.Dense(128)(layers.Dense(512, activation="gelu")(y)))
    return keras.Model(x, layers.Dense(12)(layers.GlobalAveragePooling1D()(y)))


def make_samples(name, shape, random, count=8):
    """Images are patches of colour under noise, since pooling would average mere noise away."""
    if name not in IMAGE_MODELS:
        return random.normal(size=(count, *shape)).astype(np.float32)
    patches = random.uniform(-0.4, 0.4, (count, 7, 7, 3)).repeat(32, 1).repeat(32, 2)
    images = patches + random.uniform(-0.3, 0.3, (count, 1, 1, 3)) + random.uniform(-0.3, 0.3, (count, *shape))
    takes_bytes = name in ("MobileNetV3Small", "EfficientNetB0")
    return ((images + 1) * 127.5 if takes_bytes else images).astype(np.float32)


def make_model(name):
    """Returns the model, and the samples that its batch norms are calibrated on."""
    import keras

    keras.utils.set_random_seed(0)
    random = np.random.default_rng(0)
    if name in IMAGE_MODELS:
        model = getattr(keras.applications, name)(weights=None, input_shape=(224, 224, 3), classifier_activation=None)
    else:
        model = {"LSTM": lstm, "Attention": attention}[name](keras)
    # Keras starts these at 0 and 1, where leaving one out would not show.
    for weight in model.trainable_weights:
        if weight.name in ("bias", "beta", "gamma"):
            low, high = {"bias": (-0.1, 0.1), "beta": (0, 1), "gamma": (0.5, 1)}[weight.name]
            weight.assign(random.uniform(low, high, weight.shape))
    samples = make_samples(name, model.input_shape[1:], random)
    for layer in model.layers:
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = 0.0
    model(samples, training=True)
    return model, samples


def write_case(folder, form, inputs, expected):
    """case.json comes last, and marks the folder as complete."""
    np.savez(folder / "inputs.npz", **inputs)
    np.savez(folder / "expected.npz", **expected)
    tolerances = [0 if form == "int8" else TOLERANCE * float(np.abs(x).max()) for x in expected.values()]
    (folder / "case.json").write_text(json.dumps({"model": FILES[form], "atol": tolerances}) + "\n")


def write_tflite(folder, form, saved_model, samples, logits):
    """An int8 file is held to TFLite's reference kernels, and not to the float model."""
    import tensorflow as tf

    converter = tf.lite.TFLiteConverter.from_saved_model(str(saved_model), signature_keys=["serving_default"])
    if form == "int8":
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.representative_dataset = lambda: ([sample[None]] for sample in samples)
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
        converter.inference_input_type = converter.inference_output_type = tf.int8
    path = folder / FILES[form]
    path.write_bytes(converter.convert())
    reference = tf.lite.experimental.OpResolverType.BUILTIN_REF
    interpreter = tf.lite.Interpreter(str(path), experimental_op_resolver_type=reference)
    (source,), (result,) = interpreter.get_input_details(), interpreter.get_output_details()
    x = samples[:1]
    if form == "int8":
        scale, zero = source["quantization"]
        x = np.clip(np.round(x / scale) + zero, -128, 127).astype(np.int8)
        interpreter.allocate_tensors()
        interpreter.set_tensor(source["index"], x)
        interpreter.invoke()
        logits = interpreter.get_tensor(result["index"])
    write_case(folder, form, {source["name"]: x}, {result["name"]: logits})


def export(name, folders):
    import tensorflow as tf
    from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

    for folder in folders.values():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
    model, samples = make_model(name)
    x = samples[:1]
    specification = tf.TensorSpec(x.shape, name="x")
    function = tf.function(lambda x: model(x, training=False)).get_concrete_function(specification)
    logits, others = function(x).numpy(), function(samples[1:2]).numpy()
    if not np.abs(logits - others).max() > LEAST_RESPONSE * np.abs(logits).max():
        sys.exit(f"{name}: its logits hardly depend on its input, so a comparison would prove nothing")

    saved_model = folders["saved"] / FILES["saved"]
    model.export(saved_model, input_signature=[specification], verbose=False)
    write_case(folders["saved"], "saved", {"x": x}, {"output_0": logits})
    frozen = convert_variables_to_constants_v2(function)
    (folders["frozen"] / FILES["frozen"]).write_bytes(frozen.graph.as_graph_def().SerializeToString())
    write_case(folders["frozen"], "frozen", {"x": x}, {frozen.outputs[0].op.name: logits})
    for form in ("tflite", "int8"):
        if form in folders:
            write_tflite(folders[form], form, saved_model, samples, logits)


def compare(folder, flags):
    """Returns whether Ingot agrees, and a few words on it."""
    case = json.loads((folder / "case.json").read_text())
    with tempfile.TemporaryDirectory() as scratch:
        saved = Path(scratch) / "outputs.npz"
        words = [INGOT, "run", folder / case["model"], folder / "inputs.npz", "--save", saved, *flags]
        result = subprocess.run(words, capture_output=True, text=True)
        if result.returncode:
            return False, f"status {result.returncode}: {result.stderr.strip()}"
        outputs = list(np.load(saved).values())
    (expected,) = np.load(folder / "expected.npz").values()
    if [x.shape for x in outputs] != [expected.shape]:
        return False, f"the outputs have the shapes {[x.shape for x in outputs]}"
    expected = expected.astype(np.float64)
    error = np.abs(outputs[0] - expected).max()
    return error <= case["atol"][0], f"off by {error / np.abs(expected).max():.1e} of the largest logit"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cache", type=Path)
    parser.add_argument("--model", action="append", choices=MODELS, help="repeatable; by default all")
    parser.add_argument("--int8", action="store_true", help="add int8 TFLite files of the two MobileNets")
    parser.add_argument("--export-only", action="store_true")
    parser.add_argument("--flags", type=shlex.split, default=[], help="for `ingot run`, as in --flags='--fp strict'")
    options = parser.parse_args()

    verdicts = []
    for name in options.model or MODELS:
        forms = [form for form in FILES if form != "int8" or (options.int8 and name.startswith("MobileNet"))]
        folders = {form: options.cache / f"{name.lower()}_{form}" for form in forms}
        if not all((folder / "case.json").exists() for folder in folders.values()):
            export(name, folders)
        for folder in [] if options.export_only else folders.values():
            agrees, words = compare(folder, options.flags)
            print(f"{'ok  ' if agrees else 'FAIL'} {folder.name}: {words}", flush=True)
            verdicts.append(agrees)
    if verdicts:
        print(f"{sum(verdicts)} of {len(verdicts)} agree")
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
