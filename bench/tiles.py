"""Compares the inner loops of contractions with gcc -O3's, as llvm-mca scores them, on the targets that are only
emulated. docs/performance.md gives the method."""

import argparse
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

ROOT = Path(__file__).resolve().parents[1]
LLVM_VERSION = 14
ITERATIONS = 120  # a multiple of the short periods that a pipeline settles into

# For each level, the core as llvm-mca names it and as gcc's -mtune does.
CORES = {
    "v8.0": ("cortex-a53", "cortex-a53"),
    "v8.2": ("cortex-a55", "cortex-a55"),
    "power8": ("pwr9", "power9"),
    "power9": ("pwr9", "power9"),
    "power10": ("pwr10", "power10"),
    "z13": ("z13", "z13"),
    "z14": ("z14", "z14"),
}
FMA_LANES = {
    r"fmla v\d+\.4s|xvmadd[am]sp |vfmasb ": 4,
    r"fmla v\d+\.2s": 2,
    r"fmla s|fmadds? |xsmadd[am]sp |wfmasb |maebr? ": 1,
}


@dataclass(frozen=True)
class Case:
    operator: str
    input_shape: tuple[int, ...]
    weight_shape: tuple[int, ...]


CASES = {
    "matmul": Case("MatMul", (240, 512), (512, 480)),
    "pointwise": Case("Conv", (1, 128, 28, 28), (192, 128, 1, 1)),
    "conv3x3": Case("Conv", (1, 64, 30, 30), (96, 64, 3, 3)),
    "matvec": Case("MatMul", (1, 512), (512, 960)),
}


@dataclass(frozen=True)
class Level:
    target: str
    name: str
    prefix: str  # of the GNU tools
    gcc_flag: str
    as_flag: str


@dataclass(frozen=True)
class Tile:
    rows: int
    vectors: int
    sets: int  # of accumulators, which take the steps of the sum in turn
    lanes: int
    row_stride: int  # in floats


def run(*command: str | Path, text: str = "") -> str:
    """Any message is a failure, since llvm-mca goes on without an instruction that it cannot read."""
    try:
        result = subprocess.run(command, input=text, capture_output=True, text=True)
    except FileNotFoundError:
        sys.exit(f"{command[0]} is not installed")
    if result.returncode or result.stderr:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{result.stderr}")
    return result.stdout


def read_levels() -> Iterator[Level]:
    for line in (ROOT / "tests" / "toolchains.txt").read_text().splitlines():
        if not line.startswith("#"):
            target, name, prefix, _, _, gcc_flag, as_flag = line.split()
            if name in CORES:
                yield Level(target, name, prefix, gcc_flag, as_flag)


def write_model(case: Case, path: Path) -> None:
    """The weights differ, since Ingot would keep only one of many equal ones."""
    weights = np.random.default_rng(0).standard_normal(case.weight_shape, np.float32)
    graph = helper.make_graph(
        [helper.make_node(case.operator, ["x", "w"], ["y"])],
        path.stem,
        [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, case.input_shape)],
        [helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, None)],
        [numpy_helper.from_array(weights, "w")],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), path)


