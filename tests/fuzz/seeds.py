"""Writes small seeds to FOLDER/TARGET, from the fixtures, the lit tests and the onnx package's node tests.

Each text form also gets a dictionary, FOLDER/TARGET.dict, of the words in the sources of its reader.
"""

import hashlib
import io
import re
import sys
import tarfile
from pathlib import Path

import numpy as np
import onnx

ROOT = Path(__file__).resolve().parents[2]
FIXTURES = {}
for archive in sorted(ROOT.glob("tests/fixtures/*/*.tar.xz")):
    with tarfile.open(archive) as tar:
        FIXTURES |= {f"{archive.name}/{item.name}": tar.extractfile(item).read() for item in tar if item.isfile()}
NODE_TESTS = sorted((Path(onnx.__file__).parent / "backend/test/data/node").iterdir())


def fixtures(pattern):
    return [contents for name, contents in FIXTURES.items() if re.search(pattern, name)]


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, contents):
    return varint(number << 3 | 2) + varint(len(contents)) + contents


def take_varint(stream):
    byte = stream.read(1)[0]
    return byte if byte < 128 else byte & 127 | take_varint(stream) << 7


def fields(message, number):
    """The contents of a message's fields of that number, which are strings or messages."""
    stream, found = io.BytesIO(message), []
    while stream.tell() < len(message):
        tag = take_varint(stream)
        size = {1: 8, 5: 4}.get(tag & 7) or take_varint(stream)
        contents = stream.read(size if tag & 7 else 0)
        if tag >> 3 == number:
            found.append(contents)
    return found


def closure(name, uses):
    found = [name]
    for user in found:
        found += [used for used in dict.fromkeys(uses[user]) if used in uses and used not in found]
    return set(found)


def pieces(items, uses):
    """For each item that nothing uses, the items that it needs."""
    used = {name for user, names in uses.items() for name in names if name != user}
    for needed in (closure(name, uses) for name in items if name not in used):
        yield [item for name, item in items.items() if name in needed]


def onnx_models():
    for folder in NODE_TESTS:
        if "expanded" in folder.name:
            continue
        model = onnx.load(folder / "model.onnx")
        # Small inputs after the first tend to decide shapes, and are refused unless they are constant.
        for index, port in list(enumerate(model.graph.input))[:0:-1]:
            file = folder / f"test_data_set_0/input_{index}.pb"
            if port.type.HasField("tensor_type") and file.stat().st_size < 100:
                model.graph.initializer.append(onnx.load_tensor(file))
                del model.graph.input[index]
        yield model.SerializeToString()


def graphdefs():
    for graph in fixtures(r"(?<!saved_model)\.pb$"):
        nodes = {fields(node, 1)[0]: node for node in fields(graph, 1)}
        functions = {fields(fields(item, 1)[0], 1)[0]: item for part in fields(graph, 2) for item in fields(part, 1)}
        items = {name: field(1, node) for name, node in nodes.items()}
        items |= {name: field(2, field(1, function)) for name, function in functions.items()}
        uses = {name: [other for other in functions if other in item] for name, item in items.items()}
        for name, node in nodes.items():
            uses[name] += [edge.lstrip(b"^").split(b":")[0] for edge in fields(node, 3)]
        versions = b"".join(field(4, item) for item in fields(graph, 4))
        yield from (b"".join(piece) + versions for piece in pieces(items, uses))
    yield from fixtures(r"\.meta$")


def text_graphs():
    yield from fixtures(r"functions\.pbtxt$")
    for text in fixtures(r"\.pbtxt$"):
        found = re.findall(rb'^(( *)node \{\s*name: "(.*?)".*?^\2\})', text, re.MULTILINE | re.DOTALL)
        nodes = {name: re.sub(rb"\n +", b"\n", node) for node, _, name in found}
        uses = {name: re.findall(rb'input: "\^?([^":]*)', node) for name, node in nodes.items()}
        yield from (b"\n".join(piece) for piece in pieces(nodes, uses))


def without_comments(pattern, mark):
    return [re.sub(rb"(?m)^\s*%s.*\n" % mark, b"", path.read_bytes()) for path in sorted(ROOT.glob(pattern))]


def ir_texts():
    for text in without_comments("tests/**/*.ir", b"#"):
        found = re.findall(rb"^(\w[^\n]*?([@$][\w.]+)(?:[^\n]*\{\n.*?^\}|[^\n]*))", text, re.MULTILINE | re.DOTALL)
        items = {name: item for item, name in found}
        uses = {name: re.findall(rb"[@$][\w.]+", item) for name, item in items.items()}
        for piece in pieces(items, uses):
            # Only what is exported is compiled.
            piece[-1] = re.sub(rb"^function", b"export function", piece[-1])
            yield b"\n".join([b"version 1", *piece, b""])


def folders(with_model):
    """In the form that targets.c unpacks."""
    for name, model in FIXTURES.items():
        folder, found, suffix = name.partition("saved_model.pb")
        if not found or (with_model and suffix):
            continue
        files = {key.removeprefix(folder): file for key, file in FIXTURES.items() if key.startswith(folder + "var")}
        packed = b"".join(field(2, field(1, key.encode()) + field(2, file)) for key, file in files.items())
        keys = re.findall(rb'string_val: "(.+)"' if suffix else rb"[a-z][\w/.]+/VARIABLE_VALUE", model)
        yield packed + (field(1, model) if with_model else b"".join(field(3, key) for key in sorted(set(keys))))


def saved(save, *arrays, **options):
    stream = io.BytesIO()
    save(stream, *arrays, **options)
    return stream.getvalue()


ARRAYS = [np.ones(shape, kind, order) for shape in [(), (0,), (2, 3)] for kind in ["?", ">i2", "<f4"] for order in "CF"]
SEEDS = {
    "onnx": onnx_models,
    "tflite": lambda: fixtures(r"\.tflite$") + [path.read_bytes() for path in ROOT.glob("tests/**/*.tflite")],
    "graphdef": graphdefs,
    "ir": ir_texts,
    "mlir": lambda: without_comments("tests/lit/**/*.mlir", b"//"),
    "saved-model": lambda: folders(with_model=True),
    "protobuf-text": text_graphs,
    "protobuf": lambda: [(folder / "test_data_set_0/output_0.pb").read_bytes() for folder in NODE_TESTS[::5]],
    "checkpoint": lambda: folders(with_model=False),
    "npy": lambda: [saved(np.lib.format.write_array, x, version=(major, 0)) for x in ARRAYS for major in (1, 2, 3)],
    "npz": lambda: [saved(save, x, ARRAYS[-1]) for x in ARRAYS for save in (np.savez, np.savez_compressed)],
}
READERS = {
    "ir": ["src/ir/generic.ops", "src/ir/pars*.c"],
    "mlir": ["src/import/mlir/*.c"],
    "protobuf-text": ["src/import/protobuf_text.c", "src/import/tensorflow/graphdef_text.c"],
    "npy": ["src/cli/npy.c"],
}


def main(folder):
    for target, seeds in SEEDS.items():
        (folder / target).mkdir(parents=True, exist_ok=True)
        for seed in seeds():
            if len(seed) < 32768:
                (folder / target / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
    for target, patterns in READERS.items():
        text = "".join(path.read_text() for pattern in patterns for path in ROOT.glob(pattern))
        words = re.findall(r'"([^\s"\\%]{1,32})"', text) + re.findall(r"(?m)^(?:op +)?([a-z_]+)\b", text)
        (folder / f"{target}.dict").write_text("".join(f'"{word}"\n' for word in sorted(set(words))))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
