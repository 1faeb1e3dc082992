"""The ops that TensorFlow itself cannot run, against NumPy, and layers whose operands do not fit."""

import numpy as np
import pytest
from graph_text import node, placeholder
from support import assert_close, ingot, run_model

X = np.linspace(0.3, 4.1, 9, dtype=np.float32).reshape(3, 3)
Y = np.linspace(-2.2, 1.7, 9, dtype=np.float32).reshape(3, 3)
TYPES = {"float32": "FLOAT", "bool": "BOOL"}


def write_graph(folder, op, arrays, attributes):
    inputs = {f"x{i}": array for i, array in enumerate(arrays)}
    text = "".join(placeholder(name, TYPES[array.dtype.name], array.shape) for name, array in inputs.items())
    path = folder / "model.pbtxt"
    path.write_text(text + node("y", op, *inputs, **attributes))
    return path, inputs


def check(folder, op, arrays, expected, **attributes):
    (actual,) = run_model(*write_graph(folder, op, arrays, attributes)).values()
    assert_close({"y": actual}, {"y": expected})


RISC = [
    *((name, getattr(np, name.lower()), [Y]) for name in ("Abs", "Ceil", "Cos", "Exp", "Floor", "IsFinite", "Sign")),
    ("Log", np.log, [X]),
    ("Neg", np.negative, [Y]),
    ("Add", np.add, [X, Y]),
    ("Sub", np.subtract, [X, Y]),
    ("Mul", np.multiply, [X, Y]),
    ("Div", np.divide, [X, Y]),
    ("Rem", np.fmod, [Y, X]),
    ("Pow", np.power, [X, Y]),
    ("Min", np.minimum, [X, -Y]),
    ("Max", np.maximum, [X, -Y]),
    ("Dot", np.matmul, [X, Y]),
    ("LogicalAnd", np.logical_and, [X > 1, Y < 1]),
    ("LogicalOr", np.logical_or, [X < 1, Y > 1]),
    ("LogicalNot", np.logical_not, [X > 1]),
]


@pytest.mark.parametrize(("name", "function", "arrays"), RISC, ids=[row[0] for row in RISC])
def test_risc_op(name, function, arrays, tmp_path):
    check(tmp_path, f"Risc{name}", arrays, function(*arrays))


def test_risc_cast(tmp_path):
    check(tmp_path, "RiscCast", [Y], Y.astype(np.int32), DstT="type: DT_INT32")


@pytest.mark.parametrize("scaled", [False, True])
def test_global_batch_norm(scaled, tmp_path):
    x, mean, variance, shift, scale = Y.reshape(1, 1, 3, 3), Y[0], X[0], Y[1], X[1]
    expected = (x - mean) / np.sqrt(variance + 0.25) * (scale if scaled else 1) + shift
    settings = {"variance_epsilon": "f: 0.25", "scale_after_normalization": f"b: {str(scaled).lower()}"}
    check(tmp_path, "BatchNormWithGlobalNormalization", [x, mean, variance, shift, scale], expected, **settings)


def test_first_quantize_and_dequantize(tmp_path):
    settings = {"range_given": "b: true", "num_bits": "i: 3", "input_min": "f: -2", "input_max": "f: 1.5"}
    check(tmp_path, "QuantizeAndDequantize", [Y], np.round(Y.clip(-2, 1.5) * 2) / 2, **settings)


def test_fused_depthwise_convolution(tmp_path):
    x, scale, bias = X.reshape(1, 1, 3, 3), Y[2], Y[1]
    arrays, ops = [x, scale.reshape(1, 1, 3, 1), bias], 'list { s: "BiasAdd" s: "Relu" }'
    check(tmp_path, "_FusedDepthwiseConv2dNative", arrays, np.maximum(x * scale + bias, 0), fused_ops=ops)


@pytest.mark.parametrize(
    ("op", "shapes", "attributes", "cause"),
    [
        ("Conv2D", [(1, 4, 4, 3), (2, 2, 2, 1)], {}, "does not fit an input of 3 channels"),
        ("Conv2D", [(1, 4, 4, 1), (2, 2, 1, 1)], {"strides": "list { i: [1, 0, 1, 1] }"}, "'strides' cannot be"),
        ("Conv2D", [(1, 4, 4, 1), (2, 2, 1, 1)], {"padding": 's: "EXPLICIT"'}, "'explicit_paddings' cannot be"),
        ("MaxPool", [(1, 4, 4, 2)], {"ksize": "list { i: [2, 1, 1, 1] }"}, "'ksize' cannot be"),
        ("BiasAdd", [(2, 3), (2,)], {}, "there are 3 channels"),
        ("_FusedMatMul", [(2, 2), (2, 2)], {"fused_ops": 'list { s: "Other" }'}, "'fused_ops'"),
    ],
)
def test_misfit_is_refused(op, shapes, attributes, cause, tmp_path):
    path, _ = write_graph(tmp_path, op, [np.zeros(shape, np.float32) for shape in shapes], attributes)
    message = ingot("opt", path, status=1).stderr
    assert cause in message
    assert f"node 'y' ({op})" in message
