"""Runs one model on one runtime, in a process of its own, for bench/compare.py.

It reads a `Task` and answers with a `Start`. Then for each number of seconds that it reads, it calls the model for that
long and answers with the median time of a call. Each runtime is called in its cheapest way, on buffers made beforehand.
"""

import ctypes
import json
import os
import pickle
import statistics
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]


@dataclass
class Task:
    runtime: str
    model: Path  # for Ingot, a shared library of the object and the command's parallel-for
    inputs: Arrays
    threads: int
    calls: int  # after which the outputs count


@dataclass
class Start:
    outputs: Arrays
    version: str
    load: float  # seconds
    first: float  # seconds, with the load
    memory: int  # the peak's bytes above those of Python and the inputs
    library_bytes: int


class Ingot:
    version = ""
    libraries: tuple[Path, ...] = ()

    def load(self, task: Task) -> None:
        library = ctypes.CDLL(str(task.model))
        self.team = ctypes.c_void_p()
        library.model_describe.restype = ctypes.c_char_p
        description = json.loads(library.model_describe())
        entry = description["entries"][0]
        inputs = [np.asarray(task.inputs[port["name"]], port["type"], order="C") for port in entry["inputs"]]
        self.outputs = {port["name"]: aligned(np.empty(port["shape"], port["type"])) for port in entry["outputs"]}
        self.buffers = [np.empty(description["context_bytes"], np.uint8), *inputs, *self.outputs.values()]
        context, *ports = (ctypes.c_void_p(buffer.ctypes.data) for buffer in self.buffers)
        if status := library.model_init(context):
            raise RuntimeError(f"status {status}")
        if task.threads == 1:
            self.call = partial(library[entry["symbol"]], context, *ports)
        else:
            self.call = partial(library[entry["parallel_symbol"]], context, library.run_tasks, self.team, *ports)
        self.lead_team, self.threads = library.lead_team if task.threads > 1 else None, task.threads

    def with_threads(self, work: Callable[[], None]) -> None:
        """The command's threads last for one call of `lead_team`, so all the work is done inside it."""
        if not self.lead_team:
            return work()
        errors: list[Exception] = []

        def lead(team: int, _: int) -> None:
            self.team.value = team
            try:
                work()
            except Exception as error:  # which cannot pass through C
                errors.append(error)

        self.lead_team(self.threads, ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)(lead), None)
        raise errors[0]

    def first_result(self) -> Arrays:
        if status := self.call():
            raise RuntimeError(f"status {status}")
        return self.outputs

    def bind(self) -> Callable[[], Any]:
        return self.call


class OnnxRuntime:
    def __init__(self) -> None:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        self.module = onnxruntime
        self.version = onnxruntime.__version__
        self.libraries = tuple((Path(onnxruntime.__file__).parent / "capi").glob("libonnxruntime.so*"))

    def load(self, task: Task) -> None:
        options = self.module.SessionOptions()
        options.graph_optimization_level = self.module.GraphOptimizationLevel.ORT_ENABLE_ALL
        options.intra_op_num_threads = task.threads
        options.inter_op_num_threads = 1
        options.log_severity_level = 3
        self.session = self.module.InferenceSession(task.model, options, providers=["CPUExecutionProvider"])
        self.inputs = {port.name: task.inputs[port.name] for port in self.session.get_inputs()}

    def first_result(self) -> Arrays:
        names = [port.name for port in self.session.get_outputs()]
        self.outputs = dict(zip(names, self.session.run(names, self.inputs), strict=True))
        return self.outputs

    def bind(self) -> Callable[[], Any]:
        binding = self.session.io_binding()
        for name, array in self.inputs.items():
            binding.bind_cpu_input(name, array)
        for name, array in self.outputs.items():
            binding.bind_output(name, "cpu", 0, array.dtype, array.shape, array.ctypes.data)
        return partial(self.session.run_with_iobinding, binding)


