"""The forms of DATA, as NumPy and ONNX really write them, and what is refused."""

import io
import random
import subprocess
import zipfile

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from support import INGOT, ingot, make_model, node, sample

X = np.arange(24, dtype=np.float32).reshape(2, 3, 4) - 5
TYPES = ["bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
TYPES += ["float16", "float32", "float64"]


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def identity(like, name="x", output="y"):
    onnx.save(make_model([node("Identity", [name], [output])], {name: like}), "m.onnx")


def run(*arguments, status=0):
    return ingot("run", "m.onnx", "--interpret", *arguments, status=status)


def assert_reads(expected, *data):
    run(*data, "--save", "out.npz")
    with np.load("out.npz") as outputs:
        np.testing.assert_array_equal(outputs["y"], expected, strict=True)


def refusal(*data):
    return run(*data, status=1).stderr


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize(("byte_order", "axis_order"), [("<", "C"), (">", "F")])
def test_types_and_orders(dtype, byte_order, axis_order):
    x = (X + 5).astype(dtype)
    identity(x)
    np.save("x.npy", x.astype(x.dtype.newbyteorder(byte_order), order=axis_order))
    assert_reads(x, "x.npy")


@pytest.mark.parametrize("version", [1, 2, 3])
@pytest.mark.parametrize("x", [X, np.array(2.5, np.float32), np.zeros((2, 0), np.float32)], ids=["x", "rank0", "empty"])
def test_versions_and_shapes(tmp_path, version, x):
    identity(x)
    with (tmp_path / "x.npy").open("wb") as file:
        np.lib.format.write_array(file, x, (version, 0))
    assert_reads(x, "x=x.npy")


class Stream(io.BytesIO):
    """It cannot seek, so an archive puts each member's sizes after its data."""

    def seek(self, *_):
        raise OSError


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("form", ["plain", "stream", "zip64"])
def test_archives(tmp_path, monkeypatch, save, form):
    identity(X)
    file = Stream() if form == "stream" else io.BytesIO()
    with monkeypatch.context() as patch:
        if form == "zip64":
            patch.setattr(zipfile, "ZIP64_LIMIT", 8)
        save(file, x=X)
    (tmp_path / "x.npz").write_bytes(file.getvalue())
    assert_reads(X, "x.npz")


def test_data_from_a_pipe():
    identity(X)
    file = io.BytesIO()
    np.save(file, X)
    words = [INGOT, "run", "m.onnx", "--interpret", "/dev/stdin"]
    assert b"-5 -4 -3 -2\n" in subprocess.run(words, input=file.getvalue(), capture_output=True, check=True).stdout


@pytest.mark.parametrize("name", ["a=b/c:0", "größe 名", "x.npy", "../up", "new\nline"])
def test_names(name):
    identity(X, name, name + "'")
    np.savez("x.npz", **{name: X})
    np.save("data.npy", X)
    for data in ("x.npz", f"{name}=data.npy"):
        run(data, "--save", "out.npz")
        with np.load("out.npz") as outputs:
            np.testing.assert_array_equal(outputs[name + "'"], X)


@pytest.mark.parametrize(
    ("given", "wanted"),
    [
        (np.array([0.1, -np.inf, np.nan, 1e-60]), "float32"),
        (np.array([0.1, 65519, -0.0, 3e-8, 6.1e-5, 2049, 2051, np.inf]), "float16"),
        (np.arange(2**16, dtype=np.uint16).view(np.float16), "float32"),
        (np.array([2**24, -3]), "float32"),
        (np.array([-128, 127]), "int8"),
        (np.array([2.0**63]), "uint64"),
        (np.array([0, 1]), "bool"),
    ],
)
def test_conversions(given, wanted):
    identity(given.astype(wanted))
    np.save("x.npy", given)
    assert_reads(given.astype(wanted), "x.npy")


@pytest.mark.parametrize(
    ("value", "wanted"),
    [(1e39, "float32"), (65520.0, "float16"), (2**24 + 1, "float32"), (0.5, "int32"), (np.nan, "int64"), (-1, "uint8")],
)
def test_lossy_conversions(value, wanted):
    given = np.array([0, value])
    identity(np.zeros(2, wanted))
    np.save("x.npy", given)
    assert f"x.npy: 'x' is expected as {wanted}[2] but given as {given.dtype}[2], and element 1" in refusal("x.npy")


def test_lists():
    identity(np.zeros((2, 2), np.int64))
    assert_reads(np.array([[1, -2], [2**63 - 1, 4]]), f"x=1, -2,{2**63 - 1},4")
    assert "expected as int64[2,2] but given as a list of 3" in refusal("x=1,2,3")
    assert "cannot hold '1.5'" in refusal("x=1,2,3,1.5")
    assert "cannot hold 'four'" in refusal("x=1,2,3,four")


def test_list_fills_an_unknown_dimension():
    model = make_model([node("Identity", "x")], {"x": np.zeros((1, 2), bool)})
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "n"
    onnx.save(model, "m.onnx")
    assert_reads(np.array([[True, False], [False, True]]), "x=true,false,0,1")


def test_folder_of_tensors(tmp_path):
    onnx.save(make_model([node("Sub", "a b")], {"a": X, "b": X}), "m.onnx")
    for file, array, name in [("input_0", 3 * X, ""), ("input_1", X, "b"), ("output_0", 2 * X, "other")]:
        onnx.save_tensor(numpy_helper.from_array(array, name), tmp_path / f"{file}.pb")
    assert "y: agrees, largest error 0" in run(".", "--expect", ".").stdout
    (tmp_path / "input_1.pb").write_bytes((tmp_path / "input_1.pb").read_bytes()[:-9])
    assert "input_1.pb" in refusal(".")


def test_a_tensor_of_four_bits_is_read_as_bytes():
    identity(np.zeros(3, np.int8))
    onnx.save_tensor(onnx.helper.make_tensor("x", onnx.TensorProto.INT4, [3], [-8, 7, -1]), "x.pb")
    assert run("x=x.pb").stdout.replace(",", " ").split()[-3:] == ["-8", "7", "-1"]


def test_wrong_data(tmp_path):
    identity(X)
    np.save("x.npy", X)
    np.save("flat.npy", X.ravel())
    np.save("objects.npy", np.array([{}], object))
    np.save("text.npy", np.array(["a"]))
    np.savez("other.npz", z=X)
    (tmp_path / "short.npy").write_bytes((tmp_path / "x.npy").read_bytes()[:-4])
    (tmp_path / "lfs.npz").write_text("version https://git-lfs.github.com/spec/v1\n")
    assert "flat.npy: the input 'x' is expected as float32[2,3,4] but given as float32[24]" in refusal("flat.npy")
    assert "pickled" in refusal("objects.npy")
    assert "unsupported type '<U1'" in refusal("text.npy")
    assert "no input named 'z'\nThe model's inputs are:\n  x  float32[2,3,4]" in refusal("other.npz")
    assert "short.npy: it is truncated" in refusal("short.npy")
    assert "Git LFS pointer" in refusal("lfs.npz")
    assert "absent.npy: cannot open" in refusal("x=absent.npy")
    assert "already given" in refusal("x.npy", "x=x.npy")
    assert "no data is given for 'x' (float32[2,3,4])" in refusal()


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_damaged_archives_never_give_other_numbers(tmp_path, save):
    identity(X)
    save("x.npz", x=X)
    whole, printed = (tmp_path / "x.npz").read_bytes(), run("x.npz").stdout
    noise = random.Random(0)
    for at in sample(range(len(whole)), 40):
        (tmp_path / "x.npz").write_bytes(whole[:at])
        assert "x.npz" in refusal("x.npz")
        (tmp_path / "x.npz").write_bytes(whole[:at] + noise.randbytes(1) + whole[at + 1 :])
        result = subprocess.run([INGOT, "run", "m.onnx", "--interpret", "x.npz"], capture_output=True, text=True)
        assert (result.returncode, result.stdout) in [(0, printed), (1, "")]


def test_saving_follows_a_link(tmp_path):
    identity(X)
    np.save("x.npy", X)
    (tmp_path / "real.npz").touch()
    (tmp_path / "out.npz").symlink_to("real.npz")
    assert_reads(X, "x.npy")
    assert (tmp_path / "out.npz").is_symlink()
