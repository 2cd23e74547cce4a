import contextlib
import io
import json
import re
import zipfile
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given, settings
from hypothesis import strategies as st

import exactattn as ea
from exactattn.formats.model_data import model_to_data
from exactattn.formats.sources import model_from_bytes

CLEAN = '{"W": [["1/2", 0],\n [3, -0.25]], "v": [0.1, "-2/3"]}'
SAMPLES = Path(__file__).parents[1] / "samples"


def npz(**arrays):
    np.savez(buffer := io.BytesIO(), **arrays)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "data",
    [
        *(CLEAN.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32")),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("2/3", "2 / 3 ").encode(),
        CLEAN.replace("-", "−").encode(),
        CLEAN.replace("-2", "\\u22122").encode(),
        CLEAN.replace(" ", "\u00a0").encode(),
        CLEAN.replace("0.1", '"1E-1"').encode(),
    ],
)
def test_untidy_files_read_like_clean_ones(data):
    head = model_from_bytes(data).heads[0]
    assert head.W.tolist() == [[0.5, 0], [3, -0.25]]
    assert head.v.tolist() == [Fraction(1, 10), Fraction(-2, 3)]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ('{"W": [[1, 2], [3]], "v": [1, 2]}', r"W\[1\]"),
        ('{"W": [], "v": []}', "W: is empty"),
        ('{"W": [[]], "v": [1]}', "W: is empty"),
        ('{"W": [[1, 2]], "v": [1]}', "square"),
        ('{"W": [[1]], "v": [1, 2]}', "v: has size 2"),
        ('{"W": [[NaN]], "v": [1]}', r"W\[0\]\[0\]"),
        ('{"W": [[1]], "v": [true]}', r"v\[0\]"),
        ('{"W": [[1]], "v": [null]}', r"v\[0\]"),
        ('{"W": [[1]], "v": ["1/0"]}', "divides by zero"),
        ('{"W": [[1]], "v": ["1 2"]}', r"v\[0\]"),
        ('{"W": [[1]], "v": ["1,5"]}', r"v\[0\]"),
        ('{"W": [[1]], "v": [2/3]}', "in quotes"),
        ('{"W": [[1]], "v": ["__import__(1)"]}', r"v\[0\]"),
        ('{"W": [[1]], "v": [1], "v": [2]}', "twice"),
        ('{"W": [[1]], "v": [1], "scael": 2}', "did you mean 'scale'"),
        ('{"w": [[1]], "v": [1]}', "did you mean 'W'"),
        ('{"W": [[1]], "v": [1], "u": null}', "u: is null"),
        ('{"W": [[1]]}', "v: give"),
        ('{"W": [[1]], "K": [[1]], "Q": [[1]], "v": [1]}', "either W"),
        ('{"heads": [{"W": [[1]], "v": [1]}, {"W": [[1]], "v": ["x"]}]}', r"heads\[1\]\.v\[0\]"),
        ('{"heads": []}', "heads"),
        ('{"W": [[1]], "A": [[1, 2]], "w": [1]}', "A: has size"),
        ('{"W": [[1]], "v": [1], "format": "exactattn.model/3"}', "upgrade"),
        ('{"W": [[1e999999999]], "v": [1]}', "exponent"),
        pytest.param('{"W": [[' + "9" * 20_000 + ']], "v": [1]}', "digits", id="digits"),
        pytest.param('{"W": ' + "[" * 100_000, "nested", id="nesting"),
        pytest.param(json.dumps({"K": [[0] * 5000], "Q": [[0] * 5000], "v": [0]}), "limit", id="width"),
        ('{"W": [[[1]]], "v": [1]}', "list of rows"),
        ('{"W": [[1]], "v": [1],}', "extra comma"),
        ('// mine\n{"W": [[1]], "v": [1]}', "comment"),
        ('{"W": [[1]], "v": [1', "line 1, column 21"),
        pytest.param("[" + "1e999," * 100_001 + "0]", "exponents", id="exponents"),
        ("[1]", "expected an object"),
        ("", "empty"),
        (b"\xff\xfe\xfd", "not text"),
        pytest.param(npz(W=np.array([[Fraction(1)]]), v=[1]), "pickle", id="pickle"),
        pytest.param(npz(W=[[np.inf]], v=[1]), r"W\[0\]\[0\]", id="infinite"),
        pytest.param(npz(W=[[True]], v=[1]), "has type", id="boolean"),
        pytest.param(npz(W=[[1j]], v=[1]), "has type", id="complex"),
        pytest.param(npz(W=np.ones((2, 1, 1)), v=[[1]]), "2 heads", id="stack"),
        pytest.param(npz(W=[[1]], v=[1])[:-30], "not a whole", id="truncated"),
    ],
)
def test_bad_files_name_the_file_and_the_place(tmp_path, data, message):
    (path := tmp_path / "m.json").write_bytes(data if isinstance(data, bytes) else data.encode())
    with pytest.raises(ea.InputError, match=rf"m\.json: .*{message}"):
        ea.load(path)


