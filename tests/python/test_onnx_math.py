"""ONNX's mathematical operators, on the inputs and options that the onnx package's node tests leave out."""

import numpy as np
import onnx
import pytest
from support import assert_close, ingot, make_model, node, run_model, run_onnxruntime

FLOATS = pytest.mark.parametrize("dtype", [np.float32, np.float64])
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def noise(*shape):
    return np.random.default_rng([len(shape), *shape]).standard_normal(shape).astype(np.float32)


def single(op, operands, opset=23, **attributes):
    inputs = {f"x{i}": x for i, x in enumerate(operands)}
    return make_model([node(op, list(inputs), **attributes)], inputs, opset=opset), inputs


def run(op, *operands, **attributes):
    return run_model(*single(op, operands, **attributes))["y"]


def every_magnitude(dtype, seed=0):
    random = np.random.default_rng(seed)
    anything = np.frombuffer(random.bytes(300 * np.dtype(dtype).itemsize), dtype)
    special = [0, 1, -1, 89, -89, 710, np.inf, -np.inf, np.nan, np.finfo(dtype).max, np.finfo(dtype).smallest_subnormal]
    return random.permutation(np.concatenate([anything, random.normal(0, 2, 200), special]).astype(dtype))


FUNCTIONS = {
    **{name: getattr(np, name.lower()) for name in ["Sin", "Cos", "Tan", "Sinh", "Cosh", "Sign"]},
    **{f"A{name}": getattr(np, f"arc{name}") for name in ["sin", "cos", "tan", "sinh", "cosh", "tanh"]},
    "Softplus": lambda x: np.logaddexp(x, 0),
    "Mish": lambda x: x * np.tanh(np.logaddexp(x, 0)),
    "Elu": lambda x: np.where(x > 0, x, np.expm1(x)),
}


@FLOATS
@pytest.mark.parametrize("op", FUNCTIONS)
def test_functions_are_accurate_at_every_magnitude(op, dtype):
    x, limits = every_magnitude(dtype), np.finfo(dtype)
    expected = FUNCTIONS[op](x.astype(np.longdouble)).astype(dtype)
    np.testing.assert_allclose(run(op, x), expected, rtol=12 * limits.eps, atol=limits.tiny)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_fmod_is_exact(dtype):
    x, y = every_magnitude(dtype), every_magnitude(dtype, 1)
    np.testing.assert_array_equal(run("Mod", x, y, fmod=1), np.fmod(x, y))


@FLOATS
def test_whole_powers_are_exact(dtype):
    x, y = np.arange(-10, 11, dtype=dtype)[:, None], np.arange(7, dtype=dtype)
    np.testing.assert_array_equal(run("Pow", x, y), (x.astype(int) ** y.astype(int)).astype(dtype))


@pytest.mark.parametrize("exponent", [0, 1, 2, 3, 0.5, -0.5, -2, 7.5])
def test_small_known_powers_need_no_pow(exponent, tmp_path):
    x = np.abs(noise(9))
    model = make_model([node("Pow", "x e")], {"x": x}, {"e": np.float32(exponent)})
    assert "= pow " not in ingot("opt", saved(model, tmp_path), "--until", "fuse").stdout
    np.testing.assert_allclose(run_model(model, {"x": x})["y"], x**exponent, rtol=1e-6)


def test_integer_powers():
    x, y = np.array([3, -1, -1, 0, 2, 1, -2]), np.array([39, -3, 1000, 64, -1, -7, 63])
    assert run("Pow", x, y).tolist() == [3**39, -1, 1, 0, 0, 1, -(2**63)]


TYPES = ["bool", "float16", "float32", "float64", *(f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64))]


@pytest.mark.parametrize("source", TYPES)
def test_cast_to_every_type(source):
    """Integers wrap, and an f64 is rounded to f16 only once."""
    floats = np.dtype(source).kind == "f"
    numbers = [0, -0.0, 0.9, -0.9, 2.5, 127.5, 1 + 2**-11 + 2**-40, 1e-7, 3] if floats else [0, 1, -1, 200, 256, -70000]
    x = np.array(numbers + ([] if floats else [2**24 + 1, 2**62 + 2**38 + 1, -(2**63)])).astype(source)
    casts = [node("Cast", "x", name, to=onnx.helper.np_dtype_to_tensor_dtype(np.dtype(name))) for name in TYPES]
    for name, y in run_model(make_model(casts, {"x": x}, outputs=TYPES), {"x": x}).items():
        np.testing.assert_array_equal(y, x.astype(name), name, strict=True)


@pytest.mark.parametrize("shape", [(9, 9), (2, 3, 4, 4), (1, 1)])
def test_det(shape):
    x = noise(*shape)
    assert_close(run("Det", x), np.asarray(np.linalg.det(x)))


def test_det_of_a_singular_matrix_and_a_swap():
    assert run("Det", np.array([[[0, 1], [0, 2]], [[0, 1], [1, 0]]], np.float32)).tolist() == [0, -1]


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, np.int8, np.int64])
def test_extreme_indices(dtype):
    x = noise(5, 19).round().astype(dtype)
    if x.dtype.kind == "f":
        x[1, [3, 11]] = np.nan
    for axis in (0, 1):
        assert_close(run("ArgMax", x, axis=axis, keepdims=0), x.argmax(axis))
        last = x.shape[axis] - 1 - np.flip(x, axis).argmin(axis, keepdims=True)
        assert_close(run("ArgMin", x, axis=axis, select_last_index=1), last)


