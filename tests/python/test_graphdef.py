"""GraphDefs: those that tests/tensorflow/graphdefs.py wrote, and text that is written here."""

import json
import random
import zipfile

import numpy as np
import pytest
from graph_text import dimensions, node, placeholder
from support import assert_close, ingot, run_model, sample, unpack

X = np.float32([[1, -2, 3], [0.5, 4, -1]])


@pytest.fixture(scope="module")
def graphs(tmp_path_factory):
    return unpack("tensorflow/graphdefs.tar.xz", tmp_path_factory.mktemp("graphs"))


@pytest.fixture
def text(tmp_path):
    def write(contents):
        path = tmp_path / "graph.pbtxt"
        path.write_bytes(contents.encode())
        return path

    return write


def constant(name, dtype, sizes, values):
    return node(name, "Const", value=f"tensor {{ dtype: DT_{dtype} tensor_shape {{ {dimensions(sizes)} }} {values} }}")


def info(model, *flags):
    return json.loads(ingot("info", model, "--json", *flags).stdout)


def names(ports):
    return [port["name"] for port in ports]


def refusal(model, *flags):
    cause, remedy = ingot("run", model, *flags, status=1).stderr.split("\n", 1)
    assert remedy.strip()
    return cause


@pytest.mark.parametrize("size", [0, 2, 5])
@pytest.mark.parametrize(
    ("model", "answers"),
    [("branches.pb", "branches"), ("shared.pb", "branches"), ("loops.pb", "loops"), ("lowered.pb", "lowered")]
    + [(f"functions.{suffix}", "functions") for suffix in ("pb", "pbtxt", "meta")],
)
def test_graphs_agree_with_tensorflow(graphs, model, answers, size):
    inputs, expected = (dict(np.load(graphs / f"{name}_{size}.npz")) for name in ("inputs", answers))
    flags = [word for name in expected for word in ("--output", name)]
    assert_close(run_model(graphs / model, inputs, *flags), expected)


def test_the_sinks_leave_out_the_loose_ends_of_loops(graphs):
    assert names(info(graphs / "loops.pb")["outputs"]) == [f"{name}:0" for name in np.load(graphs / "loops_0.npz")]


def test_a_branch_that_is_never_taken_needs_no_inputs_and_no_operators(graphs):
    survey = info(graphs / "branches.pb", "--output", "out/inference")
    assert names(survey["inputs"]) == ["x"]
    assert "RandomUniform" not in names(survey["ops"])


def test_a_default_predicate_can_be_an_input(graphs):
    inputs = {"x": X, "enabled": np.array(False)}
    outputs = run_model(graphs / "branches.pb", inputs, "--input", "enabled", "--output", "out/default")
    assert_close(outputs["out/default"], X - 5)


def test_a_graph_is_cut_at_a_loop(graphs):
    model = graphs / "loops.pb"
    after = run_model(model, {"while/Exit_1": X}, "--input", "while/Exit_1", "--output", "out/counted")
    assert_close(after["out/counted"], X)
    assert_close(run_model(model, {"x": X}, "--output", "while/Exit_1")["while/Exit_1"], X * np.float32(1.875))
    step = run_model(model, {"x": X, "while/mul": X * X}, "--input", "while/mul", "--output", "while/step")
    assert_close(step["while/step"], X * X + X)
    assert "inside a loop" in refusal(model, "--output", "while/step")


@pytest.mark.parametrize(
    ("dtype", "values", "expected"),
    [
        ("FLOAT", "float_val: [1.5e-3, -.5f, 2]", np.float32([1.5e-3, -0.5, 2])),
        ("FLOAT", "float_val: inf float_val: -Infinity, float_val: nan;", np.float32([np.inf, -np.inf, np.nan])),
        ("FLOAT", "float_val: 1 float_val: 2", np.float32([1, 2, 2])),
        ("FLOAT_REF", "", np.float32([0, 0, 0])),
        ("DOUBLE", "double_val: 0.1", np.float64([0.1] * 3)),
        ("HALF", "half_val: [15360, 0xc000, 0]", np.float16([1, -2, 0])),
        ("INT8", "int_val: [-128, 017, 0x7f]", np.int8([-128, 15, 127])),
        ("INT64", "int64_val: -9223372036854775808", np.int64([-(2**63)] * 3)),
        ("UINT64", "uint64_val: 18446744073709551615", np.uint64([2**64 - 1] * 3)),
        ("BOOL", "bool_val: [true, False, t]", np.array([True, False, True])),
        ("UINT8", r"""tensor_content: "\n\377" '\x41'""", np.uint8([10, 255, 65])),
        ("UINT8", r"tensor_content: '\u20ac'", np.uint8([0xE2, 0x82, 0xAC])),
    ],
)
def test_tensors_in_every_encoding(text, dtype, values, expected):
    assert_close(run_model(text(constant("c", dtype, [3], values)), {}, "--output", "c")["c"], expected)


