"""Transposed convolution, Fourier transforms and sampling, over more shapes and attributes than the node tests have."""

import itertools

import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator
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


def as_parts(z):
    return np.stack([z.real, z.imag], -1)


LENGTHS = [1, 2, 7, 32, 33, 64, 127, 131, 254, 400, 1024, 2 * 3 * 137, 4099, 30030]
KINDS = ["real", "complex", "one-sided", "inverse", "to-real"]


@pytest.mark.parametrize(("length", "kind", "extra"), sample(itertools.product(LENGTHS, KINDS, [0, 3, -20]), 24))
def test_dft(length, kind, extra):
    x = noise(2, max(length + extra, 1), 3, 1 if kind in ("real", "one-sided") else 2)
    attributes = {"onesided": int(kind in ("one-sided", "to-real")), "inverse": int(kind in ("inverse", "to-real"))}
    model = model_of("DFT", {"x": x}, np.int64(length), np.int64(1), **attributes)
    z = x.astype(np.float64) @ np.array([1, 1j])[: x.shape[-1]]
    if kind == "to-real":
        expected = np.fft.irfft(z, length, 1)[..., None]
    elif kind == "one-sided":
        expected = as_parts(np.fft.rfft(z.real, length, 1))
    else:
        expected = as_parts((np.fft.ifft if kind == "inverse" else np.fft.fft)(z, length, 1))
    actual = run_model(model, {"x": x})["y"]
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, rtol=0, atol=2e-6 * np.abs(expected).max())


@pytest.mark.parametrize("length", [96, 139])
def test_dft_keeps_double_precision(length):
    x = noise(2, length, 2).astype(np.float64)
    actual = run_model(model_of("DFT", {"x": x}), {"x": x})["y"]
    np.testing.assert_allclose(actual, as_parts(np.fft.fft(x @ [1, 1j])), rtol=0, atol=1e-12)


