"""Compares Ingot with gcc -O2 on the programs in bench/scalar. docs/performance.md gives the method."""

import argparse
import ctypes
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

SOURCES = Path(__file__).resolve().parent / "scalar"
SIZES = {
    "quicksort": 300_000,
    "sha256": 60_000,
    "nbody": 200_000,
    "hash_table": 1_500_000,
    "interpreter": 8_000,
    "lz77": 1_000_000,
}
MEMORY_BYTES = 1 << 23
GCC_LEVELS = {"v3": "x86-64-v3", "v1": "x86-64"}

Command = Sequence[str | Path]


def run(command: Command) -> None:
    """Spawns directly, since `subprocess` would add a good part of the time that Ingot takes."""
    words = [str(word) for word in command]
    _, status = os.waitpid(os.posix_spawnp(words[0], words, {"PATH": os.environ["PATH"]}), 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), words)


def best_times(jobs: Sequence[Callable[[], object]], rounds: int) -> list[float]:
    """The shortest time of each job, in milliseconds. They take turns, so that a busy spell slows them all."""
    best = [float("inf")] * len(jobs)
    for _ in range(rounds):
        for index, job in enumerate(jobs):
            start = time.perf_counter()
            job()
            best[index] = min(best[index], 1000 * (time.perf_counter() - start))
    return best


def compile_commands(ingot: Path, name: str, cpu: str, folder: Path) -> list[Command]:
    """Ingot's and gcc's. Each ends with its object."""
    gcc = ["gcc", "-O2", f"-march={GCC_LEVELS[cpu]}", "-ffp-contract=off", "-fno-math-errno", "-c"]
    return [
        [ingot, "build", SOURCES / f"{name}.ir", "--cpu", cpu, "--fp", "strict", "-o", folder / f"{name}.o"],
        [*gcc, SOURCES / f"{name}.c", "-o", folder / f"{name}_gcc.o"],
    ]


def build_and_load(command: Command, size: int) -> Callable[[], int]:
    run(command)
    library = Path(command[-1]).with_suffix(".so")
    run(["gcc", "-shared", command[-1], "-o", library])
    function = ctypes.CDLL(str(library)).benchmark
    function.restype = ctypes.c_uint64
    return partial(function, ctypes.create_string_buffer(MEMORY_BYTES), ctypes.c_size_t(size))


def compare_programs(ingot: Path, names: Sequence[str], cpu: str, rounds: int, folder: Path) -> None:
    print(f"{'':16}{'run, ms':>20}{'':8}{'compile, ms':>20}")
    print(f"{'':16}{'ingot':>10}{'gcc':>10}{'speed':>8}{'ingot':>10}{'gcc':>10}{'speed':>8}")
    run_ratios, compile_ratios = [], []
    for name in names:
        commands = compile_commands(ingot, name, cpu, folder)
        programs = [build_and_load(command, SIZES[name]) for command in commands]
        result, expected = (program() for program in programs)
        if result != expected:
            sys.exit(f"{name}: Ingot's code gives {result:#x}, and gcc's {expected:#x}")
        ours, theirs = best_times(programs, rounds)
        our_build, their_build = best_times([partial(run, command) for command in commands], rounds)
        run_ratios.append(theirs / ours)
        compile_ratios.append(their_build / our_build)
        print(f"{name:16}{ours:10.2f}{theirs:10.2f}{run_ratios[-1]:8.2f}", end="")
        print(f"{our_build:10.2f}{their_build:10.2f}{compile_ratios[-1]:8.1f}")
    mean = statistics.geometric_mean
    print(f"{'geometric mean':16}{mean(run_ratios):28.2f}{mean(compile_ratios):28.1f}")


# Each shape gives the body of a function of `%memory` and `%x0`, of about `count` instructions.


