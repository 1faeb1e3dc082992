"""bench/compare.py: that it checks before it times, and that it shows losses and failures."""

import importlib.util
import json
import sys
from xml.etree import ElementTree

import numpy as np
import onnx
import pytest
from support import INGOT, ROOT, command, make_model, node


def compare(tmp_path, settings, status, threads=1):
    folder = tmp_path / "a|<b>"
    folder.mkdir()
    inputs = {"x": np.arange(12, dtype=np.float32).reshape(3, 4), "k": np.array(2, np.float32)}
    onnx.save(make_model([node("Mul", "x k")], inputs), folder / "model.onnx")
    np.savez(folder / "inputs.npz", **inputs)
    (folder / "case.json").write_text(json.dumps(settings))
    flags = ["--ingot", INGOT, "--peers", "onnxruntime", "--starts", 1, "--rounds", 1, "--output", tmp_path / "out"]
    flags += ["--threads", threads]
    text = command(sys.executable, ROOT / "bench" / "compare.py", tmp_path, *flags, status=status).stdout
    assert text == (tmp_path / "out.md").read_text() and r"| a\|\<b\> |" in text
    assert folder.name in ElementTree.parse(tmp_path / "out.svg").getroot().itertext()
    return json.loads((tmp_path / "out.json").read_text())["models"][folder.name]


@pytest.mark.parametrize("threads", [1, 2])
def test_every_measure_is_taken(tmp_path, threads):
    figures = compare(tmp_path, {"const": ["k"]}, status=0, threads=threads)
    for runtime in ("ingot", "onnxruntime"):
        assert set(figures[runtime]["values"]) == {"latency", "load", "first", "memory", "size"}


def test_a_wrong_result_gets_no_figures(tmp_path):
    figures = compare(tmp_path, {"flags": ["--const", "k=3"]}, status=1)
    assert (figures["ingot"]["failure"], figures["ingot"]["values"]) == ("wrong result", {})


def test_losses_and_failures_are_shown():
    spec = importlib.util.spec_from_file_location("report", ROOT / "bench" / "report.py")
    report = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(report)
    peers = {"won": report.Figures({"latency": 8}), "lost": report.Figures({"latency": 0.5})}
    peers["refused"] = report.Figures(failure="cannot run", note="no such operator")
    models = {name: {"ingot": report.Figures({"latency": 1}), "openvino": peer} for name, peer in peers.items()}
    results = report.Results("a machine", ["latency"], {}, models)
    text = report.tables(results)
    assert (
        "0.50x, a loss" in text and "| cannot run |" in text and "2.00x (of 2)" in text and "no such operator" in text
    )
    shapes = list(ElementTree.fromstring(report.chart(results)))
    bars = {
        colour: [float(shape.get("width")) for shape in shapes if shape.get("fill") == colour and shape.get("width")]
        for colour in (report.WIN, report.LOSS)
    }
    assert bars[report.LOSS] == bars[report.WIN][-1:]  # half the speed is as long as the mean, which is twice
    assert "OpenVINO: cannot run" in [shape.text for shape in shapes]
