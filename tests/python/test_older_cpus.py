"""A model's `init` says whether the CPU has its level, and neither it nor the functions that describe it die."""

import shutil

import numpy as np
import onnx
import pytest
from support import command, ingot, make_model, node
from toolchain import HAS_V4, HOST, TOOLCHAINS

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
REFUSED = 3 + 16  # the state is cleared only on success
MAIN = """#include "m.h"
static union { m_context context; unsigned char bytes[101]; } memory = {.bytes[100] = 16};
void _start(void) {
    int code = m_init(&memory.context);
    code += memory.bytes[100] + 32 * (m_context_size() < 400) + 64 * (*m_describe() != '{');
    EXIT
}
"""


def build_program(folder, toolchain, level):
    zeros = np.zeros(100, np.float32)
    nodes = [node("Add", "sum x", "next"), node("Neg", "sum")]
    onnx.save(make_model(nodes, {"sum": zeros, "x": zeros}, outputs=["next", "y"]), folder / "m.onnx")
    ingot(
        "build", "m.onnx", "--target", toolchain.target, "--cpu", level, "--state", "sum=next", "-o", "m.o", cwd=folder
    )
    (folder / "main.c").write_text(MAIN.replace("EXIT", EXIT_CALLS[toolchain.target]))
    command(toolchain.compiler[0], "-nostdlib", "-static", "main.c", "m.o", "-o", "program", cwd=folder)
    return folder / "program"


@pytest.mark.parametrize(("name", "cpu", "has_level"), [case for case in CASES if case[0] in TOOLCHAINS])
def test_init_asks_the_cpu(tmp_path, name, cpu, has_level):
    toolchain = TOOLCHAINS[name]
    emulator = toolchain.emulator[0] if toolchain.emulator else "qemu-x86_64"
    if not shutil.which(emulator) or not shutil.which(toolchain.compiler[0]):
        pytest.skip(f"{emulator} or its compiler is not installed")
    command(
        emulator, "-cpu", cpu, build_program(tmp_path, toolchain, toolchain.level), status=0 if has_level else REFUSED
    )


@pytest.mark.skipif(HOST.target != "amd64", reason="no emulator has AVX-512")
def test_the_compiler_and_init_find_v4_where_the_system_does(tmp_path):
    program = build_program(tmp_path, HOST, "v4")
    command(program, status=0 if HAS_V4 else REFUSED)
    command("qemu-x86_64", "-cpu", "Haswell", program, status=REFUSED)
    np.savez(tmp_path / "inputs.npz", sum=np.zeros(100, np.float32), x=np.zeros(100, np.float32))
    run = ingot("run", "m.onnx", "inputs.npz", "--cpu", "v4", cwd=tmp_path, status=0 if HAS_V4 else 1)
    assert ("lacks instructions of amd64 level v4" in run.stderr) != HAS_V4
    ingot("build", "m.onnx", "--cpu", "native", "--name", "m", "-o", "native.o", cwd=tmp_path)
    ingot("build", "m.onnx", "--cpu", "v4", "-o", "m.o", cwd=tmp_path)
    assert ((tmp_path / "native.o").read_bytes() == (tmp_path / "m.o").read_bytes()) == HAS_V4
