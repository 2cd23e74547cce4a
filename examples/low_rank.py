"""A head of rank 2: the paper's nuclear norm (extra `nuclear`) against the cross."""

import numpy as np

import exactattn as ea

rng = np.random.default_rng(0)
head = ea.Head(K=rng.integers(-5, 6, (2, 24)), Q=rng.integers(-5, 6, (2, 24)), v=rng.integers(-5, 6, 24))

for method in (None, "nuclear", "cross"):
    result = ea.recover(head, method=method)
    error = float(abs(result.W - head.W).max())
    print(f"{result.method:13} {result.status:9} {result.queries:4} queries, error {error:.1e}")
    assert error < 1e-6
