"""Does the algorithm take over 3d² queries, or fail on over 10% of models? Neither."""

from collections import Counter

import numpy as np

import exactattn as ea

d, rng = 8, np.random.default_rng(0)


def full_rank():
    while np.linalg.matrix_rank(M := rng.integers(-9, 10, (d, d))) < d:
        pass
    return M


outcomes = Counter()
for _ in range(100):
    K, Q, V, readout = full_rank(), full_rank(), full_rank(), rng.integers(1, 10, d)
    v = V.T @ readout
    result = ea.certify(ea.Head(K=K, Q=Q, v=v))
    right = result.status == "exact" and np.array_equal(result.W, K.T @ Q) and np.array_equal(result.v, v)
    outcomes["exact" if right else "FAILED", result.queries - result.validation_queries] += 1
for (status, queries), models in outcomes.items():
    print(f"{models} models: {status} in {queries} learning queries each (3d² = {3 * d * d})")
assert outcomes == {("exact", d * d + d): 100}

# Scores depend on K and Q only through KᵀQ, and (GᵀK)ᵀ(G⁻¹Q) = KᵀQ for every invertible G.
shear = np.eye(d, k=d - 1, dtype=int)
G, G_inverse = np.eye(d, dtype=int) + shear, np.eye(d, dtype=int) - shear
verdict = ea.equiv(ea.Head(K=K, Q=Q, v=v), ea.Head(K=G.T @ K, Q=G_inverse @ Q, v=v)).verdict
print(f"(K, Q) and (GᵀK, G⁻¹Q) are {verdict} as functions, so a test that compares K and Q must fail.")
assert verdict == "equal"
