"""Checks what Ingot assumes of each supported op against TensorFlow's registry: the names of its outputs, and the
defaults of its attributes. It also runs each case of operators.py with those defaults stripped from the graph."""

import importlib
import re
import sys

from operators import CACHE, ROOT, areas, check, exported, supported_ops
from tensorflow.core.protobuf.meta_graph_pb2 import MetaGraphDef
from tensorflow.python.framework import meta_graph, op_def_registry

SOURCES = ROOT / "src" / "import" / "tensorflow"
RAISED = {"Switch", "RefSwitch", "_SwitchN", "Merge", "RefMerge"}


def wrong_outputs():
    """A row may leave out the last outputs, which are then refused."""
    table = (SOURCES / "operators.c").read_text().split("named_outputs[] = {")[1].split("};")[0]
    rows = {op: names.split() for ops, names in re.findall(r'"(.*?)",\s*"(.*?)"', table) for op in ops.split()}
    for op in sorted(supported_ops() | RAISED | set(rows)):
        outputs = definition.output_arg if (definition := op_def_registry.get(op)) else []
        names = [output.name for output in outputs]
        has_early_list = any(output.number_attr or output.type_list_attr for output in outputs[:-1])
        agrees = all(a == b for a, b in zip(rows[op], names, strict=False)) if op in rows else len(names) < 2
        if has_early_list or not agrees:
            yield f"{op} has the outputs {names}"


def assumed_defaults(source):
    """By attribute, those that are written out as constants. A choice's is its first."""
    found = {}
    for name, value in re.findall(r'tf_(?:integer|real)\(step, "(\w+)", (-?[\d.e-]+|true|false)\)', source):
        found.setdefault(name, []).append(float({"true": 1, "false": 0}.get(value, value)))
    for name, value in re.findall(r'tf_(?:type|element)\(step, "(\w+)", TF_(?!UNKNOWN)(\w+)\)', source):
        found.setdefault(name, []).append(f"DT_{value}")
    for name, value in re.findall(r'tf_choice\(step, "(\w+)",\s*\(const char \*const\[\]\)\{"(\w+)"', source):
        found.setdefault(name, []).append(value)
    return found


def wrong_defaults():
    for path in sorted(SOURCES.glob("*.c")):
        assumed = assumed_defaults(path.read_text())
        for definition in filter(None, map(op_def_registry.get, sorted(supported_ops([path])))):
            for attribute in definition.attr:
                if attribute.name not in assumed or not attribute.HasField("default_value"):
                    continue
                text = str(attribute.default_value).split()[-1].strip('"')
                value = text if text[0].isupper() else float({"true": 1, "false": 0}.get(text, text))
                if value not in assumed[attribute.name]:
                    yield f"{definition.name}'s {attribute.name} is {value}, not {assumed[attribute.name]}"


def wrong_when_stripped():
    for area in (importlib.import_module(f"cases_{name}") for name in areas()):
        for title, case in area.CASES.items():
            if "tensorflow" in case.skip:
                continue
            folder, meta = exported({title: case}, area, "tensorflow", CACHE), MetaGraphDef()
            meta.graph_def.ParseFromString((folder / "model.pb").read_bytes())
            meta_graph.strip_graph_default_valued_attrs(meta)
            (folder / "stripped.pb").write_bytes(meta.graph_def.SerializeToString())
            if problem := check(folder / "stripped.pb", []):
                yield f"{title}: {problem}"


def main():
    problems = [*wrong_outputs(), *wrong_defaults(), *wrong_when_stripped()]
    print("\n".join(problems) or "all agree")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
