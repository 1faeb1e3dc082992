"""Ops that join, part, surround and slice tensors."""

import numpy as np
from case import Case, floats, integers, pair, raw, tf


def gradient(dy, shape, begin, end, strides, **masks):
    return raw.StridedSliceGrad(shape=shape, begin=begin, end=end, strides=strides, dy=dy, **masks)


def update(x, y, begin, end, strides, **masks):
    return raw.TensorStridedSliceUpdate(input=x, begin=begin, end=end, strides=strides, value=y, **masks)


def in_loop(x):
    def body(i, total):
        return i + 1, total * 0.5 + x[:, 2 * i : 2 * (i + 1)] + x[:, i, None]

    return tf.while_loop(lambda i, _: i < 3, body, [0, tf.zeros([2, 2])], [tf.TensorShape([]), tf.TensorShape(None)])[1]


CASES = {
    "concat": Case(lambda x, y: raw.Concat(concat_dim=1, values=[x, y, x]), floats(2, 3), floats(2, 0)),
    "concat_v2": Case(lambda x, y: tf.concat([x, y], -1), floats(2, 3), floats(2, 1)),
    "concat_complex": Case(lambda x: tf.concat([pair(x), pair(-x)], -1), floats(2, 1)),
    "concat_offset": Case(
        lambda x: [y + x for y in raw.ConcatOffset(concat_dim=1, shape=[[2, 3], [2, 5]])], integers()
    ),
    "pack": Case(lambda x, y: [tf.stack([x, y], axis) for axis in (0, -1)], floats(2, 3), floats(2, 3)),
    "pack_complex": Case(lambda x: tf.unstack(tf.stack([pair(x), pair(-x)], -1)), floats(2)),
    "unpack": Case(lambda x: tf.unstack(x, axis=-2), integers(2, 3, 2)),
    "split": Case(lambda x: tf.split(x, 3, -1), floats(2, 6)),
    "split_v": Case(lambda x: tf.split(x, [1, 0, -1, 2], 1), floats(2, 6)),
    "pad": Case(lambda x: tf.pad(x, [[1, 0], [2, 1]]), floats(2, 3)),
    "pad_v2": Case(lambda x, y: tf.pad(x, [[0, 1], [1, 1]], constant_values=y), floats(2, 3), floats()),
    "pad_empty": Case(lambda x: tf.pad(x, [[1, 1], [0, 0]]), floats(0, 3)),
    "mirror_pad": Case(lambda x: tf.pad(x, [[1, 0], [2, 1]], "REFLECT"), floats(2, 3)),
    "symmetric_pad": Case(lambda x: tf.pad(x, [[2, 0], [1, 3], [1, 1]], "SYMMETRIC"), floats(2, 3, 1)),
    "reverse": Case(lambda x: raw.Reverse(tensor=x, dims=[False, True]), floats(2, 3)),
    "reverse_v2": Case(lambda x, y: [tf.reverse(x, [-1, 0]), tf.reverse(y, [0])], floats(2, 2, 3), floats(0)),
    "reverse_sequence": Case(lambda x, n: tf.reverse_sequence(x, n, 1, 0), floats(3, 4, 2), np.int32([0, 4, 3])),
    "reverse_sequence_axes": Case(lambda x, n: tf.reverse_sequence(x, n, 0, 2), floats(3, 2, 2), np.int64([2, 3])),
    "roll": Case(lambda x: tf.roll(x, [1, -7, 3], [0, -1, 1]), floats(3, 5)),
    "roll_moving": Case(lambda x, n: tf.roll(x, n, 0), floats(5), np.int32(-8)),
    "slice": Case(lambda x: [tf.slice(x, [1, 0], [-1, 2]), tf.slice(x, [3, 1], [0, 1])], floats(3, 4)),
    "slice_moving": Case(lambda x, i: tf.slice(x, [1, i], [-1, 2]), floats(3, 4), np.int32(2)),
    "slice_moving_vector": Case(lambda x, i: tf.slice(x, i, [1, 2]), floats(3, 4), np.int32([2, 1])),
    "strided": Case(lambda x: [x[1:, ::2], x[::-1, -2], x[-9:9, 3:0:-2], x[2:1], x[:, 9:-9:-1]], floats(3, 4)),
    "strided_masks": Case(lambda x: [x[..., 1], x[None, 1, ..., None, :2], x[-1, 0, 1], x[:, None]], floats(2, 2, 3)),
    "strided_complex": Case(lambda x: pair(x)[..., None, 1:], floats(2, 3)),
    "strided_empty": Case(lambda x: x[::-1, 1], floats(0, 3)),
    "strided_index": Case(lambda x, i: [x[1:, i], x[-i], x[i, i - 1]], floats(3, 4), np.int32(2)),
    "strided_moving": Case(lambda x, i: [x[i : i + 3 : 2], x[i + 2 : i : -1], x[-2 - i : -i]], floats(6), np.int32(2)),
    "strided_in_loop": Case(in_loop, floats(2, 6)),
    "strided_gradient": Case(lambda y: gradient(y, [4, 5], [1, 4], [3, 0], [1, -2]), floats(2, 2)),
    "strided_gradient_masks": Case(
        lambda y: gradient(y, [2, 3], [0, 1], [0, 2], [1, 1], ellipsis_mask=1, shrink_axis_mask=2), floats(2)
    ),
    "strided_update": Case(lambda x, y: update(x, y, [0, 1], [3, 3], [2, 1]), floats(3, 4), floats(2, 2)),
    "strided_update_moving": Case(
        lambda x, y, i: update(x, y, [0, i], [3, i + 1], [1, 1], shrink_axis_mask=2),
        floats(3, 4),
        floats(3),
        np.int32(1),
    ),
}
