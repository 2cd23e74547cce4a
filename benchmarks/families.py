"""What queries determine of each built-in family, and what it costs to certify a member."""

import time
from statistics import median

import exactattn
from exactattn.families import FAMILIES


def _undetermined(result):
    if len(result.directions) == 1:
        return result.directions[0]
    return f"{len(result.directions)} directions" if result.directions else "none"


def rows():
    found = []
    for name, family in FAMILIES.items():
        start = time.perf_counter()
        result = exactattn.identify(name, 3)
        found.append(
            {
                "family": f"`{name}`",
                "is": family.__doc__,
                "parameters": result.parameters,
                "ranks": ", ".join(map(str, result.ranks)),
                "verdict": result.verdict,
                "members": result.members or "",
                "undetermined": _undetermined(result),
                "certificate, kB": len(bytes(result.certificate)) // 1000,
                "seconds": time.perf_counter() - start,
            }
        )
    return found


_MEMBERS = {
    "one-head": (2, 8),
    "gated": (2,),
    "sigmoid": (2,),
    "alibi": (2,),
    "sink": (2,),
    "two-heads": (1, 2, 3),
    "stacked": (2, 3),
}
_SEEDS = 10


def _member_row(name, dim):
    results, seconds = [], []
    for seed in range(_SEEDS):
        start = time.perf_counter()
        results.append(exactattn.certify(family=name, dim=dim, seed=seed))
        seconds.append(time.perf_counter() - start)
    exact = [result for result in results if result.status == "exact"]
    return {
        "family": f"`{name}`",
        "d": dim,
        "parameters": len(exact[0].values),
        "exact": f"{len(exact)} of {_SEEDS}",
        "twins": max(len(result.twins) for result in exact),
        "queries a parameter": median(result.queries / len(result.values) for result in exact),
        "certificate, kB": round(median(len(bytes(result.certificate)) for result in exact) / 1000),
        "seconds": median(seconds),
        "slowest": max(seconds),
    }


def member_rows():
    return [_member_row(name, dim) for name, dims in _MEMBERS.items() for dim in dims]


def _loosest(name):
    """The largest power of ten, as a tolerance, at which three random members all get the local claim."""
    for power in range(3, 16):
        runs = (
            exactattn.certify(family=name, dim=2, seed=seed, tolerance=f"1e-{power}") for seed in range(3)
        )
        if all(result.status == "local" for result in runs):
            return f"1e-{power}"
    return "none"


def tolerance_rows():
    return [{f"`{name}`": _loosest(name) for name in ("one-head", "alibi", "two-heads", "stacked")}]
