#!/usr/bin/env python3
"""Writes docs/op-reference.md from src/ir/generic.ops. With --check, only says whether the page is current."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs" / "op-reference.md"
INTERNAL = {"parameter", "stack_address", "linked_address", "jump_table", "pair", "low_word", "high_word", "pullback"}
INTRODUCTION = """# The ops of the IR

These are the ops of [IR text](ir.md). `scripts/op_reference.py` writes this page from `src/ir/generic.ops`.

A form reads `name[attributes](operands) -> result`. `T` and `U` are types from the sets after `for`, where a set of
elements such as `int` has every shape unless `scalar`, `vector` or `tensor` narrows it. `mask(T)` is what comparing two
`T` gives. A meaning is an [expression](rules.md#expressions) for one lane or element of the result.
"""


def repeat(match: re.Match[str]) -> str:
    """The rows of an `each`. The comment before it goes to all."""
    rows = []
    for group in re.findall(r"\(((?:`[^`]*`|[^()`])*)\)", match["groups"]):
        row = re.sub(r"^    ", "", match["body"], flags=re.MULTILINE)
        for name, word in zip(match["names"].split(), re.findall(r"`[^`]*`|\S+", group), strict=True):
            row = row.replace(f"${{{name}}}", word.strip("`")).replace(f"${name}", word.strip("`"))
        rows.append(match["comment"] + row)
    return "\n".join(rows)


def code(text: str) -> str:
    return "`" + text.replace("|", "\\|") + "`"


def describe(row: str, comment: str) -> str:
    flags = r"(?:\s+(?:commutative|elementwise|view|reads|writes|terminator|prelude|unique)\b)*"
    parts = re.fullmatch(rf"op (.*?)(?: where (.*?))?{flags}(?: means (.*))?", " ".join(row.split()))
    assert parts, row
    form, condition, meaning = parts.groups()
    notes = [f"{code(meaning)}." if meaning else "", comment, f"Needs {code(condition)}." if condition else ""]
    if re.search(r"\bprelude\b", row):
        notes.append("As the [prelude](prelude.md) computes it.")
    return f"| {code(form)} | {' '.join(filter(None, notes))} |"


def lines(table: str) -> Iterator[str]:
    each = r"^(?P<comment>(?:#[^\n]*\n)*)each (?P<names>[^\n]*?) in (?P<groups>[^{]*)\{\n(?P<body>.*?)^\}\n"
    table = re.sub(each, repeat, table, flags=re.MULTILINE | re.DOTALL)
    for section in table.split("\n# ---- ")[1:]:
        heading, _, body = section.partition("\n\n")
        title, _, preface = heading.replace("\n#", "").partition(". ")
        yield from ("", f"## {title}", "", *((preface, "") if preface else ()), "| Form | Meaning |", "| --- | --- |")
        helpers = []
        for comment, statement in re.findall(r"^((?:#.*\n)*)((?:op|function) .*(?:\n    .*)*)", body, re.MULTILINE):
            if statement.startswith("function"):
                helpers += [*comment.splitlines(), statement]
            elif re.split(r"[ (\[]", statement)[1] not in INTERNAL:
                yield describe(statement, " ".join(comment.replace("#", " ").split()))
        if helpers:
            yield from ("", "```", *helpers, "```")


def main() -> int:
    page = INTRODUCTION + "\n".join(lines((ROOT / "src" / "ir" / "generic.ops").read_text())) + "\n"
    if "--check" not in sys.argv:
        PAGE.write_text(page)
    elif PAGE.read_text() != page:
        print("docs/op-reference.md differs from src/ir/generic.ops: run scripts/op_reference.py", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
