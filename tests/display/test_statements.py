import re
import subprocess
from fractions import Fraction

import pytest

import exactattn as ea
from exactattn.display import latex, statements

HEAD = {"W": [[1, "2/3"], [0, -1]], "v": [3, 1]}


def test_a_witness_is_stated_with_its_length_and_its_input():
    everywhere, short = ea.witness(1).latex(), ea.witness(1, length=2, distinct=True).latex()
    assert "of every length" in everywhere and r"X_\ast" not in everywhere
    assert r"N \le 2" in short and r"X_\ast &=" in short and "of every length" not in short


def test_an_exact_recovery_is_stated_with_its_assumptions():
    text = ea.certify(HEAD, max_denominator=1000).latex()
    assert r"W_{1} &= \begin{pmatrix} 1 & \tfrac{2}{3}" in text and "Proved:" not in text
    assert "one head" in text and "denominators at most $1000$" in text


def test_rounded_entries_are_within_the_bound_that_is_stated():
    text = ea.certify(HEAD, tolerance="1e-12").latex()
    assert "exactly these" not in text and "Assumed: every answer" in text
    digits, power = re.search(r"\$([\d.]+) \\cdot 10\^\{(-\d+)\}\$ of the rounded", text).groups()
    assert "0.666667" in text and Fraction("0.666667") - Fraction(2, 3) <= Fraction(f"{digits}e{power}")


def test_there_is_no_statement_without_a_certificate():
    with pytest.raises(ea.InputError, match="certify"):
        ea.recover(HEAD, answers="float64").latex()


def test_bounds_round_up_and_text_is_escaped():
    assert statements.upper_bound(Fraction(1001, 10**13)) == r"1.1 \cdot 10^{-10}"
    assert not {"%", "$", "^"} & set(latex.text(r"\input 5% $2^k")) and r"\input" not in latex.text(r"\input")


@pytest.mark.latex
def test_statements_compile_and_fit_the_page(tmp_path):
    floats = {"W": [[0.1] * 5] * 5, "v": [0.3] * 5, "u": [1] * 5, "scale": "1/sqrt(5)"}
    results = [ea.witness(8, 3, length=2), ea.witness(kind="factors"), ea.certify(floats), ea.certify(dim=13)]
    body = "\n\n".join(result.latex() for result in results)
    preamble = r"\documentclass{article}\usepackage{amsmath}\begin{document}"
    (tmp_path / "paper.tex").write_text(f"{preamble}\n{body}\n\\end{{document}}")
    log = subprocess.check_output(
        ["pdflatex", "-halt-on-error", "paper.tex"], cwd=tmp_path, stdin=subprocess.DEVNULL
    )
    assert b"Overfull" not in log
