"""Fits the prelude's polynomials by Remez's exchange, and writes them into the .ir files beside this one. Needs mpmath.

It rewrites the lines from `# Fitted by fit.py` to the one that defines `%polynomial`. Where a function has several
polynomials, the names of each one's values have a prefix.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mpmath import mp

Real = Any
GRID_POINTS = 600  # even, so that no point is the middle of a symmetric interval
MOST_EXCHANGES = 20
DIGITS = {"f32": 9, "f64": 17}


@dataclass(frozen=True)
class Problem:
    variable: str
    target: Callable[[Real], Real]
    weight: Callable[[Real], Real]  # turns the polynomial's relative error into the function's
    low: float
    high: float
    degree: int
    fixed: Sequence[float] = ()  # the lowest coefficients
    prefix: str = ""


def exp_problem(degree: int) -> Problem:
    return Problem("%r", lambda r: mp.exp(r / 2), lambda _: 2, -0.694, 0.694, degree, [1])


def tanh_problem(degree: int) -> Problem:
    return Problem("%r", lambda r: mp.expm1(2 * r) / r, lambda _: 1, -0.1735, 0.1735, degree, [2])


def log_problem(degree: int) -> Problem:
    def rest(f: Real) -> Real:
        return mp.log1p(f) - f

    return Problem("%f", lambda f: rest(f) / f**2, lambda f: abs(rest(f) / mp.log1p(f)), -0.293, 0.4143, degree)


def erf_problem(degree: int, high: float, least_weight: float, centre: float = 0) -> Problem:
    """Where erf is all but 1, the least weight still keeps the polynomial large."""

    def target(offset: Real) -> Real:
        x = centre + offset
        return mp.root(mp.erf(x) / mp.erfc(x) / x, 4)

    def weight(offset: Real) -> Real:
        return 4 * mp.erfc(centre + offset) + least_weight

    return Problem("%offset" if centre else "%size", target, weight, -centre, high - centre, degree)


def expm1_problem(degree: int) -> Problem:
    return Problem("%x", lambda x: mp.expm1(x) / x, lambda _: 1, -0.5, 0.5, degree, [1])


def square_problem(
    target: Callable[[Real], Real], high: float, degree: int, fixed: Sequence[float] = (), prefix: str = ""
) -> Problem:
    """For an even function, from 0 to `high`."""
    return Problem("%square", lambda square: target(mp.sqrt(square)), lambda _: 1, 0, high**2, degree, fixed, prefix)


def atan_problem(degree: int) -> Problem:
    return square_problem(lambda r: mp.atan(r) / r, 1, degree, [1])


def sine_problems(degree: int) -> list[Problem]:
    return [
        square_problem(lambda r: (mp.sin(r) - r) / r**3, 1, degree, prefix="sine_"),
        square_problem(mp.cos, 1, degree + 1, [1], "cosine_"),
    ]


def pow_problems(log_degree: int, exp_degree: int) -> list[Problem]:
    return [
        square_problem(lambda s: 2 * (mp.atanh(s) - s) / s**3, 0.1716, log_degree, prefix="log_"),
        Problem("%r", lambda r: (mp.expm1(r) - r) / r**2, lambda _: 1, -0.347, 0.347, exp_degree, prefix="exp_"),
    ]


PROBLEMS = {
    ("exp", "f32"): [exp_problem(6)],
    ("exp", "f64"): [exp_problem(11)],
    ("tanh", "f32"): [tanh_problem(5)],
    ("tanh", "f64"): [tanh_problem(11)],
    ("log", "f32"): [log_problem(7)],
    ("log", "f64"): [log_problem(19)],
    ("erf", "f32"): [erf_problem(9, 4.2, 1e-7)],
    ("erf", "f64"): [erf_problem(33, 6.2, 1e-16, centre=0.5)],
    ("expm1", "f32"): [expm1_problem(6)],
    ("expm1", "f64"): [expm1_problem(12)],
    ("atan", "f32"): [atan_problem(8)],
    ("atan", "f64"): [atan_problem(20)],
    ("sin", "f32"): sine_problems(3),
    ("sin", "f64"): sine_problems(7),
    ("cos", "f32"): sine_problems(3),
    ("cos", "f64"): sine_problems(7),
    ("pow", "f32"): pow_problems(3, 5),
    ("pow", "f64"): pow_problems(7, 10),
}


def alternating_peaks(errors: Sequence[Real], count: int) -> list[int]:
    peaks = [0]
    for index, error in enumerate(errors):
        if (error > 0) != (errors[peaks[-1]] > 0):
            peaks.append(index)
        elif abs(error) > abs(errors[peaks[-1]]):
            peaks[-1] = index
    while len(peaks) > count:
        peaks.pop(0 if abs(errors[peaks[0]]) < abs(errors[peaks[-1]]) else -1)
    return peaks


def minimax(samples: Sequence[tuple[Real, Real, Real]], count: int) -> list[Real]:
    """The `count` coefficients with the least weighted error on samples of (x, value, weight), lowest first."""
    # A symmetric start could make the levelled error vanish.
    reference = [(len(samples) - 1) * (3 * i + 1) // (3 * count + 3) for i in range(count + 1)]
    for _ in range(MOST_EXCHANGES):
        chosen = [samples[index] for index in reference]
        rows = [[x**k for k in range(count)] + [(-1) ** i / weight] for i, (x, _, weight) in enumerate(chosen)]
        *coefficients, level = mp.lu_solve(rows, [value for _, value, _ in chosen])
        errors = [(mp.polyval(coefficients[::-1], x) - value) * weight for x, value, weight in samples]
        if max(map(abs, errors)) < 1.01 * abs(level):
            return list(coefficients)
        reference = alternating_peaks(errors, count + 1)
    raise ArithmeticError("the exchange does not converge")


def fit(problem: Problem) -> list[float]:
    angles = [mp.pi * (i + 0.5) / GRID_POINTS for i in range(GRID_POINTS)]
    grid = [problem.low + (problem.high - problem.low) * (1 - mp.cos(angle)) / 2 for angle in angles]
    samples = [(x, problem.target(x), problem.weight(x) / abs(problem.target(x))) for x in grid]
    for coefficient in problem.fixed:
        samples = [(x, (value - coefficient) / x, weight * abs(x)) for x, value, weight in samples]
    return [*problem.fixed, *map(float, minimax(samples, problem.degree + 1 - len(problem.fixed)))]


def horner(problem: Problem, digits: int) -> str:
    numbers = [f"{coefficient:.{digits}g}" for coefficient in fit(problem)]
    lines, partial, stem = "", numbers[-1], f"%{problem.prefix}"
    for power in reversed(range(len(numbers) - 1)):
        lines += f"    {stem}product{power} = mul {problem.variable}, {partial}\n"
        partial = f"{stem}sum{power}" if power else f"{stem}polynomial"
        lines += f"    {partial} = add {stem}product{power}, {numbers[power]}\n"
    return lines


def main() -> None:
    mp.dps = 80
    for (name, element), problems in PROBLEMS.items():
        path = Path(__file__).with_name(f"{name}.ir")
        for problem in problems:
            line = rf"    %{problem.prefix}(?:product\d+|sum\d+|polynomial) = [^\n]*\n"
            stretch = rf"(@{name}\.{element}\(.*?# Fitted by fit\.py\n)(?:{line})+"
            lines = horner(problem, DIGITS[element])
            path.write_text(re.sub(stretch, r"\1" + lines, path.read_text(), count=1, flags=re.DOTALL))


if __name__ == "__main__":
    main()
