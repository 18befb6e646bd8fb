"""The trainers' options, and training through Tokenizer and the ready-made pipelines."""

import copy
import io
import json
import pickle
import random
import sys

import pytest
import tokenizers

import tokmill
from support.sanitizers import scaled, too_slow_sanitized
from support.texts import random_texts
from tokmill import ArgumentTypeError, ConfigError, Tokenizer, models, pre_tokenizers, trainers

KINDS = {
    "BPE": "BpeTrainer",
    "WordPiece": "WordPieceTrainer",
    "WordLevel": "WordLevelTrainer",
    "Unigram": "UnigramTrainer",
}
TEXTS = ["low lower lowest", "new newer newest", "wide wider widest <s> low", "naïve 東京"] * 3
VALUES = {
    "vocab_size": 77,
    "min_frequency": 3,
    "show_progress": False,
    "progress_format": "silent",
    "special_tokens": ["<s>", "</s>"],
    "limit_alphabet": 9,
    "initial_alphabet": ["é"],
    "continuing_subword_prefix": "@@",
    "end_of_word_suffix": "</w>",
    "max_token_length": 5,
}


def untrained(kind, library=tokmill):
    tokenizer = library.Tokenizer(getattr(library.models, kind)())
    tokenizer.pre_tokenizer = library.pre_tokenizers.WhitespaceSplit()
    return tokenizer


def trained(kind, texts, library=tokmill, **options):
    tokenizer = untrained(kind, library)
    trainer = getattr(library.trainers, KINDS[kind])(show_progress=False, **options)
    tokenizer.train_from_iterator(texts, trainer)
    return tokenizer


def saved(tokenizer):
    return json.loads(tokenizer.to_str())


@pytest.mark.parametrize("name", KINDS.values())
def test_properties_equal_the_reference(name):
    ours, theirs = getattr(trainers, name), getattr(tokenizers.trainers, name)
    values = {key: value for key, value in VALUES.items() if hasattr(theirs, key)}

    def read(trainer):
        return {key: repr(getattr(trainer, key)) for key in values}

    assert read(ours()) == read(theirs())
    expected = read(theirs(**values))
    edited = ours()
    for key, value in values.items():
        setattr(edited, key, value)
    for trainer in (ours(**values), edited, pickle.loads(pickle.dumps(edited)), copy.copy(edited)):
        assert read(trainer) == expected
    copy.copy(edited).vocab_size = 5
    assert repr(edited).startswith(f"{name}(vocab_size=77, ")


def test_added_tokens_keep_their_flags_and_alphabets_their_first_characters():
    def read(library):
        tokens = [library.AddedToken("a", lstrip=True), library.AddedToken("b", normalized=True)]
        trainer = library.trainers.BpeTrainer(special_tokens=tokens, initial_alphabet=["xy", ""])
        return repr(trainer.special_tokens), trainer.initial_alphabet

    assert read(tokmill) == read(tokenizers)


@pytest.mark.parametrize(
    ("name", "option", "value"),
    [
        ("BpeTrainer", "vocab_size", -1),
        ("BpeTrainer", "vocab_size", "9"),
        ("BpeTrainer", "special_tokens", "<s>"),
        ("BpeTrainer", "initial_alphabet", [1]),
        ("BpeTrainer", "progress_format", "xml"),
        ("UnigramTrainer", "shrinking_factor", 1.0),
        ("UnigramTrainer", "n_sub_iterations", 0),
        ("UnigramTrainer", "max_piece_length", 0),
    ],
)
def test_bad_trainer_options_are_named(name, option, value):
    with pytest.raises(tokmill.TokenizerError, match=option):
        getattr(trainers, name)(**{option: value})


