"""The Python distribution, installed outside the checkout. tests/package has the tests of what it does."""

import shutil
import sys

import pytest
from support import FULL, ROOT, command

pytestmark = pytest.mark.skipif(not FULL, reason="each builds the whole compiler, and downloads NumPy")

PROGRAM = """
import ingot, numpy, pathlib
assert (pathlib.Path(ingot.__file__).parent / "py.typed").exists()
image = numpy.linspace(0, 1, 64, dtype="float32").reshape(1, 1, 8, 8)
numpy.save("image.npy", image)
numpy.savez("scores.npz", scores=ingot.load("digits.onnx")(image))
"""


def install_and_run(requirement, folder):
    command(sys.executable, "-m", "venv", folder / "venv")
    programs = folder / "venv" / "bin"
    command(programs / "pip", "install", requirement, timeout=3000)
    shutil.copy(ROOT / "examples/digits/digits.onnx", folder)
    command(programs / "python", "-I", "-c", PROGRAM, cwd=folder)
    command(programs / "ingot", "run", "digits.onnx", "image.npy", "--expect", "scores.npz", cwd=folder)


def test_a_wheel(tmp_path):
    command(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT, timeout=3000)
    (wheel,) = tmp_path.glob("ingot_compiler-*-cp311-abi3-*.whl")
    install_and_run(wheel, tmp_path)


def test_from_git(tmp_path):
    install_and_run(f"git+{ROOT.as_uri()}", tmp_path)
