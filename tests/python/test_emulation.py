"""`ingot run --target` for another machine, which runs the code under qemu-user."""

import shutil

import numpy as np
import onnx
import pytest
from support import assert_close, ingot, make_model, node, run_model, run_onnxruntime
from toolchain import TOOLCHAINS

FOREIGN = {name: toolchain for name, toolchain in TOOLCHAINS.items() if toolchain.emulator}


@pytest.fixture(params=FOREIGN.values(), ids=list(FOREIGN))
def flags(request):
    if not shutil.which(request.param.emulator[0]):
        pytest.skip("qemu-user is not installed")
    return request.param.flags


def normal(*shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def test_a_network_agrees_and_strict_has_the_hosts_bits(flags):
    nodes = [
        node("Conv", "x w", "c", pads=[1] * 4),
        node("Relu", "c", "r"),
        node("MaxPool", "r", "p", kernel_shape=[2, 2], strides=[2, 2]),
        node("Flatten", "p", "f"),
        node("MatMul", "f v", "m"),
        node("Softmax", "m"),
    ]
    inputs = {"x": normal(2, 3, 10, 10)}
    model = make_model(nodes, inputs, {"w": normal(12, 3, 3, 3), "v": normal(300, 21) / 50})
    assert_close(run_model(model, inputs, *flags, "--threads", 2), run_onnxruntime(model, inputs))
    there, here = (run_model(model, inputs, "--fp", "strict", *more)["y"] for more in (flags, ()))
    assert there.tobytes() == here.tobytes()


@pytest.mark.parametrize("kind", [np.uint8, np.int8])
def test_products_of_bytes_are_exact(flags, kind, tmp_path):
    generator, limits = np.random.default_rng(0), np.iinfo(kind)
    x = generator.integers(limits.min, limits.max, (9, 76), kind, endpoint=True)
    w = generator.integers(-128, 127, (76, 21), np.int8, endpoint=True)
    x[0], x[1], w[:, 0], w[:, 1] = limits.min, limits.max, -128, 127
    model = make_model([node("MatMulInteger", "x w xz wz")], {"x": x}, {"w": w, "xz": kind(3), "wz": np.int8(2)})
    expected = (x.astype(np.int32) - 3) @ (w.astype(np.int32) - 2)
    np.testing.assert_array_equal(run_model(model, {"x": x}, *flags)["y"], expected)
    onnx.save(model, tmp_path / "model.onnx")
    ingot("build", "model.onnx", *flags, "-o", "model.s", cwd=tmp_path)
    listing = (tmp_path / "model.s").read_text()
    assert (".4b[3]" in listing) == ("\tsdot " in listing) == ("v8.2" in flags)


def test_every_width_keeps_its_byte_order(flags):
    inputs = {name: np.arange(1, 6).astype(name) for name in ("uint8", "int16", "float16", "int32", "int64", "float64")}
    nodes = [node("Add", [name, name], f"twice_{name}") for name in inputs]
    model = make_model(nodes, inputs, outputs=[f"twice_{name}" for name in inputs])
    assert_close(run_model(model, inputs, *flags), {f"twice_{name}": x + x for name, x in inputs.items()})


def test_state_is_kept_and_outputs_are_compared(flags, tmp_path):
    x = np.float32([1, 2, 3])
    model = make_model([node("Add", "x sum", "next"), node("Neg", "next")], {"x": x, "sum": x}, outputs=["y", "next"])
    onnx.save(model, tmp_path / "m.onnx")
    np.savez(tmp_path / "y.npz", y=-4 * x)
    words = ["run", tmp_path / "m.onnx", "x=1,2,3", *flags, "--state", "sum=next", "--expect", tmp_path / "y.npz"]
    assert "agrees" in ingot(*words, "--repeat", 4).stdout
    assert "differs" in ingot(*words, "--repeat", 3, status=1).stderr


def test_a_status_comes_back(flags, tmp_path):
    onnx.save(make_model([node("Gather", "t i")], {"i": np.int64([0])}, {"t": normal(3)}), tmp_path / "m.onnx")
    assert "out of range" in ingot("run", tmp_path / "m.onnx", "i=7", *flags, status=1).stderr


def test_functions_of_ir_text(flags, tmp_path):
    path = tmp_path / "f.ir"
    path.write_text("export function @main(%p: ptr) -> i32 {\n%x: i32 = load %p\nreturn %x\n}\n")
    assert "stopped before the code returned" in ingot("run", path, 8, *flags, status=1, cwd=tmp_path).stderr
    path.write_text(
        "data @d = i32 (5)\nexport function @main(%y: i32) -> i32 {\n"
        "%p = address @d\n%x: i32 = load %p\n%z = sub %x, %y\nreturn %z\n}\n"
    )
    for more in ([], ["--interpret"]):
        assert ingot("run", path, 300, *flags, *more).stdout == "result = -295\n"
    path.write_text("extern function @abort()\nexport function @main() {\ncall @abort()\nreturn\n}\n")
    assert "'abort' is not defined under emulation" in ingot("run", path, *flags, status=1).stderr


def test_without_the_emulator(flags, tmp_path):
    onnx.save(make_model([node("Neg", "x")], {"x": normal(1)}), tmp_path / "m.onnx")
    bare = {"env": {"PATH": str(tmp_path)}}
    assert "qemu-user" in ingot("run", tmp_path / "m.onnx", "x=1", *flags, status=1, **bare).stderr
    assert "It compiles" in ingot("info", tmp_path / "m.onnx", *flags, **bare).stdout
    assert "cannot run code" in ingot("bench", tmp_path / "m.onnx", *flags, status=1).stderr
