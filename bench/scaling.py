"""Measures how the time and memory of compiling grow with a graph's size. docs/limits.md gives the bound.

Every weight is distinct and every node is needed, so that nothing folds or fuses away.
"""

import argparse
import os
import random
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper

WIDTH = 8
STACK_BYTES = {"build": 256 * 1024, "run": 1024 * 1024}  # a call has its arguments on the stack
MOST_GROWTH = 1.5  # over that of the graph


class Graph:
    """Nodes by their ONNX names, which can be written in several formats. The input `x` has the given shape."""

    def __init__(self, *shape: int) -> None:
        self.nodes: list[tuple[str, list[str], str, dict[str, object]]] = []
        self.weights: dict[str, np.ndarray] = {}
        self.inputs = {"x": shape or (1, WIDTH)}
        self.outputs: list[str] = []
        self.random = np.random.default_rng(0)

    def add(self, op: str, *inputs: str, **attributes: object) -> str:
        self.nodes.append((op, list(inputs), f"n{len(self.nodes)}", attributes))
        return self.nodes[-1][2]

    def weight(self, *shape: int) -> str:
        name = f"w{len(self.weights)}"
        self.weights[name] = (self.random.random(shape, np.float32) - 0.5) / 64
        return name

    def product(self, x: str, rows: int = WIDTH, columns: int = WIDTH) -> str:
        return self.add("MatMul", x, self.weight(rows, columns))


def near(graph: Graph, count: int) -> str:
    x = "x"
    while len(graph.nodes) < count:
        x = graph.add("Add", graph.add("Relu", graph.product(x)), x)
    return x


def far(graph: Graph, count: int) -> str:
    """The first tensor is needed last, so that a third of them are alive at once."""
    path = ["x"]
    while len(path) < count // 3:
        path.append(graph.product(path[-1]))
    x = path.pop()
    while path:
        x = graph.add("Add", graph.product(x), path.pop())
    return x


def tangle(graph: Graph, count: int) -> str:
    """Tensors of several sizes, each added to one from anywhere before."""
    choose = random.Random(0).choice
    widths = [WIDTH, 24, 40]
    earlier: dict[int, list[str]] = {width: [] for width in widths}
    x, width = "x", WIDTH
    while len(graph.nodes) < count:
        rows, width = width, choose(widths)
        x = graph.product(x, rows, width)
        x = graph.add("Add", x, choose(earlier[width] or [x]))
        earlier[width].append(x)
    return x


def elementwise(graph: Graph, count: int) -> str:
    x = "x"
    while len(graph.nodes) < count:
        x = graph.add("Add", graph.add("Relu", graph.add("Mul", x, graph.weight(WIDTH))), x)
    return x


def convolutions(graph: Graph, count: int) -> str:
    graph.inputs["x"], x = (1, 4, 4, 4), "x"
    while len(graph.nodes) < count:
        x = graph.add("Add", graph.add("Relu", graph.add("Conv", x, graph.weight(4, 4, 1, 1), graph.weight(4))), x)
    return x


