"""What TensorFlow's array ops refuse, and what they become. Their answers are in test_tensorflow_operators.py."""

import numpy as np
import pytest
from graph_text import constant, node, placeholder
from support import ingot


def save(folder, *nodes):
    (folder / "model.pbtxt").write_text("".join(nodes))
    return folder / "model.pbtxt"


@pytest.mark.parametrize(
    ("op", "operands", "attributes", "cause"),
    [
        ("Reshape", [[5, -1]], {}, "cannot reshape f32[2,3] to [5, -1]"),
        ("Reshape", [[1] * 13], {}, "has 13 axes"),
        ("EnsureShape", [], {"shape": "shape { dim { size: -1 } dim { size: 4 } }"}, "must have [-1, 4]"),
        ("Transpose", [[0, 0]], {}, "axis 0 is given twice"),
        ("Tile", [[2]], {}, "'multiples' has 1 numbers"),
        ("Pad", [[[0, 0], [-1, 0]]], {}, "negative"),
        ("SplitV", [[-1, -1], 1], {}, "cannot split axis 1"),
        ("Slice", [[0, 2], [1, 2]], {}, "cannot take 2 elements from 2 on"),
        ("StridedSlice", [[0], [1], [0]], {}, "stride along axis 0 is 0"),
        ("StridedSlice", [[0] * 3, [1] * 3, [1] * 3], {}, "too many indices"),
        ("StridedSlice", [[2], [3], [1]], {"shrink_axis_mask": "i: 1"}, "the index 2 is out of range"),
        ("GatherV2", [[3], 1], {}, "the index 3 is out of range"),
        ("TopKV2", [4], {}, "cannot take the 4 largest"),
        ("MatrixDiagPartV3", [3, 0.0], {}, "has no diagonals from 3 to 3"),
        ("SpaceToBatchND", [[2], [[0, 0]]], {}, "does not make whole blocks"),
        ("RFFT", [[0]], {}, "the length 0"),
        ("Where", [], {}, "must be known when compiling"),
    ],
)
def test_refusal(op, operands, attributes, cause, tmp_path):
    constants = {f"c{i}": constant(f"c{i}", numbers) for i, numbers in enumerate(operands)}
    last = node("y", op, "x", *constants, **attributes)
    model = save(tmp_path, placeholder("x", "FLOAT", [2, 3]), *constants.values(), last)
    first_line = ingot("opt", model, status=1).stderr.splitlines()[0]
    assert f"node 'y' ({op})" in first_line
    assert cause in first_line


@pytest.mark.parametrize(("start", "fits"), [(2, True), (-4, True), (3, False), (-2, False), (-1, False)])
def test_moving_slice_that_tensorflow_would_cut_short_is_a_status(start, fits, tmp_path):
    model = save(
        tmp_path,
        constant("x", [10, 11, 12, 13]),
        placeholder("begin", "INT32", [1]),
        constant("size", [2]),
        constant("strides", [1]),
        node("end", "AddV2", "begin", "size"),
        node("y", "StridedSlice", "x", "begin", "end", "strides"),
    )
    result = ingot("run", model, f"begin={start}", "--save", tmp_path / "y.npz", status=0 if fits else 1)
    if fits:
        assert list(np.load(tmp_path / "y.npz")["y:0"]) == [10, 11, 12, 13][start : start + 2]
    else:
        assert "out of range" in result.stderr


def test_blocks_around_a_convolution_become_dilation(tmp_path):
    model = save(
        tmp_path,
        placeholder("x", "FLOAT", [1, 7, 2]),
        constant("block", [4]),
        constant("paddings", [[4, 1]]),
        constant("crops", [[0, 1]]),
        constant("axis", 1),
        constant("filter", np.arange(12.0).reshape(1, 2, 2, 3)),
        constant("bias", [1.0, 2.0, 3.0]),
        node("batch", "SpaceToBatchND", "x", "block", "paddings"),
        node("image", "ExpandDims", "batch", "axis"),
        node("conv", "Conv2D", "image", "filter", strides="list { i: [1, 1, 1, 1] }", padding='s: "VALID"'),
        node("rows", "Squeeze", "conv", squeeze_dims="list { i: 1 }"),
        node("biased", "BiasAdd", "rows", "bias"),
        node("y", "BatchToSpaceND", "biased", "block", "crops"),
    )
    text = ingot("opt", model, "--until", "dead-tensors").stdout
    (conv,) = (line for line in text.splitlines() if "= conv" in line)
    assert "f32[1,3,1,7]" in conv
    assert "slice" not in text
