"""Ill-typed claims cannot be built, undefined ones are not proved, and numbers must suit their symbols."""

from dataclasses import replace
from math import isqrt

import pytest
from exactattn.proofs import one_token

from exactattn.prover.checking import Checker
from exactattn.prover.lesson import (
    Coq,
    Definitions,
    Example,
    Instance,
    counterexample,
    deduction,
    identity,
)
from exactattn.prover.solver import Solver
from exactattn.prover.symbolic_execution import explore
from exactattn.prover.terms import (
    HALF,
    Function,
    Term,
    both,
    cos,
    decimal,
    det,
    dot,
    either,
    eq,
    exp,
    iff,
    implies,
    integers,
    inverse,
    log,
    matrices,
    maximum,
    minimum,
    named,
    ne,
    negation,
    reals,
    sign,
    sin,
    softmax,
    sqrt,
    term,
    vectors,
)

A, B = matrices("A B")
(L,), (a, b), (x, y), (k,) = matrices("L", "d", "r"), vectors("a b"), reals("x y"), integers("k")
one, true = Function("one({0})", (x,), term(1)), Function("true({0})", (x,), eq(0, 0))
square = deduction("", x**2 >= 0)

ILL_TYPED = {
    "zero against a matrix": lambda: eq(0, A * B - B * A),
    "a sum that starts at zero": lambda: eq(sum([A * B, A]), sum([B * A, A])),
    "nilpotent": lambda: implies(eq(0, A * A), eq(0, A)),
    "matrix plus vector": lambda: A + a,
    "sizes that might differ": lambda: L * A,
    "1×1 is no number": lambda: eq(a.T * b, dot(a, b)),
    "a letter is no 2": lambda: a + term([1, 2]),
    "divided by a matrix": lambda: x / A,
    "inverse of an oblong": lambda: inverse(L),
    "inverse of a number": lambda: inverse(x),
    "determinant of a vector": lambda: det(a),
    "softmax of a number": lambda: softmax(x),
    "size zero": lambda: matrices("Z", "d", 0),
    "ragged rows": lambda: term([[1, 2], [3], [4, 5, 6]]),
    "rows among numbers": lambda: term([[1], 2]),
    "matrices for entries": lambda: term([A, B]),
    "a statement as a number": lambda: (x > 0) + 1,
    "statements equated": lambda: eq(x > 0, y > 0),
    "a number as a statement": lambda: iff(x, x),
    "a number as a claim": lambda: deduction("", x),
    "a number as a hypothesis": lambda: deduction("", x > 0, x),
    "a claim of nothing": lambda: both(),
    "a direct term": lambda: Term("*", (A, B)),
    "a direct comparison": lambda: Term("<", (A, B)),
    "a direct power": lambda: Term("power", (x,), data=0),
    "a direct whole matrix": lambda: Term("integer", shape=("d", "d"), data="K"),
    "an unknown operation": lambda: Term("tan", (x,)),
    "a replaced shape": lambda: replace(A * B, shape=()),
    "replaced arguments": lambda: replace(x * y, args=(A, B)),
    "a replaced claim": lambda: replace(square, claim=x),
    "a call on a matrix": lambda: one(A),
    "a call on a statement": lambda: one(x > 0),
    "a call on a fraction": lambda: Function("g({0})", (k,), k)(x),
    "a parameter that is no symbol": lambda: Function("g({0})", (x + 1,), x),
    "a parameter twice": lambda: Function("g({0}, {1})", (x, x), x),
    "an instance at a statement": lambda: square.at({x: y > 0}),
    "an instance of no symbol": lambda: square.at({x**2: -1}),
    "a direct instance": lambda: Instance(square, {x: A}),
    "a Coq theorem as a lemma": lambda: deduction("", x > 0, using=[Coq("", "probes_recover")]),
    "a rounded decimal": lambda: eq(decimal("0.1"), x),
    "nearly equal": lambda: deduction("", Term("≈", (x, y))),
    "one name, two sorts": lambda: deduction("", k >= 1, k > 0, reals("k")[0] > 0),
    "one name, two shapes": lambda: deduction("", eq(det(A), reals("A")[0])),
    "one name, two functions": lambda: deduction("", ne(one(x), Function("one({0})", (x,), term(2))(x))),
    "one name, two calls": lambda: deduction("", ne(*map(Function("g", (x,), x), [1, 2]))),
    "a symbol and an abbreviation": lambda: deduction("", named("x", x + 1) > x),
    "two spellings of one name": lambda: deduction("", named("x_1", x + 1) > named("x₁", x)),
    "two spacings": lambda: deduction("", Function("one( {0})", (x,), term(2))(x) > one(x)),
    "an abbreviation with a symbol replaced unseen": lambda: deduction(
        "", deduction("", named("c", x + 1) > x).at({x: y}).statement
    ),
    "another exp": lambda: deduction("", Function("exp({0})", (x,), term(-1))(x) < 0),
    "a function that reads as a sum": lambda: deduction("", eq(Function("{0}+{1}", (x, y), x * y)(2, 3), 6)),
    "an abbreviation that reads as a number": lambda: deduction("", eq(named("0", term(1)), 1)),
    "an abbreviation that reads as a call": lambda: deduction("", named("one(2)", term(2)) > one(2)),
    "an abbreviation that reads as a square": lambda: deduction("", named("x²", term(-1)) < 0),
    "a symbol that reads as a sum": lambda: deduction("", eq(0 * reals("x+1")[0], 0)),
    "a step that means another function than the lesson defines": lambda: replace(
        one_token.LESSON,
        body=[
            *one_token.LESSON.body,
            Definitions("", [one]),
            deduction("", eq(Function("one({0})", (x,), term(2))(x), 2)),
        ],
    ),
    "an example in the body, which nothing would check": lambda: replace(
        one_token.LESSON, body=[*one_token.LESSON.body, Example("", eq(0, 1), {})]
    ),
    "a matrix run as a number": lambda: list(explore(Solver(), [], lambda path: path.unknown(A))),
}


