"""The plots of docs/results.md."""

from matplotlib.figure import Figure


def _save(figure, path):
    figure.savefig(path, dpi=110, metadata={"Software": None})


def draw_queries(rows, path):
    figure = Figure(figsize=(9, 4.6), layout="constrained")
    ax = figure.subplots()
    for index, name in enumerate(dict.fromkeys(row["learner"] for row in rows)):
        x, y = zip(
            *((row["parameters"], row["a parameter"]) for row in rows if row["learner"] == name), strict=True
        )
        ax.loglog(x, y, marker="osD^v"[index % 5], label=name, color="black" if index == 10 else None)
    dims = (8, 16, 32)
    parameters = [4 * (d * d + d) for d in dims]
    published = {
        "4 heads, exact: reported in [2]": [16 * d * d - 7 for d in dims],
        "4 heads, exact: reported in [3]": [d + 8 * (d * d + d + 1) for d in dims],
    }
    for (name, counts), style in zip(published.items(), ("--", ":"), strict=True):
        ax.loglog(
            parameters,
            [n / p for n, p in zip(counts, parameters, strict=True)],
            style,
            color="grey",
            label=name,
        )
    ax.loglog([432], [45_012 / 432], "x", color="grey", label="6 heads, float64: reported in [3]")
    ax.loglog([768], [42_798 / 768], "+", color="grey", label="Transformer: reported in [3]")
    ax.set(xlabel="parameters", ylabel="queries for each parameter", title="Queries, at widths 8, 16 and 32")
    ax.set_yticks([1, 2, 4, 10, 30, 100], ["1", "2", "4", "10", "30", "100"])
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize=9, frameon=False)
    _save(figure, path)


def draw_errors(formats, noise, path):
    figure = Figure(figsize=(9, 3.8), layout="constrained")
    left, right = figure.subplots(1, 2)
    left.loglog([row["one rounding"] for row in formats], [row["worst error"] for row in formats], "o-")
    for row in formats:
        left.annotate(f"{row['format']}  ", (row["one rounding"], row["worst error"]), ha="right", fontsize=9)
    left.set(
        xlabel="one rounding",
        ylabel="worst relative error of W",
        title="Number formats, d = 32",
        xlim=(1e-20, 1),
    )
    for index, name in enumerate(("clipped", "norm ≤ 1", "any norm")):
        for kind, style in (("bound", "-"), ("error", "--")):
            sizes = [row[f"{name}: {kind}"] for row in noise]
            right.loglog(
                [row["tolerance"] for row in noise], sizes, style, color=f"C{index}", label=f"{name}: {kind}"
            )
    right.set(xlabel="tolerance", ylabel="largest error in an entry", title="Noise, d = 8")
    right.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize=9, frameon=False)
    _save(figure, path)
