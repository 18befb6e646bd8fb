"""Steps round `Precompiled` that bring it closer to SentencePiece's longest match.

`Precompiled` replaces a short grapheme by the rule for its start, and never finds a rule for a long
one. So it is shown single characters, and NFC does the work of the longer rules.
"""

from __future__ import annotations

import unicodedata
from functools import cache

from tokmill.formats.sentencepiece.rules import Rules
from tokmill.spec.base import Pattern
from tokmill.spec.normalizers import NFC, Normalizer, Precompiled, Replace

_JAMO_TAILS = "\u1161-\u1175\u11a8-\u11c2"
_ATTACHED = rf"\p{{M}}{_JAMO_TAILS}" + "\u200c\u200d\u0e33\u0eb3\uff9e\uff9f\U0001f3fb-\U0001f3ff"


def composes(rules: Rules) -> bool:
    """Whether the table has NFKC's rules for sequences."""
    return all(map(rules.touch, ("e\u0301", "\u1100\u1161", "\u304b\u3099", "\ufb01")))


def steps(rules: Rules, wall: str) -> list[Normalizer]:
    """`wall` is a text that no rule changes and no input holds."""
    composed, tails = _compositions()
    return [
        Replace(Pattern(regex=rf"(?<=[^\n])(?=[{_ATTACHED}])|(?<=\r)(?=\n)"), wall),
        Precompiled(rules.table),
        # The rules neither reorder marks nor add one to a character that is already composed.
        Replace(Pattern(regex=f"(?<![{composed}]){wall}(?=[{tails}])"), ""),
        NFC(),
        Replace(Pattern(string=wall), ""),
    ]


@cache
def _compositions() -> tuple[str, str]:
    """The insides of two character classes: what NFC makes, and what it joins to a base."""
    pairs = {
        char: chr(int(parts[1], 16))
        for char in map(chr, range(0x3100))
        if len(parts := unicodedata.decomposition(char).split()) == 2
        and not parts[0].startswith("<")
        and unicodedata.is_normalized("NFC", char)
    }
    return "".join(pairs) + "\uac00-\ud7a3", "".join(sorted(set(pairs.values()))) + _JAMO_TAILS
