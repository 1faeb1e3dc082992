"""What a file of cases is written with. `cases_AREA.py` holds

    from case import Case, floats, raw, tf

    CASES = {
        "reshape": Case(lambda x: tf.reshape(x, [2, -1]), floats(2, 3, 4)),
    }

and may name, in the set `TESTED_ELSEWHERE`, ops that no function of tensors can hold.
"""

import importlib
import os
import zlib

import numpy as np


class Lazy:
    """A part of TensorFlow, which is imported only once a case must be exported. Use it inside the lambdas."""

    def __init__(self, *path):
        self._path = path

    def __getattr__(self, name):
        os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
        found = importlib.import_module("tensorflow")
        for part in (*self._path, name):
            found = getattr(found, part)
        return found


tf = Lazy()
raw = Lazy("raw_ops")


class Case:
    """A function that gives a tensor or several, and its inputs: arrays, or what `floats` and its kin return.
    `skip` names formats in which TensorFlow's export means something else, or crashes."""

    def __init__(self, function, *inputs, skip=()):
        self.function, self.inputs, self.skip = function, inputs, skip

    def arrays(self, name):
        random = np.random.default_rng(zlib.crc32(name.encode()))
        return [np.asarray(source(random) if callable(source) else source) for source in self.inputs]


def floats(*shape, low=-2.0, high=2.0, dtype="float32"):
    """They take few distinct values, so that fixtures compress well."""
    return lambda random: (low + (high - low) * (random.integers(0, 128, shape) + 0.5) / 128).astype(dtype)


def integers(*shape, low=-9, high=10, dtype="int32"):
    return lambda random: random.integers(low, high, shape).astype(dtype)


def booleans(*shape):
    return lambda random: random.integers(0, 2, shape).astype(bool)


def weights(*shape, seed=0, **options):
    """An array like those of `floats`, for a constant inside a lambda."""
    return floats(*shape, **options)(np.random.default_rng([seed, *shape]))


def pair(x):
    """Complex numbers from real ones, since a model's inputs cannot be complex."""
    return tf.complex(x, 1.0 - x * x)


def apply(name, *inputs, **attributes):
    """An op with its inputs in order. It may be one that `raw_ops` lacks."""
    library = importlib.import_module("tensorflow.python.framework.op_def_library")
    definition = library.op_def_registry.get(name)
    for attribute in definition.attr:
        if kind := attribute.default_value.WhichOneof("value"):
            value = getattr(attribute.default_value, kind)
            if "type" not in attribute.type and all(
                port.number_attr != attribute.name for port in definition.input_arg
            ):
                attributes.setdefault(attribute.name, [*value.i, *value.s] if kind == "list" else value)
    ports = [port.name for port in definition.input_arg]
    return library.apply_op(name, name.lstrip("_"), **dict(zip(ports, inputs, strict=True)), **attributes)