def straight_line(count: int) -> Iterator[str]:
    for i in range(count // 5):
        yield f"%at{i} = add %memory, {8 * i}\n%y{i}: u64 = load %at{i}\n%z{i} = mul %x{i}, %y{i}"
        yield f"%x{i + 1} = xor %z{i}, {i}\nstore %at{i}, %z{i}"
    yield f"return %x{count // 5}"


def many_blocks(count: int) -> Iterator[str]:
    yield "%variable = slot [8, 8]\nstore %variable, %x0"
    for i in range(count // 8):
        yield f"%y{i}: u64 = load %variable\n%bit{i} = and %y{i}, {i + 1}\n%set{i} = ne %bit{i}, 0"
        yield f"branch %set{i}, then{i}, join{i}\nthen{i}:\n%z{i} = mul %y{i}, %x0"
        yield f"store %variable, %z{i}\nstore %memory, %z{i}\njump join{i}\njoin{i}:"
    yield "%result: u64 = load %variable\nreturn %result"


def many_loops(count: int) -> Iterator[str]:
    for i in range(count // 9):
        yield f"jump loop{i}(%memory, %x{i})\nloop{i}(%at{i}: ptr, %x{i + 1}: u64):\n%y{i}: u64 = load %at{i}"
        yield f"%more{i} = lt %y{i}, %x{i + 1}\nbranch %more{i}, body{i}, after{i}\nbody{i}:"
        yield f"%scale{i} = add %x0, {i}\n%z{i} = mul %y{i}, %scale{i}\n%sum{i} = add %x{i + 1}, %z{i}"
        yield f"%next{i} = add %at{i}, 8\njump loop{i}(%next{i}, %sum{i})\nafter{i}:"
    yield f"return %x{count // 9}"


def high_pressure(count: int) -> Iterator[str]:
    """Every loaded value is live at once."""
    for i in range(count // 4):
        yield f"%at{i} = add %memory, {8 * i}\n%y{i}: u64 = load %at{i}"
    yield "%elsewhere: ptr = convert %x0\nstore %elsewhere, %x0"
    for i in range(count // 4):
        yield f"%z{i} = mul %x{i}, %y{i}\n%x{i + 1} = xor %z{i}, %y{count // 4 - 1 - i}"
    yield f"return %x{count // 4}"


SHAPES = [straight_line, many_blocks, many_loops, high_pressure]


def write_function(path: Path, body: Iterator[str]) -> None:
    path.write_text("\n".join(["export function @large(%memory: ptr, %x0: u64) -> u64 {", *body, "}\n"]))


def compare_sizes(ingot: Path, count: int, cpu: str, rounds: int, folder: Path) -> None:
    print(f"\n{'compile, ms':16}{count:10}{10 * count:10}{'growth':>8}")
    for shape in SHAPES:
        jobs = []
        for size in (count, 10 * count):
            source = folder / f"{shape.__name__}_{size}.ir"
            write_function(source, shape(size))
            jobs.append(partial(run, [ingot, "build", source, "--cpu", cpu, "-o", folder / "large.o"]))
        small, large = best_times(jobs, rounds)
        print(f"{shape.__name__:16}{small:10.2f}{large:10.2f}{large / small:8.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="*", default=list(SIZES), help="some of: " + ", ".join(SIZES))
    parser.add_argument("--ingot", type=Path, default=SOURCES.parents[1] / "build" / "ingot")
    parser.add_argument("--cpu", choices=GCC_LEVELS, default="v3")
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--instructions", type=int, default=5000, help="in the smaller function; 0 skips growth")
    options = parser.parse_args()
    if unknown := [name for name in options.programs if name not in SIZES]:
        parser.error(f"no program is named {unknown[0]}")
    ingot = options.ingot.resolve()
    with tempfile.TemporaryDirectory() as folder:
        compare_programs(ingot, options.programs, options.cpu, options.rounds, Path(folder))
        if options.instructions:
            compare_sizes(ingot, options.instructions, options.cpu, options.rounds, Path(folder))


if __name__ == "__main__":
    main()
