"""Ports, and the arrays that are given for them."""

from __future__ import annotations

import importlib
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._errors import RefusedError

Array: TypeAlias = NDArray[Any]

TYPES = {"bool", "bfloat16", "float16", "float32", "float64"} | {
    f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)
}


def encode(name: str) -> bytes:
    return name.encode(errors="surrogateescape")


def decode(name: bytes) -> str:
    return name.decode(errors="surrogateescape")


@dataclass(frozen=True)
class Port:
    """An input or output. An unknown dimension is its name or None, and a shape of unknown rank is None.

    If `scale` is not 0, the integer `q` stands for `(q - zero_point) * scale`.
    """

    name: str
    type: str
    shape: tuple[int | str | None, ...] | None
    scale: float = 0.0
    zero_point: int = 0

    @property
    def dtype(self) -> np.dtype[Any]:
        if self.type not in TYPES:
            raise RefusedError(
                f"{self.name!r} has the unsupported type {self.type}\n"
                "Export the model with tensors of numbers or booleans as its inputs and outputs."
            )
        if self.type == "bfloat16":
            try:
                importlib.import_module("ml_dtypes")  # which teaches NumPy the name
            except ImportError:
                raise RefusedError(f"{self.name!r} is bfloat16, which NumPy lacks\nInstall ml_dtypes.") from None
        return np.dtype(self.type)


def read_port(raw: _native.RawPort) -> Port:
    name, type_name, sizes, scale, zero_point = raw
    shape = None if sizes is None else tuple(decode(size) if isinstance(size, bytes) else size for size in sizes)
    return Port(decode(name), decode(type_name), shape, scale, zero_point)


def as_array(value: Any, name: str, dtype: np.dtype[Any] | None) -> Array:
    """A dense, aligned array, which shares the value's memory if it can. Only lists and numbers take on `dtype`."""
    try:
        if isinstance(value, np.ndarray | np.generic):
            array = np.asarray(value)
        elif hasattr(value, "__dlpack__"):
            array = np.from_dlpack(value)
        else:
            array = np.asarray(value)
            if dtype is not None and isinstance(value, list | tuple | int | float):
                if array.size and array.dtype.kind not in {"b": "b", "i": "biu", "u": "biu"}.get(dtype.kind, "biuf"):
                    raise TypeError(f"it holds {array.dtype.name}, and {dtype.name} is expected")
                array = np.asarray(value, dtype)
        if array.dtype.name not in TYPES:
            raise TypeError(f"it has the unsupported type {array.dtype.name}")
    except (BufferError, OverflowError, RuntimeError, TypeError, ValueError) as error:
        raise RefusedError(
            f"the input {name!r} cannot be read: {error}\nGive an array of the input's type, in the CPU's memory."
        ) from error
    if array.dtype.isnative and array.flags.c_contiguous and array.flags.aligned:
        return array
    return np.array(array, array.dtype.newbyteorder("="), order="C")
