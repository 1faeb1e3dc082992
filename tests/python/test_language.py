"""The IR as a language: its version, `ingot run` on functions, switches, vector sizes, data, and what tools see."""

import random
import re
import shutil
import sys

import pytest
from support import ROOT, command, ingot, sample
from toolchain import HOST, TOOLCHAINS

FIXTURE, TENSOR_FIXTURE = (ROOT / "tests" / "ir" / f"version-1{part}.ir" for part in ("", "-tensors"))
MODES = pytest.mark.parametrize("mode", [(), ("--interpret",)], ids=["compiled", "interpreted"])


def write(folder, text):
    (folder / "f.ir").write_text(text)
    return folder / "f.ir"


def results(*arguments):
    return " ".join(line.split(" = ")[1] for line in ingot("run", "--verify", *arguments).stdout.splitlines())


@MODES
@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("control 7", "194 5"),
        ("structs 1,2,3,4,5 true", "3 0.5 1 2 255 20"),
        ("memory", "4 42 40"),
        ("integers 4000000000 500000000", "1145555170 465661287 true false 1321730048"),
        ("bits 0x0130", "7 4 3 4864"),
        ("floats -7.5", "-13 51072 true 0.5"),
        ("vectors 1,2,3,4", "1,2,3,4,1,9,3,4 20,62 1,0,0,0,2,0,0,0,3,0,0,0,4,0,0,0"),
    ],
)
def test_version_1_keeps_its_meaning(mode, call, expected):
    assert results(FIXTURE, *mode, "--function", *call.split()) == expected


@MODES
def test_version_1_of_tensors_keeps_its_meaning(mode):
    printed = ingot("run", TENSOR_FIXTURE, *mode, "x=1,2,3,4,5,6", "pick:0=2,0").stdout
    assert printed == "y: float32[2]\n  4 64\nall/sum: float32[]\n  444\n"


def test_externs_come_from_the_c_library():
    assert results(FIXTURE, "--function", "external") == "12 15 true"
    assert "'snprintf'" in ingot("run", FIXTURE, "--function", "external", "--interpret", status=1).stderr


def test_printed_text_has_a_version_and_reads_back(tmp_path):
    text = ingot("opt", FIXTURE).stdout
    assert text.startswith("version 1\n")
    assert ingot("opt", write(tmp_path, text)).stdout == text
    assert results(tmp_path / "f.ir", "--function", "memory") == "4 42 40"


def test_the_op_reference_is_current():
    command(sys.executable, ROOT / "scripts" / "op_reference.py", "--check")


BODY = "export function @f(%x: i8, %p: $p) {{\n{}\na:\nreturn\n}}\n"


@pytest.mark.parametrize(
    ("text", "place", "cause"),
    [
        ("version 2\n§ new syntax", "1:9", "version 2 of the IR, and this Ingot reads up to version 1"),
        ("data @d = zeros 1\nversion 1", "2:1", "only be the first"),
        ("type $q = {$q}", "1:12", "'$q' is not defined"),
        ("type $q = {}", "1:11", "at least one field"),
        ("type $q = {a: i8, a: i8}", "1:19", "already a field 'a'"),
        ("type $q = {f32[2]}", "1:11", "cannot hold f32[2]"),
        ("type $q = {" + "slice, " * 342 + "}", "1:11", "more than 1024"),
        ("data @d = ptr (@missing)", "1:16", "'@missing' is not defined"),
        ("function @f(%x: i8, ...) {\nreturn\n}", "1:21", "only an 'extern'"),
        ("function @f(%x: f32x3) {\nreturn\n}", "1:17", "2, 4, 8, 16, 32 or 64 lanes"),
        (BODY.format("switch %x, 1: a, 1: a, a"), "2:1", "case 1 stands twice"),
        (BODY.format("switch %x, 300: a, a"), "2:12", "does not fit in i8"),
        (BODY.format("switch %x, 1: a"), "2:1", "no default"),
        (BODY.format("%y = field [z] %p\njump a"), "2:13", "$p has no field 'z'"),
        (BODY.format("%y = with_field [0] %p, %x\njump a"), "2:6", "must be f32, not i8"),
        (BODY.format("%y: $p = aggregate %x, %x\njump a"), "2:10", "needs 1 field"),
        (BODY.format("%y = add %p, %p\njump a"), "2:6", "cannot take ($p, $p)"),
    ],
    ids=lambda value: value[:30],
)
def test_errors_give_the_place_and_the_line(tmp_path, text, place, cause):
    path = write(tmp_path, ("type $p = {x: f32}\n" if "$p" in text else "") + text)
    line, column = map(int, place.split(":"))
    line += "$p" in text
    first, source, *_ = ingot("opt", path, status=1).stderr.splitlines()
    assert f"f.ir:{line}:{column}: " in first
    assert cause in first
    assert path.read_text().splitlines()[line - 1].startswith(source.strip().removesuffix("..."))


