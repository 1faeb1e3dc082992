"""Cutting, variables and assertions, on GraphDefs written as text."""

import numpy as np
import pytest
from graph_text import constant, node, tensor
from support import assert_close, ingot

MODES = [[], ["--interpret"]]
X = np.float32([0.5, -2.0, 3.0])
FIRST = np.float32([1.0, 2.0, 4.0])


def variable(name, value, op="VarHandleOp"):
    """`initial_value` is how readers hand over what a checkpoint holds."""
    return node(name, op, initial_value=tensor(value))


def model(tmp_path, *nodes):
    path = tmp_path / "model.pbtxt"
    path.write_text(node("x", "Placeholder", dtype="type: DT_FLOAT") + "".join(nodes))
    return path


def run(tmp_path, nodes, *flags):
    ingot("run", model(tmp_path, *nodes), "x=0.5,-2,3", "--save", tmp_path / "y.npz", *flags)
    return dict(np.load(tmp_path / "y.npz"))


def refusal(tmp_path, nodes, *flags):
    return ingot("run", model(tmp_path, *nodes), "x=0.5,-2,3", *flags, status=1).stderr


def test_the_outputs_are_the_sinks(tmp_path):
    nodes = [node("y", "Neg", "z"), node("z", "Abs", "x"), constant("unused", 1.0), node("save", "SaveV2", "x")]
    assert list(run(tmp_path, nodes)) == ["y:0"]


def test_ops_that_compute_nothing(tmp_path):
    nodes, last = [node("one", "HostConst", value=tensor(1.0))], "x"
    for op in ("CheckNumericsV2", "DebugGradientIdentity", "DeepCopy", "GuaranteeConst", "Print", "XlaSharding",
               "TPUReplicatedInput", "TPUReplicatedOutput", "AccumulateNV2"):  # fmt: skip
        nodes.append(node(op, op, last))
        last = op
    idle = ["NoOp", "ControlTrigger", "PrintV2", "TPUCompilationResult", "TPUReplicateMetadata", "TensorArrayCloseV3"]
    nodes += [*(node(op, op) for op in idle), node("y", "AddV2", last, "one", *(f"^{op}" for op in idle))]
    assert_close(run(tmp_path, nodes)["y:0"], X + 1)


def test_a_cycle_is_refused(tmp_path):
    nodes = [node("a", "AddV2", "x", "b"), node("b", "Neg", "a")]
    assert "depends on its own output" in refusal(tmp_path, nodes, "--output", "b")


def test_a_refusal_gives_the_cuts_around_a_custom_op(tmp_path):
    nodes = [node("a", "Neg", "x"), node("b", "Mine", "a"), node("y", "Abs", "b")]
    message = refusal(tmp_path, nodes)
    assert "--output a:0" in message
    assert "--input b:0" in message
    assert_close(run(tmp_path, nodes, "--output", "a:0")["a:0"], -X)
    assert_close(run(tmp_path, [*nodes], "--input", "b:0", "b=-1,2")["y:0"], np.float32([1, 2]))


def test_an_inner_input_has_its_node_s_type(tmp_path):
    path = model(tmp_path, node("less", "Less", "x", "x", T="type: DT_FLOAT"), node("y", "LogicalNot", "less"))
    assert "bool" in ingot("info", path, "--input", "less").stdout


def test_a_variable_without_a_value_is_refused(tmp_path):
    assert "'v' has no value" in refusal(tmp_path, [node("v", "VariableV2"), node("y", "AddV2", "x", "v")])


@pytest.mark.parametrize("mode", MODES)
def test_an_assertion_is_a_status(tmp_path, mode):
    def nodes(limit):
        checks = [constant("limit", limit), constant("axis", 0), node("top", "Max", "x", "axis")]
        checks += [node("less", "Less", "top", "limit"), node("check", "Assert", "less", "x")]
        return [*checks, node("y", "Neg", "x", "^check")]

    assert_close(run(tmp_path, nodes(4.0), *mode)["y:0"], -X)
    assert "assertion" in refusal(tmp_path, nodes(2.0), *mode)


