"""SavedModels that are written here, whole or malformed. test_saved_model.py has those that TensorFlow wrote."""

import random
import struct
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pytest
from graph_text import constant, node
from support import assert_close, ingot, run_model, unpack

INDEX = "variables/variables.index"
DATA = "variables/variables.data-00000-of-00001"
MAGIC = struct.pack("<Q", 0xDB4775248B80FB57)
WEIGHTS = {"v": b"abcd", "w": b"efgh"}


def checksum(data: bytes) -> bytes:
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    crc ^= 0xFFFFFFFF
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32)


def varint(number: int) -> bytes:
    number %= 2**64
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def take_varint(stream: Iterator[int]) -> int:
    byte = next(stream)
    return byte if byte < 128 else byte - 128 + (take_varint(stream) << 7)


def field(number: int, value: int | bytes) -> bytes:
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def snappy(data: bytes) -> bytes:
    """Takes the three kinds of copy in turn, and writes literals' lengths in both ways."""
    packed, position, copies = varint(len(data)), 0, 0
    while position < len(data):
        start = data.rfind(data[position : position + 4], 0, position + 3) if position + 4 <= len(data) else -1
        if start < 0:
            packed += (b"\0" if position % 2 else b"\xf4\0\0") + data[position : position + 1]
            position += 1
            continue
        distance = position - start
        near = bytes([1 | distance >> 8 << 5, distance & 255])
        packed += [near, struct.pack("<BH", 14, distance), struct.pack("<BI", 15, distance)][copies % 3]
        position, copies = position + 4, copies + 1
    return packed


def block(entries: dict[str, bytes]) -> bytes:
    rows = (b"\0" + varint(len(key)) + varint(len(value)) + key.encode() + value for key, value in entries.items())
    return b"".join(rows) + struct.pack("<II", 0, 1)


def table(entries: bytes, compression: int = 0) -> bytes:
    """Of one block, which is already compressed in that way."""
    index = block({"~": varint(0) + varint(len(entries))})
    index = snappy(index) if compression else index
    blocks = [contents + bytes([compression]) for contents in (entries, index)]
    footer = bytes(2) + varint(len(entries) + 5) + varint(len(index))
    return b"".join(contents + checksum(contents) for contents in blocks) + footer.ljust(40, b"\0") + MAGIC


def save(
    folder: Path, weights: dict[str, bytes], graph: str = "", main_op: str = "", shards: int = 1, **faults: int
) -> Path:
    """Each weight is a variable of uint8, and `NAME/read` its value. `faults` overrule what the index says of each."""
    entries, offset = {"": field(1, shards)}, 0
    graph += constant("keys", list(weights)) + constant("slices", [""] * len(weights)) + constant("file", "")
    graph += node("load", "RestoreV2", "file", "keys", "slices")
    graph += node("restore", "NoOp", *(f"^{name}/restore" for name in weights))
    for i, (name, data) in enumerate(weights.items()):
        facts = {"dtype": 4, "length": len(data), "shard": 0, "offset": offset, "size": len(data)} | faults
        values = [facts["dtype"], field(2, field(1, facts["length"])), facts["shard"], facts["offset"], facts["size"]]
        entries[name] = b"".join(field(*item) for item in enumerate(values, 1)) + bytes([6 << 3 | 5]) + checksum(data)
        offset += len(data)
        graph += node(name, "VarHandleOp", dtype="type: DT_UINT8") + node(f"{name}/read", "ReadVariableOp", name)
        graph += node(f"{name}/restore", "AssignVariableOp", name, f"load:{i}")
    (folder / "variables").mkdir(parents=True)
    (folder / INDEX).write_bytes(table(block(entries)))
    (folder / DATA).write_bytes(b"".join(weights.values()))
    (folder / "saved_model.pbtxt").write_text(f"""saved_model_schema_version: 1 meta_graphs {{ graph_def {{ {graph} }}
        saver_def {{ restore_op_name: "restore" }}
        collection_def {{ key: "saved_model_main_op" value {{ node_list {{ value: "{main_op}" }} }} }} }}""")
    return folder


