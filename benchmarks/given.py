"""One head from a vocabulary, and from recorded answers."""

import json
import tempfile
import time
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors import safe_open
from scipy.special import softmax

import exactattn as ea
from benchmarks.timing import MINILM, measure
from exactattn.models.random import random_model


def minilm_rows():
    with safe_open(hf_hub_download(MINILM, "model.safetensors"), "np") as weights:
        table = weights.get_tensor("embeddings.word_embeddings.weight")[:, :64]
    model, rows = random_model(64), []
    for answers, learn in (("exact", ea.certify), ("float32", ea.recover)):
        start = time.perf_counter()
        result = learn(model, vocabulary=table, answers=answers)
        seconds, W = time.perf_counter() - start, model.heads[0].W
        rows.append(
            {
                "answers": answers,
                "result": result.status,
                "queries": result.queries - result.validation_queries,
                "relative error of W": float(abs(result.W - W).max() / abs(W).max()),
                "seconds": seconds,
            }
        )
    return rows


def _log(path, count, rng):
    W, v = rng.normal(size=(4, 4)) / 2, rng.normal(size=4)
    inputs = (rng.normal(size=((1, 2, 2, 3)[k % 4], 4)) for k in range(count))
    lines = (json.dumps({"input": X.tolist(), "answer": softmax(X @ W @ X[-1]) @ X @ v}) for X in inputs)
    path.write_text("\n".join(lines))
    return "--transcript", path, "--tolerance", "1e-12"


def _table(path, count, rng):
    np.save(path, rng.normal(size=(count, 16)).astype("f4"))
    return "--vocabulary", path, "--dim", 16


def growth_rows():
    cases = [("rows at d = 16", _table, "table.npy", count) for count in (25_600, 256_000)]
    cases += [("answers at d = 4", _log, "log.jsonl", count) for count in (10_000, 100_000)]
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for what, write, name, count in cases:
            options = write(Path(folder) / name, count, np.random.default_rng(0))
            seconds, peak, output = measure("-m", "exactattn", "certify", *options)
            status = output.split(":")[0]
            rows.append(
                {"given": f"{count:,} {what}", "result": status, "seconds": seconds, "peak MB": round(peak)}
            )
    return rows
