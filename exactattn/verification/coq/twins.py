"""A Coq proof that two members agree: which lemma of Certified/Twins.v serves at each step.

Nothing here is trusted. Where no lemma is seen to fit, the simplest is written, and Coq refuses it.
"""

from fractions import Fraction

from exactattn.checker.certificates import Twins
from exactattn.checker.formulas import Formula, evaluate, outputs
from exactattn.checker.kernel.families.polynomials import ONE, UNIT, Polynomial, Polynomials
from exactattn.checker.models import Vector
from exactattn.checker.work import Work
from exactattn.verification.coq import data


def _real(x: Fraction) -> str:
    return f"(Q2R {data.fraction(x)})"


def _constant(p: Polynomial) -> Fraction | None:
    return p[UNIT] if p.keys() == {UNIT} else None


class _Script:
    """At step k the left value is yk, by the equation Yk, and the right one zk, by Zk."""

    def __init__(self) -> None:
        self.algebra = Polynomials(Work(0))
        self.factors: dict[str, Polynomial] = {}  # ck, by which an exponential grows; its equation is Ck

    def _rewriting(self, k: int, lemma: str, proofs: int = 1, side: str = "z") -> str:
        """Replace a value by what the lemma says of it, whose last hypotheses are algebra."""
        proof = lemma + " ltac:(algebra)" * proofs
        return f"pose proof ({proof}) as E; clear {side.upper()}{k}; subst {side}{k}."

    def _exp(self, k: int, shift: Polynomial) -> str:
        growth = self.algebra.apply("exp", shift)
        if (c := _constant(growth)) is not None:
            lemma, c = ("exp_plus_log", c) if c > 1 else ("exp_less_log", 1 / c)
            return self._rewriting(k, f"{lemma} {_real(c)} Y{k} Z{k}", proofs=2)
        for name, factor in self.factors.items():
            if growth == factor or self.algebra.multiply(growth, factor) == ONE:
                lemma = "shifted_exp" if growth == factor else "shifted_back"
                return self._rewriting(k, f"{lemma} Y{k} Z{k} {name.upper()}")
        self.factors[f"c{k}"] = growth
        return f"destruct (new_factor Y{k} Z{k}) as (c{k} & C{k} & ? & E); clear Z{k}; subst z{k}."

    def _ratio(self, a: Polynomial, b: Polynomial) -> str | None:
        """b/a, if it is a number, or a number times one of the factors."""
        for name, factor in [("1", ONE), *self.factors.items()]:
            scaled = self.algebra.multiply(factor, a)
            if scaled.keys() == b.keys() and len(ratios := {b[m] / x for m, x in scaled.items()}) == 1:
                return f"({_real(ratios.pop())} * {name})"
        return None

    def step(self, k: int, function: str, a: Polynomial, b: Polynomial) -> str:
        """a and b are the function's arguments, on the left and on the right."""
        if function == "reciprocal" and (c := _constant(a)) and (d := _constant(b)):
            sides = (("y", c), ("z", d))
            return " ".join(
                self._rewriting(k, f"known_reciprocal {_real(x)} {side.upper()}{k}", side=side)
                for side, x in sides
            )
        if a != b and function == "exp":
            return self._exp(k, self.algebra.less(b, a))
        if a != b and function in ("reciprocal", "abs") and (ratio := self._ratio(a, b)):
            return self._rewriting(k, f"scaled_{function} {ratio} Y{k} Z{k}", proofs=1 + (function == "abs"))
        return self._rewriting(k, f"same_argument Y{k} Z{k}")


def agreement_proof(
    formula: Formula, twins: Twins, entries: int, x: Vector | None, unfolded: str
) -> list[str]:
    """Of the equality of the outputs on x, or on any input. `unfolded` names the goal's definitions."""
    script = _Script()
    algebra = script.algebra
    inputs = algebra.unknowns("input", entries) if x is None else [*map(algebra.number, x)]
    members = [*map(algebra.number, twins.left)], outputs(twins.right, algebra)
    left, right = (evaluate(formula, algebra, theta, inputs) for theta in members)
    functions = [(k, step) for k, step in enumerate(formula.steps) if len(step.operands) == 1]
    names = " ".join(f"{side}{k} {side.upper()}{k}" for side in "yz" for k, _ in functions)
    return [
        f"apply by_naming. unfold {unfolded}. unfold_steps.",
        *([f"intros {names}."] if names else []),
        *(
            script.step(k, step.operation, left[step.operands[0]], right[step.operands[0]])
            for k, step in functions
        ),
        "outputs_agree.",
    ]