def test_an_npz_header_cannot_claim_a_huge_array():
    header, archive = io.BytesIO(), io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<f8", "fortran_order": False, "shape": (10**6,) * 2}
    )
    with zipfile.ZipFile(archive, "w") as file:
        file.writestr("W.npy", header.getvalue())
    with pytest.raises(ea.InputError, match="past"):
        model_from_bytes(archive.getvalue())


def test_npz_numbers_mean_their_exact_values():
    model = model_from_bytes(npz(W=np.full((2, 1, 1), 0.1, np.float32), v=[[2**62], [3]], scale="1/sqrt(2)"))
    assert model.heads[1].W[0, 0] == Fraction(13421773, 2**27)
    assert model.heads[0].v[0] * 4 == 2**64


@pytest.mark.parametrize("suffix", [".json", ".npz"])
@pytest.mark.parametrize(
    "data",
    [
        {"W": [["1/3", "1e-200"], [0.1, 2**70]], "v": [1, "2/3"], "u": [0, 1], "scale": "1/sqrt(32)", "c": 5},
        {
            "heads": [{"W": [[1]], "v": [[1, 2]], "u": [1]}, {"W": [[2]], "v": [[3, 4]], "scale": 2}],
            "c": [1, 2],
        },
        {"K": [[1, 2]], "Q": [[3, 4]], "V": [[1, 2]], "O": [[1], [2], [3]]},
        {"W": [[1]], "A": [[2]], "w": ["1/7"]},
    ],
)
def test_saving_loses_nothing(tmp_path, data, suffix):
    ea.save(model := ea.load(data), tmp_path / f"m{suffix}")
    assert model_to_data(ea.load(tmp_path / f"m{suffix}")) == model_to_data(model)


@pytest.mark.parametrize("name", ["model-1.json", "model-1.npz"])
def test_released_model_files_open_whole(name):
    head = {"K": [[1, 2]], "Q": [["1/3", -1]], "v": [[1, 0], ["1/2", 2]], "u": [0, 1], "scale": "1/sqrt(2)"}
    other = {"K": [[0, 1]], "Q": [[2, 0]], "v": [[0, 3], [1, 1]]}
    assert model_to_data(ea.load(SAMPLES / name)) == {"heads": [head, other], "c": [1, "-1/7"]}


@pytest.mark.parametrize("name", ["model-1.json", "model-1.npz"])
@settings(max_examples=150)
@given(where=st.integers(0, 10**6), length=st.integers(0, 4), junk=st.binary(max_size=4))
def test_damage_gives_a_model_or_a_clear_error(name, where, length, junk):
    data = (SAMPLES / name).read_bytes()
    where %= len(data)
    with contextlib.suppress(ea.InputError):
        assert model_from_bytes(data[:where] + junk + data[where + length :]).dim == 2


def spreadsheet():
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as file:
        file.writestr("xl/workbook.xml", "<workbook/>")
    return archive.getvalue()


OTHER_FORMATS = {
    "W.csv": b"1,2\n3,4\n",
    "W.tsv": b"a\tb\n1\t2\n",
    "W.txt": b"[[1. 2.]\n [3. 4.]]\n",
    "W.xlsx": spreadsheet(),
    "W.npy": b"\x93NUMPY\x01\x00",
    "W.pt": b"PK",
    "W.PTH": b"PK",
    "W.pkl": b"\x80\x04",
    "W.safetensors": safetensors.numpy.save({"W": np.eye(2), "v": np.ones(2)}),
}


@pytest.mark.parametrize("read", [ea.load, lambda name: ea.equiv(name, name)], ids=["load", "equiv"])
@pytest.mark.parametrize("name", OTHER_FORMATS)
def test_the_advice_for_another_format_works(tmp_path, monkeypatch, name, read):
    monkeypatch.chdir(tmp_path)
    Path(name).write_bytes(OTHER_FORMATS[name])
    with pytest.raises(ea.InputError, match=r"numpy\.savez\(.*\), and give model\.npz") as refusal:
        read(name)
    exec(re.search(r"numpy\.savez\(.*?\)", str(refusal.value))[0], {"numpy": np, "W": np.eye(2), "v": [1, 2]})
    assert read("model.npz")


def test_a_certificate_given_as_a_model_is_sent_to_check():
    with pytest.raises(ea.InputError, match="`exactattn check`"):
        model_from_bytes(bytes(ea.certify(dim=1).certificate))


def test_a_model_is_read_whatever_its_suffix(tmp_path):
    (tmp_path / "m.txt").write_text(CLEAN)
    assert ea.load(tmp_path / "m.txt").dim == 2
