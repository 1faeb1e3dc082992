"""`--grad` and `--wrt`: ports, weights, state, loops and refusals."""

import json

import numpy as np
import onnx
import pytest
import test_graphdef as graphdef
from onnx import TensorProto, helper, numpy_helper
from support import assert_close, ingot, make_model, node, run_model

MODES = pytest.mark.parametrize("flags", [[], ["--interpret"]], ids=["compiled", "interpreted"])
X, W, SEED = np.float32([1, 2, 3]), np.float32([4, 5, 6]), np.float32([1, 10, 100])


def grad(output, *names):
    return ["--grad", output, *(word for name in names for word in ("--wrt", name))]


def saved(model, folder):
    onnx.save(model, folder / "model.onnx")
    return folder / "model.onnx"


def constant(name, array):
    return node("Constant", [], name, value=numpy_helper.from_array(np.asarray(array)))


def body(nodes, inputs, outputs):
    ports = ([helper.make_empty_tensor_value_info(name) for name in names.split()] for names in (inputs, outputs))
    return helper.make_graph(nodes, "body", *ports)


def product():
    nodes = [node("Mul", "x w", "inner"), node("Mul", "inner inner"), node("Neg", "other", "z")]
    return make_model(nodes, {"x": X, "other": X}, {"w": W, "unused": W, "count": np.int64([1])}, ["y", "z"])


@MODES
def test_inputs_weights_and_what_does_not_reach(flags):
    results = run_model(
        product(), {"x": X, "other": X, "seed/y": SEED}, *grad("y", "w", "other", "x", "unused"), *flags
    )
    gradients = {"grad/w": 2 * X * W * X * SEED, "grad/other": 0 * X, "grad/x": 2 * X * W * W * SEED}
    assert_close(results, {"y": (X * W) ** 2, "z": -X, **gradients, "grad/unused": 0 * W})


def test_an_inner_tensor_stays_inside():
    results = run_model(product(), {"x": X, "other": X, "seed/inner": SEED}, *grad("inner", "x"))
    assert_close(results, {"y": (X * W) ** 2, "z": -X, "grad/x": W * SEED})


def test_an_input_that_the_cut_would_drop_gets_zeros():
    results = run_model(product(), {"x": X, "other": X, "seed/y": SEED}, "--output", "y", *grad("y", "other"))
    assert_close(results, {"y": (X * W) ** 2, "grad/other": 0 * X})


@pytest.mark.parametrize("seed", ["1,10,100", "seed.npy"])
def test_a_seed_by_name(seed, tmp_path):
    np.save(tmp_path / "seed.npy", SEED)
    words = ["x=1,2,3", "other=0,0,0", f"seed/inner={seed}", *grad("inner", "x")]
    assert "4 50 600" in ingot("run", saved(product(), tmp_path), *words, cwd=tmp_path).stdout


@MODES
def test_state(flags):
    nodes = [node("Mul", "x h"), node("Add", "h x", "next")]
    model = make_model(nodes, {"h": X, "x": X}, outputs=["next", "y"])
    words = ["--state", "h=next", "--repeat", 3, *grad("y", "x", "h"), *flags]
    results = run_model(model, {"x": X, "seed/y": SEED}, *words)
    assert_close(results, {"y": 2 * X * X, "grad/x": 2 * X * SEED, "grad/h": X * SEED})


def test_every_command_and_each_size(tmp_path):
    model = make_model([node("Mul", "x w")], {"x": X[None]}, {"w": W})
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "batch"
    words = [saved(model, tmp_path), *grad("y", "w"), "--threads", 2]
    ingot("build", *words, "--dim", "batch=1,2", "-o", tmp_path / "m.o")
    header = (tmp_path / "m.h").read_text()
    assert all(name in header for name in ("m_run_batch1", "m_run_batch2", "seed/y", "grad/w"))
    assert b"seed/y" in (tmp_path / "m.o").read_bytes()
    report = json.loads(ingot("info", *words, "--dim", "batch=2", "--json").stdout)
    assert [port["name"] for port in report["inputs"] + report["outputs"]] == ["x", "seed/y", "y", "grad/w"]
    ingot("bench", *words, "--dim", "batch=1", "--profile")
    x = np.stack([X, W])
    assert_close(run_model(model, {"x": x, "seed/y": x}, *words[1:], "--dim", "batch=1,2")["grad/w"], X * X + W * W)


def test_ir_text(tmp_path):
    (tmp_path / "model.ir").write_text(ingot("opt", saved(product(), tmp_path)).stdout)
    results = run_model(tmp_path / "model.ir", {"x": X, "other": X, "seed/z": SEED}, *grad("z", "other"))
    assert_close(results["grad/other"], -SEED)


