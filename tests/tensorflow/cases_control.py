"""Calls, conditionals, loops and lists."""

import numpy as np
from case import Case, booleans, floats, integers, raw, tf

# tests/python/test_tensorflow_walk.py has the ops on variables, whose effects last from call to call, and those that
# compute nothing.
TESTED_ELSEWHERE = """
    AccumulateNV2 ApplyAdam ApplyGradientDescent ApplyMomentum Assign AssignAdd AssignAddVariableOp AssignSub
    AssignSubVariableOp AssignVariableOp CheckNumericsV2 ControlTrigger DebugGradientIdentity DeepCopy GuaranteeConst
    HostConst IsVariableInitialized NoOp PlaceholderV2 Print PrintV2 ReadVariableOp ResourceApplyAdam
    ResourceApplyGradientDescent ResourceApplyKerasMomentum ResourceApplyMomentum ResourceGather ResourceGatherNd
    ResourceScatterAdd ResourceScatterMax ResourceScatterMin ResourceScatterMul ResourceScatterNdAdd
    ResourceScatterNdSub ResourceScatterNdUpdate ResourceScatterSub ResourceScatterUpdate ScatterAdd ScatterSub
    ScatterUpdate RefIdentity StatefulPartitionedCall Case TPUCompilationResult TPUReplicateMetadata
    TPUReplicatedInput TPUReplicatedOutput TensorArrayCloseV3 VarHandleOp VarIsInitializedOp Variable VariableShape
    VariableV2 XlaSharding
""".split()  # noqa: SIM905


def repeat(count, body, *items, start=0, step=1):
    """`body(i, *items)` gives the next items."""
    condition = (lambda i, *_: i < count) if step > 0 else (lambda i, *_: i >= count)
    return tf.while_loop(condition, lambda i, *rest: (i + step, *body(i, *rest)), (tf.constant(start), *items))


def running_sums(x, **options):
    def body(i, total, rows):
        total = tf.tanh(total + x[i])
        return total, rows.write(i, total)

    count, total, rows = repeat(
        options.pop("count"), body, tf.zeros_like(x[0]), tf.TensorArray(x.dtype, x.shape[0]), **options
    )
    return count, total, rows.stack()


def fibonacci(x):
    rows = tf.TensorArray(x.dtype, 6, clear_after_read=False).write(0, x).write(1, x)
    return repeat(6, lambda i, rows: [rows.write(i, rows.read(i - 1) + rows.read(i - 2))], rows, start=2)[1].stack()


def growing(x):
    return tf.while_loop(
        lambda y: tf.size(y) < 7, lambda y: [tf.concat([y, x * y[-1]], 0)], [x], [tf.TensorShape([None])]
    )


def pushed(x):
    rows = tf.TensorArray(x.dtype, 0, dynamic_size=True)
    return repeat(3, lambda i, rows: [rows.write(i, x * tf.cast(i, x.dtype))], rows)[1].stack()


def gradient(x):
    with tf.GradientTape() as tape:
        tape.watch(x)
        rows = tf.scan(lambda total, row: tf.tanh(total * row), x)
    return tape.gradient(rows, x)


def listed(x):
    return raw.TensorListFromTensor(tensor=x, element_shape=-1)


def stacked(handle):
    return raw.TensorListStack(input_handle=handle, element_shape=[2], element_dtype=tf.float32)


def push_and_pop(x):
    empty = raw.EmptyTensorList(element_shape=-1, max_num_elements=-1, element_dtype=x.dtype)
    two = raw.TensorListPushBack(input_handle=raw.TensorListPushBack(input_handle=empty, tensor=x), tensor=-x)
    one, last = raw.TensorListPopBack(input_handle=two, element_shape=-1, element_dtype=x.dtype)
    return stacked(one), last, raw.TensorListLength(input_handle=two)


def list_sums(x):
    unwritten = raw.TensorListReserve(element_shape=[2], num_elements=3, element_dtype=x.dtype)
    return stacked(raw.AddN(inputs=[listed(x), unwritten, raw.ZerosLike(x=listed(x)), listed(x * x)]))


def list_parts(x, at):
    rows = raw.TensorListSplit(tensor=x, element_shape=[2, 2], lengths=np.int64([2, 2]))
    return [
        *raw.TensorListConcatV2(input_handle=rows, element_shape=-1, leading_dims=np.int64([]), element_dtype=x.dtype),
        raw.TensorListConcat(input_handle=rows, element_dtype=x.dtype, element_shape=[2, 2])[0],
        raw.TensorListElementShape(input_handle=rows, shape_type=tf.int32),
        raw.TensorListGather(input_handle=listed(x), indices=at, element_shape=[2], element_dtype=x.dtype),
        stacked(raw.TensorListResize(input_handle=listed(x), size=6)),
        stacked(raw.TensorListScatter(tensor=x, indices=[4, 0, 2, 1], element_shape=[2])),
        stacked(raw.TensorListScatterV2(tensor=x[:2], indices=at, element_shape=[2], num_elements=5)),
        stacked(raw.TensorListScatterIntoExistingList(input_handle=listed(x), tensor=-x[:2], indices=at)),
    ]


