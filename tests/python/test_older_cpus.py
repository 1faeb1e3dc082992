"""A model's `init` says whether the CPU has its level, and neither it nor the functions that describe it die."""

import shutil

import numpy as np
import onnx
import pytest
from support import command, ingot, make_model, node
from toolchain import TOOLCHAINS

NEEDED = ["avx", "avx2", "fma", "f16c", "bmi1", "bmi2", "abm", "popcnt", "xsave"]
CASES = [
    ("amd64-v3", "Haswell", True),
    *(("amd64-v3", cpu, False) for cpu in ["qemu64", "Nehalem", "SandyBridge", "Haswell,level=4"]),
    *(("amd64-v3", f"Haswell,-{feature}", False) for feature in NEEDED),
    ("amd64-v1", "qemu64", True),
    ("s390x-z14", "qemu", True),
    ("s390x-z14", "qemu,vxeh=off,vxeh2=off", False),
    ("s390x-z13", "qemu,vxeh=off,vxeh2=off", True),
    ("s390x-z13", "qemu,vx=off,vxeh=off,vxeh2=off", False),
]
# Without the C library, which has its own idea of what such a CPU can do.
EXIT_CALLS = {
    "amd64": 'asm volatile("syscall" : : "a"(60), "D"(code));',
    "s390x": 'asm volatile("lgfr %%r2,%0; svc 1" : : "d"(code) : "r2");',
}
MAIN = """#include "m.h"
static union { m_context context; unsigned char bytes[101]; } memory = {.bytes[100] = 16};
void _start(void) {
    int code = m_init(&memory.context);
    code += memory.bytes[100] + 32 * (m_context_size() < 400) + 64 * (*m_describe() != '{');
    EXIT
}
"""


@pytest.mark.parametrize(("name", "cpu", "has_level"), [case for case in CASES if case[0] in TOOLCHAINS])
def test_init_asks_the_cpu(tmp_path, name, cpu, has_level):
    toolchain = TOOLCHAINS[name]
    emulator = toolchain.emulator[0] if toolchain.emulator else "qemu-x86_64"
    if not shutil.which(emulator) or not shutil.which(toolchain.compiler[0]):
        pytest.skip(f"{emulator} or its compiler is not installed")
    zeros = np.zeros(100, np.float32)
    nodes = [node("Add", "sum x", "next"), node("Neg", "sum")]
    onnx.save(make_model(nodes, {"sum": zeros, "x": zeros}, outputs=["next", "y"]), tmp_path / "m.onnx")
    ingot("build", tmp_path / "m.onnx", *toolchain.flags, "--state", "sum=next", "-o", tmp_path / "m.o")
    (tmp_path / "main.c").write_text(MAIN.replace("EXIT", EXIT_CALLS[toolchain.target]))
    command(toolchain.compiler[0], "-nostdlib", "-static", "main.c", "m.o", "-o", "program", cwd=tmp_path)
    # The state is cleared only on success.
    command(emulator, "-cpu", cpu, tmp_path / "program", status=0 if has_level else 3 + 16)
