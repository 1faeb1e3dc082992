"""What the end-to-end tests share: running the program, making small ONNX models, and comparing arrays."""

import os
import random
import re
import subprocess
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

ROOT = Path(__file__).resolve().parents[2]
INGOT = Path(os.environ.get("INGOT", ROOT / "build" / "ingot")).resolve()
FULL = os.environ.get("INGOT_FULL") == "1"


def code_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def sample(cases, count):
    """The same `count` of the cases on every run, in their order; all of them under INGOT_FULL=1."""
    cases = list(cases)
    if FULL or len(cases) <= count:
        return cases
    return [cases[i] for i in sorted(random.Random(0).sample(range(len(cases)), count))]


def command(*arguments, status=0, timeout=300, **options):
    """Runs a program, asserts its exit status (0 or 1 for None), and returns the finished process, with text output."""
    words = [str(argument) for argument in arguments]
    result = subprocess.run(words, capture_output=True, text=True, errors="replace", timeout=timeout, **options)
    allowed = (0, 1) if status is None else (status,)
    assert result.returncode in allowed, f"{' '.join(words)}\n{result.stdout}{result.stderr}"
    return result


def ingot(*arguments, status=0, **options):
    return command(INGOT, *arguments, status=status, **options)


def unpack(fixture, folder):
    """Writes the files of an archive under tests/fixtures into the folder, and returns that."""
    with tarfile.open(ROOT / "tests" / "fixtures" / fixture) as archive:
        for entry in archive:
            (folder / entry.name).parent.mkdir(parents=True, exist_ok=True)
            (folder / entry.name).write_bytes(archive.extractfile(entry).read())
    return folder


def node(op, inputs, outputs="y", **attributes):
    """An ONNX node. Names come as a list or as one string: `node("Conv", "x w", "y", strides=[2, 2])`."""
    inputs, outputs = (names.split() if isinstance(names, str) else names for names in (inputs, outputs))
    return helper.make_node(op, inputs, outputs, **attributes)


def make_model(nodes, inputs, weights=None, outputs=None, opset=17):
    """`inputs` and `weights` map names to arrays. `outputs` lists names, by default those of the last node."""
    graph = helper.make_graph(
        nodes,
        "test",
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
            for name, array in inputs.items()
        ],
        [helper.make_empty_tensor_value_info(name) for name in outputs or nodes[-1].output],
        [numpy_helper.from_array(np.asarray(array), name) for name, array in (weights or {}).items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=8)


def run_model(model, inputs, *flags):
    """The outputs of `ingot run`, by name. `model` is an ONNX model or the path of a model's file."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if isinstance(model, onnx.ModelProto):
            onnx.save(model, folder / "model.onnx")
            model = folder / "model.onnx"
        np.savez(folder / "inputs.npz", **inputs)
        ingot("run", model, *([folder / "inputs.npz"] if inputs else []), "--save", folder / "outputs.npz", *flags)
        with np.load(folder / "outputs.npz") as outputs:
            return dict(outputs)


def run_onnxruntime(model, inputs):
    """The outputs that ONNX Runtime gives for the graph as it is written, by name."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else str(model)
    session = onnxruntime.InferenceSession(source, options)
    return dict(zip((output.name for output in session.get_outputs()), session.run(None, inputs), strict=True))


def assert_close(actual, expected, name=""):
    """Compares two arrays, or two maps of them. Types, shapes, integers, infinities and NaNs must be the same, and
    other floats within 1e-4 of the largest finite magnitude expected."""
    if isinstance(expected, dict):
        assert list(actual) == list(expected)
        for key in expected:
            assert_close(actual[key], expected[key], key)
        return
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), name
    if expected.dtype.kind == "f":
        largest = float(np.abs(expected[np.isfinite(expected)]).max(initial=0))
        np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-4 * largest, equal_nan=True, err_msg=name)
    else:
        np.testing.assert_array_equal(actual, expected, err_msg=name)
