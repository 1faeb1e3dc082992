"""The programs of bench/scalar give the same results as their C."""

import hashlib
import sys

import pytest
from support import INGOT, ROOT, ingot

sys.path.insert(0, str(ROOT / "bench"))
import scalar


def results(name, size, folder):
    return [scalar.build_and_load(command, size)() for command in scalar.compile_commands(INGOT, name, "v3", folder)]


@pytest.mark.parametrize("name", scalar.SIZES)
def test_agrees_with_c(name, tmp_path):
    ours, theirs = results(name, scalar.SIZES[name] // 20, tmp_path)
    assert ours == theirs != 0


def test_sha256_agrees_with_hashlib(tmp_path):
    message = bytes((i ^ i >> 8) & 255 for i in range(64 * 7 - 9))
    assert results("sha256", 7, tmp_path) == [int(hashlib.sha256(message).hexdigest()[:16], 16)] * 2


def test_bytecode_counts_collatz_steps(tmp_path):
    assert results("interpreter", 7, tmp_path) == [0 + 1 + 7 + 2 + 5 + 8 + 16] * 2


@pytest.mark.parametrize("shape", scalar.SHAPES)
def test_large_functions_compile(shape, tmp_path):
    scalar.write_function(tmp_path / "large.ir", shape(2000))
    ingot("build", tmp_path / "large.ir", "-o", tmp_path / "large.o")
    assert (tmp_path / "large.o").stat().st_size > 2000
