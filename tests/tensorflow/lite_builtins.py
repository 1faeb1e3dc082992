"""Compares each of TFLite's builtins, and each way of storing weights, with LiteRT.

    python tests/tensorflow/lite_builtins.py [--model NAME]... [--write-fixtures] [FLAG FOR INGOT]...

Each model holds many ops, and is called twice so that state counts. Quantized arithmetic is left to quantized.py.
"""

import argparse
import re
import struct
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import quantized
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from flatbuffers import flexbuffers
from operators import difference, pack
from quantized import INGOT, RELU, RELU6, RELU_N1_TO_1, ROOT, TANH, VALID

NONE, OUTSIDE = -1, 4096
# These have no kernel in Ingot, and name an op only so that the refusal can say why.
REFUSED = re.compile("HASHTABLE|NON_MAX|RANDOM|MULTINOMIAL")


class Model(quantized.Model):
    def __init__(self):
        super().__init__(np.float32, 0, 1)
        self.names = set()
        self.kernels = OpResolverType.BUILTIN_REF
        self.tail = b""  # follows the FlatBuffer, from OUTSIDE on
        self.twins = []  # outputs that LiteRT cannot compute, each with one that it must equal

    def pack(self):
        return super().pack().ljust(OUTSIDE * bool(self.tail), b"\0") + self.tail

    def numbers(self, *shape):
        return (self.random.integers(-16, 17, shape) / 16).astype(np.float32)

    def given(self, array, *quantization):
        x = self.tensor(array.shape, array.dtype, *quantization)
        self.graph.inputs.append(x)
        self.inputs[f"t{x}"] = array
        return x

    def x(self, *shape):
        return self.given(self.numbers(*shape) * 4)

    def w(self, *shape):
        return self.constant(self.numbers(*shape))

    def scalar(self, number, dtype=np.int32):
        return self.constant(np.array(number, dtype))

    def state(self, *shape):
        x = self.tensor(shape, np.float32)
        self.graph.tensors[x].isVariable = True
        return x

    def node(self, name, inputs, outputs, options=None, **fields):
        code = getattr(schema.BuiltinOperator, name, schema.BuiltinOperator.CUSTOM)
        operator = schema.OperatorT(opcodeIndex=len(self.model.operatorCodes), inputs=inputs, outputs=outputs)
        # Early codes are written as old files have them.
        entry = schema.OperatorCodeT(deprecatedBuiltinCode=min(code, 127), builtinCode=code * (code >= 127))
        entry.version = 2 if name == "BROADCAST_TO" else 1
        self.model.operatorCodes.append(entry)
        if code == schema.BuiltinOperator.CUSTOM:
            entry.customCode, operator.customOptions = name, list(options)
        elif options:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, f"{options}Options")
            operator.builtinOptions = getattr(schema, f"{options}OptionsT")(**fields)
        self.graph.operators.append(operator)
        self.names.add(name)
        return operator

    def call(self, name, inputs, options=None, types=(np.float32,), shown=True, shape=(), like=(), **fields):
        outputs = [self.tensor(shape, dtype, *like, name=f"{name}_{len(self.graph.tensors)}") for dtype in types]
        self.node(name, inputs, outputs, options, **fields)
        self.graph.outputs += outputs * shown
        return outputs[0]

    def subgraph(self, inputs, body):
        outer, self.graph = self.graph, schema.SubGraphT(tensors=[], inputs=[], outputs=[], operators=[])
        self.model.subgraphs.append(self.graph)
        index = len(self.model.subgraphs) - 1
        self.graph.inputs = [self.tensor(shape, dtype) for shape, dtype in inputs]
        self.graph.outputs = body(*self.graph.inputs) or []
        self.graph = outer
        return index


INT, LONG, BOOL = {"types": [np.int32]}, {"types": [np.int64]}, {"types": [np.bool_]}


