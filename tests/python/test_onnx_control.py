"""ONNX control flow, recurrent layers, sequences and functions, against ONNX Runtime."""

import numpy as np
import onnx
import pytest
from onnx import AttributeProto, TensorProto, helper
from support import assert_close, ingot, make_model, node, run_model, run_onnxruntime

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
ONE = np.int64(1)


def floats(*shape):
    return np.random.default_rng(shape).standard_normal(shape).astype(np.float32)


def body(inputs, nodes, outputs):
    """Names that start with `i` are declared as counters, and those with `c` as conditions."""
    declared = {"i": TensorProto.INT64, "c": TensorProto.BOOL}

    def ports(names):
        return [
            helper.make_tensor_value_info(name, declared[name[0]], [])
            if name[0] in declared
            else helper.make_empty_tensor_value_info(name)
            for name in names.split()
        ]

    return helper.make_graph(nodes, "body", ports(inputs), ports(outputs))


def choose(condition, output, if_true, if_false):
    then_branch, else_branch = (body("", [each], each.output[0]) for each in (if_true, if_false))
    return node("If", condition, output, name="choice", then_branch=then_branch, else_branch=else_branch)


def check(nodes, inputs, weights=None, **options):
    model = make_model(nodes, inputs, weights, **options)
    assert_close(run_model(model, inputs), run_onnxruntime(model, inputs))
    return model


@pytest.fixture
def imported(tmp_path):
    """The text that a model is imported as, or with `status=1` its refusal."""

    def run(model, status=0):
        onnx.save(model, tmp_path / "model.onnx")
        result = ingot("opt", tmp_path / "model.onnx", "--verify", status=status)
        return result.stderr if status else result.stdout

    return run


# ---- Recurrent layers


def recurrent(op, steps=5, lengths=None, **attributes):
    ways, rows = 2 if attributes.get("direction") == "bidirectional" else 1, GATES[op] * 6
    inputs = {"x": floats(steps, 3, 4), "h": floats(ways, 3, 6)}
    weights = {"w": floats(ways, rows, 4) / 2, "r": floats(ways, rows, 6) / 3, "b": floats(ways, 2 * rows)}
    names, outputs = ["x", "w", "r", "b", "n" if lengths else "", "h"], ["y", "last"]
    if lengths:
        inputs["n"] = np.array(lengths, np.int32)
    if op == "LSTM":
        inputs["m"], weights["p"] = floats(ways, 3, 6)[::-1] * 2, floats(ways, 18)
        names, outputs = [*names, "m", "p"], [*outputs, "memory"]
    return [node(op, names, outputs, hidden_size=6, **attributes)], inputs, weights


@pytest.mark.parametrize("op", GATES)
@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
@pytest.mark.parametrize(("steps", "lengths"), [(1, None), (5, None), (5, [5, 0, 2])])
def test_directions_and_lengths(op, direction, steps, lengths):
    if lengths and op == "RNN":  # ONNX Runtime reads memory that it never wrote for an empty one in reverse
        lengths = [max(length, 1) for length in lengths]
    check(*recurrent(op, steps, lengths, direction=direction))


@pytest.mark.parametrize(
    ("op", "attributes"),
    [
        *((op, {"clip": 0.7}) for op in GATES),
        ("LSTM", {"input_forget": 1}),
        ("GRU", {"linear_before_reset": 1}),
        ("GRU", {"activations": ["Softsign", "Softplus"]}),
        ("GRU", {"activations": ["Sigmoid", "ThresholdedRelu"], "activation_alpha": [0.3]}),
        (
            "LSTM",
            {
                "direction": "bidirectional",
                "activations": ["HardSigmoid", "Relu", "ScaledTanh", "Sigmoid", "LeakyRelu", "Affine"],
                "activation_alpha": [0.3, 1.5, 0.1, 0.6],
                "activation_beta": [0.4, 0.7, 0.2],
            },
        ),
        ("GRU", {"activations": ["Sigmoid", "Elu"], "activation_alpha": [0.5]}),
    ],
    ids=str,
)
def test_cell_attributes(op, attributes):
    check(*recurrent(op, **attributes))


@pytest.mark.parametrize("dtype", [np.float16, np.float64])
def test_other_floats(dtype):
    nodes, *given = recurrent("LSTM")
    inputs, weights = ({name: array.astype(dtype) for name, array in arrays.items()} for arrays in given)
    widened = [{name: array.astype(np.float32) for name, array in arrays.items()} for arrays in (inputs, weights)]
    expected = run_onnxruntime(make_model(nodes, *widened), widened[0])
    for name, actual in run_model(make_model(nodes, inputs, weights), inputs).items():
        assert actual.dtype == dtype
        np.testing.assert_allclose(actual, expected[name], rtol=np.finfo(dtype).eps, atol=1e-5)


