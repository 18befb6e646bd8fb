"""BPE training through the public API, against the reference."""

import json
import random

import pytest
import tokenizers

import tokmill
from support.pipelines import (
    DIGIT_GROUPS,
    POSSESSIVE,
    assemble,
    byte_level,
    component,
    metaspace,
    random_stages,
    sample_text,
    split,
)

BYTES = tokenizers.pre_tokenizers.ByteLevel.alphabet()

# Normalizers, pre-tokenizers and the trainer's options.
SETUPS = {
    "bytes": ([], [byte_level()], {"initial_alphabet": BYTES, "special_tokens": ["<s>", "in"]}),
    "split bytes": (
        [component("NFC")],
        [split(POSSESSIVE), byte_level(use_regex=False)],
        {"min_frequency": 3},
    ),
    "digits": ([], [split(DIGIT_GROUPS), byte_level(True)], {"max_token_length": 5}),
    "whitespace": ([component("NFKD"), component("Lowercase")], [component("Whitespace")], {}),
    "metaspace": ([component("NFKC")], [metaspace()], {"max_token_length": 16}),
    "whole texts": ([], [], {"min_frequency": 2}),
}


def trained(library, texts, normalizers=(), pre_tokenizers=(), trainer="BpeTrainer", **options):
    kind = "BPE" if trainer == "BpeTrainer" else "WordPiece"
    model = json.loads(tokenizers.Tokenizer(getattr(tokenizers.models, kind)()).to_str())["model"]
    document = assemble(model, normalizers, pre_tokenizers)
    tokenizer = library.Tokenizer.from_str(document)
    chosen = getattr(library.trainers, trainer)(show_progress=False, **options)
    tokenizer.train_from_iterator(texts, chosen)
    saved = json.loads(tokenizer.to_str())
    return saved["model"] | {"added_tokens": saved["added_tokens"]}


def assert_as_reference(*arguments, **options):
    expected = trained(tokenizers, *arguments, **options)
    assert trained(tokmill, *arguments, **options) == expected
    return expected


@pytest.mark.parametrize("setup", SETUPS)
@pytest.mark.parametrize("corpus", ["prose", "code", "world", "cjk"])
def test_real_text(corpus_sample, corpus, setup):
    normalizers, pre_tokenizers, options = SETUPS[setup]
    texts = corpus_sample(corpus, 60_000)
    model = assert_as_reference(texts, normalizers, pre_tokenizers, vocab_size=2500, **options)
    assert len(model["merges"]) > 300


@pytest.mark.filterwarnings("ignore:the corpus has no words")
@pytest.mark.parametrize("seed", range(40))
def test_small_corpora_under_random_pipelines(seed):
    rng = random.Random(seed)
    assert_as_reference(
        [sample_text(rng) for _ in range(30)],
        *random_stages(rng),
        vocab_size=rng.choice([60, 120, 1000]),
        min_frequency=rng.choice([0, 2]),
        max_token_length=rng.choice([3, 6, 99]),
        special_tokens=rng.choice([[], ["<s>", "aa"]]),
    )


def test_the_highest_count_wins_then_the_smallest_ids():
    texts = ["ba", "ac", "ab", "cc", "cc", "cb"]
    model = assert_as_reference(texts, special_tokens=["<s>", "c"])
    assert model["merges"] == [list(pair) for pair in ("cc", "cb", "ac", "ab", "ba")]
    tokens = sorted(model["vocab"], key=model["vocab"].get)
    assert tokens == ["<s>", "c", "a", "b", "cc", "cb", "ac", "ab", "ba"]


@pytest.mark.parametrize(("limit", "longest"), [(1, 2), (3, 2), (4, 3), (5, 4)])
def test_the_length_limit_is_exclusive_and_spares_pairs_of_characters(limit, longest):
    model = assert_as_reference(["abc", "defg"], max_token_length=limit)
    assert max(map(len, model["vocab"])) == longest


@pytest.mark.parametrize(
    "options",
    [
        {"continuing_subword_prefix": "##"},
        {"end_of_word_suffix": "</w>"},
        {"limit_alphabet": 10},
        {"trainer": "WordPieceTrainer"},
    ],
)
def test_one_result_where_the_reference_has_many(options):
    rng = random.Random(0)
    texts = ["".join(rng.sample("abcdefghijklmnopqrst", 20)) for _ in range(30)]
    orders = [rng.sample(texts, len(texts)) for _ in range(5)]
    for library, is_repeatable in ((tokmill, True), (tokenizers, False)):
        first, *others = (trained(library, order, vocab_size=99, **options) for order in orders)
        assert all(other == first for other in others) == is_repeatable
