"""Gathers, scatters, scans and sorts, against ONNX Runtime and NumPy, and indices that are out of range."""

import re

import numpy as np
import onnx
import pytest
from support import assert_close, ingot, make_model, node, run_model, run_onnxruntime, sample
from toolchain import each_toolchain_with


def noise(*shape, dtype=np.float32):
    numbers = np.random.default_rng([len(shape), *shape]).standard_normal(shape)
    return np.asarray(numbers if np.dtype(dtype).kind == "f" else (numbers * 4).astype(np.int64)).astype(dtype)


def places(size, *shape):
    return np.random.default_rng([size, *shape]).integers(-size, size, shape)


def points(sizes, *shape):
    return np.stack([places(size, *shape) for size in sizes], -1)


def one_node(op, *operands, known=(), opset=18, outputs="y", **attributes):
    """A model and its inputs. `known` lists the operands that are weights."""
    arrays = {f"x{i}": np.asarray(operand) for i, operand in enumerate(operands)}
    weights = {f"x{i}": arrays[f"x{i}"] for i in known}
    inputs = {name: array for name, array in arrays.items() if name not in weights}
    return make_model([node(op, list(arrays), outputs, **attributes)], inputs, weights, opset=opset), inputs


def case(op, *operands, **options):
    return pytest.param(*one_node(op, *operands, **options), id=op)


def indexed_cases(known):
    x = noise(3, 5, 11)
    for axis in range(3):
        indices = places(x.shape[axis], 2, 5, 7)
        yield case("GatherElements", x, indices.astype(np.int32), axis=axis, known=known)
        for reduction in ("none", "add", "mul", "min", "max"):
            yield case("ScatterElements", x, indices, noise(2, 5, 7), axis=axis, reduction=reduction, known=known)
    for batch, width in ((0, 1), (0, 2), (0, 3), (1, 1), (1, 2), (2, 1)):
        indices = points(x.shape[batch : batch + width], *x.shape[:batch], 4)
        yield case("GatherND", x, indices, batch_dims=batch, known=known)
    for dtype in (np.float64, np.int8, np.bool_, np.float16):
        yield case("ScatterND", noise(3, 5, 11, dtype=dtype), [[2, -1], [0, 3]], noise(2, 11, dtype=dtype), known=known)
    yield case("GatherND", x, [1, 2, 3], known=known)
    yield case("GatherND", x, points((3, 5), 0), known=known)
    yield case("ScatterND", x, [1, 2, 3], noise(), known=known)
    yield case("ScatterND", x, points((3, 5), 0), noise(0, 11), known=known)
    yield case("ScatterND", x, points((3, 5), 4, 6), noise(4, 6, 11), reduction="add", known=known)
    yield case("Scatter", x, places(3, 1, 5, 11), noise(1, 5, 11), opset=9, known=known)
    yield case("ReverseSequence", x, [3, 1, 1, 2, 3], known=known)
    yield case("ReverseSequence", x, [5, 2, 4], time_axis=1, batch_axis=0, known=known)
    for k in (-100, -1, 2, 2**40):
        yield case("Trilu", x, k, upper=k % 2, known=known)


