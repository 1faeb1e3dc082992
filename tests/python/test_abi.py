"""Seeded random signatures, called from C and into C.

For each one, C calls an exported IR function through the generated header. That stores every scalar and vector that it
was given for C to check, and passes the arguments on to a C function, which checks them too. The results go back the
same way. So each side of the convention meets the C compiler's own, and no two mistakes can cancel.
"""

import random
from dataclasses import dataclass

import pytest
from support import FULL
from toolchain import TOOLCHAINS

INTEGERS = {
    f"{sign}{bits}": f"{prefix}int{bits}_t" for sign, prefix in (("i", ""), ("u", "u")) for bits in (8, 16, 32, 64)
}
FLOATS = {"f32": "float", "f64": "double"}
SCALARS = INTEGERS | FLOATS | {"bool": "bool", "ptr": "void *"}


@dataclass(frozen=True)
class Type:
    ir: str
    c: str
    element: str = ""
    lanes: int = 1
    fields: tuple["Type", ...] = ()

    def leaves(self, path=()):
        """Each scalar or vector with the indices of the fields that lead to it."""
        if not self.fields:
            yield path, self
        for index, field in enumerate(self.fields):
            yield from field.leaves((*path, index))


def scalar(name):
    return Type(name, SCALARS[name], name)


def bits(element):
    return 64 if element == "ptr" else int(element[1:])