def test_reading_parts_of_a_variable(tmp_path):
    nodes = [variable("v", FIRST), variable("r", FIRST, "Variable"), constant("at", [[2], [0]])]
    nodes += [node("a", "ResourceGather", "v", "at"), node("b", "ResourceGatherNd", "v", "at")]
    nodes += [node("c", "VariableShape", "v"), node("d", "VarIsInitializedOp", "v")]
    nodes += [node("e", "IsVariableInitialized", "r"), node("f", "Neg", "x")]
    outputs = run(tmp_path, nodes, *(word for name in "abcdef" for word in ("--output", name)))
    assert [outputs[name].tolist() for name in "abcde"] == [[[4], [1]], [4, 1], [3], True, True]


def momentum(v, m, _, nesterov):
    m = m * 0.9 + X
    return v - 0.1 * (X + 0.9 * m if nesterov else m), m, _


def keras_momentum(v, m, _, nesterov):
    m = m * 0.9 - 0.1 * X
    return v + (m * 0.9 - 0.1 * X if nesterov else m), m, _


def adam(v, m, s, nesterov):
    m, s = 0.9 * m + 0.1 * X, 0.5 * s + 0.5 * X * X
    return v - 0.1 * np.sqrt(0.5) / 0.1 * (0.9 * m + 0.1 * X if nesterov else m) / (np.sqrt(s) + 0.1), m, s


def alone(function):
    return lambda v, m, s, _: (function(v), m, s)


def scattered(function):
    return alone(lambda v: function(v, X[[1, 2, 0]]))


# For each op on a resource: its twin on a reference, its further inputs, and what it does.
UPDATES = {
    "AssignVariableOp": ("Assign", "x", alone(lambda v: X)),
    "AssignAddVariableOp": ("AssignAdd", "x", alone(lambda v: v + X)),
    "AssignSubVariableOp": ("AssignSub", "x", alone(lambda v: v - X)),
    "ResourceApplyGradientDescent": ("ApplyGradientDescent", "tenth x", alone(lambda v: v - 0.1 * X)),
    "ResourceApplyMomentum": ("ApplyMomentum", "m tenth x most", momentum),
    "ResourceApplyKerasMomentum": (None, "m tenth x most", keras_momentum),
    "ResourceApplyAdam": ("ApplyAdam", "m s most half tenth most half tenth x", adam),
    "ResourceScatterUpdate": ("ScatterUpdate", "at x", scattered(lambda v, x: x)),
    "ResourceScatterAdd": ("ScatterAdd", "at x", scattered(np.add)),
    "ResourceScatterSub": ("ScatterSub", "at x", scattered(np.subtract)),
    "ResourceScatterMul": (None, "at x", scattered(np.multiply)),
    "ResourceScatterMin": (None, "at x", scattered(np.minimum)),
    "ResourceScatterMax": (None, "at x", scattered(np.maximum)),
    "ResourceScatterNdUpdate": (None, "points x", scattered(lambda v, x: x)),
    "ResourceScatterNdAdd": (None, "points x", scattered(np.add)),
    "ResourceScatterNdSub": (None, "points x", scattered(np.subtract)),
}


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("nesterov", [False, True])
def test_updates_last_from_call_to_call(tmp_path, mode, nesterov):
    shared = {"tenth": 0.1, "half": 0.5, "most": 0.9, "at": [2, 0, 1], "points": [[2], [0], [1]]}
    nodes, expected = [constant(name, value) for name, value in shared.items()], {}
    for resource, (reference, inputs, update) in UPDATES.items():
        values = (FIRST, FIRST, FIRST)
        for _ in range(3):
            values = update(*values, nesterov)
        for op in filter(None, (resource, reference)):
            kind, reader = ("VarHandleOp", "ReadVariableOp") if op == resource else ("VariableV2", "Identity")
            own = {name: f"{op}/{name}" for name in "vms"}
            nodes += [variable(name, FIRST, kind) for name in own.values()]
            sources = [own.get(name, name) for name in ["v", *inputs.split()]]
            nodes.append(node(f"{op}/update", op, *sources, use_nesterov=f"b: {str(nesterov).lower()}"))
            nodes.append(node(op, reader, own["v"], f"^{op}/update"))
            expected[op] = np.float32(values[0])
    outputs = run(tmp_path, nodes, "--repeat", "3", *mode, *(word for op in expected for word in ("--output", op)))
    for op, value in expected.items():
        assert_close(outputs[op], value, op)


