#!/usr/bin/env python3
"""Writes the tables of docs/operators.md from the importer's own. With --check, only says whether they are current."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs" / "operators.md"
IMPORTER = ROOT / "src" / "import" / "onnx"


def supported() -> str:
    source = (IMPORTER / "operators.c").read_text()
    (newest,) = re.findall(r"NEWEST = (\d+)", source)
    rows = re.findall(r'^    \{"([\w.]+)", (\d+), (\w+),', source, re.MULTILINE)
    return "".join(f"| {name} | {first} to {last.replace('NEWEST', newest)} |\n" for name, first, last in rows)


def refused() -> str:
    rows = re.findall(r'\{"([^"]+)",\s*"([^"]+)"\}', (IMPORTER / "obstacles.c").read_text())
    return "".join(f"| {cause.capitalize()} | {', '.join(names.split())} |\n" for cause, names in rows)


def main() -> int:
    page = current = PAGE.read_text()
    for heading, rows in (("| Operator | Opsets |", supported()), ("| Cause | Operators |", refused())):
        start = f"{heading}\n| --- | --- |\n"
        before, after = page.split(start)
        page = before + start + rows + re.sub(r"\A(\|.*\n)*", "", after)
    if "--check" not in sys.argv:
        PAGE.write_text(page)
    elif page != current:
        print("docs/operators.md is out of date: run scripts/operators.py", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
