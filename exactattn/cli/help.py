"""Each command's `--help`: its options under headings by purpose, and examples."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from typer.core import TyperCommand


class Page(NamedTuple):
    groups: Mapping[str, str]  # a heading, and the options under it
    examples: Sequence[str]  # they run in a clone


_RUN = "seed timeout json help"
_TARGET = "dim answers batched tolerance layer head output"
_LEARNING = {
    "How to ask the target": f"{_TARGET} max_token_norm max_length",
    "What you know of it": "heads bias scale low_rank rank hidden max_denominator",
    "For given tokens or answers": "vocabulary transcript",
    "For a family": "family length fix bound",
    "For a whole layer": "norm eps residual",
    "Other learners": "method norm_bound margin",
    "What queries may cost": "max_queries journal",
    "What to write": "out latex",
}
PAGES = {
    "certify": Page(
        _LEARNING,
        [
            "certify examples/head.json -o certificate.json",
            "certify --dim 3 --heads 2",
            "certify --family stacked --dim 2",
        ],
    ),
    "recover": Page(
        _LEARNING,
        ["recover examples/head.json --answers float32 -o model.json", "recover --dim 16 --rank 2"],
    ),
    "check": Page(
        {
            "Further checks": "coq against family vocabulary",
            "What to write": "bundle",
            "How to ask the target of --against": _TARGET,
        },
        ["check certificate.json", "check certificate.json --against examples/head.json"],
    ),
    "witness": Page(
        {
            "Which pair to find": "dim heads twin_heads of kind length count",
            "What it must meet": "distinct orthogonal max_entry rank",
            "What to write": "out latex plot smtlib",
        },
        ["witness --dim 2 --heads 2", "witness --of examples/uniform.json --length 2 --twin-heads 2"],
    ),
    "identify": Page(
        {"Which queries": "dim length", "Which members": "of fix bound", "What to write": "out latex"},
        ["identify temperature --dim 2", "identify one-head --dim 2 --length 1"],
    ),
    "equiv": Page(
        {
            "What to compare": "layer with_norm rtol",
            "If B is a black box": "answers batched residual max_length max_queries",
            "What to write": "out latex plot",
        },
        ["equiv examples/opposite.json examples/uniform.json"],
    ),
    "prove": Page({"What to prove": "dim answer exercise", "What to write": "smtlib"}, ["prove logit"]),
    "explain": Page(
        {"What to show": "solution latex", "What to write": "html notebooks homework"},
        ["explain logit --solution", "explain logit --homework homework"],
    ),
    "mark": Page({"How to mark": "lesson seed cell_timeout trusted"}, ["mark homework"]),
    "coq-library": Page({}, ["coq-library"]),
}


class GroupedCommand(TyperCommand):
    """typer groups options only in rich's panels, which take long to import and read brackets as markup."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        groups = [*PAGES[str(self.name)].groups.items(), ("For any run", _RUN)]
        # click's own name for --help changes between its versions.
        left = {"help" if "--help" in x.opts else str(x.name): x for x in self.get_params(ctx)}
        arguments = " ".join(name for name, param in left.items() if param.param_type_name == "argument")
        for heading, names in [("Arguments", arguments), *groups, ("Other options", " ".join(left))]:
            records = [left.pop(name).get_help_record(ctx) for name in names.split() if name in left]
            if shown := [record for record in records if record]:
                with formatter.section(heading):
                    formatter.write_dl(shown)

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        with formatter.section("Examples"):
            for example in PAGES[str(self.name)].examples:
                formatter.write(f"  exactattn {example}\n")
