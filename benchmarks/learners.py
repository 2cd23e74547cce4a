"""Queries and errors of the learners."""

import time
from statistics import median

import numpy as np

import exactattn
from exactattn.models.evaluate import float_evaluator
from exactattn.numbers.floating import FORMATS

SEEDS = range(10)


def gaussian_head(dim, seed, rank=None, size=1.0):
    """Entries N(0, size²/d)."""
    rng = np.random.default_rng([seed, dim])
    W = (
        rng.normal(size=(dim, rank)) @ rng.normal(size=(rank, dim)) / rank**0.5
        if rank
        else rng.normal(size=(dim, dim))
    )
    return W * size / dim**0.5, rng.normal(size=dim) / dim**0.5


def in_format(W, v, name):
    """The head, with each intermediate result rounded to the format."""
    held = FORMATS[name].round

    def f(X):
        X = X.astype(float)
        scores = held(np.einsum("bni,bi->bn", X, held(X[:, -1] @ W.T)))
        weights = np.exp(scores - scores.max(axis=1, keepdims=True))
        return held((held(weights / weights.sum(axis=1, keepdims=True)) * held(X @ v)).sum(axis=1))

    return f


def query_rows():
    def dense(d):
        return d * d + d

    def low(d):
        return d + 2 * (2 * d - 2)

    def four(d):
        return 4 * dense(d)

    floats = {"answers": "float64"}
    learners = [
        ("Dense, exact", {}, dense, lambda d: f"{dense(d):,} [1]"),
        ("Dense, float64", floats, dense, None),
        ("Dense, tolerance 1e-9", {"tolerance": "1e-9", "max_token_norm": 1}, dense, None),
        ("Labels", {"answers": "labels"}, dense, None),
        ("Cross, rank 2, exact", {"rank": 2}, low, None),
        ("Cross, rank 2, float64", {"rank": 2} | floats, low, None),
        ("Nuclear norm, rank 2", {"rank": 2, "method": "nuclear"} | floats, low, None),
        (
            "Transformer, 32 units, float64",
            {"hidden": 32} | floats,
            lambda d: d * d + 32 * d,
            {16: "42,798 [3], with biases"}.get,
        ),
        (
            "4 heads, exact",
            {"heads": 4},
            four,
            lambda d: f"{16 * d * d - 7:,} [2]; {d + 8 * (dense(d) + 1):,} [3]",
        ),
        ("4 heads, float64", {"heads": 4} | floats, four, None),
        ("6 heads, float64", {"heads": 6} | floats, lambda d: 6 * dense(d), {8: "45,012 [3]"}.get),
    ]
    rows = []
    for name, options, parameters, reported in learners:
        for dim in (8, 16, 32):
            result = exactattn.recover(dim=dim, **options)
            assert result
            learning = result.queries - result.validation_queries
            rows.append(
                {
                    "learner": name,
                    "d": dim,
                    "parameters": parameters(dim),
                    "queries": learning,
                    "a parameter": learning / parameters(dim),
                    "reported": (reported and reported(dim)) or "",
                }
            )
    return rows


def low_rank_rows():
    rows = []
    for dim, rank in ((24, 3), (48, 2)):
        rng = np.random.default_rng(dim + rank)
        head = exactattn.Head(
            **{key: rng.normal(size=(rank, dim)).astype(np.float32) for key in "KQ"}, v=rng.normal(size=dim)
        )
        for method, answers in (("cross", "exact"), ("cross", "float64"), ("nuclear", "float64")):
            start = time.perf_counter()
            result = exactattn.recover(head, method=method, answers=answers)
            rows.append(
                {
                    "d": dim,
                    "r": rank,
                    "method": f"{method}, {answers}",
                    "queries": result.queries,
                    "seconds": time.perf_counter() - start,
                    "largest error": float(abs(result.W - head.W).max()),
                }
            )
    return rows