def test_log_sum_exp_is_stable():
    x = np.array([[1000, 1001], [-1000, -1001], [-np.inf, -np.inf], [np.inf, 0]], np.float32)
    assert_close(run("ReduceLogSumExp", x, opset=13, axes=[1], keepdims=0), np.logaddexp(*x.T))


def test_no_axes_still_squares():
    assert_close(run("ReduceSumSquare", noise(3), noop_with_empty_axes=1), noise(3) ** 2)


EQUATIONS = {
    "ij,jk,kl->li": [(2, 3), (3, 4), (4, 5)],
    "bhqd,bkhd->bhqk": [(2, 3, 4, 5), (2, 6, 3, 5)],
    "...ij, ...jk": [(2, 1, 3, 4), (5, 4, 2)],
    "iji,j->i": [(3, 2, 3), (2,)],
    "iii": [(3, 3, 3)],
    "bA,Ac": [(2, 3), (3, 4)],
    "ba": [(2, 3)],
    "ij,ij->i": [(3, 1), (3, 4)],
    "i,j,->ji": [(2,), (3,), ()],
    "a...b,bc->c...": [(2, 3, 4), (4, 5)],
    "ij,jk": [(2, 0), (0, 3)],
}


@pytest.mark.parametrize("equation", EQUATIONS)
def test_einsum(equation):
    operands = [noise(*shape) for shape in EQUATIONS[equation]]
    assert_close(run("Einsum", *operands, equation=equation), np.asarray(np.einsum(equation, *operands)))


@pytest.mark.parametrize(
    ("op", "shapes", "attributes"),
    [
        ("LRN", [(2, 7, 3, 4)], {"size": 3, "alpha": 0.5, "beta": 0.6, "opset": 13}),
        ("LRN", [(1, 2, 3, 3)], {"size": 21, "alpha": 2.0, "opset": 13}),
        ("Hardmax", [(2, 3, 4)], {"opset": 11}),
        ("InstanceNormalization", [(2, 3, 17), (3,), (3,)], {"opset": 7}),
        ("GroupNormalization", [(2, 6, 5), (6,), (6,)], {"num_groups": 2, "opset": 21}),
        ("LayerNormalization", [(2, 3, 20), (3, 20)], {"axis": 1, "opset": 17}),
        ("LpNormalization", [(4, 9)], {"axis": 0, "p": 1, "opset": 7}),
        ("Attention", [(2, 5, 24), (2, 5, 12), (2, 5, 12)], {"q_num_heads": 4, "kv_num_heads": 2, "is_causal": 1}),
    ],
)
def test_agrees_with_onnxruntime(op, shapes, attributes):
    model, inputs = single(op, [noise(*shape) for shape in shapes], **attributes)
    assert_close(run_model(model, inputs), run_onnxruntime(model, inputs))


def saved(model, folder):
    onnx.save(model, folder / "model.onnx")
    return folder / "model.onnx"


@pytest.mark.parametrize("label", [-1, 3])
def test_a_label_out_of_range_is_a_status(label, tmp_path):
    model, inputs = single("SoftmaxCrossEntropyLoss", [noise(3, 3), np.array([0, label, 0])])
    np.savez(tmp_path / "inputs.npz", **inputs)
    result = ingot("run", saved(model, tmp_path), tmp_path / "inputs.npz", status=1)
    assert "out of range" in result.stderr


@pytest.mark.parametrize("equation", ["i", "ij,j", "ij->k", "ij->ii", "ii", "i.j", "......", "ij->i->j"])
def test_a_bad_equation_is_refused(equation, tmp_path):
    model, _ = single("Einsum", [noise(2, 3)], equation=equation)
    result = ingot("opt", saved(model, tmp_path), status=1)
    assert "the equation" in result.stderr


ONE_KERNEL = {
    "layer normalization": [node("LayerNormalization", "x w w")],
    "softmax": [node("Softmax", "x")],
    "gelu": [node("Gelu", "x")],
    "exported layer normalization": [
        node("ReduceMean", "x last", "mean"),
        node("Sub", "x mean", "centred"),
        node("Pow", "centred two", "squares"),
        node("ReduceMean", "squares last", "variance"),
        node("Add", "variance half", "padded"),
        node("Sqrt", "padded", "deviation"),
        node("Div", "centred deviation", "standard"),
        node("Mul", "standard w", "scaled"),
        node("Add", "scaled w"),
    ],
    "exported softmax": [
        node("ReduceMax", "x last", "largest"),
        node("Sub", "x largest", "shifted"),
        node("Exp", "shifted", "powers"),
        node("ReduceSum", "powers last", "total"),
        node("Div", "powers total"),
    ],
    "exported gelu": [
        node("Mul", "x half", "halved"),
        node("Div", "x two", "narrow"),
        node("Erf", "narrow", "error"),
        node("Add", "error two", "gate"),
        node("Mul", "halved gate"),
    ],
}


@pytest.mark.parametrize("batch", [1, 2])
@pytest.mark.parametrize("name", ONE_KERNEL)
def test_is_one_kernel(name, batch, tmp_path):
    weights = {"w": noise(64), "last": np.array([-1]), "two": np.float32(2), "half": np.float32(0.5)}
    model = make_model(ONE_KERNEL[name], {"x": noise(batch, 7, 64)}, weights, opset=20)
    text = ingot("opt", saved(model, tmp_path), "--until", "fuse").stdout
    assert text.count("# group ") == 1, text