def elements(m):
    op, x, y = m.call, m.x(2, 3, 4), m.given(np.array([0.5, -1.5, 2, 3], np.float32))
    positive = op("ADD", [op("ABS", [x]), m.scalar(0.25, np.float32)], "Add")
    for name in ["FLOOR", "CEIL", "ROUND", "LOGISTIC", "TANH", "EXP", "NEG", "SIN", "COS", "SQUARE"]:
        op(name, [x])
    for name in ["RELU", "RELU6", "RELU_N1_TO_1", "RELU_0_TO_1"]:
        op(name, [x])
    for name in ["ELU", "HARD_SWISH", "SIGN", "ZEROS_LIKE", "LOG_SOFTMAX"]:
        op(name, [x])
    for name in ("LOG", "SQRT", "RSQRT"):
        op(name, [positive])
    for name, activation in (("Add", RELU), ("Sub", RELU6), ("Mul", RELU_N1_TO_1), ("Div", RELU)):
        op(name.upper(), [x, y], name, fusedActivationFunction=activation)
    for name in ["MAXIMUM", "MINIMUM", "SQUARED_DIFFERENCE", "FLOOR_DIV", "FLOOR_MOD", "PRELU"]:
        op(name, [x, y])
    op("POW", [positive, y])
    op("ATAN2", [x, positive])
    op("ADD_N", [x, positive, x])
    op("LEAKY_RELU", [x], "LeakyRelu", alpha=0.3)
    for approximate in (False, True):
        op("GELU", [x], "Gelu", approximate=approximate)
    op("SOFTMAX", [x], "Softmax", beta=0.7)
    op("L2_NORMALIZATION", [x], "L2Norm")
    op("FAKE_QUANT", [x], "FakeQuant", min=-1.3, max=2.1, numBits=5)
    tests = [
        op(name, [x, y], **BOOL) for name in ["LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL", "EQUAL", "NOT_EQUAL"]
    ]
    op("LOGICAL_AND", tests[1:4:2], **BOOL)
    op("LOGICAL_OR", tests[0:3:2], **BOOL)
    op("LOGICAL_NOT", tests[:1], **BOOL)
    op("SELECT", [tests[0], x, positive])
    op("SELECT_V2", [tests[0], x, y])
    whole, other = op("CAST", [x], **INT), m.given(np.array([1, 2, 3, 2], np.int32))
    for name in ("BITWISE_XOR", "RIGHT_SHIFT", "FLOOR_DIV", "FLOOR_MOD"):
        op(name, [whole, other], **INT)
    op("DIV", [whole, other], "Div", fusedActivationFunction=RELU_N1_TO_1, **INT)
    op("BITCAST", [x], **INT)
    op("BUCKETIZE", [x], "Bucketize", boundaries=[-1.0, 0.0, 2.5], **INT)
    for name in ("MEAN", "SUM", "REDUCE_PROD", "REDUCE_MAX", "REDUCE_MIN"):
        op(name, [x, m.list(0, -1)], "Reducer", keepDims=name == "SUM")
    for name in ("REDUCE_ANY", "REDUCE_ALL"):
        op(name, [tests[0], m.list(0)], "Reducer", **BOOL)
    op("ARG_MAX", [x, m.list(1)], "ArgMax", outputType=schema.TensorType.INT64, **LONG)
    op("ARG_MIN", [x, m.scalar(-1)], "ArgMin", outputType=schema.TensorType.INT32, **INT)
    op("CUMSUM", [x, m.scalar(1)], "Cumsum", exclusive=True, reverse=True)
    op("TOPK_V2", [x, m.scalar(2)], types=[np.float32, np.int32])
    op("SEGMENT_SUM", [y, m.list(0, 0, 1, 2)])
    for name in ("SUM", "PROD", "MAX", "MIN"):
        op(f"UNSORTED_SEGMENT_{name}", [y, m.list(1, 0, 1, 0), m.scalar(2)])
    spectrum = op("RFFT2D", [x, m.list(2, 4)], types=[np.complex64], shown=False)
    for name in ("REAL", "IMAG", "COMPLEX_ABS"):
        op(name, [spectrum])


