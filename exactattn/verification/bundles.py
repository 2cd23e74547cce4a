"""A folder with all that a referee needs to verify a certificate, with no exactattn installed."""

import hashlib
import os
import textwrap
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from string import Template

from exactattn.checker.claims import Claim, Identifiability, Membership
from exactattn.checker.wording import statements
from exactattn.display.propositions import claim_latex
from exactattn.errors import InputError
from exactattn.files import PathLike, make_folder, scratch_folder
from exactattn.verification.coq import library, proving

_WIDTH = 100  # of the README's lines
_DOCUMENT = "\\documentclass{article}\n\\usepackage{amsmath}\n\\begin{document}\nBODY\n\\end{document}\n"
_WITH_COQ = (
    "If Coq 8.16 to 8.20 and Coq Interval are installed, `coqc` proves {part} as the theorem in "
    "`Certificate.v`, with the library in `coq/`, and `coqchk` checks both again. The theorem may rest only "
    "on the axioms in `axioms.txt`, which are those of Coq's real numbers and machine integers. {beyond}"
)
_OR_COQ = (
    ". For what Coq proves, you may instead trust Coq's kernel with its virtual machine, the installed\n"
    "  libraries, and the definitions that the head of `Certificate.v` names"
)


def require_unused(folder: PathLike) -> None:
    """Refuse, before any long work, a place where a bundle could overwrite something."""
    if not os.fspath(folder):
        raise InputError("the name of the bundle is empty; name a new folder")
    if os.path.lexists(folder) and (not os.path.isdir(folder) or os.listdir(folder)):
        raise InputError(f"{folder}: exists, and is not an empty folder; name a new one for the bundle")


def _theorem(claim: Claim, data: bytes) -> str:
    if isinstance(claim, Identifiability | Membership):
        from exactattn.ambiguity.families.proposition import certificate_latex

        return certificate_latex(claim, data)
    return claim_latex(claim, data)


def _in_coq(claim: Claim, data: bytes) -> tuple[dict[str, bytes], str]:
    """The files, and what the README says of them."""
    try:
        source = proving.source_of(data, None)
    except InputError as error:
        return {}, f"There is no Coq file: {str(error).rpartition(';')[0]}."
    part, beyond = proving.coverage(claim)
    contents = {
        "Certificate.v": source.encode(),
        "axioms.txt": "".join(f"{name}\n" for name in sorted(proving.ALLOWED_AXIOMS)).encode(),
        **{f"coq/{name}": text for name, text in library.sources().items()},
    }
    return contents, _WITH_COQ.format(part=part, beyond=" ".join(beyond))


def _contents(claim: Claim, data: bytes) -> dict[str, bytes]:
    checker, templates = Path(str(files("exactattn.checker"))), files(__package__) / "templates"
    in_coq, about_coq = _in_coq(claim, data)
    readme = Template((templates / "README.md").read_text("utf-8")).substitute(
        # As a code block, so that no name from the certificate is taken for markup.
        claim="\n\n".join(textwrap.indent(textwrap.fill(x, _WIDTH), "    ") for x in statements(claim)),
        coq=textwrap.fill(about_coq, _WIDTH, subsequent_indent="   "),
        or_coq=_OR_COQ if in_coq else "",
        version=version("exactattn"),
    )
    contents = {
        "README.md": readme.encode(),
        "certificate.json": data,
        "theorem.tex": _DOCUMENT.replace("BODY", _theorem(claim, data)).encode(),
        "verify.sh": (templates / "verify.sh").read_bytes(),
        **{x.relative_to(checker.parent).as_posix(): x.read_bytes() for x in sorted(checker.rglob("*.py"))},
        **in_coq,
    }
    sums = "".join(f"{hashlib.sha256(text).hexdigest()}  {name}\n" for name, text in contents.items())
    return contents | {"SHA256SUMS": sums.encode()}


def write_bundle(folder: PathLike, claim: Claim, data: bytes) -> None:
    """The folder gets its name only when it is whole."""
    contents, place = _contents(claim, data), Path(os.path.realpath(folder))
    try:
        with scratch_folder(make_folder(place.parent)) as scratch:
            draft = scratch / "bundle"
            for name, text in contents.items():
                (draft / name).parent.mkdir(parents=True, exist_ok=True)
                (draft / name).write_bytes(text)
            (draft / "verify.sh").chmod(0o755)
            if place.is_dir():  # it may be the user's working folder, which must stay the same one
                require_unused(folder)
                for entry in draft.iterdir():
                    entry.rename(place / entry.name)
            else:
                draft.rename(place)
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}; write the bundle elsewhere") from None
