"""Components described once, to be built with either library."""

import base64
import json

BEHAVIORS = ("removed", "isolated", "merged_with_previous", "merged_with_next", "contiguous")

NORMALIZERS = [
    *((name, {}) for name in ("NFC", "NFD", "NFKC", "NFKD", "Lowercase", "Nmt", "StripAccents")),
    ("ByteLevel", {}),
    ("BertNormalizer", {}),
    ("BertNormalizer", {"lowercase": False}),
    (
        "BertNormalizer",
        {"clean_text": False, "handle_chinese_chars": False, "strip_accents": False},
    ),
    ("Strip", {}),
    ("Strip", {"left": False}),
    ("Prepend", {"prepend": "▁é"}),
    ("Replace", {"pattern": ".", "content": "$0"}),
    ("Replace", {"regex": r"\s+", "content": "_"}),
]

PRE_TOKENIZERS = [
    *((name, {}) for name in ("BertPreTokenizer", "Whitespace", "WhitespaceSplit", "Digits")),
    *((name, {}) for name in ("ByteLevel", "Metaspace", "Punctuation", "UnicodeScripts")),
    ("FixedLength", {}),
    ("ByteLevel", {"add_prefix_space": False, "trim_offsets": False, "use_regex": False}),
    ("CharDelimiterSplit", {"delimiter": "e"}),
    ("Digits", {"individual_digits": True}),
    ("Metaspace", {"replacement": "_", "prepend_scheme": "first", "split": False}),
    ("Punctuation", {"behavior": "merged_with_next"}),
    ("Split", {"regex": r"\w+", "behavior": "removed", "invert": True}),
    *(("Split", {"pattern": " ", "behavior": behavior}) for behavior in BEHAVIORS),
]


def build(library, module, name, options):
    options = dict(options)
    if "regex" in options:
        options["pattern"] = library.Regex(options.pop("regex"))
    return getattr(getattr(library, module), name)(**options)


def t5_charsmap(shared):
    document = json.loads((shared / "tokenizers" / "t5-small.json").read_bytes())
    return base64.b64decode(document["normalizer"]["precompiled_charsmap"])
