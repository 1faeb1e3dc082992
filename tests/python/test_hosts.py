"""Ingot itself, built for other machines and run under qemu-user: it writes the objects that it writes here, and
compiles in memory there."""

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from support import FULL, ROOT, command, ingot, make_model, node, run_onnxruntime
from toolchain import KNOWN, TOOLCHAINS

LEVELS = ("s390x-z14", "arm64-v8.2", "ppc64le-power10", "riscv64-rv64gcv") if FULL else ("s390x-z14",)
HOSTS = [name for name in LEVELS if name in TOOLCHAINS and TOOLCHAINS[name].emulator]


def network():
    """Weights of several widths, and what is computed from them at compile time: folds, Winograd's and Fourier's
    transforms, and packing."""
    random = np.random.default_rng(0)
    shapes = {"w": (32, 32, 3, 3), "scale": 32, "bias": 32, "mean": 32, "angle": (32, 16), "half": 16}
    weights = {name: random.standard_normal(shape, np.float32) / 8 for name, shape in shapes.items()}
    weights |= {
        "half": weights["half"].astype(np.float16),
        "variance": random.random(32, np.float32) + 0.5,
        "bytes": random.integers(-128, 128, (16, 16), np.int8),
        "step": np.float32(0.01),
        "order": random.permutation(16),
        "signal": np.int64([1, 16, 1]),
    }
    nodes = [
        node("Conv", "x w", "c", pads=[1] * 4),
        node("BatchNormalization", "c scale bias mean variance", "n"),
        node("Relu", "n", "r"),
        node("ReduceMean", "r", "p", axes=[2, 3], keepdims=0),
        node("Sin", "angle", "v"),
        node("Cast", "half", "b", to=onnx.TensorProto.FLOAT),
        node("Gemm", "p v b", "g"),
        node("DequantizeLinear", "bytes step", "d"),
        node("MatMul", "g d", "m"),
        node("Gather", "m order", "o", axis=1),
        node("Tanh", "o", "t"),
        node("Reshape", "t signal", "s"),
        node("DFT", "s"),
    ]
    inputs = {"x": random.standard_normal((1, 32, 16, 16), np.float32)}
    return make_model(nodes, inputs, weights), inputs


def build_for(toolchain, folder):
    """The words that start Ingot on that machine."""
    compiler = toolchain.compiler[0]
    settings = {
        "CMAKE_SYSTEM_NAME": "Linux",
        "CMAKE_SYSTEM_PROCESSOR": compiler.split("-")[0],
        "CMAKE_C_COMPILER": compiler,
        "CMAKE_CROSSCOMPILING_EMULATOR": ";".join(toolchain.emulator),
        "CMAKE_BUILD_TYPE": "Release" if FULL else "Plain",
        "INGOT_ZLIB": "OFF",
    }
    command("cmake", "-G", "Ninja", "-S", ROOT, "-B", folder, *(f"-D{key}={value}" for key, value in settings.items()))
    command("cmake", "--build", folder, "--target", "ingot", timeout=1800)
    return (*toolchain.emulator, folder / "ingot")


@pytest.mark.parametrize("host", HOSTS)
def test_another_host_writes_the_same_objects_and_runs_its_own(host, tmp_path):
    there = build_for(TOOLCHAINS[host], tmp_path / "build")
    model, inputs = network()
    onnx.save(model, tmp_path / "m.onnx")
    for side in ("here", "there"):
        (tmp_path / side).mkdir()
    sources = [(tmp_path / "m.onnx", "--fp", mode) for mode in ("fast", "strict")]
    for source in [*sources, (ROOT / "examples" / "p256" / "scalar.ir",)]:
        for toolchain in KNOWN:
            words = ("build", *source, *toolchain.flags, "-o", "m.o")
            ingot(*words, cwd=tmp_path / "here")
            command(*there, *words, cwd=tmp_path / "there")
            for name in ("m.o", "m.h"):
                assert (tmp_path / "there" / name).read_bytes() == (tmp_path / "here" / name).read_bytes(), words

    np.save(tmp_path / "x.npy", inputs["x"])
    expected = numpy_helper.from_array(run_onnxruntime(model, inputs)["y"], "y")
    onnx.save_tensor(expected, tmp_path / "here" / "output_0.pb")
    for threads in (1, 2):
        run = command(*there, "run", "m.onnx", "x.npy", "--expect", "here", "--threads", threads, cwd=tmp_path)
        assert "agrees" in run.stdout
    for toolchain in KNOWN:
        if toolchain.compiler[0] == TOOLCHAINS[host].compiler[0]:
            words = ("run", ROOT / "tests" / "ir" / "version-1.ir", "--function", "external", *toolchain.flags[2:])
            assert command(*there, *words).stdout == ingot(*words[:4]).stdout
    np.savez(tmp_path / "x.npz", **inputs)
    assert "without zlib" in command(*there, "run", "m.onnx", "x.npz", cwd=tmp_path, status=1).stderr


@pytest.mark.parametrize("mode", ["fast", "strict"])
@pytest.mark.parametrize("toolchain", TOOLCHAINS.values(), ids=list(TOOLCHAINS))
def test_a_models_listing_keeps_to_its_level(toolchain, mode, tmp_path):
    onnx.save(network()[0], tmp_path / "m.onnx")
    ingot("build", "m.onnx", *toolchain.flags, "--fp", mode, "-o", "m.s", cwd=tmp_path)
    command(*toolchain.assembler, "--fatal-warnings", "m.s", "-o", "m.o", cwd=tmp_path)
