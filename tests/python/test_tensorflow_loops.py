"""TensorFlow 1's loops and conditionals, where they nearly fit the patterns that the importer looks for."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pytest
from graph_text import constant, node, placeholder, tensor
from numpy.typing import NDArray
from support import assert_close, run_model

X = np.float32([[0.5, -2, 3], [1, 4, -1], [2, 0.25, 7], [-3, 5, 6], [8, -4, 1.5]])
FIRST = np.float32([1, 2, 4])
Run = Callable[..., list[NDArray[np.generic]]]


@pytest.fixture
def run(tmp_path: Path) -> Run:
    """A first output, which is dropped, keeps `x` an input of every model."""

    def outputs_of(nodes: list[str], outputs: str, *flags: str) -> list[NDArray[np.generic]]:
        path = tmp_path / "model.pbtxt"
        path.write_text(placeholder(shape=X.shape) + node("copy", "Identity", "x") + "".join(nodes))
        chosen = [word for name in ["copy", *outputs.split()] for word in ("--output", name)]
        return list(run_model(path, {"x": X}, *chosen, *flags).values())[1:]

    return outputs_of


def enter(name: str, source: str, op: str = "Enter") -> str:
    return node(name, op, source, frame_name='s: "loop"', is_constant="b: true")


def number(name: str, value: int | float, pivot: str = "i") -> str:
    return node(name, "Const", f"^{pivot}", value=tensor(value))


def loop(first: int, step: int, test: str, limit: int, **variables: str) -> list[str]:
    """Counts `i` while it passes the test. The body reads each variable by its name and gives `NAME_next`, and
    `NAME_last` is the result. The counter waits for all of them."""
    nodes = [constant("first", first), number("step", step), number("limit", limit, "i_merge")]
    nodes += [node("test", test, "i_merge", "limit"), node("more", "LoopCond", "test")]
    nodes.append(node("i_next", "AddV2", "i", "step", *(f"^{name}_next" for name in variables)))
    for name, initial in {"i": "first", **variables}.items():
        nodes += [
            node(f"{name}_enter", "Enter", initial, frame_name='s: "loop"'),
            node(f"{name}_merge", "Merge", f"{name}_enter", f"{name}_again"),
            node(f"{name}_switch", "Switch", f"{name}_merge", "more"),
            node(name, "Identity", f"{name}_switch:1"),
            node(f"{name}_again", "NextIteration", f"{name}_next"),
            node(f"{name}_last", "Exit", f"{name}_switch"),
        ]
    return nodes


# The first value, the step, the test and its limit, and the rounds that these give.
COUNTS = [
    (0, 1, "Less", 5, [0, 1, 2, 3, 4]),
    (1, 1, "LessEqual", 3, [1, 2, 3]),
    (3, -1, "Greater", 0, [3, 2, 1]),
    (4, -3, "GreaterEqual", 0, [4, 1]),
    (0, 2, "NotEqual", 4, [0, 2]),
    (2, 1, "Less", 3, [2]),
    (2, 1, "Less", 2, []),
]


@pytest.mark.parametrize(("first", "step", "test", "limit", "rounds"), COUNTS)
def test_lists_that_are_nearly_stacks(
    run: Run, first: int, step: int, test: str, limit: int, rounds: list[int]
) -> None:
    names = ["plain", "twice", "read", "same", "lagging"]
    nodes = [constant("shape", [3]), node("full", "TensorListFromTensor", "x", "shape"), constant("zero", [0.0] * 3)]
    nodes += loop(first, step, test, limit, total="zero", **dict.fromkeys(names, "full"))
    nodes += [enter("rows", "x"), number("axis", 0), number("two", 2), node("at", "Sub", "i", "two")]
    nodes += [
        node("row", "GatherV2", "rows", "at", "axis"),
        node("plain_next", "TensorListSetItem", "plain", "i", "row"),
        node("once", "TensorListSetItem", "twice", "i", "row"),
        node("twice_next", "TensorListSetItem", "once", "i", "total"),
        node("read_next", "TensorListSetItem", "read", "i", "row"),
        node("middle", "TensorListGetItem", "read_next", "two"),
        node("total_next", "AddV2", "total", "middle"),
        node("same_next", "TensorListSetItem", "same", "two", "row"),
        node("lagging_next", "Identity", "read"),
    ]
    nodes += [node(f"{name}_stack", "TensorListStack", f"{name}_last", "shape") for name in names]
    expected, total = {name: X.copy() for name in names}, np.zeros(3, np.float32)
    for i in rounds:
        expected["lagging"] = expected["read"].copy()
        expected["plain"][i] = expected["read"][i] = expected["same"][2] = X[i - 2]
        expected["twice"][i] = total
        total = total + expected["read"][2]
    last, *stacks = run(nodes, "i_last " + " ".join(f"{name}_stack" for name in names), "--interpret")
    assert last == first + step * len(rounds)
    assert_close(dict(zip(names, stacks, strict=True)), expected)


def test_counters_that_stand_still_lag_or_wrap(run: Run) -> None:
    nodes = [
        constant("seven", 7),
        *loop(0, 1, "Less", 5, still="seven", lagging="seven", wrapping="seven", sum="seven"),
    ]
    nodes += [number("one", 1), number("large", 2**30), node("above", "AddV2", "still", "one")]
    nodes += [node("still_next", "Sub", "above", "one"), node("lagging_next", "Identity", "wrapping")]
    nodes += [node("wrapping_next", "AddV2", "wrapping", "large"), node("sum_next", "AddV2", "sum", "above")]
    assert run(nodes, "still_last lagging_last wrapping_last sum_last") == [7, 7, 7 + 2**30, 47]


def test_a_loop_that_ends_when_its_counter_wraps(run: Run) -> None:
    assert run(loop(1, 2**30, "Greater", 0), "i_last") == [1 - 2**31]


def test_columns_that_are_scanned_backward_and_multiplied(run: Run) -> None:
    weights = np.arange(10, dtype=np.float32).reshape(5, 2)
    nodes = [
        constant("zero", [[0.0, 0.0]]),
        *loop(2, -1, "GreaterEqual", 0, total="zero"),
    ]
    nodes += [constant("shape", [1, 5, 3]), node("deep", "Reshape", "x", "shape"), enter("planes", "deep")]
    nodes += [number("axis", 2), node("weights", "Const", "^i", value=tensor(weights))]
    nodes += [node("column", "GatherV2", "planes", "i", "axis"), node("product", "MatMul", "column", "weights")]
    nodes.append(node("total_next", "Sub", "product", "total"))
    assert_close(run(nodes, "total_last")[0], (X[:, 0] - X[:, 1] + X[:, 2])[None] @ weights)


def test_an_array_still_grows_after_a_split(run: Run) -> None:
    nodes = [constant("size", 0), constant("lengths", [5]), constant("one", 1), node("minus", "Neg", "x")]
    nodes += [
        node("array", "TensorArrayV3", "size", dynamic_size="b: true"),
        node("split", "TensorArraySplitV3", "array", "x", "lengths", "array:1"),
        node("write", "TensorArrayWriteV3", "array", "one", "minus", "split"),
        node("y", "TensorArrayConcatV3", "array", "write"),
    ]
    assert_close(run(nodes, "y")[0], np.concatenate([X, -X]))


# ---- Variables

VARIABLE = [node("v", "VariableV2", initial_value=tensor(FIRST)), node("read", "Identity", "v"), constant("ten", 10.0)]


@pytest.mark.parametrize("reads_first", [False, True])
def test_a_loop_sees_what_it_assigns(run: Run, reads_first: bool) -> None:
    nodes = [*VARIABLE, constant("zero", [0.0] * 3), *loop(0, 1, "Less", 3, total="zero")]
    nodes += [enter("reference", "v", "RefEnter"), enter("value", "read"), node("ones", "OnesLike", "total")]
    if reads_first:
        nodes += [node("sum", "AddV2", "total", "value"), node("write", "AssignAdd", "reference", "ones", "^sum")]
    else:
        nodes += [node("write", "AssignAdd", "reference", "ones"), node("sum", "AddV2", "total", "value", "^write")]
    nodes.append(node("total_next", "Identity", "sum", "^write"))
    assert_close(run(nodes, "total_last")[0], 3 * FIRST + (3 if reads_first else 6))


def condition() -> list[str]:
    """`holds` is true, but only at run time."""
    return [constant("axes", [0, 1]), node("top", "Max", "x", "axes"), node("holds", "Less", "top", "ten")]


@pytest.mark.parametrize("in_branch", [False, True])
def test_a_branch_sees_the_assignment_that_it_waits_for(run: Run, in_branch: bool) -> None:
    nodes = [*VARIABLE, *condition(), constant("ones", [1.0] * 3), node("value", "Switch", "read", "holds")]
    nodes.append(node("reference", "RefSwitch", "v", "holds"))
    nodes.append(node("write", "AssignAdd", "reference:1" if in_branch else "v", "ones"))
    nodes += [node("minus", "Neg", "value:1", "^write"), node("y", "Merge", "value", "minus")]
    assert_close(run(nodes, "y")[0], -FIRST - 1)


def test_a_variable_stays_initialized_from_call_to_call(run: Run) -> None:
    nodes = [node("v", "VarHandleOp"), node("ready", "VarIsInitializedOp", "v"), node("handle", "Switch", "v", "ready")]
    nodes += [node("value", "Switch", "x", "ready"), node("start", "AssignVariableOp", "handle", "value")]
    nodes += [node("started", "Identity", "value", "^start"), node("old", "ReadVariableOp", "handle:1")]
    nodes.append(node("either", "Merge", "started", "old"))
    nodes += [node("add", "AssignAddVariableOp", "v", "either"), node("y", "ReadVariableOp", "v", "^add")]
    assert_close(run(nodes, "y", "--repeat", "3")[0], 8 * X)


def test_a_branch_that_is_not_taken_initializes_nothing(run: Run) -> None:
    nodes = [constant("ten", 10.0), *condition(), node("v", "VarHandleOp"), node("handle", "Switch", "v", "holds")]
    nodes += [node("value", "Switch", "x", "holds"), node("start", "AssignVariableOp", "handle", "value")]
    nodes += [node("started", "Identity", "value", "^start"), node("either", "Merge", "started", "value:1")]
    assert run([*nodes, node("y", "VarIsInitializedOp", "v", "^either")], "y") == [False]


def test_a_loop_initializes_a_variable_once(run: Run) -> None:
    nodes = [node("v", "VarHandleOp"), constant("zero", 0), *loop(0, 1, "Less", 3, count="zero"), enter("handle", "v")]
    nodes += [node("ready", "VarIsInitializedOp", "handle", "^i"), node("one", "Cast", "ready", DstT="type: DT_INT32")]
    nodes += [node("write", "AssignVariableOp", "handle", "i", "^ready")]
    assert run([*nodes, node("count_next", "AddV2", "count", "one", "^write")], "count_last") == [2]
