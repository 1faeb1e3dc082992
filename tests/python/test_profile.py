"""`bench --profile`, `--trace` and progress: their formats and their counts, never their times."""

import json
import os
import pty
import re
import subprocess
from itertools import pairwise

import numpy as np
import onnx
import pytest
from support import INGOT, ingot, make_model, node

ODD_NAME = 'a"b\\c\x1b[2J\n%s é'


def ones(*shape):
    return np.ones(shape, np.float32)


def save(tmp_path, *parts):
    onnx.save(make_model(*parts), tmp_path / "model.onnx")
    return tmp_path / "model.onnx"


@pytest.fixture
def layers(tmp_path):
    nodes = [
        node("MatMul", "x v", "a", name=ODD_NAME),
        node("Relu", "a", "b", name="relu"),
        node("MatMul", "b w", "y", name="last"),
    ]
    return save(tmp_path, nodes, {"x": ones(8, 16)}, {"v": ones(16, 32).cumsum(1), "w": ones(32, 24).cumsum(0)})


def profile(model, *flags):
    return json.loads(ingot("bench", model, "--profile", "--json", *flags).stdout)


def test_json_gives_each_kernel_its_nodes_and_work(layers):
    report = profile(layers)
    first, last = report["kernels"]
    assert first["nodes"] == [{"operator": "MatMul", "name": ODD_NAME}, {"operator": "Relu", "name": "relu"}]
    assert first["operations"] == 8 * 32 * (2 * 16 + 1)
    assert last["summary"] == "matmul f32[8,32] f32[32,24] -> f32[8,24]"
    assert (last["operations"], last["bytes"]) == (2 * 8 * 32 * 24, 4 * (8 * 32 + 32 * 24 + 8 * 24))
    assert last["min_ms"] <= last["median_ms"]
    assert last["gflops"] * last["median_ms"] * 1e6 == pytest.approx(last["operations"], rel=1e-4)
    assert last["share_of_peak"] * report["peak_gflops"] == pytest.approx(last["gflops"], rel=1e-4)


def test_table_keeps_names_inert(layers):
    text = ingot("bench", layers, "--profile").stdout
    rows = text.split("work and nodes\n")[1].splitlines()
    assert sorted(row.split()[0] for row in rows) == ["0", "1", "all"]
    assert "\x1b" not in text and "MatMul 'last'" in text and re.search(r"^peak +[\d.]+ GFLOP/s$", text, re.M)


def test_padding_is_not_work(tmp_path):
    conv = node("Conv", "x w", pads=[1, 1, 1, 1], strides=[1, 2])
    model = save(tmp_path, [conv], {"x": ones(1, 2, 4, 5)}, {"w": ones(8, 2, 3, 3).cumsum(0)})
    rows, columns = 2 + 3 + 3 + 2, 2 + 3 + 2
    assert sum(kernel["operations"] for kernel in profile(model)["kernels"]) == pytest.approx(
        2 * 8 * 2 * rows * columns
    )


def test_a_loop_counts_with_its_body(tmp_path):
    weights = {"w": ones(1, 16, 4).cumsum(1), "r": ones(1, 16, 16).cumsum(1)}
    model = save(tmp_path, [node("RNN", "x w r", hidden_size=16, name="rnn")], {"x": ones(50, 1, 4)}, weights)
    (loop,) = (kernel for kernel in profile(model)["kernels"] if kernel["summary"] == "loop")
    assert loop["nodes"] == [{"operator": "RNN", "name": "rnn"}]
    assert 1 <= loop["operations"] / (50 * 2 * 16 * 16) < 1.25


def test_only_the_entry_that_ran_is_listed(tmp_path):
    model = make_model([node("Relu", "x")], {"x": ones(1, 8)})
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "n"
    onnx.save(model, tmp_path / "model.onnx")
    assert [kernel["operations"] for kernel in profile(tmp_path / "model.onnx", "--dim", "n=2,3")["kernels"]] == [16]


@pytest.mark.parametrize("verb", ["build", "run", "bench"])
def test_trace(layers, tmp_path, verb):
    np.save(tmp_path / "x.npy", ones(8, 16))
    rest = ["-o", tmp_path / "model.o"] if verb == "build" else [tmp_path / "x.npy"]
    result = ingot(verb, layers, *rest, "--trace", tmp_path / "trace.json")
    assert not result.stderr and "GFLOP" not in result.stdout
    events = [event for event in json.loads((tmp_path / "trace.json").read_text())["traceEvents"] if event["ph"] == "X"]
    assert all(event["dur"] >= 0 and event["pid"] == event["tid"] == 1 for event in events)
    assert all(round(x["ts"] + x["dur"], 3) <= y["ts"] for x, y in pairwise(events))
    passes = [event["name"] for event in events if event["cat"] == "pass"]
    assert passes[0] == "import" and passes.count("import") == 1 and {"fuse", "allocate", "emit"} <= set(passes)
    assert next(event for event in events if event["name"] == "fuse")["args"] == {"function": "main"}
    kernels = [event["args"]["nodes"][0]["name"] for event in events if event["cat"] == "kernel"]
    assert kernels == ([] if verb == "build" else [ODD_NAME, "last"])


def test_tracing_changes_no_result(layers, tmp_path):
    np.save(tmp_path / "x.npy", ones(8, 16).cumsum(1))
    run = ["run", layers, tmp_path / "x.npy"]
    assert ingot(*run).stdout == ingot(*run, "--trace", tmp_path / "trace.json").stdout


def test_a_trace_that_cannot_be_written_is_refused(layers, tmp_path):
    result = ingot("build", layers, "-o", tmp_path / "model.o", "--trace", tmp_path / "no" / "trace.json", status=1)
    assert "trace.json: cannot write it" in result.stderr


def test_progress_leaves_nothing_on_a_terminal(layers, tmp_path):
    reader, terminal = pty.openpty()
    words = [INGOT, "build", layers, "-o", tmp_path / "model.o"]
    subprocess.run(words, stderr=terminal, env=os.environ | {"TERM": "xterm"}, check=True, timeout=300)
    os.write(terminal, b"end")
    shown = b""
    while not shown.endswith(b"end"):
        shown += os.read(reader, 4096)
    os.close(reader)
    os.close(terminal)
    assert shown.split(b"\r\x1b[K")[-1] == b"end"


def test_threads_leave_the_kernels_as_they_are(tmp_path):
    model = save(tmp_path, [node("MatMul", "x w")], {"x": ones(128, 256)}, {"w": ones(256, 256).cumsum(1)})
    (kernel,) = profile(model, "--threads", 2)["kernels"]
    assert kernel["operations"] == 2 * 128 * 256 * 256
