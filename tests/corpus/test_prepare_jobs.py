"""Jobs give the same bytes however they are run, stopped and resumed."""

import json
import os
import random
import subprocess
import sys

import numpy as np
import pytest

import tokmill
from support.shards import files_in
from tokmill._cli import main
from tokmill._inputs import streams
from tokmill.corpus import _encoder, _prepare
from tokmill.corpus._folder import JobFolder

FORMATS = ["npy", "megatron", "llmc", "nanogpt", "parquet"]
PART_BYTES = 4000
LETTERS = "abcdefgh"

# Runs a job. It is killed just before or after its `kill`-th rename, or its files are limited.
CHILD = f"""
import json, os, resource, signal, sys, tokmill
from tokmill.corpus import _prepare
_prepare.PART_BYTES = {PART_BYTES}
arguments, options, kill, limit = json.loads(sys.argv[1])
steps, rename = iter(range(1, 10**9)), os.replace
def step():
    if next(steps) == kill:
        os.kill(os.getpid(), signal.SIGKILL)
os.replace = lambda *paths: (step(), rename(*paths), step())
if limit:
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
try:
    tokmill.prepare(*arguments, **options)
except tokmill.TokenizerError as error:
    sys.exit(str(error))
"""


class Corpus:
    def __init__(self, root):
        rng = random.Random(0)
        sizes = [rng.choice([0, 0, 1, 30, 300]) for _ in range(300)]
        sizes[100] = 9000
        self.texts = ["".join(rng.choices(LETTERS, k=size)) for size in sizes]
        self.root, self.input, self.tokenizer = root, root / "in.jsonl", root / "tokenizer.json"
        self.lines = [json.dumps({"text": text}) + "\n" for text in self.texts]
        self.input.write_text("".join(self.lines))
        vocab = {token: id for id, token in enumerate([*LETTERS, "</s>"])}
        tokmill.Tokenizer(tokmill.models.BPE(vocab, [])).save(self.tokenizer)

    def run(self, name, **options):
        options = {"shard_tokens": 3000, **options}
        return tokmill.prepare(self.input, self.tokenizer, self.root / name, **options)

    def spawn(self, name, kill=0, limit=0, **options):
        paths = [str(path) for path in (self.input, self.tokenizer, self.root / name)]
        job = json.dumps([paths, {"shard_tokens": 3000, **options}, kill, limit])
        return subprocess.Popen([sys.executable, "-c", CHILD, job], stderr=subprocess.PIPE)

    def files(self, name):
        return files_in(self.root / name)

    def spoil(self, *numbers):
        for number in numbers:
            self.lines[number - 1] = "{oops\n"
        self.input.write_text("".join(self.lines))


def ended(process):
    message = process.communicate(timeout=60)[1].decode()
    return process.returncode, message


@pytest.fixture
def corpus(tmp_path, monkeypatch):
    monkeypatch.setattr(_prepare, "PART_BYTES", PART_BYTES)
    return Corpus(tmp_path)


@pytest.mark.parametrize("seq_len", [None, 128])
def test_shards_are_full_and_lose_nothing(corpus, seq_len):
    manifest = corpus.run("out", eos="</s>", seq_len=seq_len)
    shards = manifest.shards + ([manifest.tail] if seq_len else [])
    arrays = [np.load(corpus.root / "out" / shard.ids.name) for shard in shards]
    expected = [id for text in corpus.texts for id in [*map(LETTERS.index, text), 8]]
    assert np.concatenate([array.ravel() for array in arrays]).tolist() == expected
    full = arrays[: len(manifest.shards) - 1]
    assert {array.shape for array in full} == {(23, 128) if seq_len else (3000,)}
    assert (manifest.documents, manifest.tokens, manifest.dtype) == (300, len(expected), "uint8")


def test_many_small_files_fill_shards(corpus):
    corpus.run("one", eos="</s>")
    corpus.input = corpus.root / "many"
    corpus.input.mkdir()
    for index, line in enumerate(corpus.lines):
        (corpus.input / f"{index:03}.jsonl").write_text(line)
    corpus.run("out", eos="</s>")
    assert corpus.files("out") | {"manifest.json": 0} == corpus.files("one") | {"manifest.json": 0}


