"""Pictures of a pair of models, and of a comparison layer by layer. They illustrate; they prove nothing."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
from flint import fmpq

from exactattn.display.figures import new_figure, save_figure
from exactattn.display.parameters import entry_text
from exactattn.equivalence.separating.separation import Separation
from exactattn.equivalence.verdicts import LayerVerdict
from exactattn.files import PathLike
from exactattn.models import AnyModel, Head, Model
from exactattn.models.evaluate import exact_evaluator
from exactattn.models.token_sizes import moderate_exponent
from exactattn.numbers.matrices import Array, floats
from exactattn.numbers.scalars import power_of_two, to_fraction
from exactattn.numbers.tokens import Query, added, scaled, token

_HEADS = 4  # drawn for each side
_LABELLED_WIDTH = 5  # in a wider model, the entries would not fit in their cells


def _side_by_side(head: Head) -> tuple[list[str], Array]:
    """The names of the head's matrices, and their entries with an empty column between them."""
    first, last = head.score.factors[0], head.score.factors[-1]
    parts = {"W": last} if len(head.score.factors) == 1 else {"Kᵀ": first, "Qᵀ": last.T}
    parts["v"] = head.value.array()[:, : head.dim]
    gap = np.full((head.dim, 1), np.nan)
    return list(parts), np.hstack([x for part in parts.values() for x in (gap, part)][1:])


def _draw_head(ax: Any, head: Head, name: str, reach: float) -> None:
    parts, entries = _side_by_side(head)
    shown = floats(entries)
    ax.imshow(shown, cmap="RdBu_r", vmin=-reach, vmax=reach)
    ax.set_title(f"{name}:  {' | '.join(parts)}", fontsize=10)
    if head.dim <= _LABELLED_WIDTH:
        for (i, j), entry in np.ndenumerate(entries):
            label = "" if np.isnan(shown[i, j]) else entry_text(entry)
            ax.text(j, i, label, ha="center", va="center", fontsize=9)


def _draw_parameters(panel: Any, models: Sequence[AnyModel]) -> None:
    columns = min(_HEADS, max(len(model.heads) for model in models))
    axes = panel.subplots(2, columns, squeeze=False)
    # One scale for every head of both sides, so that equal entries get one colour.
    largest = max(np.nanmax(abs(floats(_side_by_side(head)[1]))) for m in models for head in m.heads[:_HEADS])
    reach = 1.6 * (largest or 1)  # keeps the colours pale enough to read the numbers on them
    for row, side, model in zip(axes, ("left", "right"), models, strict=True):
        for index, ax in enumerate(row):
            ax.set_axis_off()
            if index < len(model.heads):
                _draw_head(ax, model.heads[index], f"{side}, head {index}", reach)
    panel.colorbar(axes[0, 0].images[0], ax=axes, label="entry", shrink=0.8)


def _draw_outputs(panel: Any, models: Sequence[AnyModel], separation: Separation | None) -> None:
    query: Query
    if separation and len(separation.query) > 1:
        query = separation.query
    else:
        query = [token(row) for row in np.random.default_rng(1).integers(-8, 9, (2, models[0].dim)) / 8]
        query = [scaled(x, power_of_two(moderate_exponent(models[0].heads, query))) for x in query]
    a, b = added(query[0], scaled(query[-1], fmpq(-1))), query[-1]
    output, steps = separation.output if separation else 0, [fmpq(k, 20) for k in range(-40, 41)]
    evaluators = [
        exact_evaluator(m.output(output) if isinstance(m, Model) else m, sparse=False) for m in models
    ]
    for copies, ax in enumerate(panel.subplots(1, 3)):
        for evaluate, side, style in zip(evaluators, ("left", "right"), ("-", "--"), strict=True):
            ys = [evaluate([added(scaled(a, s), b)] + [b] * copies, 128).mid for s in steps]
            ax.plot([float(s) for s in steps], floats([to_fraction(y) for y in ys]), style, label=side, lw=2)
        ax.set(title=f"length {copies + 1}:  f([sa + b{'; b' * copies}])", xlabel="s")
    ax.legend()
    origin = "from the separating input" if separation and len(separation.query) > 1 else "drawn at random"
    panel.suptitle(f"Outputs along a path of inputs, with tokens a and b {origin}", fontsize=10)


def plot_pair(left: AnyModel, right: AnyModel, separation: Separation | None, path: PathLike) -> None:
    figure = new_figure(10, 7)
    top, bottom = figure.subfigures(2, 1, height_ratios=(4, 3))
    _draw_parameters(top, (left, right))
    _draw_outputs(bottom, (left, right), separation)
    save_figure(figure, path)


def plot_layers(layers: Sequence[LayerVerdict], rtol: float, path: PathLike) -> None:
    figure, names = new_figure(11, 4.5), [f"{layer.verdict}  {layer.layer or 0}" for layer in layers]
    matching, differences = figure.subplots(1, 2)
    width = 1 + max((head for layer in layers for left, _ in layer.matching for head in left), default=0)
    partners = np.full((len(layers), width), np.nan)
    for row, layer in enumerate(layers):
        for left, right in layer.matching:
            for head in left if right else ():
                partners[row, head] = right[0]
                matching.text(head, row, str(right[0]), ha="center", va="center", fontsize=8)
    matching.imshow(partners, cmap="Blues", vmin=-width / 4, vmax=2 * width, aspect="auto")
    matching.set(title="Partner on the right of each head", xlabel="head on the left", ylabel="layer")
    matching.set_xticks(range(width))
    matching.set_yticks(range(len(layers)), [str(layer.layer or 0) for layer in layers])
    others = sorted(
        {name for layer in layers for name, size in layer.differences.items() if size} - {*"Wuvc"}
    )
    parts = [*"Wuvc", *others]
    for index, (name, marker) in enumerate(zip(parts, cycle("osD^vPX*"))):
        sizes = [layer.differences.get(name, np.nan) for layer in layers]
        places = np.arange(len(layers)) + (index - (len(parts) - 1) / 2) / (2 * len(parts))
        differences.plot(places, sizes, marker, label=name, clip_on=False)
    if rtol:
        differences.axhline(rtol, color="grey", linestyle="--", label="rtol")
    differences.set_yscale("symlog", linthresh=10.0 ** np.floor(np.log10(max(rtol, 1e-16)) - 2))
    differences.set(title="Largest relative difference (estimated)", xlabel="layer", ylim=(0, 10))
    differences.set(xlim=(-0.5, len(layers) - 0.5))
    differences.set_xticks(range(len(layers)), names, fontsize=8, rotation=90)
    differences.legend(loc="upper left", bbox_to_anchor=(1, 1))
    save_figure(figure, path)