def function(name, results, *nodes):
    """Of an int32 `i`, a variable `v` and a float `x`."""
    kinds = {"i": "DT_INT32", "v": "DT_RESOURCE", "x": "DT_FLOAT", "more": "DT_BOOL"}
    signature = "".join(f'input_arg {{ name: "{key}" type: {kinds[key]} }}' for key in "ivx")
    signature += "".join(f'output_arg {{ name: "{key}_out" type: {kinds[key]} }}' for key in results)
    returns = "".join(f'ret {{ key: "{key}_out" value: "{value}" }}' for key, value in results.items())
    body = "".join(nodes).replace("node {", "node_def {")
    effect = 'control_ret { key: "write" value: "write" }' * ('"write"' in body)
    return f'function {{ signature {{ name: "{name}" {signature} }} {body} {returns} {effect} }}\n'


@pytest.mark.parametrize("mode", MODES)
def test_a_variable_passes_through_calls_loops_and_branches(tmp_path, mode):
    branches = 'list { func { name: "add" } func { name: "idle" } func { name: "subtract" } }'
    library = [
        function("add", {"x": "x"}, node("write", "AssignAddVariableOp", "v", "x")),
        function("idle", {"x": "x"}),
        function(
            "subtract", {"x": "x"}, node("w", "Identity", "v"), node("write", "AssignSubVariableOp", "w:output:0", "x")
        ),
        function("test", {"more": "less:z:0"}, constant("five", 5), node("less", "Less", "i", "five:output:0")),
        function(
            "round",
            {"i": "next:z:0", "v": "v", "x": "x"},
            constant("one", 1),
            node("next", "AddV2", "i", "one:output:0"),
            node("write", "Case", "i", "i", "v", "x", branches=branches),
        ),
        function(
            "all",
            {"x": "x"},
            node("write", "While", "i", "v", "x", cond='func { name: "test" }', body='func { name: "round" }'),
        ),
    ]
    nodes = [variable("v", FIRST), constant("zero", 0), f"library {{ {''.join(library)} }}"]
    nodes.append(node("call", "StatefulPartitionedCall", "zero", "v", "x", f='func { name: "all" }'))
    nodes.append(node("y", "ReadVariableOp", "v", "^call"))
    assert_close(run(tmp_path, nodes, "--output", "y", "--repeat", "2", *mode)["y"], FIRST - 4 * X)


@pytest.mark.parametrize("mode", MODES)
def test_a_training_step_writes_variables_and_asserts(tmp_path, mode):
    nodes = [variable("w", FIRST), variable("v", FIRST), node("read", "ReadVariableOp", "w")]
    nodes += [node("write", "AssignAddVariableOp", "v", "x"), node("sum", "ReadVariableOp", "v", "^write")]
    nodes += [constant("axis", 0), node("least", "Min", "sum", "axis"), node("fine", "GreaterEqual", "least", "floor")]
    nodes += [node("floor", "Placeholder", dtype="type: DT_FLOAT"), node("assert", "Assert", "fine")]
    nodes += [node("y", "Mul", "read", "sum", "^assert")]
    flags = ["--output", "y", "--train", "sgd", "--loss", "y", "--learning-rate", 3, "--repeat", 2, *mode]
    assert run(tmp_path, nodes, "floor=-9", *flags)["loss"] == pytest.approx(np.mean(-X * (FIRST + 2 * X)))
    assert "an assertion failed" in refusal(tmp_path, nodes, "floor=-1", *flags)
