"""The onnx package's node tests. Each passes, is refused for a documented cause, or is documented as doubtful."""

import functools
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
                np.testing.assert_allclose(actual[name], wanted, rtol=1e-3, atol=rounding, err_msg=self.name)
            else:
                np.testing.assert_array_equal(actual[name], wanted, err_msg=self.name)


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


@pytest.fixture(scope="module")
def build_flags(tmp_path_factory):
    """Gives the flags with which `info` asks for no more constants, and the inputs that stay."""

    @functools.cache
    def find(case):
        inputs, folder, constants = case.arrays("input"), tmp_path_factory.mktemp("constants"), []
        shapes = [f"--shape={name}={'x'.join(map(str, x.shape))}" for name, x in inputs.items()]
        while names := re.findall(r"--const (\S+)=", ingot("info", case.model, *constants).stdout):
            for name in names:
                np.save(folder / f"{len(constants)}.npy", inputs.pop(name))
                constants += ["--const", f"{name}={folder}/{len(constants)}.npy"]
        return shapes + constants, inputs

    return find


# Each buffer comes from the standard input, and each output goes to the standard output.
DRIVER = """#include <stdio.h>
#include <stdlib.h>
static void *take(size_t size) {
    char *bytes = malloc(size + !size);
    for (size_t i = 0; i < size; i++) scanf("%2hhx", &bytes[i]);
    return bytes;
}
static void give(const unsigned char *bytes, size_t size) {
    for (size_t i = 0; i < size; i++) printf("%02x", bytes[i]);
    puts("");
}
"""
LINKED = sample(PASSING, 30)
BATCH = 60 if FULL else 10  # to link and to start an emulator costs more than to compile a case


@each_toolchain_with(
    "cases", [LINKED[i : i + BATCH] for i in range(0, len(LINKED), BATCH)], lambda cases: cases[0].name
)
def test_linked(cases, toolchain, build_flags, tmp_path):
    includes, calls, data = [], [], b""
    for index, case in enumerate(cases):
        flags, inputs = build_flags(case)
        name = f"m{index}"
        ingot("build", case.model, *flags, *toolchain.flags, "-o", tmp_path / f"{name}.o")
        contents = [x.astype(toolchain.ordered(x.dtype)).tobytes() for x in inputs.values()]
        contents += [b"\xa5" * y.nbytes for y in case.arrays("output").values()]
        data += b"".join(contents)
        arguments = "".join(f", b{i}" for i in range(len(contents)))
        includes += [f'#include "{name}.h"']
        calls += ["{", f"static {name}_context context;"]
        calls += [f"void *b{i} = take({len(content)});" for i, content in enumerate(contents)]
        calls += [f"if ({name}_init(&context) || {name}_run(&context{arguments})) return {index + 1};"]
        calls += [f"give(b{i}, {len(contents[i])});" for i in range(len(inputs), len(contents))] + ["}"]
    (tmp_path / "main.c").write_text("\n".join([*includes, DRIVER, "int main(void) {", *calls, "}"]))
    objects = sorted(tmp_path.glob("*.o"))
    lines = iter(toolchain.link_and_run(tmp_path, tmp_path / "main.c", *objects, input=data.hex()).splitlines())
    for case in cases:
        results = {}
        for name, y in case.arrays("output").items():
            elements = np.frombuffer(bytes.fromhex(next(lines)), toolchain.ordered(y.dtype))
            results[name] = elements.astype(y.dtype).reshape(y.shape)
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