class OpenVino:
    def __init__(self) -> None:
        # The package would import its model converter, which is not needed and reports its use over the network.
        sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]
        import openvino

        self.module = openvino
        self.version = openvino.__version__.split("-")[0]
        folder = Path(openvino.__file__).parent / "libs"
        needed = ("libopenvino", "libopenvino_intel_cpu_plugin", "libopenvino_onnx_frontend", "libtbb")
        self.libraries = tuple(path for name in needed for path in folder.glob(f"{name}.so*"))
        self.core = openvino.Core()
        self.core.get_versions("CPU")  # loads the plug-in, which is part of the library and not of a model's load

    def load(self, task: Task) -> None:
        settings = {
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_PRECISION_HINT": "f32",
            "INFERENCE_NUM_THREADS": task.threads,
            "ENABLE_HYPER_THREADING": True,  # or it may take fewer threads than the others
        }
        self.model = self.core.compile_model(task.model, "CPU", settings)
        self.request = self.model.create_infer_request()
        for port in self.model.inputs:
            name = next(name for name in task.inputs if name in port.names)
            self.request.get_tensor(port).data[...] = task.inputs[name]

    def first_result(self) -> Arrays:
        self.request.infer(share_outputs=True)
        return {name: self.request.get_tensor(port).data for port in self.model.outputs for name in port.names}

    def bind(self) -> Callable[[], Any]:
        # The binding's own method, without the Python wrapper that sorts out arguments on every call.
        return partial(self.module._pyopenvino.InferRequest.infer, self.request, {}, True, False)


class LiteRt:
    """Its default resolver hands all that it can to XNNPACK."""

    def __init__(self, resolver: str = "AUTO") -> None:
        import ai_edge_litert
        from ai_edge_litert import interpreter

        self.create = partial(
            interpreter.Interpreter, experimental_op_resolver_type=interpreter.OpResolverType[resolver]
        )
        self.version = ai_edge_litert.__version__
        self.libraries = tuple(Path(ai_edge_litert.__file__).parent.glob("libLiteRt.so"))

    def load(self, task: Task) -> None:
        self.interpreter = self.create(str(task.model), num_threads=task.threads)
        inputs = {port["index"]: task.inputs[port["name"]] for port in self.interpreter.get_input_details()}
        for index, array in inputs.items():
            self.interpreter.resize_tensor_input(index, array.shape)
        self.interpreter.allocate_tensors()
        for index, array in inputs.items():
            self.interpreter.set_tensor(index, array)

    def first_result(self) -> Arrays:
        self.interpreter.invoke()
        ports = self.interpreter.get_output_details()
        return {port["name"]: self.interpreter.get_tensor(port["index"]) for port in ports}

    def bind(self) -> Callable[[], Any]:
        # The binding's own method, without the Python wrapper's checks.
        return partial(self.interpreter._interpreter.Invoke)


RUNTIMES: dict[str, type[Ingot | OnnxRuntime | OpenVino | LiteRt]] = {
    "ingot": Ingot,
    "onnxruntime": OnnxRuntime,
    "openvino": OpenVino,
    "litert": LiteRt,
}


def aligned(array: NDArray[Any]) -> NDArray[Any]:
    """A copy that starts a cache line, as the runtimes' own tensors do."""
    room = np.empty(array.nbytes + 64, np.uint8)
    copy = np.ndarray(array.shape, array.dtype, room, -room.ctypes.data % 64)
    copy[...] = array
    return copy


def resident_bytes(field: str) -> int:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 for line in lines if line.startswith(field))


def reset_peak() -> None:
    """Returns freed memory too, which a runtime could otherwise use unseen."""
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")


def time_round(call: Callable[[], Any], seconds: float) -> float:
    times = []
    end = perf_counter() + seconds
    while True:
        start = perf_counter()
        call()
        times.append(perf_counter() - start)
        if start + times[-1] >= end:
            return statistics.median_low(times)


def send(stream: Any, message: object) -> None:
    pickle.dump(message, stream)
    stream.flush()


def serve(runtimes: Mapping[str, Any] = RUNTIMES) -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a runtime prints must not mix with the answers
    task: Task = pickle.load(sys.stdin.buffer)
    task.inputs = {name: aligned(array) for name, array in task.inputs.items()}
    try:
        reset_peak()
        before = resident_bytes("VmRSS")
        runtime = runtimes[task.runtime]()
        start = perf_counter()
        runtime.load(task)
        load = perf_counter() - start

        def answer() -> None:
            outputs = runtime.first_result()
            first = perf_counter() - start
            memory = resident_bytes("VmHWM") - before
            for _ in range(task.calls - 1):
                outputs = runtime.first_result()
            library_bytes = sum(path.stat().st_size for path in runtime.libraries)
            send(answers, Start(outputs, runtime.version, load, first, memory, library_bytes))
            call = runtime.bind()
            while True:
                send(answers, time_round(call, pickle.load(sys.stdin.buffer)))

        if isinstance(runtime, Ingot):
            runtime.with_threads(answer)
        else:
            answer()
    except Exception as error:
        send(answers, f"{type(error).__name__}: {error}")