def looping(condition, trips=None):
    """Multiplies `x` by the body's own constant while `condition` holds. `count` is 1 after the first round."""
    nodes = [constant("w", W), constant("one", np.int64(1)), constant("three", np.int64(3))]
    nodes += [constant("limit", np.float32(1e6)), node("Mul", "v w", "next"), node("Add", "before one", "count")]
    nodes += [node("ReduceMax", "next", "most", keepdims=0), node("Less", "most limit", "small"), *condition]
    inputs = ["trips" if trips else "", "", "x", "zero"]
    loop = node("Loop", inputs, "y total", body=body(nodes, "i c v before", "go next count"))
    return make_model([loop], {"x": X}, {"zero": np.int64(0), "trips": np.int64(trips or 0)}, ["y"])


LOOPS = {
    "a trip count": looping([node("Identity", "small", "go")], 3),
    "a counter": looping([node("Less", "count three", "early"), node("And", "small early", "go")], 2**63 - 1),
    "the index": looping([node("LessOrEqual", "i one", "early"), node("And", "early small", "go")]),
}


@MODES
@pytest.mark.parametrize("bound", LOOPS)
def test_a_weight_inside_a_loop_that_may_stop_early(bound, flags):
    for x, rounds in ((X, 3), (X * 1e4, 2)):
        results = run_model(LOOPS[bound], {"x": x, "seed/y": SEED}, *grad("y", "x", "w"), *flags)
        slopes = {"grad/x": W**rounds * SEED, "grad/w": rounds * W ** (rounds - 1) * x * SEED}
        assert_close(results, {"y": x * W**rounds, **slopes})


def quantized():
    nodes = [node("QuantizeLinear", "x scale", "q"), node("DequantizeLinear", "q scale", "d"), node("Add", "d x")]
    return make_model(nodes, {"x": X}, {"scale": np.float32(0.1)})


def resized():
    return make_model([node("Resize", ["x", "", "scales"])], {"x": X}, {"scales": np.float32([2])})


def indexed():
    nodes = [node("Cast", "x", "n", to=TensorProto.INT32), node("Cast", "n", to=TensorProto.FLOAT)]
    return make_model(nodes, {"x": X, "k": np.int32([1])})


GIVEN = ["x=1,2,3", "other=1,2,3"]


