"""Seeded graphs that mix views, broadcasts, reductions and contractions, so that layout and fusion meet odd cases."""

import math
import random

import numpy as np
import pytest
from support import FULL, assert_close, make_model, node, run_model, run_onnxruntime

SIZES = [1, 2, 3, 4, 5, 7, 8, 9, 16, 17, 33]
MOST_ELEMENTS = 30_000


class Graph:
    """Each step takes a tensor's name and shape, and adds a node unless it does not apply. All are well conditioned."""

    def __init__(self, seed):
        self.random, self.numbers = random.Random(seed), np.random.default_rng(seed)
        self.nodes, self.inputs, self.weights, self.shapes = [], {}, {}, {}
        self.fresh([self.random.choice(SIZES[: 11 - rank]) for rank in range(self.random.randint(1, 4))], known=False)
        steps = [getattr(self, name) for name in dir(self) if name.startswith("step_")]
        count = self.random.randint(3, 16)
        while len(self.nodes) < count:
            name = self.random.choice(list(self.shapes)[-3:])
            self.random.choice(steps)(name, list(self.shapes[name]))
        read = {name for each in self.nodes for name in each.input}
        results = [each.output[0] for each in self.nodes]
        outputs = [name for name in results if name not in read or self.random.random() < 0.1]
        self.model = make_model(self.nodes, self.inputs, self.weights, outputs, opset=18)

    def constant(self, array):
        self.weights[name := f"w{len(self.weights)}"] = np.asarray(array)
        return name

    def fresh(self, shape, scale=1.0, known=True):
        array = np.asarray(scale * self.numbers.standard_normal(shape), np.float32)
        if known and self.random.random() < 0.6:
            return self.constant(array)
        self.inputs[name := f"x{len(self.inputs)}"] = array
        if not known:
            self.shapes[name] = shape
        return name

    def add(self, op, inputs, shape, **attributes):
        if math.prod(shape) <= MOST_ELEMENTS and len(shape) <= 5:
            self.shapes[name := f"t{len(self.nodes)}"] = list(shape)
            self.nodes.append(node(op, inputs, [name], **attributes))

    def step_unary(self, x, shape):
        self.add(self.random.choice(["Relu", "Tanh", "Sigmoid", "Abs", "Neg", "Erf"]), [x], shape)

    def step_broadcast(self, x, shape):
        other = [self.random.choice([1, size]) for size in shape[self.random.randint(0, len(shape)) :]]
        operands = self.random.sample([x, self.fresh(other)], 2)
        self.add(self.random.choice(["Add", "Sub", "Mul", "Max", "Min"]), operands, shape)

    def step_join(self, x, shape):
        for name, other in self.random.sample(list(self.shapes.items()), len(self.shapes)):
            if name != x and all(a == b or 1 in (a, b) for a, b in zip(shape[::-1], other[::-1], strict=False)):
                self.add(self.random.choice(["Add", "Mul", "Max"]), [x, name], np.broadcast_shapes(shape, other))
                return

    def step_transpose(self, x, shape):
        if len(shape) > 1:
            order = self.random.sample(range(len(shape)), len(shape))
            self.add("Transpose", [x], [shape[axis] for axis in order], perm=order)

    def step_reshape(self, x, shape):
        rest, sizes = math.prod(shape), []
        for _ in range(self.random.randint(0, 3)):
            sizes.append(self.random.choice([size for size in range(1, 40) if rest % size == 0]))
            rest //= sizes[-1]
        sizes.insert(self.random.randint(0, len(sizes)), rest)
        self.add("Reshape", [x, self.constant(sizes)], sizes)

    def step_expand(self, x, shape):
        sizes = [self.random.randint(1, 4) if size == 1 else size for size in [1, *shape]]
        self.add("Expand", [x, self.constant(sizes)], sizes)

    def step_along_an_axis(self, x, shape):
        if not shape:
            return
        axis, kind = self.random.randrange(len(shape)), self.random.choice(["Slice", "Concat", "Gather", "Pad"])
        size = shape[axis]
        if kind == "Slice":
            start, step = self.random.randrange(size), self.random.choice([1, 1, 2, 3, -1, -2])
            shape[axis] = len(range(size)[start::step])
            self.add(kind, [x, *(self.constant([n]) for n in (start, step * 10**6, axis, step))], shape)
        elif kind == "Concat":
            shape[axis] = self.random.choice(SIZES[:6])
            operands = self.random.sample([x, self.fresh(shape)], 2)
            shape[axis] += size
            self.add(kind, operands, shape, axis=axis)
        elif kind == "Gather":
            shape[axis] = self.random.choice(SIZES)
            self.add(kind, [x, self.constant(self.numbers.integers(-size, size, shape[axis]))], shape, axis=axis)
        else:
            pads = [self.random.randint(0, 2), self.random.randint(0, 2)]
            shape[axis] += sum(pads)
            self.add(kind, [x, self.constant(pads), "", self.constant([axis])], shape)

    def step_reduce(self, x, shape):
        if shape:
            axes = self.random.sample(range(len(shape)), self.random.randint(1, min(2, len(shape))))
            keep = self.random.randint(0, 1)
            sizes = [1 if axis in axes else size for axis, size in enumerate(shape) if keep or axis not in axes]
            op = self.random.choice(["ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin"])
            self.add(op, [x, self.constant(axes)], sizes, keepdims=keep)

    def step_softmax(self, x, shape):
        if shape:
            self.add("Softmax", [x], shape, axis=self.random.randrange(len(shape)))

    def step_matmul(self, x, shape):
        size = self.random.choice(SIZES)
        if len(shape) > 1 and self.random.random() < 0.3:
            self.add("MatMul", [self.fresh([size, shape[-2]], shape[-2] ** -0.5), x], [*shape[:-2], size, shape[-1]])
        elif shape and shape[-1] < 2000:
            batch = self.random.choice([[], shape[:-2]])
            self.add("MatMul", [x, self.fresh([*batch, shape[-1], size], shape[-1] ** -0.5)], [*shape[:-1], size])

    def step_convolve(self, x, shape):
        if len(shape) < 3 or shape[1] > 64:
            return
        rank, width, stride = len(shape) - 2, self.random.choice([1, 3]), self.random.randint(1, 2)
        groups = self.random.choice([1, shape[1]])
        channels = groups if groups > 1 else self.random.choice(SIZES)
        kernel = [channels, shape[1] // groups, *[width] * rank]
        sizes = [shape[0], channels, *((size - 1) // stride + 1 for size in shape[2:])]
        operands = [x, self.fresh(kernel, math.prod(kernel[1:]) ** -0.5)]
        self.add("Conv", operands, sizes, group=groups, strides=[stride] * rank, pads=[width // 2] * 2 * rank)


class ChannelsLast(Graph):
    """Has its convolutions between transposes, and some between reshapes too."""

    def step_convolve(self, x, shape):
        if not 2 <= len(shape) <= 4 or shape[-1] > 64 or math.prod(shape) > MOST_ELEMENTS:
            return
        axis = self.random.randrange(len(shape)) if len(shape) == 2 or self.random.random() < 0.4 else None
        if axis is not None:
            shape.insert(axis, 1)
            self.add("Unsqueeze", [x, self.constant([axis])], shape)
            x = next(reversed(self.shapes))
        self.permute(x, [0, len(shape) - 1, *range(1, len(shape) - 1)])
        x = next(reversed(self.shapes))
        super().step_convolve(x, self.shapes[x])
        self.permute(next(reversed(self.shapes)), [0, *range(2, len(shape)), 1])
        if axis is not None:
            x, shape = next(reversed(self.shapes.items()))
            self.add("Squeeze", [x, self.constant([axis])], shape[:axis] + shape[axis + 1 :])

    step_convolve_more = step_convolve_most = step_convolve

    def permute(self, x, order):
        self.add("Transpose", [x], [self.shapes[x][axis] for axis in order], perm=order)


@pytest.mark.parametrize("seed", range(1000 if FULL else 60))
@pytest.mark.parametrize("kind", [Graph, ChannelsLast])
def test_agrees_with_onnxruntime(kind, seed):
    graph = kind(seed)
    flags = ["--fp", "strict"] if seed % 4 == 0 else []
    assert_close(run_model(graph.model, graph.inputs, *flags), run_onnxruntime(graph.model, graph.inputs))
