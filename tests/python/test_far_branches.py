"""Conditional branches over more code than their short forms reach, in objects and in listings."""

import random

import pytest
from toolchain import TOOLCHAINS

# How many steps that takes, and how a listing steps over the long jump.
REACHES = {
    "arm64-v8.0": (45000, ".+8\n"),
    "s390x-z14": (5000, ".+12\n"),
    "ppc64le-power10": (2000, ".+8\n"),
    "riscv64-rv64gc": (80000, ".+12\n"),
    "riscv64-rv64gcv": (2000, ".+8\n"),
}

MAIN = """
#include <stdint.h>
#include <stdio.h>
uint64_t scramble(uint64_t x, uint64_t rounds);
int main(void) {
    for (uint64_t rounds = 0; rounds < 3; rounds++) printf("%llu\\n", (unsigned long long)scramble(1, rounds));
}
"""


def write_program(factors):
    """One branch skips the loop, and another closes it."""
    yield "export function @scramble(%start: u64, %rounds: u64) -> u64 {"
    yield "%zero: u64 = const 0\n%one: u64 = const 1\n%none = eq %rounds, %zero"
    yield "branch %none, done(%start), loop(%start, %zero)\nloop(%x0: u64, %round: u64):"
    for i, factor in enumerate(factors):
        yield f"%c{i}: u64 = const {factor}\n%y{i} = mul %x{i}, %c{i}\n%x{i + 1} = xor %y{i}, %round"
    yield "%next = add %round, %one\n%more = ne %next, %rounds"
    yield f"branch %more, loop(%x{len(factors)}, %next), done(%x{len(factors)})"
    yield "done(%result: u64):\nreturn %result\n}\n"


@pytest.mark.parametrize("name", [name for name in TOOLCHAINS if name in REACHES])
def test_branches_reach_far(name, tmp_path):
    steps, skip = REACHES[name]
    toolchain, generator = TOOLCHAINS[name], random.Random(0)
    factors = [generator.getrandbits(64) | 1 for _ in range(steps)]
    (tmp_path / "far.ir").write_text("\n".join(write_program(factors)))
    (tmp_path / "main.c").write_text(MAIN)
    expected = [1]
    for turn in range(2):
        x = expected[-1]
        for factor in factors:
            x = x * factor % 2**64 ^ turn
        expected.append(x)
    for output in (tmp_path / "far.o", tmp_path / "far.s"):
        toolchain.build(tmp_path / "far.ir", output)
        assert toolchain.link_and_run(tmp_path, tmp_path / "main.c", output).split() == list(map(str, expected))
    assert (tmp_path / "far.s").read_text().count(skip)
