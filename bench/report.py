"""The results of bench/compare.py, as Markdown tables and as an SVG chart."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from html import escape
from statistics import geometric_mean

NAMES = {
    "ingot": "Ingot",
    "ingot build": "`ingot build` itself",
    "onnxruntime": "ONNX Runtime",
    "openvino": "OpenVINO",
    "litert": "LiteRT",
    "iree": "IREE",
}


def digits(number: float) -> str:
    """Three that are significant, without an exponent."""
    return f"{number:.{0 if number >= 99.95 else 1 if number >= 9.995 else 2}f}"


def duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{digits(seconds * scale)} {unit}"


def size(count: float) -> str:
    return f"{digits(count / 1e6)} MB" if count >= 1e6 else f"{digits(count / 1e3)} kB"


MEASURES: dict[str, tuple[str, Callable[[float], str]]] = {
    "latency": ("Latency", duration),
    "load": ("Compile or load time", duration),
    "first": ("Time to first result", duration),
    "memory": ("Peak memory", size),
    "size": ("Bytes shipped", size),
}


@dataclass
class Figures:
    """Of one runtime on one model."""

    values: dict[str, float] = field(default_factory=dict)
    failure: str = ""
    note: str = ""  # the cause of a failure, or else how its model differs from Ingot's


@dataclass
class Results:
    machine: str
    measures: list[str]
    versions: dict[str, str]
    models: dict[str, dict[str, Figures]] = field(default_factory=dict)

    def figures(self, model: str, runtime: str) -> Figures:
        return self.models[model].get(runtime, Figures())

    def peers(self, measure: str) -> list[str]:
        possible = ["onnxruntime", "openvino", "litert", *["iree"] * (measure == "load")]
        return [peer for peer in possible if any(peer in figures for figures in self.models.values())]

    def ratios(self, measure: str, peer: str) -> dict[str, float]:
        """The peer's figure over Ingot's, for the models that both ran."""
        pairs = {
            model: (self.figures(model, peer).values, self.figures(model, "ingot").values) for model in self.models
        }
        return {model: x[measure] / y[measure] for model, (x, y) in pairs.items() if x.get(measure) and y.get(measure)}

    def setting(self) -> str:
        return f"{self.machine}. " + ", ".join(f"{NAMES[name]} {version}" for name, version in self.versions.items())


# ---- Tables


def inert(text: str) -> str:
    """On one line, with nothing that Markdown or a terminal would act on."""
    line = "".join(character if character.isprintable() else "?" for character in " ".join(text.split()))
    return re.sub(r"[\\`*\[\]<>|&~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", line)


def ratio_cell(ratio: float) -> str:
    return f"{digits(ratio)}x" if ratio >= 1 else f"**{ratio:.2f}x, a loss**"


def table(results: Results, measure: str) -> str:
    title, show = MEASURES[measure]
    peers = results.peers(measure)
    runtimes = ["ingot", *["ingot build"] * (measure == "memory"), *peers]
    ratios = [results.ratios(measure, peer) for peer in peers]
    rows = [["Model", *(NAMES[name] for name in runtimes), *(f"{NAMES[peer]} / Ingot" for peer in peers)]]
    rows.append(["---", *["---:"] * (len(rows[0]) - 1)])
    for model in results.models:
        figures = [results.figures(model, runtime) for runtime in runtimes]
        cells = [show(own.values[measure]) if measure in own.values else own.failure for own in figures]
        rows.append([inert(model), *cells, *(ratio_cell(own[model]) if model in own else "" for own in ratios)])
    means = [f"{ratio_cell(geometric_mean(own.values()))} (of {len(own)})" if own else "" for own in ratios]
    rows.append(["**Geometric mean**", *[""] * len(runtimes), *means])
    return f"### {title}\n\n" + "".join(f"| {' | '.join(row)} |\n" for row in rows)


def tables(results: Results) -> str:
    parts = [f"{inert(results.setting())}. A ratio above 1 is in Ingot's favour.\n"]
    parts += [table(results, measure) for measure in results.measures]
    notes = [
        f"- {NAMES[runtime]} on {inert(model)}: {own.failure or 'runs only'}{'.' * bool(own.failure)} "
        f"{inert(own.note[:300])}\n"
        for model, figures in results.models.items()
        for runtime, own in figures.items()
        if own.note
    ]
    return "\n".join([*parts, *["### Notes\n\n" + "".join(notes)] * bool(notes)])


# ---- The chart of latency: a panel for each peer, with a bar for each model. Bars start at 1x on a logarithmic
# axis that all panels share, so a loss is as long as the same win.

LABELS, PANEL, ROW, TOP, MARGIN = 210, 330, 20, 104, 46
WIN, LOSS, INK, FAINT, GRID = "#2a6fb0", "#d1491c", "#1f2328", "#656d76", "#dde1e6"
MEAN = "Geometric mean"


def text(x: float, y: float, words: str, anchor: str = "start", colour: str = INK, style: str = "") -> str:
    words = escape("".join(character if character.isprintable() else "?" for character in words))
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" fill="{colour}" {style}>{words}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" fill="{colour}"/>'


def row_top(row: int, count: int) -> int:
    """The mean comes after `count` models, and stands apart."""
    return TOP + row * ROW + 8 * (row >= count)


def panel(results: Results, peer: str, models: list[str], left: int, powers: range) -> list[str]:
    def place(ratio: float) -> float:
        return left + MARGIN + (math.log2(ratio) - powers[0]) / (len(powers) - 1) * (PANEL - 2 * MARGIN)

    bottom, one = row_top(len(models) + 1, len(models)), place(1)
    parts = [text(left + PANEL / 2, TOP - 32, f"Beside {NAMES[peer]}", "middle", style='font-weight="bold"')]
    parts += [text(one - 6, TOP - 10, "slower", "end", LOSS), text(one + 6, TOP - 10, "faster", "start", WIN)]
    for power in powers:
        parts.append(box(place(2**power) - 0.5, TOP - 4, 1, bottom - TOP + 6, GRID if power else INK))
        if power % (len(powers) // 8 + 1) == 0:
            parts.append(text(place(2**power), bottom + 17, f"{2**power:.3g}x", "middle", FAINT))
    ratios = results.ratios("latency", peer)
    bars = [ratios.get(model) for model in models] + ([geometric_mean(ratios.values())] if ratios else [])
    for row, ratio in enumerate(bars):
        y = row_top(row, len(models))
        if ratio is None:
            own = results.figures(models[row], "ingot").failure
            words = f"Ingot: {own}" if own else f"{NAMES[peer]}: {results.figures(models[row], peer).failure}"
            parts.append(text(one + 6, y + 14, words, "start", LOSS if own else FAINT))
            continue
        x, wins, style = place(ratio), ratio >= 1, 'font-weight="bold"' * (row == len(models))
        parts.append(box(min(x, one), y + 3, abs(x - one), ROW - 6, WIN if wins else LOSS))
        side = (x + 5, "start", INK) if wins else (x - 5, "end", LOSS)
        parts.append(text(side[0], y + 14, f"{digits(ratio)}x", side[1], side[2], style))
    return parts


def chart(results: Results) -> str:
    peers = results.peers("latency")
    first = results.ratios("latency", peers[0]) if peers else {}
    models = sorted(results.models, key=lambda model: -first.get(model, 0))
    logarithms = [math.log2(ratio) for peer in peers for ratio in results.ratios("latency", peer).values()]
    powers = range(math.floor(min([-1.0, *logarithms])), math.ceil(max([1.0, *logarithms])) + 1)
    width, height = LABELS + PANEL * max(len(peers), 2), row_top(len(models) + 1, len(models)) + 32
    title = "Ingot's speed: each runtime's latency over Ingot's"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" '
        'font-family="Helvetica, Arial, sans-serif" font-size="12" role="img">',
        f"<title>{title}</title>",
        box(0, 0, width, height, "#ffffff"),
        text(16, 26, title, style='font-size="16" font-weight="bold"'),
        text(16, 45, results.setting(), colour=FAINT),
    ]
    for row, model in enumerate([*models, MEAN]):
        style = 'font-weight="bold"' * (row == len(models))
        parts.append(text(LABELS - 4, row_top(row, len(models)) + 14, model, "end", style=style))
    for number, peer in enumerate(peers):
        parts += panel(results, peer, models, LABELS + number * PANEL, powers)
    return "\n".join([*parts, "</svg>\n"])
