"""What a consistent box was tested on, and what it was not."""

from collections.abc import Sequence
from dataclasses import dataclass

from exactattn.equivalence.explaining.mistakes import numbered
from exactattn.errors import listed
from exactattn.keywords import keyword
from exactattn.networks.engine.allowance import Gauge
from exactattn.networks.engine.answers import Trial
from exactattn.networks.engine.layer import Layer
from exactattn.networks.engine.probes import widest_window
from exactattn.networks.engine.resolution import Resolution, resolution
from exactattn.numbers.scalars import scientific


@dataclass(frozen=True)
class Coverage:
    tested: str
    cautions: tuple[str, ...]  # parts of the reference that were not tested
    limits: str  # that any audit has
    resolution: Resolution
    only: str  # for the headline, if some tokens or a window were left out

    @property
    def finest(self) -> str:
        """About how small a fault would have shown."""
        kinds = {"scale": self.resolution.scales, "values": self.resolution.values}
        worst = {noun: Resolution.worst(changes) for noun, changes in kinds.items()}
        sizes = [f"{scientific(x, 1, up=True)} in its {noun}" for noun, x in worst.items() if x is not None]
        if not sizes:
            return "The reference is a constant."
        some = any(map(Resolution.hidden, kinds.values()))
        head = "any head but those named below" if some else "any one head"
        return f"In {head}, a relative change of about {', or of '.join(sizes)}, would have shown."


def _cautions(layer: Layer, trials: Sequence[Trial], found: Resolution) -> list[str]:
    longest, notes = trials[-1].length, []
    if any(trial.answers.shape[1] > 1 for trial in trials) and layer.mask is None:
        notes.append(
            "The box returns every token, but the reference states no mask: only the last was compared."
        )
    if windows := sorted({w for score in layer.scores if (w := score.mask.window) and w >= longest}):
        notes.append(f"No input was longer than the window of {windows[0]:,}; raise {keyword('max_length')}.")
    for noun, changes in (("scores", found.scales), ("values", found.values)):
        if hidden := Resolution.hidden(changes):
            notes.append(f"Rounding hides the {noun} of {numbered('head', hidden)}.")
    return notes


def coverage_of(gauge: Gauge, trials: Sequence[Trial]) -> Coverage:
    """For trials in order of length, none of which showed a gap."""
    layer, found = gauge.layer, resolution(gauge, trials)
    lengths = listed([f"{length:,}" for length in sorted({trial.length for trial in trials})])
    sizes = [trial.stage.size for trial in trials]
    every_token = all(len(trial.places(layer)) == trial.length for trial in trials)
    outputs = f"All {layer.outputs:,} outputs were" if layer.outputs > 1 else "The output was"
    where = f"every token, which tests the {layer.mask} mask" if every_token else "the last token"
    tested = (
        f"Tested on {sum(len(trial.X) for trial in trials):,} random inputs of {lengths} tokens, with "
        f"entries of sizes {scientific(min(sizes))} to {scientific(max(sizes))}. "
        f"{outputs} compared at {where}."
    )
    untested = [f"inputs of more than {trials[-1].length:,} tokens", "padding, caches and training mode"]
    if layer.mask in ("causal", "bidirectional") and not every_token:
        untested.insert(0, f"the {layer.mask} mask, since the box returns only the last token")
    limits = f"Not tested: {'; '.join(untested)}; and any fault that only special inputs show."
    only = ", at the last token" * (any(trial.answers.shape[1] > 1 for trial in trials) and not every_token)
    only += f", on up to {trials[-1].length:,} tokens" * (widest_window(layer) >= trials[-1].length)
    return Coverage(tested, tuple(_cautions(layer, trials, found)), limits, found, only)
