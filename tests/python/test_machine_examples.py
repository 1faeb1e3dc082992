import random
import runpy

import pytest
from support import ROOT
from toolchain import TOOLCHAINS

P256 = ROOT / "examples" / "p256"
COUNTER = ROOT / "examples" / "counter"
PRIME = 0xFFFFFFFF00000001000000000000000000000000FFFFFFFFFFFFFFFFFFFFFFFF


# Reads the words of two factors, and prints those of their product, until the input ends.
MULTIPLIER = r"""#include "p256.h"
#include <stdio.h>
int main(void) {
    for (unsigned long long factors[2 * WORDS], product[WORDS];;) {
        for (int i = 0; i < 2 * WORDS; i++)
            if (scanf("%llu", &factors[i]) != 1) return 0;
        MULTIPLY(product, factors, factors + WORDS);
        for (int i = 0; i < WORDS; i++) printf(i ? " %llu" : "%llu", product[i]);
        puts("");
    }
}
"""


def factors():
    """Pairs of numbers whose limbs are at their ends, where carries run furthest, and then random ones."""
    edges = [0, 1, 2, PRIME - 1, PRIME - 2, PRIME // 2, 2**256 % PRIME, 2**261 % PRIME]
    edges += [2**n - less for n in (29, 32, 64, 96, 128, 192, 224, 232, 255) for less in (0, 1)]
    rng = random.Random(0)
    return [(x, y) for x in edges for y in edges] + [(rng.randrange(PRIME), rng.randrange(PRIME)) for _ in range(2000)]


def pack(numbers, bits, count):
    return " ".join(str(number >> bits * i & (1 << bits) - 1) for i in range(count) for number in numbers)


@pytest.mark.parametrize(
    ("name", "function", "bits", "count", "lanes"),
    [("scalar", "p256_multiply", 64, 4, 1), ("vector", "p256_multiply_four", 29, 9, 4)],
)
@pytest.mark.parametrize("toolchain", TOOLCHAINS.values(), ids=TOOLCHAINS)
def test_p256_agrees_with_python(tmp_path, toolchain, name, function, bits, count, lanes):
    toolchain.build(P256 / f"{name}.ir", tmp_path / "p256.o")
    (tmp_path / "main.c").write_text(MULTIPLIER)
    pairs = factors()
    batches = [tuple(zip(*pairs[start : start + lanes], strict=True)) for start in range(0, len(pairs), lanes)]
    text = "".join(f"{pack(xs, bits, count)} {pack(ys, bits, count)}\n" for xs, ys in batches)
    macros = [f"-DMULTIPLY={function}", f"-DWORDS={count * lanes}"]
    printed = toolchain.link_and_run(tmp_path, *macros, tmp_path / "main.c", tmp_path / "p256.o", input=text)
    inverse = pow(2, -bits * count, PRIME)
    for (xs, ys), line in zip(batches, printed.splitlines(), strict=True):
        assert line == pack([x * y * inverse % PRIME for x, y in zip(xs, ys, strict=True)], bits, count), (xs, ys)


@pytest.mark.parametrize("name", ["scalar", "vector"])
def test_p256_is_what_its_generator_writes(name):
    assert runpy.run_path(str(P256 / "generate.py"))[name]() == (P256 / f"{name}.ir").read_text()


@pytest.mark.parametrize("toolchain", TOOLCHAINS.values(), ids=TOOLCHAINS)
def test_threads_lose_no_step_of_the_counter(tmp_path, toolchain):
    toolchain.build(COUNTER / "counter.ir", tmp_path / "counter.o")
    flags = ["-std=c11", "-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Werror", "-pthread", "-I", tmp_path]
    printed = toolchain.link_and_run(tmp_path, *flags, COUNTER / "main.c", tmp_path / "counter.o")
    assert printed == "add: 1000000\nswap: 1000000\nlock: 1000000\n"
