"""`ingot build -o FILE.so`, as loaders, linkers and other tools see it."""

import ctypes
import json
import re
import signal

import numpy as np
import pytest
from support import FULL, ROOT, assert_close, command, ingot, run_model
from toolchain import HOST, TOOLCHAINS

DIGITS = ROOT / "examples/digits/digits.onnx"
# Levels of a target link alike, but for power10, which has no TOC.
LINKED = {key: toolchain for key, toolchain in TOOLCHAINS.items() if FULL or key == "ppc64le-power8"}
LINKED |= {f"{last.target}-{last.level}": last for last in {each.target: each for each in TOOLCHAINS.values()}.values()}
each_target = pytest.mark.parametrize("toolchain", LINKED.values(), ids=LINKED)

LIBRARY = """extern function @strlen(ptr) -> ptr
extern function @cbrt(f64) -> f64
extern function @offered(i32) -> i32
extern data @scale
data @words = "one", u8 (0), "three", u8 (0)
export writable data @calls = i32 (40)
writable data @zeroed align 64 = zeros 70000
export data @table = ptr (@twice, @calls, @words + 4, @offered, @scale + 4)
export writable data @cursor = ptr (@words + 1)

function @twice(%x: i32) -> i32 {
    %y = add %x, %x
    return %y
}

export function @own_address() -> ptr {
    %f = address @own_address
    return %f
}

export function @measure(%x: f64) -> i32 {
    %counter = address @calls
    %before = atomic_add %counter, i32 1
    %table = address @table
    %third = add %table, THIRD
    %word: ptr = load %third
    %length = call @strlen(%word)
    %start = address @zeroed
    %end = add %start, 69996
    %narrow: i32 = convert %length
    %earlier = atomic_add %end, %narrow
    %root = call @cbrt(%x)
    %rounded = add %root, 0.25
    %whole: i32 = convert %rounded
    %place = address @scale
    %scale: i32 = load %place
    %offered = call @offered(%scale)
    %a = add %narrow, %earlier
    %b = add %whole, %offered
    %sum = add %a, %b
    return %sum
}
"""
USER = r"""#include "digits.h"
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

int scale[2] = {100, 7};
int offered(int x) { return 10 * x; }

#ifdef LOADED
#define FIND(type, file, name) ((type)dlsym(load(file), #name))
static void *load(const char *file) {
    void *library = dlopen(file, RTLD_NOW);
    if (!library || dlsym(library, "twice")) exit(fprintf(stderr, "%s\n", dlerror()));
    return library;
}
#else
#define FIND(type, file, name) ((type)name)
extern int calls[1];
extern void *const table[5];
extern char *cursor[1];
void *own_address(void);
int measure(double);
#endif

int main(void) {
    int first = FIND(int (*)(double), "./f.so", measure)(27), second = FIND(int (*)(double), "./f.so", measure)(8);
    int *counter = FIND(int *, "./f.so", calls);
    void *const *pointers = FIND(void *const *, "./f.so", table);
    void *(*own)(void) = FIND(void *(*)(void), "./f.so", own_address);
    printf("%d %d %d %d %d %s %d %d %s %d\n", first, second, *counter, ((int (*)(int))pointers[0])(4),
           pointers[1] == counter, (char *)pointers[2], pointers[3] == (void *)offered, *(int *)pointers[4],
           ++*FIND(char **, "./f.so", cursor), own() == (void *)own);

    static digits_context context;
    float image[DIGITS_IMAGE_COUNT], scores[DIGITS_SCORES_COUNT];
    for (int i = 0; i < DIGITS_IMAGE_COUNT; i++) image[i] = (float)(i % 7) / 8;
    if (FIND(int (*)(void *), "./digits.so", digits_init)(&context)) return 1;
    if (FIND(int (*)(void *, float *, float *), "./digits.so", digits_run)(&context, image, scores)) return 1;
    for (int i = 0; i < DIGITS_SCORES_COUNT; i++) printf("%.9g ", scores[i]);
}
"""
IMAGE = (np.arange(64, dtype=np.float32) % 7 / 8).reshape(1, 1, 8, 8)
LOADED = ("-DLOADED", "-rdynamic", "-ldl")
NAMED = ("f.so", "digits.so", "-Wl,-rpath,$ORIGIN", "-Wl,--fatal-warnings")


@pytest.fixture(scope="module")
def scores():
    return run_model(DIGITS, {"image": IMAGE})["scores"].ravel()


def build(toolchain, folder):
    (folder / "f.ir").write_text(LIBRARY.replace("THIRD", "8" if toolchain.target == "386" else "16"))
    (folder / "main.c").write_text(USER)
    toolchain.build(folder / "f.ir", folder / "f.so")
    toolchain.build(DIGITS, folder / "digits.so")