@pytest.mark.parametrize("name", ILL_TYPED)
def test_what_is_ill_typed_cannot_be_built(name):
    with pytest.raises(TypeError):
        ILL_TYPED[name]()


UNSUITABLE = {
    "no symbol": {x: 1, x + 1: 5},
    "a call": {x: 1, one(x): 5},
    "a list for a number": {x: [1, 2]},
    "a number for a matrix": {A: 3},
    "an oblong for a square": {A: [[1, 2]]},
    "a matrix for a vector": {a: [[1, 2], [3, 4]]},
    "two values for one size": {a: [1, 2], b: [1, 2, 3]},
    "a fraction for an integer": {k: "1/2"},
    "another symbol": {x: y},
    "an undefined value": {x: term(1) / 0},
}


@pytest.mark.parametrize("name", UNSUITABLE)
def test_numbers_must_suit_their_symbols(name):
    with pytest.raises(TypeError):
        Example("", eq(x + 1, 5), UNSUITABLE[name])
    with pytest.raises(TypeError):
        deduction("", eq(x, x), numbers=UNSUITABLE[name])


UNDEFINED = {
    "log": deduction("", exp(log(-1)) > 0),
    "quotient": deduction("", eq(0 * (term(1) / 0), 0)),
    "root": deduction("", eq(sqrt(x), sqrt(x))),
    "inverse": deduction("", eq(dot(a, inverse(A) * b), dot(a, inverse(A) * b))),
    "matrix equation": deduction("", implies(eq(A / x, B), eq(A / x, B))),
    "hypothesis": deduction("", eq(x, x), 1 / x > 0),
    "hypothesis of an identity": identity("", eq(x, x), log(x) > 0),
    "guard too late": deduction("", x > 1, log(x) > 0, x > 0),
    "left of or": deduction("", either(eq(x / x, 1), eq(x, 0))),
    "right of or": deduction("", either(ne(x, 0), eq(1 / x, 1 / x))),
    "under not": deduction("", negation(1 / x < 1 / x)),
    "under iff": deduction("", iff(log(x) > 0, log(x) > 0)),
    "inside cos": deduction("", eq(cos(1 / x), cos(1 / x))),
    "unused argument": identity("", eq(one(1 / x), 1)),
    "unused argument of a statement": deduction("", true(log(x))),
    "opaque body": deduction("", Function("g({0})", (x,), 1 / x, opaque=True)(y) ** 2 >= 0, using=[square]),
    "instance": deduction("", y**2 >= 0, using=[square.at({x: 1 / y})]),
    "example, left of or": Example("", either(1 / x > 0, eq(x, 0)), {x: 0}),
    "example, unused argument": Example("", true(1 / x), {x: 0}),
    "counterexample": counterexample("", both(1 / x > 0, x > 0), numbers={x: 0}, showing=[]),
}


