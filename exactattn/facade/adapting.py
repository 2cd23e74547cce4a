"""Letting a function of the core take what only the leaf can open."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def _adapted(source: Any) -> Any:
    if source is None:  # and then the leaf need not be imported
        return None
    from exactattn.networks.sources import adapted

    return adapted(source)


def taking_networks(function: Callable[Arguments, Result], name: str) -> Callable[Arguments, Result]:
    """The same function, whose argument of this name is adapted first."""
    is_first = next(iter(inspect.signature(function).parameters)) == name

    @wraps(function)
    def public(*arguments: Any, **keywords: Any) -> Result:
        if name in keywords:
            keywords[name] = _adapted(keywords[name])
        elif is_first and arguments:
            arguments = (_adapted(arguments[0]), *arguments[1:])
        return function(*arguments, **keywords)

    public.__module__ = "exactattn"  # where pickle and help() look for it
    return public
