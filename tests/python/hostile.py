"""Small files that ask for far too much. Each function gives a file's suffix and bytes; a model's input is `x`."""

import io
import struct
import zipfile

import flatbuffers
import numpy as np
import onnx
from graph_text import constant
from graph_text import node as tf_node
from onnx import helper, numpy_helper
from support import make_model, node

X = np.float32([1.0])
LARGE = 1 << 16  # its square is within the limit of a tensor's size, and its cube is not
FOREVER = 1 << 62

# ---- ONNX


def model(*nodes, functions=(), **weights):
    proto = make_model(list(nodes), {"x": X}, weights, opset=18)
    proto.functions.extend(functions)
    proto.opset_import.append(helper.make_opsetid("local", 1))
    return "onnx", proto.SerializeToString()


def graph(nodes, inputs, outputs):
    ports = ([helper.make_empty_tensor_value_info(name) for name in names.split()] for names in (inputs, outputs))
    return helper.make_graph(nodes, "body", *ports)


def filled(*sizes, name="big"):
    shape = node("Constant", "", f"{name}_shape", value_ints=sizes)
    return shape, node("ConstantOfShape", shape.output, name, value=numpy_helper.from_array(X))


def summed(name="big"):
    return node("ReduceSum", name, "sum", keepdims=0), node("Add", "x sum")


def sparse(*sizes):
    tensor = helper.make_sparse_tensor(numpy_helper.from_array(X, "big"), numpy_helper.from_array(np.int64([0])), sizes)
    return model(node("Constant", "", "big", sparse_value=tensor), *summed())


def spread(*sizes):
    return node("Constant", "", "sizes", value_ints=sizes), node("Expand", "x sizes", "wide")


def pool(op, size, **attributes):
    return model(*spread(1, 1, 4, 4), node(op, "wide", kernel_shape=[size, size], **attributes))


def loop(trips, first, *steering):
    """Doubles `first` in every round; the nodes make `again` from the round's number `i`."""
    nodes = [node("Add", "a a", "b"), *(steering or [node("Identity", "go", "again")])]
    rounds = node("Loop", [trips, "yes", first], "last", body=graph(nodes, "i go a", "again b"))
    return model(rounds, node("Add", "x last"), yes=True, forever=FOREVER, zero=0, one=X)


def nested_loops(depth):
    inner = node("Add", f"a{depth} a{depth}", f"b{depth}")
    for i in reversed(range(depth)):
        body = graph([inner], f"i{i} go{i} a{i + 1}", f"go{i} b{i + 1}")
        inner = node("Loop", ["trips", "", f"a{i}"], f"b{i}", body=body)
    return model(node("Identity", "x", "a0"), inner, trips=1000)


def calls(depth, callee=lambda i: i + 1):
    """Each function calls another twice."""
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("local", 1)]
    bodies = [[node(f"f{callee(i)}", *ends, domain="local") for ends in ("ab", "bc")] for i in range(depth)]
    bodies.append([node("Sin", "a", "c")])
    functions = [helper.make_function("local", f"f{i}", "a", "c", body, opsets) for i, body in enumerate(bodies)]
    return model(node("f0", "x", domain="local"), functions=functions)


def field(number, contents):
    size, length = len(contents), b""
    while size > 127:
        size, length = size >> 7, length + bytes([size & 127 | 128])
    return bytes([number << 3 | 2]) + length + bytes([size]) + contents


def with_graph_field(contents):
    proto = onnx.load_from_string(model(node("Neg", "x"))[1])
    contents += proto.graph.SerializeToString()
    proto.ClearField("graph")
    return "onnx", proto.SerializeToString() + field(7, contents)


def nested_graphs(depth):
    contents = b""
    for _ in range(depth):
        contents = field(1, field(4, b"If") + field(5, field(6, contents)))
    return with_graph_field(contents)


def ranges(count):
    nodes = [node("Range", f"s{i} end one", f"r{i}") for i in range(count)]
    starts = {f"s{i}": np.float32(i) for i in range(count)}
    total = node("Sum", [f"r{i}_sum" for i in range(count)] + ["x"])
    sums = [node("ReduceSum", f"r{i}", f"r{i}_sum") for i in range(count)]
    return model(*nodes, *sums, total, end=np.float32(1 << 24), one=np.float32(1), **starts)


