"""Documents are plain text, for every worker and from a job's start to its end."""

import hashlib
import json

import pytest

import tokmill
from tokmill.corpus import _encoder, _prepare

PLAIN, SPELLED = [0, 1, 2, 3, 4], [5, 6]


def tokenizer(template="<u>"):
    """Its model spells the special token `ab`, and its template writes `<u>`."""
    vocab = {token: id for id, token in enumerate([*"ab<u>", "ab"])}
    made = tokmill.Tokenizer(tokmill.models.BPE(vocab, [("a", "b")]))
    made.add_special_tokens(["ab"])
    made.add_tokens(["<u>"])
    made.chat_template = template
    return made


@pytest.fixture
def prepare(tmp_path, monkeypatch):
    monkeypatch.setattr(_prepare, "PART_BYTES", 1)
    inputs = [tmp_path / "1.jsonl", tmp_path / "2.jsonl"]
    for path in inputs:
        path.write_text(json.dumps({"text": "ab<u>"}) + "\n")

    def run(tokenizer, **options):
        done = tokmill.prepare(inputs, tokenizer, tmp_path / "out", show_progress=False, **options)
        return done and [ids.tolist() for ids in tokmill.corpus.open(tmp_path / "out")]

    return run


def test_workers_bar_the_same_tokens(prepare):
    assert prepare(tokenizer(), task=(0, 2)) is None
    with pytest.raises(tokmill.ConfigError, match="the tokenizer differs"):
        prepare(tokenizer(template=""))
    assert prepare(tokenizer(template="Other words, the same <u>")) == [PLAIN] * 2


def test_documents_that_start_as_rendered_chats_are_counted(tmp_path, prepare, recwarn):
    texts = ["<u>a", "", "<", "u>", "a<u>", "<u>"]
    (tmp_path / "2.jsonl").write_text("".join(json.dumps({"text": it}) + "\n" for it in texts))
    assert prepare(tokenizer(), task=(1, 2)) is None
    with pytest.warns(UserWarning, match=r"^3 document\(s\) start with a control.*--chat"):
        prepare(tokenizer())
    tokmill.prepare(iter(texts), tokenizer(), tmp_path / "matched", encode_special_tokens=False)
    assert not recwarn


def test_rows_get_the_models_eos_unless_the_job_began_without(tmp_path):
    (path := tmp_path / "in.jsonl").write_text('{"text": "a"}\n{"text": "b"}\n')

    def rows(folder, made, **options):
        tokmill.prepare(path, made, tmp_path / folder, seq_len=2, **options)
        return [ids.tolist() for ids in tokmill.corpus.open(tmp_path / folder)]

    tokenizer().save_pretrained(tmp_path / "model")
    for config in ({}, {"eos_token": "ab"}):
        (tmp_path / "model/tokenizer_config.json").write_text(json.dumps(config))
        made = tokmill.load(tmp_path / "model")
        with pytest.warns(UserWarning, match="give --eos"):
            assert rows("begun", made) == [[0, 1]]
    assert rows("new", made) == rows("new", made) == [[0, 5], [1, 5]]
    assert rows("bare", made, add_special_tokens=False) == [[0, 1]]
    assert rows("bos", made, bos="ab") == [[5, 0], [5, 1]]


def test_matching_can_be_asked_for(prepare):
    assert prepare(tokenizer(), encode_special_tokens=False) == [SPELLED] * 2


def test_a_job_of_the_first_release_ends_as_it_began(prepare, monkeypatch):
    def as_released(pipeline, options, *_):
        digest = hashlib.sha256(_encoder._pack(pipeline)).hexdigest()
        return _encoder.Encoder(pipeline, options, None), digest, len(pipeline.vocabulary)

    with monkeypatch.context() as patch:
        patch.setattr(_prepare, "job_encoder", as_released)
        assert prepare(tokenizer(), task=(0, 2)) is None
    for _ in ("unfinished", "finished"):
        with pytest.warns(UserWarning, match="prepare into a new folder"):
            assert prepare(tokenizer()) == [SPELLED] * 2
