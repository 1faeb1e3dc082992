"""The C compilers that generated objects are linked with, and how their programs are run. A new target adds a row."""

import shutil
from dataclasses import dataclass

import pytest
from support import command, ingot


@dataclass(frozen=True)
class Toolchain:
    target: str
    compiler: tuple[str, ...]
    emulator: tuple[str, ...] = ()  # such as ("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu")

    def build(self, source, output):
        ingot("build", source, "--target", self.target, "--verify", "-o", output)

    def link_and_run(self, folder, *inputs):
        """What the program prints."""
        for tool in (self.compiler[0], *self.emulator[:1]):
            if not shutil.which(tool):
                pytest.skip(f"{tool} is not installed")
        command(*self.compiler, *inputs, "-o", folder / "program")
        return command(*self.emulator, folder / "program").stdout


TOOLCHAINS = {
    "amd64-gcc": Toolchain("amd64", ("gcc", "-march=x86-64-v3")),
}
