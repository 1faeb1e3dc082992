"""Ingot compiles a trained model to machine code: `ingot.load("model.onnx")(x)`."""

from ._errors import Error, InternalError, OutOfMemoryError, RefusedError, StatusError, UsageError
from ._model import Model, load
from ._native import version as __version__
from ._session import InferenceSession, NodeArg, SessionOptions
from ._tensors import Port

__all__ = [
    "Error",
    "InferenceSession",
    "InternalError",
    "Model",
    "NodeArg",
    "OutOfMemoryError",
    "Port",
    "RefusedError",
    "SessionOptions",
    "StatusError",
    "UsageError",
    "__version__",
    "load",
]
