"""The onnx package's node tests. Each passes, is refused for a documented cause, or is documented as doubtful."""

import re
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, numpy_helper
from support import FULL, ROOT, command, ingot, run_model, sample
from toolchain import each_toolchain_with

PAGE = (ROOT / "docs/operators.md").read_text()
DOUBTFUL = set(re.findall(r"^\| `(\w+)` \|", PAGE, re.MULTILINE))
REFUSED = {
    name: cause.lower()
    for cause, names in re.findall(r"^\| (It[ s].*) \| (.*) \|$", PAGE, re.MULTILINE)
    for name in names.split(", ")
}
INTEGERS = [f"{u}INT{bits}" for u in ("", "U") for bits in (8, 16, 32, 64)]
NUMPY_TYPES = {getattr(TensorProto, name) for name in ["BOOL", "FLOAT16", "FLOAT", "DOUBLE", *INTEGERS]}


class Case:
    def __init__(self, folder):
        self.name, self.folder, self.model = folder.name.removeprefix("test_"), folder, folder / "model.onnx"
        self.graph = onnx.load(self.model).graph
        ports = [*self.graph.input, *self.graph.output]
        self.is_numeric = all(port.type.tensor_type.elem_type in NUMPY_TYPES for port in ports)

    def arrays(self, role):
        return {
            port.name: numpy_helper.to_array(onnx.load_tensor(self.folder / f"test_data_set_0/{role}_{i}.pb"))
            for i, port in enumerate(getattr(self.graph, role))
        }

    def obstacle(self):
        """Words of the refusal that is due, or None."""
        for node in self.graph.node:
            if node.domain:
                return "outside the standard domain"
            if node.op_type in REFUSED:
                return REFUSED[node.op_type]
        return "random" if self.name.startswith("training_dropout") and "zero_ratio" not in self.name else None

    def check(self, actual):
        expected = self.arrays("output")
        assert list(actual) == list(expected)
        for name, wanted in expected.items():
            assert (actual[name].dtype, actual[name].shape) == (wanted.dtype, wanted.shape)
            if wanted.dtype.kind == "f":
                # The package's own relative tolerance, since it writes some results with four digits.
                rounding = np.finfo(wanted.dtype).eps * np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
                np.testing.assert_allclose(actual[name], wanted, rtol=1e-3, atol=rounding)
            else:
                np.testing.assert_array_equal(actual[name], wanted)


CASES = [Case(folder) for folder in sorted((Path(onnx.__file__).parent / "backend/test/data/node").iterdir())]
PASSING = [case for case in CASES if case.is_numeric and not case.obstacle() and case.name not in DOUBTFUL]


def each(cases, count):
    return pytest.mark.parametrize("case", sample(cases, count), ids=lambda case: case.name)


def test_the_page_is_current():
    command(sys.executable, ROOT / "scripts/operators.py", "--check")


def test_the_cases_are_found():
    assert len(PASSING) >= 1380
    assert len(DOUBTFUL & {case.name for case in CASES}) == 7


@pytest.mark.parametrize("flags", [[], ["--interpret"]], ids=["compiled", "interpreted"])
@each(PASSING, 80)
def test_run(case, flags):
    case.check(run_model(case.model, case.arrays("input"), *flags))


def constant_flags(case, inputs, folder):
    """Follows `info`'s advice until it asks for no more constants, and takes those out of `inputs`."""
    flags = []
    while names := re.findall(r"--const (\S+)=", ingot("info", case.model, *flags).stdout):
        for name in names:
            np.save(folder / f"{len(flags)}.npy", inputs.pop(name))
            flags += ["--const", f"{name}={folder}/{len(flags)}.npy"]
    return flags


@each_toolchain_with("case", sample(PASSING, 20), lambda case: case.name)
def test_linked(case, toolchain, tmp_path):
    inputs, outputs = case.arrays("input"), case.arrays("output")
    flags = [f"--shape={name}={'x'.join(map(str, x.shape))}" for name, x in inputs.items()]
    flags += constant_flags(case, inputs, tmp_path)
    ingot("build", case.model, *flags, *toolchain.flags, "-o", tmp_path / "m.o")
    contents = [x.astype(toolchain.ordered(x.dtype)).tobytes() for x in inputs.values()]
    contents += [b"\xa5" * y.nbytes for y in outputs.values()]
    lines = ['#include "m.h"', "#include <stdio.h>", "static m_context context;"]
    lines += [f"_Alignas(8) unsigned char b{i}[] = {{{','.join(map(str, b + b'.'))}}};" for i, b in enumerate(contents)]
    arguments = "".join(f", (void *)b{i}" for i in range(len(contents)))
    lines += ["int main(void) {", f"if (m_init(&context) || m_run(&context{arguments})) return 1;"]
    for i in range(len(inputs), len(contents)):
        lines += [f'for (size_t k = 0; k + 1 < sizeof b{i}; k++) printf("%02x", b{i}[k]);', 'puts("");']
    (tmp_path / "main.c").write_text("\n".join([*lines, "}"]))
    printed = toolchain.link_and_run(tmp_path, tmp_path / "main.c", tmp_path / "m.o").splitlines()
    results = {}
    for (name, y), line in zip(outputs.items(), printed, strict=True):
        results[name] = np.frombuffer(bytes.fromhex(line), toolchain.ordered(y.dtype)).astype(y.dtype).reshape(y.shape)
    case.check(results)


@each([case for case in CASES if case.is_numeric and case.obstacle()], 12)
def test_refused(case):
    cause, remedy = ingot("run", case.model, case.folder / "test_data_set_0", status=1).stderr.split("\n", 1)
    assert case.obstacle() in cause
    assert "node '" in cause
    assert remedy.strip()


@each([case for case in CASES if not case.is_numeric], len(CASES) if FULL else 12)
def test_types_that_numpy_lacks_compile_or_are_named(case):
    report = ingot("info", case.model).stdout
    assert "It compiles" in report or "unsupported" in report or "--const" in report