def format_rows():
    rows = []
    for name, format in FORMATS.items():
        errors, queries = [], []
        for size in (1e-3, 1, 1e3):
            for seed in SEEDS:
                W, v = map(format.round, gaussian_head(32, seed, size=size))
                v[::4] = 0
                result = exactattn.recover(
                    in_format(W, v, name), dim=32, answers=name, batched=True, seed=seed
                )
                errors.append(np.linalg.norm(result.W - W) / np.linalg.norm(W))
                queries.append(result.queries)
        rows.append(
            {
                "format": name,
                "one rounding": format.eps,
                "median error": float(np.median(errors)),
                "worst error": float(max(errors)),
                "most queries": max(queries),
            }
        )
    return rows


def noise_rows():
    rows = []
    for tolerance in (1e-10, 1e-8, 1e-6, 1e-4):
        found = {"short": [], "clipped": [], "any": []}
        for seed in SEEDS:
            (W, v), rng = gaussian_head(8, seed), np.random.default_rng(seed)
            clean = in_format(W, v, "float64")

            def f(X, clean=clean, rng=rng, tolerance=tolerance):
                return clean(X) + tolerance * rng.choice([-1, 1], len(X))

            hints = {"method": "clipped", "norm_bound": np.linalg.norm(W), "margin": abs(v).min()}
            for name, options in (("short", {"max_token_norm": 1}), ("clipped", hints), ("any", {})):
                result = exactattn.certify(f, dim=8, batched=True, tolerance=tolerance, **options)
                found[name].append(
                    (float(abs(result.W - W).max()), result.error_bound) if result else (np.inf,) * 2
                )
                assert found[name][-1][0] <= found[name][-1][1]
        row = {"tolerance": tolerance}
        for name, label in (("short", "norm ≤ 1"), ("clipped", "clipped"), ("any", "any norm")):
            row[f"{label}: error"], row[f"{label}: bound"] = np.median(found[name], axis=0).tolist()
        rows.append(row | {"norm ≤ 1: worst bound": max(bound for _, bound in found["short"])})
    return rows


def label_and_transformer_rows():
    labels, transformers = [], []
    for seed in SEEDS:
        (W, v), rng = gaussian_head(4, seed), np.random.default_rng(seed)
        result = exactattn.recover(exactattn.Head(W, v), answers="labels", seed=seed)
        labels.append((abs(result.W - W).max(), result.queries))
        target = exactattn.Transformer(
            gaussian_head(16, seed)[0], rng.normal(size=(16, 32)), rng.normal(size=32)
        )
        result, X = exactattn.recover(target, answers="float64", seed=seed), rng.normal(size=(1000, 5, 16))
        transformers.append(
            (abs(float_evaluator(target)(X) - float_evaluator(result.model)(X)).max(), result.queries)
        )
    named = {
        "Labels, d = 4: entries of W": labels,
        "Transformer, d = 16, 32 units: 1,000 fresh outputs": transformers,
    }
    return [
        {
            "learner": name,
            "worst error": float(max(e for e, _ in runs)),
            "most queries": max(q for _, q in runs),
        }
        for name, runs in named.items()
    ]


def certified_rows():
    rows = []
    for name, count, options in (
        ("Labels, d = 4", 20, {"dim": 4, "answers": "labels"}),
        ("Transformer, d = 4, 6 units", 20, {"dim": 4, "hidden": 6}),
        ("Transformer, d = 16, 32 units", 3, {"dim": 16, "hidden": 32}),
    ):
        results, seconds = [], []
        for seed in range(count):
            start = time.perf_counter()
            results.append(exactattn.certify(seed=seed, **options))
            seconds.append(time.perf_counter() - start)
        rows.append(
            {
                "target": name,
                "exact": f"{sum(result.status == 'exact' for result in results)} of {count}",
                "queries": round(median(result.queries for result in results)),
                "seconds": median(seconds),
            }
        )
    return rows