def find_tile(ir: str) -> Tile:
    """Reads the tile from the first loop of multiply-adds in a kernel's IR. Those after it serve what is left over."""
    for label, parameters, body in re.findall(r"^(b\d+)\((.*)\):\n((?: .*\n)+)", ir, re.MULTILINE):
        fmas = re.findall(r": f32x?(\d*) = fma (%\w+), (%\w+), (%\w+)", body)
        if not fmas or f" {label}(" not in body:
            continue
        ops = {name: (op, rest) for name, op, rest in re.findall(r"(%\w+): \w+ = (\w+) (.*?)(?: from .*)?\n", body)}
        first_step = [(x, weight) for _, x, weight, total in fmas if f"{total}:" in parameters]
        inputs, weights = (list(dict.fromkeys(operands)) for operands in zip(*first_step, strict=True))
        sets = len(inputs) * len(weights) // len(first_step)
        rows = len(inputs) // sets
        row_bytes = offset_of(inputs[1], ops) - offset_of(inputs[0], ops) if rows > 1 else 0
        return Tile(rows, len(weights) // sets, sets, int(fmas[0][0] or 1), row_bytes // 4)
    sys.exit("the kernel has no loop of multiply-adds")


def offset_of(value: str, ops: dict[str, tuple[str, str]]) -> int:
    """How far from one of the loop's pointers a value was loaded."""
    if value not in ops:
        return 0
    op, rest = ops[value]
    return int(rest) if op == "const" else sum(offset_of(operand, ops) for operand in re.findall(r"%\w+", rest))


def tile_in_c(tile: Tile) -> Iterator[str]:
    """The inputs are rows of floats, and the weights an aligned panel that is packed in the order of its use."""
    rows, vectors, sets = range(tile.rows), range(tile.vectors), range(tile.sets)
    yield "typedef float Vector" + (f" __attribute__((vector_size({4 * tile.lanes})));" if tile.lanes > 1 else ";")
    yield "void tile(Vector *restrict y, const float *restrict x, const Vector *restrict w, long steps) {"
    for s in sets:
        for r in rows:
            yield "    Vector " + ", ".join(f"sum{s}_{r}_{v} = {{0}}" for v in vectors) + ";"
    yield f"    for (long k = 0; k < steps; k++, x += {tile.sets}, w += {tile.sets * tile.vectors}) {{"
    for s in sets:
        for r in rows:
            for v in vectors:
                yield f"        sum{s}_{r}_{v} += x[{r * tile.row_stride + s}] * w[{s * tile.vectors + v}];"
    yield "    }"
    for r in rows:
        for v in vectors:
            yield f"    y[{r * tile.vectors + v}] = " + " + ".join(f"sum{s}_{r}_{v}" for s in sets) + ";"
    yield "}\n"


def count_fmas(loop: list[str]) -> int:
    return sum(lanes for line in loop for pattern, lanes in FMA_LANES.items() if re.match(pattern, line))


def inner_loop(listing: Path, level: Level) -> list[str]:
    """The first loop of multiply-adds. It is assembled and read back, because llvm-mca gives two spellings of one
    instruction different costs, such as `vfma` and `vfmasb`."""
    code = listing.with_suffix(".o")
    run(f"{level.prefix}as", level.as_flag, listing, "-o", code)
    dump = run(f"llvm-objdump-{LLVM_VERSION}", "-d", "--no-show-raw-insn", f"--mcpu={CORES[level.name][0]}", code)
    lines = {int(at, 16): " ".join(line.split()) for at, line in re.findall(r"^ +(\w+):(.*)", dump, re.MULTILINE)}
    for end, line in lines.items():
        if branch := re.fullmatch(r"(.* )0x(\w+)( <.*>)?", line):
            loop = [text for at, text in lines.items() if int(branch[2], 16) <= at < end]
            if count_fmas(loop):
                return [*loop, f"{branch[1]}."]
    sys.exit(f"{listing.name} has no loop of multiply-adds on {level.name}")


def fmas_a_cycle(loop: list[str], level: Level) -> float:
    """Takes the difference of two runs, which leaves out filling and draining the pipeline."""
    command = [f"llvm-mca-{LLVM_VERSION}", f"-mtriple={level.prefix[:-1]}", f"-mcpu={CORES[level.name][0]}"]
    reports = (run(*command, f"-iterations={count * ITERATIONS}", text="\n".join(loop) + "\n") for count in (1, 2))
    short, long = (int(re.findall(r"Total Cycles: +(\d+)", report)[0]) for report in reports)
    return count_fmas(loop) * ITERATIONS / (long - short)


def compare(ingot: Path, model: Path, level: Level, show_loops: bool) -> float:
    """Prints a row of the table, and returns its ratio."""
    our_listing, their_listing = model.with_name("ingot.s"), model.with_name("gcc.s")
    flags = ["--target", level.target, "--cpu", level.name, "--no-winograd"]
    run(ingot, "build", model, *flags, "-o", our_listing)
    tile = find_tile(run(ingot, "opt", model, *flags, "--until", "generate-kernels", "--omit-weights"))
    source = "\n".join(tile_in_c(tile))
    gcc = [f"{level.prefix}gcc", "-O3", level.gcc_flag, f"-mtune={CORES[level.name][1]}", "-ffp-contract=fast"]
    run(*gcc, "-S", "-xc", "-", "-o", their_listing, text=source)
    loops = [inner_loop(listing, level) for listing in (our_listing, their_listing)]
    if any(count_fmas(loop) % (tile.rows * tile.vectors * tile.sets * tile.lanes) for loop in loops):
        sys.exit(f"{model.stem} on {level.name}: a loop does not hold whole steps of {tile}")
    ours, theirs = (fmas_a_cycle(loop, level) for loop in loops)
    shape = f"{tile.rows}x{tile.vectors}" + (f"x{tile.sets}" if tile.sets > 1 else "")
    print(f"{level.target + ':' + level.name:18}{model.stem:12}{shape:>8}{tile.lanes:8}", end="")
    print(f"{ours:10.2f}{theirs:10.2f}{ours / theirs:8.3f}{'  slower' if ours < theirs else ''}", flush=True)
    if show_loops:
        print(f"\n{source}")
        for name, loop in zip(("ingot", "gcc"), loops, strict=True):
            print(f"{name}, {len(loop)} instructions:", *loop, sep="\n    ", end="\n\n")
    return ours / theirs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help="some of: " + ", ".join(CASES))
    parser.add_argument("--ingot", type=Path, default=ROOT / "build" / "ingot")
    parser.add_argument("--target", metavar="TARGET[:LEVEL]", help="only this one")
    parser.add_argument("--loops", action="store_true", help="print the C and both loops")
    options = parser.parse_args()
    if unknown := [name for name in options.cases if name not in CASES]:
        parser.error(f"no case is named {unknown[0]}")
    known = {f"{level.target}:{level.name}": level for level in read_levels()}
    levels = [level for name, level in known.items() if options.target in (None, level.target, name)]
    if not levels:
        parser.error(f"{options.target} is none of: {', '.join(known)}")
    print(f"{'':46}{'FMAs a cycle':>20}")
    print(f"{'':30}{'tile':>8}{'lanes':>8}{'ingot':>10}{'gcc':>10}{'ratio':>8}")
    with tempfile.TemporaryDirectory() as folder:
        models = [Path(folder) / f"{name}.onnx" for name in options.cases]
        for model in models:
            write_model(CASES[model.stem], model)
        ratios = [compare(options.ingot.resolve(), model, level, options.loops) for level in levels for model in models]
    sys.exit(1 if min(ratios) < 1 else 0)


if __name__ == "__main__":
    main()
