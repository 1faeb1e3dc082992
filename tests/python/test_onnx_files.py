"""ONNX files as exporters really write them, and the refusals of those that Ingot cannot take."""

import os
import threading

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from support import assert_close, ingot, make_model, node, run_model

X = np.arange(6, dtype=np.float32).reshape(2, 3) - 2


def declare(model, *shapes):
    for port, shape in zip(model.graph.input, shapes, strict=True):
        port.CopyFrom(helper.make_tensor_value_info(port.name, port.type.tensor_type.elem_type, shape))
    return model


def relu():
    return make_model([node("Relu", "x")], {"x": X})


@pytest.fixture
def refusal(tmp_path):
    """The first line and the remedy with which `ingot build` refuses a model, or the bytes of a file."""

    def build(model, *flags):
        path = tmp_path / "model.onnx"
        path.write_bytes(model if isinstance(model, bytes) else model.SerializeToString())
        cause, remedy = ingot("build", path, "-o", tmp_path / "model.o", *flags, status=1).stderr.split("\n", 1)
        assert str(path) in cause
        assert remedy.strip()
        assert list(tmp_path.iterdir()) == [path]
        return cause.replace(str(path), ""), remedy

    return build


@pytest.mark.parametrize(
    ("contents", "named"),
    [
        (b"", "empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n", "Git LFS pointer"),
        (b"\n\n<!DOCTYPE html>\n<html></html>", "HTML page"),
        (b"Entry not found", "text, not a model"),
        (b"PK\3\4\0\0", "zip archive"),
        (b"\x80\2\x8a\n\0", "PyTorch"),
        (b"\x89HDF\r\n\x1a\n", "HDF5"),
        (b"\0" * 100, "not a model"),
        (relu().SerializeToString()[:20], "truncated"),
        (relu().SerializeToString()[:2], "truncated"),
    ],
)
def test_a_file_is_named_for_what_it_is(refusal, contents, named):
    assert named in refusal(contents)[0]


def test_a_folder_and_a_missing_file(tmp_path):
    assert "this is a folder" in ingot("info", tmp_path, status=1).stderr
    assert "No such file" in ingot("info", tmp_path / "absent.onnx", status=1).stderr


def test_a_model_comes_through_a_pipe(tmp_path):
    weight = np.arange(60000, dtype=np.float32)
    model = make_model([node("Neg", "w")], {}, {"w": weight})
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=(tmp_path / "pipe").write_bytes, args=[model.SerializeToString()], daemon=True).start()
    assert_close(run_model(tmp_path / "pipe", {}, "--interpret")["y"], -weight)


def test_all_obstacles_are_listed_at_once(refusal):
    branch = helper.make_graph([node("Inner", "b", "c")], "", [], [helper.make_empty_tensor_value_info("c")])
    nodes = [node("First", "x", "a"), node("Relu", "a", "b", domain="vendor"), node("Outer", [], body=branch)]
    cause, remedy = refusal(declare(make_model(nodes, {"x": X}), ["batch", 3]))
    for words in ("First (node 'a')", "vendor.Relu", "Inner", "Outer", "input 'x'", "[batch, 3]"):
        assert words in cause
    assert "--dim batch=N" in remedy


@pytest.mark.parametrize("opset", [6, 99])
def test_an_opset_out_of_range(refusal, opset):
    assert f"Add of opset {opset}" in refusal(make_model([node("Add", "x x")], {"x": X}, opset=opset))[0]


@pytest.mark.parametrize("unknown", [None, -1, "?", "None", ""])
def test_unknown_dimensions_in_every_spelling(refusal, unknown):
    model = declare(relu(), [unknown, 3])
    assert "--shape x=Nx3" in refusal(model)[1]
    assert_close(run_model(model, {"x": X}, "--interpret")["y"], X.clip(0))


def test_the_flag_to_type_is_quoted_and_names_stay_on_their_line(refusal):
    assert "--shape 'it'\\''s'=" in refusal(declare(make_model([node("Relu", ["it's"])], {"it's": X}), None))[1]
    assert "a\\x0ab" in refusal(make_model([node("Unknown", "x", name="a\nb")], {"x": X}))[0]


