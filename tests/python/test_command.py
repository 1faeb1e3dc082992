"""The commands and their flags."""

import json
import re

import numpy as np
import onnx
import pytest
from support import ROOT, command, ingot, make_model, node

COMMANDS = ["info", "run", "build", "bench", "train", "opt"]
PAIR = np.zeros((1, 2), np.float32)


def save_model(nodes, inputs, **more):
    model = make_model(nodes, inputs, **more)
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "batch"
    onnx.save(model, "m.onnx")


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_model([node("Add", "x w")], {"x": PAIR}, weights={"w": np.float32([10, 20])})


def test_version():
    assert re.fullmatch(r"ingot \d+\.\d+\.\d+\n", ingot("--version").stdout)


@pytest.mark.parametrize("name", COMMANDS)
def test_help_and_manual_agree(name):
    assert f"ingot {name}" in ingot("--help").stdout
    manual = (ROOT / "docs" / "command-line.md").read_text()
    rows = re.findall(r"^\| `(-[-\w]+).*? \| (.*?) \|", manual, re.MULTILINE)
    documented = {flag for flag, commands in rows if commands == "all" or f"`{name}`" in commands}
    assert set(re.findall(r"^  (-[-\w]+)", ingot(name, "--help").stdout, re.MULTILINE)) == documented | {"--help"}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "no command"),
        ("biuld m.onnx", "Did you mean build?"),
        ("run", "no model"),
        ("run m.onnx --shpae x=1x2", "Did you mean --shape?"),
        ("run m.onnx --json", "does not apply"),
        ("run m.onnx --save", "needs a value"),
        ("run m.onnx --interpret=no", "takes no value"),
        ("run m.onnx x=1,2 --repeat 0", "not a value for --repeat"),
        ("info m.onnx extra", "unexpected argument"),
        ("info m.onnx --shape x=1,2", "Write --shape NAME=1x3x224x224"),
        ("info m.onnx --dim batch", "not a value for --dim"),
        ("info m.onnx --fp sloppy", "fast|strict"),
        ("build m.onnx", "no output file"),
        ("build m.onnx -o m.exe", "End the name in .o"),
        ("build m.onnx -o m.o --name 9lives", "not a C identifier"),
        ("build m.onnx -o m.o --target vax", "amd64"),
        ("build m.onnx -o m.o --cpu v9", "v3"),
        ("opt m.onnx --passes nothing", "unknown pass"),
        ("opt m.onnx --passes simplify --until simplify", "exclude"),
    ],
)
def test_bad_usage(words, message):
    result = ingot(*words.split(), status=2)
    assert message in result.stderr
    assert not result.stdout


@pytest.mark.parametrize("flags", [[], ["--interpret"], ["--repeat=3", "--verify", "--fp", "strict"]])
def test_run_prints(flags):
    assert ingot("run", "m.onnx", "x=1,2,0.5,-20", *flags).stdout == "y: float32[2,2]\n  11 22\n  10.5 0\n"


def test_run_abridges():
    np.save("x.npy", np.arange(2000).reshape(1000, 2))
    lines = ingot("run", "m.onnx", "x.npy").stdout.splitlines()
    assert lines[3:6] == ["  14 25", "  ...", "  2004 2015"]
    assert lines[-1] == "  min 10 at 0, max 2019 at 1999, mean 1014.5"


def test_expect():
    np.savez("near.npz", y=[[11.001, 22]])
    np.savez("far.npz", y=[[11, 23]])
    np.savez("nan.npz", y=[[np.nan, 22]])
    np.savez("flat.npz", y=[11, 22])
    np.savez("none.npz")
    run = ["run", "m.onnx", "x=1,2", "--expect"]
    assert "y: agrees, largest error 0.001 at element 0" in ingot(*run, "near.npz").stdout
    assert "differs in 1 of 2 elements; element 1 is 22, expected 23" in ingot(*run, "far.npz", status=1).stderr
    assert "element 0 is 11, expected nan" in ingot(*run, "nan.npz", status=1).stderr
    assert "expected as int64[2] but is float32[1,2]" in ingot(*run, "flat.npz", status=1).stderr
    assert "no arrays" in ingot(*run, "none.npz", status=1).stderr


def test_value_that_decides_a_shape(tmp_path):
    save_model([node("Reshape", "x to")], {"x": PAIR, "to": np.array([2, 1])})
    assert ingot("run", "m.onnx", "x=1,2", "to=2,1").stdout == "y: float32[2,1]\n  1\n  2\n"
    build = ["build", "m.onnx", "-o", "m.o", "--dim", "batch=1"]
    assert "--const to=" in ingot(*build, status=1).stderr
    ingot(*build, "--const", "to=2,1")
    assert "int m_run(m_context *context, const float *x, float *y);" in (tmp_path / "m.h").read_text()


