"""`load`, and the model that it returns: its options, its programs and its state."""

from __future__ import annotations

import operator
import os
import threading
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

from . import _native
from ._errors import InternalError, RefusedError, UsageError
from ._program import Program, require_fit
from ._tensors import Array, Port, as_array, decode, encode, read_port

Source: TypeAlias = str | os.PathLike[str] | bytes | bytearray | memoryview


@dataclass(frozen=True)
class Settings:
    """The arguments of `load`, which are all that it takes to make the model again."""

    source: str | bytes
    signature: str | None
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    constants: dict[str, Any]
    state: dict[str, str]
    shapes: dict[str, Sequence[int]]
    dims: dict[str, int]
    grad: str | None
    wrt: tuple[str, ...]
    fp: str
    soft_float: bool
    winograd: bool
    threads: int
    cpu: str | None
    max_programs: int


def load(
    source: Source,
    *,
    signature: str | None = None,
    inputs: str | Iterable[str] = (),
    outputs: str | Iterable[str] = (),
    constants: Mapping[str, Any] | None = None,
    state: Mapping[str, str] | None = None,
    shapes: Mapping[str, Sequence[int]] | None = None,
    dims: Mapping[str, int] | None = None,
    grad: str | None = None,
    wrt: str | Iterable[str] = (),
    fp: Literal["fast", "strict"] = "fast",
    soft_float: bool = False,
    winograd: bool = True,
    threads: int = 1,
    cpu: str | None = None,
    max_programs: int = 128,
) -> Model:
    """Opens a model of any format, from a path or from a file's contents. It is compiled when it is called.

    The options are those of the `ingot` command. `shapes` and `dims` give the sizes that a call's arrays do not, such
    as those of state. Past `max_programs` sets of shapes, the code for the earliest is dropped.
    """
    if fp not in ("fast", "strict"):
        raise UsageError(f"fp cannot be {fp!r}\nUse 'fast' or 'strict'.")
    if (grad is None) != (not (wrt := as_names(wrt))):
        raise UsageError("grad and wrt go together\nName an output with grad, and inputs or weights with wrt.")
    if max_programs < 1:
        raise UsageError(f"max_programs cannot be {max_programs}\nUse 1 or more.")
    return Model(
        Settings(
            source=bytes(source) if isinstance(source, bytes | bytearray | memoryview) else os.path.abspath(source),
            signature=signature,
            inputs=as_names(inputs),
            outputs=as_names(outputs),
            constants=dict(constants or {}),
            state=dict(state or {}),
            shapes=dict(shapes or {}),
            dims=dict(dims or {}),
            grad=grad,
            wrt=wrt,
            fp=fp,
            soft_float=soft_float,
            winograd=winograd,
            threads=threads,
            cpu=cpu,
            max_programs=max_programs,
        )
    )