@pytest.mark.parametrize("seq_len", [None, 128])
@pytest.mark.parametrize("format", FORMATS)
def test_tasks_parts_and_batches_change_nothing(corpus, monkeypatch, format, seq_len):
    options = {"format": format, "seq_len": seq_len}
    assert [corpus.run("tasks", task=(i, 3), **options) is None for i in (2, 0, 1)] == [1, 1, 0]
    monkeypatch.setattr(_prepare, "PART_BYTES", 1 << 26)
    corpus.run("whole", **options)
    monkeypatch.setattr(streams, "CHUNK_BYTES", 64)
    corpus.run("small", **options)
    assert corpus.files("tasks") == corpus.files("small") == corpus.files("whole")


def test_tasks_at_the_same_time(corpus):
    corpus.run("whole")
    tasks = [corpus.spawn("out", task=(index, 3)) for index in range(3)]
    assert list(map(ended, tasks)) == [(0, "")] * 3
    assert corpus.files("out") == corpus.files("whole")


@pytest.mark.parametrize(
    "options",
    [{}, {"format": "megatron", "eos": "</s>"}, {"seq_len": 128, "bos": "</s>"}, {"task": (0, 1)}],
    ids=str,
)
def test_killed_at_random_points(corpus, options):
    corpus.spoil(5, 250)
    corpus.run("whole", on_error="skip", **options)
    rng, kills = random.Random(str(options)), 0
    while (end := ended(corpus.spawn("out", rng.randint(1, 45), on_error="skip", **options)))[0]:
        assert end == (-9, "")
        assert corpus.files("out").items() <= corpus.files("whole").items()
        kills += 1
    assert kills
    assert corpus.files("out") == corpus.files("whole")


@pytest.mark.parametrize("format", ["megatron", "parquet"])
def test_a_full_disk_leaves_a_job_that_resumes(corpus, format):
    corpus.run("whole", format=format)
    status, message = ended(corpus.spawn("out", limit=3000, format=format))
    assert status == 1
    assert message.endswith("cannot write the file: File too large\n")
    assert not list((corpus.root / "out").rglob("*.tmp"))
    corpus.run("out", format=format)
    assert corpus.files("out") == corpus.files("whole")


def test_a_bad_record_stops_and_skipping_carries_on(corpus, monkeypatch):
    corpus.spoil(280, 290)
    corpus.run("whole", on_error="skip")
    with pytest.raises(tokmill.InputError, match=r"in\.jsonl: line 280 "):
        corpus.run("out")
    counts, encode = [], _encoder.Encoder.encode

    def counting(self, batch):
        counts.append(len(batch.starts))
        return encode(self, batch)

    monkeypatch.setattr(_encoder.Encoder, "encode", counting)
    manifest = corpus.run("out", on_error="skip")
    assert 0 < sum(counts) < 150
    assert (manifest.documents, manifest.skipped) == (298, 2)
    assert corpus.files("out") == corpus.files("whole")
    records = map(json.loads, corpus.files("out")["skipped.jsonl"].splitlines())
    assert [(r["line"], r["raw"].strip()) for r in records] == [(280, "{oops"), (290, "{oops")]


@pytest.mark.parametrize("task", [None, (0, 2)], ids=["finished", "unfinished"])
def test_changes_are_refused_by_name(corpus, task):
    corpus.run("out", task=task)
    before = corpus.files("out")
    with pytest.raises(tokmill.ConfigError, match="eos was None and is now '</s>'"):
        corpus.run("out", eos="</s>")
    os.utime(corpus.input, (1, 1))
    with pytest.raises(tokmill.ConfigError, match=r"in\.jsonl has changed"):
        corpus.run("out")
    corpus.tokenizer = None
    with pytest.raises(tokmill.ConfigError, match="the tokenizer differs"):
        corpus.run("out")
    assert corpus.files("out") == before


def test_the_digest_ignores_order_but_not_what_decides_ids(corpus):
    corpus.input.write_text('{"text": "ab"}')
    names = map(str, range(100))

    def digest(vocab, merges=(), step=1, added=()):
        corpus.tokenizer = tokmill.Tokenizer(tokmill.models.BPE(vocab, list(merges)))
        marks = [("a", 0), ("b", 1)][::step]
        template = tokmill.processors.TemplateProcessing("a $A b", special_tokens=marks)
        corpus.tokenizer.post_processor = tokmill.processors.Sequence([template])
        corpus.tokenizer.add_tokens(list(added))
        return corpus.run(next(names)).tokenizer_sha256

    vocab = {"a": 0, "b": 1, "ab": 2}
    plain = digest(vocab)
    assert digest(dict(reversed(vocab.items())), step=-1) == plain
    others = [
        digest({"b": 0, "a": 1, "ab": 2}),
        digest(vocab, [("a", "b")]),
        digest(vocab, added=["ab"]),
        digest(vocab, added=[tokmill.AddedToken("ab", special=True), "ab"]),
    ]
    assert len({plain, *others}) == 5


