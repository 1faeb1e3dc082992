"""The C compilers that generated objects are linked with, and how their programs are run: the rows of
`tests/toolchains.txt`. INGOT_TARGET=TARGET or TARGET:LEVEL picks some of them."""

import os
import platform
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
from support import FULL, ROOT, command, ingot

V4_FLAGS = {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl", "avx512_vnni"}
HAS_V4 = V4_FLAGS.issubset(Path("/proc/cpuinfo").read_text().split())


@dataclass(frozen=True)
class Toolchain:
    target: str
    level: str
    compiler: tuple[str, ...]
    assembler: tuple[str, ...]
    emulator: tuple[str, ...]  # empty for this machine

    @property
    def flags(self):
        return ("--target", self.target, "--cpu", self.level)

    def ordered(self, dtype):
        """The NumPy type in the target's byte order."""
        return dtype.newbyteorder(">" if self.target == "s390x" else "<")

    def build(self, source, output):
        ingot("build", source, *self.flags, "--verify", "-o", output)

    def link_and_run(self, folder, *inputs, **options):
        """What the program prints."""
        for tool in (self.compiler[0], *self.emulator[:1]):
            if not shutil.which(tool):
                pytest.skip(f"{tool} is not installed")
        command(*self.compiler, *inputs, "-o", folder / "program")
        return command(*self.emulator, folder / "program", **options).stdout


def read_toolchains():
    for line in (ROOT / "tests" / "toolchains.txt").read_text().splitlines():
        if line.startswith("#"):
            continue
        target, level, prefix, emulator, cpu, flag, level_flag = line.split()
        if cpu == "-" and not HAS_V4:  # no emulator has it
            continue
        if emulator == f"qemu-{platform.machine()}":
            yield Toolchain(target, level, ("gcc", flag), ("as", level_flag), ())
        else:
            tools = (f"{prefix}gcc", flag), (f"{prefix}as", level_flag)
            # The loader's cache may name this machine's own 32-bit C library, which does not go with that loader.
            root = f"/usr/{prefix[:-1]}"
            libraries = ("-L", root, "-E", f"LD_LIBRARY_PATH={root}/lib")
            yield Toolchain(target, level, *tools, (emulator, "-cpu", cpu, *libraries))


KNOWN = list(read_toolchains())
HOST = next(toolchain for toolchain in reversed(KNOWN) if not toolchain.emulator and toolchain.level != "v4")
TOOLCHAINS = {
    f"{toolchain.target}-{toolchain.level}": toolchain
    for toolchain in KNOWN
    if os.environ.get("INGOT_TARGET", "") in ("", toolchain.target, f"{toolchain.target}:{toolchain.level}")
}


def each_toolchain_with(name, cases, label=str):
    """Parametrizes a test by `toolchain` and `name`. The emulated levels of a target share out the cases, unless
    INGOT_FULL=1."""
    pairs = []
    for key, toolchain in TOOLCHAINS.items():
        levels = [other for other in TOOLCHAINS.values() if other.target == toolchain.target]
        share = list(cases)[levels.index(toolchain) :: len(levels)] if toolchain.emulator and not FULL else cases
        pairs += [pytest.param(toolchain, case, id=f"{key}-{label(case)}") for case in share]
    return pytest.mark.parametrize(("toolchain", name), pairs)
