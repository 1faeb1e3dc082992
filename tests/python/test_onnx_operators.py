"""ONNX operators: the attributes and old opsets that the onnx package's node tests leave out."""

import itertools

import numpy as np
import pytest
from onnx import helper, numpy_helper
from support import assert_close, make_model, node, run_model, run_onnxruntime, sample

MODES = pytest.mark.parametrize("flags", [[], ["--interpret"]], ids=["compiled", "interpreted"])


def noise(*shape):
    return np.random.default_rng([len(shape), *shape]).standard_normal(shape).astype(np.float32)


def floats(*numbers):
    return np.array(numbers, np.float32)


def integers(*numbers):
    return np.array(numbers, np.int64)


def case(op, x, *weights, opset=19, outputs="y", **attributes):
    """One node on the input `x`. A weight that is None is left out."""
    names = ["" if weight is None else f"w{i}" for i, weight in enumerate(weights)]
    given = {name: weight for name, weight in zip(names, weights, strict=True) if name}
    model = make_model([node(op, ["x", *names], outputs, **attributes)], {"x": x}, given, opset=opset)
    return pytest.param(model, x, id="-".join(map(str, [op, opset, x.shape, *attributes.values()])))


def window_cases():
    x = noise(2, 3, 7, 8)
    # From opset 19, ONNX Runtime 1.24 counts an average's padding wrongly unless the second and third pads are equal.
    for pads, ceil, dilation in itertools.product(([0, 0, 0, 0], [2, 1, 1, 0]), (0, 1), (1, 2)):
        window = {"kernel_shape": [3, 2], "strides": [2, 3], "pads": pads, "ceil_mode": ceil}
        for choice in (0, 1):
            yield case("AveragePool", x, dilations=[dilation, 1], count_include_pad=choice, **window)
            yield case("MaxPool", x.round(), outputs="y i", dilations=[dilation, 1], storage_order=choice, **window)
    for padding in ("SAME_UPPER", "SAME_LOWER", "VALID"):
        yield case("Conv", x, noise(6, 1, 2, 3), noise(6), group=3, strides=[1, 2], auto_pad=padding)
        yield case(
            "AveragePool", x, kernel_shape=[2, 3], strides=[1, 2], auto_pad=padding, count_include_pad=1, opset=18
        )
    yield case("MaxPool", noise(1, 2, 4, 5, 3), outputs="y i", kernel_shape=[2, 3, 2], storage_order=1)
    yield case("MaxPool", noise(2, 2, 5), outputs="y i", kernel_shape=[5])
    yield case("AveragePool", x, kernel_shape=[3, 2], pads=[1, 0, 2, 1], count_include_pad=1, opset=18)
    yield case("AveragePool", x, kernel_shape=[7, 8], opset=7)


def resize_cases():
    x = noise(1, 2, 5, 10)
    mappings = ("half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric")
    for mapping, mode in itertools.product(mappings, ("nearest", "linear", "cubic")):
        settings = {"mode": mode, "coordinate_transformation_mode": mapping}
        yield case("Resize", x, None, floats(1, 1, 1.7, 0.7), **settings)
        yield case("Resize", x, None, floats(1, 1, 2, 3), **settings)
        yield case("Resize", x, None, None, integers(1, 2, 3, 13), **settings)
    for mode in ("nearest", "linear"):
        yield case("Resize", x, floats(1, 1, 0.6, 1.5), mode=mode, opset=10)
        yield case("Upsample", x, floats(1, 1, 2, 1.5), mode=mode, opset=9)
        yield case("Upsample", x, scales=[1.0, 1.0, 2.0, 3.0], mode=mode, opset=7)
    for rounding in ("floor", "ceil", "round_prefer_ceil"):
        settings = {"nearest_mode": rounding, "coordinate_transformation_mode": "tf_half_pixel_for_nn"}
        yield case("Resize", x, floats(), floats(), integers(1, 2, 4, 5), opset=11, **settings)


