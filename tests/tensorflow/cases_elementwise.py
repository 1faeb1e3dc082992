"""Arithmetic, comparisons, logic, casts and activations."""

import numpy as np
from case import Case, apply, booleans, floats, integers, raw, tf

SPECIAL = np.float32([0, -0.0, 1, -1, np.inf, -np.inf, np.nan, 0.5])
DIVIDENDS, DIVISORS = np.int32([7, -7, 7, -7, 6, -6, 0]), np.int32([2, 2, -2, -2, 3, 3, -5])


def each(names):
    """The ops with these names, applied to the same inputs."""
    return lambda *inputs: [apply(name, *inputs) for name in names.split()]


def complex_arithmetic(a, b):
    x, y = tf.complex(a, b), tf.complex(b[:1], a[:1])
    return [x + y, x - y, x * y, x / y, -x, tf.exp(x), tf.square(x), tf.where(a > 0, x, y)]


def casts(x):
    kinds = (tf.int32, tf.int8, tf.int64, tf.bool, tf.float64, tf.float16, tf.complex64)
    cut = raw.Cast(x=x * 1.001, DstT=tf.bfloat16, Truncate=True)
    return [*(tf.cast(x, kind) for kind in kinds), tf.cast(cut, tf.float32), tf.cast(tf.complex(x, -x), tf.float32)]


# TensorFlow has no kernels for the Risc ops; tests/python/test_tensorflow_arithmetic.py compares them with NumPy.
RISC = "Abs Add Cast Ceil Cos Div Dot Exp Floor IsFinite Log LogicalAnd LogicalNot LogicalOr Max Min Mul Neg Pow Rem"
TESTED_ELSEWHERE = {f"Risc{name}" for name in f"{RISC} Sign Sub".split()}

CASES = {
    "unary": Case(each("Abs Neg Square Sign Inv Reciprocal Exp Expm1 Erf Erfc Sigmoid Tanh"), floats(6)),
    "circular": Case(each("Sin Cos Tan Asin Acos Atan Sinh Cosh Asinh Atanh"), floats(6, low=-1, high=1)),
    "positive": Case(each("Sqrt Rsqrt Log Log1p Acosh"), floats(6, low=1, high=9)),
    "erfc_tail": Case(lambda x: tf.math.log(tf.math.erfc(x)), np.float32([0, 1, 3, 5, 8])),
    "erfc_double": Case(lambda x: tf.math.log(tf.math.erfc(x)), np.float64([-3, 0, 4, 5, 20])),
    "rounding": Case(each("Floor Ceil Round Rint"), np.float32([-2.5, -1.5, -0.4, 0.5, 1.5, 2.5, 2.6])),
    "classes": Case(each("IsFinite IsInf IsNan"), SPECIAL, skip=("tflite",)),
    "binary": Case(each("Add AddV2 Sub Mul Div RealDiv Maximum Minimum SquaredDifference"), floats(2, 1), floats(3)),
    "whole_floats": Case(each("FloorDiv FloorMod TruncateDiv TruncateMod Mod"), floats(8, low=-9, high=9), floats(8)),
    "whole_integers": Case(each("Div FloorDiv FloorMod TruncateDiv TruncateMod Mod"), DIVIDENDS, DIVISORS),
    "unsigned": Case(
        each("AddV2 Sub Mul FloorDiv FloorMod Maximum Less"), np.uint32([1, 4000000000, 7]), np.uint32([3, 5, 2**31])
    ),
    "power": Case(lambda x, y: [x**y, x**2, x**-0.5], floats(5, low=0), floats(5)),
    "integer_power": Case(each("Pow"), integers(5), integers(5, low=0, high=5)),
    "zero_wins": Case(
        each("DivNoNan MulNoNan Xdivy Xlogy Xlog1py"), np.float32([0, 2, 0, 3]), np.float32([0, 0, -1, 2])
    ),
    "angle": Case(lambda x: tf.atan2(x[:, None], x), SPECIAL),
    "clip": Case(lambda x, y: raw.ClipByValue(t=x, clip_value_min=-1.0, clip_value_max=y), floats(8), np.float32(1)),
    "comparisons": Case(each("Equal NotEqual Less LessEqual Greater GreaterEqual"), SPECIAL, np.float32(1)),
    "approximately_equal": Case(lambda x, y: raw.ApproximateEqual(x=x, y=y, tolerance=1), floats(8), floats(8)),
    "logic": Case(lambda x, y: [x & y, x | y, ~x], booleans(8), booleans(8)),
    "bits": Case(each("BitwiseAnd BitwiseOr BitwiseXor LeftShift RightShift"), integers(9), integers(9, high=40)),
    "bytes": Case(each("Invert PopulationCount"), integers(6, dtype="int8")),
    "select": Case(
        lambda c, x: [raw.Select(condition=c, x=x, y=-x), raw.SelectV2(condition=c, t=x, e=0.0)],
        np.array([True, False]),
        floats(2, 2),
    ),
    "casts": Case(casts, floats(6, low=-100, high=100), skip=["tflite"]),  # whose CAST cannot truncate
    "complex": Case(complex_arithmetic, floats(3), floats(3)),
    "activations": Case(each("Relu Relu6 LeakyRelu Elu Selu Softplus Softsign"), floats(9, low=-4, high=8)),
    "activation_gradients": Case(
        each("ReluGrad Relu6Grad LeakyReluGrad EluGrad SeluGrad SoftplusGrad SoftsignGrad"),
        floats(9),
        floats(9, low=-4, high=8),
    ),
    "curve_gradients": Case(
        each("SigmoidGrad TanhGrad SqrtGrad RsqrtGrad ReciprocalGrad InvGrad"), floats(5), floats(5)
    ),
}
