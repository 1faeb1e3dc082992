"""Writes `scalar.ir` and `vector.ir`: Montgomery multiplication modulo the P-256 prime, unrolled.

The prime is -1 modulo 2^96. So the multiple of it that clears the lowest limb of a sum is that limb itself.
"""

from pathlib import Path

PRIME = 2**256 - 2**224 + 2**192 + 2**96 - 1
NOTE = "# Written by generate.py.\n"


def limbs(number: int, bits: int, count: int) -> list[int]:
    return [number >> bits * i & (1 << bits) - 1 for i in range(count)]


class Body:
    def __init__(self) -> None:
        self.lines: list[str] = []

    def comment(self, text: str) -> None:
        self.lines += ["", f"    # {text}"] if self.lines else [f"    # {text}"]

    def value(self, name: str, op: str, *operands: object, of_type: str = "") -> str:
        self.lines.append(f"    %{name}{of_type and ': ' + of_type} = {op} {', '.join(map(str, operands))}")
        return f"%{name}"

    def pair(self, first: str, second: str, op: str, *operands: object) -> tuple[str, str]:
        both = self.value(f"{first}.both", op, *operands)
        return self.value(first, "field [0]", both), self.value(second, "field [1]", both)

    def chain(self, name: str, op: str, xs: list[str], ys: list[str]) -> tuple[list[str], str]:
        """Adds or subtracts limb by limb. Gives the limbs and the last carry."""
        results, carry = [], "false"
        for i, (x, y) in enumerate(zip(xs, ys, strict=True)):
            result, carry = self.pair(f"{name}.{i}", f"{name}.carry{i}", op, x, y, carry)
            results.append(result)
        return results, carry

    def load(self, name: str, base: str, offset: int, of_type: str) -> str:
        return self.value(name, "load", self.value(f"{name}.at", "add", base, offset), of_type=of_type)

    def store(self, base: str, offset: int, value: str) -> None:
        self.lines.append(f"    store {self.value(f'{value[1:]}.to', 'add', base, offset)}, {value}")

    def function(self, summary: str, name: str) -> str:
        head = f"export function @{name}(%result: ptr, %x: ptr, %y: ptr) {{"
        return NOTE + "\n".join(["#", summary, head, *self.lines, "    return", "}", ""])


def scalar() -> str:
    body = Body()
    prime = [f"u64 {limb:#x}" for limb in limbs(PRIME, 64, 4)]
    zero = "u64 0"
    total = [zero] * 5
    for i in range(4):
        body.comment(f"Add x times limb {i} of y.")
        y = body.load(f"y{i}", "%y", 8 * i, "u64")
        products = [
            body.pair(f"low{i}{k}", f"high{i}{k}", "mul_wide", y, body.load(f"x{i}{k}", "%x", 8 * k, "u64"))
            for k in range(4)
        ]
        lows, highs = map(list, zip(*products, strict=True))
        row, _ = body.chain(f"row{i}", "add_carry", highs, [*lows[1:], zero])
        total = (
            [lows[0], *row, zero]
            if i == 0
            else body.chain(f"sum{i}", "add_carry", [*total, zero], [lows[0], *row, zero])[0]
        )

        body.comment("Add the prime times the lowest limb, and drop that limb.")
        multiple = [body.value(f"up{i}", "shl", total[0], 32), body.value(f"down{i}", "shr", total[0], 32)]
        multiple += body.pair(f"top_low{i}", f"top_high{i}", "mul_wide", total[0], prime[3])
        total, _ = body.chain(f"reduced{i}", "add_carry", total[1:], [*multiple, zero])

    body.comment("The total is below twice the prime. Subtract that, unless it borrows.")
    less, borrow = body.chain("less", "sub_borrow", total, [*prime, zero])
    for i in range(4):
        body.store("%result", 8 * i, body.value(f"result{i}", "select", borrow, total[i], less[i]))
    summary = "# x * y / 2^256 modulo the prime. Each number is below the prime, in four 64-bit limbs from the lowest."
    return body.function(summary, "p256_multiply")


def vector() -> str:
    """With limbs of 29 bits, a 64-bit lane holds a whole column of products, so carries wait until the end."""
    body = Body()
    bits, count = 29, 9
    mask, prime = (1 << bits) - 1, limbs(PRIME, bits, count)
    columns: dict[int, str] = {}

    def add(name: str, column: int, term: str) -> None:
        columns[column] = body.value(name, "add", columns[column], term) if column in columns else term

    def multiply_add(name: str, column: int, x: str, y: str) -> None:
        add(name, column, body.value(f"{name}.product", "mul_even", x, y, of_type="u64x4"))

    def factor(name: str, base: str, limb: int) -> str:
        return body.value(name, "reinterpret", body.load(f"{name}.wide", base, 32 * limb, "u64x4"), of_type="u32x8")

    for i in range(count):
        body.comment(f"Add x times limb {i} of y.")
        y = factor(f"y{i}", "%y", i)
        for k in range(count):
            multiply_add(f"sum{i}.{k}", i + k, y, factor(f"x{i}.{k}", "%x", k))

        body.comment("Add the prime plus one times the lowest limb, and drop that limb.")
        lowest = body.value(
            f"factor{i}", "reinterpret", body.value(f"lowest{i}", "and", columns[i], hex(mask)), of_type="u32x8"
        )
        add(f"carried{i}", i + 1, body.value(f"carry{i}", "shr", columns[i], bits))
        for k, limb in enumerate(limbs(PRIME + 1, bits, count)):
            if limb:
                multiply_add(f"reduced{i}.{k}", i + k, lowest, f"u32x8 {limb:#x}")

    body.comment("Carry through the total, and through the total less the prime.")
    total, less, borrow = [], [], ""
    for k in range(count):
        column = columns[count + k]
        total.append(body.value(f"total{k}", "and", column, hex(mask)))
        if k + 1 < count:
            add(f"column{k + 1}", count + k + 1, body.value(f"over{k}", "shr", column, bits))
        difference = body.value(f"difference{k}", "sub", total[k], hex(prime[k]))
        if borrow:
            difference = body.value(f"borrowed{k}", "sub", difference, borrow)
        less.append(body.value(f"less{k}", "and", difference, hex(mask)))
        borrow = body.value(f"borrow{k}", "shr", difference, 63)

    body.comment("Keep the one that is below the prime.")
    fits = body.value("fits", "eq", borrow, 0)
    for k in range(count):
        body.store("%result", 32 * k, body.value(f"result{k}", "select", fits, less[k], total[k]))
    summary = (
        "# Four times x * y / 2^261 modulo the prime. Each number is below the prime, in nine 29-bit limbs from the\n"
        "# lowest. Limb i of number n is the `uint64_t` at index 4 * i + n."
    )
    return body.function(summary, "p256_multiply_four")


if __name__ == "__main__":
    (Path(__file__).parent / "scalar.ir").write_text(scalar())
    (Path(__file__).parent / "vector.ir").write_text(vector())
