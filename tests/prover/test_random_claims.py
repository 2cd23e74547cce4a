"""Of random small claims, none that is proved is false or undefined at random numbers and matrices.

Claims come from laws, some true, some true on a condition and some false, with random terms in their holes.
Set CLAIMS to the number of claims for a longer run.
"""

import operator
import os
import random
from collections import Counter

import pytest

from exactattn.prover import terms
from exactattn.prover.checking import Checker
from exactattn.prover.lesson import deduction, identity
from tests.prover.meaning import OutOfRange, Undefined, meaning, mp

CLAIMS = int(os.environ.get("CLAIMS", "200"))
POINTS = 30  # at which each proved claim is tried

SHAPES = {"x": (), "y": (), "k": (), "a": ("d", 1), "b": ("d", 1), "A": ("d", "d"), "B": ("d", "d")}
SHAPES |= {"L": ("d", "r"), "M": ("r", "d")}
SYMBOLS = {name: terms.Term("symbol", shape=shape, data=name) for name, shape in SHAPES.items()}
SYMBOLS["k"] = terms.integers("k")[0]
x, y = SYMBOLS["x"], SYMBOLS["y"]
BUILD = {
    **{name: getattr(terms, name) for name in ("exp", "log", "sqrt", "cos", "sin", "sign")},
    **{name: getattr(terms, name) for name in ("inverse", "det", "dot", "softmax")},
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "neg": operator.neg},
    **{"=": terms.eq, "≠": terms.ne, "<": operator.lt, "≤": operator.le, "not": terms.negation},
    **{"and": terms.both, "or": terms.either, "implies": terms.implies, "iff": terms.iff},
    **{"abs": abs, "max": terms.maximum, "min": terms.minimum, "square": lambda s: s**2, "T": lambda m: m.T},
    "first": terms.Function("first({0}, {1})", (x, y), x),
    "reciprocal": terms.Function("reciprocal({0})", (x,), 1 / x, opaque=True),
    "rows": lambda p, q, r, s: terms.term([[p, q], [r, s]]),
}


def parsed(lines):
    """Formulas in prefix notation, such as (+ s 1), with semicolons between them."""

    def read(words):
        word = words.pop(0)
        if word != "(":
            return int(word) if word.lstrip("-").isdigit() else word
        formula = [words.pop(0)]
        while words[0] != ")":
            formula.append(read(words))
        words.pop(0)
        return tuple(formula)

    return [read(line.replace("(", " ( ").replace(")", " ) ").split()) for line in lines.split(";")]


# Holes: s and t for numbers, u and w for vectors, P and Q for square matrices, F and G for statements.
PARTIAL = parsed("(/ s t); (log s); (sqrt s); (first s (/ 1 t)); (dot u (* (inverse P) w))")
NUMBER = (
    parsed("x; x; y; y; k; 0; 1; 2; -1"),
    parsed("""(+ s t); (- s t); (* s t); (/ s t); (neg s); (abs s); (square s); (exp s); (log s); (sqrt s);
        (cos s); (sin s); (sign s); (max s t); (min s t); (dot u w); (det P); (first s t); (reciprocal s)""")
    + 2 * PARTIAL,
)
VECTOR = parsed("a; b"), parsed("(+ u w); (* s u); (/ u s); (* P u); (neg u); (abs u); (softmax u)")
MATRIX = (
    parsed("A; A; B; B; (* L M)"),
    parsed("(+ P Q); (- P Q); (* P Q); (* s P); (T P); (inverse P); (abs P); (* u (T w))"),
)
STATEMENT = (
    parsed("(< 0 s); (≤ 0 s); (≠ s 0); (< s t); (= s t); (≠ (det P) 0); (= P Q)"),
    parsed("(and F G); (or F G); (implies F G); (not F)"),
)
HOLES = dict(zip("stuwPQFG", [NUMBER] * 2 + [VECTOR] * 2 + [MATRIX] * 2 + [STATEMENT] * 2, strict=True))
GUARDS = parsed("(< 0 s); (< 0 t); (≤ 0 s); (≠ s 0); (≠ t 0); (< s 0); (≠ (det P) 0); (≠ (det Q) 0); F")
EQUATIONS = parsed("""
    (= s s); (= s t); (= (+ s t) (+ t s)); (= (* 0 s) 0); (= (/ s s) 1); (= (* (/ s t) t) s);
    (= (exp (log s)) s); (= (log (exp s)) s); (= (exp (+ s t)) (* (exp s) (exp t)));
    (= (log (* s t)) (+ (log s) (log t))); (= (log (square s)) (* 2 (log s))); (= (square (sqrt s)) s);
    (= (log (* s (exp t))) (+ (log s) t)); (= (exp (/ (log s) 2)) (sqrt s)); (= (log (/ 1 s)) (neg (log s)));
    (= (sqrt (square s)) s); (= (sqrt (square s)) (abs s)); (= (sqrt (* s t)) (* (sqrt s) (sqrt t)));
    (= (abs (neg s)) (abs s)); (= (abs (* s t)) (* (abs s) (abs t))); (= (square (sign s)) 1);
    (= (max s t) (max t s)); (= (cos (neg s)) (cos s)); (= (sin (neg s)) (sin s)); (= (first s t) s);
    (= (* s (reciprocal s)) 1); (= (dot u w) (dot w u)); (= (dot u (* P w)) (dot w (* P u)));
    (= (dot u (* P w)) (dot (* (T P) u) w)); (= (dot (* s u) (/ w s)) (dot u w)); (= (abs (neg u)) (abs u));
    (= (softmax (neg u)) (softmax u)); (= (* P Q) (* Q P)); (= (T (* P Q)) (* (T Q) (T P)));
    (= (T (* P Q)) (* (T P) (T Q))); (= (* (* P (inverse P)) Q) Q); (= (inverse (inverse P)) P);
    (= (* (* P Q) (inverse P)) Q); (= (- P P) (* 0 Q)); (= (* P (+ P Q)) (+ (* P P) (* P Q)));
    (= (inverse (* P Q)) (* (inverse Q) (inverse P))); (= (det (neg P)) (det P));
    (= (* (* M (inverse (* L M))) (* L M)) M); (= (* (* (* M (inverse (* L M))) L) (T L)) (T L));
    (= (* (inverse (rows s 1 1 t)) (rows s 1 1 t)) (rows 1 0 0 1))""")