def test_any_byte_but_zero_is_true(text):
    graph = placeholder(dtype="BOOL") + constant("c", "BOOL", [3], r"tensor_content: '\002\001\000'")
    outputs = run_model(text(graph + node("y", "LogicalAnd", "x", "c")), {"x": np.ones(3, bool)})
    assert outputs["y:0"].tolist() == [True, True, False]


def test_text_as_people_write_it(text):
    graph = """\ufeff# Negates.
        node: < op: "Neg" name: "y" input: ["x:0", "^x"] later { list: [{a: -1e+3}, {b: X}] [a.b/c.D] {} } >,
        node { name: "x" op: "Placeholder"  # An old producer's empty shape is unknown.
               attr [{key: "dtype", value: {type: 1}}, {key: "shape", value: {shape: {}}}] }
    """
    assert_close(run_model(text(graph.replace("\n", "\r\n")), {"x": X}), {"y:0": -X})


def test_a_newer_producers_empty_shape_is_a_scalar(text):
    graph = placeholder() + node("y", "Neg", "x") + "versions { producer: 22 }"
    assert info(text(graph))["inputs"][0]["shape"] == []


def test_a_function_takes_attributes_from_its_caller(text):
    library = """library { function {
        signature { name: 'Leak' input_arg { name: 'a' type_attr: 'T' } output_arg { name: 'b' type_attr: 'T' }
                    attr { name: 'T' } attr { name: 'slope' default_value { f: 0.5 } } }
        node_def { name: 'leak' op: 'LeakyRelu' input: 'a' attr { key: 'alpha' value { placeholder: 'slope' } } }
        ret { key: 'b' value: 'leak:activations:0' } } }"""
    calls = node("y", "Leak", "x", T="type: DT_FLOAT") + node("z", "Leak", "x", T="type: DT_FLOAT", slope="f: 0.25")
    outputs = run_model(text(placeholder() + calls + library), {"x": X})
    assert_close(outputs, {"y:0": np.maximum(X, X / 2), "z:0": np.maximum(X, X / 4)})


SWITCH = placeholder() + placeholder("p", "BOOL") + node("s", "Switch", "x", "p")


@pytest.mark.parametrize(
    ("graph", "cause"),
    [
        ("node {\n  name: 'x' op 'Neg' }", "line 2, column 16: expected ':' or '{'"),
        ("node {\r\n name: 'x\r\n}", "line 2, column 8: the string does not end"),
        ("node { name: 'x'", "but the file ends"),
        ("node { name: '\\q' }", "expected an escape"),
        ("node {" + "a {" * 200, "nest too deeply"),
        (constant("y", "FLOAT", [1], "float_val: 1.2.3"), "expected a number, not '1.2.3'"),
        (constant("y", "INT64", [1], "int64_val: 99999999999999999999"), "integer of 64 bits"),
        (
            constant("y", "FLOAT", [2], "tensor_content: 'abcd'"),
            "node 'y': a float32 tensor of shape [2] cannot hold 4",
        ),
        (constant("y", "FLOAT", [1], "float_val: [1, 2]"), "cannot hold 8"),
        (node("y", "Neg", "x"), "no node gives the tensor 'x'"),
        (placeholder("y") * 2, "two nodes have the name 'y'"),
        (node("y", "PartitionedCall", f="func { name: 'f' }"), "the library has no function 'f'"),
        (SWITCH + node("y", "Add", "s:0", "s:1"), "different branches"),
        (SWITCH + node("y", "Merge", "s:1", "x"), "not the branches"),
        (SWITCH + node("y", "Exit", "s"), "not a variable of a loop"),
        (SWITCH + node("y", "Merge", "s", "y"), "its own output"),
        (constant("p", "BOOL", [], "") + node("s", "Switch", "p", "p") + node("y", "Identity", "s:1"), "never taken"),
    ],
)
def test_a_broken_graph_is_refused(text, graph, cause):
    assert cause in refusal(text(graph), "--output", "y")


