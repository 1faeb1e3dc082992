"""The gradients of ONNX's operators and of random graphs: compiled against interpreted, and in float64 against central
differences."""

import re

import numpy as np
import onnx
import pytest
import test_onnx_operators as operators
import test_random_graphs as graphs
from onnx import TensorProto, numpy_helper
from support import FULL, assert_close, ingot, make_model, node, run_model, sample
from test_onnx_suite import PASSING


def widen_tensor(tensor):
    if tensor.data_type == TensorProto.FLOAT:
        tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor).astype(np.float64), tensor.name))


def widen_graph(graph):
    for port in [*graph.input, *graph.output]:
        if port.type.tensor_type.elem_type == TensorProto.FLOAT:
            port.type.tensor_type.elem_type = TensorProto.DOUBLE
    for tensor in graph.initializer:
        widen_tensor(tensor)
    for each in graph.node:
        if each.op_type == "ConstantOfShape" and not each.attribute:
            each.attribute.append(onnx.helper.make_attribute("value", numpy_helper.from_array(np.zeros(1))))
        for attribute in each.attribute:
            if attribute.name in ("to", "dtype") and attribute.i == TensorProto.FLOAT:
                attribute.i = TensorProto.DOUBLE
            elif attribute.name == "value_float":
                attribute.CopyFrom(onnx.helper.make_attribute("value", numpy_helper.from_array(np.array(attribute.f))))
            widen_tensor(attribute.t)
            widen_graph(attribute.g)


def with_weights_as_inputs(model, names):
    graph = model.graph
    for tensor in [tensor for tensor in graph.initializer if tensor.name in names]:
        graph.input.append(onnx.helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims))
        graph.initializer.remove(tensor)
    return model


def gradient_flags(output, names):
    return ["--grad", output, *(word for name in names for word in ("--wrt", name))]


def free_names(path, inputs, weights, output):
    """The float inputs and weights, but for those that are refused as constant or quantized."""
    names = [name for name, x in (inputs | weights).items() if x.dtype == np.float32]
    np.savez(path.with_name("inputs.npz"), **inputs)
    while names:
        # With no seed, a run that gets as far as compiling ends by asking for one.
        flags = gradient_flags(output, names)
        refusal = ingot("run", path, path.with_name("inputs.npz"), "--interpret", *flags, status=None).stderr
        found = re.search(r"'([^']*)' (?:is constant or|must be known)|on the way from '([^']*)'", refusal)
        if not found:
            break
        names.remove(found[1] or found[2])
    return names


def check_gradients(model, inputs, folder, *flags):
    random = np.random.default_rng(0)
    onnx.save(model, path := folder / "model.onnx")
    results = run_model(path, inputs, "--interpret")
    output = max(results, key=lambda name: (results[name].dtype == np.float32, results[name].size))
    weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    names = free_names(path, inputs, weights, output) if results[output].dtype == np.float32 else []
    if not names or not np.isfinite(results[output]).all():
        pytest.skip("nothing to differentiate")

    # A little noise moves the inputs off ties and kinks, and not out of the domain of Acos or Acosh.
    def moved(x):
        return np.asarray(
            x + 1e-3 * random.uniform(0.5, 1, x.shape) * np.where((x > 0) & (x <= 1) & (x.min(initial=1) < 1), -x, 1),
            x.dtype,
        )

    inputs = {name: moved(x) if name in names else x for name, x in inputs.items()}
    seed = random.standard_normal(results[output].shape).astype(np.float32)
    seeds = {f"seed/{output}": seed} if seed.size != 1 else {}
    asked = gradient_flags(output, names)
    interpreted = run_model(path, inputs | seeds, *asked, "--interpret")
    compiled = run_model(path, inputs | seeds, *asked, *flags)
    assert list(compiled) == [*results, *(f"grad/{name}" for name in names)]
    scale = max(np.abs(interpreted[f"grad/{name}"]).max(initial=0) for name in names)
    assert np.isfinite(scale)
    assert_close(compiled[output], interpreted[output])
    for name in names:
        np.testing.assert_allclose(compiled[f"grad/{name}"], interpreted[f"grad/{name}"], 0, 2e-4 * max(scale, 1))

    wide = onnx.load(path)
    widen_graph(wide.graph)
    onnx.save(with_weights_as_inputs(wide, names), path)
    inputs |= {name: weights[name] for name in names if name in weights}
    inputs = {name: x.astype(np.float64) if x.dtype == np.float32 else x for name, x in inputs.items()}
    direction = {name: random.standard_normal(inputs[name].shape) for name in names}
    terms = np.concatenate([(interpreted[f"grad/{name}"] * direction[name]).ravel() for name in names])

    def objective(step):
        shifted = inputs | {name: inputs[name] + step * direction[name] for name in names}
        return (run_model(path, shifted, "--interpret")[output] * (seed if seeds else 1)).sum(dtype=np.float64)

    # Some operators are defined to work in float32, and those need the longer step.
    slopes = ((objective(step) - objective(-step)) / (2 * step) for step in (1e-7, 1e-3))
    errors = (abs(slope - terms.sum()) / max(np.linalg.norm(terms), 0.1) for slope in slopes)
    assert next(errors) < 1e-3 or next(errors) < 1e-2


