"""Vocabularies and transcripts, as people save them."""

import json

import numpy as np
import pytest

import exactattn as ea
from exactattn import limits
from exactattn.formats.transcripts import read_transcript
from exactattn.formats.vocabularies import read_vocabulary

LINES = ['{"input": [[1, 0.5]], "answer": 2}', '{"input": [[1, 0.5], [0, 1]], "answer": [1, "3/2"]}']


def saved(tmp_path, name, text, encoding="utf-8"):
    (tmp_path / name).write_bytes(text.encode(encoding))
    return tmp_path / name


@pytest.mark.parametrize(
    "text",
    [
        "1,0.5\n-2,3\n",
        "\ufeff1,0.5\r\n-2,3\r\n,\r\n",
        "x;y\n1;0,5\n-2;3\n",
        "word,x,y\ncat,1,1/2\n\ndog,-2,3",
        ",0,1\n0,1,0.5\n1,-2,3\n",
        "x,word,y\n1,cat,0.5\n-2,Total,3",
        "1 5e-1\n-2 3\n",
    ],
)
def test_a_table_reads_the_same_in_every_dress(tmp_path, text):
    table = read_vocabulary(saved(tmp_path, "table.csv", text))
    assert table.size == 2 and [table[k].floats.tolist() for k in (0, 1)] == [[1, 0.5], [-2, 3]]


@pytest.mark.parametrize("row", ["1", "1,x", "1,nan", "1,1e200", "1,,2"])
def test_a_bad_row_is_named_by_its_line(tmp_path, row):
    with pytest.raises(ea.InputError, match="line 4"):
        read_vocabulary(saved(tmp_path, "table.csv", f"1,2\n\n3,4\n{row}\n5,6\n"))


def test_a_row_of_sums_is_not_taken_for_a_token(tmp_path):
    with pytest.raises(ea.InputError, match="line 3: holds the sums"):
        read_vocabulary(saved(tmp_path, "table.csv", "cat,1,2\ndog,3,4\nTotal,4,6"))


def test_a_table_past_the_limit_is_refused_unread(tmp_path):
    np.lib.format.open_memmap(tmp_path / "wide.npy", "w+", "f2", (1, limits.VOCABULARY_WIDTH + 1)).flush()
    with pytest.raises(ea.InputError, match="past the limit"):
        read_vocabulary(tmp_path / "wide.npy")


@pytest.mark.parametrize(
    "text", ["\n".join(LINES), "\ufeff" + "\r\n\r\n".join(LINES), f"[{','.join(LINES)}]"]
)
def test_a_transcript_reads_the_same_in_every_dress(tmp_path, text):
    records = read_transcript(saved(tmp_path, "log.jsonl", text), None, None).records
    assert [(len(y.tokens), float(y.answer.mid)) for y in records] == [(1, 2), (2, 1.25)]


@pytest.mark.parametrize(
    "entry",
    [
        {"input": [[1]], "answer": 1},
        {"input": [], "answer": 1},
        {"input": [[1, 2]], "answer": [2, 1]},
        {"input": [[1, 2]], "answer": None},
        {"input": [3], "answer": 1},
        {"answer": 1},
    ],
)
def test_a_bad_entry_is_named_by_its_line(tmp_path, entry):
    with pytest.raises(ea.InputError, match="line 3"):
        read_transcript(saved(tmp_path, "log.jsonl", "\n".join([*LINES, json.dumps(entry)])), None, None)


def test_too_many_answers_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "TRANSCRIPT_ANSWERS", 1)
    with pytest.raises(ea.InputError, match="the limit is 1;"):
        read_transcript(saved(tmp_path, "log.jsonl", "\n".join(LINES)), None, None)
