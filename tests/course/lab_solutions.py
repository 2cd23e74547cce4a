"""A solution of each lab, as a student would type it into its cell."""

_W = """
    e = np.eye(ask.dim, dtype=int)
    v = [ask([x]) for x in e]

    def score(a, j):
        weight = (ask([a + e[j], e[j]]) - v[j]) / (a @ v)
        return math.log(weight / (1 - weight))
"""

SOLUTIONS = {
    "learn_v": "def learn_v(ask):\n    return [ask([e]) for e in np.eye(ask.dim, dtype=int)]",
    "read_score": """def read_score(ask, a, b):
    weight = (ask([a + b, b]) - ask([b])) / ask([a])
    return math.log(weight / (1 - weight))""",
    "learn_W": f"def learn_W(ask):{_W}\n    return [[score(a, j) for j in range(ask.dim)] for a in e]",
    "learn_any_W": f"""def learn_any_W(ask):{_W}
    pivot = next(i for i in range(ask.dim) if v[i] != 0)
    directions = np.array([e[i] if v[i] != 0 else e[i] + e[pivot] for i in range(ask.dim)])
    return np.linalg.solve(directions, [[score(a, j) for j in range(ask.dim)] for a in directions])""",
    "learn_exactly": f"""def learn_exactly(ask):{_W}
    W = [[Fraction(score(a, j)).limit_denominator(9) for j in range(ask.dim)] for a in e]
    return {{"W": W, "v": [Fraction(x).limit_denominator(9) for x in v]}}""",
    "twin": 'twin = {"heads": [{"W": [[2]], "v": [3]}, {"W": [[-1]], "v": [4]}]}',
    "tokens": "tokens = [[0], [3], [1]]",
}