def fan_sum(graph: Graph, count: int) -> str:
    return graph.add("Sum", *(graph.add("Relu", graph.product("x")) for _ in range(count // 2)))


def fan_concat(graph: Graph, count: int) -> str:
    return graph.add("Concat", *(graph.add("Relu", graph.product("x")) for _ in range(count // 2)), axis=0)


def ports(graph: Graph, count: int) -> str:
    """An input and an output for every ten nodes."""
    x = "x"
    while len(graph.nodes) < count:
        graph.outputs.append(x := graph.product(x))
        graph.inputs[name := f"x{len(graph.inputs)}"] = (1, WIDTH)
        x = graph.add("Add", graph.product(x), name)
        for _ in range(7):
            x = graph.product(x)
    return x


def ifs(graph: Graph, count: int) -> str:
    def branch(name: str, x: str) -> onnx.GraphProto:
        nodes = [helper.make_node("MatMul", [x, graph.weight(WIDTH, WIDTH)], [name])]
        return helper.make_graph(nodes, name, [], [helper.make_empty_tensor_value_info(name)])

    x = "x"
    for i in range(count // 6):
        condition = graph.add("Greater", graph.add("ReduceSum", x, keepdims=0), graph.weight())
        x = graph.add(
            "Add", graph.add("If", condition, then_branch=branch(f"t{i}", x), else_branch=branch(f"e{i}", x)), x
        )
    return x


def as_onnx(graph: Graph) -> bytes:
    proto = onnx.GraphProto(name="scaling")
    for op, inputs, name, attributes in graph.nodes:
        node = proto.node.add(op_type=op, input=inputs, output=[name])
        node.attribute.extend(helper.make_attribute(*attribute) for attribute in attributes.items())
    for name, array in graph.weights.items():
        proto.initializer.add(name=name, data_type=onnx.TensorProto.FLOAT, dims=array.shape, raw_data=array.tobytes())
    proto.input.extend(helper.make_tensor_value_info(x, onnx.TensorProto.FLOAT, graph.inputs[x]) for x in graph.inputs)
    proto.output.extend(helper.make_empty_tensor_value_info(name) for name in graph.outputs)
    return bytes(helper.make_model(proto, opset_imports=[helper.make_opsetid("", 17)]).SerializeToString())


def as_graphdef(graph: Graph) -> bytes:
    def dimensions(shape: tuple[int, ...]) -> str:
        return "".join(f"dim{{size:{size}}}" for size in shape)

    shape = f'attr{{key:"shape" value{{shape{{{dimensions(graph.inputs["x"])}}}}}}}'
    lines = [f'node{{name:"x" op:"Placeholder" attr{{key:"dtype" value{{type:DT_FLOAT}}}} {shape}}}']
    for name, array in graph.weights.items():
        content = "\\x" + array.tobytes().hex(" ").replace(" ", "\\x")
        tensor = f'dtype:DT_FLOAT tensor_shape{{{dimensions(array.shape)}}} tensor_content:"{content}"'
        lines.append(f'node{{name:"{name}" op:"Const" attr{{key:"value" value{{tensor{{{tensor}}}}}}}}}')
    for op, inputs, name, _ in graph.nodes:
        lines.append(f'node{{name:"{name}" op:"{op}" ' + " ".join(f'input:"{x}"' for x in inputs) + "}")
    return "\n".join(lines).encode()


def as_mlir(graph: Graph) -> bytes:
    """For a graph in which only the weights differ in shape from the input."""

    def type_of(name: str) -> str:
        shape = graph.weights[name].shape if name in graph.weights else graph.inputs["x"]
        return f"tensor<{''.join(f'{size}x' for size in shape)}f32>"

    entry = f'tf.entry_function = {{inputs = "x", outputs = "{graph.outputs[0]}"}}'
    lines = [f"func.func @main(%x: {type_of('x')}) -> {type_of('x')} attributes {{{entry}}} {{"]
    for name, array in graph.weights.items():
        value = f'dense<"0x{array.tobytes().hex()}"> : {type_of(name)}'
        lines.append(f'%{name} = "tf.Const"() {{value = {value}}} : () -> {type_of(name)}')
    for op, inputs, name, _ in graph.nodes:
        operands, types = ", ".join(f"%{x}" for x in inputs), ", ".join(map(type_of, inputs))
        lines.append(f'%{name} = "tf.{op}"({operands}) : ({types}) -> {type_of(name)}')
    return "\n".join([*lines, f"return %{graph.outputs[0]} : {type_of('x')}", "}"]).encode()


WRITERS = {"onnx": as_onnx, "pbtxt": as_graphdef, "mlir": as_mlir}
SHAPES: dict[str, Callable[[Graph, int], str]] = {
    shape.__name__: shape for shape in (near, far, tangle, elementwise, convolutions, fan_sum, fan_concat, ports, ifs)
}
CASES = [*(f"{shape}.onnx" for shape in SHAPES), "near.pbtxt", "far.mlir"]


def write_case(case: str, count: int, folder: Path) -> Path:
    """The last output is `y`."""
    shape, suffix = case.split(".")
    path = folder / f"{shape}{count}.{suffix}"
    if not path.exists():
        graph = Graph()
        graph.nodes.append(("Identity", [SHAPES[shape](graph, count)], "y", {}))
        graph.outputs.append("y")
        arrays: dict[str, Any] = {name: np.ones(sizes, np.float32) for name, sizes in graph.inputs.items()}
        np.savez(path.with_suffix(".npz"), **arrays)
        path.write_bytes(WRITERS[suffix](graph))
    return path


def command_for(mode: str, model: Path) -> list[str | Path]:
    if mode == "memory":
        return ["run", model, model.with_suffix(".npz")]
    return ["build", model, "-o", model.with_suffix(".o"), *(["--grad", "y", "--wrt", "x"] if mode == "grad" else [])]


def measure(ingot: Path, arguments: list[str | Path]) -> tuple[float, float]:
    """Seconds of CPU time and peak megabytes. A small stack shows that nothing recurses on the graph's depth.

    GNU time starts the program, since a child of this process would inherit its peak.
    """

    def shrink_stack() -> None:
        resource.setrlimit(resource.RLIMIT_STACK, (STACK_BYTES[str(arguments[0])],) * 2)

    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = ["time", "-f", "%M", ingot, *arguments]
    result = subprocess.run(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, preexec_fn=shrink_stack
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if result.returncode:
        sys.exit(f"{' '.join(map(str, command))}\n{result.stderr}")
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, int(result.stderr.split()[-1]) / 1024


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES, help=f"default: {' '.join(CASES)}")
    parser.add_argument("--ingot", type=Path, default=os.environ.get("INGOT", "build/ingot"))
    parser.add_argument("--modes", default="object,memory,grad", help="default: %(default)s")
    parser.add_argument("--nodes", type=int, nargs=2, default=[10_000, 100_000], metavar=("FEW", "MANY"))
    parser.add_argument("--rounds", type=int, default=5, help="of which the best counts")
    parser.add_argument("--keep", type=Path, help="a folder in which the models stay for the next run")
    options = parser.parse_args()
    if options.keep:
        options.keep.mkdir(parents=True, exist_ok=True)
    worst = 0.0
    print(f"{'':26}{'seconds':^22}{'megabytes':^22}")
    with tempfile.TemporaryDirectory() as temporary:
        for case in options.cases:
            models = [write_case(case, count, options.keep or Path(temporary)) for count in options.nodes]
            for mode in options.modes.split(","):
                # One size after the other, so that each finds the pages that its last run gave back. A virtual
                # machine's host may take away those that lie idle, and then touching them costs many times more.
                runs = [[measure(options.ingot, command_for(mode, x)) for _ in range(options.rounds)] for x in models]
                few, many = np.min(runs, axis=1)
                worst = max(worst, *(many / few))
                cells = (
                    f"{a:7.{digits}f}{b:8.{digits}f}{b / a:6.1f}x"
                    for a, b, digits in zip(few, many, (2, 0), strict=True)
                )
                print(f"{case:18}{mode:8}{''.join(cells)}", flush=True)
    return int(worst > MOST_GROWTH * options.nodes[1] / options.nodes[0])


if __name__ == "__main__":
    sys.exit(main())