@pytest.mark.parametrize(
    ("length", "step", "parts"), [(64, 16, 1), (400, 160, 1), (16, 50, 2), (30, 1, 1), (700, 9, 2)]
)
def test_stft(length, step, parts):
    x, window = noise(2, 700, parts), noise(length)
    frames = np.lib.stride_tricks.sliding_window_view(x @ np.array([1, 1j])[:parts], length, 1)[:, ::step]
    expected = np.fft.fft(frames * window)[..., : length // 2 + 1 if parts == 1 else length]
    model = model_of("STFT", {"x": x}, np.int64(step), window, onesided=2 - parts)
    assert_close(run_model(model, {"x": x})["y"], as_parts(expected).astype(np.float32))


@pytest.mark.parametrize(("bands", "length", "low", "high"), [(80, 400, 0, 8000), (40, 512, 20, 7600)])
def test_mel_weight_matrix(bands, length, low, high):
    check_against_onnxruntime("MelWeightMatrix", {}, *np.int64([bands, length, 16000]), *np.float32([low, high]))


@pytest.mark.parametrize("p", [1, 2, 3])
def test_norm_pools(p):
    inputs = {"x": noise(2, 3, 7, 6)}
    check_against_onnxruntime("GlobalLpPool", inputs, p=p)
    check_against_onnxruntime("LpPool", inputs, p=p, kernel_shape=[2, 3], strides=[2, 2], ceil_mode=1)


SAMPLINGS = list(itertools.product(["nearest", "linear", "cubic"], ["zeros", "border", "reflection"], [0, 1]))


@pytest.mark.parametrize(("mode", "padding", "corners"), sample(SAMPLINGS, 9))
def test_grid_sample(mode, padding, corners):
    attributes = {"mode": mode, "padding_mode": padding, "align_corners": corners}
    check_against_onnxruntime("GridSample", {"x": noise(2, 11, 5, 4), "grid": 2 * noise(2, 6, 7, 2)}, **attributes)
    if (mode, padding) == ("cubic", "border"):
        return  # the reference clamps the point, where the runtime clamps its taps
    for sizes in [(5,), (2, 3, 4)]:
        inputs = {"x": noise(1, 2, *sizes), "grid": noise(1, *sizes, len(sizes))}
        model = model_of("GridSample", inputs, **attributes)
        assert_close(run_model(model, inputs)["y"], ReferenceEvaluator(model).run(None, inputs)[0])


@pytest.mark.parametrize(("mode", "padding", "corners"), sample(SAMPLINGS, 6))
def test_wild_coordinates_stay_inside_the_image(mode, padding, corners):
    grid = np.float32(list(itertools.product([np.nan, np.inf, -np.inf, 3e38, -1e10], repeat=2))).reshape(1, 5, 5, 2)
    inputs = {"x": np.ones((1, 2, 3, 3), np.float32), "grid": grid}
    y = run_model(model_of("GridSample", inputs, mode=mode, padding_mode=padding, align_corners=corners), inputs)["y"]
    np.testing.assert_allclose(y[~np.isnan(y)], float(padding != "zeros"), atol=1e-6)


BOXES = np.float32([[0, 0, 17, 13], [3.3, 2.1, 9.4, 12.2], [-9, -7, 60, 45], [5.1, 5.2, 5.5, 5.3], [30, 30, 44, 41]])
IMAGES = np.int64([1, 0, 1, 0, 1])


@pytest.mark.parametrize(("mode", "ratio"), [("avg", 0), ("avg", 2), ("max", 3)])
@pytest.mark.parametrize("opset", [10, 16])
def test_roi_align(mode, ratio, opset):
    inputs = {"x": noise(2, 3, 7, 9), "boxes": BOXES, "images": IMAGES}
    attributes = {"output_height": 3, "output_width": 2, "spatial_scale": 0.5}
    check_against_onnxruntime("RoiAlign", inputs, mode=mode, sampling_ratio=ratio, opset=opset, **attributes)


def test_max_roi_pool():
    inputs = {"x": noise(2, 3, 7, 9), "boxes": np.column_stack([IMAGES, BOXES]).astype(np.float32)}
    check_against_onnxruntime("MaxRoiPool", inputs, pooled_shape=[3, 2], spatial_scale=0.5)


def test_deform_conv():
    inputs = {"x": noise(2, 4, 5, 6), "w": noise(4, 2, 2, 3), "offsets": noise(2, 24, 3, 4), "b": noise(4)}
    inputs["mask"] = noise(2, 12, 3, 4)
    attributes = {"group": 2, "offset_group": 2, "strides": [2, 1], "dilations": [1, 2], "pads": [1, 1, 1, 1]}
    model = model_of("DeformConv", inputs, **attributes)
    assert_close(run_model(model, inputs)["y"], ReferenceEvaluator(model).run(None, inputs)[0])


@pytest.mark.parametrize(
    ("op", "shapes", "attributes", "result"),
    [
        ("ConvTranspose", [(0, 2, 3), (2, 4, 3)], {"strides": [2]}, (0, 4, 7)),
        ("ConvTranspose", [(1, 0, 3), (0, 4, 3)], {"strides": [2]}, (1, 4, 7)),
        ("DFT", [(0, 40, 1)], {"onesided": 1}, (0, 21, 2)),
        ("GridSample", [(1, 2, 3, 3), (1, 0, 4, 2)], {}, (1, 2, 0, 4)),
        ("GridSample", [(0, 2, 3, 3), (0, 5, 4, 2)], {}, (0, 2, 5, 4)),
        ("MaxRoiPool", [(1, 2, 3, 3), (0, 5)], {"pooled_shape": [2, 2]}, (0, 2, 2, 2)),
    ],
)
def test_empty_tensors(op, shapes, attributes, result):
    inputs = {f"x{i}": noise(*shape) for i, shape in enumerate(shapes)}
    assert_close(run_model(model_of(op, inputs, **attributes), inputs)["y"], np.zeros(result, np.float32))


@pytest.mark.parametrize("ratio", [0, 2])
def test_roi_align_without_regions(ratio):
    inputs = {"x": noise(2, 3, 7, 9), "boxes": BOXES[:0], "images": IMAGES[:0]}
    assert run_model(model_of("RoiAlign", inputs, sampling_ratio=ratio), inputs)["y"].shape == (0, 3, 1, 1)


@pytest.mark.parametrize("dtype", [np.float16, np.float64])
@pytest.mark.parametrize(
    ("op", "shapes", "attributes"),
    [
        ("ConvTranspose", [(1, 2, 5), (2, 4, 3)], {"strides": [2]}),
        ("DFT", [(2, 40, 2)], {}),
        ("GridSample", [(1, 2, 3, 3), (1, 5, 4, 2)], {}),
        ("DeformConv", [(1, 2, 5), (3, 2, 2), (1, 2, 4)], {}),
        ("MaxRoiPool", [(4, 2, 3, 3), (2, 5)], {"pooled_shape": [2, 2]}),
    ],
)
def test_other_floats(op, shapes, attributes, dtype):
    inputs = {f"x{i}": noise(*shape).astype(dtype) for i, shape in enumerate(shapes)}
    singles = {name: x.astype(np.float32) for name, x in inputs.items()}
    actual, expected = (run_model(model_of(op, each, **attributes), each)["y"] for each in (inputs, singles))
    assert actual.dtype == dtype
    np.testing.assert_allclose(actual, expected, rtol=2e-3, atol=2e-3)


@pytest.mark.parametrize("mode", ["reflect", "wrap", "edge"])
def test_padding_from_inside_on_several_axes(mode):
    x = noise(3, 4, 20)
    model = model_of("Pad", {"x": x}, np.int64([2, 0, 19, 1, 3, 0]), mode=mode)
    assert_close(run_model(model, {"x": x})["y"], np.pad(x, [(2, 1), (0, 3), (19, 0)], mode))
