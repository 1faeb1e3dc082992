import numpy as np
import onnx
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


def test_the_c_program_learns_a_writer_and_remembers(tmp_path):
    ingot("build", MODEL, "--train", "adam", "-o", tmp_path / "digits.o")
    flags = ["-std=c11", "-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Werror", "-I", tmp_path]
    for name in ("fine_tune", "classify"):
        command("cc", *flags, EXAMPLE / f"{name}.c", tmp_path / "digits.o", "-o", tmp_path / name)
    assert "This is a 3 " in command(tmp_path / "classify").stdout

    def scores():
        lines = command(tmp_path / "fine_tune", tmp_path / "writer").stdout.splitlines()
        return [[float(word) for word in line.split()[3::3]] for line in lines]

    before, after = scores()
    assert min(before) < 0.5 and min(after) > 0.9
    assert scores()[0] == after


def test_training_from_random_weights_reaches_97_percent(tmp_path):
    random = np.random.default_rng(0)
    shapes = {"filters": (16, 1, 3, 3), "filter_bias": 16, "dense": (256, 10), "dense_bias": 10}
    np.savez(tmp_path / "random.npz", **{name: random.normal(0, 0.1, shape) for name, shape in shapes.items()})
    flags = ["--weights", "random.npz", "--held-out", EXAMPLE / "held_out.npz", "--epochs", 40]
    flags += ["--learning-rate", 0.003]
    report = ingot("train", MODEL, EXAMPLE / "training.npz", *flags, cwd=tmp_path).stdout

    trained, weights = onnx.load(MODEL), np.load(tmp_path / "weights.npz")
    for weight in trained.graph.initializer:
        if weight.name in shapes:
            weight.CopyFrom(onnx.numpy_helper.from_array(weights[weight.name], weight.name))
    held_out = np.load(EXAMPLE / "held_out.npz")
    images = held_out["image"].astype(np.float32)
    guesses = [run_onnxruntime(trained, {"image": image[None]})["scores"].argmax() for image in images]
    accuracy = np.mean(guesses == held_out["digit"])
    assert accuracy >= 0.97
    assert report.splitlines()[-2].endswith(f"accuracy {accuracy:.2%}")
