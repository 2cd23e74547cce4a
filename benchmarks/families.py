"""What queries determine of each built-in family."""

import time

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
                "undetermined": _undetermined(result),
                "certificate, kB": len(bytes(result.certificate)) // 1000,
                "seconds": time.perf_counter() - start,
            }
        )
    return found
