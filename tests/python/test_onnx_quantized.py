"""Quantized ONNX models in both forms, against ONNX Runtime, and the size of their objects."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from support import assert_close, ingot, make_model, node, run_model, run_onnxruntime
from toolchain import HOST

MODES = pytest.mark.parametrize("flags", [[], ["--interpret"]], ids=["compiled", "interpreted"])


def integers(kind, *shape):
    limits = np.iinfo(kind)
    return np.random.default_rng([1, *shape]).integers(limits.min, limits.max, shape, kind, endpoint=True)


def noise(*shape):
    return np.random.default_rng([2, *shape]).standard_normal(shape).astype(np.float32)


def scales(*shape):
    return np.abs(noise(*shape)) / 100 + np.float32(0.001)


def check(model, inputs, flags):
    assert_close(run_model(model, inputs, *flags), run_onnxruntime(model, inputs))


@MODES
def test_ties_round_as_the_quotient_does(flags):
    scale = np.float32(0.037)
    inputs = {"x": (np.arange(-140, 140, dtype=np.float32) + 0.5) * scale}
    model = make_model([node("QuantizeLinear", "x s z")], inputs, {"s": scale, "z": np.int8(3)})
    expected = np.clip(np.rint(inputs["x"] / scale) + 3, -128, 127).astype(np.int8)
    assert_close(run_model(model, inputs, *flags)["y"], expected)


@MODES
@pytest.mark.parametrize("gain", [0, 1])
def test_dynamic_quantization(gain, flags):
    inputs = {"x": noise(2, 5, 33) * gain}
    nodes = [node("DynamicQuantizeLinear", "x", "q s z"), node("MatMulInteger", "q w z wz")]
    weights = {"w": integers(np.uint8, 33, 21), "wz": integers(np.uint8, 21)}
    check(make_model(nodes, inputs, weights, ["y", "s", "z"]), inputs, flags)


@MODES
@pytest.mark.parametrize("groups", [1, 6])
def test_qlinear_conv(groups, flags):
    inputs = {"x": integers(np.uint8, 1, 6, 9, 8), "xz": np.array(120, np.uint8)}
    weights = {
        "xs": np.float32(0.02),
        "w": integers(np.uint8, 18, 6 // groups, 3, 3),
        "ws": scales(18),
        "wz": np.uint8(131),
        "ys": np.float32(0.05),
        "yz": np.uint8(101),
        "b": integers(np.int16, 18).astype(np.int32),
    }
    conv = node("QLinearConv", "x xs xz w ws wz ys yz b", group=groups, pads=[1, 0, 1, 2])
    check(make_model([conv], inputs, weights), inputs, flags)


@MODES
@pytest.mark.parametrize("kind", [TensorProto.INT4, TensorProto.UINT4])
def test_four_bits_in_uneven_blocks(kind, flags):
    inputs = {"x": noise(21, 13) / 8}
    nodes = [
        node("QuantizeLinear", "x s z", "q", axis=0, block_size=8),
        node("DequantizeLinear", "q s z", "y", axis=0, block_size=8),
        node("DequantizeLinear", "w s z", "v", axis=0, block_size=8),
    ]
    model = make_model(nodes, inputs, {"s": scales(3, 13)}, ["y", "v"], opset=21)
    model.ir_version = 10
    for name, rows in (("z", 3), ("w", 21)):
        numbers = integers(np.uint8, rows, 13).astype(int) % 16 - 8 * (kind == TensorProto.INT4)
        model.graph.initializer.append(helper.make_tensor(name, kind, [rows, 13], numbers.ravel().tolist()))
    check(model, inputs, flags)


def test_a_cast_like_four_bits_is_refused(tmp_path):
    model = make_model([node("CastLike", "x z", "q"), node("Cast", "q", to=1)], {"x": noise(3)}, opset=21)
    model.graph.initializer.append(helper.make_tensor("z", TensorProto.INT4, [], [0]))
    onnx.save(model, tmp_path / "model.onnx")
    assert "unsupported type of 4 bits" in ingot("opt", tmp_path / "model.onnx", status=1).stderr


@pytest.mark.parametrize("form", ["pairs", "weights", "integer"])
def test_weights_stay_eight_bits(form, tmp_path):
    inputs = {"x": noise(3, 256)}
    weights = {"w": integers(np.int8, 256, 512), "ws": scales(512), "s": np.float32(0.03), "z": np.int8(-5)}
    quantize, widen = node("QuantizeLinear", "x s z", "q"), node("DequantizeLinear", "w ws", "v")
    nodes = {
        "pairs": [quantize, node("DequantizeLinear", "q s z", "d"), widen, node("MatMul", "d v")],
        "weights": [widen, node("MatMul", "x v")],
        "integer": [quantize, node("MatMulInteger", "q w z")],
    }
    model = make_model(nodes[form], inputs, weights)
    check(model, inputs, [])
    onnx.save(model, tmp_path / "model.onnx")
    ingot("build", "model.onnx", "-o", "model.o", cwd=tmp_path)
    assert (tmp_path / "model.o").stat().st_size < 1.25 * weights["w"].size
    kernels = ingot("opt", "model.onnx", "--omit-weights", "--until", "generate-kernels", cwd=tmp_path).stdout
    assert ("dot_pairs" in kernels) == (form != "weights")


@MODES
def test_sums_of_halves_are_rounded_once(flags):
    # In float16, a running sum of ones would stop at 2048.
    inputs = {"x": np.ones((1, 3000), np.float16)}
    model = make_model([node("MatMul", "x w")], inputs, {"w": np.eye(3000, 2, dtype=np.float16) + np.float16(1)})
    assert run_model(model, inputs, *flags)["y"].tolist() == [[3000, 3000]]


@pytest.mark.parametrize("largest", [64, 65, -128])
@pytest.mark.parametrize("kind", [np.uint8, np.int8])
@pytest.mark.parametrize("op", ["MatMulInteger", "ConvInteger"])
def test_products_of_bytes_never_saturate(op, kind, largest, tmp_path):
    x, w = integers(kind, 7, 64), integers(np.int8, 64, 21) // 2
    x[0], w[:, 0], w[:, 1] = np.iinfo(kind).max, largest, -64
    expected = (x.astype(np.int32) - 3) @ (w.astype(np.int32) - 2)
    if op == "ConvInteger":
        x, w, expected = x.T[None].copy(), w.T[..., None].copy(), expected.T[None]
    model = make_model([node(op, "x w xz wz")], {"x": x}, {"w": w, "xz": kind(3), "wz": np.int8(2)})
    for flags in ([], HOST.flags):
        np.testing.assert_array_equal(run_model(model, {"x": x}, *flags)["y"], expected)
    onnx.save(model, tmp_path / "model.onnx")
    for level, wanted in (("v3", {"vpmaddubsw"} if largest == 64 else set()), ("v4", {"vpdpbusd"})):
        ingot("build", "model.onnx", "--target", "amd64", "--cpu", level, "-o", "model.s", cwd=tmp_path)
        assert {"vpmaddubsw", "vpdpbusd"} & set((tmp_path / "model.s").read_text().split()) == wanted


@pytest.mark.parametrize("computed", ["w", "wz"])
def test_an_integer_convolution_with_computed_weights_is_exact(computed):
    """It is done in floats, and is large enough for Winograd's method, which would round."""
    weights = {"w": integers(np.uint8, 64, 27, 3, 3), "xz": np.uint8(3), "wz": np.array(2, np.uint8)}
    inputs = {"x": integers(np.uint8, 1, 27, 40, 40), computed: weights.pop(computed)}
    model = make_model([node("ConvInteger", "x w xz wz")], inputs, weights)
    assert_close(run_model(model, inputs), run_onnxruntime(model, inputs))


@pytest.mark.parametrize("known", [True, False])
@pytest.mark.parametrize(("kind", "depth"), [(np.int32, 64), (np.float32, 300)])
def test_an_offset_that_is_no_zero_point(kind, depth, known):
    inputs = {"a": integers(np.uint8, 4, depth), "b": integers(np.uint8, depth, 8)}
    offset = np.array(-30000, np.int16)
    to = helper.np_dtype_to_tensor_dtype(np.dtype(kind))
    nodes = []
    for name in inputs:
        nodes += [node("Cast", name, f"short_{name}", to=TensorProto.INT16)]
        nodes += [
            node("Sub", f"short_{name} offset", f"moved_{name}"),
            node("Cast", f"moved_{name}", f"wide_{name}", to=to),
        ]
    expected = (inputs["a"].astype(kind) - offset) @ (inputs["b"].astype(kind) - offset)
    weights = {"offset": offset} if known else {}
    inputs |= {} if known else {"offset": offset}
    model = make_model([*nodes, node("MatMul", "wide_a wide_b")], inputs, weights)
    assert_close(run_model(model, inputs)["y"], expected)