@pytest.mark.parametrize(
    ("model", "words", "cause"),
    [
        (product(), [*GIVEN, *grad("y", "nothing")], "no input or weight 'nothing'"),
        (product(), [*GIVEN, *grad("nothing", "x")], "no tensor 'nothing'"),
        (product(), [*GIVEN, *grad("y", "w", "w")], "'w' is asked for twice"),
        (product(), [*GIVEN, *grad("y", "count")], "weight 'count' is i64[1]"),
        (product(), [*GIVEN, *grad("y", "x"), "--const", "x=1,2,3"], "'x' is constant"),
        (product(), [*GIVEN, *grad("y", "x")], "no data is given for 'seed/y'"),
        (product(), [*GIVEN, *grad("y", "x"), "seed/y=1,2"], "given as a list of 2"),
        (product(), [*GIVEN, *grad("y", "x"), "seed/y=1,2,3", "seed/y=1,2,3"], "already given"),
        (product(), [*GIVEN, *grad("z", "x"), "--output", "y"], "'z' depends on 'other'"),
        (make_model([node("ReduceSum", "x")], {"x": X}), ["x=1,2,3", "seed/y=1", *grad("y", "x")], "takes no seed"),
        (indexed(), ["x=1,2,3", "k=1", *grad("y", "k")], "input 'k' is i32[1]"),
        (indexed(), ["x=1,2,3", "k=1", *grad("n", "x")], "output 'n' is i32[3]"),
        (indexed(), ["x=1,2,3", "k=1", *grad("y", "x")], 'Cast "n" cannot be differentiated'),
        (quantized(), ["x=1,2,3", *grad("y", "x")], 'QuantizeLinear "q" cannot be differentiated'),
        (resized(), ["x=1,2,3", *grad("y", "scales")], "'scales' must be known"),
        (looping([node("Identity", "small", "go")]), ["x=1,2,3", *grad("y", "x")], "nothing bounds"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refused(model, words, cause, tmp_path):
    first, remedy = ingot("run", saved(model, tmp_path), *words, status=1).stderr.split("\n", 1)
    assert cause in first
    assert remedy.strip()


@pytest.mark.parametrize("words", [["--grad", "y"], ["--wrt", "x"], [*grad("y", "x"), "--grad", "z"]])
def test_bad_usage(words, tmp_path):
    ingot("info", saved(product(), tmp_path), *words, status=2)


def in_branch(nodes, given, result):
    """`nodes` lead from `v` to `next`, in both branches of an If that leads from `given` to `result`."""
    branch = body([node("Identity", given, "v"), *nodes], "", "next")
    return node("If", "flag", result, then_branch=branch, else_branch=branch)


def in_loop(nodes, given, result):
    """The same for each element of `given` in turn."""
    return node("Scan", given, result, num_scan_inputs=1, body=body(nodes, "v", "next"))


def with_bodies(*nodes):
    return make_model(nodes, {"x": X, "flag": np.array(True)}, {"scale": np.float32(0.1), "trips": np.int64(3)})


def through(element, given, result):
    return [node("Cast", given, "n", to=element), node("Cast", "n", result, to=TensorProto.FLOAT)]


def refusal(model, folder):
    return ingot("build", saved(model, folder), *grad("y", "x"), "-o", folder / "m.o", status=1).stderr


@pytest.mark.parametrize("inside", [in_branch, in_loop])
def test_integers_in_a_body_are_refused(inside, tmp_path):
    model = with_bodies(inside(through(TensorProto.INT32, "v", "next"), "x", "y"))
    assert 'Cast "n" cannot be differentiated' in refusal(model, tmp_path)


@pytest.mark.parametrize("inside", [in_branch, in_loop])
def test_quantization_across_the_edge_of_a_body_is_refused(inside, tmp_path):
    both = [node("QuantizeLinear", "v scale", "q"), node("DequantizeLinear", "q scale", "next")]
    first, second = [node("QuantizeLinear", "v scale", "next")], [node("DequantizeLinear", "v scale", "next")]
    for nodes in (
        [inside(both, "x", "d")],
        [inside(first, "x", "q"), node("DequantizeLinear", "q scale", "d")],
        [node("QuantizeLinear", "x scale", "q"), inside(second, "q", "d")],
    ):
        assert "QuantizeLinear" in refusal(with_bodies(*nodes, node("Add", "d x")), tmp_path)


def carrying(nodes, results):
    """A Loop in which `a` and `b` start as `x`, and `nodes` make `next_a` and `next_b`."""
    return node("Loop", ["trips", "", "x", "x"], results, body=body(nodes, "i c a b", "c next_a next_b"))


def test_quantization_in_an_earlier_round_is_refused(tmp_path):
    nodes = [node("Add", "a b", "next_a"), *through(TensorProto.INT8, "b", "next_b")]
    assert 'Cast "n" cannot be differentiated' in refusal(with_bodies(carrying(nodes, "y other")), tmp_path)


def test_integers_in_a_body_that_hide_nothing():
    inputs = {"x": X, "flag": np.array(True), "seed/y": SEED}
    beside = [*through(TensorProto.INT32, "a", "whole"), node("Add", "a whole", "next_a"), node("Neg", "b", "next_b")]
    apart = [node("Add", "a a", "next_a"), *through(TensorProto.INT8, "b", "next_b")]
    for nodes, slope in ((beside, 1), (apart, 8)):
        assert_close(
            run_model(with_bodies(carrying(nodes, "y other")), inputs, *grad("y", "x"))["grad/x"], slope * SEED
        )


def tensorflow_gradient(folder, nodes, *names):
    """Of the sum of `y`, at x = -3, 0, 3."""
    last = [graphdef.constant("axis", "INT32", [], "int_val: 0"), graphdef.node("sum", "Sum", "y", "axis")]
    (folder / "graph.pbtxt").write_text("".join([graphdef.placeholder(), *nodes, *last]))
    results = run_model(folder / "graph.pbtxt", {"x": np.float32([-3, 0, 3])}, *grad("sum:0", *names))
    return [results[f"grad/{name}"].tolist() for name in names]


def number(name, value):
    return graphdef.constant(name, "FLOAT", [], f"float_val: {value}")


def test_stop_gradient(tmp_path):
    nodes = [graphdef.node("held", "StopGradient", "x"), graphdef.node("y", "Mul", "x", "held")]
    assert tensorflow_gradient(tmp_path, nodes, "x:0") == [[-3, 0, 3]]


def test_fake_quantization_passes_the_gradient_straight_through(tmp_path):
    nodes = [number("low", -1), number("high", 5), graphdef.node("y", "FakeQuantWithMinMaxVars", "x", "low", "high")]
    assert tensorflow_gradient(tmp_path, nodes, "x", "low:0", "high") == [[0, 1, 1], 1, 0]


def test_the_first_operand_of_maximum_wins_a_tie(tmp_path):
    nodes = [number("zero", 0), number("unused", 1), graphdef.node("y", "Maximum", "x", "zero")]
    assert tensorflow_gradient(tmp_path, nodes, "x", "zero", "unused") == [[0, 1, 1], 1, 0]


def test_a_variable_that_the_model_writes(tmp_path):
    first = "tensor { dtype: DT_FLOAT tensor_shape { dim { size: 3 } } float_val: 2 }"
    nodes = [graphdef.placeholder(), graphdef.node("v", "VarHandleOp", dtype="type: DT_FLOAT", initial_value=first)]
    nodes += [graphdef.node("old", "ReadVariableOp", "v"), graphdef.node("next", "Mul", "old", "x")]
    nodes += [graphdef.node("write", "AssignVariableOp", "v", "next"), graphdef.node("y", "Identity", "next", "^write")]
    (tmp_path / "graph.pbtxt").write_text("".join(nodes))
    results = run_model(tmp_path / "graph.pbtxt", {"x": X, "seed/y": SEED}, "--repeat", 2, *grad("y", "x", "v"))
    assert_close(results, {"y:0": 2 * X * X, "grad/x": 2 * X * SEED, "grad/v": X * SEED})
