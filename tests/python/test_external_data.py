"""Weights that an ONNX model keeps in side files."""

import os

import numpy as np
import pytest
from onnx import TensorProto
from support import FULL, assert_close, ingot, make_model, node, run_model

W = np.arange(6, dtype=np.float32)


def external(name, shape, **entries):
    tensor = TensorProto(name=name, dims=shape, data_type=TensorProto.FLOAT, data_location=TensorProto.EXTERNAL)
    for key, value in entries.items():
        tensor.external_data.add(key=key, value=str(value))
    return tensor


def save(folder, nodes, inputs, *weights, outputs=None):
    model = make_model(nodes, inputs, outputs=outputs)
    model.graph.initializer.extend(weights)
    folder.mkdir(exist_ok=True)
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    return folder / "model.onnx"


def negation(folder, **entries):
    return save(folder, [node("Neg", "w")], {}, external("w", [6], **entries))


def test_an_unaligned_offset_past_4_gb(tmp_path):
    with (tmp_path / "data").open("wb") as file:
        file.seek(2**32 + 1)
        file.write(W.tobytes())
    assert_close(run_model(negation(tmp_path, location="data", offset=2**32 + 1), {})["y"], -W)


def test_links_into_one_store(tmp_path):
    model = negation(tmp_path / "store", location="data")
    W.tofile(tmp_path / "store/blob")
    (tmp_path / "view").mkdir()
    (tmp_path / "view/model.onnx").symlink_to(model)
    (tmp_path / "view/data").symlink_to("../store/blob")
    assert_close(run_model(tmp_path / "view/model.onnx", {})["y"], -W)


@pytest.mark.parametrize(
    ("entries", "words"),
    [
        ({"location": "{root}/model-other/data"}, "absolute path"),
        ({"location": "../model-other/data"}, "'..'"),
        ({"location": "link"}, "leaves the model's folder"),
        ({"location": "linked/data"}, "leaves the model's folder"),
        ({"location": "absent"}, "No such file"),
        ({"location": "pipe"}, "not a regular file"),
        ({"location": "data", "offset": 1}, "too few"),
        ({"location": "data", "offset": -1}, "no number of bytes"),
        ({"location": "data", "offset": 2**64}, "no number of bytes"),
        ({"location": "data", "length": 20}, "should hold 24 bytes"),
        ({}, "no location"),
    ],
)
def test_refusals(tmp_path, entries, words):
    folder = tmp_path / "model"
    path = negation(folder, **{key: str(value).format(root=tmp_path) for key, value in entries.items()})
    (tmp_path / "model-other").mkdir()
    W.tofile(tmp_path / "model-other/data")
    W.tofile(folder / "data")
    (folder / "link").symlink_to("../model-other/data")
    (folder / "linked").symlink_to("../model-other")
    os.mkfifo(folder / "pipe")
    assert words in ingot("run", path, status=1).stderr.splitlines()[0]


@pytest.mark.skipif(not FULL, reason="takes 6 GB of memory")
def test_weights_past_2_gb(tmp_path):
    rows, names = 700_000, ["a", "b", "c", "d"]
    size = rows * 1024
    with (tmp_path / "data").open("wb") as file:
        for i in range(len(names)):
            file.seek((i + 1) * size - 1024)
            file.write(np.full(256, i + 1, np.float32).tobytes())
    weights = [external(f"w{name}", [rows, 256], location="data", offset=i * size) for i, name in enumerate(names)]
    nodes = [*(node("Gather", f"w{name} i", name) for name in names), node("Sqrt", "d", "root"), node("Tanh", "a")]
    inputs = {"i": np.array([rows - 1])}
    path = save(tmp_path, nodes, inputs, *weights, outputs=[*names, "root", "y"])
    expected = {"a": 1, "b": 2, "c": 3, "d": 4, "root": 2, "y": np.tanh(1)}
    assert_close(run_model(path, inputs), {name: np.full((1, 256), x, np.float32) for name, x in expected.items()})
    assert "2 GiB" in ingot("build", path, "-o", tmp_path / "model.o", status=1).stderr
