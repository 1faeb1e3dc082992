"""Ops that tell, change or fill a shape."""

import numpy as np
from case import Case, booleans, floats, integers, pair, raw, tf

CASES = {
    "shape": Case(lambda x: [raw.Shape(input=x), raw.Shape(input=pair(x), out_type=tf.int64)], floats(2, 3)),
    "shape_n": Case(lambda x, y: raw.ShapeN(input=[x, y]), floats(2, 0), floats()),
    "size_rank": Case(lambda x: [raw.Size(input=pair(x)), raw.Rank(input=x)], floats(2, 3)),
    "reshape": Case(lambda x: [tf.reshape(x, [2, -1]), tf.reshape(pair(x), [-1, 1, 4])], floats(2, 3, 2)),
    "reshape_empty": Case(lambda x: tf.reshape(x, [-1, 0, 2]), floats(0, 6)),
    "reshape_scalar": Case(lambda x: [tf.reshape(x, []), raw.Reshape(tensor=x, shape=[-1])], booleans(1, 1)),
    "squeeze": Case(lambda x: [tf.squeeze(x), tf.squeeze(x, [-1, 0]), tf.squeeze(pair(x), [2])], floats(1, 2, 1, 3, 1)),
    "expand_dims": Case(lambda x: [tf.expand_dims(x, 0), tf.expand_dims(pair(x), -1)], floats(2, 3)),
    "ensure_shape": Case(lambda x: raw.EnsureShape(input=x, shape=[None, 3]), floats(2, 3)),
    "transpose": Case(lambda x: [tf.transpose(x, [2, 0, 1]), tf.transpose(pair(x))], floats(2, 3, 2)),
    "conjugate_transpose": Case(lambda x: raw.ConjugateTranspose(x=pair(x), perm=[1, 0]), floats(2, 3)),
    "invert_permutation": Case(lambda x: raw.InvertPermutation(x=[2, 0, 3, 1]) + x, integers(4)),
    "invert_unknown_permutation": Case(lambda x: raw.InvertPermutation(x=x), np.int32([2, 0, 3, 1])),
    "broadcast_to": Case(lambda x: [tf.broadcast_to(x, [2, 3, 2]), tf.broadcast_to(pair(x), [3, 2])], floats(3, 1)),
    "broadcast_args": Case(lambda x: raw.BroadcastArgs(s0=[2, 1, 3], s1=[0, 1]) + x, integers(3)),
    "gradient_args": Case(
        lambda x: [y + x for y in raw.BroadcastGradientArgs(s0=[2, 1, 3, 1], s1=[4, 1, 1])], integers()
    ),
    "gradient_args_equal": Case(lambda x: [y + x for y in raw.BroadcastGradientArgs(s0=[2, 1], s1=[2, 1])], integers()),
    "fill": Case(lambda x: [raw.Fill(dims=[2, 3], value=x), raw.Fill(dims=[2], value=pair(x))], floats()),
    "ones_like": Case(lambda x: [raw.OnesLike(x=x), raw.OnesLike(x=pair(x)), raw.OnesLike(x=x > 0)], floats(2, 3)),
    "empty": Case(lambda x: raw.Empty(shape=[2, 3], dtype=tf.float32, init=True) + x, floats(3)),
    "range": Case(lambda x: [tf.range(2, 11, 3) + x, tf.range(5, -1, -2) + x, tf.range(0) + x], integers()),
    "range_moving": Case(lambda i: tf.range(i, i + 5, 2), integers()),
    # The export to MLIR folds these, to other lengths than the kernel gives.
    "range_tenths": Case(
        lambda x: [tf.range(0.0, end, 0.1) + x for end in (0.3, 0.6, 0.7, 1.0)], floats(), skip=["mlir"]
    ),
    "range_float": Case(lambda x: tf.range(0.5, 2.0, 0.4) + x, floats()),
    "lin_space": Case(lambda x, y: [raw.LinSpace(start=x, stop=y, num=n) for n in (1, 5)], floats(), floats()),
    "tile": Case(
        lambda x: [tf.tile(x, [2, 1, 3]), tf.tile(pair(x), [1, 2, 1]), tf.tile(x, [0, 1, 1])], floats(2, 2, 1)
    ),
    "bitcast": Case(lambda x: [tf.bitcast(x, t) for t in (tf.int32, tf.uint8, tf.int16, tf.int64)], floats(3, 2)),
    "bitcast_join": Case(lambda x: tf.bitcast(x, tf.int32), integers(2, 4, dtype="int8")),
}