def read(model: Path, name: str) -> bytes:
    return run_model(model, {}, "--output", f"{name}/read")[f"{name}/read"].tobytes()


def refusal(model: Path, output: str = "w/read") -> str:
    cause, remedy = ingot("run", model, "--output", output, status=1).stderr.split("\n", 1)
    assert "saved_model.pbtxt" in cause and remedy.strip()
    return cause


def flip(path: Path, position: int) -> None:
    contents = bytearray(path.read_bytes())
    contents[position] ^= 1
    path.write_bytes(contents)


def test_checksums_of_every_length(tmp_path: Path) -> None:
    """Ingot changes its method at 1,672 bytes, and then goes in steps of 8,192."""
    sizes = [1, 3, 1671, 1672, 1673, 1679, 1680, 9863, 9864, 9872, 20_001]
    weights = {f"w{size:05}": random.Random(size).randbytes(size) for size in sizes}
    outputs = run_model(save(tmp_path, weights), {}, *(f"--output={name}/read" for name in weights))
    assert [output.tobytes() for output in outputs.values()] == list(weights.values())


@pytest.mark.parametrize("position", [4, 5000, -1000, -1])
def test_a_damaged_variable_matters_only_if_it_is_used(tmp_path: Path, position: int) -> None:
    flip(save(tmp_path, {"v": b"abcd", "w": bytes(10_003)}) / DATA, position)
    assert f"'w' of the checkpoint 'variables/variables' does not match its checksum: '{DATA}'" in refusal(tmp_path)
    assert read(tmp_path, "v") == b"abcd"


def test_each_slice_has_its_checksum(tmp_path: Path) -> None:
    model = unpack("tensorflow/saved_models.tar.xz", tmp_path) / "session"
    for position in (0, -1):
        flip(model / DATA, position)
        assert "does not match its checksum" in ingot("opt", model, status=1).stderr
        flip(model / DATA, position)


@pytest.mark.parametrize("position", [10, -60])
def test_a_damaged_index(tmp_path: Path, position: int) -> None:
    flip(save(tmp_path, WEIGHTS) / INDEX, position)
    cause = refusal(tmp_path)
    assert INDEX in cause and "a block does not match its checksum" in cause


@pytest.mark.parametrize(
    ("faults", "cause"),
    [
        ({"offset": 5}, "lies past the end"),
        ({"offset": 2**63 - 1}, "lies past the end"),
        ({"offset": -4}, "lies past the end"),
        ({"offset": 1}, "does not match its checksum"),
        ({"size": 3}, "a size that does not fit its shape"),
        ({"length": -1}, "an impossible shape"),
        ({"length": 2**62}, "an impossible shape"),
        ({"length": 2**40, "size": 2**40}, "lies past the end"),
        ({"dtype": 6}, "is uint8, but the checkpoint holds int8"),
        ({"shard": 1}, "data-00001-of-00001' cannot be read"),
        ({"shard": -1}, "data--0001-of-00001' cannot be read"),
        ({"shards": 2}, "data-00000-of-00002' cannot be read"),
    ],
)
def test_an_index_that_is_wrong(tmp_path: Path, faults: dict[str, int], cause: str) -> None:
    assert cause in refusal(save(tmp_path, WEIGHTS, **faults))


@pytest.mark.parametrize("name", [INDEX, DATA, "variables"])
def test_no_link_leads_out_of_the_folder(tmp_path: Path, name: str) -> None:
    model = save(tmp_path / "model", WEIGHTS)
    (model / name).symlink_to((model / name).rename(tmp_path / "elsewhere"))
    assert "leaves the model's folder" in refusal(model)


def call(name: str, function: str, *inputs: str) -> str:
    return node(name, "StatefulPartitionedCall", *inputs, f=f'func {{ name: "{function}" }}')


def library(**bodies: str) -> str:
    """Each function takes a variable `v`, and runs its node `last`."""
    return "".join(
        f"""library {{ function {{ signature {{ name: "{name}" input_arg {{ name: "v" type: DT_RESOURCE }} }}
            {body.replace("node {", "node_def {")} control_ret {{ key: "last" value: "last" }} }} }}"""
        for name, body in bodies.items()
    )


