"""Run the benchmarks, and rewrite docs/results.md and its plots. They need Coq and download models.

`python -m benchmarks coq families` measures those sections alone, and keeps the others as they stand.
"""

import json
import os
import platform
import re
import sys
from importlib.metadata import version
from pathlib import Path
from statistics import median

os.environ["OMP_NUM_THREADS"] = "1"

from benchmarks import coq, families, figures, given, layers, learners, many_heads, timing
from exactattn.files import write_file

DOCS = Path(__file__).parent.parent / "docs"
_LARGE = "import json, benchmarks.many_heads as m; print(json.dumps(m.large_float_row()))"


def cell(value):
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float) and (0 < value < 0.05):
        return f"{value:.1e}"
    if isinstance(value, float):
        return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    return f"{value:,}" if isinstance(value, int) else str(value)


def table(rows):
    lines = [
        list(rows[0]),
        ["---"] * len(rows[0]),
        *([cell(value) for value in row.values()] for row in rows),
    ]
    text = "\n".join("| " + " | ".join(line) + " |" for line in lines)
    print(text, end="\n\n", file=sys.stderr, flush=True)
    return text


def machine():
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    libraries = ", ".join(
        f"{name} {version(name)}" for name in ("python-flint", "sympy", "z3-solver", "numpy")
    )
    processor = named[1] if named else platform.processor()
    system = f"{platform.system()}, Python {platform.python_version()}"
    return f"{os.cpu_count()} cores of {processor}, {system}, {libraries}"


def large_rows():
    _, peak, output = timing.measure("-c", _LARGE)
    return [row | {"peak MB": round(peak)} for row in json.loads(output)]


def by_learner(queries):
    """One row for each learner, with its widths side by side."""
    rows = {}
    for run in queries:
        row = rows.setdefault(run["learner"], {"learner": run["learner"]})
        row[f"d = {run['d']}"] = f"{run['queries']:,}" + (f" ({run['reported']})" if run["reported"] else "")
    for run in queries:  # the widest comes last
        rows[run["learner"]]["a parameter, at 32"] = run["a parameter"]
    return list(rows.values())


def queries_section():
    queries = learners.query_rows()
    figures.draw_queries(queries, DOCS / "images/queries.png")
    return f"""
Random models of small fractions, from `recover --dim D`. The queries leave out validation. Counts in
brackets are reported in [the papers](paper.md) and were not rerun: [1] is arXiv 2601.16873, [2] is arXiv
2608.03294, and [3] is IACR ePrint 2026/1678.

![Queries for each parameter](images/queries.png)

{table(by_learner(queries))}
"""


def nuclear_section():
    return f"""
Gaussian K and Q, with the rank not given. The queries include validation.

{table(learners.low_rank_rows())}
"""


def errors_section():
    formats, noise = learners.format_rows(), learners.noise_rows()
    figures.draw_errors(formats, noise, DOCS / "images/errors.png")
    return f"""
![Errors](images/errors.png)

Formats: d = 32, entries N(0, 1/d) with a quarter of v zero, W scaled by 1e-3, 1 and 1e3, and ten models of
each. The target rounds each intermediate result to the format. The error is ‖ΔW‖_F/‖W‖_F.

{table(formats)}

Noise: d = 8, entries N(0, 1/d), and every answer off by the whole tolerance. These are medians over ten
models, of the largest error in W and of the proved bound. The clipped estimator is given the true ‖W‖_F and
min|vᵢ|.

{table(noise)}

Labels and Transformers, over ten Gaussian models each, from float64:

{table(learners.label_and_transformer_rows())}

The same classes from `certify`, on random models of small fractions. The figures are medians.

{table(learners.certified_rows())}
"""


def many_heads_section():
    return f"""
The baseline interpolates afresh for every entry, on the same models. Exact answers, with validation left out:

{table(many_heads.exact_rows())}

Proved by `certify`, with validation and the checker included. MB is the size of the certificate. At (8, 4),
[3] reports 592 queries with no certificate.

{table(many_heads.certified_rows())}

Float64 answers, with entries N(0, 1/d) and validation included:

{table(many_heads.float_rows())}

{table(large_rows())}
"""


def families_section():
    rows = families.rows()
    return f"""
`identify` on each built-in family at d = 3. The ranks are for inputs of at most 1, 2 and 3 tokens. The time
includes making and checking the certificate, and its median is {median(x["seconds"] for x in rows):.1f} s.

{table(rows)}
"""


