"""One NumPy head, learned from floats, from noisy answers and from labels."""

import numpy as np

import exactattn as ea

rng = np.random.default_rng(0)
W, v = rng.normal(size=(4, 4)) / 2, np.array([1, -0.5, 0.75, 2])


def head(X):
    scores = X @ W.astype(X.dtype) @ X[-1]
    weights = np.exp(scores - scores.max())
    return weights @ X @ v.astype(X.dtype) / weights.sum()


def noisy(X):
    return head(X) + rng.uniform(-1e-6, 1e-6)


if __name__ == "__main__":
    results = {
        "float64": ea.recover(head, dim=4),
        "float32": ea.recover(head, dim=4, answers="float32"),
        "noise, short tokens": ea.certify(noisy, dim=4, tolerance=1e-6, max_token_norm=1),
        "noise, the paper's way": ea.certify(
            noisy, dim=4, tolerance=1e-6, method="clipped", norm_bound=4, margin=0.5
        ),
        "noise, any tokens": ea.certify(noisy, dim=4, tolerance=1e-6),
        "labels": ea.recover(lambda X: head(X) > 0, dim=4, answers="labels"),
    }
    for name, result in results.items():
        error = float(abs(result.W - W).max())
        bound = f"proved below {result.error_bound:.1e}" if result.error_bound else "no proved bound"
        print(f"{name:23} {result.status:9} {result.queries:5} queries, error {error:.1e}, {bound}")
        assert error <= (result.error_bound or 1e-5)
