"""Referee someone else's learner from its log alone.

The learner below knows nothing of exactattn, and writes one line of JSON for each query. From a shell:
exactattn certify --transcript log.jsonl --tolerance 1e-12
"""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import exactattn as ea

W, v = np.array([[0.5, -1], [2, 0.25]]), np.array([1, -1.5])


def entry(X):
    weights = np.exp(X @ W @ X[-1])
    return {"input": X.tolist(), "answer": weights @ X @ v / weights.sum()}


def their_queries():
    """They claim to have learned the head, but they asked one pair too few."""
    first, second = np.eye(2)
    pairs = [[2 * first, first], [first + second, first], [2 * second, second]]
    return [np.array(X) for X in ([first], [second], *pairs)]


def referee(log, entries):
    log.write_text("".join(json.dumps(each) + "\n" for each in entries))
    result = ea.certify(transcript=log, tolerance=1e-12)
    print(result, end="\n\n")
    return result


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        log, entries = Path(folder) / "log.jsonl", [entry(X) for X in their_queries()]
        verdict = referee(log, entries)
        assert verdict.status == "not-identifiable"

        entries += [entry(np.array(X, dtype=float)) for X in verdict.next_queries]
        verdict = referee(log, entries)
        assert verdict.status == "enclosed" and verdict.error_bound < 1e-9
        assert abs(np.array(verdict.W, dtype=float) - W).max() <= verdict.error_bound