def test_arguments(tmp_path):
    path = write(tmp_path, "export function @f(%x: i8, %v: f32x2) -> (i8, f32x2) {\nreturn %x, %v\n}")
    assert ingot("run", path, "-5", "-.5,inf").stdout == "result0 = -5\nresult1 = -0.5,inf\n"
    assert results(path, "v=1,2", "x=3") == "3 1,2"
    for words, cause in [
        ("1", "no argument is given for 'v'"),
        ("200 1,2", "'x' cannot hold '200'"),
        ("1 2", "'v' needs 2 numbers"),
        ("1 2,3 4", "one too many"),
        ("1 x=2", "given twice"),
        ("y=1", "no parameter 'y'"),
        ("--function g", "exports no function 'g'"),
    ]:
        assert cause in ingot("run", path, *words.split(), status=1).stderr
    assert "--function: control, structs" in ingot("run", FIXTURE, status=1).stderr


def test_ports_of_one_name_are_told_apart(tmp_path):
    text = """export function @main(%a "x": i32[], %b "x": i32[], %x_: i32[], %c "x": i32[]) -> (
        output1: i32[], i32[], x: i32[], x: i32[]) {
        return %a, %b, %x_, %c
    }"""
    path = write(tmp_path, text)
    printed = ingot("run", path, "--const", "x=1", "x__=2", "x_=3", "x___=4").stdout
    assert re.findall(r"(\w+): int32\[\]\s+(\d)", printed) == [
        ("output1", "1"),
        ("output1_", "2"),
        ("x", "3"),
        ("x_", "4"),
    ]
    ingot("build", path, "-o", tmp_path / "f.o")
    names = re.findall(r"int32_t \*(\w+)", (tmp_path / "f.h").read_text())
    assert names == ["x", "x_2", "x_3", "x_4", "output1", "output1_2", "x_5", "x_6"]


@MODES
def test_main_is_the_model_wherever_it_stands(tmp_path, mode):
    text = """export function @other(%x: i32[]) -> (y: i32[]) {
        return %x
    }
    export function @main(%x: i32[]) -> (y: i32[]) {
        %y = neg %x
        return %y
    }"""
    assert ingot("run", write(tmp_path, text), "x=7", *mode).stdout.split() == ["y:", "int32[]", "-7"]


def test_the_interpreter_checks_an_indirect_call(tmp_path):
    path = write(tmp_path, "export function @f() {\n%f = address @f\ncall_indirect %f(i8 1)\nreturn\n}")
    assert "with the wrong types" in ingot("run", path, "--interpret", status=1).stderr


def test_random_switches(tmp_path):
    generator, functions, checks = random.Random(1), [], []
    for index in range(120):
        bits, signed = generator.choice([8, 16, 32, 64]), generator.random() < 0.5
        low = -(2 ** (bits - 1)) if signed else 0

        def wrap(key, low=low, bits=bits):
            return (key - low) % 2**bits + low

        cases = {}
        for _ in range(generator.choice([0, 1, 1, 2, 3, 9])):
            start = generator.choice([0, 1, -3, low, low - 9, generator.getrandbits(bits)])
            for step in range(generator.choice([1, 2, 5, 40])):
                cases[wrap(start + step * generator.choice([1, 1, 3]))] = generator.randrange(1, 100)
        mask = generator.choice([-1, -1, -1, 7, 63])
        type = f"{'i' if signed else 'u'}{bits}"
        edges = "".join(f"{key}: {f'give({value})' if value > 30 else 'one'}, " for key, value in cases.items())
        functions.append(
            f"export function @f{index}(%wide: u64) -> i32 {{\n"
            f"%x: {type} = convert %wide\n%key = and %x, {wrap(mask)}\n"
            f"switch %key, {edges}give(0)\none:\nreturn 1\ngive(%value: i32):\nreturn %value\n}}\n"
        )
        for key in sorted({wrap(key + step) for key in [*cases, 0, low] for step in (-1, 0, 1)}):
            value = cases.get(key & mask, 0)
            noise = generator.getrandbits(64) >> bits << bits
            checks.append(f"{{f{index}, {key % 2**bits | noise}ULL, {value if value > 30 else min(value, 1)}}},")
    (tmp_path / "main.c").write_text(
        '#include "f.h"\n#include <stdio.h>\nstruct { int32_t (*f)(uint64_t); uint64_t key; int value; } all[] = {\n'
        + "\n".join(checks)
        + "};\nint main(void) { size_t right = 0; for (size_t i = 0; i < sizeof all / sizeof *all; i++)"
        + ' right += all[i].f(all[i].key) == all[i].value; printf("%zu", right); }'
    )
    for output in ("f.o", "f.s"):
        HOST.build(write(tmp_path, "".join(functions)), tmp_path / output)
        assert HOST.link_and_run(tmp_path, tmp_path / "main.c", tmp_path / output) == str(len(checks))
    assert "jmp *" in (tmp_path / "f.s").read_text()


