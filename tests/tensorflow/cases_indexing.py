"""Ops that work with indices, sets and diagonals."""

import numpy as np
from case import Case, floats, integers, pair, raw, tf

TESTED_ELSEWHERE = {"TopK"}
POINTS = np.int32([[1, 2], [0, 0], [1, 2]])
ALIGNMENTS = ["RIGHT_LEFT", "RIGHT_RIGHT", "LEFT_LEFT", "LEFT_RIGHT"]


def scatter(op):
    return Case(lambda x, i, y: getattr(raw, op)(tensor=x, indices=i, updates=y), floats(2, 3, 2), POINTS, floats(3, 2))


def segments(op):
    return Case(lambda x: getattr(raw, op)(data=x, segment_ids=[0, 0, 2, 3, 3]), floats(5, 2))


def unsorted(op, source):
    ids = np.int32([[2, -1], [0, 2]])
    return Case(lambda x, i: getattr(raw, op)(data=x, segment_ids=i, num_segments=3)[::2], source, ids)


def partitioned(rule):
    def look_up(i, *parts):
        return tf.compat.v1.nn.embedding_lookup(list(parts), i, rule)

    return Case(look_up, np.int32([[6, 0, 4], [2, 5, 2]]), floats(3, 2), floats(2, 2), floats(2, 2))


def matrix(y, k, rows, columns, op="MatrixDiagV3", **options):
    return getattr(raw, op)(diagonal=y, k=k, num_rows=rows, num_cols=columns, padding_value=7.0, **options)


