"""Recover a model whose parameters no queries can identify, and show that the function is the same."""

import exactattn
from exactattn import Head, Model

W = [["1/2", -1], [2, "1/3"]]
hidden = Model(
    [
        # These two share W, so only the sum of their v matters.
        Head(W, [1, 4]),
        Head(W, ["1/2", -3]),
        Head([[0, 1], [-1, "3/4"]], [2, -1]),
        # With v = 0, this W could be anything.
        Head([[7, 7], [7, 7]], [0, 0]),
    ]
)

result = exactattn.recover(hidden, heads=4)
print(f"{result.status}: {len(result.model.heads)} heads from {result.queries} queries; 4 were hidden")
for head in result.model.heads:
    print("  W =", head.W.astype(str).tolist(), " v =", head.v.astype(str).tolist())

verdict = exactattn.equiv(hidden, result.model).verdict
print("as functions:", verdict)
assert verdict == "equal"