FACTS = parsed("""
    (≤ 0 (square s)); (< 0 (square s)); (< 0 (exp s)); (≤ 0 (sqrt s)); (≤ s (abs s)); (≤ s (max s t));
    (≤ (+ 1 s) (exp s)); (< (log s) s); (iff (< s t) (< (exp s) (exp t))); (or (≤ s 0) (≤ 1 s));
    (or F (not F)); (not (and F (not F))); (implies F F); (implies (and F G) G); (implies F (or G F));
    (iff (and F G) (and G F)); (or (= s 0) (= (/ s s) 1)); (or (= (/ s s) 1) (= s 0)); F;
    (implies (= (* P P) (* 0 P)) (= P (* 0 P))); (implies (= s t) (= (reciprocal s) (reciprocal t)))""")


def filled(formula, fillings):
    if isinstance(formula, tuple):
        return (formula[0], *(filled(arg, fillings) for arg in formula[1:]))
    return fillings.get(formula, formula)


def drawn(rng, hole, depth):
    simple, compound = HOLES[hole]
    form = rng.choice(compound if depth and rng.random() < 0.6 else simple)
    return filled(form, {h: drawn(rng, h, max(depth - 1, 0)) for h in sorted(names_in(form) & HOLES.keys())})


def names_in(formula):
    return set().union(*map(names_in, formula[1:])) if isinstance(formula, tuple) else {formula}


def built(formula):
    if isinstance(formula, tuple):
        return BUILD[formula[0]](*map(built, formula[1:]))
    return SYMBOLS[formula] if isinstance(formula, str) else terms.term(formula)


def random_step(rng):
    """How it is made, the step, and all that it asserts as one formula."""
    way = rng.choice(["identity", "deduction", "at"])
    kind = identity if way == "identity" or (way == "at" and rng.random() < 0.5) else deduction
    fillings = {hole: drawn(rng, hole, rng.choice([0, 1, 2])) for hole in HOLES}
    law = rng.choice(EQUATIONS if kind is identity else EQUATIONS + 2 * FACTS)
    guards = [guard for guard in GUARDS if names_in(guard) & names_in(law) or guard == "F"]
    claim, *given = (filled(f, fillings) for f in [law, *rng.choices(guards, k=rng.choice([0, 1, 2]))])
    step = kind("", built(claim), *map(built, given))
    if way == "at":
        changes = {name: drawn(rng, hole, 1) for name, hole in rng.sample(["xs", "ys", "au", "AP"], 2)}
        instance = step.at({SYMBOLS[name]: built(new) for name, new in changes.items()})
        claim, *given = (filled(f, changes) for f in [claim, *given[: rng.choice([0, 2, 2])]])
        step = deduction("", built(claim), *map(built, given), using=[instance])
    for hypothesis in reversed(given):
        claim = ("implies", hypothesis, claim)
    return way, step, claim


def random_numbers(rng):
    """Small ones, so that divisors and determinants are often zero."""
    sizes = {1: 1, "d": rng.randint(1, 3), "r": rng.randint(1, 3)}
    numbers = {name: mp.mpf(rng.choice([-2, -1, -0.5, 0, 0, 0.5, 1, 3])) for name in "xy"}
    numbers["k"] = mp.mpf(rng.randint(-2, 2))
    for name, shape in SHAPES.items():
        if shape:
            rows, columns = (range(sizes[size]) for size in shape)
            numbers[name] = mp.matrix([[rng.randint(-1, 2) for _ in columns] for _ in rows])
    return numbers


def fault(formula, rng):
    for numbers in (random_numbers(rng) for _ in range(POINTS)):
        try:
            if not meaning(formula, numbers):
                return f"false at {numbers}"
        except Undefined:
            return f"undefined at {numbers}"
        except OutOfRange:
            continue
    return None


def test_the_judge_finds_faults():
    for formula in parsed("(= (* A B) (* B A)); (= (/ x x) 1); (= (first 1 (log x)) 1); (< 0 (square x))"):
        assert fault(formula, random.Random(0))


@pytest.mark.slow
def test_nothing_proved_is_false_or_undefined():
    tried, proved = Counter(), Counter()
    for seed in range(CLAIMS):
        rng = random.Random(seed)
        way, step, formula = random_step(rng)
        tried[way] += 1
        if Checker().check(step):
            proved[way] += 1
            assert fault(formula, rng) is None, (seed, formula)
    assert all(proved[way] >= tried[way] / 5 for way in ("identity", "deduction", "at")), (proved, tried)