def arrays(m):
    op, x, image = m.call, m.x(2, 3, 4), m.x(1, 2, 4, 4)
    pairs = m.constant(np.array([[0, 1], [1, 2], [2, 0]], np.int32))
    points = m.given(np.array([[1, 2], [0, 1]], np.int32))
    op("RESHAPE", [x, m.list(4, -1)])
    op("RESHAPE", [x], "Reshape", newShape=[-1, 2])
    op("SQUEEZE", [op("EXPAND_DIMS", [image, m.scalar(2)])], "Squeeze", squeezeDims=[2])
    op("TRANSPOSE", [x, m.list(2, 0, 1)])
    op("CONCATENATION", [x, x], "Concatenation", axis=-2)
    op("PACK", [x, x], "Pack", valuesCount=2, axis=1)
    op("UNPACK", [x], "Unpack", types=[np.float32] * 3, num=3, axis=1)
    op("SPLIT", [m.scalar(2), x], "Split", types=[np.float32] * 2, numSplits=2)
    op("SPLIT_V", [x, m.list(1, -1), m.scalar(1)], "SplitV", types=[np.float32] * 2, numSplits=2)
    op("SLICE", [x, m.list(1, 0, 1), m.list(1, -1, 2)])
    limits = [m.list(1, 1, 3), m.list(2, 2, 0), m.list(1, 1, -2)]
    op("STRIDED_SLICE", [x, *limits], "StridedSlice", endMask=2, shrinkAxisMask=1)
    op("STRIDED_SLICE", [x, m.list(0, 1, 1), m.list(1, 2, 2), m.list(1, 1, 1)], "StridedSlice", offset=True)
    op("PAD", [x, pairs])
    op("PADV2", [x, pairs, m.scalar(7, np.float32)])
    for mode in (0, 1):
        op("MIRROR_PAD", [x, pairs], "MirrorPad", mode=mode)
    op("TILE", [x, m.list(1, 2, 1)])
    op("BROADCAST_TO", [m.x(3, 1), op("BROADCAST_ARGS", [m.list(2, 1, 4), m.list(3, 1)], **INT)])
    op("REVERSE_V2", [x, m.list(1)])
    op("REVERSE_SEQUENCE", [x, m.list(2, 3)], "ReverseSequence", seqDim=2, batchDim=0)
    op("GATHER", [x, points], "Gather", axis=2, batchDims=1)
    op("GATHER", [x, points], "Gather", axis=1)
    op("GATHER_ND", [x, points])
    op("SCATTER_ND", [points, m.x(2), m.list(2, 3)])
    op("SPARSE_TO_DENSE", [points, m.list(2, 3), m.x(2), m.scalar(1, np.float32)], "SparseToDense")
    op("ONE_HOT", [points, m.scalar(3), m.scalar(2, np.float32), m.scalar(-1, np.float32)], "OneHot", axis=1)
    op("EMBEDDING_LOOKUP", [m.given(np.array([2, 0], np.int32)), m.w(3, 2)])
    for shape, starts in (((2, 1, 4), [0, 2, 0]), ((1, 2, 2), [5, -1, 1]), ((2, 3, 4), [1, 1, 1])):
        op("DYNAMIC_UPDATE_SLICE", [x, m.x(*shape), m.given(np.array(starts, np.int32))])
    op("FILL", [op("SHAPE", [x], "Shape", outType=schema.TensorType.INT32, **INT), m.scalar(3, np.float32)])
    op("RANGE", [m.scalar(9), op("RANK", [x], **INT), m.scalar(-2)], **INT)
    op("WHERE", [m.constant(np.array([[True, False], [True, True]]))], **LONG)
    op("UNIQUE", [m.list(3, 1, 3)], "Unique", types=[np.int32] * 2)
    op("MATRIX_DIAG", [m.x(2, 2)])
    op("MATRIX_SET_DIAG", [x, m.x(2, 3)])
    op("DEPTH_TO_SPACE", [image], "DepthToSpace", blockSize=2)
    op("SPACE_TO_DEPTH", [image], "SpaceToDepth", blockSize=2)
    margins = m.constant(np.array([[1, 1], [0, 2]], np.int32))
    op("BATCH_TO_SPACE_ND", [op("SPACE_TO_BATCH_ND", [image, m.list(2, 2), margins]), m.list(2, 2), margins])
    for flag in ({}, {"alignCorners": True}, {"halfPixelCenters": True}):
        op("RESIZE_BILINEAR", [image, m.list(3, 3)], "ResizeBilinear", **flag)
        op("RESIZE_NEAREST_NEIGHBOR", [image, m.list(3, 3)], "ResizeNearestNeighbor", **flag)


