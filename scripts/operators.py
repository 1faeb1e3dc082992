#!/usr/bin/env python3
"""Writes the docs' tables of operators from the importers' own. With --check, only says whether they are current."""

import re
import sys
from itertools import groupby
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
IMPORTER = ROOT / "src" / "import" / "onnx"


def supported() -> str:
    source = (IMPORTER / "operators.c").read_text()
    (newest,) = re.findall(r"NEWEST = (\d+)", source)
    rows = re.findall(r'^    \{"([\w.]+)", (\d+), (\w+),', source, re.MULTILINE)
    return "".join(f"| {name} | {first} to {last.replace('NEWEST', newest)} |\n" for name, first, last in rows)


def refused() -> str:
    rows = re.findall(r'\{"([^"]+)",\s*"([^"]+)"\}', (IMPORTER / "obstacles.c").read_text())
    return "".join(f"| {cause.capitalize()} | {', '.join(names.split())} |\n" for cause, names in rows)


def builtins() -> str:
    sources = "".join(path.read_text() for path in IMPORTER.parent.glob("t*/*.c"))
    lowered = set(re.findall(r'^    \{"([\w.]+)", \w+,', sources, re.MULTILINE))
    rows = re.findall(r'\] = \{"(\w+)",\s+"([\w.]+)"', (IMPORTER.parent / "tflite" / "builtins.c").read_text())
    return f"| {', '.join(sorted(name for name, op in rows if op in lowered))} |\n"


def tensorflow() -> str:
    """A row for each initial."""
    sources = "".join(path.read_text() for path in (IMPORTER.parent / "tensorflow").glob("*.c"))
    tables = "".join(re.findall(r"TfOperator \w+\[\] = \{.*?\};", sources, re.DOTALL))
    names = sorted(set(re.findall(r'\{\s*"([A-Z][a-zA-Z]\w*)"', tables)))
    return "".join(f"| {first} | {', '.join(group)} |\n" for first, group in groupby(names, lambda name: name[0]))


TABLES = [
    ("docs/operators.md", "| | Ops |", tensorflow),
    ("docs/operators.md", "| Operator | Opsets |", supported),
    ("docs/operators.md", "| Cause | Operators |", refused),
    ("docs/tensorflow.md", "| Builtins |", builtins),
]


def main() -> int:
    for name, heading, rows in TABLES:
        current = (ROOT / name).read_text()
        start = f"{heading}\n|{' --- |' * (heading.count('|') - 1)}\n"
        before, after = current.split(start)
        page = before + start + rows() + re.sub(r"\A(\|.*\n)*", "", after)
        if "--check" not in sys.argv:
            (ROOT / name).write_text(page)
        elif page != current:
            print(f"{name} is out of date: run scripts/operators.py", file=sys.stderr)
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
