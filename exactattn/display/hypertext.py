"""HTML from Jinja2 templates, for Jupyter and for the book. It needs no fonts or other requests."""

import re
from functools import cache
from html import escape
from typing import Any
from unicodedata import normalize

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from exactattn.display.blocks import Block
from exactattn.display.variables import LOWERED_LETTERS, runs


def _variables_html(run: str) -> str:
    """Fonts often lack the raised and lowered letters, or draw them wrongly."""

    def marked(found: re.Match[str]) -> str:
        if found["letters"]:
            return f"<var>{found[0]}</var>"
        if found[0] == "ᵀ":
            return "<sup>T</sup>"
        return f"<sub><var>{normalize('NFKC', found[0]).lstrip('_')}</var></sub>"

    return re.sub(rf"(?P<letters>[A-Za-zα-ωℓ]+)|ᵀ|_\w|[{LOWERED_LETTERS}]+", marked, run)


def prose_html(text: str) -> Markup:
    """An author's words, escaped, with their code and their variables marked up."""
    pieces = (
        _variables_html(run) if is_variables else re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(run))
        for run, is_variables in runs(text)
    )
    return Markup("".join(pieces))


def to_html(block: Block) -> Markup:
    macros = _templates("exactattn.display").get_template("blocks.html").module
    return Markup(getattr(macros, "str" if isinstance(block, str) else type(block).__name__)(block))


@cache
def _templates(package: str) -> Environment:
    templates = Environment(
        loader=PackageLoader(package),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(prose=prose_html, html=to_html)
    return templates


def render(package: str, template: str, **values: Any) -> Markup:
    """A file of the package's templates/ folder, filled in. The filters `prose` and `html` are at hand."""
    return Markup(_templates(package).get_template(template).render(values))
