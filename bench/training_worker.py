"""One training step of a model of bench/training_models.py in each framework, as bench/worker.py serves runtimes.

A task's model is the ONNX file, or for Ingot a shared library. The output `loss` is that of the latest step.
"""

import ctypes
import json
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import worker
from worker import Arrays, Task

RATE = 1e-3
TARGET = "target/logits"


class Step:
    version = ""
    libraries: tuple[Path, ...] = ()
    step: Callable[[], Any]

    def first_result(self) -> Arrays:
        return {"loss": np.array(float(self.step()))}

    def bind(self) -> Callable[[], Any]:
        return self.step


class Ingot(Step):
    def load(self, task: Task) -> None:
        library = ctypes.CDLL(str(task.model))
        library.model_describe.restype = ctypes.c_char_p
        self.loss = np.zeros((), np.float32)
        context = worker.aligned(np.empty(json.loads(library.model_describe())["context_bytes"], np.uint8))
        self.buffers = [context, task.inputs["x"], task.inputs[TARGET], np.array(RATE, np.float32), self.loss]
        pointers = [ctypes.c_void_p(buffer.ctypes.data) for buffer in self.buffers]
        if status := library.model_init(pointers[0]):
            raise RuntimeError(f"status {status}")
        self.step = partial(library.model_step, *pointers)

    def first_result(self) -> Arrays:
        if status := self.step():
            raise RuntimeError(f"status {status}")
        return {"loss": self.loss}


class PyTorch(Step):
    """Eager, with the fused form of the optimizer, which is its fastest."""

    def load(self, task: Task) -> None:
        import torch
        from training_models import make_model

        torch.set_num_threads(1)
        self.version = torch.__version__.split("+")[0]
        model = make_model(task.model.stem)
        optimizer = torch.optim.Adam(model.parameters(), RATE, fused=True)
        x, labels = torch.from_numpy(task.inputs["x"]), torch.from_numpy(task.inputs[TARGET])

        def step() -> Any:
            optimizer.zero_grad()
            loss = torch.nn.functional.cross_entropy(model(x), labels)
            torch.autograd.backward(loss)
            optimizer.step()
            return loss.detach()

        self.step = step


class Jax(Step):
    """The whole step is one jitted function, which updates its state in place."""

    def load(self, task: Task) -> None:
        # XLA takes its number of threads from the cores that it may run on.
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
        import jax
        import training_jax
        from training_models import make_model

        jax.config.update("jax_cpu_enable_async_dispatch", False)
        self.version = jax.__version__
        weights = {name: value.detach().numpy() for name, value in make_model(task.model.stem).named_parameters()}
        self.state = training_jax.first_state(weights)
        update = jax.jit(partial(training_jax.step, task.model.stem, RATE), donate_argnums=0)
        x, labels = jax.device_put((task.inputs["x"], task.inputs[TARGET]))

        def step() -> Any:
            self.state, loss = update(self.state, x, labels)
            return loss.block_until_ready()

        self.step = step


def serve() -> None:
    worker.serve({"forward": worker.Ingot, "ingot": Ingot, "pytorch": PyTorch, "jax": Jax})