def doubled(op, times, **attributes):
    nodes = [node(op, [f"t{i}"] * 2, f"t{i + 1}", **attributes) for i in range(times)]
    return model(node("Identity", "x", "t0"), *nodes, *summed(f"t{times}"))


# ---- TensorFlow


def dimensions(*sizes):
    return " ".join(f"dim {{ size: {size} }}" for size in sizes)


def graphdef(*nodes):
    x = tf_node("x", "Placeholder", dtype="type: DT_FLOAT", shape=f"shape {{ {dimensions(1)} }}")
    return "pbtxt", (x + "".join(nodes)).encode()


def tf_splat(*sizes):
    splat = f"tensor {{ dtype: DT_FLOAT tensor_shape {{ {dimensions(*sizes)} }} float_val: 1 float_val: 2 }}"
    nodes = [tf_node("big", "Const", value=splat), constant("axes", range(len(sizes)))]
    return graphdef(*nodes, tf_node("sum", "Sum", "big", "axes"), tf_node("y", "AddV2", "x", "sum"))


def tf_recursion():
    def call(name, argument):
        return tf_node(name, "PartitionedCall", argument, f='func { name: "f" }')

    ports = 'input_arg { name: "a" type: DT_FLOAT } output_arg { name: "b" type: DT_FLOAT }'
    body = call("again", "a").replace("node", "node_def", 1) + 'ret { key: "b" value: "again:output:0" }'
    return graphdef(call("y", "x"), f'library {{ function {{ signature {{ name: "f" {ports} }} {body} }} }}')


ONE, COUNTER = "tensor<1xf32>", "tensor<i64>"


def mlir_function(name, *lines):
    return f"func.func @{name}(%x: {ONE}) -> {ONE} {{\n{chr(10).join(lines)}\nreturn %y : {ONE}\n}}\n"


def mlir(*functions):
    return "mlir", "".join(functions).encode()


def mlir_splat(sizes):
    big = f"tensor<{sizes}xf32>"
    return mlir(
        mlir_function(
            "main",
            f'%big = "tf.Const"() {{value = dense<1.0> : {big}}} : () -> {big}',
            '%axes = "tf.Const"() {value = dense<[0, 1]> : tensor<2xi32>} : () -> tensor<2xi32>',
            f'%sum = "tf.Sum"(%big, %axes) : ({big}, tensor<2xi32>) -> tensor<f32>',
            f'%y = "tf.AddV2"(%x, %sum) : ({ONE}, tensor<f32>) -> {ONE}',
        )
    )


def mlir_calls(depth, callee=lambda i: i + 1):
    def function(i):
        call = f'"tf.PartitionedCall"(%{{}}) {{{{f = @f{callee(i)}}}}} : ({ONE}) -> {ONE}'
        return mlir_function(f"f{i}" if i else "main", "%a = " + call.format("x"), "%y = " + call.format("a"))

    return mlir(*map(function, range(depth)), mlir_function(f"f{depth}", f'%y = "tf.Sin"(%x) : ({ONE}) -> {ONE}'))


def mlir_while(step, end):
    def number(name, value):
        return f'%{name} = "tf.Const"() {{value = dense<{value}> : {COUNTER}}} : () -> {COUNTER}'

    both, pair = f"({COUNTER}, {ONE})", f"({COUNTER}, {COUNTER})"
    rounds = f'%i, %y = "tf.While"(%zero, %x) {{cond = @test, body = @round}} : {both} -> {both}'
    return mlir(
        mlir_function("main", number("zero", 0), rounds),
        f"""func.func private @test(%i: {COUNTER}, %x: {ONE}) -> tensor<i1> {{
            {number("end", end)}
            %go = "tf.Less"(%i, %end) : {pair} -> tensor<i1>
            return %go : tensor<i1>
        }}
        func.func private @round(%i: {COUNTER}, %x: {ONE}) -> {both} {{
            {number("step", step)}
            %j = "tf.AddV2"(%i, %step) : {pair} -> {COUNTER}
            %y = "tf.Sin"(%x) : ({ONE}) -> {ONE}
            return %j, %y : {COUNTER}, {ONE}
        }}""",
    )


# ---- TFLite


