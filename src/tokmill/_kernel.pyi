"""The per-byte and per-token loops. Offsets count code points; packed ids are native uint32."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

_Span = tuple[int, int]
_Ids = NDArray[np.uint32]
_Bounds = NDArray[np.int64]

class Matcher:
    def find(self, text: str) -> list[_Span]:
        """Successive matches, empty ones included. None in an empty text."""

class Stage: ...

def run_stages(
    stages: Sequence[Stage], text: str, spans: Sequence[_Span] | None = None, origin: int = 0
) -> list[tuple[str, list[_Span], _Span, int | None]]:
    """Runs stages on one split. `spans` aligns each character with the original text (None: with
    itself), in which the split starts at `origin`. Gives, for each non-empty split that comes out,
    its text, its spans, its extent in the original, and its id if it is an added token."""

class Model:
    def tokenize(self, word: str) -> list[tuple[int, _Span, bool]]:
        """(id, UTF-8 offsets, whether the token's string is that part of the word itself)."""

class Texts:
    """A batch of texts that the kernel reads in place."""

    def __init__(self, texts: list[str]) -> None: ...
    @staticmethod
    def from_utf8(data: Any, starts: _Bounds, ends: _Bounds) -> Texts:
        """Text i is data[starts[i]:ends[i]] of any contiguous buffer. Validated as it is read."""
    def __len__(self) -> int: ...

class Plan:
    """Added tokens, normalizer, pre-tokenizer and model, ready to run. Safe to share by threads.

    `keep` >= 0 gives only the first (`from_end`: last) `keep` tokens of each text, and reads little
    more of the text than they cover.
    """

    def encode(self, text: str, keep: int = -1, from_end: bool = False) -> bytes: ...
    def encode_each(self, texts: Texts, keep: int = -1, from_end: bool = False) -> list[bytes]: ...
    def encode_flat(
        self,
        texts: Texts,
        prefix: Sequence[int] = (),
        suffix: Sequence[int] = (),
        keep: int = -1,
        from_end: bool = False,
    ) -> tuple[_Ids, _Bounds]: ...
    def count(self, texts: Texts) -> _Bounds: ...
    def align(
        self, texts: Texts, keep: int = -1, from_end: bool = False, margins: bool = False
    ) -> tuple[_Ids, _Bounds, _Ids, _Ids, _Ids, dict[int, str]]:
        """(ids[n], bounds, offsets[n, 2], words[n], margins[n, 2] or [0, 2], strings).

        Margins count the leading and trailing whitespace or `Ġ` of each token's string. `strings`
        holds, by position in ids, each token whose string is not simply that of its id (the added
        token's content, else the model's). With `from_end`, words are right only up to a constant.
        """
    def encode_part(self, text: str, first: bool) -> _Ids:
        """Ids of a part of a text that starts at its start (`first`) or at a cut."""
    def last_cut(self, text: str, start: int = 0) -> int:
        """The last position after `start` that is a cut whatever surrounds `text`, or 0."""

def unpack_ids(packed: bytes) -> list[int]: ...
def set_threads(count: int) -> None: ...
def back_end() -> str: ...
def set_back_end(name: str) -> None: ...
def read_ids(ids: Iterable[int]) -> list[int]:
    """Checks that each id is an integer of 32 bits."""

class DecodeTable:
    """`describe_page(start, stop, place)` gives the bytes and flags of ids on first use."""

    def __init__(self, id_count: int, places: int) -> None: ...
    def decode(
        self,
        ids: Iterable[int],
        skip_special: bool,
        repair: bool,
        describe_page: Callable[[int, int, int], tuple[list[bytes], list[int]]],
    ) -> bytes: ...