@pytest.mark.parametrize("kind", KINDS)
def test_every_way_to_train_gives_one_result(kind, tmp_path):
    path = tmp_path / "corpus.txt"
    path.write_text("\n".join(TEXTS), encoding="utf-8")
    results = [untrained(kind) for _ in range(4)]
    model = results[0].model
    assert type(model.get_trainer()).__name__ == KINDS[kind]
    results[0].train([path])
    results[1].train_from_iterator([TEXTS[:5], *TEXTS[5:]], model.get_trainer(), length=12)
    results[2].train_from_counts(results[2].count_words(TEXTS))
    results[3].train_from_iterator(reversed(TEXTS), getattr(tokenizers.trainers, KINDS[kind])())
    assert model.token_to_id("lowest") is not None
    assert len({result.to_str() for result in results}) == 1


def test_stock_trainers_bring_options_that_have_no_property():
    options = {"unk_token": "<unk>", "max_piece_length": 3, "special_tokens": ["<s>"]}
    tokenizer = untrained("Unigram")
    tokenizer.train_from_iterator(TEXTS, tokenizers.trainers.UnigramTrainer(**options))
    assert saved(tokenizer) == saved(trained("Unigram", TEXTS, **options))


def test_get_word_count():
    trainer = trainers.BpeTrainer()
    assert trainer.get_word_count() == 0
    untrained("BPE").train_from_iterator(TEXTS, trainer)
    assert trainer.get_word_count() == len(set(" ".join(TEXTS).split()))


@pytest.mark.parametrize(("name", "given"), [("no-unk", False), ("unk", True)])
def test_the_examples_retrain_exactly(shared, name, given):
    expected = json.loads((shared / f"examples/whitespace-{name}.json").read_bytes())
    special = [token["content"] for token in expected["added_tokens"]]
    tokenizer = Tokenizer(models.BPE(unk_token=expected["model"]["unk_token"]))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    trainer = trainers.BpeTrainer(special_tokens=special if given else [])
    tokenizer.train([shared / f"examples/whitespace-{name}.corpus.txt"], trainer)
    if not given:
        tokenizer.add_special_tokens(special)
    for part in ("model", "added_tokens"):
        assert saved(tokenizer)[part] == expected[part]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"vocab_size": 20, "special_tokens": ["<unk>", "<pad>"]},
        {"min_frequency": 3},
        {"special_tokens": ["low", "<s>", "<s>"]},
        {"vocab_size": 1, "special_tokens": ["<unk>", "<pad>"]},
    ],
)
def test_word_level_equals_the_reference(options):
    texts = random_texts(0, 300) + TEXTS
    ours, theirs = (trained("WordLevel", texts, lib, **options) for lib in (tokmill, tokenizers))
    assert saved(ours) == saved(theirs)


@pytest.mark.parametrize("corpus", ["prose", "code", "world"])
@pytest.mark.parametrize("kind", ["WordPiece", "Unigram"])
@too_slow_sanitized
def test_held_out_text_compresses_as_well_as_with_the_reference(corpus_sample, kind, corpus):
    texts = corpus_sample(corpus, 200_000)
    held_out, rest = texts[::4], [text for at, text in enumerate(texts) if at % 4]
    options = {"vocab_size": 3000, "special_tokens": ["[UNK]"]}
    if kind == "Unigram":
        options["unk_token"] = "[UNK]"
    ours, theirs = (
        sum(map(len, trained(kind, rest, library, **options).encode_batch(held_out)))
        for library in (tokmill, tokenizers)
    )
    assert ours <= theirs * 1.01


@pytest.mark.parametrize("kind", KINDS)
def test_training_is_repeatable_at_every_thread_count(kind):
    rng, results = random.Random(0), set()
    texts = ["".join(rng.choices("abcdefgé東 ", k=40)) for _ in range(scaled(3000))]
    try:
        for threads in (1, 2, 5):
            tokmill.set_threads(threads)
            results.add(trained(kind, texts, vocab_size=2000).to_str())
    finally:
        tokmill.set_threads(None)
    assert len(results) == 1


@pytest.mark.parametrize("kind", KINDS)
def test_an_interrupted_training_changes_nothing(kind):
    def texts():
        yield "other words"
        raise KeyboardInterrupt

    tokenizer = trained(kind, TEXTS)
    before = tokenizer.to_str()
    trainer = getattr(trainers, KINDS[kind])(special_tokens=["<new>"])
    with pytest.raises(KeyboardInterrupt):
        tokenizer.train_from_iterator(texts(), trainer)
    assert tokenizer.to_str() == before


