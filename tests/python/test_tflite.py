"""TFLite files, against the answers of LiteRT that `tests/tensorflow/lite_builtins.py --write-fixtures` has stored."""

import ctypes
import json
import random
import subprocess
import tarfile

import numpy as np
import pytest
from support import FULL, INGOT, ROOT, assert_close, command, ingot, run_model

MODELS = ["elements", "arrays", "layers", "weights", "recurrent", "control", "ports"]


def unpack(name, folder):
    with tarfile.open(ROOT / "tests" / "fixtures" / "tflite" / f"builtins_{name}.tar.xz") as archive:
        for entry in archive:
            (folder / entry.name).write_bytes(archive.extractfile(entry).read())
    return folder / "model.tflite"


def arrays(path):
    with np.load(path) as contents:
        return dict(contents)


@pytest.mark.parametrize("flags", [[], ["--interpret"]], ids=["compiled", "interpreted"])
@pytest.mark.parametrize("name", MODELS)
def test_builtins_agree_with_litert(name, flags, tmp_path):
    actual = run_model(unpack(name, tmp_path), arrays(tmp_path / "inputs.npz"), "--repeat", "2", *flags)
    assert_close(actual, arrays(tmp_path / "expected.npz"))


@pytest.mark.parametrize("through_text", [False, True])
def test_a_caller_learns_the_quantization(through_text, tmp_path):
    model = unpack("ports", tmp_path)
    if through_text:
        (tmp_path / "model.ir").write_text(ingot("opt", model).stdout)
        model = tmp_path / "model.ir"
    x = {"name": "t0", "type": "int8", "shape": [1, 3], "scale": 0.25, "zero_point": -3}
    y = {"name": "QUANTIZE_4", "type": "uint8", "shape": [1, 3], "scale": 1, "zero_point": 128}
    report = json.loads(ingot("info", model, "--json").stdout)
    assert (report["inputs"], report["outputs"]) == ([x], [y])
    assert "scale 0.25, zero point -3" in ingot("info", model).stdout

    ingot("build", model, "-o", tmp_path / "m.o")
    command("cc", "-shared", tmp_path / "m.o", "-o", tmp_path / "m.so")
    describe = ctypes.CDLL(str(tmp_path / "m.so")).m_describe
    describe.restype = ctypes.c_char_p
    (entry,) = json.loads(describe())["entries"]
    assert (entry["inputs"], entry["outputs"]) == ([x], [y])
    facts = "M_T0_SCALE == 0.25f && M_T0_ZERO_POINT == -3 && M_QUANTIZE_4_SCALE / 2 == 0.5f"
    (tmp_path / "main.c").write_text(f'#include "m.h"\nint main(void) {{ return !({facts}); }}\n')
    command("cc", tmp_path / "main.c", "-o", tmp_path / "main")
    command(tmp_path / "main")


def test_only_the_sizes_that_the_shape_signature_marks_may_change(tmp_path):
    model = unpack("ports", tmp_path)
    (y,) = run_model(model, {"t0": np.array([[1, 1, 1], [5, 5, 5]], np.int8)}).values()
    assert y.tolist() == [[129, 130, 132], [130, 132, 136]]
    assert "expected [?, 3]" in ingot("opt", model, "--shape", "t0=1x4", status=1).stderr


def test_info_counts_only_the_files_operators(tmp_path):
    report = json.loads(ingot("info", unpack("ports", tmp_path), "--json").stdout)
    assert {op["name"]: op["count"] for op in report["ops"]} == {"DEQUANTIZE": 1, "MUL": 1, "QUANTIZE": 1}


def test_a_signature_picks_a_subgraph_and_its_keys_are_aliases(tmp_path):
    model = unpack("control", tmp_path)
    outputs = run_model(model, {"given": np.array([1, -2, 3], np.float32)}, "--signature", "negate")
    assert {name: y.tolist() for name, y in outputs.items()} == {"NEG_1": [-1, 2, -3]}
    assert "one of: negate, serving_default" in ingot("run", model, "--signature", "other", status=1).stderr


def test_a_custom_op_is_refused_and_can_be_cut_off(tmp_path):
    model = unpack("layers", tmp_path)
    model.write_bytes(model.read_bytes().replace(b"FlexLeakyRelu", b"SomeCustomOp!"))
    message = ingot("run", model, tmp_path / "inputs.npz", status=1).stderr
    assert "SomeCustomOp!" in message and "custom op" in message and "--output TRANSPOSE_CONV_" in message
    name, expected = next(iter(arrays(tmp_path / "expected.npz").items()))
    assert_close(run_model(model, arrays(tmp_path / "inputs.npz"), "--output", name), {name: expected})


@pytest.mark.parametrize("name", MODELS)
def test_a_damaged_file_compiles_or_is_refused(name, tmp_path):
    model = unpack(name, tmp_path)
    whole, generator = model.read_bytes(), random.Random(0)
    model.write_bytes(whole[: len(whole) // 2])
    assert "damaged or cut short" in ingot("info", model, status=1).stderr
    for _ in range(300 if FULL else 5):
        damaged = bytearray(whole)
        for _ in range(3):
            damaged[generator.randrange(8, len(whole)) & ~3] = generator.choice([0, 1, 2, 3, 4, 9, 128, 255])
        model.write_bytes(damaged)
        result = subprocess.run([INGOT, "opt", model], capture_output=True, timeout=60)
        assert result.returncode in (0, 1) and b"internal" not in result.stderr, result.stderr
