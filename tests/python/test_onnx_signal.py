"""Transposed convolution, Fourier transforms and sampling, over more shapes and attributes than the node tests have."""

import numpy as np
import pytest
from support import assert_close, make_model, node, run_model, run_onnxruntime, sample


def noise(*shape):
    return np.random.default_rng([len(shape), *shape]).standard_normal(shape).astype(np.float32)


def model_of(op, inputs, *known, opset=20, **attributes):
    """One node on run-time `inputs`, followed by constants. One that is None is left out."""
    names = ["" if value is None else f"k{i}" for i, value in enumerate(known)]
    weights = {name: value for name, value in zip(names, known, strict=True) if name}
    return make_model([node(op, [*inputs, *names], **attributes)], inputs, weights, opset=opset)


def check_against_onnxruntime(op, inputs, *known, **attributes):
    model = model_of(op, inputs, *known, **attributes)
    assert_close(run_model(model, inputs), run_onnxruntime(model, inputs))


@pytest.mark.parametrize("seed", sample(range(150), 20))
def test_conv_transpose(seed):
    random = np.random.default_rng(seed)
    rank, groups = seed % 3 + 1, int(random.choice([1, 1, 2, 3]))
    sizes, kernel = random.integers(1, 6, (2, rank))
    strides, dilations = random.choice([1, 2, 2, 3, 5], rank), random.choice([1, 1, 1, 2, 3], rank)
    extra = random.integers(0, strides)
    full = (sizes - 1) * strides + (kernel - 1) * dilations + 1 + extra
    attributes = {"strides": strides, "dilations": dilations, "output_padding": extra}
    if seed % 5 == 0:
        attributes["output_shape"] = np.maximum(full - random.integers(0, 4, rank), sizes * strides - strides + 1)
    else:
        attributes["pads"] = random.integers(0, np.tile((full + 1) // 2, 2))
    attributes = {name: value.tolist() for name, value in attributes.items()}
    channels, outputs = random.choice([1, 2, 9], 2)
    x, w, b = noise(2, groups * channels, *sizes), noise(groups * channels, outputs, *kernel), noise(groups * outputs)
    inputs, known = ({"x": x}, [w, b]) if seed % 4 else ({"x": x, "w": w}, [])
    check_against_onnxruntime("ConvTranspose", inputs, *known, group=groups, **attributes)


@pytest.mark.parametrize("padding", ["SAME_UPPER", "SAME_LOWER", "VALID"])
def test_conv_transpose_pads_itself(padding):
    x, w = noise(1, 2, 4, 5), noise(2, 3, 3, 4)
    check_against_onnxruntime("ConvTranspose", {"x": x}, w, strides=[2, 2], auto_pad=padding)


def test_conv_transpose_overlaps_and_adds_long_frames():
    check_against_onnxruntime("ConvTranspose", {"x": noise(1, 6, 9)}, noise(6, 1, 400), strides=[160])
