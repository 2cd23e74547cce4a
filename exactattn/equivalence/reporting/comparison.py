"""The result of `equiv`."""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, get_args

from exactattn import limits
from exactattn.checker.parsing.text import MAX_PARTS
from exactattn.display.blocks import Block
from exactattn.display.latex import pair_latex
from exactattn.display.report import Report, Shown
from exactattn.equivalence.causes import Cause
from exactattn.equivalence.distance.tolerance import format_rtol, loosest_rtol
from exactattn.equivalence.outside import Outside
from exactattn.equivalence.reporting.distance_tables import (
    cause_with_remedy,
    extent_blocks,
    extent_json,
    layers_grid,
    passing_rtol,
)
from exactattn.equivalence.reporting.evidence import certify_pair, separation_blocks, separation_json
from exactattn.equivalence.reporting.plots import plot_layers, plot_pair
from exactattn.equivalence.separating.separation import Separation
from exactattn.equivalence.verdicts import LayerVerdict, PairVerdict
from exactattn.errors import InputError, listed, some_of
from exactattn.files import PathLike
from exactattn.formats.certificates import Certificate
from exactattn.formats.model_data import written_entries
from exactattn.keywords import keyword
from exactattn.models import AnyModel
from exactattn.models.origins import ModuleTest
from exactattn.numbers.scalars import float_above, scientific, to_fraction

_COARSE = 1e-2  # a test of a module that would miss a fault this large deserves a warning


def _formats_text(formats: frozenset[str], rtol: Fraction) -> str:
    # float64 also stands in for absent biases, so it is named only if it is the coarsest.
    names = sorted(formats - {"float64"} or formats, key=format_rtol)
    each = ", ".join(f"rtol = {scientific(to_fraction(format_rtol(name)))} for {name}" for name in names)
    text = f"The tolerance for 'close' is rounding in each tensor's own format: {each}."
    if rtol > to_fraction(loosest_rtol(formats)):
        text += f" Cancellation or underflow magnifies that rounding to {scientific(rtol, up=True)} here."
    return text


def _axis_texts(trials: tuple[ModuleTest, ...]) -> list[str]:
    if len({trial.batch_first for trial in trials}) < 2:
        return []
    return ["The modules differ in batch_first, so they read one tensor along different axes."]


