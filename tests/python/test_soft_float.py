"""`--soft-float`: the bits of the hardware, from objects that have none of its instructions."""

import itertools
import re
import shutil

import numpy as np
import onnx
import pytest
from support import FULL, ROOT, command, ingot, make_model, node, run_model
from toolchain import TOOLCHAINS

each_toolchain = pytest.mark.parametrize("toolchain", TOOLCHAINS.values(), ids=TOOLCHAINS)

# Of each format: its width, and the bits of its fraction.
FORMATS = {"f16": (16, 10), "bf16": (16, 7), "f32": (32, 23), "f64": (64, 52)}
INTEGERS = [f"{sign}{bits}" for sign in "iu" for bits in (8, 16, 32, 64)]
UNARY = ["neg", "abs", "sqrt", "floor", "ceil", "trunc", "round"]
BINARY = ["add", "sub", "mul", "div", "min", "max"]
COMPARISONS = ["eq", "ne", "lt", "le"]


def operations(kind):
    """(name, op, operands, result). `%x`, `%y` and `%z` are floats, `%n` is an i64, and the others are made of that."""
    rows = [(op, op, "%x", kind) for op in UNARY] + [(op, op, "%x, %y", kind) for op in BINARY]
    rows += [("fma", "fma", "%x, %y, %z", kind)] * (kind in ("f32", "f64"))
    rows += [(op, op, "%x, %y", "bool") for op in COMPARISONS] + [("is_number", "eq", "%x, %x", "bool")]
    rows += [(f"to_{other}", "convert", "%x", other) for other in ["bool", *INTEGERS, *FORMATS] if other != kind]
    return rows + [(f"from_{other}", "convert", f"%n_{other}", kind) for other in ["bool", *INTEGERS]]


def as_bits(kind):
    return f"u{FORMATS[kind][0]}" if kind in FORMATS else kind


def write_graph(path, kind, count):
    """Floats come and go as their bits."""
    rows, shape = operations(kind), f"[{count}]"
    lines = [f"%{name}: {kind}{shape} = bitcast %{name}_bits" for name in "xyz"]
    lines += [f"%n_{other}: {other}{shape} = convert %n" for other in ["bool", *INTEGERS]]
    for name, op, operands, result in rows:
        lines += [f"%{name}_value: {result}{shape} = {op} {operands}"]
        lines += [f"%{name}: {as_bits(result)}{shape} = {'bitcast' if result in FORMATS else 'convert'} %{name}_value"]
    inputs = "".join(f"%{name}_bits: {as_bits(kind)}{shape}, " for name in "xyz") + f"%n: i64{shape}"
    outputs = ", ".join(f"{name}: {as_bits(result)}{shape}" for name, _, _, result in rows)
    lines += ["return " + ", ".join(f"%{row[0]}" for row in rows)]
    path.write_text(f"export function @main({inputs}) -> ({outputs}) {{\n" + "\n".join(lines) + "\n}\n")
    return path