def tensor_array(x):
    handle, flow = raw.TensorArrayV3(size=3, dtype=x.dtype, clear_after_read=False)
    flow = raw.TensorArrayScatterV3(handle=handle, indices=[2, 0], value=x, flow_in=flow)
    flow = raw.TensorArrayWriteV3(handle=handle, index=1, value=-x[0], flow_in=flow)
    other, parts = raw.TensorArrayV3(size=2, dtype=x.dtype)
    parts = raw.TensorArraySplitV3(handle=other, value=x, lengths=np.int64([1, 1]), flow_in=parts)
    return [
        raw.TensorArrayReadV3(handle=handle, index=2, flow_in=flow, dtype=x.dtype),
        raw.TensorArrayGatherV3(handle=handle, indices=[0, 1, 2], flow_in=flow, dtype=x.dtype),
        raw.TensorArraySizeV3(handle=handle, flow_in=flow),
        *raw.TensorArrayConcatV3(handle=other, flow_in=parts, dtype=x.dtype),
    ]


def asserted(x):
    with tf.control_dependencies([tf.Assert(tf.reduce_max(x) < 9.0, ["too large", x])]):
        return tf.debugging.check_numerics(x, "x")


def cond_gradient(c, x):
    with tf.GradientTape() as tape:
        tape.watch(x)
        y, z = (tf.cond(b, lambda: tf.sin(tf.cos(x * x) * x), lambda: tf.tanh(x)) for b in (c, ~c))
        y = y * 2.0 + z
    return tape.gradient(y, x)


def switch(index, x):
    return [tf.switch_case(i, [lambda: x + 1.0, lambda: x * x, lambda: -x]) for i in tf.unstack(index)]


OTHERS = ("mlir", "tflite")

CASES = {
    "call": Case(lambda x: tf.function(lambda y: (y * y, y))(x + 1.0), floats(3)),
    "identities": Case(
        lambda x: [*tf.identity_n([x, -x]), tf.stop_gradient(x), raw.Snapshot(input=x), raw.PreventGradient(input=x)],
        floats(2),
    ),
    "default": Case(lambda x: x + raw.PlaceholderWithDefault(input=[1.0, 2.0], shape=[2]), floats(2)),
    "asserted": Case(asserted, floats(3)),
    "add_n": Case(lambda x, y: tf.add_n([x, y, x * y, -x, y * y]), floats(3), floats(3)),
    "zeros_like": Case(lambda x: raw.ZerosLike(x=x), integers(2, 2)),
    "cond": Case(
        lambda c, x: [tf.cond(b, lambda: (x * 2.0, x), lambda: (-x, x)) for b in (c, ~c)], booleans(), floats(3)
    ),
    "cond_known": Case(lambda x: tf.cond(tf.size(x) > 2, lambda: x[:2], lambda: x), floats(3)),
    "cond_gradient": Case(cond_gradient, booleans(), floats(3)),
    "to_bool": Case(lambda x, y: [raw.ToBool(input=z) for z in (x, x * 0, y * 0)], np.int32(3), floats(2)),
    "asserted_loop": Case(lambda x: repeat(3, lambda i, y: [asserted(y) * 0.5], x), floats(2)),
    "switch": Case(switch, np.int32([0, 1, 2, 7, -1]), floats(2)),
    "counted": Case(lambda x: running_sums(x, count=5), floats(5, 3)),
    "counted_part": Case(lambda x: running_sums(x, count=4, start=1), floats(6, 3)),
    "counted_down": Case(lambda x: running_sums(x, count=1, start=4, step=-1), floats(5, 3)),
    "counted_by_two": Case(lambda x: running_sums(x, count=5, step=2), floats(5, 3)),
    "counted_once": Case(lambda x: running_sums(x, count=1), floats(1, 3)),
    "counter_alone": Case(lambda x: x + repeat(7, lambda i: [], step=3)[0], integers()),
    "counter_copied": Case(lambda x: repeat(4, lambda i, a, b: [i, a + b], x, x), integers()),
    "no_round": Case(lambda x: repeat(0, lambda i, y: [y * y], x), floats(2)),
    "given_count": Case(lambda x, n: running_sums(x, count=n), floats(5, 3), np.int32(3)),
    "given_none": Case(lambda x, n: repeat(n, lambda i, y: [y * y], x), floats(2), np.int32(0)),
    "until": Case(
        lambda x: [tf.while_loop(lambda y: y < 90.0, lambda y: [y * 1.5], [x], maximum_iterations=n) for n in (4, 50)],
        floats(low=1.0),
    ),
    "swapped": Case(lambda x, y: repeat(3, lambda i, a, b: [b, a], x, y), floats(2), floats(2)),
    "nested": Case(lambda x: tf.map_fn(lambda row: tf.scan(lambda a, b: a * b + 1.0, row), x), floats(3, 4)),
    "reversed": Case(lambda x: tf.scan(lambda a, b: a * b + 1.0, x, reverse=True), floats(4, 2)),
    "cond_in_loop": Case(
        lambda x: repeat(5, lambda i, y: [tf.cond(i % 2 > 0, lambda: y + x, lambda: y * x)], x), floats(2)
    ),
    "read_back": Case(fibonacci, floats(2)),
    "growing": Case(growing, floats(2), skip=("tflite",)),
    "pushed": Case(pushed, floats(2)),
    "gradient": Case(gradient, floats(3, 2)),
    "push_and_pop": Case(push_and_pop, floats(2)),
    "list_sums": Case(list_sums, floats(3, 2)),
    "list_parts": Case(list_parts, floats(4, 2), np.int32([3, 1])),
    "tensor_array": Case(tensor_array, floats(2, 2), skip=OTHERS),
}