def layers(m):
    # The reference kernel of LOCAL_RESPONSE_NORMALIZATION, unlike this one and TensorFlow's, stops a channel short.
    m.kernels = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    op, image, small, volume = m.call, m.x(1, 5, 6, 4), m.x(1, 2, 3, 4), m.x(1, 3, 4, 3, 2)
    conv = partial(op, "CONV_2D", options="Conv2D", strideW=2, strideH=1)
    conv([image, m.w(3, 3, 3, 4), m.w(3)], fusedActivationFunction=RELU6)
    conv([image, m.w(4, 2, 3, 2), m.w(4)], padding=VALID, dilationHFactor=2)
    depthwise = partial(op, "DEPTHWISE_CONV_2D", options="DepthwiseConv2D", strideW=1, strideH=2)
    depthwise([image, m.w(1, 3, 3, 4), m.w(4)], depthMultiplier=1, dilationWFactor=2, fusedActivationFunction=RELU)
    depthwise([image, m.w(1, 2, 3, 8), m.w(8)], depthMultiplier=2, padding=VALID)
    transposed = partial(op, "TRANSPOSE_CONV", options="TransposeConv", strideW=2, strideH=3)
    transposed([m.list(1, 6, 5, 2), m.w(2, 4, 3, 4), small, m.w(2)], fusedActivationFunction=RELU)
    transposed([m.list(1, 6, 7, 2), m.w(2, 2, 3, 4), small], padding=VALID)
    strides = {"strideD": 1, "strideH": 2, "strideW": 1}
    op("CONV_3D", [volume, m.w(2, 3, 2, 2, 3), m.w(3)], "Conv3D", dilationDFactor=2, **strides)
    op("CONV_3D_TRANSPOSE", [m.list(1, 3, 8, 3, 3), m.w(2, 3, 2, 3, 2), volume, m.w(3)], "Conv3D", **strides)
    for name in ("AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D"):
        pool = partial(op, name, [image], "Pool2D", strideW=2, strideH=3, filterWidth=3, filterHeight=2)
        pool(fusedActivationFunction=RELU)
        pool(padding=VALID)
    op("LOCAL_RESPONSE_NORMALIZATION", [small], "LocalResponseNormalization", radius=1, bias=2, alpha=0.3, beta=0.6)
    op("FULLY_CONNECTED", [small, m.w(5, 12), m.w(5)], "FullyConnected", fusedActivationFunction=RELU)
    op("FULLY_CONNECTED", [small, m.w(3, 4), NONE], "FullyConnected", keepNumDims=True)
    op("BATCH_MATMUL", [small, m.w(2, 5, 3)], "BatchMatMul", adjX=True, adjY=True)

    even, weights, bias = m.x(1, 2, 2, 4), m.w(3, 2, 2, 4), m.w(3)
    twin = transposed([m.list(1, 4, 4, 3), weights, even, bias], strideH=2)
    m.twins.append(("Convolution2DTransposeBias", [even, weights, bias], struct.pack("<3i", 1, 2, 2), twin))
    # A NodeDef with the attribute `alpha`.
    node = b"\x12\x09LeakyRelu\x2a\x0e\x0a\x05alpha\x12\x05\x25" + struct.pack("<f", 0.75)
    options = flexbuffers.Builder()
    with options.Vector():
        options.String("LeakyRelu")
        options.Blob(node)
    m.twins.append(("FlexLeakyRelu", [twin], options.Finish(), op("LEAKY_RELU", [twin], "LeakyRelu", alpha=0.75)))


def sparse(m, array, block):
    """A matrix in compressed rows of blocks of `block` columns."""
    blocks = array.reshape(len(array), -1, block)
    rows, columns = np.nonzero(blocks.any(-1))
    x = m.constant(blocks[rows, columns])
    level = schema.DimensionMetadataT
    segments = schema.Int32VectorT(np.searchsorted(rows, np.arange(len(array) + 1)).tolist())
    levels = [level(0, len(array)), level(1, 0, 1, segments, 3, schema.Uint8VectorT(columns.tolist()))]
    levels += [level(0, block)] * (block > 1)
    m.graph.tensors[x].shape = list(array.shape)
    m.graph.tensors[x].sparsity = schema.SparsityParametersT(list(range(len(levels))), [1] * (block > 1), levels)
    return x