def test_no_steps_keep_the_state():
    nodes, inputs, weights = recurrent("GRU", steps=0, direction="bidirectional")
    assert_close(run_model(make_model(nodes, inputs, weights), inputs), {"y": floats(0, 2, 3, 6), "last": inputs["h"]})


def test_batch_first():
    expected = make_model(*recurrent("LSTM", direction="bidirectional"))
    nodes, inputs, weights = recurrent("LSTM", direction="bidirectional", layout=1)
    swapped = {name: array.swapaxes(0, 1).copy() for name, array in inputs.items()}
    outputs = run_onnxruntime(expected, inputs)
    outputs = {name: np.moveaxis(array, -2, 0) for name, array in outputs.items()}
    assert_close(run_model(make_model(nodes, swapped, weights), swapped), outputs)


def test_a_step_has_one_matmul_and_one_step_has_no_loop(imported):
    text = imported(make_model(*recurrent("LSTM")))
    assert (text.count("= loop"), text.count("= matmul")) == (1, 2)
    assert "= loop" not in imported(make_model(*recurrent("LSTM", steps=1)))


@pytest.mark.parametrize("length", [-1, 6])
def test_a_wrong_length_is_a_status(length):
    nodes, inputs, weights = recurrent("RNN", lengths=[1, length, 1])
    with pytest.raises(AssertionError, match="out of range"):
        run_model(make_model(nodes, inputs, weights), inputs)


# ---- If


@pytest.mark.parametrize("condition", [False, True])
def test_if_at_run_time(condition, imported):
    nodes = [choose("c", "y", node("Add", "x w", "a"), node("Neg", "x", "b"))]
    assert "= if" in imported(check(nodes, {"c": np.array(condition), "x": floats(2, 3)}, {"w": floats(3)}))


def test_only_a_branch_that_may_be_taken_needs_support(imported):
    nodes, x = [choose("c", "y", node("Neg", "x", "a"), node("Unheard", "x", "b", name="odd"))], {"x": floats(3)}
    assert_close(run_model(make_model(nodes, x, {"c": True}), x), {"y": -x["x"]})
    place = "node 'odd' (Unheard) in the else_branch"
    assert f"{place} of node 'choice' (If): unsupported" in imported(make_model(nodes, x, {"c": False}), 1)
    refusal = imported(make_model(nodes, {"c": np.array(True), **x}), 1)
    assert place in refusal
    assert "--const c=" in refusal


@pytest.mark.parametrize("condition", [False, True])
def test_a_condition_decides_a_shape(condition, imported):
    nodes = [choose("c", "y", node("Transpose", "x", "a"), node("Neg", "x", "b"))]
    refusal = imported(check(nodes, {"c": np.array(condition), "x": floats(2, 3)}), 1)
    assert "f32[3,2] in one branch and f32[2,3] in the other" in refusal
    assert "--const c=" in refusal


def test_a_branch_needs_an_outer_value(imported):
    nodes = [choose("c", "y", node("Reshape", "x s", "a"), node("Transpose", "x", "b"))]
    model = check(nodes, {"c": np.array(True), "x": floats(2, 3), "s": np.array([3, 2])})
    assert imported(model, 1).endswith("Fix it with --const s=V1,V2,...\n")


# ---- Loop and Scan


def loop(trips, nodes, outputs="y", results="next", condition=""):
    """Its body gets `i` and `v`, which starts as `x`, and may define `c2` to stop."""
    if not any("c2" in each.output for each in nodes):
        nodes = [*nodes, node("Identity", "c1", "c2")]
    return node("Loop", [trips, condition, "x"], outputs, body=body("i c1 v", nodes, f"c2 {results}"))


@pytest.mark.parametrize(("trips", "start"), [(0, True), (3, True), (50, True), (3, False)])
def test_a_loop_that_stops_at_run_time(trips, start, imported):
    nodes = [node("Add", "v v", "next"), node("ReduceMax", "next", "top", keepdims=0), node("Less", "top limit", "c2")]
    inputs = {"n": np.array(trips), "c": np.array(start), "x": abs(floats(2, 3))}
    assert "= loop" in imported(check([loop("n", nodes, condition="c")], inputs, {"limit": np.float32(100)}))


@pytest.mark.parametrize("trips", [1, 4])
def test_nested_bodies_read_outer_values(trips):
    inner = body(
        "i2 c3 u",
        [
            node("Less", "i2 i", "c5"),
            choose("c5", "u2", node("Add", "u row", "a"), node("Mul", "u v", "b")),
            node("Identity", "c3", "c4"),
        ],
        "c4 u2",
    )
    nodes = [node("Gather", "t i", "row"), node("Loop", ["n", "", "x"], "next", body=inner), node("Neg", "v", "s")]
    check([loop("n", nodes, "y all", "next s")], {"x": floats(3), "t": floats(4, 3)}, {"n": np.int64(trips)})


