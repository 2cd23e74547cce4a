"""Terms as JSON data, so that an answer can leave a student's process without any of their code."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Any

from exactattn.prover.terms import Function, Term

Node = Term | Function


def _parts(node: Node) -> list[Node]:
    if isinstance(node, Function):
        return [*node.parameters, node.body]
    return [*node.args, node.data] if node.op == "call" else list(node.args)


def _numbered(roots: Iterable[Node]) -> dict[Node, int]:
    """Each node once, after its parts."""
    places: dict[Node, int] = {}

    def visit(node: Node) -> None:
        if node not in places:
            for part in _parts(node):
                visit(part)
            places[node] = len(places)

    for root in roots:
        visit(root)
    return places


def _row(node: Node, parts: list[int]) -> list[Any]:
    if isinstance(node, Function):
        return ["function", parts, node.opaque, node.template]
    data = str(node.data) if node.op == "number" else None if node.op == "call" else node.data
    return [node.op, parts, list(node.shape), data]


def pack(roots: Sequence[Node]) -> dict[str, Any]:
    places = _numbered(roots)
    rows = [_row(node, [places[part] for part in _parts(node)]) for node in places]
    return {"nodes": rows, "roots": [places[root] for root in roots]}


def unpack(packed: dict[str, Any], beside: Iterable[Node] = ()) -> list[Any]:
    """The roots again. A function becomes the first in `beside` that is written like it."""
    known = {node.template: node for node in reversed(_numbered(beside)) if isinstance(node, Function)}
    nodes: list[Any] = []
    for op, places, form, data in packed["nodes"]:
        parts = [nodes[place] for place in places]
        if op == "function":
            nodes.append(known.get(data) or Function(data, tuple(parts[:-1]), parts[-1], form))
        elif op == "call":
            nodes.append(Term(op, tuple(parts[:-1]), tuple(form), parts[-1]))
        else:
            nodes.append(Term(op, tuple(parts), tuple(form), Fraction(data) if op == "number" else data))
    return [nodes[place] for place in packed["roots"]]