def weights(m):
    op, x = m.call, m.x(2, 8)
    dense = partial(op, "FULLY_CONNECTED", options="FullyConnected")
    dense([x, op("DEQUANTIZE", [m.constant(m.numbers(3, 8).astype(np.float16))]), NONE])
    op("DEQUANTIZE", [m.constant(m.integers((2, 3), np.int8), [0.1, 0.2, 0.3], 0, 1)])
    holed = m.numbers(3, 8) * np.array([[1, 0], [0, 0], [1, 1]], np.float32).repeat(4, 1)
    dense([x, op("DENSIFY", [sparse(m, holed, 1)]), NONE])
    dense([x, sparse(m, holed, 4), m.w(3)])
    op("DEQUANTIZE", [op("DENSIFY", [sparse(m, holed.astype(np.float16), 2)], types=[np.float16], shown=False)])

    # LiteRT quantizes the input of a layer with integer weights, which loses nothing of this one.
    exact = m.integers((2, 8), np.int8).astype(np.float32)
    exact[:, 0], exact[:, 1] = 127, -128
    flat, image = m.given(np.maximum(exact, -127)), m.given(exact.reshape(1, 2, 4, 2))
    dense([flat, m.constant(m.integers((3, 8), np.int8), 0.01), m.w(3)])
    dense([flat, m.constant(m.integers((3, 8), np.uint8), 0.01), m.w(3)])
    filters = m.constant(m.integers((3, 2, 2, 2), np.int8), [0.01, 0.02, 0.03])
    op("CONV_2D", [image, filters, m.w(3)], "Conv2D", strideW=1, strideH=1)
    filters = m.constant(m.integers((1, 2, 2, 2), np.int8), [0.01, 0.02], 0, 3)
    op("DEPTHWISE_CONV_2D", [image, filters, m.w(2)], "DepthwiseConv2D", strideW=1, strideH=1, depthMultiplier=1)
    rows = m.given(np.array([2, 0], np.int32))
    for scales in (0.1, [0.1, 0.2, 0.3]):
        op("EMBEDDING_LOOKUP", [rows, m.constant(m.integers((3, 4), np.int8), scales)])
    nibbles = m.constant(m.integers((3, 2), np.int8), 0.5)
    m.graph.tensors[nibbles].type, m.graph.tensors[nibbles].shape = schema.TensorType.INT4, [3, 4]
    op("EMBEDDING_LOOKUP", [rows, nibbles])

    small = {"types": [np.int8], "like": (0.125, 5)}
    q = op(
        "QUANTIZE", [m.given(np.array([[-99, -0.0625, 0.0625, 0.3125], [0.1875, -0.3, 1, 99]], np.float32))], **small
    )
    op("DEQUANTIZE", [q])
    op("PAD", [q, m.constant(np.array([[0, 1], [1, 0]], np.int32))], **small)
    op("MAXIMUM", [q, op("REVERSE_V2", [q, m.list(0)], **small)], **small)
    op("LESS", [q, m.constant(m.integers((4,), np.int8), 0.01, -7)], **BOOL)


def lstm_weights(m, inputs, cells, outputs, coupled=False, peepholes=False, projection=False):
    def gates(*shape, count=4):
        return [NONE if coupled and not gate else m.w(*shape) for gate in range(count)]

    peeps = gates(cells, count=3) if peepholes else [NONE] * 3
    last = [m.w(outputs, cells), m.w(outputs)] if projection else [NONE] * 2
    return [*gates(cells, inputs), *gates(cells, outputs), *peeps, *gates(cells), *last]


