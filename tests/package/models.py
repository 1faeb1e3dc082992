"""Small models for the package's tests."""

import numpy as np
from support import ROOT, make_model, node

DIGITS = ROOT / "examples/digits/digits.onnx"
WEIGHTS = np.random.default_rng(0).standard_normal((256, 192), np.float32)


def floats(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def open_model(nodes, inputs, weights=None, outputs=None):
    """The bytes of a model in which the first dimension of each matrix of floats is `rows`."""
    model = make_model(nodes, inputs, weights, outputs)
    for port, array in zip(model.graph.input, inputs.values(), strict=True):
        if array.ndim == 2 and array.dtype.kind == "f":
            port.type.tensor_type.shape.dim[0].dim_param = "rows"
    return model.SerializeToString()


DENSE = open_model([node("MatMul", "x w")], {"x": floats(1, 256)}, {"w": WEIGHTS})
PAIR = open_model(
    [node("Add", "a b/c", "sum"), node("Sub", "a b/c", "difference")],
    {"a": floats(1, 3), "b/c": floats(1, 3)},
    outputs=["sum", "difference"],
)
TOTAL = open_model(
    [node("ReduceSum", "x axis", "row", keepdims=0), node("Add", "row before", "after"), node("Neg", "after")],
    {"x": floats(1, 3), "before": floats(3)},
    {"axis": np.array([0])},
    ["y", "after"],
)
