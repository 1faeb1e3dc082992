"""A model's machine code for one set of shapes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import cast

import numpy as np

from . import _native
from ._errors import RefusedError
from ._tensors import Array, Port, read_port


def known_shape(port: Port) -> tuple[int, ...]:
    return cast("tuple[int, ...]", port.shape)


def require_fit(role: str, port: Port, array: Array, remedy: str) -> None:
    if (array.dtype, array.shape) != (port.dtype, port.shape):
        raise RefusedError(
            f"the {role} {port.name!r} is expected as {port.type}{list(known_shape(port))} "
            f"but given as {array.dtype.name}{list(array.shape)}\n{remedy}"
        )


class Program:
    def __init__(self, handle: _native.ProgramHandle, threads: int) -> None:
        inputs, outputs, states, offsets = _native.describe_program(handle)
        self.handle = handle
        self.threads = threads
        self.inputs = [read_port(raw) for raw in inputs]
        self.output_names = [read_port(raw).name for raw in outputs]
        self.output_types = [(known_shape(port), port.dtype) for port in map(read_port, outputs)]
        self.states = list(zip(map(read_port, states), offsets, strict=True))
        # A model without state takes one for each call, so that calls overlap. `pop` and `append` are atomic.
        self.idle_contexts: list[bytearray] = []

    def run(self, inputs: Sequence[object], kept_context: bytearray | None = None) -> list[Array] | None:
        """None, with nothing done, if an input is not a dense and aligned buffer."""
        context = kept_context
        if context is None:
            try:
                context = self.idle_contexts.pop()
            except IndexError:
                context = _native.create_context(self.handle)
        outputs = []
        for shape, dtype in self.output_types:
            outputs.append(np.empty(shape, dtype))
        ran = _native.run(self.handle, context, self.threads, *inputs, *outputs)
        if kept_context is None:
            self.idle_contexts.append(context)
        return outputs if ran else None

    def state_in(self, context: bytearray) -> dict[str, Array]:
        """Views, not copies."""
        return {port.name: np.ndarray(known_shape(port), port.dtype, context, offset) for port, offset in self.states}

    def create_context(self, state: Mapping[str, Array]) -> bytearray:
        context = _native.create_context(self.handle)
        views, ports = self.state_in(context), {port.name: port for port, _ in self.states}
        for name, array in state.items():
            if name not in ports:
                raise RefusedError(f"the model has no state {name!r}\nIts state: {', '.join(map(repr, ports))}.")
            require_fit("state", ports[name], array, "Call reset() before inputs that give the state another shape.")
            views[name][...] = array
        return context