def members_section():
    return f"""
`certify --family` on ten random members, from exact answers. The figures are medians, and include validation
and the checker.

{table(families.member_rows())}

The largest tolerance, among powers of ten, at which three random members at d = 2 are all `local`:

{table(families.tolerance_rows())}
"""


def given_section():
    return f"""
A random head of width 64, over the first 64 coordinates of MiniLM's 30,522 token embeddings. The queries
leave out validation.

{table(given.minilm_rows())}

Whole runs of `certify`, on random tables and on random inputs of one to three tokens:

{table(given.growth_rows())}
"""


def coq_section():
    return f"""
`check --coq`, as whole commands. The first row compiles the library into an empty cache, and the
others use it.

{table(coq.rows())}
"""


def commands_section():
    return f"""
Whole commands, with start-up. The baseline is the plain recipe: dense mpmath matrices and one
`Matrix.LUsolve` a column, with no validation or certificate. It and `certify` at d = 32 and 128 are medians
of three runs, and `--help` of nine.

{table(timing.one_head_rows() + timing.other_rows())}

Real layers, already downloaded. `minilm_head.npz` is layer 2, head 0 of {timing.MINILM} (d = 384, rank 32),
without biases or scale, read out through output 0. `permuted` is distilgpt2 with the heads of all six
layers rotated.

{table(timing.real_rows())}
"""


def layers_section():
    return f"""
`equiv` on a bfloat16 Llama checkpoint and a copy with every layer edited, as whole commands.
"Rewrite" keeps the function and changes every row: it moves the groups, turns each rotary pair by a quarter,
doubles V and halves O. The wide layer has random weights and no groups.

{table(layers.rows())}
"""


def audit_section():
    from benchmarks import audit  # the other sections need no torch

    return f"""
`equiv` on layer {audit.LAYER} of each model and a torch module around its weights, with inputs of up to 1,024
tokens. Seconds are of CPU time, and leave out reading the reference. Faithful boxes, with one audit a seed:

{table(audit.faithful_rows())}

Modules with one slip, in float32:

{table(audit.faulty_rows())}
"""


def whole_layer_section():
    from benchmarks import whole_layer  # as for audits, it needs torch

    return f"""
`recover --heads {whole_layer.HEADS}` on the float32 ONNX export of each layer, as a whole command.
Seconds are of CPU time, and the queries include validation. The distilgpt2 blocks have their LayerNorm and
residual. The distance is the largest relative error in a head's parameters, from `equiv` against the
checkpoint. The fresh error is the largest relative one in the attention's output, over
{whole_layer.FRESH} inputs of {whole_layer.LENGTH} standard normal tokens; always answering 0 would score 1.

The student has the layer's true shape and norm. It is trained with Adam for as many seconds, on as many
queries, which are drawn as the fresh inputs are.

{table(whole_layer.rows())}
"""


SECTIONS = {
    "queries": ("Queries against parameters", queries_section),
    "nuclear": ("Nuclear norm against the cross", nuclear_section),
    "errors": ("Error against number format and noise", errors_section),
    "many-heads": ("Many heads", many_heads_section),
    "families": ("Families", families_section),
    "members": ("Members of a family", members_section),
    "given": ("Vocabularies and transcripts", given_section),
    "coq": ("Coq", coq_section),
    "layers": ("Comparing real layers", layers_section),
    "audit": ("Audits", audit_section),
    "whole-layer": ("Whole layers", whole_layer_section),
    "commands": ("Time and memory", commands_section),
}


def main(chosen):
    if unknown := set(chosen) - set(SECTIONS):
        sys.exit(f"no section is called {unknown.pop()}; choose from {', '.join(SECTIONS)}")
    page = DOCS / "results.md"
    introduction = f"""# Measured results

`make bench` writes this page. It was measured on {machine()}, with one thread.
Times are single runs unless stated, and vary by tens of percent on a shared machine.
"""
    for name in chosen or SECTIONS:
        title, measure = SECTIONS[name]
        measured = measure()
        texts = dict(part.split("\n", 1) for part in page.read_text().split("\n## ")[1:]) | {title: measured}
        parts = [f"## {title}\n{texts[title]}" for title, _ in SECTIONS.values() if title in texts]
        write_file(page, "\n".join([introduction, *parts]))


main(sys.argv[1:])
