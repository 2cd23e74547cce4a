"""Wall time and peak memory of whole commands, start-up included."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

# A child starts with its parent's peak memory, so a small process stands between us and the command.
_LAUNCHER = """
import json, resource, subprocess, sys, time
start = time.perf_counter()
done = subprocess.run(sys.argv[1:], stdout=subprocess.PIPE, text=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
print(json.dumps([time.perf_counter() - start, peak, done.stdout, done.returncode]))
"""
_BASELINE = """
import sympy
from benchmarks.plain_recipe import plain_recovery
from exactattn.models.random import random_model
head = random_model(32).heads[0]
W, _ = plain_recovery(head.W, [x or x + 1 for x in head.v])
assert W == sympy.Matrix(head.W)
print('{"status": "exact", "queries": 1056}')
"""
_WHERE = """
import exactattn
def symmetric(left, right):
    return [h.W[i][j] == h.W[j][i] for h in left + right for i in range(4) for j in range(i)]
exactattn.witness(4, 3, where=symmetric)
print('{"status": "found"}')
"""
MINILM, GPT2 = "sentence-transformers/all-MiniLM-L6-v2", "distilbert/distilgpt2"


def measure(*arguments, codes=(0,)):
    """Seconds, megabytes and standard output of `python ARGUMENTS`, which must exit with one of `codes`."""
    command = [sys.executable, "-c", _LAUNCHER, sys.executable, *map(str, arguments)]
    *measured, code = json.loads(subprocess.check_output(command, text=True))
    if code not in codes:
        raise subprocess.CalledProcessError(code, arguments)
    return measured


def _row(name, *arguments, repeats=1):
    seconds, peak, output = sorted(measure(*arguments) for _ in range(repeats))[repeats // 2]
    result = json.loads(output) if output.startswith("{") else {}
    return {
        "command": name,
        "result": result.get("status", result.get("verdict", "")),
        "seconds": seconds,
        "peak MB": round(peak),
        "queries": result.get("queries") or "",
    }


def command_row(line, folder="", repeats=1):
    words = [word.replace("@", f"{folder}/") for word in line.split()] + ["--json"] * (line != "--help")
    return _row(f"`{line.replace('@', '')}`", "-m", "exactattn", *words, repeats=repeats)


def one_head_rows():
    return [
        _row("Baseline at d = 32", "-c", _BASELINE, repeats=3),
        *(command_row(f"certify --dim {dim}", repeats=3) for dim in (32, 128)),
        command_row("certify --dim 320"),
        command_row("certify --dim 320 --rank 4"),
        command_row("recover --dim 320 --answers float64"),
    ]


def other_rows():
    lines = [
        "witness --dim 8 --heads 4",
        "witness --dim 64 --heads 12",
        "prove",
        "prove --dim 8",
    ]
    where = _row("`witness(4, 3, where=…)`, with every W symmetric", "-c", _WHERE, repeats=3)
    return [command_row("--help", repeats=9), *map(command_row, lines), where]


def _write_real_inputs(folder):
    from huggingface_hub import hf_hub_download
    from safetensors.numpy import load_file, save_file

    import exactattn

    head = exactattn.load(MINILM, layer=2, head=0, output=0).heads[0]
    K_transposed, Q = head.score.factors
    np.savez(folder / "minilm_head.npz", K=K_transposed.T, Q=Q, v=head.v.astype(np.float32))
    tensors = {
        name: x for name, x in load_file(hf_hub_download(GPT2, "model.safetensors")).items() if "attn" in name
    }
    order = np.roll(np.arange(768), 64)
    for name, x in tensors.items():
        if "c_attn" in name:
            tensors[name] = np.ascontiguousarray(x[..., np.concatenate([order, order + 768, order + 1536])])
        elif "c_proj.weight" in name:
            tensors[name] = x[order]
    (folder / "permuted").mkdir()
    save_file(tensors, folder / "permuted/model.safetensors")
    (folder / "permuted/config.json").write_bytes(Path(hf_hub_download(GPT2, "config.json")).read_bytes())


def real_rows():
    with tempfile.TemporaryDirectory() as folder:
        _write_real_inputs(Path(folder))
        lines = [
            "certify @minilm_head.npz -o @c.json",
            "check @c.json",
            "certify @minilm_head.npz --low-rank",
            f"certify {GPT2} --layer 2 --head 0 --output 0 --low-rank",
            f"equiv {GPT2} @permuted",
        ]
        return [command_row(line, folder) for line in lines]
