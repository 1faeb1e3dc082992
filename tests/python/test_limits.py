"""Past a limit of docs/limits.md the refusal is clear, and comes within 1 GB of memory and without a hang."""

import re
import resource
import subprocess

import hostile as h
import numpy as np
import pytest
from hostile import FOREVER, LARGE, filled, model, spread, summed
from support import FULL, INGOT, ROOT, node

TENSOR, CONSTANTS, WORK = "limit of 64 GiB", "its constants take more than", "steps, the limit"
ROUNDS, EXPANSION, TABLE = "never ends", "expand to more than", "the limit is 16777216"
SQUARE = f"f32[{LARGE},{LARGE}]"

# What the refusal says; None where there is none.
MODELS = {
    "rank": ("12", lambda: model(*filled(*[1] * 13), *summed())),
    "nested graphs": ("nest more than 100 deep", lambda: h.nested_graphs(5000)),
    "splat": (TENSOR, lambda: model(*filled(LARGE, LARGE, LARGE), *summed())),
    "sum of a splat": (CONSTANTS, lambda: model(*filled(LARGE, LARGE), *summed())),
    "product of splats": (WORK, lambda: model(*filled(4096, 4096, name="a"), node("MatMul", "a a", "big"), *summed())),
    "sparse": (CONSTANTS, lambda: h.sparse(LARGE, LARGE // 4)),
    "tile": (
        CONSTANTS,
        lambda: model(node("Tile", "w n", "big"), *summed(), w=np.eye(2, dtype="f"), n=[LARGE // 2] * 2),
    ),
    "range": (TABLE, lambda: model(node("Range", "a b c", "big"), *summed(), a=0.0, b=1e9, c=1.0)),
    "expand": (TENSOR, lambda: model(*spread(LARGE, LARGE, LARGE))),
    "pad": (TENSOR, lambda: model(*spread(1, 1), node("Pad", "wide pads"), pads=[1 << 30] * 4)),
    "doubling": (TENSOR, lambda: h.doubled("Concat", 60, axis=0)),
    "shared operands": (None, lambda: h.doubled("Max", 200)),
    "matrix": (CONSTANTS, lambda: model(*filled(LARGE, LARGE), *spread(1, LARGE), node("MatMul", "wide big"))),
    "filters": (
        CONSTANTS,
        lambda: model(*filled(16384, 16384, 3, 3), *spread(1, 16384, 8, 8), node("Conv", "wide big")),
    ),
    "window": (None, lambda: h.pool("MaxPool", LARGE, pads=[LARGE // 2] * 4)),
    "average": (None, lambda: h.pool("AveragePool", LARGE, pads=[LARGE // 2] * 4)),
    "response": (None, lambda: model(*spread(1, 3, 4, 4), node("LRN", "wide", size=(1 << 31) - 1))),
    "padded window": (TENSOR, lambda: h.pool("MaxPool", 1 << 30, pads=[(1 << 30) - 1] * 4)),
    "resize": (TABLE, lambda: model(node("Resize", ["x", "", "", "n"], mode="linear"), n=[1 << 30])),
    "one-hot": (TABLE, lambda: model(node("OneHot", "x n v"), n=1 << 30, v=np.float32([0, 1]))),
    "identity matrix": (CONSTANTS, lambda: model(*spread(LARGE, LARGE), node("EyeLike", "wide", "big"), *summed())),
    "triangle": (CONSTANTS, lambda: model(*spread(LARGE, LARGE), node("Trilu", "wide", "big"), *summed())),
    "split": (
        "65536",
        lambda: model(*spread(1 << 30), node("SplitToSequence", "wide", "s"), node("SequenceLength", "s")),
    ),
    "loop without end": (ROUNDS, lambda: h.loop("", "x")),
    "long loop": (ROUNDS, lambda: h.loop("forever", "x")),
    "long constant loop": (ROUNDS, lambda: h.loop("forever", "one")),
    "nested loops": (ROUNDS, lambda: h.nested_loops(6)),
    "cycle": ("depends on its own output", lambda: model(node("Add", "x y", "a"), node("Neg", "a"))),
    "recursion": ("calls itself", lambda: h.calls(2, lambda i: 1 - i)),
    "graphdef splat": (CONSTANTS, lambda: h.tf_splat(LARGE, LARGE)),
    "graphdef huge splat": (TENSOR, lambda: h.tf_splat(LARGE, LARGE, LARGE)),
    "graphdef recursion": ("calls itself", h.tf_recursion),
    "graphdef nesting": ("nest too deeply", lambda: h.graphdef("node {" + "attr { value { func {" * 5000)),
    "mlir splat": (CONSTANTS, lambda: h.mlir_splat(f"{LARGE}x{LARGE}")),
    "mlir recursion": ("calls itself", lambda: h.mlir_calls(2, lambda i: 1)),
    "tflite fill": (CONSTANTS, lambda: h.tflite_fill(LARGE, LARGE)),
    "tflite huge fill": (TENSOR, lambda: h.tflite_fill(LARGE, LARGE, LARGE)),
    "tflite recursion": ("calls itself", h.tflite_recursion),
    "ir splat": (CONSTANTS, lambda: h.ir_sum(f"%big: {SQUARE} = const 1")),
    "ir product": (WORK, lambda: h.ir_sum("%a: f32[4096,4096] = const 1", "%big: f32[4096,4096] = matmul %a, %a")),
    "ir zeros": (
        CONSTANTS,
        lambda: ("ir", "".join(f"export data @d{i} = zeros 1000000000\n" for i in range(99)).encode()),
    ),
    "ir long loop": (ROUNDS, lambda: h.ir(h.ir_rounds("f", FOREVER), before=h.ir_body("f", "%y = neg %x"))),
    "ir recursion": ("recursive", lambda: h.ir_tree(2, lambda i: 1 - i)),
    "ir tree": (ROUNDS, lambda: h.ir_tree(60)),
}

# These take a second or so to reach their limit in a release build.
SLOW_MODELS = {
    "condition that holds": (WORK, lambda: h.loop("", "x", node("GreaterOrEqual", "i zero", "again"))),
    "mlir long loop": (WORK, lambda: h.mlir_while(1, FOREVER)),
    "nodes": ("limit of 1048576", lambda: h.with_graph_field(h.field(1, h.field(4, b"Neg")) * (1 << 20))),
    "tree of calls": (EXPANSION, lambda: h.calls(60)),
    "mlir tree of calls": (EXPANSION, lambda: h.mlir_calls(60)),
    "mlir counter that stays": (WORK, lambda: h.mlir_while(0, 10)),
    "ranges": ("(out of memory|limit for a file)", lambda: h.ranges(200)),
}

ONLY_BUILT = {"ir zeros"}  # which is no model

DATA = {
    "shape": ("truncated", lambda: ("npy", h.npy((LARGE, LARGE)))),
    "shape in an archive": ("truncated", lambda: h.npz(h.npy((FOREVER, FOREVER)))),
    "size in an archive": ("unpacks to more", lambda: h.npz(h.npy((1,), bytes(4)), declared_size=1 << 40)),
    "bomb": ("unpacks to more", lambda: h.npz(h.npy((1 << 20,), bytes(4 << 20)), copies=5000)),
}

SANITIZED = INGOT.exists() and b"__asan_init" in INGOT.read_bytes()


def capped(*arguments):
    def cap():
        resource.setrlimit(resource.RLIMIT_CPU, (300, 300))
        if not SANITIZED:  # which reserves terabytes
            resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))

    return subprocess.run([INGOT, *arguments], capture_output=True, text=True, preexec_fn=cap)


def write(folder, make):
    suffix, contents = make()
    (folder / f"file.{suffix}").write_bytes(contents)
    return folder / f"file.{suffix}"


def assert_refused(result, cause):
    assert result.returncode == 1, result.stderr
    assert re.search(cause, result.stderr), result.stderr
    assert "internal error" not in result.stderr


@pytest.mark.parametrize("name", [*MODELS, *(SLOW_MODELS if FULL else [])])
def test_a_small_model_cannot_ask_for_much(name, tmp_path):
    cause, make = (MODELS | SLOW_MODELS)[name]
    path = write(tmp_path, make)
    commands = [("build", path, "-o", tmp_path / "model.o")]
    if name in MODELS or FULL:
        if name not in ONLY_BUILT:
            commands.append(("run", path, "x=1"))
        for command in ("info", "opt"):
            assert capped(command, path).returncode in (0, 1)
    for command in commands:
        result = capped(*command)
        if cause:
            assert_refused(result, cause)
        else:
            assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("name", DATA)
def test_small_data_cannot_ask_for_much(name, tmp_path):
    cause, make = DATA[name]
    assert_refused(capped("run", write(tmp_path, lambda: model(node("Neg", "x"))), write(tmp_path, make)), cause)


def test_a_call_that_the_machine_cannot_hold_is_not_tried(tmp_path):
    negations = [node("Neg", "wide", f"y{i}") for i in range(200)]
    path = write(tmp_path, lambda: model(*spread(LARGE, 2 * LARGE), *negations))
    cuts = [word for negation in negations for word in ("--output", negation.output[0])]
    assert_refused(capped("run", path, "x=1", *cuts), "a call needs .* GB of memory")


def test_the_manual_has_every_limit():
    manual = (ROOT / "docs" / "limits.md").read_text()
    header = (ROOT / "src" / "base" / "limits.h").read_text().replace("INT64_C(1)", "1")
    limits = re.findall(r"\b([A-Z_]+) (?:= |\()(\d+)(?: << (\d+))?", header)
    assert len(limits) > 15
    for name, number, shift in limits:
        value = int(number) << int(shift or 0)
        assert f"{value:,}" in manual or (value >> 30 and f"{value >> 30} GiB" in manual), name