def recurrent(m):
    op, step, x, other = m.call, m.x(2, 3), m.x(2, 4, 3), m.x(2, 4, 3)

    def rnn(batch):
        return [m.w(2, 3), m.w(2, 2), m.w(2), m.state(batch, 2)]

    op("RNN", [step, *rnn(2)], "RNN", fusedActivationFunction=RELU6)
    op("UNIDIRECTIONAL_SEQUENCE_RNN", [x, *rnn(2)], "SequenceRNN", fusedActivationFunction=TANH)
    op("UNIDIRECTIONAL_SEQUENCE_RNN", [x, *rnn(4)], "SequenceRNN", timeMajor=True)
    both = partial(op, "BIDIRECTIONAL_SEQUENCE_RNN", options="BidirectionalSequenceRNN", fusedActivationFunction=TANH)
    both([x, *rnn(2), *rnn(2), NONE, NONE, NONE], types=[np.float32] * 2)
    # LiteRT overlooks a second input without weights unless time comes first.
    both([x, *rnn(4), *rnn(4), other, NONE, NONE], types=[np.float32] * 2, timeMajor=True)
    both([x, *rnn(4), *rnn(4), other, m.w(2, 3), m.w(2, 3)], timeMajor=True, mergeOutputs=True)
    op("SVDF", [step, m.w(4, 3), m.w(4, 3), m.w(2), m.state(2, 12)], "SVDF", rank=2, fusedActivationFunction=RELU)

    def lstm(batch, outputs=3, norm=False, **form):
        scales = [m.w(3) if norm and (gate or not form.get("coupled")) else NONE for gate in range(4)]
        return [*lstm_weights(m, 3, 3, outputs, **form), m.state(batch, outputs), m.state(batch, 3), *scales]

    tanh = {"fusedActivationFunction": TANH}
    op("LSTM", [step, *lstm(2, 2, True, peepholes=True, projection=True)], "LSTM", cellClip=0.6, projClip=0.7, **tanh)
    sequence = partial(op, "UNIDIRECTIONAL_SEQUENCE_LSTM", options="UnidirectionalSequenceLSTM", **tanh)
    sequence([x, *lstm(2)[:19]])
    sequence([x, *lstm(4, 2, True, coupled=True, peepholes=True, projection=True)], timeMajor=True)
    both = partial(op, "BIDIRECTIONAL_SEQUENCE_LSTM", options="BidirectionalSequenceLSTM", **tanh)
    for batch, auxiliary in ((2, False), (4, True)):
        inputs = [x, *lstm_weights(m, 3, 2, 2), *lstm_weights(m, 3, 2, 2, peepholes=True)]
        inputs += [m.state(batch, 2) for _ in range(4)]
        inputs += [other, *(m.w(2, 3) for _ in range(8))] if auxiliary else [NONE] * 9
        both(inputs, types=[np.float32] * (2 - auxiliary), timeMajor=auxiliary, mergeOutputs=auxiliary)


def control(m):
    op, x = m.call, m.x(3)
    vector, count = ((3,), np.float32), ((), np.int32)

    def handle():
        y = m.tensor((), np.float32)
        m.graph.tensors[y].type = schema.TensorType.RESOURCE
        m.node("VAR_HANDLE", [], [y], "VarHandle", container="", sharedName="total")
        return y

    def assign(value):
        m.node("ASSIGN_VARIABLE", [handle(), value], [])

    m.node("CALL_ONCE", [], [], "CallOnce", initSubgraphIndex=m.subgraph([], lambda: assign(m.w(3))))
    assign(op("ADD", [op("READ_VARIABLE", [handle()], shape=(3,)), x], "Add"))

    branches = [m.subgraph([vector], lambda y, name=name: [op(name, [y], shape=(3,))]) for name in ("NEG", "ABS")]
    for flag in (False, True):
        op("IF", [m.given(np.array([flag])), x], "If", thenSubgraphIndex=branches[0], elseSubgraphIndex=branches[1])
    test = m.subgraph([count, vector], lambda i, _: [op("LESS", [i, m.scalar(4)], **BOOL)])
    body = m.subgraph(
        [count, vector],
        lambda i, y: [op("ADD", [i, m.scalar(1)], "Add", **INT), op("MUL", [y, m.w(3)], "Mul", shape=(3,))],
    )
    for start in (m.scalar(0), m.given(np.array(1, np.int32))):
        op("WHILE", [start, x], "While", [np.int32, np.float32], condSubgraphIndex=test, bodySubgraphIndex=body)
    op("STABLEHLO_COMPOSITE", [x], shape=(3,))
    composite = m.graph.operators[-1]
    composite.builtinOptions2Type = schema.BuiltinOptions2.StableHLOCompositeOptions
    composite.builtinOptions2 = schema.StableHLOCompositeOptionsT("negate", branches[0], [0, 0, 1])

    def signature(key, index):
        graph = m.model.subgraphs[index]
        ports = [schema.TensorMapT("given", graph.inputs[0])], [schema.TensorMapT("taken", graph.outputs[0])]
        return schema.SignatureDefT(*ports, key, index)

    m.model.signatureDefs = [signature("negate", branches[0]), signature("serving_default", 0)]


