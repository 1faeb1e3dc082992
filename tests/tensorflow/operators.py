"""Compares `ingot run` with TensorFlow on the cases of `cases_AREA.py`, and checks that each of Ingot's ops has one.

Exports are cached, so only a new or changed case needs TensorFlow. The program is $INGOT, or else build/ingot.
"""

import argparse
import fnmatch
import hashlib
import importlib
import io
import json
import lzma
import os
import re
import shlex
import subprocess
import sys
import tarfile
import types
from pathlib import Path

import numpy as np
from case import tf

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
INGOT = os.environ.get("INGOT", ROOT / "build" / "ingot")
CACHE = ROOT / "build" / "tensorflow-cases"
SUFFIXES = {"tensorflow": ".pb", "mlir": ".mlir", "tflite": ".tflite"}


def fingerprint(thing, area):
    """A text that changes when a function does, or anything in its file that it uses."""
    if isinstance(thing, types.CodeType):
        used = [area[name] for name in thing.co_names if name in area and name != thing.co_name]
        return fingerprint([thing.co_code, thing.co_names, thing.co_consts, used], area)
    if isinstance(thing, types.FunctionType):
        cells = [cell.cell_contents for cell in thing.__closure__ or ()]
        scope = area if thing.__globals__ is area else {}
        return fingerprint([thing.__code__, thing.__defaults__, thing.__kwdefaults__, cells], scope)
    if isinstance(thing, np.ndarray):
        return f"{thing.dtype}{thing.shape}{thing.tobytes()}"
    if isinstance(thing, list | tuple | dict):
        return str([fingerprint(item, area) for item in (thing.items() if isinstance(thing, dict) else thing)])
    return re.sub(r" at 0x\w+", "", repr(thing))


def trace(cases):
    """One function that holds all the cases, with its inputs and what TensorFlow makes of them, by name."""
    arrays = {name: case.arrays(name) for name, case in cases.items()}
    inputs = {f"{name}_x{i}".lower(): array for name in cases for i, array in enumerate(arrays[name])}
    names = []

    def main(*tensors):
        tensors, results = iter(tensors), []
        for name, case in cases.items():
            parts = []
            for y in tf.nest.flatten(case.function(*(next(tensors) for _ in case.inputs))):
                parts += [tf.math.real(y), tf.math.imag(y)] if y.dtype.is_complex else [y]
            results += [tf.identity(y, name=f"{name}_y{i}") for i, y in enumerate(parts)]
        names[:] = [y.op.name for y in results]
        return results

    specs = [tf.TensorSpec(array.shape, array.dtype, name) for name, array in inputs.items()]
    function = tf.function(main, autograph=False).get_concrete_function(*specs)
    results = function(*map(tf.constant, inputs.values()))
    return function, inputs, {name: y.numpy() for name, y in zip(names, results, strict=True)}


def serialize(function, form):
    """None if TensorFlow cannot give the function that form."""
    if form == "tensorflow":
        return function.graph.as_graph_def().SerializeToString(deterministic=True)
    try:
        if form == "mlir":
            return tf.mlir.experimental.convert_function(function).encode()
        converter = tf.lite.TFLiteConverter.from_concrete_functions([function])
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS, tf.lite.OpsSet.SELECT_TF_OPS]
        return converter.convert()
    except Exception:  # The converters have no common class of error.
        return None


def export(cases, form, folder):
    function, inputs, expected = trace(cases)
    folder.mkdir(parents=True, exist_ok=True)
    model = serialize(function, form)
    if model:
        (folder / f"model{SUFFIXES[form]}").write_bytes(model)
    np.savez(folder / "inputs.npz", **inputs)
    np.savez(folder / "expected.npz", **expected)
    graph = function.graph.as_graph_def()
    nodes = [*graph.node, *(node for inner in graph.library.function for node in inner.node_def)]
    (folder / "ops.json").write_text(json.dumps(sorted({node.op for node in nodes})))


def exported(cases, area, form, cache):
    """The folder that holds the export of these cases."""
    contents = [(name, case.function, case.arrays(name)) for name, case in cases.items()]
    key = hashlib.sha256(fingerprint(contents, vars(area)).encode()).hexdigest()[:12]
    folder = cache / form / f"{next(iter(cases))}-{key}"
    if not (folder / "ops.json").exists():
        export(cases, form, folder)
    return folder


def difference(actual, expected):
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return f"is {actual.dtype}{list(actual.shape)}, not {expected.dtype}{list(expected.shape)}"
    if expected.dtype.kind == "f":
        largest = float(np.abs(expected[np.isfinite(expected)]).max(initial=0))
        wrong = ~np.isclose(actual, expected, rtol=0, atol=1e-4 * largest, equal_nan=True)
    else:
        wrong = actual != expected
    return f"has {actual[wrong][:6]} for {expected[wrong][:6]} ({wrong.sum()} of {wrong.size})" if wrong.any() else None