def assert_runs(compiler, emulator, folder, flags, scores):
    command(*compiler, "main.c", *flags, "-o", "program", cwd=folder)
    result = command(*emulator, "./program", cwd=folder)
    assert not result.stderr
    first, second = result.stdout.splitlines()
    assert first == "1008 1012 42 8 1 three 1 7 e 1"
    assert_close(np.array(second.split(), np.float32), scores)


def assert_well_formed(path, page):
    result = command("readelf", "-aW", path)
    assert not result.stderr
    assert "ARNING" not in result.stdout.upper() and "TEXTREL" not in result.stdout
    assert f"soname: [{path.name}]" in result.stdout
    assert re.search(r"GNU_STACK.* RW  ", result.stdout)
    end = 0
    for fields, flags, alignment in re.findall(r"^  LOAD +((?:0x\w+ +){5})(.*?) +(0x\w+)$", result.stdout, re.M):
        offset, address, _, _, size = (int(field, 16) for field in fields.split())
        assert flags in ("R", "R E", "RW")
        assert int(alignment, 16) == page and offset % page == address % page and address // page * page >= end
        end = address + size
    assert end
    return result.stdout


@each_target
def test_programs_load_it_and_link_against_it(tmp_path, toolchain, scores):
    build(toolchain, tmp_path)
    page = 65536 if toolchain.target in ("arm64", "ppc64le") else 4096
    assert_well_formed(tmp_path / "f.so", page)
    assert "NEEDED" not in assert_well_formed(tmp_path / "digits.so", page)
    fixed = (*NAMED, "-no-pie", "-fno-pie")  # such a program has its own copy of the library's data
    for flags in (LOADED, fixed, NAMED) if FULL or not toolchain.emulator else (LOADED, fixed):
        assert_runs(toolchain.compiler, toolchain.emulator, tmp_path, flags, scores)


@pytest.mark.parametrize("flags", [LOADED, NAMED], ids=["loaded", "linked"])
def test_musl_takes_it(tmp_path, flags, scores):
    build(HOST, tmp_path)
    assert_runs(["musl-gcc"], [], tmp_path, flags, scores)


def test_it_can_be_stripped(tmp_path, scores):
    build(HOST, tmp_path)
    assert not command("strip", "f.so", "digits.so", cwd=tmp_path).stderr
    assert_runs(HOST.compiler, [], tmp_path, LOADED, scores)


def test_ctypes_needs_no_header(tmp_path, scores):
    ingot("build", DIGITS, "--name", "m", "-o", tmp_path / "with space.so")
    library = ctypes.CDLL(str(tmp_path / "with space.so"))
    library.m_describe.restype = ctypes.c_char_p
    context = ctypes.create_string_buffer(json.loads(library.m_describe())["context_bytes"])
    output = np.empty(10, np.float32)
    assert library.m_init(context) == 0
    assert library.m_run(context, IMAGE.ctypes, output.ctypes) == 0
    assert_close(output, scores)


def test_every_one_of_many_exports_is_found(tmp_path):
    (tmp_path / "f.ir").write_text("".join(f'export data @"é{i}" = i32 ({i})\n' for i in range(500)), "utf-8")
    ingot("build", tmp_path / "f.ir", "-o", tmp_path / "f.so")
    library = ctypes.CDLL(str(tmp_path / "f.so"))
    assert [ctypes.c_int32.in_dll(library, f"é{i}").value for i in range(500)] == list(range(500))
    assert not hasattr(library, "é500")


@pytest.mark.parametrize("text", ["version 1\n", "export data @none = zeros 0\n", "writable data @x = zeros 9\n"])
def test_one_with_next_to_nothing_loads(tmp_path, text):
    (tmp_path / "f.ir").write_text(text)
    ingot("build", tmp_path / "f.ir", "-o", tmp_path / "f.so")
    assert not command("readelf", "-aW", tmp_path / "f.so").stderr
    ctypes.CDLL(str(tmp_path / "f.so"))


def test_relocated_constants_are_read_only(tmp_path):
    (tmp_path / "f.ir").write_text("export data @table = ptr (@table)\n")
    (tmp_path / "main.c").write_text(
        '#include <dlfcn.h>\nint main(void) { *(char *)dlsym(dlopen("./f.so", RTLD_NOW), "table") = 0; }'
    )
    ingot("build", "f.ir", "-o", "f.so", cwd=tmp_path)
    assert ctypes.c_void_p.in_dll(ctypes.CDLL(str(tmp_path / "f.so")), "table").value
    command("cc", "main.c", "-ldl", cwd=tmp_path)
    command("./a.out", cwd=tmp_path, status=-signal.SIGSEGV)
