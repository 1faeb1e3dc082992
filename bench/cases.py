"""A model's folder as bench/compare.py sees it: what each runtime is given, and what it must answer."""

import json
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from models import LEAST_COSINE, TOLERANCE
from numpy.typing import NDArray
from worker import Arrays, LiteRt, Task

RELATIVE_TOLERANCE = 1e-3


@dataclass
class Case:
    name: str
    model: Path
    variants: dict[str, Path]  # for the peers, the best first; each under a note that says what it lacks
    inputs: Arrays
    flags: list[str]  # Ingot's
    expected: Arrays
    tolerances: dict[str, float]
    peers: tuple[str, ...]  # those that read its format
    calls: int = 1

    def disagreement(self, outputs: Arrays, slack: float) -> str | None:
        outputs = {name.removesuffix(":0"): output for name, output in outputs.items()} | outputs
        for name, expected in self.expected.items():
            if name not in outputs or outputs[name].shape != expected.shape:
                return f"the output {name!r} is missing or has another shape"
            x, y = outputs[name].astype(np.float64), expected.astype(np.float64)
            if expected.dtype.kind != "f" and "onnxruntime" not in self.peers:  # in steps, more of them for a peer
                agrees = np.allclose(x, y, 0, slack * self.tolerances[name] + slack - 1)
            elif expected.dtype.kind != "f":
                agrees = np.array_equal(outputs[name], expected)
            elif self.name.endswith("quantized"):
                agrees = bool(1 - np.vdot(x, y) / np.linalg.norm(x) / np.linalg.norm(y) <= slack * (1 - LEAST_COSINE))
            else:
                agrees = np.allclose(x, y, slack * RELATIVE_TOLERANCE, slack * self.tolerances[name], equal_nan=True)
            if not agrees:
                return f"the output {name!r} is off by up to {np.abs(x - y).max():.2g}"
        return None


def assignments(flags: list[str], flag: str) -> dict[str, str]:
    pairs = (value.rpartition("=") for word, value in pairwise(flags) if word == flag)
    return {name: value for name, _, value in pairs}


def write_static_model(source: Path, inputs: Arrays, constants: list[str], path: Path) -> Path:
    model = onnx.load(source)
    for port in [port for port in model.graph.input if port.name in inputs]:
        if port.name in constants:
            model.graph.initializer.append(onnx.numpy_helper.from_array(inputs[port.name], port.name))
            model.graph.input.remove(port)
        else:
            element = port.type.tensor_type.elem_type
            port.type.CopyFrom(onnx.helper.make_tensor_type_proto(element, inputs[port.name].shape))
    onnx.save(model, path)
    return path


def default_tolerance(x: NDArray[Any]) -> float:
    return float(TOLERANCE * np.abs(x[np.isfinite(x)]).max(initial=0)) if x.dtype.kind == "f" else 1


def read_tensorflow_case(folder: Path, model: Path, inputs: Arrays, flags: list[str], settings: dict[str, Any]) -> Case:
    calls, is_tflite = settings.get("repeat", 1), model.suffix == ".tflite"
    expected: Arrays = {}
    if is_tflite:
        reference = LiteRt("BUILTIN_REF")
        reference.load(Task("litert", model, inputs, 1, calls))
        for _ in range(calls):
            expected = reference.first_result()
    tolerances = {name: default_tolerance(x) for name, x in expected.items()}
    if not is_tflite or (folder / "expected.npz").exists():
        given: Arrays = dict(np.load(folder / "expected.npz"))
        tolerances = dict(zip(given, settings.get("atol") or map(default_tolerance, given.values()), strict=True))
        # LiteRT gives only the outputs that the file names.
        expected = {name: x for name, x in given.items() if name in expected or not is_tflite}
    peers = ("litert",) if is_tflite else ()
    return Case(folder.resolve().name, model, {"": model}, inputs, flags, expected, tolerances, peers, calls)


def find_model(folder: Path) -> Path:
    paths = [folder / name for name in ("model.onnx", "model.tflite", "model.pb", "saved_model")]
    return next((path for path in paths if path.exists()), paths[0])


def read_case(folder: Path, scratch: Path) -> Case:
    settings = json.loads((folder / "case.json").read_text()) if (folder / "case.json").exists() else {}
    model = folder / settings["model"] if "model" in settings else find_model(folder)
    constants, flags = settings.get("const", []), settings.get("flags", [])
    inputs: Arrays = dict(np.load(folder / "inputs.npz"))
    for number, (name, array) in enumerate(inputs.items()):
        if name in constants:
            np.save(scratch / f"constant{number}.npy", array)
            flags += ["--const", f"{name}={scratch / f'constant{number}.npy'}"]
        else:
            flags += ["--shape", f"{name}={'x'.join(map(str, array.shape))}"]

    if model.suffix != ".onnx":
        return read_tensorflow_case(folder, model, inputs, flags, settings)

    # The reference is the graph as it is written, since fused operators only approximate it.
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])

    # The peers take a state as an ordinary input.
    states, shapes = assignments(flags, "--state"), assignments(flags, "--shape")
    for port in session.get_inputs():
        if port.name in states:
            shape = [int(size) for size in shapes[port.name].split("x")] if port.name in shapes else port.shape
            inputs.setdefault(port.name, np.zeros(shape, np.float32))
    names = [port.name for port in session.get_outputs() if port.name not in states.values()]
    expected = dict(zip(names, session.run(names, inputs), strict=True))
    tolerances = settings.get("atol") or map(default_tolerance, expected.values())

    variants = {}
    if constants:
        variants[""] = write_static_model(model, inputs, constants, scratch / "constant.onnx")
    note = "without the constants" if constants else ""
    if any(tuple(port.shape) != inputs[port.name].shape for port in session.get_inputs()):
        variants[note] = write_static_model(model, inputs, [], scratch / "static.onnx")
        note = "with the file's open shapes"
    variants[note] = model
    name = folder.resolve().name
    peers = ("onnxruntime", "openvino")
    return Case(name, model, variants, inputs, flags, expected, dict(zip(names, tolerances, strict=True)), peers)
