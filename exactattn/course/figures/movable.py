"""A figure with sliders. Python draws it for every setting, and figures.js only chooses what to show.

So the page computes nothing of its own, and without scripts it is the figure at its first setting.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import product

from exactattn.course.figures.drawing import WIDTH, Point, disc, short
from exactattn.display.hypertext import render


@dataclass(frozen=True)
class Slider:
    name: str
    values: Sequence[float]
    start: float

    @property
    def labels(self) -> list[str]:
        return list(map(short, self.values))

    @property
    def place(self) -> int:
        return self.values.index(self.start)


@dataclass(frozen=True)
class Frame:
    """The figure at one setting: layers of SVG from the back, and what they show in words.

    Dragging any of the `handles` moves the first slider.
    """

    layers: Sequence[str]
    reading: str
    handles: Sequence[Point] = ()


@dataclass(frozen=True)
class Movable:
    """`draw` takes a value for each slider. With `replaces_plot` the figure stands for its lesson's plot."""

    title: str
    caption: str
    sliders: Sequence[Slider]
    draw: Callable[..., Frame]
    height: int = 252
    replaces_plot: bool = False

    def settings(self) -> list[tuple[float, ...]]:
        return list(product(*(slider.values for slider in self.sliders)))


def evenly(start: float, stop: float, step: float) -> list[float]:
    return [start + k * step for k in range(round((stop - start) / step) + 1)]


def _groups(drawings: Iterable[str]) -> Iterable[tuple[str, list[int]]]:
    """One layer through all the frames. What several frames share is written once."""
    frames_of = defaultdict(list)
    for index, drawing in enumerate(drawings):
        frames_of[drawing].append(index)
    return frames_of.items()


def figure_html(figure: Movable) -> str:
    settings = figure.settings()
    first = settings.index(tuple(slider.start for slider in figure.sliders))
    frames = [figure.draw(*setting) for setting in settings]
    stacks = [[*frame.layers, "".join(disc(at, 8, "handle") for at in frame.handles)] for frame in frames]
    groups = [group for layer in zip(*stacks, strict=True) for group in _groups(layer)]
    return render(
        "exactattn.course",
        "figure.html",
        figure=figure,
        width=WIDTH,
        groups=groups,
        frames=frames,
        first=first,
    )