class Program:
    def __init__(self, seed, extends, refused_bits):
        self.refused_bits = refused_bits  # of a vector that cannot travel alone
        self.extends = extends  # whether the ABI has a caller extend a narrow integer that is named
        self.random = random.Random(seed)
        self.ir = ["version 1", "extern data @seen"]
        self.c = []
        self.structs = 0

    def vector(self):
        element = self.random.choice([*INTEGERS, *FLOATS, "f32"])
        lanes = max(self.random.choice([2, 4, 8, 8, 16, 16, 16, 32, 32, 64]) * 8 // bits(element), 2)
        return Type(f"{element}x{lanes}", f"ingot_{element}x{lanes}", element, lanes)

    def struct(self, fields):
        self.structs += 1
        self.ir.append(f"type $s{self.structs} = {{{', '.join(field.ir for field in fields)}}}")
        return Type(f"$s{self.structs}", f"abi_s{self.structs}", fields=tuple(fields))

    def type(self, floats, depth=0):
        roll = self.random.random()
        if roll < 0.3 / (1 + 2 * depth) and depth < 3:
            count = self.random.choice([1, 1, 2, 2, 2, 3, 3, 4, 5, 9])
            if self.random.random() < 0.3:
                return self.struct([self.type(0.8, depth + 1)] * count)
            return self.struct([self.type(floats, depth + 1) for _ in range(count)])
        if roll > 0.85:
            vector = self.vector()
            alone = not depth and vector.lanes * bits(vector.element) == self.refused_bits
            return self.struct([vector]) if alone else vector
        return scalar(self.random.choice(list(FLOATS if self.random.random() < floats else SCALARS)))

    def number(self, element):
        if element == "bool":
            return str(self.random.randrange(2))
        if element in FLOATS:
            return str(self.random.randrange(-(2**23), 2**23) / 64)
        return f"({SCALARS[element]}){self.random.getrandbits(bits(element)):#x}ULL"

    def define(self, name, type):
        def initializer(part):
            if part.fields:
                return "{" + ", ".join(map(initializer, part.fields)) + "}"
            numbers = ", ".join(self.number(part.element) for _ in range(part.lanes))
            return "{" + numbers + "}" if part.lanes > 1 else numbers

        self.c.append(f"static {type.c} {name} = {initializer(type)};")

    @staticmethod
    def member(name, path):
        return name + "".join(f".field{index}" for index in path)

    def same(self, got, name, type):
        return " ".join(f"SAME({self.member(got, path)}, {self.member(name, path)});" for path, _ in type.leaves())

    def record(self, value, name, type, checks):
        """IR that stores each leaf in the next row of `seen`."""
        for path, _ in type.leaves():
            row, leaf = len(checks), value
            for depth, index in enumerate(path):
                self.ir.append(f"    %leaf{row}.{depth} = field [{index}] {leaf}")
                leaf = f"%leaf{row}.{depth}"
            self.ir += [f"    %row{row} = add %seen, {64 * row}", f"    store %row{row}, {leaf}"]
            checks.append(f"SAME(seen[{row}], {self.member(name, path)});")

    def add_case(self, case):
        floats = self.random.choice([0, 0.3, 0.9])
        types = [self.type(floats) for _ in range(self.random.choice([0, 1, 2, 4, 7, 10, 14, 24]))]
        results = [self.type(floats) for _ in range(self.random.choice([0, 1, 1, 1, 1, 2, 3]))]
        fixed = self.random.randint(1, len(types)) if types and self.random.random() < 0.3 else None
        if fixed:
            types[fixed - 1] = scalar("i64")  # `va_start` needs a type that is not promoted
        result = Type(f"{{{', '.join(r.ir for r in results)}}}", f"ir{case}_result", fields=tuple(results))
        result = results[0] if len(results) == 1 else result if results else None
        names = [f"a{case}_{i}" for i in range(len(types))]
        for name, type in zip(names, types, strict=True):
            self.define(name, type)
        if result:
            self.define(f"r{case}", result)
        self.add_callee(case, types, names, fixed, result)
        checks = self.add_relay(case, types, names, fixed, results, result)
        call = f"ir{case}({', '.join(names)});"
        if result:
            call = f"{result.c} r = {call} {self.same('r', f'r{case}', result)}"
        self.c.append(f"static void case{case}(void) {{\n{call}\n" + "\n".join(checks) + "\n}")

    def add_callee(self, case, types, names, fixed, result):
        # A narrow parameter is declared as an int, to see that the caller has extended it.
        def promoted(type, unnamed=False):
            return "int" if (self.extends or unnamed) and type.ir in ("bool", "i8", "i16", "u8", "u16") else type.c

        parameters = [f"{promoted(type)} p{i}" for i, type in enumerate(types[:fixed])] + ["..."] * bool(fixed)
        self.c.append(f"{result.c if result else 'void'} c{case}({', '.join(parameters) or 'void'}) {{")
        if fixed:
            self.c.append(f"va_list rest; va_start(rest, p{fixed - 1});")
        for i, (name, type) in enumerate(zip(names, types, strict=True)):
            unnamed = bool(fixed) and i >= fixed
            passed = promoted(type, unnamed)
            if unnamed:
                passed = "double" if passed == "float" else passed
                self.c.append(f"{passed} p{i} = va_arg(rest, {passed});")
            self.c.append(self.same(f"p{i}", name, type) if passed == type.c else f"CHECK(p{i} == {name});")
        self.c.append(("va_end(rest); " if fixed else "") + f"calls++; return{f' r{case}' if result else ''};\n}}")

    def add_relay(self, case, types, names, fixed, results, result):
        returns = f" -> ({', '.join(type.ir for type in results)})" if results else ""
        declared = [type.ir for type in types[:fixed]] + ["..."] * bool(fixed)
        self.ir.append(f"extern function @c{case}({', '.join(declared)}){returns}")
        parameters = ", ".join(f"%p{i}: {type.ir}" for i, type in enumerate(types))
        self.ir += [f"export function @ir{case}({parameters}){returns} {{", "    %seen = address @seen"]
        self.ir.append(f"    %callee = address @c{case}")
        call = f"call @c{case}"
        if self.random.random() < 0.4:
            call = f"call_variadic [{fixed}] %callee" if fixed else "call_indirect %callee"
        call += f"({', '.join(f'%p{i}' for i in range(len(types)))})"
        self.ir.append(f"    %r: {result.ir} = {call}" if result else f"    {call}")
        checks = []
        for i, (name, type) in enumerate(zip(names, types, strict=True)):
            self.record(f"%p{i}", name, type, checks)
        if result:
            self.record("%r", f"r{case}", result, checks)
        values = ["%r"] if len(results) == 1 else [f"%r{i}" for i in range(len(results))]
        self.ir += [f"    {value} = field [{i}] %r" for i, value in enumerate(values) if len(results) > 1]
        self.ir += [f"    return {', '.join(values)}", "}"]
        return checks


PRELUDE = """#include "abi.h"
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
char seen[4096][64];
static int calls;
static void check(int holds, int line) { if (!holds) printf("wrong on line %d\\n", line); }
static void same(const void *x, const void *y, size_t size, int line) { check(!memcmp(x, y, size), line); }
#define CHECK(holds) check(holds, __LINE__)
#define SAME(got, expected) same(&(got), &(expected), sizeof(expected), __LINE__)
"""
CASES = 40


@pytest.mark.parametrize("seed", range(40 if FULL else 3))
@pytest.mark.parametrize("toolchain", TOOLCHAINS.values(), ids=TOOLCHAINS)
def test_random_signatures(tmp_path, toolchain, seed):
    program = Program(seed, extends=toolchain.target != "arm64", refused_bits=64 if toolchain.target == "386" else 0)
    for case in range(CASES):
        program.add_case(case)
    main = "int main(void) {" + "".join(f" case{case}();" for case in range(CASES)) + ' printf("%d", calls); }\n'
    (tmp_path / "abi.ir").write_text("\n".join(program.ir) + "\n")
    (tmp_path / "main.c").write_text(PRELUDE + "\n".join(program.c) + "\n" + main)
    code = tmp_path / "abi.o"
    toolchain.build(tmp_path / "abi.ir", code)
    if seed % 3 == 2:
        code = tmp_path / "abi.s"
        toolchain.build(tmp_path / "abi.ir", code)
    assert toolchain.link_and_run(tmp_path, "-Wno-psabi", tmp_path / "main.c", code) == str(CASES)