CASES = {
    "gather": Case(lambda x, i: raw.Gather(params=x, indices=i), floats(3, 2), integers(2, 2, low=0, high=3)),
    "gather_v2": Case(lambda x, i: [tf.gather(x, i, axis=-1), tf.gather(x, 1)], floats(2, 3), np.int64([2, 0])),
    "gather_complex": Case(lambda x, i: tf.gather(pair(x), i, axis=-1), floats(2, 3), np.int32([2])),
    "gather_batch": Case(lambda x, i: tf.gather(x, i, batch_dims=1), floats(2, 3, 2), integers(2, 2, low=0, high=3)),
    "gather_batch_far": Case(
        lambda x, i: raw.GatherV2(params=x, indices=i, axis=2, batch_dims=-2),
        floats(2, 2, 3),
        integers(2, 1, 2, low=0, high=3),
    ),
    "gather_nd": Case(lambda x, i: [tf.gather_nd(x, i), tf.gather_nd(x, i[:, :1])], floats(2, 3, 2), POINTS),
    "gather_nd_whole": Case(lambda x: tf.gather_nd(x, tf.zeros([2, 0], tf.int32)), floats(3)),
    "one_hot": Case(lambda i: [tf.one_hot(i, 3), tf.one_hot(i, 2, 5, -1, axis=0)], np.int32([0, -1, 2, 3])),
    "one_hot_bytes": Case(lambda i: tf.one_hot(i, 3, axis=1), integers(2, 2, low=0, high=4, dtype="uint8")),
    "top_k_v2": Case(lambda x: list(tf.math.top_k(x, 3)), floats(2, 7)),
    "top_k_ties": Case(lambda x: list(tf.math.top_k(x, 4)), np.int32([1, 3, 1, 3, 0])),
    "top_k_wide": Case(lambda x: list(tf.math.top_k(x, 4, index_type=tf.int64)), np.int32([1, 3, 1, 3, 0])),
    "partition": Case(lambda x: tf.dynamic_partition(x, [[2, 0], [2, 2]], 3)[::2], floats(2, 2, 3)),
    **{f"partitioned_{rule}": partitioned(rule) for rule in ("mod", "div")},
    "scatter_nd": Case(lambda i, y: tf.scatter_nd(i, y, [2, 3]), POINTS, floats(3)),
    "scatter_nd_vector": Case(lambda i, y: tf.scatter_nd(i[:, None], y, [3, 2]), np.int32([2, 0]), floats(2, 2)),
    "scatter_update": Case(lambda x, i, y: tf.tensor_scatter_nd_update(x, i, y), floats(2, 3), POINTS[:2], floats(2)),
    **{f"scatter_{name.lower()}": scatter(f"TensorScatter{name}") for name in ("Add", "Sub", "Min", "Max")},
    "stitch": Case(lambda x, y: raw.DynamicStitch(indices=[[2, 0], 1], data=[x, y]), floats(2, 2), floats(2)),
    "stitch_parallel": Case(lambda x: raw.ParallelDynamicStitch(indices=[[[1, 0]]], data=[x]), floats(1, 2)),
    **{f"segment_{name.lower()}": segments(f"Segment{name}") for name in ("Sum", "Prod", "Mean", "Min", "Max")},
    **{
        f"unsorted_{name.lower()}": unsorted(f"UnsortedSegment{name}", floats(2, 2, 2))
        for name in ("Sum", "Prod", "Min", "Max")
    },
    "unsorted_empty": Case(lambda x: tf.math.unsorted_segment_max(x, [1], 2) * [1e-37, 1.0], floats(1)),
    "where": Case(lambda x: raw.Where(condition=[[0.0, 1.5], [2.0, 0.0]]) + x, integers(dtype="int64")),
    "where_nowhere": Case(lambda x: raw.Where(condition=[False]) + x, integers(dtype="int64")),
    "unique": Case(lambda x: [y + x for y in tf.unique([4, 1, 4, 7, 1])], integers()),
    "unique_counts": Case(lambda x: [y + x for y in tf.unique_with_counts([4, 4, -1, 4])], integers()),
    "list_diff": Case(lambda x: [y + x for y in raw.ListDiff(x=[5, 1, 5, 2], y=[1, 9])], integers()),
    "band_part": Case(lambda x: [tf.linalg.band_part(x, *k) for k in ((-1, 0), (1, -1), (0, 1))], floats(1, 3, 4)),
    "band_part_moving": Case(lambda x, k: tf.linalg.band_part(x, k, -k), floats(3, 3), np.int32(1)),
    "bucketize": Case(lambda x: raw.Bucketize(input=x, boundaries=[-0.5, 0.0, 0.25]), floats(2, 3)),
    "sparse_to_dense": Case(lambda y: tf.compat.v1.sparse_to_dense([[0, 1], [1, 2]], [2, 3], y, 7.0), floats(2)),
    "diag": Case(lambda x: raw.Diag(diagonal=x), floats(2, 2)),
    "diag_part": Case(lambda x: raw.DiagPart(input=x), floats(2, 3, 2, 3)),
    "matrix_diag": Case(lambda y: raw.MatrixDiag(diagonal=y), floats(2, 3)),
    # The converter crashes on this one.
    "matrix_diag_v2": Case(lambda y: matrix(y, [-1, 1], -1, -1, "MatrixDiagV2"), floats(3, 3), skip=["tflite"]),
    "matrix_diag_v3": Case(lambda y: [matrix(y, 1, -1, -1), matrix(y, -1, 3, 4), matrix(y, 1, 2, -1)], floats(2)),
    "matrix_part": Case(lambda x: raw.MatrixDiagPart(input=x), floats(2, 2, 3)),
    "matrix_part_v2": Case(lambda x: raw.MatrixDiagPartV2(input=x, k=[-1, 2], padding_value=7.0), floats(2, 3)),
    "matrix_part_v3": Case(lambda x: [tf.linalg.diag_part(x, k=(-2, 2), align=a) for a in ALIGNMENTS], floats(3, 4)),
    "matrix_set": Case(lambda x, y: raw.MatrixSetDiag(input=x, diagonal=y), floats(2, 3, 2), floats(2, 2)),
    "matrix_set_v2": Case(lambda x, y: raw.MatrixSetDiagV2(input=x, diagonal=y, k=1), floats(3, 3), floats(2)),
    "matrix_set_v3": Case(lambda x, y: tf.linalg.set_diag(x, y, k=(-1, 1)), floats(3, 3), floats(3, 3)),
}