CASES = [
    *indexed_cases(known=()),
    *indexed_cases(known=(1,)),
    case("TopK", noise(4, 9), k=3, opset=9, outputs="y i"),
    case("TopK", noise(300, 3, dtype=np.int32), [40], axis=0, known=[1], outputs="y i"),
    case("TopK", noise(2, 70, dtype=np.float64), [70], largest=0, known=[1], outputs="y i"),
    case("TopK", noise(2, 7), [0], known=[1], outputs="y i"),
    *(
        case("CumSum", noise(3, 1, 13, dtype=dtype), axis, exclusive=exclusive, reverse=reverse, known=[1])
        for axis, dtype in ((0, np.float32), (1, np.float64), (-1, np.int64))
        for exclusive, reverse in ((0, 1), (1, 0), (1, 1))
    ),
    *(case("Range", *bounds, known=[0, 1, 2]) for bounds in ((5, -7, -3), (3, 3, 1), (0, 3000, 1), (0.5, 2.0, 0.4))),
    *(case("Tile", noise(2, 1, 3), repeats, known=[1]) for repeats in ([2, 3, 1], [1, 1, 4], [2, 0, 1])),
    case("OneHot", [[-5, -4, -1], [3, 4, 2**32 + 1]], 4, noise(2), axis=1, known=[1]),
    case("EyeLike", noise(3, 5), k=-1, dtype=onnx.TensorProto.INT64),
    case("DepthToSpace", noise(2, 18, 3, 4), blocksize=3, mode="CRD"),
    case("SpaceToDepth", noise(2, 3, 6, 9), blocksize=3, opset=7),
    case("CenterCropPad", noise(5, 8, 3), [5, 6], axes=[1, -1], known=[1]),
    case("Col2Im", noise(2, 18, 12), [5, 7], [2, 3], strides=[2, 1], dilations=[1, 2], pads=[1, 0, 0, 1], known=[1, 2]),
    case("Col2Im", noise(2, 12, 6), [4, 6], [2, 2], strides=[2, 2], known=[1, 2]),
    case("MaxUnpool", noise(1, 2, 2), [[[1, 4], [6, 9]]], [1, 2, 5], kernel_shape=[2], strides=[2], known=[2]),
]


@pytest.mark.parametrize(("model", "inputs"), sample(CASES, 60))
def test_agrees_with_onnxruntime(model, inputs):
    assert_close(run_model(model, inputs), run_onnxruntime(model, inputs))


@pytest.mark.parametrize("op", ["GatherElements", "ScatterElements"])
def test_expanded_indices_move_whole_rows(op):
    inputs = {"x": noise(2, 6, 9), "i": places(6, 2, 4, 1), "u": noise(2, 4, 9)}
    nodes = [node("Expand", "i s", "e"), node(op, "x e" if op == "GatherElements" else "x e u", axis=1)]
    model = make_model(nodes, inputs, {"s": [2, 4, 9]})
    assert_close(run_model(model, inputs), run_onnxruntime(model, inputs))


@pytest.mark.parametrize("largest", [0, 1])
@pytest.mark.parametrize(
    "dtype", [np.float16, np.float32, np.float64, np.int8, np.uint8, np.uint32, np.int64, np.uint64]
)
def test_top_k_is_stable_and_puts_nan_above_everything(dtype, largest):
    if np.dtype(dtype).kind == "f":
        levels = [[-np.inf], [-2], [-1], [0.0, -0.0], [1], [np.inf], [np.nan, -np.nan]]
    else:
        levels = [[number] for number in sorted({np.iinfo(dtype).min, 0, 1, np.iinfo(dtype).max})]
    ranks = np.random.default_rng(0).integers(len(levels), size=60)
    x = np.array([levels[rank][i % len(levels[rank])] for i, rank in enumerate(ranks)], dtype)
    order = np.argsort(-ranks if largest else ranks, kind="stable")[:50]
    model, inputs = one_node("TopK", x, [50], largest=largest, known=[1], outputs="y i")
    assert_close(run_model(model, inputs), {"y": x[order], "i": order})


def primitives(model, folder):
    onnx.save(model, folder / "model.onnx")
    text = ingot("opt", folder / "model.onnx", "--until", "plan-memory").stdout
    return set(re.findall(r"\b(gather|scatter|literal)\b", text))


@pytest.mark.parametrize("seed", sample(range(200), 30))
def test_a_known_box_needs_no_indices(seed, tmp_path):
    random = np.random.default_rng(seed)
    x = noise(*random.integers(1, 9, random.integers(1, 5)))
    width = random.integers(1, x.ndim + 1)
    ranges = [np.arange(random.integers(size), size, random.integers(1, 4)) for size in x.shape[:width]]
    ranges = [each[: random.integers(1, 9)][:: random.choice([1, 1, -1])] for each in ranges]
    indices = np.stack(np.meshgrid(*ranges, indexing="ij"), -1).transpose(*random.permutation(width), width)
    updates = noise(*indices.shape[:-1], *x.shape[width:])
    for model, inputs in (
        one_node("GatherND", x, np.stack([indices, indices]), known=[1]),
        one_node("ScatterND", x, indices, updates, reduction=["none", "add"][seed % 2], known=[1]),
    ):
        assert_close(run_model(model, inputs), run_onnxruntime(model, inputs))
        assert not primitives(model, tmp_path)