def test_a_loop_whose_shape_changes_is_unrolled(imported):
    nodes = [loop("n", [node("Concat", "v x", "next", axis=0)])]
    assert "changes from f32[2] to f32[4]" in imported(check(nodes, {"x": floats(2), "n": np.array(3)}), 1)
    assert "too many to unroll" in imported(make_model(nodes, {"x": floats(2)}, {"n": np.int64(2**60)}), 1)


def test_a_condition_on_the_index_decides_the_scan_outputs():
    nodes = [node("Add", "v v", "next"), node("Less", "i n", "c2"), node("Neg", "v", "s")]
    check([loop("", nodes, "y all", "next s", "c")], {"x": floats(2)}, {"n": np.int64(3), "c": True})


def test_a_counter_that_becomes_a_shape_leaves_the_data_alone(imported):
    nodes = [node("Add", "k one", "k2"), node("Add", "v v", "v2"), node("Identity", "c1", "c2")]
    counting = node("Loop", ["n", "", "one", "x"], "size z", body=body("i c1 k v", nodes, "c2 k2 v2"))
    model = check([counting, node("Expand", "z size")], {"x": floats(1)}, {"n": np.int64(3), "one": [ONE]})
    assert "= loop" not in imported(model)


@pytest.mark.parametrize(("length", "stays_a_loop"), [(9, True), (8, False)])
def test_a_slice_by_the_index(length, stays_a_loop, imported):
    nodes = [
        node("Mul", "i two", "start"),
        node("Add", "three start", "end"),
        node("Slice", "t start end one", "window"),
        node("ReduceSum", "window one", "sum", keepdims=0),
        node("Add", "v sum", "next"),
    ]
    weights = {"n": 4 * ONE, "one": [ONE], "two": [2 * ONE], "three": [3 * ONE]}
    model = check([loop("n", nodes)], {"x": floats(2), "t": floats(2, length)}, weights)
    assert ("= loop" in imported(model)) == stays_a_loop


@pytest.mark.parametrize("trips", [0, 3])
def test_carried_values_that_swap_stay_or_are_constant(trips):
    nodes = [node("Identity", *pair) for pair in (("c1", "c2"), ("u", "v2"), ("v", "u2"), ("k", "k2"), ("w", "f2"))]
    swapping = body("i c1 v u k f", [*nodes, node("Identity", "x", "s")], "c2 v2 u2 k2 f2 s")
    swapping.output[-1].CopyFrom(helper.make_tensor_value_info("s", TensorProto.FLOAT, [2]))
    nodes = [node("Loop", ["n", "", "x", "z", "x", "z"], "p q r t all", body=swapping)]
    check(nodes, {"x": floats(2), "z": floats(2) + 1}, {"n": np.int64(trips), "w": floats(2) * 3})


def test_an_endless_loop_is_refused(imported):
    assert "never ends" in imported(make_model([loop("", [node("Neg", "v", "next")])], {"x": floats(2)}), 1)


SUMMING = body("s a b", [node("Mul", "s a", "p"), node("Add", "p b", "s2"), node("Neg", "s2", "o")], "s2 o p")


@pytest.mark.parametrize("length", [1, 4])
def test_scan_axes_and_directions(length):
    attributes = {
        "scan_input_axes": [1, -3],
        "scan_input_directions": [1, 0],
        "scan_output_axes": [-1, 1],
        "scan_output_directions": [0, 1],
    }
    nodes = [node("Scan", "x u v", "y z w", body=SUMMING, num_scan_inputs=2, **attributes)]
    check(nodes, {"x": floats(2, 3), "u": floats(2, length, 3), "v": floats(length, 2, 3)})


def test_scan_of_a_batch():
    nodes = [node("Scan", "n x u v", "y z w", body=SUMMING, num_scan_inputs=2, directions=[1, 0])]
    inputs = {"x": floats(2, 3), "u": floats(2, 4, 3), "v": -floats(2, 4, 3)}
    check(nodes, inputs, {"n": np.array([4, 2])}, opset=8)


# ---- Sequences and optionals