def edge_operands(kind):
    """All pairs of many edges, and all triples of a few."""
    width, fraction = FORMATS[kind]
    top, unit = (1 << width - 1 - fraction) - 1, 1 << fraction
    bias = top // 2
    fields = {0, 1, 2, 31, 32, bias - 1, bias, bias + 1, bias + fraction - 1, bias + fraction, top - 2, top - 1, top}
    fields |= {bias + power for power in (-150, -127, -25, -15, 7, 8, 15, 16, 31, 32, 63, 64, 127)}
    many = [field * unit + tail for field in fields if 0 <= field <= top for tail in (0, 1, unit // 2, unit - 1)]
    few = [0, 1, unit, bias * unit, bias * unit + 1, top * unit - 1, top * unit, top * unit + 1]
    many, few = ([size | sign << width - 1 for size in sizes for sign in (0, 1)] for sizes in (many, few))
    triples = [(x, y, x ^ 1 << width - 1) for x in many for y in many] + list(itertools.product(few, repeat=3))
    # Powers of two, the ties above them, and the neighbours of both.
    ties = [(1 << high) + (odd << low) for high in range(64) for low in range(high + 1) for odd in (1, 3)]
    integers = [sign * (tie + step) % 2**64 for tie in [0, *ties] for step in (-1, 0, 1) for sign in (1, -1)]
    return *np.array(triples, np.uint64).T, np.resize(np.array(integers, np.uint64), len(triples))


def random_operands(kind, count, seed):
    rng = np.random.default_rng(seed)
    width, fraction = FORMATS[kind]
    top = (1 << width - 1 - fraction) - 1
    bias = top // 2

    def between(low, high):
        return rng.integers(low, high, count, endpoint=True)

    def one_of(*choices):
        return np.choose(between(0, len(choices) - 1), choices)

    def digits(bits):
        """Short ones make ties and exact results, and runs of ones make long carries."""
        noise = rng.integers(0, 2**bits, count, np.uint64)
        low, high = ((np.uint64(1) << between(0, bits - 1).astype(np.uint64)) - np.uint64(1) for _ in range(2))
        return one_of(noise, noise, noise & ~low, noise | low, noise & low, low ^ high)

    def number(field):
        head = between(0, 1) * (top + 1) + np.clip(field, 0, top)
        return head.astype(np.uint64) << np.uint64(fraction) | digits(fraction)

    def near(bits):
        step = between(-3, 3).astype(np.uint64) << one_of(0, between(0, fraction)).astype(np.uint64)
        return bits + step ^ between(0, 1).astype(np.uint64) << np.uint64(width - 1)

    def extreme():
        return one_of(between(-fraction - 2, 2), between(top - 2, top))

    def nearby():
        return one_of(
            between(-2, 2), between(-fraction - 4, fraction + 4), between(-2 * fraction - 8, 2 * fraction + 8)
        )

    narrower = one_of(between(-152, -124), between(-27, -12), between(14, 16), between(126, 128), between(-2, 65))
    field = np.clip(one_of(between(0, top), bias + nearby(), extreme(), top - abs(nearby()), bias + narrower), 0, top)
    # The last two make a product and a quotient near the ends of the range.
    other = one_of(between(0, top), field + nearby(), extreme() + bias - field, field + bias - extreme())
    x = number(field)
    y = one_of(number(other), number(other), number(other), near(x))
    z = one_of(number(between(0, top)), number(field + np.clip(other, 0, top) - bias + nearby()))
    if width > 16:
        with np.errstate(all="ignore"):
            product = np.multiply(*(bits.astype(f"u{width // 8}").view(f"f{width // 8}") for bits in (x, y)))
        z = one_of(z, z, near(product.view(f"u{width // 8}").astype(np.uint64)))
    size = digits(64) >> between(0, 63).astype(np.uint64)
    return x, y, z, one_of(size, -size)


def is_nan(kind, bits):
    width, fraction = FORMATS[kind]
    sizes = (1 << width - 1) - 1
    return bits & bits.dtype.type(sizes) > bits.dtype.type(sizes >> fraction << fraction)


def compare_with_hardware(folder, kind, operands, *flags):
    *floats, integers = operands
    inputs = {
        f"{name}_bits": bits.astype(f"u{FORMATS[kind][0] // 8}") for name, bits in zip("xyz", floats, strict=True)
    }
    inputs["n"] = integers.view(np.int64)
    graph = write_graph(folder / "graph.ir", kind, len(integers))
    hard = run_model(graph, inputs, "--fp", "strict")
    soft = run_model(graph, inputs, "--fp", "strict", *flags)
    for name, _, _, result in operations(kind):
        wrong = soft[name] != hard[name]
        if result in FORMATS:
            wrong &= ~(is_nan(result, soft[name]) & is_nan(result, hard[name]))
        for i in np.flatnonzero(wrong)[:1]:
            given = [hex(bits[i]) for bits in inputs.values()]
            pytest.fail(f"{name} of {given} in {kind} is {int(soft[name][i]):#x}, not {int(hard[name][i]):#x}")


@each_toolchain
@pytest.mark.parametrize("kind", FORMATS)
def test_edges_and_a_sample_have_the_hardwares_bits(toolchain, kind, tmp_path):
    if toolchain.emulator and not shutil.which(toolchain.emulator[0]):
        pytest.skip("the emulator is not installed")
    operands = np.concatenate([edge_operands(kind), random_operands(kind, 20_000, 0)], axis=1)
    compare_with_hardware(tmp_path, kind, operands, *toolchain.flags, "--soft-float")
    # Without the flag too, a level that lacks `fma` calls the prelude for it.
    compare_with_hardware(tmp_path, kind, operands[:, -2000:], *toolchain.flags)


@pytest.mark.parametrize("kind", FORMATS)
def test_random_operands_have_the_hardwares_bits(kind, tmp_path):
    for seed in range(1, 51 if FULL else 2):
        compare_with_hardware(tmp_path, kind, random_operands(kind, 200_000, seed), "--soft-float")


def small_network():
    rng = np.random.default_rng(0)
    shapes = {"w": (8, 3, 3, 3), "b": (8,), "v": (8 * 25, 10)}
    nodes = [
        node("Conv", "x w b", "c", pads=[1] * 4),
        node("Tanh", "c", "t"),
        node("MaxPool", "t", "p", kernel_shape=[2, 2], strides=[2, 2]),
        node("Flatten", "p", "f"),
        node("MatMul", "f v", "m"),
        node("Softmax", "m"),
    ]
    inputs = {"x": rng.standard_normal((2, 3, 10, 10), np.float32)}
    weights = {name: rng.standard_normal(shape, np.float32) for name, shape in shapes.items()}
    return make_model(nodes, inputs, weights), inputs


def test_a_strict_model_has_the_hardwares_bits():
    model, inputs = small_network()
    hard, soft = (run_model(model, inputs, "--fp", "strict", *flags)["y"] for flags in ([], ["--soft-float"]))
    assert soft.tobytes() == hard.tobytes()


# ---- What objects hold

# A float or vector register, or an instruction that has them without naming one.
HARDWARE = {
    "amd64": r"%[xyz]?mm\d|%st|^(f|v|emms|[a-z]+mxcsr)",
    "386": r"%[xyz]?mm\d|%st|^(f|v|emms|[a-z]+mxcsr)",
    "arm64": r"[ {][bhsdqv]\d+\b|^f|fpcr|fpsr",
    "ppc64le": r"[ ,](f|v|vs)\d+\b|^m[ft]fs|^m[ft]vscr",
    "s390x": r"%[fv]\d|^[els]fpc|^stfpc|^srnm",
    "riscv64": r"[ ,](f[tsa]?|v)\d+\b|^(c\.)?(f(?!ence)|v)",
}

# Vectors, spills, copies, structs and the integer ops that a machine may do in a vector register.
MIXED = """
function @halve(%v: f32x4, %s: {f64, f32}) -> (f32x4, f64) {
    %half = mul %v, 0.5
    %first = field [0] %s
    return %half, %first
}
export function @mixed(%p: ptr, %q: ptr, %count: u64) {
    %start: f32x4 = load %p
    %wide: u8x64 = load %q
    %s: {f64, f32} = load %q
    jump loop(%start, %count)
loop(%v: f32x4, %left: u64):
    %pair = call @halve(%v, %s)
    %next = field [0] %pair
    %ones = count_ones %left
    %fewer = sub %left, %ones
    %more = ne %fewer, 0
    branch %more, loop(%next, %fewer), done
done:
    %e = exp %next
    store %q, %e
    %swapped = byte_swap %wide
    %counts = count_ones %swapped
    store %p, %counts
    return
}
"""


def hardware_instructions(toolchain, source, folder, *flags):
    objdump = toolchain.assembler[0].removesuffix("as") + "objdump"
    if not shutil.which(objdump):
        pytest.skip(f"{objdump} is not installed")
    ingot("build", source, *toolchain.flags, *flags, "-o", folder / "code.o")
    listing = command(objdump, "-d", "--no-show-raw-insn", folder / "code.o").stdout
    # A branch ends in its target, whose digits could be taken for a register.
    lines = [" ".join(re.sub(r"\w+ <.*", "", line).split()) for line in re.findall(r"^ *\w+:\t(.*)", listing, re.M)]
    assert lines
    # What objdump cannot read counts too, as it does not know RISC-V's vectors unless the object names them.
    return [line for line in lines if line.startswith(".") or re.search(HARDWARE[toolchain.target], line)]


@each_toolchain
def test_objects_have_no_float_instruction(toolchain, tmp_path):
    onnx.save(small_network()[0], tmp_path / "network.onnx")
    (tmp_path / "mixed.ir").write_text(MIXED)
    graphs = [write_graph(tmp_path / f"{kind}.ir", kind, 100) for kind in FORMATS]
    for source in [tmp_path / "network.onnx", tmp_path / "mixed.ir", *graphs]:
        assert hardware_instructions(toolchain, source, tmp_path, "--soft-float", "--threads", 2) == [], source
        assert hardware_instructions(toolchain, source, tmp_path), source
    for source in sorted((ROOT / "examples").glob("*/*.ir")):
        assert hardware_instructions(toolchain, source, tmp_path, "--soft-float") == [], source


# ---- Signatures

SEEN_OUTSIDE = {
    "an exported function": "export function @f() -> f32 {\n return 1.0\n}",
    "a call of an extern function": "extern function @g() -> f64\nexport function @f() {\n %x = call @g()\n return\n}",
    "an indirect call": "export function @f(%g: ptr) {\n %x: f32 = call_indirect %g()\n return\n}",
    "a function whose address is taken": "function @f() -> f32 {\n return 1.0\n}\nexport data @table = ptr (@f)",
}


@each_toolchain
def test_floats_in_signatures_that_others_see_are_refused(toolchain, tmp_path):
    for what, text in SEEN_OUTSIDE.items():
        (tmp_path / "f.ir").write_text(text + "\n")
        result = ingot("build", tmp_path / "f.ir", *toolchain.flags, "--soft-float", "-o", tmp_path / "f.o", status=1)
        assert f"{what} passes f" in result.stderr
        assert not (tmp_path / "f.o").exists()


@each_toolchain
def test_floats_that_travel_in_memory_are_taken(toolchain, tmp_path):
    (tmp_path / "f.ir").write_text("""
        type $many = {a: f64, b: f32, c: i64, d: f32}
        export function @scale(%s: $many) -> $many {
            %b = field [b] %s
            %d = field [d] %s
            %product = mul %b, %d
            %t = with_field [d] %s, %product
            return %t
        }
    """)
    (tmp_path / "main.c").write_text("""
        #include <stdio.h>
        struct many { double a; float b; long long c; float d; } scale(struct many);
        int main(void) {
            struct many s = scale((struct many){1.5, 2.5f, 7, -3});
            printf("%g %g %lld %g", s.a, s.b, s.c, s.d);
        }
    """)
    ingot("build", tmp_path / "f.ir", *toolchain.flags, "--soft-float", "-o", tmp_path / "f.o")
    assert toolchain.link_and_run(tmp_path, tmp_path / "main.c", tmp_path / "f.o") == "1.5 2.5 7 -7.5"


# ---- riscv64 without an operating system

BARE_IR = """
extern function @blend(f32, f64, {f32, f32}, ...) -> f32
export function @norm(%x: f32, %pair: {f64, i32}) -> (f32, f32) {
    %y = field [0] %pair
    %both = aggregate %x, f32 -0.25
    %sum = call @blend(%x, %y, %both, %x)
    %root = sqrt %sum
    return %root, %x
}
"""

# It only moves floats, and so needs no libgcc.
BARE_C = """
#include <stdarg.h>
struct two { float a, b; };
struct pair { double y; int n; };
struct two norm(float, struct pair);
#define IS(x, expected) ((union { __typeof__(x) f; unsigned long u; }){x}.u << (64 - 8 * sizeof x) \\
                         == expected##ul << (64 - 8 * sizeof x))
float blend(float x, double y, struct two both, ...) {
    va_list rest;
    va_start(rest, both);
    double promoted = va_arg(rest, double);
    return IS(x, 0xbfc00000) && IS(y, 0x4000000000000000) && IS(both.a, 0xbfc00000) && IS(both.b, 0xbe800000) &&
           IS(promoted, 0xbff8000000000000) ? 9.0f : 0.0f;
}
void _start(void) {
    struct two result = norm(-1.5f, (struct pair){2, 1});
    register long status __asm__("a0") = IS(result.a, 0x40400000) && IS(result.b, 0xbfc00000) ? 42 : 1;
    __asm__ volatile("li a7, 93; ecall" : : "r"(status));
}
"""

RISCV = [toolchain for toolchain in TOOLCHAINS.values() if toolchain.target == "riscv64"]


@pytest.mark.parametrize("toolchain", RISCV, ids=lambda toolchain: toolchain.level)
def test_lp64_links_with_bare_metal_code(toolchain, tmp_path):
    if not shutil.which(toolchain.compiler[0]) or not shutil.which("qemu-riscv64"):
        pytest.skip("the tools for riscv64 are not installed")
    (tmp_path / "f.ir").write_text(BARE_IR)
    (tmp_path / "main.c").write_text(BARE_C)
    link = [toolchain.compiler[0], "-march=rv64imac", "-mabi=lp64", "-nostdlib", "-static", "-O1", "-mno-relax"]
    ingot("build", "f.ir", *toolchain.flags, "--soft-float", "--abi", "lp64", "-o", "f.o", cwd=tmp_path)
    command(*link, "main.c", "f.o", "-o", "program", cwd=tmp_path)
    command("qemu-riscv64", "-cpu", "rv64,f=false,d=false", tmp_path / "program", status=42)

    (tmp_path / "g.ir").write_text("export function @g() {\n return\n}\n")
    ingot("build", "g.ir", *toolchain.flags, "--soft-float", "-o", "g.o", cwd=tmp_path)
    assert "double-float" in command(*link, "main.c", "f.o", "g.o", "-o", "program", cwd=tmp_path, status=1).stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--target riscv64 --abi lp64", "Add --soft-float."),
        ("--target riscv64 --soft-float --abi ilp32", "The ABIs are: lp64d, lp64."),
        ("--target arm64 --soft-float --abi lp64", "arm64 has only one ABI"),
    ],
)
def test_an_abi_that_does_not_suit_is_refused(flags, message, tmp_path):
    source = ROOT / "examples" / "counter" / "counter.ir"
    assert message in ingot("build", source, *flags.split(), "-o", tmp_path / "f.o", status=1).stderr
