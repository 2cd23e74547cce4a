"""Marks on a sheet of SVG. Their styles are classes of book.css, so they follow the reader's theme."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape

WIDTH = 440
Point = tuple[float, float]


def fixed(value: float, places: int = 2) -> str:
    return f"{round(value, places) + 0.0:.{places}f}".replace("-", "−")


def short(value: float) -> str:
    return f"{value + 0.0:g}".replace("-", "−")


def words(at: Point, content: str, style: str = "", anchor: str = "middle") -> str:
    place = f'x="{at[0]:.1f}" y="{at[1]:.1f}" text-anchor="{anchor}"'
    return f'<text {place} class="{style}">{escape(content)}</text>'


def line(points: Iterable[Point], style: str) -> str:
    return f'<path class="line {style}" d="M{" ".join(f"{x:.1f},{y:.1f}" for x, y in points)}"/>'


def disc(at: Point, radius: float, style: str) -> str:
    return f'<circle class="{style}" cx="{at[0]:.1f}" cy="{at[1]:.1f}" r="{radius:.1f}"/>'


def box(corner: Point, opposite: Point, style: str) -> str:
    (left, right), (top, bottom) = (sorted(pair) for pair in zip(corner, opposite, strict=True))
    size = f'width="{right - left:.1f}" height="{bottom - top:.1f}"'
    return f'<rect class="area {style}" x="{left:.1f}" y="{top:.1f}" {size}/>'


@dataclass(frozen=True)
class Axes:
    """Spans of x and y, laid on the sheet between two heights."""

    xs: tuple[float, float]
    ys: tuple[float, float]
    top: float = 28
    bottom: float = 208
    left: float = 46
    right: float = WIDTH - 16

    def __call__(self, x: float, y: float) -> Point:
        across = (x - self.xs[0]) / (self.xs[1] - self.xs[0])
        up = (y - self.ys[0]) / (self.ys[1] - self.ys[0])
        return self.left + across * (self.right - self.left), self.bottom - up * (self.bottom - self.top)

    def curve(self, xs: Iterable[float], ys: Iterable[float], style: str) -> str:
        return line(map(self, xs, ys), style)

    def grid(self, x_name: str, x_ticks: Sequence[float], y_name: str, y_ticks: Sequence[float]) -> str:
        marks = [
            words(((self.left + self.right) / 2, self.bottom + 38), x_name, "faint"),
            words((4, self.top - 13), y_name, "faint", "start"),
        ]
        for tick in x_ticks:
            x, _ = self(tick, 0)
            marks += [line([(x, self.top), (x, self.bottom)], "grid")]
            marks += [words((x, self.bottom + 19), short(tick), "faint")]
        for tick in y_ticks:
            _, y = self(0, tick)
            marks += [line([(self.left, y), (self.right, y)], "grid")]
            marks += [words((self.left - 7, y + 5), short(tick), "faint", "end")]
        return "".join(marks)
