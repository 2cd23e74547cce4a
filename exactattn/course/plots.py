"""A lesson's plots, computed from its own formulas and drawn as SVG, as characters or for LaTeX."""

import math
from dataclasses import dataclass
from itertools import pairwise

import sympy

from exactattn.course.figures.drawing import WIDTH, Axes, line, words
from exactattn.display.hypertext import render
from exactattn.prover.lesson import Plot
from exactattn.prover.notation import LATEX, pieces, text
from exactattn.prover.terms import Term
from exactattn.prover.values import Values

_STYLES = ("solid", "broken")
_POINTS, _PICTURE_POINTS = 401, 66
_MARKS = "•×"
_LETTER_WIDTH = 8


@dataclass(frozen=True)
class _Samples:
    """Each curve at evenly spaced points."""

    points: list[float]
    curves: list[list[float]]
    low: float
    high: float


def _sample(plot: Plot, count: int) -> _Samples:
    values, (start, stop) = Values(plot.numbers), plot.span
    points = [start + (stop - start) * k / (count - 1) for k in range(count)]
    functions = [sympy.lambdify(values.value(plot.variable), values.value(c), "math") for c in plot.curves]
    curves = [[float(function(point)) for point in points] for function in functions]
    low, high = min(map(min, curves)), max(map(max, curves))
    high = high if high > low else low + 1
    return _Samples(points, curves, low, high)


def _label(value: float) -> str:
    return f"{round(value, 2) + 0.0:g}".replace("-", "−")


def _ticks(low: float, high: float) -> list[float]:
    """Round numbers in the range."""
    unit = 10.0 ** math.floor(math.log10((high - low) / 6))
    step = next(unit * m for m in (1, 2, 5, 10) if (high - low) / (unit * m) <= 6)
    return [k * step for k in range(math.ceil(low / step - 0.02), math.floor(high / step + 0.02) + 1)]


def _key_places(plot: Plot, left: int, width: int) -> list[tuple[float, int]]:
    """Where each curve's entry in the key starts: side by side if the formulas fit, and else one to a row."""
    count = len(plot.curves)
    if all(30 + _LETTER_WIDTH * len(text(curve)) <= width / count for curve in plot.curves):
        return [(left + k * width / count, 12) for k in range(count)]
    return [(left, 12 + 20 * k) for k in range(count)]


def svg(plot: Plot) -> str:
    samples, left, right = _sample(plot, _POINTS), 46, WIDTH - 16
    key = _key_places(plot, left, right - left)
    top = key[-1][1] + 22
    axes = Axes(plot.span, (samples.low, samples.high), top, top + 190, left, right)
    marks = [axes.grid(text(plot.variable), _ticks(*axes.xs), "", _ticks(*axes.ys))]
    for index, (curve, ys, (x, y)) in enumerate(zip(plot.curves, samples.curves, key, strict=True)):
        style = _STYLES[index % len(_STYLES)]
        marks += [axes.curve(samples.points, ys, style), line([(x, y), (x + 24, y)], style)]
        marks += [words((x + 30, y + 5), text(curve), anchor="start")]
    return str(
        render("exactattn.course", "plot.svg", plot=plot, width=WIDTH, height=axes.bottom + 46, marks=marks)
    )


def characters(plot: Plot, width: int = 60, height: int = 13) -> list[str]:
    samples, cells = _sample(plot, width), [[" "] * width for _ in range(height)]
    for index, curve in reversed(list(enumerate(samples.curves))):
        for column, y in enumerate(curve):
            depth = (samples.high - y) / (samples.high - samples.low)
            cells[round(depth * (height - 1))][column] = _MARKS[index % len(_MARKS)]
    labels = [_label(samples.high), *[""] * (height - 2), _label(samples.low)]
    start, stop = map(_label, plot.span)
    key = "    ".join(f"{_MARKS[k % len(_MARKS)]} {text(curve)}" for k, curve in enumerate(plot.curves))
    return [
        " " * 8 + key,
        *(f"{label:>6} │{''.join(row)}".rstrip() for label, row in zip(labels, cells, strict=True)),
        " " * 7 + "└" + "─" * width,
        " " * 8 + start + text(plot.variable).center(width - len(start) - len(stop)) + stop,
    ]


def _latex(x: Term) -> str:
    return "".join(pieces(x, LATEX)).encode("ascii", "replace").decode()


def picture(plot: Plot, width: int = 260, height: int = 110) -> str:
    """For LaTeX's own picture environment, in points. Every second curve is dotted."""
    samples = _sample(plot, _PICTURE_POINTS)
    axes = Axes(plot.span, (samples.low, samples.high), height, 0, 0, width)

    def label(x: float, y: float, side: str, content: str) -> str:
        return (
            rf"\put({x:.1f},{y:.1f}){{\makebox(0,0)[{side}]{{\footnotesize ${content.replace('−', '-')}$}}}}"
        )

    marks = [
        rf"\put(0,0){{\framebox({width},{height}){{}}}}",
        label(width / 2, -16, "t", _latex(plot.variable)),
    ]
    marks += [label(axes(x, 0)[0], -4, "t", _label(x)) for x in _ticks(*axes.xs)]
    marks += [label(-4, axes(0, y)[1], "r", _label(y)) for y in _ticks(*axes.ys)]
    for index, (curve, ys) in enumerate(zip(plot.curves, samples.curves, strict=True)):
        dots, level = "[2]" * (index % 2), height + 10 + 14 * index
        segments = [
            *pairwise(map(axes, samples.points, ys)),
            *(((k, level), (k + 4, level)) for k in range(0, 20, 4)),
        ]
        for (x, y), (p, q) in segments:
            marks.append(
                rf"\qbezier{dots}({x:.1f},{y:.1f})({(x + p) / 2:.1f},{(y + q) / 2:.1f})({p:.1f},{q:.1f})"
            )
        marks.append(label(26, level, "l", _latex(curve)))
    size = f"({width},{height + 30 + 14 * len(plot.curves)})(0,-26)"
    return "\n".join([rf"{{\centering\begin{{picture}}{size}", *marks, r"\end{picture}\par}\nopagebreak"])