def test_sequences():
    a, b, p = (helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in "abp")
    scaling = helper.make_graph([node("Mul", "a b", "p")], "body", [a, b], [p])
    nodes = [
        node("SplitToSequence", "x two", "s", axis=1),
        node("SequenceInsert", "s x back", "longer"),
        node("SequenceInsert", "s x", "other"),
        node("SequenceErase", "longer one", "shorter"),
        node("SequenceMap", "shorter w", "mapped", body=scaling),
        node("ConcatFromSequence", "mapped", "y", axis=-1),
        node("SequenceAt", "other back", "last"),
        node("SequenceLength", "other", "length"),
        node("SplitToSequence", "x", "rows", keepdims=0),
        node("SequenceAt", "rows k", "row"),
    ]
    weights = {"one": ONE, "two": 2 * ONE, "back": -ONE, "w": floats(3, 1)}
    check(nodes, {"x": floats(3, 5), "k": np.array(-2)}, weights, outputs=["y", "last", "length", "row"])


def test_a_sequence_grows_in_a_loop_and_passes_through_an_if():
    nodes = [
        node("Cast", "i", "f", to=TensorProto.FLOAT),
        node("Mul", "x f", "p"),
        node("SequenceInsert", "s p", "s2"),
        node("Identity", "c1", "c2"),
    ]
    nodes = [
        node("SequenceEmpty", [], "none"),
        node("Loop", ["n", "", "none"], "all", body=body("i c1 s", nodes, "c2 s2")),
        choose("c", "some", node("SequenceErase", "all", "a"), node("SequenceErase", "all one", "b")),
        node("ConcatFromSequence", "some", axis=1, new_axis=1),
    ]
    check(nodes, {"x": floats(2), "c": np.array(False)}, {"n": 4 * ONE, "one": ONE})


def test_branches_that_give_no_tensor():
    nodes = [
        choose("c", "s", node("SequenceEmpty", [], "a"), node("SequenceEmpty", [], "b")),
        node("SequenceInsert", "s x", "s2"),
        node("ConcatFromSequence", "s2", axis=0),
    ]
    check(nodes, {"x": floats(2), "c": np.array(False)})


def test_optionals():
    nodes = [
        node("Optional", "x", "full"),
        node("Optional", [], "empty", type=helper.make_tensor_type_proto(TensorProto.FLOAT, [2])),
        node("OptionalHasElement", "empty", "c"),
        choose("c", "y", node("OptionalGetElement", "empty", "a"), node("OptionalGetElement", "full", "b")),
    ]
    check(nodes, {"x": floats(2)})


# ---- Functions


def call(name, inputs, output, overload="", **attributes):
    result = node(name, inputs, output, domain="own", **attributes)
    result.overload = overload
    return result


def referring(target, name, reference):
    target.attribute.append(AttributeProto(name=name, ref_attr_name=reference, type=AttributeProto.FLOAT))
    return target


def function(name, nodes, inputs="a", opset=17, **options):
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("own", 1)]
    return helper.make_function("own", name, inputs.split(), nodes[-1].output, nodes, opsets, **options)


def with_functions(nodes, functions):
    model = make_model(nodes, {"x": floats(2, 3, 4)})
    model.ir_version = 10
    model.opset_import.append(helper.make_opsetid("own", 1))
    model.functions.extend(functions)
    return model


def test_functions():
    leaky = referring(node("LeakyRelu", "a", "b"), "alpha", "slope")
    functions = [
        function("Leaky", [leaky], attribute_protos=[helper.make_attribute("slope", 0.5)]),
        function("Leaky", [node("Clip", "a low", "b")], "a low", overload="clipped"),
        function("Outer", [referring(call("Leaky", "a", "b"), "slope", "given")], attributes=["given"]),
        function("Old", [node("ReduceSum", "a", "b", axes=[1]), node("Softmax", "b", "d", axis=0)], opset=11),
    ]
    nodes = [
        call("Outer", "x", "p", given=0.25),
        call("Outer", "p", "q"),
        call("Leaky", "q", "r", "clipped"),
        call("Old", "r", "y"),
    ]
    x = floats(2, 3, 4)
    powers = np.exp(np.where(x < 0, x / 8, x).sum(1, keepdims=True))
    assert_close(run_model(with_functions(nodes, functions), {"x": x}), {"y": powers / powers.sum()})


def test_functions_are_bounded(imported):
    circle = [function("F0", [call("F1", "a", "b")]), function("F1", [call("F0", "a", "b")])]
    refusal = imported(with_functions([call("F0", "x", "y")], circle), 1)
    assert "(own.F1) in the function of node 'y' (own.F0): the function calls itself" in refusal
    for depth, cause in ((40, "expand to more than"), (100, "nest more than")):
        doubling = [function(f"F{i}", [call(f"F{i + 1}", "a", "b"), call(f"F{i + 1}", "b", "d")]) for i in range(depth)]
        last = function(f"F{depth}", [node("Neg", "a", "b")])
        assert cause in imported(with_functions([call("F0", "x", "y")], [*doubling, last]), 1)