def other_cases():
    x = noise(2, 3, 4)
    for mode in ("constant", "reflect", "edge"):
        yield case("Pad", x, integers(0, 1, -1, 0, 2, 2), mode=mode)
        yield case("Pad", x, pads=[0, 1, 2, 0, 2, 1], value=1.5, mode=mode, opset=7)
    for left, right in (([4], [2, 4, 3]), ([2, 3, 4], [4]), ([2, 1, 3, 4], [5, 4, 2]), ([3, 4], [1, 1, 4, 2])):
        yield case("MatMul", noise(*left), noise(*right))
    for shape in ([3], [3, 4]):
        statistics = [noise(*shape), noise(*shape) + 1, noise(*shape) / 2, noise(*shape) ** 2]
        yield case("BatchNormalization", x, *statistics, spatial=2 - len(shape), opset=7)
    yield case("Softmax", x, opset=11)
    yield case("LogSoftmax", x, axis=0, opset=9)
    yield case("Clip", x, min=-0.5, max=0.25, opset=7)
    yield case("Slice", x, starts=[1, -3], ends=[9, -1], axes=[0, 2], opset=9)
    yield case("Slice", x, integers(2**63 - 1, -1), integers(-(2**63), -9), integers(1, 2), integers(-1, -3))
    yield case("Split", x, outputs="y z", split=[1, 3], axis=-1, opset=11)
    yield case("Unsqueeze", x, axes=[4, 0], opset=9)
    yield case("Squeeze", noise(1, 3, 1), opset=11)
    yield case("ReduceMean", x, axes=[2, 0], keepdims=0, opset=11)
    yield case("Gather", x, np.array(-1, np.int32), axis=1)


@MODES
@pytest.mark.parametrize(("model", "x"), sample([*window_cases(), *resize_cases(), *other_cases()], 40))
def test_agrees_with_onnxruntime(model, x, flags):
    assert_close(run_model(model, {"x": x}, *flags), run_onnxruntime(model, {"x": x}))


@pytest.mark.parametrize(("ceil", "dilation"), [(0, 1), (0, 2), (1, 1), (1, 2)])
@pytest.mark.parametrize("op", ["MaxPool", "AveragePool"])
def test_a_window_far_wider_than_the_image(op, ceil, dilation):
    x = noise(1, 2, 5, 6)
    window = {"kernel_shape": [13, 12], "strides": [2, 3], "pads": [6 * dilation, 8, 5 * dilation + 1, 7]}
    model = make_model([node(op, "x", dilations=[dilation, 1], ceil_mode=ceil, **window)], {"x": x}, opset=19)
    assert_close(run_model(model, {"x": x}), run_onnxruntime(model, {"x": x}))


@pytest.mark.parametrize("size", [3, 5, 7, 99])
def test_a_response_over_more_channels_than_there_are(size):
    x = noise(1, 3, 2, 2)
    model = make_model([node("LRN", "x", size=size, alpha=50.0)], {"x": x})
    assert_close(run_model(model, {"x": x}), run_onnxruntime(model, {"x": x}))


def test_a_mask_of_one_column_covers_all_keys_in_opset_23():
    x, column = noise(1, 2, 3, 4), noise(3, 1)
    narrow, wide = (
        make_model([node("Attention", "x x x mask")], {"x": x}, {"mask": mask}, opset=23)
        for mask in (column, column.repeat(3, 1))
    )
    assert_close(run_model(narrow, {"x": x}), run_onnxruntime(wide, {"x": x}))


@MODES
@pytest.mark.parametrize("mode", ["reflect", "wrap"])
def test_padding_wider_than_the_axis(mode, flags):
    x = noise(3)
    model = make_model([node("Pad", "x pads", mode=mode)], {"x": x}, {"pads": integers(7, 8)}, opset=19)
    assert_close(run_model(model, {"x": x}, *flags)["y"], np.pad(x, (7, 8), mode))


@MODES
def test_every_form_of_constant(flags):
    values = numpy_helper.from_array(floats(5, 6))
    forms = {
        "a": ({"value_float": 0.5}, np.float32(0.5)),
        "b": ({"value_int": -(2**62) - 1}, np.int64(-(2**62) - 1)),
        "c": ({"value_floats": [1.0, 2.0]}, floats(1, 2)),
        "d": ({"value_ints": [-1, 2]}, integers(-1, 2)),
    }
    for name, indices in (("e", integers(1, 2)), ("f", integers([0, 1], [1, 0]))):
        sparse = helper.make_sparse_tensor(values, numpy_helper.from_array(indices), [2, 2])
        forms[name] = ({"sparse_value": sparse}, floats([0, 5], [6, 0]))
    model = make_model(
        [node("Constant", [], name, **form) for name, (form, _) in forms.items()], {}, outputs=list(forms)
    )
    assert_close(run_model(model, {}, *flags), {name: np.asarray(value) for name, (_, value) in forms.items()})
