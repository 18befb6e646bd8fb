"""NormalizedString, PreTokenizedString and the custom components built on them."""

import pickle
import random

import pytest
import tokenizers

import tokmill
from support.compare import assert_same_encoding, assert_same_encodings
from support.components import BEHAVIORS
from support.texts import added_contents, random_texts
from tokmill.errors import ArgumentTypeError, ConfigError, InputError

LIBRARIES = (tokmill, tokenizers)
EDITS = [
    *((name,) for name in ("nfc", "nfd", "nfkc", "nfkd", "lowercase", "uppercase")),
    *((name,) for name in ("lstrip", "rstrip", "strip")),
    ("prepend", "é_"),
    ("append", "中!"),
    ("replace", "e", "ξξ"),
    ("replace", " ", ""),
    ("filter", lambda character: ord(character) % 5 != 0),
    ("map", lambda character: "ñ" if character in "an" else character),
]


def characters(normalized):
    """Each character with the part of the original that it came from."""
    parts = (normalized[index] for index in range(len(normalized.normalized)))
    return [(part.normalized, part.original) for part in parts]


def test_edits_keep_the_alignments_of_the_reference():
    rng = random.Random(0)
    for text in random_texts(3, 500, max_parts=5):
        strings = [library.NormalizedString(f"{text}x") for library in LIBRARIES]
        for name, *args in (edits := rng.choices(EDITS, k=3)):
            for string in strings:
                getattr(string, name)(*args)
        assert characters(strings[0]) == characters(strings[1]), (text, edits)
        assert repr(strings[0]) == repr(strings[1])


@pytest.mark.parametrize("behavior", BEHAVIORS)
def test_split(behavior):
    for text in ["", *random_texts(4, 50)]:
        ours, theirs = (
            list(map(repr, library.NormalizedString(text).split(library.Regex(r"\s"), behavior)))
            for library in LIBRARIES
        )
        assert ours == theirs


@pytest.mark.parametrize("text", ["hello", "héllo", ""])
def test_slices(text):
    ours, theirs = (library.NormalizedString(text) for library in LIBRARIES)
    keys = [
        0,
        4,
        5,
        (0, 0),
        (1, 3),
        (2, 2),
        (3, 9),
        (5, 5),
        slice(None),
        slice(1, -1),
        slice(-2, 9),
    ]
    for key in keys + [-1, -3] * bool(text):
        assert repr(ours.slice(key)) == repr(theirs.slice(key)), key


def test_clear_and_for_each():
    string, seen = tokmill.NormalizedString("añ"), []
    string.for_each(seen.append)
    string.clear()
    assert (seen, str(string), string.original) == (["a", "ñ"], "", "añ")


def described(pretok, *frame):
    splits = pretok.get_splits(*frame)
    return [
        (text, span, [each.as_tuple() for each in tokens or ()]) for text, span, tokens in splits
    ]


def test_pre_tokenized_strings():
    def prepared(library, text):
        def halves(word):
            size, cut = len(word.encode()), len(word[0].encode())
            return [library.Token(1, word[0], (0, cut)), library.Token(2, word[1:], (cut, size))]

        pretok = library.PreTokenizedString(text)
        pretok.split(lambda _, whole: whole.split(" ", "removed"))
        pretok.normalize(lambda word: word.nfd())
        library.pre_tokenizers.Punctuation().pre_tokenize(pretok)
        pretok.tokenize(halves)
        return pretok

    for text in random_texts(5, 150):
        ours, theirs = (prepared(library, text) for library in LIBRARIES)
        for referential in ("original", "normalized"):
            for unit in ("char", "byte"):
                assert described(ours, referential, unit) == described(theirs, referential, unit)
        assert_same_encoding(ours.to_encoding(), theirs.to_encoding(), text)
        assert_same_encoding(ours.to_encoding(1, 7), theirs.to_encoding(1, 7), text)


class Fold:
    def normalize(self, normalized):
        normalized.lowercase()
        normalized.filter(lambda character: character != "-")


class Triples:
    def pre_tokenize(self, pretok):
        pretok.split(lambda _, word: [word[i : i + 3] for i in range(0, len(str(word)), 3)])


def customized(library, path):
    tokenizer = library.Tokenizer.from_file(str(path))
    normalizers, pre_tokenizers = library.normalizers, library.pre_tokenizers
    tokenizer.normalizer = normalizers.Sequence(
        [normalizers.NFKC(), normalizers.Normalizer.custom(Fold())]
    )
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.PreTokenizer.custom(Triples()), tokenizer.pre_tokenizer]
    )
    tokenizer.add_tokens(["New York"])
    return tokenizer


@pytest.mark.parametrize("name", ["roberta-base", "bert-base-uncased", "t5-small"])
def test_tokenizers_with_custom_components(shared, name):
    ours, theirs = (customized(each, shared / "tokenizers" / f"{name}.json") for each in LIBRARIES)
    texts = ["", *random_texts(6, 80, added_contents(theirs)[-4:])]
    expected = [theirs.encode(text) for text in texts]
    assert_same_encodings(ours.encode_batch(texts), expected, texts)
    assert ours.encode_flat(texts).ids.tolist() == [id for each in expected for id in each.ids]
    assert ours.count_batch(texts).tolist() == list(map(len, expected))
    for tokenizer in (ours, theirs):
        tokenizer.enable_truncation(9, stride=1, direction="left")
    for text in texts:
        assert_same_encoding(ours.encode(text), theirs.encode(text), text)
        assert ours.normalizer.normalize_str(text) == theirs.normalizer.normalize_str(text)
        words = ours.pre_tokenizer.pre_tokenize_str(text)
        assert words == theirs.pre_tokenizer.pre_tokenize_str(text)


def test_custom_components_cannot_be_saved(tmp_path):
    tokenizer = tokmill.Tokenizer(tokmill.models.BPE())
    custom = tokmill.normalizers.Normalizer.custom(Fold())
    tokenizer.normalizer = tokmill.normalizers.Sequence([custom])
    for attempt in (
        lambda: tokenizer.save(tmp_path / "t.json"),
        lambda: pickle.dumps(tokenizer),
        lambda: pickle.dumps(custom),
    ):
        with pytest.raises(ConfigError, match="custom normalizer Fold"):
            attempt()
    assert not list(tmp_path.iterdir())


def test_misuse_is_named_and_loses_nothing():
    pretok = tokmill.PreTokenizedString("a b")
    with pytest.raises(ArgumentTypeError, match="NormalizedString"):
        pretok.split(lambda _, whole: ["a", "b"])
    with pytest.raises(InputError, match="call tokenize first"):
        pretok.to_encoding()
    assert pretok.get_splits() == [("a b", (0, 3), None)]
