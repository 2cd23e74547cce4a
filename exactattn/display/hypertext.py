"""HTML from Jinja2 templates, for Jupyter and for the book. It needs no fonts or other requests."""

import re
from functools import cache
from html import escape
from typing import Any
from unicodedata import normalize

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from exactattn.display.blocks import Block


def prose_html(text: str) -> Markup:
    """An author's words, escaped, with their code, subscripts and transposes marked up."""
    marked = re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(text))
    marked = re.sub(
        r"(?<=ε)_(\w)|([ᵢⱼₙₚ])", lambda m: f"<sub>{m[1] or normalize('NFKC', m[2])}</sub>", marked
    )
    return Markup(marked.replace("ᵀ", "<sup>T</sup>"))  # fonts often lack these letters, or draw them wrongly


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
