"""Writes the nodes of a GraphDef as text."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike


def node(name: str, op: str, *inputs: str, **attributes: str) -> str:
    fields = [f'input: "{source}"' for source in inputs]
    fields += [f'attr {{ key: "{key}" value {{ {value} }} }}' for key, value in attributes.items()]
    return f'node {{ name: "{name}" op: "{op}" {" ".join(fields)} }}\n'


def dimensions(shape: Iterable[int]) -> str:
    return " ".join(f"dim {{ size: {size} }}" for size in shape)


def tensor(value: ArrayLike) -> str:
    """Of int32, float32 or strings."""
    array = np.asarray(value)
    kind, field = {"i": ("INT32", "int"), "f": ("FLOAT", "float"), "U": ("STRING", "string")}[array.dtype.kind]
    elements = f"{field}_val: {array.ravel().tolist()}"
    return f"tensor {{ dtype: DT_{kind} tensor_shape {{ {dimensions(array.shape)} }} {elements} }}"


def constant(name: str, value: ArrayLike) -> str:
    return node(name, "Const", value=tensor(value))


def placeholder(name: str = "x", dtype: str = "FLOAT", shape: Iterable[int] = ()) -> str:
    """Unless the graph names a newer producer, an empty shape is an unknown one."""
    return node(name, "Placeholder", dtype=f"type: DT_{dtype}", shape=f"shape {{ {dimensions(shape)} }}")
