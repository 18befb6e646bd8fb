"""Layout 2.0, against the files that it was made from and against tokenizers 1.0."""

import json
import os
import random
import subprocess

import pytest
import tokenizers

import tokmill
from support import pipelines, tokenizers1
from support.texts import random_texts

CORPORA = ("prose", "code", "world", "cjk")
SAMPLES = [
    "bert-base-uncased",
    "digit-lookahead",
    "protein-fixed-padding",
    "roberta-base",
    "t5-small",
]
FLAGS = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized", "special"), False)


@pytest.fixture(scope="module")
def version1():
    if not (python := os.environ.get("TOKMILL_BENCH_TOKENIZERS1")):
        pytest.skip("needs TOKMILL_BENCH_TOKENIZERS1")
    command = [python, "-I", tokenizers1.__file__]
    return lambda cases: json.loads(
        subprocess.check_output(command, input=json.dumps(cases).encode())
    )


@pytest.fixture
def texts(corpus_sample):
    return [text for name in CORPORA for text in corpus_sample(name, 12_000)]


def assert_same(saved, inputs, expected):
    ours = tokmill.Tokenizer.from_str(saved)
    assert any(expected)
    for text, answer in zip(inputs, expected, strict=True):
        if answer:
            found = ours.encode(text, padding=False, truncation=False)
            assert [found.ids, found.type_ids] == answer, repr(text)


def document(model=(), **parts):
    vocab = {char: number for number, char in enumerate("ab12 \n▁é²_")}
    vocab |= {"ab": 10, "12": 11, "?": 12, "▁a": 13, " a": 14, "a\n": 15}
    merges = [["▁", "a"], [" ", "a"], ["a", "b"], ["1", "2"], ["a", "\n"]]
    bpe = {"type": "BPE", "byte_level": False, "unk_token": "?", "vocab": vocab, "merges": merges}
    return json.dumps({"version": "2.0", "model": {**bpe, **dict(model)}, **parts})


def fancy(pattern):
    return {"Regex": {"pattern": pattern, "syntax": "fancy_regex"}}


def metaspace(prepend, match="only_space"):
    return {"type": "Metaspace", "replacement": "▁", "prepend": prepend, "whitespace_match": match}


@pytest.mark.parametrize("name", [*SAMPLES, "whitespace-no-unk"])
def test_samples_encode_like_their_originals(shared, texts, name):
    (original,) = (*shared.glob(f"tokenizers/{name}.json"), *shared.glob(f"examples/{name}.json"))
    ours = tokmill.load(shared / "formats" / "layout-2.0" / f"{name}.json")
    reference = tokenizers.Tokenizer.from_file(str(original))
    inputs = [*texts, ("a pair", "of texts")]
    for mine, theirs in zip(ours.encode_batch(inputs), reference.encode_batch(inputs), strict=True):
        assert (mine.ids, mine.type_ids, mine.tokens) == (
            theirs.ids,
            theirs.type_ids,
            theirs.tokens,
        )
        assert ours.decode(mine.ids) == reference.decode(mine.ids)


@pytest.mark.parametrize(
    "name",
    ["ModernBERT-base", "SmolLM2-135M-Instruct", "bert-base-uncased", "mistral-7b", "t5-small"],
)
def test_real_files_give_the_ids_of_version_1(shared, version1, texts, name):
    original = (shared / "tokenizers" / f"{name}.json").read_text(encoding="utf-8")
    ((saved, expected),) = version1([(original, texts)])
    assert json.loads(saved)["version"] == "2.0"
    assert_same(saved, texts, expected)


def test_random_pipelines_give_the_ids_of_version_1_or_are_refused(version1):
    cases = []
    for rng in map(random.Random, range(80)):
        text, added = pipelines.random_tokenizer(rng)
        cases.append((text, [pipelines.sample_text(rng, added) for _ in range(12)]))
    compared = 0
    for (original, inputs), answer in zip(cases, version1(cases), strict=True):
        if answer is None:
            continue
        try:
            ours = tokmill.Tokenizer.from_str(answer[0])
        except tokmill.FormatError as error:
            assert "gives other ids in tokenizers 1.0" in str(error)
            continue
        for text, expected in zip(inputs, answer[1], strict=True):
            if expected and (ids := ours.encode(text).ids) != expected[0]:
                # The two versions of `tokenizers` disagree; see docs/formats.md.
                assert ids == tokmill.Tokenizer.from_str(original).encode(text).ids
            else:
                compared += 1
    assert compared > 500


def test_what_only_layout_2_can_say(version1):
    patterns = (r"\d{1,3}+", "^.", ".$", "(?m)^a|a$", r"\w+", r"a\b", "(?s)a.", r"\d{2}?")
    control = {"id": 16, "content": "ba", **FLAGS, "special": True, "control": True}
    words = {"type": "WordPiece", "continuing_subword_prefix": "", "max_input_chars_per_word": None}
    documents = [
        *(document(pre_tokenizer={"type": "Split", "pattern": fancy(p)}) for p in patterns),
        *(document(piece_normalizer=metaspace(scheme)) for scheme in ("always", "first", "never")),
        document(normalizer={"type": "Replace", "pattern": fancy("a$"), "content": "b"}),
        document(piece_normalizer={"type": "PrefixSpace"}, added_tokens=[control]),
        document(role_to_token={"unk_token": "?"}, decoder={"type": "ByteLevel"}),
        document(words),
    ]
    rng = random.Random(0)
    inputs = ["".join(rng.choices([*"ab12 \n▁é²_", "12", "ab"], k=12)) for _ in range(150)]
    inputs += ["a" * 300, *random_texts(0, 20)]
    answers = version1([(each, inputs) for each in documents])
    for original, (saved, expected) in zip(documents, answers, strict=True):
        assert_same(original, inputs, expected)
        assert_same(saved, inputs, expected)


@pytest.mark.parametrize(
    ("parts", "reason"),
    [
        ({"piece_normalizer": metaspace("never", "any_unicode")}, "piece_normalizer: whitespace_"),
        ({"piece_normalizer": {"type": "New"}}, "piece_normalizer.type"),
        ({"piece_normalizer": metaspace("first"), "normalizer": {"type": "Nmt"}}, "'first' after"),
        ({"pre_tokenizer": {"type": "Split", "pattern": fancy(r"\h")}}, r"Regex: .* escape \\h"),
        ({"model": {"byte_fallback": True, "byte_level": True}}, "lacks a byte"),
        ({"model": {"byte_fallback": True, "end_of_word_suffix": "_"}}, "or a suffix"),
        ({"added_tokens": [{"id": 4, "content": " ", **FLAGS, "rstrip": True}]}, "an rstrip"),
        ({"post_processor": {"type": "TemplateProcessing", "single": [], "pair": []}}, "must be A"),
    ],
)
def test_what_cannot_be_run_is_refused_with_the_reason(parts, reason):
    with pytest.raises(tokmill.FormatError, match=reason):
        tokmill.Tokenizer.from_str(document(**parts))