def test_arguments_are_checked_before_the_corpus_is_read():
    texts, tokenizer = iter(TEXTS), untrained("BPE")
    with pytest.raises(ConfigError, match="UnigramTrainer cannot train a BPE"):
        tokenizer.train_from_iterator(texts, trainers.UnigramTrainer())
    with pytest.raises(ArgumentTypeError, match="trainer"):
        tokenizer.train_from_iterator(texts, "bpe")
    with pytest.raises(ArgumentTypeError, match="files"):
        tokenizer.train("corpus.txt")
    with pytest.raises(ArgumentTypeError, match="WordCounts"):
        tokenizer.train_from_counts({"low": 1})
    assert list(texts) == TEXTS


@pytest.mark.parametrize("kind", KINDS)
def test_an_empty_corpus_warns(kind):
    with pytest.warns(UserWarning, match="no words"):
        assert trained(kind, [" "], special_tokens=["<s>"]).get_vocab() == {"<s>": 0}


@pytest.mark.parametrize(
    ("terminal", "show", "drawn"), [(True, True, True), (True, False, False), (False, True, False)]
)
def test_progress_is_drawn_only_on_a_terminal(monkeypatch, capsys, terminal, show, drawn):
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setenv("TERM", "xterm")
    untrained("BPE").train_from_iterator(TEXTS, trainers.BpeTrainer(show_progress=show))
    assert "Counting words" in stream.getvalue() if drawn else not stream.getvalue()
    assert capsys.readouterr().out == ""


def test_progress_as_json_lines(capsys):
    untrained("BPE").train_from_iterator(TEXTS, trainers.BpeTrainer(progress_format="json"))
    lines = [json.loads(line) for line in capsys.readouterr().err.splitlines()]
    assert {tuple(line) for line in lines} == {("stage", "current", "total")}


@pytest.mark.parametrize(
    ("name", "repeatable"),
    [
        ("ByteLevelBPETokenizer", True),
        ("SentencePieceBPETokenizer", True),
        ("CharBPETokenizer", False),
        ("BertWordPieceTokenizer", False),
        ("SentencePieceUnigramTokenizer", False),
    ],
)
def test_ready_made_pipelines_train(name, repeatable, tmp_path):
    path = tmp_path / "corpus.txt"
    path.write_text(" ".join(TEXTS), encoding="utf-8")
    ours, from_iterator, theirs = (getattr(lib, name)() for lib in (tokmill, tokmill, tokenizers))
    ours.train(str(path))
    theirs.train(str(path), show_progress=False)
    from_iterator.train_from_iterator([" ".join(TEXTS)])
    actual, expected = saved(ours), saved(theirs)
    assert saved(from_iterator) == actual
    assert ours.decode(ours.encode("lowest newer").ids) == "lowest newer"
    if not repeatable:
        for file in (actual, expected):
            file["model"].update(vocab=None, merges=None)
    assert actual == expected


def test_retraining_keeps_the_ids_of_added_tokens():
    def retrained(library):
        tokenizer = trained("BPE", ["ab"], library, special_tokens=["<a>"])
        trainer = library.trainers.BpeTrainer(special_tokens=["<b>", "<a>"], show_progress=False)
        tokenizer.train_from_iterator(TEXTS, trainer)
        return saved(tokenizer), tokenizer.get_vocab()

    assert retrained(tokmill) == retrained(tokenizers)


def test_files_train_as_in_the_reference(tmp_path):
    path = tmp_path / "corpus.txt"
    path.write_bytes(b"a b\r\n\na b\rc\na b")
    ours, theirs = (lib.Tokenizer(lib.models.WordLevel()) for lib in (tokmill, tokenizers))
    for tokenizer in (ours, theirs):
        tokenizer.train([str(path)])
    assert ours.get_vocab() == theirs.get_vocab()
    with pytest.raises(tokmill.MissingFileError, match="absent"):
        ours.train([path, tmp_path / "absent"])
