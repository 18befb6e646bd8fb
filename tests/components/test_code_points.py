"""Each normalizer and pre-tokenizer on every Unicode code point."""

from functools import cache

import pytest
import tokenizers

import tokmill
from support.components import build, t5_charsmap
from support.sanitizers import SANITIZED

BATCH = 4096


@cache
def batches(context):
    """Every scalar value, each followed by `context`. Under a sanitizer, some of each width."""
    characters = [chr(point) for point in range(0x110000) if not 0xD800 <= point < 0xE000]
    starts = (
        (0, 0x2000, 0xF000, 0x1E000, 0x10F000) if SANITIZED else range(0, len(characters), BATCH)
    )
    return [context.join(characters[start : start + BATCH]) + context for start in starts]


def check(module, name, options, method, context):
    ours = getattr(build(tokmill, module, name, options), method)
    theirs = getattr(build(tokenizers, module, name, options), method)
    differing = [hex(ord(text[0])) for text in batches(context) if ours(text) != theirs(text)]
    assert not differing


@pytest.mark.parametrize(
    "name",
    [
        "BertNormalizer",
        "ByteLevel",
        "Lowercase",
        "NFC",
        "NFD",
        "NFKC",
        "NFKD",
        "Nmt",
        "StripAccents",
    ],
)
def test_normalizers(name):
    check("normalizers", name, {}, "normalize_str", "")


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("Prepend", {"prepend": "▁"}),
        ("Replace", {"pattern": "é", "content": "_"}),
        ("Replace", {"regex": r"[\s\p{M}\p{Lu}]|\d+", "content": "_"}),
    ],
)
def test_normalizers_with_arguments(name, options):
    check("normalizers", name, options, "normalize_str", "")


def test_precompiled(shared):
    options = {"precompiled_charsmap": t5_charsmap(shared)}
    check("normalizers", "Precompiled", options, "normalize_str", "a")


def test_strip():
    def stripped(library):
        strip = library.normalizers.Strip().normalize_str
        return [character for character in "".join(batches("")) if not strip(character)]

    assert stripped(tokmill) == stripped(tokenizers)


@pytest.mark.parametrize(
    "name",
    [
        "BertPreTokenizer",
        "ByteLevel",
        "Digits",
        "Metaspace",
        "Punctuation",
        "UnicodeScripts",
        "Whitespace",
        "WhitespaceSplit",
    ],
)
def test_pre_tokenizers(name):
    check("pre_tokenizers", name, {}, "pre_tokenize_str", "a")


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("CharDelimiterSplit", {"delimiter": "é"}),
        ("FixedLength", {"length": 7}),
        ("Split", {"regex": r"\w+|\s+|\p{P}+", "behavior": "isolated"}),
    ],
)
def test_pre_tokenizers_with_arguments(name, options):
    check("pre_tokenizers", name, options, "pre_tokenize_str", "")


def test_uppercase():
    for text in batches(""):
        ours, theirs = tokmill.NormalizedString(text), tokenizers.NormalizedString(text)
        ours.uppercase()
        theirs.uppercase()
        assert ours.normalized == theirs.normalized
