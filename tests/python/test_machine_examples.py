import ctypes
import random
import runpy

import pytest
from support import ROOT, command, ingot

P256 = ROOT / "examples" / "p256"
COUNTER = ROOT / "examples" / "counter"
PRIME = 0xFFFFFFFF00000001000000000000000000000000FFFFFFFFFFFFFFFFFFFFFFFF


def load(folder, name):
    ingot("build", P256 / f"{name}.ir", "-o", folder / f"{name}.o")
    command("cc", "-shared", folder / f"{name}.o", "-o", folder / f"{name}.so")
    return ctypes.CDLL(str(folder / f"{name}.so"))


def factors():
    """Pairs of numbers whose limbs are at their ends, where carries run furthest, and then random ones."""
    edges = [0, 1, 2, PRIME - 1, PRIME - 2, PRIME // 2, 2**256 % PRIME, 2**261 % PRIME]
    edges += [2**n - less for n in (29, 32, 64, 96, 128, 192, 224, 232, 255) for less in (0, 1)]
    rng = random.Random(0)
    return [(x, y) for x in edges for y in edges] + [(rng.randrange(PRIME), rng.randrange(PRIME)) for _ in range(2000)]


def pack(numbers, bits, count):
    words = [number >> bits * i & (1 << bits) - 1 for i in range(count) for number in numbers]
    return (ctypes.c_uint64 * len(words))(*words)


@pytest.mark.parametrize(
    ("name", "function", "bits", "count", "lanes"),
    [("scalar", "p256_multiply", 64, 4, 1), ("vector", "p256_multiply_four", 29, 9, 4)],
)
def test_p256_agrees_with_python(tmp_path, name, function, bits, count, lanes):
    multiply = getattr(load(tmp_path, name), function)
    inverse = pow(2, -bits * count, PRIME)
    pairs = factors()
    for start in range(0, len(pairs), lanes):
        xs, ys = zip(*pairs[start : start + lanes], strict=True)
        result = pack([0] * lanes, bits, count)
        multiply(result, pack(xs, bits, count), pack(ys, bits, count))
        expected = [x * y * inverse % PRIME for x, y in zip(xs, ys, strict=True)]
        assert list(result) == list(pack(expected, bits, count)), (xs, ys)


@pytest.mark.parametrize("name", ["scalar", "vector"])
def test_p256_is_what_its_generator_writes(name):
    assert runpy.run_path(str(P256 / "generate.py"))[name]() == (P256 / f"{name}.ir").read_text()


def test_threads_lose_no_step_of_the_counter(tmp_path):
    ingot("build", COUNTER / "counter.ir", "-o", tmp_path / "counter.o")
    flags = ["-std=c11", "-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Werror", "-pthread", "-I", tmp_path]
    command("cc", *flags, COUNTER / "main.c", tmp_path / "counter.o", "-o", tmp_path / "counter")
    assert command(tmp_path / "counter").stdout == "add: 1000000\nswap: 1000000\nlock: 1000000\n"
