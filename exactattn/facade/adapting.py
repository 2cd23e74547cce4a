"""Letting a function of the core take what only the leaf can open."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def adapted(source: Any) -> Any:
    """As the core takes it. Without a source, the leaf need not be imported."""
    if source is None:
        return None
    from exactattn.networks import sources

    return sources.adapted(source)


def taking_networks(function: Callable[Arguments, Result], name: str) -> Callable[Arguments, Result]:
    """The same function, whose argument of this name is adapted first."""
    is_first = next(iter(inspect.signature(function).parameters)) == name

    @wraps(function)
    def public(*arguments: Any, **keywords: Any) -> Result:
        if name in keywords:
            keywords[name] = adapted(keywords[name])
        elif is_first and arguments:
            arguments = (adapted(arguments[0]), *arguments[1:])
        return function(*arguments, **keywords)

    public.__module__ = "exactattn"  # where pickle and help() look for it
    return public