def as_names(names: str | Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


def encode_all(names: Iterable[str]) -> tuple[bytes, ...]:
    return tuple(map(encode, names))


def listed(names: Iterable[str]) -> str:
    return ", ".join(map(repr, names)) or "none"


def open_model(settings: Settings) -> _native.ModelHandle:
    source = settings.source
    handle = _native.open_memory(source) if isinstance(source, bytes) else _native.open_file(os.fsencode(source))
    if settings.signature is not None:
        handle = _native.select_signature(handle, encode(settings.signature))
    if settings.inputs or settings.outputs:
        handle = cut_model(handle, settings)
    return handle


def input_names(handle: _native.ModelHandle) -> list[bytes]:
    return [encode(read_port(port).name) for port in _native.describe_model(handle)[1]]


def cut_model(whole: _native.ModelHandle, settings: Settings) -> _native.ModelHandle:
    """An input whose gradient is asked for stays, after the others, even if the cut leaves nothing that reads it."""
    outputs = encode_all(dict.fromkeys([*settings.outputs, *settings.state.values()] if settings.outputs else []))
    part = _native.cut(whole, encode_all(settings.inputs), outputs)
    if not settings.wrt:
        return part
    kept, declared = input_names(part), input_names(whole)
    sources = (
        name if name in declared else _native.find_alias(whole, False, name) for name in encode_all(settings.wrt)
    )
    dropped = [name for name in sources if name is not None and name not in kept]
    return _native.cut(whole, tuple(dict.fromkeys(kept + dropped)), outputs) if dropped else part


class Model:
    """What `load` returns. Any number of threads may call it at once.

    `inputs` and `outputs` are as the file declares them, less constants and state.
    """

    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]

    def __init__(self, settings: Settings) -> None:
        self._handle = open_model(settings)
        self._label = settings.source if isinstance(settings.source, str) else "<bytes>"
        has_graph, inputs, outputs = _native.describe_model(self._handle)
        if not has_graph:
            raise RefusedError(f"{self._label}: it has no model to run\nExport a tensor function named @main.")
        self._input_ports = {port.name: port for port in map(read_port, inputs)}
        self._output_ports = {port.name: port for port in map(read_port, outputs)}
        self._pairs = {self._input(name).name: self._output(output).name for name, output in settings.state.items()}
        constants = {self._input(name): value for name, value in settings.constants.items()}
        constant_arrays = {port.name: as_array(x, port.name, port.dtype).copy() for port, x in constants.items()}
        self._settings = replace(settings, constants=constant_arrays)

        left_out = {*self._pairs, *constant_arrays}
        self.inputs = tuple(port for port in self._input_ports.values() if port.name not in left_out)
        self.outputs = tuple(port for port in self._output_ports.values() if port.name not in self._pairs.values())
        self._names = [port.name for port in self.inputs]
        self._seed = None if settings.grad is None else f"seed/{settings.grad}"

        # A program's key is the type and shape of each argument, and then the values of those that decide a shape.
        self._programs: dict[Hashable, Program] = {}
        self._deciding: list[tuple[int, ...]] = [()]  # each set of such arguments that has been seen
        self._weights = _native.create_weight_cache()
        self._compiling = threading.Lock()

        self._state: dict[str, Array] = {}  # views of the context, if there is one
        self._state_owner: tuple[Program, bytearray] | None = None
        self._using_state = threading.Lock()
        self._options(cpu=settings.cpu)  # so that a wrong one is refused now

    def __call__(self, /, *arrays: Any, **named: Any) -> Any:
        """Takes the inputs in order or by name. Returns the one output, or a tuple of them."""
        outputs = self._run(self._arrange(arrays, named) if named else arrays)[1]
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def run(self, inputs: Mapping[str, Any]) -> dict[str, Array]:
        """Takes the inputs by name, and returns the outputs by name."""
        program, outputs = self._run(self._arrange((), inputs))
        return dict(zip(program.output_names, outputs, strict=True))

    @property
    def state(self) -> dict[str, Array]:
        """A copy of what the model keeps for its next call. It is empty before the first."""
        with self._using_state:
            return {name: array.copy() for name, array in self._state.items()}

    def reset(self, state: Mapping[str, Any] | None = None) -> None:
        """Makes the next call start afresh, or from the given state."""
        arrays = {name: as_array(value, name, None).copy() for name, value in (state or {}).items()}
        with self._using_state:
            self._state, self._state_owner = arrays, None

    @property
    def packed_weight_bytes(self) -> int:
        """The memory of the weights that its programs share."""
        with self._compiling:
            return _native.weight_cache_bytes(self._weights)

    def build(
        self,
        path: str | os.PathLike[str],
        *,
        shapes: Mapping[str, Sequence[int]] | None = None,
        dims: Mapping[str, int | Sequence[int]] | None = None,
        target: str | None = None,
        cpu: str | None = None,
        abi: str | None = None,
        name: str | None = None,
    ) -> None:
        """Writes what `ingot build -o path` does. `shapes` and `dims` add to those given to `load`."""
        if cpu is None and target is None:
            cpu = self._settings.cpu
        options = self._options(target, cpu, abi, name)
        self._set_sizes(options, shapes or {}, dims or {})
        _native.build(self._handle, options, os.fsencode(path))

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self._settings,), self.state

    def __setstate__(self, state: dict[str, Array]) -> None:
        self.reset(state)

    def __repr__(self) -> str:
        return f"<ingot.Model {self._label}: {listed(self._names)} -> {listed(port.name for port in self.outputs)}>"

    # ---- Names

    def _port(self, role: str, ports: dict[str, Port], name: str) -> Port:
        own = encode(name) if name in ports else _native.find_alias(self._handle, role == "output", encode(name))
        if own is None:
            raise UsageError(f"{self._label}: the model has no {role} {name!r}\nIts {role}s: {listed(ports)}.")
        return ports[decode(own)]

    def _input(self, name: str) -> Port:
        return self._port("input", self._input_ports, name)

    def _output(self, name: str) -> Port:
        return self._port("output", self._output_ports, name)

    def _wrong_arguments(self, cause: str) -> UsageError:
        return UsageError(f"{self._label}: {cause}\nGive each of these once: {listed(self._names)}.")

    def _arrange(self, arrays: Sequence[Any], named: Mapping[str, Any]) -> Sequence[Any]:
        if not arrays and len(named) == len(self._names):
            try:
                return list(map(named.__getitem__, self._names))
            except KeyError:
                pass
        names = self._names if self._seed is None else [*self._names, self._seed]
        given = dict(zip(names, arrays, strict=False))
        for alias, value in named.items():
            name = alias if alias == self._seed else self._input(alias).name
            if name in given or name not in names:
                raise self._wrong_arguments(f"the input {alias!r} has a value already")
            given[name] = value
        if missing := [name for name in self._names if name not in given]:
            raise self._wrong_arguments(f"no value is given for {listed(missing)}")
        return [given[name] for name in names if name in given]

    # ---- Running

    def _run(self, values: Sequence[Any]) -> tuple[Program, list[Array]]:
        # Dense arrays of a known type and shape go straight to the code.
        try:
            program = self._programs.get(tuple(map(type_and_shape, values)))
        except (AttributeError, TypeError):
            program = None
        if program is not None:
            outputs = self._run_with_state(program, values) if program.states else program.run(values)
            if outputs is not None:
                return program, outputs

        arrays = self._convert(values)
        program, deciding = self._find_program(arrays) or self._compile(arrays)
        arrays = [array for i, array in enumerate(arrays) if i not in deciding]
        outputs = self._run_with_state(program, arrays) if program.states else program.run(arrays)
        if outputs is None:
            raise InternalError(f"{self._label}: the arrays do not fit the code that was compiled for them")
        return program, outputs

    def _run_with_state(self, program: Program, values: Sequence[Any]) -> list[Array] | None:
        with self._using_state:
            if self._state_owner is None or self._state_owner[0] is not program:
                context = program.create_context(self._state)
                self._state, self._state_owner = program.state_in(context), (program, context)
            return program.run(values, self._state_owner[1])

    def _convert(self, values: Sequence[Any]) -> list[Array]:
        count = len(self.inputs)
        if not count <= len(values) <= count + (self._seed is not None):
            raise self._wrong_arguments(f"the number of inputs is {count}, not {len(values)}")
        arrays = [as_array(value, port.name, port.dtype) for port, value in zip(self.inputs, values, strict=False)]
        return arrays + [as_array(seed, str(self._seed), None) for seed in values[count:]]

    # ---- Compiling

    def _find_program(self, arrays: list[Array]) -> tuple[Program, tuple[int, ...]] | None:
        for deciding in self._deciding:
            if program := self._programs.get(program_key(arrays, deciding)):
                return program, deciding
        return None

    def _compile(self, arrays: list[Array]) -> tuple[Program, tuple[int, ...]]:
        with self._compiling:
            if found := self._find_program(arrays):
                return found
            options = self._options(cpu=self._settings.cpu)
            for name, array in zip(self._names, arrays, strict=False):
                _native.set_value(options, encode(name), array.dtype.name, array.shape, array, False)
            program = Program(_native.compile(self._handle, self._weights, options), self._settings.threads)
            ports = {port.name: port for port in program.inputs}
            self._check_seed(ports.get(self._seed) if self._seed else None, arrays[len(self._names) :])
            deciding = tuple(i for i, name in enumerate(self._names) if name not in ports)
            if deciding not in self._deciding:
                self._deciding.append(deciding)
            if len(self._programs) >= self._settings.max_programs:
                del self._programs[next(iter(self._programs))]
            self._programs[program_key(arrays, deciding)] = program
            return program, deciding

    def _check_seed(self, port: Port | None, given: list[Array]) -> None:
        output = self._settings.grad
        if port and given:
            require_fit("input", port, given[0], f"Give it the type and shape of {output!r}.")
        elif port:
            raise UsageError(
                f"{self._label}: {output!r} has several elements, so its gradient needs a seed\n"
                f"Give an array of its shape as the last input, {port.name!r}."
            )
        elif given:
            raise UsageError(f"{self._label}: {output!r} has one element, so it takes no seed\nLeave that out.")

    def _options(
        self, target: str | None = None, cpu: str | None = None, abi: str | None = None, prefix: str | None = None
    ) -> _native.OptionsHandle:
        settings = self._settings
        options = _native.create_options(
            settings.fp == "strict", settings.soft_float, settings.winograd, settings.threads, target, cpu, abi, prefix
        )
        self._set_sizes(options, settings.shapes, settings.dims)
        for name, array in settings.constants.items():
            _native.set_value(options, encode(name), array.dtype.name, array.shape, array, True)
        for name, output in self._pairs.items():
            _native.set_state(options, encode(name), encode(output))
        if settings.grad is not None:
            _native.set_gradient(options, encode(settings.grad), encode_all(settings.wrt))
        return options

    def _set_sizes(
        self,
        options: _native.OptionsHandle,
        shapes: Mapping[str, Sequence[int]],
        dims: Mapping[str, int | Sequence[int]],
    ) -> None:
        for name, sizes in dims.items():
            _native.set_dimension(options, encode(name), tuple(sizes) if isinstance(sizes, Iterable) else (sizes,))
        for name, shape in shapes.items():
            _native.set_shape(options, encode(self._input(name).name), tuple(shape))


type_and_shape = operator.attrgetter("dtype", "shape")


def program_key(arrays: list[Array], deciding: tuple[int, ...]) -> Hashable:
    return (*map(type_and_shape, arrays), *((i, arrays[i].tobytes()) for i in deciding))
