"""Large graphs of bench/scaling.py compile on a small stack, in memory that follows their size, to the right code."""

import sys

import numpy as np
import pytest
from support import FULL, INGOT, ROOT, assert_close, ingot, make_model, node, run_model, sample

sys.path.insert(0, str(ROOT / "bench"))
import scaling


@pytest.mark.parametrize("case", ["tangle.onnx", *(["far.onnx"] if FULL else [])])
def test_the_plan_for_thousands_of_live_tensors(case, tmp_path):
    model, inputs = scaling.write_case(case, 4000, tmp_path), {"x": np.float32([range(scaling.WIDTH)])}
    assert_close(run_model(model, inputs), run_model(model, inputs, "--interpret"))


@pytest.mark.parametrize("case", sample(scaling.CASES, 1))
def test_memory_follows_the_size_of_the_graph(case, tmp_path):
    models = [scaling.write_case(case, count, tmp_path) for count in (300, 3000)]
    (_, few), (_, many) = (scaling.measure(INGOT, scaling.command_for("object", model)) for model in models)
    assert many < 15 * few


def test_weights_with_one_middle_are_told_apart_and_stored_once(tmp_path):
    masks = np.eye(3, 16384, dtype=np.float32)
    weights = {f"w{i}": masks[i % 3] for i in range(6)}
    inputs = {f"x{i}": np.full(16384, i + 1, np.float32) for i in range(6)}
    nodes = [node("Mul", f"x{i} w{i}", f"y{i}") for i in range(6)]
    model = make_model(nodes, inputs, weights, [f"y{i}" for i in range(6)])
    assert_close(run_model(model, inputs), {f"y{i}": masks[i % 3] * (i + 1) for i in range(6)})
    (tmp_path / "m.onnx").write_bytes(model.SerializeToString())
    ingot("build", tmp_path / "m.onnx", "-o", tmp_path / "m.o")
    assert (tmp_path / "m.o").stat().st_size // masks[0].nbytes == 3
