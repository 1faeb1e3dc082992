"""Frames and displacements on both sides of each size at which some target needs another instruction."""

import pytest
from toolchain import TOOLCHAINS

POWERS = (7, 8, 9, 11, 12, 13, 14, 15, 16, 19, 20, 24)
TYPES = {"u8": 1, "u16": 2, "u32": 4, "u64": 8, "f32": 4, "f64": 8, "u8x8": 8, "u32x4": 16}

MAIN = """
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct { void (*copy)(void *from, void *to); intptr_t offset, size; } Copy;
typedef struct { uint32_t (*sum)(uint32_t x, void (*visit)(void *, intptr_t)); intptr_t size; } Frame;
extern const Copy copies[COPIES];
extern const Frame frames[FRAMES];

static void visit(void *slot, intptr_t size) {
    memset(slot, 0xa5, 64);
    memset((char *)slot + size - 64, 0xa5, 60);
}

static void *run(void *unused) {
    char *middle = (char *)calloc(1, 2 * REACH) + REACH, *other = (char *)calloc(1, 2 * REACH) + REACH;
    for (const Copy *each = copies; each < copies + COPIES; each++) {
        for (int i = 0; i < each->size; i++) middle[each->offset + i] = (char)(1 + rand() % 100);
        each->copy(middle, other);
        if (memcmp(middle + each->offset, other + each->offset, each->size))
            printf("%ld bytes at %ld\\n", (long)each->size, (long)each->offset);
    }
    for (const Frame *each = frames; each < frames + FRAMES; each++)
        if (each->sum(3, visit) != SUM) printf("a frame of %ld\\n", (long)each->size);
    return unused;
}

int main(void) {
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 2 * REACH);
    if (pthread_create(&thread, &attributes, run, NULL) || pthread_join(thread, NULL)) return 1;
    puts("done");
}
"""

COPY = """
function @{name}(%from: ptr, %to: ptr) {{
    %distance: i32 = const {offset}
    %offset: ptr = convert %distance
    %source = add %from, %offset
    %target = add %to, %offset
    %x: {type} = load %source
    store %target, %x
    return
}}"""

# More values than any target has registers for live across a call, so their places lie beyond the slot.
LIVE = 20


def write_frame(name, size):
    yield f"function @{name}(%x0: u32, %visit: ptr) -> u32 {{"
    yield f"%slot = slot [size = {size}, alignment = 4]\n%last = add %slot, {size - 4}\nstore %last, %x0"
    yield "%f: f32 = convert %x0\n%v: u32x4 = splat %x0"
    yield from (f"%x{i + 1} = mul %x{i}, %x0" for i in range(LIVE))
    yield f"call_indirect %visit(%slot, ptr {size})\n%kept: u32 = load %last\n%whole: u32 = convert %f"
    yield f"store %slot, %v\ncall_indirect %visit(%slot, ptr {size})"
    yield "%again: u32x4 = splat %kept\n%square = mul %v, %again\n%lane = extract [3] %square\n%s0 = add %lane, %whole"
    yield from (f"%s{i + 1} = xor %s{i}, %x{i + 1}" for i in range(LIVE))
    yield f"return %s{LIVE}\n}}"


@pytest.mark.parametrize("toolchain", TOOLCHAINS.values(), ids=TOOLCHAINS)
def test_places_at_the_edges(toolchain, tmp_path):
    places = [
        (kind, offset)
        for kind, size in TYPES.items()
        for edge in (sign << power for power in POWERS for sign in (1, -1))
        for offset in sorted({edge - size, edge - 1, edge})
    ]
    sizes = sorted({size for power in POWERS for size in range(2**power - 288, 2**power + 1, 16) if size >= 128})
    lines = [COPY.format(name=f"copy{i}", type=kind, offset=offset) for i, (kind, offset) in enumerate(places)]
    for size in sizes:
        lines += write_frame(f"frame{size}", size)
    integer = "i32" if toolchain.target == "386" else "i64"
    copies = (f"ptr (@copy{i}), {integer} ({offset}, {TYPES[kind]})" for i, (kind, offset) in enumerate(places))
    lines.append("export data @copies = " + ", ".join(copies))
    lines.append("export data @frames = " + ", ".join(f"ptr (@frame{size}, {size})" for size in sizes))
    (tmp_path / "far.ir").write_text("\n".join(lines) + "\n")
    (tmp_path / "main.c").write_text(MAIN)
    total = 3 * 3 + 3
    for i in range(LIVE):
        total ^= 3 ** (i + 2) % 2**32
    numbers = {"COPIES": len(places), "FRAMES": len(sizes), "REACH": 2 << max(POWERS), "SUM": f"{total}u"}
    flags = [f"-D{name}={number}" for name, number in numbers.items()]
    for output in (tmp_path / "far.o", tmp_path / "far.s"):
        toolchain.build(tmp_path / "far.ir", output)
        assert toolchain.link_and_run(tmp_path, *flags, "-pthread", tmp_path / "main.c", output) == "done\n"
