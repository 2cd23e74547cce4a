"""The book's scripts as one file. They are modules, which a browser will not load from disk."""

import re
from graphlib import TopologicalSorter
from importlib.resources import files

_IMPORT = re.compile(r'^import (\{[^}]*\}) from "\./(\w+)\.js";$', re.MULTILINE)
_EXPORT = re.compile(r"^export (?=(?:class|const|function) (\w+))", re.MULTILINE)


def _enclosed(name: str, source: str) -> str:
    body = _EXPORT.sub("", _IMPORT.sub(r"const \1 = modules.\2;", source))
    return f"modules.{name} = (() => {{\n{body}return {{ {', '.join(_EXPORT.findall(source))} }};\n}})();\n"


def joined_scripts() -> str:
    paths = sorted((files("exactattn.course") / "scripts").iterdir(), key=lambda path: path.name)
    sources = {path.name.removesuffix(".js"): path.read_text(encoding="utf-8") for path in paths}
    imports = {name: [module for _, module in _IMPORT.findall(source)] for name, source in sources.items()}
    modules = (_enclosed(name, sources[name]) for name in TopologicalSorter(imports).static_order())
    return "\n".join(['"use strict";\nconst modules = {};\n', *modules])