def has_floats(ports):
    return any(port.type.tensor_type.elem_type == TensorProto.FLOAT for port in ports)


NODE_TESTS = [
    case
    for case in PASSING
    if has_floats(case.graph.input) and has_floats(case.graph.output) and "dynamicquantize" not in case.name
]


@pytest.mark.parametrize("case", sample(NODE_TESTS, 60), ids=lambda case: case.name)
def test_node_tests(case, tmp_path):
    check_gradients(onnx.load(case.model), case.arrays("input"), tmp_path)


@pytest.mark.parametrize(
    ("model", "x"), sample([*operators.window_cases(), *operators.resize_cases(), *operators.other_cases()], 20)
)
def test_other_attributes(model, x, tmp_path):
    check_gradients(model, {"x": x}, tmp_path)


@pytest.mark.parametrize("seed", range(300 if FULL else 20))
@pytest.mark.parametrize("kind", [graphs.Graph, graphs.ChannelsLast])
def test_random_graphs(kind, seed, tmp_path):
    graph = kind(seed)
    flags = [[], ["--fp", "strict"], ["--threads", "2"]][seed % 3]
    check_gradients(graph.model, graph.inputs, tmp_path, *flags)


def bounds(least, most):
    return {"least": np.float32(least), "most": np.float32(most)}


EDGES = {
    "Softplus": ({}, [0, -200, 200, 1e30], [0.5, 0, 1, 1]),
    "Elu": ({}, [0, -200, 200], [1, 0, 1]),
    "Mish": ({}, [0, -200, 200], [0.6, 0, 1]),
    "Softsign": ({}, [0, 1e30], [1, 0]),
    "Sigmoid": ({}, [0, -200, 200], [0.25, 0, 0]),
    "Gelu": ({}, [0, -200, 200], [0.5, 0, 1]),
    "Sinh": ({}, [0], [1]),
    "Cosh": ({}, [0, 1e-4], [0, 1e-4]),
    "Asinh": ({}, [0, 1e30], [1, 1e-30]),
    "Atanh": ({}, [0], [1]),
    "Sign": ({}, [0, 1], [0, 0]),
    "Relu": ({}, [0, 1], [0, 1]),
    "LeakyRelu": ({}, [0, 1], [0.01, 1]),
    "Clip": (bounds(0, 1), [-1, 0, 1, 2], [0, 1, 1, 0]),
    "Clip as ReLU6": (bounds(0, 6), [0, 1, 6], [0, 1, 0]),
    "ReduceL2": ({}, [0, 0], [0, 0]),
    "ReduceLogSumExp": ({}, [1e4, 1e4, -1e4], [0.5, 0.5, 0]),
    "LogSoftmax": ({}, [1e4, -1e4], [-1, 1]),
}


@pytest.mark.parametrize("flags", [[], ["--interpret"]], ids=["compiled", "interpreted"])
@pytest.mark.parametrize("name", EDGES)
def test_at_kinks_and_far_out(name, flags):
    weights, points, slopes = EDGES[name]
    inputs = {"x": np.float32(points)}
    nodes = [node(name.split()[0], ["x", *weights], "each"), node("ReduceSum", "each")]
    results = run_model(make_model(nodes, inputs, weights, opset=20), inputs, *gradient_flags("y", "x"), *flags)
    np.testing.assert_allclose(results["grad/x"], slopes, rtol=1e-5, atol=1e-35)