@pytest.mark.parametrize("name", UNDEFINED)
def test_what_may_be_undefined_is_not_proved(name):
    assert Checker().check(UNDEFINED[name]).status == "undecided"


@pytest.mark.parametrize(
    "step",
    [
        deduction("", x > 1, x > 0, log(x) > 0),
        deduction("", either(eq(x, 0), eq(x / x, 1))),
        deduction("", implies(x > 0, eq(exp(log(x)), x))),
        deduction("", negation(both(x > 0, 1 / x < 0))),
        deduction("", y**2 >= 0, y > 0, using=[square.at({x: 1 / y})]),
        identity("", eq(A * B - A * B, 0 * A)),
        identity("", eq(log(6 * exp(x)), log(2) + log(3) + x)),
        identity("", eq(sqrt(2) * sqrt(6) / sqrt(3), 2)),
        Example("", both(eq((1 + sqrt(x)) ** 2, 3 + sqrt(8)), sqrt(x) < term("1.4143")), {x: 2}),
        Example("", either(eq(x, 0), 1 / x > 0), {x: 0}),
        Example("", eq(maximum(exp(x), 2), abs(-exp(x))), {x: 1}),
    ],
)
def test_what_is_guarded_is_proved(step):
    assert Checker().check(step)


@pytest.mark.parametrize("zero", [cos(1) ** 2 + sin(1) ** 2 - 1, log(6) - log(2) - log(3)])
def test_a_zero_in_disguise_gets_no_sign(zero):
    claim = eq(sign(sin(zero)) ** 2, 1)
    assert not Checker().check(Example("", claim, {}))
    assert not Checker().check(identity("", claim))


def test_no_sign_is_guessed_in_floating_point():
    tiny = sqrt(2) - term(isqrt(2 * 10**600)) / 10**300  # positive, and below 1e-300
    for claim in (eq(abs(tiny**3 + tiny**5), -(tiny**3 + tiny**5)), eq(maximum(tiny, 0), 0)):
        assert not Checker().check(Example("", claim, {}))
        assert not Checker().check(identity("", claim))


def test_nested_maxima_and_minima_keep_their_value():
    falling = minimum(-minimum(HALF, x), maximum(1, x))
    claim = eq(maximum(falling, maximum(minimum(x, HALF), -1)), maximum(-1, falling))
    assert Checker().check(identity("", claim)).status == "refuted"
    assert Checker().check(identity("", eq(maximum(x, y) + minimum(y, x), x + y)))


def test_a_conclusion_needs_a_premise_that_can_hold():
    def status(claim):
        step = deduction("", claim)
        assert Checker().check(step)
        return Checker().verdict(replace(one_token.LESSON, body=[step], conclusion=[step])).status

    assert status(implies(x > 1, x > 0)) == "proved"
    assert status(implies(x < x, eq(0, 1))) == "undecided"
    assert status(both(eq(x, x), implies(x > 0, implies(x < 0, eq(0, 1))))) == "undecided"