def test_status_is_reported():
    save_model([node("Gather", "x i", axis=1)], {"x": PAIR, "i": np.array([0])})
    assert "m.onnx: the model stopped with status 1" in ingot("run", "m.onnx", "x=1,2", "i=2", status=1).stderr


def test_info():
    assert "y  float32[3,2]" in ingot("info", "m.onnx", "--dim", "batch=3").stdout
    report = json.loads(ingot("info", "m.onnx", "--json", "--shape", "x=3x2").stdout)
    assert report["compiles"]
    assert report["outputs"] == [{"name": "y", "type": "float32", "shape": [3, 2]}]
    assert report["ops"] == [{"name": "Add", "count": 1, "supported": True}]


def test_info_lists_every_obstacle():
    name = 'x"\x1b[2J'
    save_model([node("Frob", [name], "a"), node("Twiddle", "a")], {name: PAIR})
    text = ingot("info", "m.onnx").stdout
    assert all(part in text for part in ("Frob  (unsupported)", "Twiddle  (unsupported)", "--dim batch="))
    assert "\x1b" not in text
    report = json.loads(ingot("info", "m.onnx", "--json").stdout)
    assert report["inputs"] == [{"name": name, "type": "float32", "shape": ["batch", 2]}]
    assert not report["compiles"]
    assert "Twiddle" in report["refusal"]
    assert "Twiddle" in ingot("run", "m.onnx", status=1).stderr


def test_bench():
    report = json.loads(ingot("bench", "m.onnx", "--dim", "batch=4", "--json").stdout)
    assert 0 < report["min_ms"] <= report["p10_ms"] <= report["median_ms"] <= report["p90_ms"]
    assert report["compile_ms"] > 0


def test_opt_stops_after_every_pass():
    passes = re.findall(r"^  ([a-z][-\w]*)  ", ingot("opt", "--help").stdout, re.MULTILINE)
    assert "simplify" in passes
    for name in passes:
        assert ingot("opt", "m.onnx", "--dim", "batch=1", "--until", name).stdout


@pytest.mark.parametrize("flags", [[], ["--interpret"]])
def test_lowered_text_runs(tmp_path, flags):
    (tmp_path / "m.ir").write_text(ingot("opt", "m.onnx", "--dim", "batch=1", "--until", "dead-code").stdout)
    assert ingot("run", "m.ir", "x=1,2", *flags).stdout == "y: float32[1,2]\n  11 22\n"


def test_listing(tmp_path):
    ingot("build", "m.onnx", "--dim", "batch=1", "-o", "m.s")
    assert not (tmp_path / "m.h").exists()
    command("cc", "-c", "m.s", "-o", "m.o")
    assert "m_run" in command("nm", "m.o").stdout


def test_object_and_header_come_together(tmp_path):
    (tmp_path / "m.h").mkdir()
    assert "cannot write m.h" in ingot("build", "m.onnx", "--dim", "batch=1", "-o", "m.o", status=1).stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["m.h", "m.onnx"]


def test_machine_text_reads_back(tmp_path):
    text = ingot("opt", "m.onnx", "--dim", "batch=1", "--until", "select").stdout
    (tmp_path / "m.ir").write_text(text)
    assert ingot("opt", "m.ir").stdout == text


def test_a_depfile_lists_weights_and_constants(tmp_path):
    np.savez("w.npz", w=np.float32([1, 2]))
    np.save("x.npy", PAIR)
    ingot("build", "m.onnx", "--weights", "w.npz", "--const", "x=x.npy", "-o", "m.o", "--depfile", "m.d")
    listed = re.findall(r"^  .*/(\S+)", (tmp_path / "m.d").read_text(), re.MULTILINE)
    assert sorted(listed) == ["m.onnx", "w.npz", "x.npy"]


def test_long_lists_in_refusals_are_cut_short(tmp_path):
    parameters = ", ".join(f"%p{i}: i32" for i in range(100))
    functions = [f"export function @f{i}({'' if i else parameters}) {{\nreturn\n}}\n" for i in range(100)]
    (tmp_path / "m.ir").write_text("".join(functions))
    assert ingot("run", "m.ir", status=1).stderr.endswith(" f48, f49, and more.\n")
    assert ingot("run", "m.ir", "--function", "f0", status=1).stderr.endswith(" p49 (int32), and more.\n")
    ingot("run", "m.ir", "--function", "f99")


@pytest.mark.parametrize("number", ["1e39", "1e5000", "-1e5000"])
def test_a_number_that_is_too_large_is_refused(number):
    assert f"cannot hold '{number}'" in ingot("run", "m.onnx", f"x={number},0", status=1).stderr


def test_a_refusal_names_a_file_whose_name_starts_its_cause(tmp_path):
    (tmp_path / "m.onnx").rename(tmp_path / "the")
    result = ingot("run", "the", "x=1,2", "--const", "x=1,2", "--grad", "y", "--wrt", "x", status=1)
    assert result.stderr.startswith("ingot: the: the input 'x' is constant")
