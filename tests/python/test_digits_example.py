import numpy as np
import pytest
from support import ROOT, assert_close, command, ingot, run_model, run_onnxruntime

EXAMPLE = ROOT / "examples" / "digits"
MODEL = EXAMPLE / "digits.onnx"


def test_it_agrees_with_onnxruntime():
    inputs = {"image": np.random.default_rng(0).random((1, 1, 8, 8), np.float32)}
    assert_close(run_model(MODEL, inputs), run_onnxruntime(MODEL, inputs))


def test_the_c_program_reads_a_three(tmp_path):
    ingot("build", MODEL, "-o", tmp_path / "digits.o")
    flags = ["-std=c11", "-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Werror", "-I", tmp_path]
    command("cc", *flags, EXAMPLE / "classify.c", tmp_path / "digits.o", "-o", tmp_path / "classify")
    assert "This is a 3 " in command(tmp_path / "classify").stdout


def linked_contents(folder, name):
    """The symbols, instructions and constants of an object once it is linked. Assemblers differ in how they pad."""
    command("ld", "-e", "digits_run", name, "-o", "linked", cwd=folder)
    code = command("objdump", "-d", "--insn-width=16", "linked", cwd=folder).stdout.splitlines()
    return (
        command("nm", "--print-size", "linked", cwd=folder).stdout,
        [line for line in code if "nop" not in line and "xchg   %ax,%ax" not in line],
        command("objdump", "-s", "-j", ".rodata", "linked", cwd=folder).stdout,
    )


@pytest.mark.parametrize("mode", ["fast", "strict"])
def test_the_listing_assembles_to_the_object(tmp_path, mode):
    for name in ("digits.o", "digits.s"):
        ingot("build", MODEL, "-o", tmp_path / name, "--fp", mode)
    command("as", "--fatal-warnings", "digits.s", "-o", "assembled.o", cwd=tmp_path)
    assert linked_contents(tmp_path, "assembled.o") == linked_contents(tmp_path, "digits.o")