VECTORS = [(element, 2**power) for element in ("i8", "u16", "i32", "u64", "f32", "f64") for power in range(1, 7)]


@pytest.mark.parametrize(("element", "lanes"), sample(VECTORS, 12))
def test_every_vector_size_compiles(tmp_path, element, lanes):
    vector, mask = f"{element}x{lanes}", f"mask{element[1:]}x{lanes}"
    path = write(
        tmp_path,
        f"""export function @main(%x: {vector}, %n: i32) -> ({vector}, {mask}) {{
            %start = lt %x, 9
            jump loop(%x, %start, 0)
        give:
            %both = aggregate %next, %small
            %other = aggregate %x, %start
            %odd = eq %n, 3
            %chosen = select %odd, %both, %other
            %first = field [0] %chosen
            %second = field [1] %chosen
            return %first, %second
        loop(%sum: {vector}, %m: {mask}, %i: i32):
            %product = mul %sum, %x
            %swapped = swap_lanes [1] %sum
            %next = select %m, %product, %swapped
            %small = lt %next, 20
            %after = add %i, 1
            %more = lt %after, %n
            branch %more, loop(%next, %small, %after), give
        }}""",
    )
    arguments = (",".join(str(lane % 13) for lane in range(lanes)), "3")
    assert results(path, *arguments) == results(path, *arguments, "--interpret")


LIBRARY = """version 1
type $point = {x: f32, y: f32}
extern function @abs(i32) -> i32
extern data @scale
export writable data @calls = i64 (0)
export data @table = ptr (@helper, @calls)
function @helper(%x: i32) -> i32 {
    %y = call @abs(%x)
    return %y
}
export function @measure(%p: $point, %s: slice, %pair: {i8, {f64}}) -> (size: i32, y: f32) {
    %calls = address @calls
    store %calls, i64 5
    %place = address @scale
    %scale: i32 = load %place      # from the program
    %size = call @helper(%scale)
    %y = field [y] %p
    return %size, %y
}
"""
USER = """#include "f.h"
#include <stdio.h>
int scale = -7;
int main(void) {
    f_point point = {1, 2};
    ingot_slice slice = {0, 0, 0};
    measure_pair pair = {1, {2}};
    measure_result result = measure(point, slice, pair);
    printf("%d %g %d %d %d", result.size, result.y, (int)calls[0], table[1] == calls, ((int (*)(int))table[0])(-3));
}
"""


@pytest.mark.parametrize("output", ["f.o", "f.s"])
@pytest.mark.parametrize("toolchain", TOOLCHAINS.values(), ids=TOOLCHAINS)
def test_an_object_goes_into_programs_and_shared_libraries(tmp_path, toolchain, output):
    for name in ("f.o", output):
        toolchain.build(write(tmp_path, LIBRARY), tmp_path / name)
    (tmp_path / "main.c").write_text(USER)
    command("c++", "-Wall", "-Wextra", "-Werror", "-fsyntax-only", "-x", "c++", tmp_path / "f.h")
    for inputs in ([tmp_path / output], [tmp_path / output, "-no-pie"]):
        assert toolchain.link_and_run(tmp_path, tmp_path / "main.c", *inputs) == "7 2 5 1 3"
    command(*toolchain.compiler, "-shared", "-Wl,-z,text", tmp_path / output, "-o", tmp_path / "libf.so")
    assert toolchain.link_and_run(tmp_path, tmp_path / "main.c", tmp_path / "libf.so") == "7 2 5 1 3"


def test_no_name_in_the_header_hides_a_type(tmp_path):
    text = """type $a = {int: i8, f_b: i8, X: i8, x: i8}
        type $b = {f_a: i8, $a}
        export data @f_b = zeros 1
        export function @g(%ingot_slice: $b, %s: slice) {
            return
        }"""
    ingot("build", write(tmp_path, text), "-o", tmp_path / "f.o")
    for language in ("c", "c++"):
        command("cc", "-Wall", "-Werror", "-fsyntax-only", "-x", language, tmp_path / "f.h")


def test_tools_see_names_lines_and_sizes(tmp_path):
    for name in ("f.o", "f.s"):
        HOST.build(write(tmp_path, LIBRARY), tmp_path / name)
    listing = (tmp_path / "f.s").read_text()
    for part in ("call abs", "scale@GOTPCREL(%rip)", ".8byte helper", "# line 15 `%scale: i32 = load %place`\n"):
        assert part in listing
    symbols = command("objdump", "-t", tmp_path / "f.o").stdout
    sizes = {name: int(size, 16) for size, name in re.findall(r"F \.text\s+(\w+) (\w+)", symbols)}
    assert set(sizes) == {"helper", "measure"}
    assert all(sizes.values())
    if not shutil.which("gdb"):
        pytest.skip("gdb is not installed")
    code = command("gdb", "-nx", "-batch", "-ex", "disassemble helper", tmp_path / "f.o").stdout
    assert re.search(rf"<\+{sizes['helper'] - 1}>:\s+ret\s*\nEnd of", code)