def check(model, flags):
    """What is wrong with Ingot's answer, or None."""
    expected = dict(np.load(model.with_name("expected.npz")))
    saved = model.with_name("actual.npz")
    words = [INGOT, "run", model, model.with_name("inputs.npz"), "--save", saved, *flags]
    if model.suffix == ".pb":
        words += [word for name in expected if not name.startswith("grad/") for word in ("--output", name)]
    result = subprocess.run(words, capture_output=True, text=True, errors="replace", timeout=120)
    if result.returncode:
        return result.stderr.strip() or f"exit status {result.returncode}"
    actual = list(np.load(saved).values())
    if len(actual) != len(expected):
        return f"{len(actual)} outputs, not {len(expected)}"
    problems = {name: difference(y, expected[name]) for name, y in zip(expected, actual, strict=True)}
    return "\n".join(f"{name} {problem}" for name, problem in problems.items() if problem) or None


def pack(model, fixture):
    """tests/python/test_tensorflow_operators.py runs these archives."""
    fixture.parent.mkdir(parents=True, exist_ok=True)
    with lzma.open(fixture, "wb") as packed, tarfile.open(fileobj=packed, mode="w") as archive:
        for path in (model, model.with_name("inputs.npz"), model.with_name("expected.npz")):
            entry = tarfile.TarInfo(path.name)
            entry.size = path.stat().st_size
            archive.addfile(entry, io.BytesIO(path.read_bytes()))
    print(f"{fixture.relative_to(ROOT)}: {fixture.stat().st_size} bytes")


def run_area(name, form, options, covered):
    """Returns the number of failures, and adds the ops that the cases hold to `covered`."""
    area = importlib.import_module(f"cases_{name}")
    covered.update(getattr(area, "TESTED_ELSEWHERE", ()))
    passed, failed, absent = {}, 0, 0
    for title, case in area.CASES.items():
        if form in case.skip or not any(fnmatch.fnmatch(title, pattern) for pattern in options.case or ["*"]):
            continue
        try:
            folder = exported({title: case}, area, form, options.cache)
        except Exception as error:  # One wrong case should not hide the others.
            print(f"FAIL {name} {title}: TensorFlow says: {error}")
            failed += 1
            continue
        covered.update(json.loads((folder / "ops.json").read_text()))
        model = folder / f"model{SUFFIXES[form]}"
        if not model.exists():
            absent += 1
        elif problem := check(model, options.flags):
            print(f"FAIL {name} {title}: {model}\n    " + problem.replace("\n", "\n    "))
            failed += 1
        else:
            passed[title] = case
    print(f"{name} as {form}: {len(passed)} agree, {failed} fail, {absent} cannot be exported")
    if options.pack and passed and not failed:
        model = exported(passed, area, form, options.cache) / f"model{SUFFIXES[form]}"
        pack(model, ROOT / "tests" / "fixtures" / form / f"operators_{name}.tar.xz")
    return failed


def supported_ops(paths=None):
    sources = "".join(path.read_text() for path in paths or (ROOT / "src" / "import" / "tensorflow").glob("*.c"))
    tables = "".join(re.findall(r"TfOperator \w+\[\] = \{.*?\};", sources, re.DOTALL))
    return set(re.findall(r'\{\s*"(\w+)"', tables))


def areas():
    return sorted(path.stem.removeprefix("cases_") for path in HERE.glob("cases_*.py"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--area", action="append", choices=areas(), help="repeatable; by default all")
    parser.add_argument("--case", action="append", help="a name, with wildcards; repeatable")
    parser.add_argument("--format", action="append", choices=SUFFIXES, help="repeatable; tensorflow is a GraphDef")
    parser.add_argument("--flags", type=shlex.split, default=[], help="for `ingot run`, as in --flags='--fp strict'")
    parser.add_argument("--cache", type=Path, default=CACHE)
    parser.add_argument("--pack", action="store_true", help="write each area's fixture, by default as a GraphDef")
    options = parser.parse_args()
    if options.pack and options.case:
        parser.error("--pack takes whole areas")

    covered = set()
    forms = options.format or (["tensorflow"] if options.pack else SUFFIXES)
    failed = sum(run_area(name, form, options, covered) for form in forms for name in options.area or areas())
    is_whole = "tensorflow" in forms and not options.area and not options.case
    missing = sorted(supported_ops() - covered) if is_whole else []
    if missing:
        print("FAIL: no case holds", ", ".join(missing))
    return 1 if failed or missing else 0


if __name__ == "__main__":
    sys.exit(main())