@pytest.mark.parametrize("seed", sample(range(2000), 40))
def test_a_damaged_graph_never_crashes(graphs, tmp_path, seed):
    choose = random.Random(seed)
    contents = bytearray((graphs / choose.choice(["branches.pb", "loops.pb", "functions.pbtxt"])).read_bytes())
    # One digit for another rewires the graph, where any byte would mostly break its encoding.
    digits = [at for at, byte in enumerate(contents) if byte in b"123"]
    for at in choose.sample(digits, 2):
        contents[at] = choose.choice(b"123") if seed % 4 else choose.randrange(256)
    (tmp_path / "graph").write_bytes(contents)
    ingot("info", tmp_path / "graph", status=None)


@pytest.mark.parametrize(
    ("member", "remedy"),
    [("model.weights.h5", 'load_model("{}", compile=False).export('), ("archive/data.pkl", "torch.onnx.export(")],
)
def test_a_frameworks_own_file_gets_the_line_that_exports_it(tmp_path, member, remedy):
    with zipfile.ZipFile(tmp_path / "model", "w") as archive:
        archive.writestr(member, "")
    assert remedy.format(tmp_path / "model") in ingot("info", tmp_path / "model", status=1).stderr


def test_the_first_top_k_has_its_count_as_an_attribute(text):
    graph = text(placeholder() + node("top", "TopK", "x", k="i: 2"))
    outputs = run_model(graph, {"x": X}, "--output", "top:0", "--output", "top:1")
    assert_close(outputs, {"top:0": np.float32([[3, 1], [4, 0.5]]), "top:1": np.int32([[2, 0], [1, 0]])})


def test_depth_moves_with_the_channels_first(text):
    """TensorFlow has no kernel for this on a CPU."""
    options = {"block_size": "i: 2", "data_format": "s: 'NCHW'"}
    graph = placeholder() + node("y", "SpaceToDepth", "x", **options) + node("z", "DepthToSpace", "y", **options)
    x = np.arange(72, dtype=np.float32).reshape(1, 3, 4, 6)
    y = x.reshape(1, 3, 2, 2, 3, 2).transpose(0, 3, 5, 1, 2, 4).reshape(1, 12, 2, 3)
    assert_close(run_model(text(graph), {"x": x}, "--output", "y", "--output", "z"), {"y": y, "z": x})


def test_a_partition_by_data_is_refused_as_a_tensor(text):
    parts = node("parts", "DynamicPartition", "x", "x", num_partitions="i: 2")
    graph = text(placeholder(dtype="INT32") + parts + node("y", "Neg", "parts"))
    assert (
        "size depends on data"
        in ingot("build", graph, "--shape", "x=3", "-o", graph.with_suffix(".o"), status=1).stderr
    )


@pytest.mark.parametrize(("index", "taken"), [(0, 0), (1, 1), (2, 2), (3, 2), (-1, 2)])
@pytest.mark.parametrize("is_known", [False, True])
def test_a_switch_of_many_ways(text, index, taken, is_known):
    graph = placeholder() + (constant("i", "INT32", [], f"int_val: {index}") if is_known else placeholder("i", "INT32"))
    graph += node("s", "_SwitchN", "x", "i", num_outs="i: 3") + node("a", "Neg", "s:0") + node("b", "Square", "s:1")
    graph += node("m", "Merge", "b", "s:2", "a")
    inputs = {"x": X} if is_known else {"x": X, "i": np.int32(index)}
    outputs = run_model(text(graph), inputs, "--output", "m:0", "--output", "m:1")
    assert_close(outputs, {"m:0": [-X, X * X, X][taken], "m:1": np.array([2, 0, 1][taken], np.int32)})


def test_a_reference_passes_through_a_switch(text):
    graph = node("x", "PlaceholderV2") + constant("yes", "BOOL", [], "bool_val: true") + node("v", "VariableV2")
    graph += node("s", "RefSwitch", "v", "yes") + node("r", "RefIdentity", "s:1") + node("set", "Assign", "r", "x")
    assert_close(run_model(text(graph + node("y", "Neg", "set")), {"x": X}, "--output", "y")["y"], -X)


def test_an_op_that_waits_for_an_assignment_sees_it_through_an_earlier_read(text):
    graph = placeholder() + node("v", "VariableV2") + node("first", "Assign", "v", "x")
    graph += node("read", "Identity", "v", "^first") + node("old", "Neg", "read")
    graph += (
        node("second", "Assign", "v", "old") + node("copy", "Identity", "read", "^second") + node("new", "Neg", "copy")
    )
    assert_close(run_model(text(graph), {"x": X}, "--output", "old", "--output", "new"), {"old": -X, "new": X})
