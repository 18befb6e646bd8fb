"""What any release has saved still opens. tools/make_saved_files.py makes the files."""

import os
import pickle
import shutil
from pathlib import Path

import pytest

import tokmill
from support import saved

SAVED = Path(__file__).with_name("saved")
IDS = [[2, 1, 0, 3], [3], [2, 2, 0, 1, 3], [1, 3], [0, 2, 1, 0, 2, 1, 0, 3]]


@pytest.fixture(params=sorted(os.listdir(SAVED)))
def folder(request, tmp_path):
    """A copy of one release's files, as if they had been made here."""
    folder = shutil.copytree(SAVED / request.param, tmp_path / "saved")
    for path in (*folder.rglob("*.json"), folder / "dataset.pickle"):
        path.write_bytes(path.read_bytes().replace(saved.ORIGIN, bytes(folder)))
    os.utime(folder / "input.jsonl", ns=(saved.INPUT_NS, saved.INPUT_NS))
    return folder


def unpickle(path):
    return pickle.loads(path.read_bytes())


def prepare(folder, name):
    arguments = folder / "input.jsonl", folder / "tokenizer.json", folder / name
    return tokmill.prepare(*arguments, **saved.JOB)


def rows(dataset):
    return [ids.tolist() for ids in dataset]


@pytest.mark.parametrize("name", ["objects", "accelerated"])
def test_pickles(folder, name):
    if name == "accelerated":
        pytest.importorskip("transformers")
    entries = unpickle(folder / f"{name}.pickle")
    assert entries
    for kind, data, observed in entries:
        value = pickle.loads(data)
        assert (type(value).__name__, saved.observe(value)) == (kind, observed)


def test_counts(folder):
    counts = tokmill.WordCounts.load(folder / "words.counts")
    assert dict(counts.items()) == {"a": 2, "ab": 2, "abab": 1, "abba": 1, "b": 2, "ba": 2}
    tokenizer = saved.small_tokenizer()
    tokenizer.train_from_counts(counts, tokmill.trainers.BpeTrainer(show_progress=False))
    assert tokenizer.encode("abba").tokens == ["abba"]


def test_a_finished_job(folder):
    tokmill.corpus.verify(folder / "finished")
    dataset = tokmill.corpus.open(folder / "finished")
    assert rows(dataset) == rows(unpickle(folder / "dataset.pickle")) == IDS
    assert unpickle(folder / "manifest.pickle").shards == dataset.manifest.shards
    assert prepare(folder, "finished") == dataset.manifest


def test_an_unfinished_job_carries_on(folder):
    first_shard = folder / "unfinished" / "shard-00000.npy"
    os.utime(first_shard, ns=(0, 0))
    with pytest.raises(tokmill.MissingFileError, match="not finished"):
        tokmill.corpus.open(folder / "unfinished")
    assert prepare(folder, "unfinished") == tokmill.corpus.open(folder / "finished").manifest
    assert rows(tokmill.corpus.open(folder / "unfinished")) == IDS
    assert first_shard.stat().st_mtime_ns == 0