def test_an_output_type_that_contradicts_the_zero_point(refusal):
    nodes = [node("QuantizeLinear", "x scale zero", output_dtype=onnx.TensorProto.INT8)]
    model = make_model(nodes, {"x": X}, {"scale": np.float32(1), "zero": np.uint8(3)}, opset=21)
    assert "'output_dtype' is int8" in refusal(model)[0]


def test_a_shape_that_contradicts_the_model(refusal):
    assert "expected [n, 3], given [2, 4]" in refusal(declare(relu(), ["n", 3]), "--shape", "x=2x4")[0]


def test_an_input_that_decides_a_shape(refusal):
    inputs = {"x": X, "rows": np.array([3]), "columns": np.array([2])}
    model = make_model([node("Concat", "rows columns", "shape", axis=0), node("Reshape", "x shape")], inputs)
    cause, remedy = refusal(model)
    assert "node 'y' (Reshape)" in cause
    assert "--const rows=VALUE --const columns=VALUE" in remedy
    assert_close(run_model(model, inputs, "--interpret")["y"], X.reshape(3, 2))


@pytest.mark.parametrize(
    ("nodes", "words"),
    [
        ([node("Add", "x w", name="sum")], "node 'sum' (Add): cannot broadcast f32[2,3] and i64[2]"),
        ([node("Reshape", "x w")], "cannot reshape f32[2,3] to [4, -1]"),
        ([node("Add", "x")], "input 1 is missing"),
        ([node("Relu", "x x")], "at most 1"),
        ([node("Relu", "x", "y z")], "no output 1"),
        ([node("Softmax", "x", axis=2)], "axis 2 is out of range"),
        ([node("Softmax", "x", axis=1.0)], "'axis' should be an integer"),
        ([node("Resize", "x", mode="area")], "unknown value 'area'"),
        ([node("Cast", "x", to=TensorProto.STRING)], "unsupported type string"),
        ([node("Relu", "nowhere")], "'nowhere', which nothing defines"),
        ([node("Relu", "x"), node("Neg", "x")], "defines 'y' twice"),
        ([node("Relu", "y", "z"), node("Neg", "z")], "depends on its own output"),
    ],
)
def test_an_invalid_graph(refusal, nodes, words):
    assert words in refusal(make_model(nodes, {"x": X}, {"w": np.array([4, -1])}))[0]


def test_a_weight_with_too_few_elements(refusal):
    model = make_model([node("Add", "x w")], {"x": X}, {"w": X})
    model.graph.initializer[0].raw_data = X.tobytes()[:-4]
    assert "'w' (initializer): a tensor of type f32[2,3] should hold 24 bytes, but holds 20" in refusal(model)[0]


def test_an_untidy_graph():
    nodes = [node("Add", "a w"), node("Unneeded", "nowhere", "b"), node("Neg", "x", "a")]
    model = make_model(nodes, {"w": X, "x": X}, {"w": 3 * X}, outputs=["y", "x", "w"])
    model.graph.value_info.append(helper.make_tensor_value_info("a", TensorProto.FLOAT, [9]))
    model.graph.output[0].CopyFrom(helper.make_tensor_value_info("y", TensorProto.FLOAT, [1, 1, 1]))
    assert_close(run_model(model, {"x": X}, "--interpret"), {"y": 2 * X, "x": X, "w": 3 * X})


def test_typed_data_of_every_type():
    names = ["bool", "float16", "float32", "float64", *(f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64))]
    expected = {name: np.array([-3, 0, 100]).astype(name) for name in names}
    model = make_model([node("Cast", "bfloat16", to=TensorProto.FLOAT)], {}, outputs=[*names, "y"])
    for name, array in expected.items():
        model.graph.initializer.append(
            helper.make_tensor(name, helper.np_dtype_to_tensor_dtype(array.dtype), [3], array)
        )
    model.graph.initializer.append(
        onnx.TensorProto(name="bfloat16", data_type=TensorProto.BFLOAT16, int32_data=[0xC040])
    )
    assert_close(run_model(model, {}, "--interpret"), {**expected, "y": np.array(-3, np.float32)})