def flat(builder, item):
    """A table is a dict by field number, a vector a list of tables or an array, and a byte is a NumPy one."""
    if isinstance(item, np.ndarray):
        return builder.CreateNumpyVector(item)
    if isinstance(item, str):
        return builder.CreateString(item)
    if isinstance(item, list):
        tables = [flat(builder, table) for table in item]
        builder.StartVector(4, len(tables), 4)
        for table in reversed(tables):
            builder.PrependUOffsetTRelative(table)
        return builder.EndVector()
    offsets = {key: flat(builder, value) for key, value in item.items() if not isinstance(value, int | np.uint8)}
    builder.StartObject(max(item, default=0) + 1)
    for key, value in item.items():
        if key in offsets:
            builder.PrependUOffsetTRelativeSlot(key, offsets[key], 0)
        else:
            (builder.PrependInt32Slot if isinstance(value, int) else builder.PrependUint8Slot)(key, value, 0)
    return builder.EndObject()


def tflite(constants, *operators):
    """Tensor 0 is the input, the constants follow, and then a result for each (code, inputs, further fields)."""
    count = 1 + len(constants)
    tensors = [{0: np.int32([1]), 3: "x"}]
    for i, array in enumerate(constants, 1):
        tensors.append({0: np.int32(array.shape), 1: np.uint8(2 * (array.dtype == np.int32)), 2: i, 3: f"c{i}"})
    tensors += [{0: np.int32([1]), 3: f"r{i}"} for i in range(len(operators))]
    steps = [{0: i, 1: np.int32(row[1]), 2: np.int32([count + i]), **row[2]} for i, row in enumerate(operators)]
    subgraph = {0: tensors, 1: np.int32([0]), 2: np.int32([len(tensors) - 1]), 3: steps}
    codes = [{0: np.uint8(row[0]), 3: row[0]} for row in operators]
    buffers = [{}, *({0: np.frombuffer(array.tobytes(), np.uint8)} for array in constants)]
    builder = flatbuffers.Builder()
    builder.Finish(flat(builder, {0: 3, 1: codes, 2: [subgraph], 4: buffers}), b"TFL3")
    return "tflite", bytes(builder.Output())


def tflite_fill(*sizes):
    add, total, fill = 0, 74, 94
    constants = [np.int32(sizes), np.array(X[0]), np.int32(range(len(sizes)))]
    return tflite(constants, (fill, [1, 2], {}), (total, [4, 3], {}), (add, [0, 5], {}))


def tflite_recursion():
    """The main subgraph is its own loop's condition and body."""
    while_code, while_options = 119, np.uint8(93)
    return tflite([], (while_code, [0], {3: while_options, 4: {}}))


# ---- IR text


def ir(*lines, before=""):
    return (
        "ir",
        f"{before}export function @main(%x: f32[1]) -> f32[1] {{\n{chr(10).join(lines)}\nreturn %y\n}}\n".encode(),
    )


def ir_sum(*lines):
    return ir(*lines, "%sum: f32[] = reduce [add, (0, 1)] %big", "%one: f32[1] = reshape %sum", "%y = add %x, %one")


def ir_rounds(body, trips, result="%y"):
    lines = [
        f"{result}_trips: i64[] = const {trips}",
        f"{result}_all: (f32[1]) = loop [@{body}, 1, 0, 0] {result}_trips, %x",
    ]
    return "\n".join([*lines, f"{result} = field [0] {result}_all"])


def ir_body(name, *lines):
    return f"function @{name}(%i: i64[], %x: f32[1]) -> f32[1] {{\n{chr(10).join(lines)}\nreturn %y\n}}\n"


def ir_tree(depth, callee=lambda i: i + 1):
    def body(i):
        return ir_body(f"f{i}", *(ir_rounds(f"f{callee(i)}", 1, name) for name in ("%a", "%b")), "%y = add %a, %b")

    return ir(ir_rounds("f0", 1), before="".join(map(body, range(depth))) + ir_body(f"f{depth}", "%y = neg %x"))


# ---- Data


def npy(shape, elements=b""):
    header = f"{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}}}".encode()
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header + elements


def npz(contents, declared_size=None, copies=1):
    """An archive whose directory may overstate its member's size, or list that member many times."""
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("x.npy", contents)
        archive.filelist[0].file_size = declared_size or len(contents)
        archive.filelist *= copies
    return "npz", stream.getvalue()
