"""The statements of the shipped Coq theorems. `make coq` checks their proofs; nothing here does."""

import re
from importlib.resources import files


def statements() -> dict[str, str]:
    source = (files("exactattn.proofs") / "coq" / "Theorems.v").read_text(encoding="utf-8")
    source = re.sub(r"\(\*.*?\*\)", "", source, flags=re.DOTALL)
    return {
        m[2]: m[1] for m in re.finditer(r"^(Theorem (\w+) :.*?)\s+Proof\.", source, re.DOTALL | re.MULTILINE)
    }