def test_a_few_known_runs_need_no_indices(tmp_path):
    model, inputs = one_node("Gather", noise(4, 30, 3), [3, 2, 1, *range(30), 7, 7, 7], axis=1, known=[1])
    assert_close(run_model(model, inputs), run_onnxruntime(model, inputs))
    assert not primitives(model, tmp_path)


# Each has f32[3,4] data and two i64 indices. Flattening them unchecked would hide several of the bad pairs.
BAD_POINTS = [(0, 4), (1, -5), (3, -4), (-4, 3), (2**62, 0), (-(2**63), -(2**63)), (2**63 - 1, 1)]
BAD_COLUMNS = [(4, 0), (0, -5), (2**32, 0), (-(2**63), 0)]
OUT_OF_RANGE = {
    "GatherND": ((1, 2), [], {}, BAD_POINTS),
    "ScatterND": ((1, 2), [noise(1)], {}, BAD_POINTS),
    "GatherElements": ((2, 1), [], {"axis": 1}, BAD_COLUMNS),
    "ScatterElements": ((2, 1), [noise(2, 1)], {"axis": 1}, BAD_COLUMNS),
}
CALLER = """
#include "model.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
int main(void) {
    static const unsigned long long pairs[][2] = {PAIRS};
    void *context = malloc(model_context_size());
    float x[12] = {0}, y[3][12], before[3][12];
    memset(before, 0x55, sizeof before);
    model_init(context);
    for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++) {
        memcpy(y, before, sizeof y);
        printf("%d ", model_run(context, x, (const void *)pairs[i], y[1]) != 0);
        if (memcmp(y[0], before[0], sizeof *y) || memcmp(y[2], before[2], sizeof *y)) return 1;
    }
    free(context);
    return 0;
}
"""


@each_toolchain_with("op", OUT_OF_RANGE)
def test_an_index_out_of_range_gives_a_status(op, toolchain, tmp_path):
    shape, updates, attributes, bad = OUT_OF_RANGE[op]
    model, _ = one_node(op, noise(3, 4), np.zeros(shape, np.int64), *updates, known=[2] * len(updates), **attributes)
    onnx.save(model, tmp_path / "model.onnx")
    toolchain.build(tmp_path / "model.onnx", tmp_path / "model.o")
    pairs = ", ".join(f"{{{x % 2**64}u, {y % 2**64}u}}" for x, y in [*bad, (-3, 3)])
    (tmp_path / "main.c").write_text(CALLER.replace("PAIRS", pairs))
    assert toolchain.link_and_run(tmp_path, tmp_path / "main.c", tmp_path / "model.o") == "1 " * len(bad) + "0 "


@pytest.mark.parametrize("op", OUT_OF_RANGE)
def test_a_known_index_out_of_range_is_refused(op, tmp_path):
    shape, updates, attributes, bad = OUT_OF_RANGE[op]
    model, _ = one_node(op, noise(3, 4), np.reshape(bad[0], shape), *updates, known=[1], **attributes)
    onnx.save(model, tmp_path / "model.onnx")
    refusal = ingot("build", tmp_path / "model.onnx", "-o", tmp_path / "model.o", status=1).stderr
    assert "the index 4 is out of range for axis 1 of f32[3,4]" in refusal


@pytest.mark.parametrize("seed", sample(range(100), 15))
def test_known_indices_that_overlap_or_wrap_are_no_box(seed):
    random = np.random.default_rng(seed)
    x = noise(random.integers(1, 25), 3)
    walks = [np.arange(random.integers(1, 5)) * random.integers(-6, 7) for _ in range(random.integers(1, 4))]
    indices = (sum(np.ix_(*walks)) + random.integers(len(x)))[..., None] % len(x)
    for model, inputs in (
        one_node("GatherND", x, indices, known=[1]),
        one_node("ScatterND", x, indices, noise(*indices.shape[:-1], 3), reduction="add", known=[1]),
    ):
        assert_close(run_model(model, inputs), run_onnxruntime(model, inputs))


def test_reversing_an_empty_sequence_changes_nothing():
    model, inputs = one_node("ReverseSequence", noise(4, 2), [0, 0])
    assert_close(run_model(model, inputs)["y"], inputs["x0"])