@pytest.mark.parametrize("task", [None, (0, 1)], ids=["here", "worker"])
def test_added_tokens_keep_what_a_saved_file_would_lose(corpus, task):
    corpus.input.write_text('{"text": "ab ba"}')
    corpus.tokenizer = tokmill.Tokenizer(tokmill.models.BPE({"a": 0, "b": 1, " ": 2, "c": 3}, []))
    corpus.tokenizer.add_tokens([tokmill.AddedToken("ab", special=True), "ab", "ba"])
    corpus.tokenizer.model = tokmill.models.BPE({"a": 0, "b": 1, " ": 2}, [])
    corpus.run("out", task=task)
    assert tokmill.corpus.open(corpus.root / "out")[0].tolist() == [0, 1, 2, 5]


def test_a_tokenizer_that_samples_is_refused(corpus):
    for name, model in {
        "dropout": tokmill.models.BPE({"a": 0}, [], dropout=0.1),
        "alpha": tokmill.models.Unigram([("a", -1.0)], 0, alpha=0.1),
    }.items():
        corpus.tokenizer = tokmill.Tokenizer(model)
        with pytest.raises(tokmill.ConfigError, match=f"has {name}, so no two runs agree"):
            corpus.run("out")


def test_a_false_start_does_not_block_the_folder(corpus):
    with pytest.raises(tokmill.InputError, match="has no field 'body'"):
        corpus.run("out", field="body")
    assert corpus.run("out").documents == 300


def test_a_deleted_shard_is_made_again(corpus):
    corpus.run("out")
    before = corpus.files("out")
    (corpus.root / "out" / "shard-00002.npy").unlink()
    corpus.run("out")
    assert corpus.files("out") == before


@pytest.mark.parametrize("task", [None, (0, 2)])
def test_a_second_job_is_refused(corpus, task):
    folder = JobFolder(str(corpus.root / "out"))
    folder.create()
    with folder.lock(_prepare._JOB_LOCK), pytest.raises(OSError, match="another job is running"):
        corpus.run("out", task=task)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("out", {"eos": "<eos>"}, "not in the tokenizer's vocabulary"),
        ("out", {"format": "csv"}, "choose one of"),
        ("out", {"task": (2, 2)}, "from 0"),
        ("out", {"seq_len": 4000}, "must be at least"),
        ("out", {"shard_tokens": 0}, "positive"),
        (".", {}, "in the output folder"),
    ],
)
def test_bad_options(corpus, name, options, message):
    with pytest.raises(tokmill.ConfigError, match=message):
        corpus.run(name, **options)


def test_an_empty_corpus_and_a_foreign_folder(corpus):
    corpus.input.write_text("\n")
    with pytest.raises(tokmill.InputError, match="the corpus is empty"):
        corpus.run("out")
    (corpus.root / "mine").mkdir()
    (corpus.root / "mine" / "notes").touch()
    with pytest.raises(tokmill.ConfigError, match="holds 'notes'"):
        corpus.run("mine")


@pytest.mark.parametrize(
    "command", [["prepare"], ["prune"], ["extend", "--new-tokens=2"], ["train", "--vocab-size=300"]]
)
def test_commands_take_an_input_format(tmp_path, capsys, command):
    (tmp_path / "a.json").write_text('{"words": ["zqxj zqxj zqxj zqxj"]}\n' * 20)
    arguments = [*command, str(tmp_path / "a.json"), "-o", str(tmp_path / "out")]
    assert main(arguments) == 1
    assert "set the input format to text" in capsys.readouterr().err
    assert main([*arguments, "--input-format", "text"]) == 0
    assert ("holds 1 document and" in capsys.readouterr().err) == (command == ["prepare"])


def test_the_parent_of_a_linked_folder_is_that_of_its_target(tmp_path):
    corpus = Corpus(tmp_path)
    (tmp_path / "far" / "away").mkdir(parents=True)
    (tmp_path / "far" / "in.jsonl").write_text('{"text": "cab"}\n')
    (tmp_path / "link").symlink_to(tmp_path / "far" / "away")
    tokmill.prepare(tmp_path / "link" / ".." / "in.jsonl", corpus.tokenizer, tmp_path / "out")
    assert [ids.tolist() for ids in tokmill.corpus.open(tmp_path / "out")] == [[2, 0, 1]]
