"""The requests for a witness that a theorem rules out without a search, and what to ask instead."""

from exactattn.ambiguity.orthogonal import is_orthogonal
from exactattn.ambiguity.request import Request
from exactattn.keywords import keyword
from exactattn.models.canonical import merged_heads

CONVERSE = (
    "This rests on the converse of Proposition 7.1: models that agree up to length 3 have the same canonical "
    "form (Coq: length_three_decides, same_function_same_canonical_form)"
)
_SIGMOIDS = "Also, two tokens determine v(W) − v(−W) for each W (Coq: length_two_shows_the_odd_part)"


def grounds(length: int | None) -> str:
    """The theorems that make agreement up to this length a matter of equations in the v."""
    return f"{CONVERSE}. {_SIGMOIDS}" if length == 2 else CONVERSE


def _instead(request: Request) -> str:
    """Changes to a request that a theorem rules out. Without `where`, a witness exists after each."""
    given = request.given
    if given is not None and not merged_heads(given):
        return f"Try it without {keyword('length')}"
    choices = [keyword("length", 1)]
    if given is None and request.heads == request.twin_heads == 1 and not request.orthogonal:
        choices.insert(0, keyword("heads", 2) + (f" with {keyword('length', 2)}" if request.distinct else ""))
    elif given is None and not request.orthogonal:
        choices = [keyword("length", 2)]
    if request.length is None and request.heads == request.twin_heads:
        if request.heads > 1:
            choices.append(keyword("kind", "permutation"))
        if given is None or any(len(head.score.factors) == 2 for head in given.heads):
            choices.append(keyword("kind", "factors"))
    if request.twin_heads <= request.heads and given and not (request.distinct or request.orthogonal):
        choices.append(keyword("twin_heads", request.heads + (2 if request.length else 1)))
    bounded = given is not None and (request.bound is not None or request.rank is not None)
    unbounded = f", without {keyword('max_entry')} and {keyword('rank')}" if bounded else ""
    return f"Try {', or '.join(choices)}{unbounded}"


def _contradiction(request: Request) -> str | None:
    """Options that exclude each other by their definitions."""
    given, kind = request.given, keyword("kind", request.kind)
    if request.distinct and given and len(merged_heads(given)) < request.heads:
        return (
            f"{keyword('distinct')} holds of both sides, "
            "but the given model has a zero v or two heads with one W"
        )
    if request.orthogonal and given and not is_orthogonal(given):
        return (
            f"{keyword('orthogonal')} holds of both sides, but the given model has a zero W or v, "
            "or two heads whose subspaces are not orthogonal"
        )
    if request.orthogonal and (most := max(request.heads, request.twin_heads)) > request.dim:
        return f"{most} pairwise orthogonal subspaces that are not zero do not fit in width {request.dim}"
    if (request.distinct or request.orthogonal) and request.kind in ("silent", "cancelling"):
        return f"{keyword('distinct' if request.distinct else 'orthogonal')} forbids what {kind} asks for"
    if request.kind == "permutation" and request.heads != request.twin_heads:
        return f"{kind} takes as many heads on each side"
    if request.heads == request.twin_heads == 1 and request.kind in ("permutation", "cancelling"):
        return f"{kind} takes at least two heads"
    if request.kind == "cancelling" and not given and {request.heads, request.twin_heads} == {1, 2}:
        return "two heads that cancel give 0, and one head with v ≠ 0 does not"
    return None


def _theorem(request: Request) -> str | None:
    """For the kind "shared": why the function determines the parameters."""
    given = request.given
    if request.length == 1:
        return None
    if request.heads == request.twin_heads == 1:
        return (
            "one head with v ≠ 0 is determined by its answers up to length 2. This rests on Theorem 4.1 "
            "(Coq: single_head_unique_at_length_two)"
        )
    if request.orthogonal and request.length == 2:
        return (
            "orthogonal heads have W that differ even up to sign, so two tokens determine each head up to "
            "(W, v) → (−W, −v). One token gives the sum of the v, which any such flip would change, since "
            f"the v are orthogonal and not zero. {grounds(2)}"
        )
    if request.length == 2:
        return None
    if request.orthogonal:
        return (
            "orthogonal heads have distinct W and non-zero v, so each side is its own canonical form, and a "
            f"twin is a mere permutation (lesson: orthogonal-heads). {CONVERSE}"
        )
    needed = len(merged_heads(given)) if given else 0
    if request.twin_heads < needed:
        return f"the model's canonical form has {needed} heads, and no twin has fewer. {CONVERSE}"
    if request.distinct or needed == request.heads == request.twin_heads:
        twin = "that is so too" if request.distinct else "with as many heads"
        return (
            "a model whose heads have distinct W and non-zero v is its own canonical form, so a twin "
            f"{twin} is a mere permutation. {CONVERSE}"
        )
    return None


def known_obstacle(request: Request) -> str | None:
    """Why no witness exists, where that follows without a search."""
    if contradiction := _contradiction(request):
        return contradiction
    if request.kind == "shared" and (theorem := _theorem(request)):
        return f"{theorem}. {_instead(request)}"
    return None