@pytest.mark.parametrize("main_op", ["", "call"])
def test_functions_that_call_each_other(tmp_path: Path, main_op: str) -> None:
    graph = library(f=call("last", "g", "v"), g=call("last", "f", "v"))
    graph += call("call", "f", "w") + node("y", "ReadVariableOp", "w", "^call")
    assert "'f' calls itself" in refusal(save(tmp_path, WEIGHTS, graph, main_op), "w/read" if main_op else "y")


def test_a_main_op_that_is_missing(tmp_path: Path) -> None:
    assert "'start', which its graph lacks" in refusal(save(tmp_path, WEIGHTS, main_op="start"))


def test_a_main_op_copies_a_variable_only_if_that_is_sound(tmp_path: Path) -> None:
    save(tmp_path, WEIGHTS, node("start", "AssignVariableOp", "w", "v/read"), "start")
    assert read(tmp_path, "w") == b"abcd"
    flip(tmp_path / DATA, 0)
    assert "does not match its checksum" in refusal(tmp_path)


@pytest.mark.parametrize("op", ["ResourceScatterUpdate", "If"])
def test_a_main_op_writes_in_other_ways(tmp_path: Path, op: str) -> None:
    def write(name: str, variable: str, output: str) -> str:
        nodes = constant("at", 1) + node("new", "Cast", f"at{output}", DstT="type: DT_UINT8")
        return nodes + node(name, "ResourceScatterUpdate", variable, f"at{output}", f"new{output}")

    branches = dict.fromkeys(["then_branch", "else_branch"], 'func { name: "f" }')
    guarded = (
        library(f=write("last", "v", ":output:0")) + constant("yes", 1) + node("start", op, "yes", "w", **branches)
    )
    assert read(save(tmp_path, WEIGHTS, guarded if op == "If" else write("start", "w", ""), "start"), "w") == b"e\1gh"


@pytest.mark.parametrize(
    "graph",
    [
        node("value", "Mine") + node("start", "AssignVariableOp", "w", "value"),
        node("start", "AssignMine", "w"),
        library(f=node("value", "Mine") + node("last", "AssignVariableOp", "v", "value:y:0")) + call("start", "f", "w"),
    ],
    ids=["value", "assignment", "call"],
)
def test_a_variable_that_a_refused_main_op_writes_has_no_value(tmp_path: Path, graph: str) -> None:
    assert "'w' has no value, and an initializer is refused" in refusal(save(tmp_path, WEIGHTS, graph, "start"))
    assert read(tmp_path, "v") == b"abcd"


def test_a_variable_that_a_refused_main_op_only_reads_keeps_its_value(tmp_path: Path) -> None:
    save(tmp_path, WEIGHTS, library(f=node("last", "Mine", "v")) + call("start", "f", "w"), "start")
    assert read(tmp_path, "w") == b"efgh"


def entries_of(index: Path) -> bytes:
    """Of an index that TensorFlow wrote in one block."""
    contents = index.read_bytes()
    return contents[: take_varint(iter(contents[-48:])) - 5]


def test_a_compressed_index(tmp_path: Path) -> None:
    model = unpack("tensorflow/saved_models.tar.xz", tmp_path) / "sharded"
    (model / INDEX).write_bytes(table(snappy(entries_of(model / INDEX)), 1))
    inputs, expected = (dict(np.load(tmp_path / f"mix_{part}.npz")) for part in ("inputs", "expected"))
    assert_close(run_model(model, inputs), expected)


@pytest.mark.parametrize(("compression", "pack"), [(0, bytes), (1, snappy)])
def test_no_change_behind_a_checksum_crashes(tmp_path: Path, compression: int, pack: Callable[[bytes], bytes]) -> None:
    model = unpack("tensorflow/saved_models.tar.xz", tmp_path) / "sharded"
    whole, choices = pack(entries_of(model / INDEX)), random.Random(0)
    for position in choices.sample(range(len(whole)), 60):
        (model / INDEX).write_bytes(table(whole[:position] + choices.randbytes(1) + whole[position + 1 :], compression))
        ingot("info", model, status=None)
