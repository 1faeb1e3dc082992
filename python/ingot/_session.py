"""The part of ONNX Runtime's interface that programs use to run a model."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ._errors import UsageError
from ._model import Source, listed, load
from ._tensors import Array, Port

ONNX_TYPE_NAMES = {"float32": "float", "float64": "double"}


@dataclass
class NodeArg:
    name: str
    type: str
    shape: list[int | str | None]


def node_arg(port: Port) -> NodeArg:
    return NodeArg(port.name, f"tensor({ONNX_TYPE_NAMES.get(port.type, port.type)})", list(port.shape or ()))


@dataclass
class SessionOptions:
    """Any other attribute may be set, and has no effect. 0 threads means one."""

    intra_op_num_threads: int = 0


class InferenceSession:
    """Stands in for `onnxruntime.InferenceSession`. Only the thread count of its options has an effect."""

    def __init__(
        self,
        path_or_bytes: Source,
        sess_options: Any = None,
        providers: Sequence[Any] | None = None,
        provider_options: Sequence[Any] | None = None,
        **kwargs: Any,
    ) -> None:
        self._model = load(path_or_bytes, threads=getattr(sess_options, "intra_op_num_threads", 0) or 1)
        self._indices = {port.name: i for i, port in enumerate(self._model.outputs)}

    def run(
        self, output_names: Sequence[str] | None, input_feed: Mapping[str, Any], run_options: Any = None
    ) -> list[Array]:
        """Computes every output, and returns those named, or all."""
        model = self._model
        outputs = model._run(model._arrange((), input_feed))[1]
        if not output_names:
            return outputs
        try:
            return [outputs[self._indices[name]] for name in output_names]
        except KeyError as error:
            raise UsageError(f"the model has no output {error}\nIts outputs: {listed(self._indices)}.") from None

    def get_inputs(self) -> list[NodeArg]:
        return [node_arg(port) for port in self._model.inputs]

    def get_outputs(self) -> list[NodeArg]:
        return [node_arg(port) for port in self._model.outputs]

    def get_providers(self) -> list[str]:
        return ["CPUExecutionProvider"]
