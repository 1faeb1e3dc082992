"""Compares the builtins on quantized tensors with LiteRT's reference kernels.

    python tests/tensorflow/quantized.py [--seeds 3] [FLAG FOR INGOT]...
    python tests/tensorflow/quantized.py --write-fixtures

Each model holds many ops with random scales, and each op is an output. Its name ends in the number of steps that it may
be off.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

ROOT = Path(__file__).resolve().parents[2]
INGOT = os.environ.get("INGOT", ROOT / "build" / "ingot")
VALID, RELU, RELU_N1_TO_1, RELU6, TANH = 1, 1, 2, 3, 4


class Model:
    """A tensor is its index. `size` scales the batch, so that more numbers meet a tie."""

    def __init__(self, dtype, seed, size):
        self.dtype, self.random, self.size = np.dtype(dtype), np.random.default_rng(seed), size
        self.graph = schema.SubGraphT(tensors=[], inputs=[], outputs=[], operators=[])
        self.model = schema.ModelT(version=3, operatorCodes=[], subgraphs=[self.graph], buffers=[schema.BufferT()])
        self.inputs = {}
        self.unit = 1 / 256 if self.dtype == np.int16 else 1  # of the scales

    def integers(self, shape, dtype):
        return self.random.integers(np.iinfo(dtype).min + 1, np.iinfo(dtype).max + 1, shape).astype(dtype)

    def zero(self, dtype=None):
        dtype = np.dtype(dtype or self.dtype)
        return 0 if dtype == np.int16 else int(self.random.integers(-60, 60)) + 128 * (dtype == np.uint8)

    def about(self, scale, count=None):
        return scale * self.random.uniform(0.7, 1.4, count)

    def tensor(self, shape, dtype, scale=None, zero=0, axis=0, name=None):
        tensor = schema.TensorT(shape=list(shape), type=getattr(schema.TensorType, np.dtype(dtype).name.upper()))
        tensor.name = name or f"t{len(self.graph.tensors)}"
        if scale is not None:
            scales = np.atleast_1d(scale).astype(np.float32)
            tensor.quantization = schema.QuantizationParametersT(
                scale=list(scales), zeroPoint=[zero] * len(scales), quantizedDimension=axis
            )
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1

    def scale(self, tensor):
        return np.array(self.graph.tensors[tensor].quantization.scale)

    def like(self, tensor):
        return {"scale": self.scale(tensor), "zero": self.graph.tensors[tensor].quantization.zeroPoint[0]}

    def input(self, *shape, scale=None):
        x = self.tensor(shape, self.dtype, scale or self.about(0.04 * self.unit), self.zero())
        self.graph.inputs.append(x)
        self.inputs[f"t{x}"] = self.integers(shape, self.dtype)
        return x

    def constant(self, array, *quantization):
        x = self.tensor(array.shape, array.dtype, *quantization)
        self.graph.tensors[x].buffer = len(self.model.buffers)
        self.model.buffers.append(schema.BufferT(data=np.frombuffer(array.tobytes(), np.uint8)))
        return x

    def list(self, *numbers):
        return self.constant(np.array(numbers, np.int32))

    def weights(self, x, shape, axis, per_channel=True, dead=None):
        """And their bias. The first channel can be given a bias that is `dead` times too large."""
        unsigned, channels = self.dtype == np.uint8, shape[axis]
        scales = self.about(0.01 / np.sqrt(np.prod(shape) / channels), channels if per_channel and not unsigned else 1)
        biases = self.random.integers(-5000, 5000, channels).astype(np.int64 if self.unit < 1 else np.int32)
        if dead and len(scales) > 1:
            scales[0], biases[0] = scales[0] / dead, 2**30 - 5
        values = self.integers(shape, np.uint8 if unsigned else np.int8)
        weights = self.constant(values, scales, self.zero() if unsigned else 0, axis * (len(scales) > 1))
        return weights, self.constant(biases, self.scale(weights) * self.scale(x))

    def op(self, name, inputs, options=None, shape=(), scale=None, zero=None, dtype=None, near=False, **fields):
        label = f"{name}_{len(self.graph.operators)}_within_{near:d}"
        scale = self.about(0.05 * self.unit) if scale is None else scale
        y = self.tensor(shape, dtype or self.dtype, scale, self.zero(dtype) if zero is None else zero, name=label)
        code = getattr(schema.BuiltinOperator, name)
        operator = schema.OperatorT(opcodeIndex=len(self.model.operatorCodes), inputs=inputs, outputs=[y])
        self.model.operatorCodes.append(schema.OperatorCodeT(deprecatedBuiltinCode=min(code, 127), builtinCode=code))
        if options:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, f"{options}Options")
            operator.builtinOptions = getattr(schema, f"{options}OptionsT")(**fields)
        self.graph.operators.append(operator)
        self.graph.outputs.append(y)
        return y

    def pack(self):
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), b"TFL3")
        return bytes(builder.Output())


def products(m):
    op = partial(m.op, near=m.unit < 1)
    image, wide = m.input(m.size, 5, 6, 3), m.input(m.size, 4, 3, 8)
    conv = partial(op, "CONV_2D", options="Conv2D", strideW=1, strideH=1)
    depthwise = partial(op, "DEPTHWISE_CONV_2D", options="DepthwiseConv2D", strideW=1, strideH=1, depthMultiplier=1)
    y = conv([image, *m.weights(image, (10, 3, 3, 3), 0)], strideH=2, fusedActivationFunction=RELU6)
    z = depthwise([y, *m.weights(y, (1, 3, 3, 10), 3, dead=1e6 * m.unit)], fusedActivationFunction=RELU)
    conv([wide, *m.weights(wide, (9, 1, 1, 8), 0, dead=2e5 * m.unit)], fusedActivationFunction=RELU_N1_TO_1)
    conv([wide, *m.weights(wide, (4, 2, 2, 8), 0, False)], dilationHFactor=2)
    depthwise([image, *m.weights(image, (1, 2, 3, 6), 3)], depthMultiplier=2, padding=VALID)
    padded = op("PAD", [wide, m.constant(np.array([[0, 0], [0, 1], [2, 1], [0, 0]], np.int32))], **m.like(wide))
    depthwise([padded, *m.weights(padded, (1, 3, 3, 8), 3)], strideW=2, strideH=2, padding=VALID)
    if m.unit < 1:  # each layer would add to the error of the one before
        m.graph.outputs.remove(z)
    for stride, padding, sizes in ((2, 0, (8, 6)), (1, VALID, (6, 4))):
        weights, bias = m.weights(wide, (3, 3, 2, 8), 0)
        inputs = [m.list(m.size, *sizes, 3), weights, wide, bias]
        op("TRANSPOSE_CONV", inputs, "TransposeConv", strideW=stride, strideH=stride, padding=padding)
    dense = partial(op, "FULLY_CONNECTED", options="FullyConnected")
    dense([wide, *m.weights(wide, (9, 8), 0)], keepNumDims=True)
    dense([image, *m.weights(image, (5, 9), 0, False)], fusedActivationFunction=RELU)
    dense([wide, m.weights(wide, (3, 24), 0, False)[0], -1])
    if m.dtype != np.uint8:
        op("BATCH_MATMUL", [wide, wide], "BatchMatMul", adjY=True, scale=m.about(0.4 * m.unit))
        op("BATCH_MATMUL", [wide, m.weights(wide, (3, 5), 1, False)[0]], "BatchMatMul", adjX=True)


def elements(m):
    wide = m.unit < 1
    x, y = m.input(m.size, 4, 5, 9), m.input(5, 1, scale=m.about(0.02 * m.unit))
    m.op("ADD", [x, y], "Add", potScaleInt16=False)
    m.op("ADD", [y, x], "Add", potScaleInt16=False, fusedActivationFunction=RELU6)
    m.op("SUB", [x, y], "Sub", potScaleInt16=False)
    m.op("MUL", [x, y], "Mul")
    for name in ("RELU", "RELU6", *["RELU_N1_TO_1"] * (not wide)):
        m.op(name, [x], scale=m.about(0.03 * m.unit))
    m.op("LEAKY_RELU", [x], "LeakyRelu", alpha=0.2)
    m.op("QUANTIZE", [x])
    m.op("QUANTIZE", [x], dtype=np.uint8 if m.dtype == np.int8 else np.int8, scale=0.04 if wide else m.scale(x))
    pool = partial(m.op, inputs=[x], options="Pool2D", filterWidth=3, filterHeight=2, strideW=2, strideH=1, **m.like(x))
    pool("AVERAGE_POOL_2D")
    pool("AVERAGE_POOL_2D", filterWidth=5, filterHeight=4, padding=VALID)
    pool("MAX_POOL_2D", fusedActivationFunction=RELU_N1_TO_1)
    m.op("MEAN", [x, m.list(1, 2)], "Reducer", keepDims=True, scale=m.about(0.01 * m.unit))
    m.op("MEAN", [x, m.list(-1)], "Reducer", **m.like(x))
    m.op("SUM", [x, m.list(1)], "Reducer")
    for fields in ({}, {"alignCorners": True}, {"halfPixelCenters": True}):
        near = m.dtype == np.uint8
        m.op("RESIZE_BILINEAR", [x, m.list(7, 3)], "ResizeBilinear", near=near, **m.like(x), **fields)
    if wide:
        m.op("LOGISTIC", [x], scale=2**-15, near=True)
        m.op("TANH", [x], scale=2**-15, near=True)
        m.op("SOFTMAX", [x], "Softmax", beta=1, scale=2**-15, near=True)
        return
    lowest = np.iinfo(m.dtype).min
    m.op("PRELU", [x, m.constant(m.integers(9, m.dtype), 0.004, m.zero())])
    m.op("HARD_SWISH", [x], scale=m.about(0.02))
    m.op("HARD_SWISH", [y], scale=m.about(0.01))
    m.op("LOGISTIC", [x], scale=1 / 256, zero=lowest)
    m.op("TANH", [x], scale=1 / 128, zero=lowest + 128)
    m.op("SOFTMAX", [x], "Softmax", beta=1, scale=1 / 256, zero=lowest)
    m.op("SOFTMAX", [x], "Softmax", beta=5, scale=1 / 256, zero=lowest)
    if m.dtype == np.uint8:
        m.op("CONCATENATION", [x, x], "Concatenation", axis=3, near=True)
    else:
        m.op("SQUARED_DIFFERENCE", [x, y], scale=m.about(0.2))


def lstms(m):
    x, cells = m.input(m.size, 6, 4), 5
    for kind in ("plain", "peepholes", "projection"):
        plain = kind == "plain"
        outputs, gates = 3 if kind == "projection" else cells, range(not plain, 4)
        inputs = [x] + [-1] * 23
        for gate in gates:
            inputs[1 + gate], inputs[12 + gate] = m.weights(x, (cells, 4), 0, False)
            inputs[5 + gate] = m.weights(x, (cells, outputs), 0, False)[0]
        if kind == "peepholes":
            inputs[10:12] = [m.constant(m.integers(cells, np.int16), m.about(2e-5)) for _ in range(2)]
        if kind == "projection":
            inputs[16:18] = m.weights(x, (outputs, cells), 0, False)
        state, batch = (m.about(1 / 128), m.zero()), m.size if plain else 6
        inputs[18] = m.tensor((batch, outputs), np.int8, *state)
        inputs[19] = m.tensor((batch, cells), np.int16, 2.0 ** (-12 if plain else -9))
        m.graph.tensors[inputs[18]].isVariable = m.graph.tensors[inputs[19]].isVariable = True
        fields = {"fusedActivationFunction": TANH, "cellClip": 10 if plain else 1.5, "timeMajor": not plain}
        m.op("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, "UnidirectionalSequenceLSTM", (1, 1, 1), *state, **fields)
        hidden = m.tensor((), np.int8, *(state if outputs == cells else (m.about(1 / 128), m.zero())))
        m.graph.operators[-1].intermediates = [*(m.tensor((), np.float32) for _ in range(4)), hidden]


def svdfs(m):
    """Two layers share each state, so the second sees what the first remembered."""
    x = m.input(m.size, 7)
    for rank in (1, 2):
        state = m.tensor((m.size, 6 * 3), np.int16, m.about(1e-4))
        m.graph.tensors[state].isVariable = True
        for _ in range(2):
            times = m.constant(m.integers((6, 3), np.int16) // 4, m.about(2e-4))
            bias = m.constant(m.integers(6 // rank, np.int32) // 64, m.scale(state) * m.scale(times))
            inputs = [x, m.weights(x, (6, 7), 0, False)[0], times, bias, state]
            m.op("SVDF", inputs, "SVDF", rank=rank, fusedActivationFunction=RELU)


def models(seed, size):
    for fill in (products, elements, lstms, svdfs):
        for dtype in ("int8", "uint8", "int16")[: 1 if fill in (lstms, svdfs) else 3]:
            model = Model(dtype, seed, size)
            fill(model)
            content = model.pack()
            reference = Interpreter(model_content=content, experimental_op_resolver_type=OpResolverType.BUILTIN_REF)
            reference.allocate_tensors()
            for port in reference.get_input_details():
                reference.set_tensor(port["index"], model.inputs[port["name"]])
            reference.invoke()
            outputs = {port["name"]: reference.get_tensor(port["index"]) for port in reference.get_output_details()}
            yield f"{fill.__name__}_{dtype}", content, model.inputs, outputs


def disagreements(content, inputs, expected, flags):
    with tempfile.TemporaryDirectory() as folder:
        model, data, saved = (Path(folder) / name for name in ("model.tflite", "inputs.npz", "outputs.npz"))
        model.write_bytes(content)
        np.savez(data, **inputs)
        run = subprocess.run([INGOT, "run", model, data, "--save", saved, *flags], capture_output=True, text=True)
        if run.returncode:
            yield run.stderr or f"status {run.returncode}"
            return
        outputs = np.load(saved)
        for name, y in expected.items():
            errors = np.abs(outputs[name].astype(int) - y) if outputs[name].shape == y.shape else np.array(np.inf)
            if errors.max() > int(name[-1]):
                yield f"{name}: {np.count_nonzero(errors)} of {y.size} are off, by up to {errors.max()}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--write-fixtures", action="store_true")
    arguments, flags = parser.parse_known_args()
    if arguments.write_fixtures:
        folder = ROOT / "tests" / "fixtures" / "tflite" / "quantized"
        folder.mkdir(parents=True, exist_ok=True)
        for name, content, inputs, outputs in models(0, 1):
            (folder / f"{name}.tflite").write_bytes(content)
            np.savez_compressed(folder / f"{name}.npz", **inputs, **outputs)
        return 0
    failures = [
        f"{name}, seed {seed}: {text}"
        for seed in range(arguments.seeds)
        for name, *case in models(seed, 200)
        for text in disagreements(*case, flags)
    ]
    print("\n".join(failures) or "All agree.")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
