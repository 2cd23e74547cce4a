"""What witness, identify and equiv can write: a certificate and a plot."""

from typing import TYPE_CHECKING, Annotated

import typer

from exactattn.cli.running import option

if TYPE_CHECKING:
    from exactattn.formats.certificates import Certificate

Out = Annotated[str | None, typer.Option("-o", "--out", metavar="CERT", help="Write the certificate.")]
Plot = Annotated[str | None, option("FILE", "Draw a picture: .png, .svg or .pdf.")]


def check_plot(path: str | None) -> None:
    if path is not None:
        from exactattn.display.figures import plot_format

        plot_format(path)


def save_certificate(certificate: "Certificate | None", out: str, why_none: str | None) -> dict[str, str]:
    """Or say why there is none, and return that warning for the JSON."""
    if certificate is not None:
        certificate.save(out)
        return {}
    print(warning := f"No certificate was written: {why_none}.")
    return {"warning": warning}