def _trial_texts(trials: tuple[ModuleTest, ...]) -> list[str]:
    if not trials:
        return []
    resolution = scientific(max(trial.resolution for trial in trials), up=True)
    ways = listed([way for way in trials[0].ways if all(way in trial.ways for trial in trials)])
    texts = [
        "Live modules were tested, not proved, to compute their weights: on random inputs of up to "
        f"{min(trial.longest for trial in trials)} tokens ({ways}), where a fault above {resolution} of the "
        "largest output would have shown. They ran in evaluation mode, so dropout is outside the verdict."
    ]
    return texts + _axis_texts(trials)


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Shown):
    """The result of `equiv`: true if it is "equal" or "close". `rtol` is the loosest tolerance used."""

    _layers: tuple[LayerVerdict, ...]
    rtol: Fraction
    _models: tuple[AnyModel, AnyModel] | None  # the only layer, or the first that differs
    _separation: Separation | None
    _real: bool  # read from a checkpoint or a module
    _outside: Outside | None  # what a verdict on a checkpoint leaves out
    _formats: frozenset[str]  # that set the tolerance, if none was given
    _trials: tuple[ModuleTest, ...]  # of the sides that were live modules

    @property
    def _worst(self) -> LayerVerdict:
        return max(self._layers, key=lambda layer: get_args(PairVerdict).index(layer.verdict))

    @property
    def verdict(self) -> PairVerdict:
        """The worst over the layers."""
        return self._worst.verdict

    status = verdict

    @property
    def cause(self) -> Cause | None:
        """What sets different models apart, in the first layer that differs."""
        return cause_with_remedy(self._worst, self._layers)

    @property
    def distance(self) -> float | None:
        """The largest relative difference in parameters between matched heads, in the worst layer."""
        return max((layer.distance for layer in self._layers if layer.distance is not None), default=None)

    @property
    def output_gap(self) -> float | None:
        """The relative gap in outputs, measured on random inputs of realistic size, in the worst layer."""
        if self.verdict == "equal":
            return 0.0
        return max((layer.gap.relative for layer in self._layers if layer.gap), default=None)

    @property
    def input(self) -> list[list[Fraction]] | None:
        """The rows of an input on which different models differ."""
        return self._separation.rows if self._separation else None

    @property
    def _cautions(self) -> list[str]:
        """The ways in which the sides may attend differently, whatever the verdict."""
        unmatched = self._outside.unmatched if self._outside else None
        coarse = any(trial.resolution > _COARSE for trial in self._trials)
        return ([unmatched] if unmatched else []) + (_trial_texts(self._trials) if coarse else [])

    def _objections(self, attention_only: bool) -> list[str]:
        """Why one side cannot stand in for the other, even if their attention is the same."""
        changed = self._outside.changed if self._outside and not attention_only else ()
        rest = (
            f"The attention agrees, but the rest of the networks differs: {some_of(changed)}. If only "
            f"attention is meant, give {keyword('attention_only', True)}."
        )
        return _axis_texts(self._trials) + [rest] * bool(changed)

    @property
    def _yes(self) -> str:
        """The headline of "equal" or "close", which names what was compared."""
        outside = self._outside
        if self.verdict == "equal":
            words = "exactly the same attention" if self._real else "exactly the same function"
            words += ", on inputs of every length"
        else:
            words = (
                f"not exactly equal, but matched {'attention ' * self._real}heads agree within the tolerance"
            )
        if any(layer.behind_norm for layer in self._layers):
            words += ", for the tokens that the LayerNorm in front can give"
        if outside and outside.unmatched:
            words += ", at the last token"
        return words + "; the rest of the networks differs" * bool(outside and outside.changed)

    @property
    def _scope(self) -> str:
        kind = "attention" if any("cross" in layer.label for layer in self._layers) else "self-attention"
        return (
            f"This covers {kind} only (projections, biases, positions, masks), not the rest of the network."
        )

    def __bool__(self) -> bool:
        return self.verdict in ("equal", "close")

    @property
    def _bounded(self) -> bool:
        return bool(self) and all(layer.closeness.coefficients for layer in self._layers if layer.closeness)

    def bound(self, token_norm: float | Fraction | str = 1) -> float:
        """A proved worst case of ‖f(X) − g(X)‖₂ in any one layer, at every length, for tokens this long.

        It is infinite for close layers that are not plain, since none is known.
        """
        if not self:
            raise InputError(f"{self.verdict} models have no bound; see .cause and .input")
        norm = abs(to_fraction(token_norm, "token_norm"))
        if not self._bounded:
            return math.inf
        bounds = [layer.closeness.bound(norm) for layer in self._layers if layer.closeness]
        return float_above(max(bounds, default=Fraction(0)))

    @property
    def _why_no_certificate(self) -> str | None:
        if self.verdict in ("close", "undecided"):
            return f"'{self.verdict}' has none"
        if self._models is None:
            return f"one covers one layer, so give {keyword('layer')}"
        if (entries := sum(map(written_entries, self._models))) > MAX_PARTS:
            return f"it would hold {entries:,} numbers, and the checker reads at most {MAX_PARTS:,}"
        return None

    @cached_property
    def certificate(self) -> Certificate | None:
        """For "equal" on one layer, and for "different", up to the checker's limit; accepted by it."""
        if self._models is None or self._why_no_certificate:
            return None
        claim: dict[str, Any] = {"verdict": self.verdict}
        if self._separation:  # showing that nothing shorter works could mean multiplying out a whole layer
            claim["shortest"] = not self._real and len(self._separation.query) == self._worst.decision.length
        return certify_pair("equivalence", claim, *self._models, self._separation)[0]

    def latex(self) -> str:
        """Both models, and any input that separates them, for amsmath."""
        if self._models is None or self._real:
            raise InputError(
                "LaTeX is for small models, not checkpoints; take the JSON output or a plot instead"
            )
        return pair_latex(*self._models, self.input)

    def plot(self, path: PathLike) -> None:
        """Draw the pair, or for checkpoints their layers, in a .png, .svg or .pdf file."""
        if self._models is None or self._real:
            plot_layers(self._layers, float(self.rtol), path)
        else:
            plot_pair(*self._models, self._separation, path)

    def to_json(self) -> dict[str, Any]:
        def layer_json(layer: LayerVerdict) -> dict[str, Any]:
            near = layer.closeness
            coefficients = near.coefficients if near else ()
            return {
                "layer": layer.layer,
                "label": layer.label or None,
                "status": layer.verdict,
                "verdict": layer.verdict,
                "cause": layer.cause,
                "kind": layer.cause and layer.cause.kind,
                "matching": [{"left": list(left), "right": list(right)} for left, right in layer.matching],
                "differences": dict(layer.differences),
                "bound_coefficients": [float_above(k) for k in coefficients] or None,
                **extent_json(layer),
            }

        return {
            **layer_json(self._worst),
            "cause": self.cause,
            "distance": self.distance,
            "output_gap": self.output_gap,
            "rtol": float(self.rtol),
            "passing_rtol": passing_rtol(self._layers),
            "bound": self.bound() if self._bounded else None,
            **separation_json(self._separation),
            "module_tests": _trial_texts(self._trials),
            "layers": [layer_json(layer) for layer in self._layers],
            "scope": self._scope if self._real else None,
            "outside": self._outside.to_json() if self._outside else None,
        }

    def report(self) -> Report:
        worst, many = self._worst, len(self._layers) > 1
        blocks: list[Block] = []
        if many:
            blocks.append(layers_grid(self._layers))
        elif self:
            note = " Heads matched with none add up to v = 0." if "none" in worst.matching_text() else ""
            blocks.append(f"Matching of heads, left→right: {worst.matching_text()}.{note}")
        blocks += extent_blocks(self._layers)
        if self._separation:
            length = len(self._separation.query)
            shortest = ", the shortest that can," if length == worst.decision.length else ""
            where = f"layer {worst.layer} differs" if many else "they differ"
            blocks += separation_blocks(
                self._separation, f"An input of length {length}{shortest} shows that {where}"
            )
        if self._formats:
            blocks.append(_formats_text(self._formats, self.rtol))
        elif self.rtol:
            blocks.append(f"The tolerance for 'close' is rtol = {scientific(self.rtol)}.")
        blocks += _trial_texts(self._trials)
        sought = f"no input of up to {limits.SEPARATING_TOKENS:,} tokens"
        titles = {
            "equal": self._yes,
            "close": self._yes,
            "undecided": f"not proved equal, and {sought} was found on which they differ",
            "different": self.cause,
        }
        if self.verdict == "undecided" and self.cause:
            blocks.insert(0, self.cause)
        if self._real:
            blocks.append(self._scope)
        if outside := self._outside:
            may_be_folded = not self and worst.differences.get("v", 1) > self.rtol
            leading = [outside.on_norms] if outside.on_norms and may_be_folded else []
            blocks = [*leading, *blocks, *(note for note in outside.notes if note not in leading)]
        return Report(f"{self.verdict}: {titles[self.verdict]}", blocks)