def ports(m):
    q = m.given(np.array([[-3, 1, 9]], np.int8), 0.25, -3)
    m.graph.tensors[q].shapeSignature = [-1, 3]
    outside, m.tail = m.w(3), np.array([1, 2, 4], "<f4").tobytes()
    m.model.buffers[-1] = schema.BufferT(offset=OUTSIDE, size=len(m.tail))
    m.graph.inputs.append(outside)
    product = m.call("MUL", [m.call("DEQUANTIZE", [q], shown=False, shape=(1, 3)), outside], "Mul", shown=False)
    m.call("QUANTIZE", [product], types=[np.uint8], like=(1, 128))


MODELS = {build.__name__: build for build in (elements, arrays, layers, weights, recurrent, control, ports)}


def reference(m):
    """LiteRT's outputs at the second call. The twins join the model afterwards."""
    interpreter = Interpreter(model_content=m.pack(), experimental_op_resolver_type=m.kernels)
    interpreter.allocate_tensors()
    for _ in range(2):
        for name, array in m.inputs.items():
            interpreter.set_tensor(int(name[1:]), array)
        interpreter.invoke()
    expected = {m.graph.tensors[y].name: interpreter.get_tensor(y) for y in m.graph.outputs}
    for name, inputs, options, twin in m.twins:
        expected[m.graph.tensors[m.call(name, inputs, options)].name] = interpreter.get_tensor(twin)
    return expected


def check(m, model, flags):
    """What is wrong with Ingot's answers."""
    expected = reference(m)
    model.write_bytes(m.pack())
    inputs, saved = model.with_name("inputs.npz"), model.with_name("actual.npz")
    np.savez(inputs, **m.inputs)
    np.savez(model.with_name("expected.npz"), **expected)
    words = [INGOT, "run", model, inputs, "--repeat", "2", "--save", saved, *flags]
    result = subprocess.run(words, capture_output=True, text=True, timeout=120)
    if result.returncode:
        return [result.stderr.strip() or f"exit status {result.returncode}"]
    with np.load(saved) as actual:
        return [f"{name} {problem}" for name in expected if (problem := difference(actual[name], expected[name]))]


def main():
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--model", action="append", choices=MODELS)
    parser.add_argument("--write-fixtures", action="store_true")
    options, flags = parser.parse_known_args()
    failed, covered = False, set()
    for name in options.model or MODELS:
        m = Model()
        MODELS[name](m)
        with tempfile.TemporaryDirectory() as folder:
            model = Path(folder) / "model.tflite"
            problems = check(m, model, flags)
            print(f"FAIL {name}" if problems else f"{name}: {len(m.graph.outputs)} agree", *problems, sep="\n    ")
            if options.write_fixtures and not problems:
                pack(model, ROOT / "tests" / "fixtures" / "tflite" / f"builtins_{name}.tar.xz")
        failed |= bool(problems)
        covered |= m.names
    table = re.findall(r'\] = \{"(\w+)",\s+"', (ROOT / "src" / "import" / "tflite" / "builtins.c").read_text())
    missing = [] if options.model else [name for name in table if name not in covered and not REFUSED.match(name)]
    if missing:
        print("FAIL: no model holds", ", ".join(missing))
    return 1 if failed or missing else 0


if __name__ == "__main__":
    sys.exit(main())
