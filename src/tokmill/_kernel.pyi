"""The per-byte and per-token loops. Offsets count code points; packed ids are native uint32."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

_Class = TypeVar("_Class", bound=type)
_Span = tuple[int, int]
_Runs = tuple[list[int], list[int]]  # Where each run of code points starts, and its value.
_Ids = NDArray[np.uint32]
_Bounds = NDArray[np.int64]

class Matcher:
    def find(self, text: str) -> list[_Span]:
        """Successive matches, empty ones included. None in an empty text."""

class CharMatcher(Matcher):
    def __init__(self, members: _Runs, /) -> None: ...

class Automaton(Matcher):
    def __init__(
        self, classes: _Runs, class_count: int, backward: list[int], forward: list[int], /
    ) -> None: ...

class Backtracker(Matcher):
    def __init__(
        self,
        program: list[list[int]],
        sets: list[tuple[int, ...]],
        slots: int,
        base_steps: int,
        steps_per_byte: int,
        name: str,
        /,
    ) -> None: ...

class Step: ...

class CharMap(Step):
    def __init__(self, choices: _Runs, images: list[tuple[str, str | None]], /) -> None: ...

class ByteMap(Step):
    def __init__(self, alphabet: list[str], /) -> None: ...

class Replace(Step):
    def __init__(self, matcher: Matcher, content: str, /) -> None: ...

class Prefix(Step):
    def __init__(self, text: str, unless_present: bool, first_only: bool, /) -> None: ...

class Strip(Step):
    def __init__(self, spaces: _Runs, left: bool, right: bool, /) -> None: ...

class NormalForm(Step):
    def __init__(
        self,
        decompositions: dict[int, str],
        combining_classes: dict[int, int],
        compositions: dict[tuple[int, int], int],
        /,
    ) -> None: ...

class Precompiled(Step):
    def __init__(self, table: bytes, grapheme_kinds: _Runs, /) -> None: ...
    def rules(self) -> list[tuple[str, str]] | None: ...

class PieceNormalizer(Step):
    def __init__(
        self,
        table: bytes,
        kept: Sequence[str],
        space: str,
        adds_space: bool,
        trims_spaces: bool,
        space_is_suffix: bool,
        first_only: bool,
        /,
    ) -> None: ...
    def summary(self) -> tuple[dict[int, str], dict[int, set[int]], set[int]]: ...

class PatternSplitter(Step):
    def __init__(self, matcher: Matcher, behavior: int, invert: bool, /) -> None: ...

class ScriptSplitter(Step):
    def __init__(self, scripts: _Runs, /) -> None: ...

class LengthSplitter(Step):
    def __init__(self, length: int, /) -> None: ...

class AddedTokens(Step):
    def __init__(
        self,
        contents: list[str],
        ids: list[int | None],
        single_word: list[bool],
        lstrip: list[bool],
        rstrip: list[bool],
        word_chars: _Runs,
        spaces: _Runs,
        /,
    ) -> None: ...
    def inner_pairs(self) -> list[tuple[int, int]]:
        """The bytes that stand side by side in some token."""

def run_steps(
    steps: Sequence[Step], text: str, spans: Sequence[_Span] | None = None, origin: int = 0
) -> list[tuple[str, list[_Span], _Span, int | None]]:
    """Runs steps on one split. `spans` aligns each character with the original text (None: with
    itself), in which the split starts at `origin`. Gives, for each non-empty split that comes out,
    its text, its spans, its extent in the original, and its id if it is an added token."""

def normalize(steps: Sequence[Step], texts: list[str]) -> list[str]:
    """What steps that do not divide make of each text."""

class Model:
    def tokenize(self, word: str) -> list[tuple[int, _Span, bool]]:
        """(id, UTF-8 offsets, whether the token's string is that part of the word itself)."""

    @property
    def samples(self) -> bool: ...

class Bpe(Model):
    def __init__(
        self,
        vocab: dict[str, int],
        merges: bytes,
        dropout: float,
        unknown: str | None,
        prefix: str,
        suffix: str,
        fuse_unknown: bool,
        byte_fallback: bool,
        ignore_merges: bool,
        pieces: tuple[int, bytes, Sequence[float]] | None = None,
        /,
    ) -> None: ...
    @property
    def is_literal(self) -> bool: ...
    @property
    def isolates_unknown(self) -> bool: ...
    def joined_pairs(self) -> set[tuple[int, int]]: ...

class WordLevel(Model):
    def __init__(self, vocab: dict[str, int], unknown: str, /) -> None: ...

class WordPiece(Model):
    def __init__(
        self, vocab: dict[str, int], unknown: str, prefix: str, max_chars: int, /
    ) -> None: ...

class Unigram(Model):
    def __init__(
        self,
        pieces: list[tuple[str, float]],
        unknown_id: int | None,
        byte_fallback: bool,
        alpha: float,
        nbest_size: int,
        kinds: bytes = b"",
        /,
    ) -> None: ...

class RunningSum:
    """What SentencePiece's Unigram carries from one part of a text to the next."""

class OneWord:
    def __init__(self, classes: _Runs, table: list[int], accepting: list[bool], /) -> None: ...

class Cuts:
    def __init__(
        self,
        classes: _Runs,
        class_count: int,
        allowed: bytes,
        ascii_tables: bytes,
        one_word: OneWord | None,
        continued: int,
        inside_words: bool,
        /,
    ) -> None: ...
    def between(self, left: int, right: int, /) -> bool: ...

class Texts:
    """A batch of texts that the kernel reads in place."""

    def __init__(self, texts: list[str]) -> None: ...
    @staticmethod
    def from_utf8(data: Any, starts: _Bounds, ends: _Bounds, is_checked: bool = False) -> Texts:
        """Text i is data[starts[i]:ends[i]] of any contiguous buffer. Validated as it is read."""
    def __len__(self) -> int: ...
    def __getitem__(self, index: int) -> str: ...

class Barrier:
    """Ids that a plan must not give. A word in which the model spells one goes to `detour`."""

    def __init__(self, barred: list[int], stand_ins: list[int], detour: Model | None) -> None: ...

class Plan:
    """Added tokens, normalizer, pre-tokenizer and model, ready to run. Safe to share by threads.

    `keep` >= 0 gives only the first (`from_end`: last) `keep` tokens of each text, and reads little
    more of the text than they cover.
    """

    def __init__(
        self,
        raw_tokens: list[AddedTokens],
        steps: list[Step],
        model: Model,
        id_cuts: Cuts | None,
        word_cuts: Cuts | None,
        fast: bool,
        added_contents: dict[int, str],
        margin_chars: _Runs,
        barrier: Barrier,
    ) -> None: ...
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
    def count_pieces(self, texts: Texts) -> int: ...
    def align(
        self, texts: Texts, keep: int = -1, from_end: bool = False, margins: bool = False
    ) -> tuple[_Ids, _Bounds, _Ids, _Ids, _Ids, dict[int, str]]:
        """(ids[n], bounds, offsets[n, 2], words[n], margins[n, 2] or [0, 2], strings).

        Margins count the leading and trailing whitespace or `Ġ` of each token's string. `strings`
        holds, by position in ids, each token whose string is not simply that of its id (the added
        token's content, else the model's). With `from_end`, words are right only up to a constant.
        """
    def encode_part(self, text: str, first: bool, sum: RunningSum | None = None) -> _Ids:
        """Ids of a part of a text that starts at its start (`first`) or at a cut."""
    def encode_mixed(
        self, batch: list[tuple[Texts, list[Plan], list[int]]]
    ) -> list[tuple[bytes, list[int]]]:
        """The ids of each item's joined texts, in which no character helps to form a token that
        its text's plan bars. Spans of characters, as a flat list, become spans of ids."""
    def last_cut(self, text: str, start: int = 0) -> int:
        """The last position after `start` that is a cut whatever surrounds `text`, or 0."""

class TokenIndex:
    def __init__(
        self,
        offsets: Sequence[_Span],
        words: Sequence[int | None],
        ranges: Sequence[tuple[int, _Span]],
        /,
    ) -> None: ...

class PackedIds:
    """The fields that every Encoding has. Each is None until it is set."""

    _packed: bytes
    _receipt: Any
    _text: Any
    _index: TokenIndex | None
    @property
    def ids(self) -> list[int]: ...
    def __len__(self) -> int: ...
    # These call `self._make_index(needs_words)` if `_index` cannot answer.
    def token_to_sequence(self, token_index: int) -> int | None: ...
    def token_to_chars(self, token_index: int) -> _Span | None: ...
    def token_to_word(self, token_index: int) -> int | None: ...
    def word_to_tokens(self, word_index: int, sequence_index: int = 0) -> _Span | None: ...
    def word_to_chars(self, word_index: int, sequence_index: int = 0) -> _Span | None: ...
    def char_to_token(self, char_pos: int, sequence_index: int = 0) -> int | None: ...
    def char_to_word(self, char_pos: int, sequence_index: int = 0) -> int | None: ...

_T = TypeVar("_T")
_Packed = TypeVar("_Packed", bound=PackedIds)

class OneText:
    def __init__(
        self, plan: Plan, prefix: Sequence[int], suffix: Sequence[int], keep: int, from_end: bool, /
    ) -> None: ...
    def copy(self) -> OneText: ...
    def encode(self, result_type: type[_Packed], receipt: object, text: str, /) -> _Packed: ...
    def enclose_each(
        self, result_type: Callable[..., _T], receipt: object, texts: list[str], ids: list[bytes], /
    ) -> list[_T]: ...

class WordCounter:
    pruned_words: int
    pruned_occurrences: int
    def __init__(self, plan: Plan | None, max_words: int | None) -> None: ...
    def add_texts(self, texts: Texts, times: NDArray[np.int64] | None = None) -> None: ...
    def add_words(self, words: Texts, counts: _Bounds, /) -> None: ...
    def finish(self) -> tuple[NDArray[np.uint8], _Bounds, _Bounds]:
        """The fields of a WordTable."""

def total_size(texts: Texts, /) -> int:
    """In bytes of UTF-8 texts, and in characters of the others."""

def split_rows(cells: NDArray[np.int64], widths: NDArray[np.int64], /) -> list[list[object]]: ...
def tidy_ranks(data: bytes, alphabet: list[str], /) -> dict[str, int] | None: ...
def splits(tokens: list[str], longest_left_first: bool = False) -> list[bytes]: ...
def unpack_ids(packed: bytes, /) -> list[int]: ...
def write_plan(plan: Plan, write: Callable[[bytes], object], /) -> None: ...
def read_plan(stored: memoryview, /) -> tuple[Plan, Model]: ...
def checksum(data: bytes, seed: int, /) -> int: ...
def set_threads(count: int) -> None: ...
def back_end() -> str: ...
def back_ends() -> list[str]: ...
def set_back_end(name: str) -> None: ...
def read_ids(ids: Iterable[int]) -> list[int]:
    """Checks that each id is an integer of 32 bits."""

class TextAlignment:
    """A row of `before` tokens that no text gave, up to `keep` of the text's, and `after` more.

    A text that is cut on the left has word ids only with `counts_words`, which reads all of it.
    """

    def __init__(
        self,
        plan: Plan,
        text: str,
        keep: int,
        from_end: bool,
        counts_words: bool,
        trimmings: Sequence[tuple[bool, bool]],
        before: int,
        after: int,
        /,
    ) -> None: ...
    def has_words(self) -> bool: ...
    def offsets(self) -> list[_Span]: ...
    def words(self) -> list[int | None]: ...
    def spelling(self) -> tuple[list[int], dict[int, str]]:
        """The text's own ids, and by position the strings that differ from that of the id."""
    def index(self, ranges: Sequence[tuple[int, _Span]], /) -> TokenIndex: ...

class DecodeTable:
    """`describe_page(start, stop, place)` gives the bytes and flags of ids on first use."""

    def __init__(
        self,
        id_count: int,
        places: int,
        spares_characters: bool,
        strips: Sequence[tuple[str, int, int]],
        describe_page: Callable[[int, int, int], tuple[list[bytes], list[int]]],
        /,
    ) -> None: ...
    def decode(self, ids: Iterable[int], skip_special: bool) -> str: ...
    def decode_bytes(self, ids: Iterable[int], skip_special: bool) -> bytes: ...
    def decode_known(self, ids: Iterable[int]) -> bytes:
        """The bytes of all the ids. One without a token is an UnknownKeyError."""

MOST_SILENT_STEPS: int

class StreamBase:
    """It calls `self._detokenizer_of(tokenizer)` and `self._as_row(id)`."""

    def step(self, tokenizer: Any, id: int | Iterable[int]) -> str | None: ...
    def flush(self, tokenizer: Any) -> str | None: ...
    def _restore(
        self,
        ids: Iterable[int] | None,
        skip_special: bool,
        context: int = 0,
        shown: str | None = None,
        silent_steps: int = 0,
        /,
    ) -> None:
        """Without `shown`, the ids are a prompt."""
    def _state(self) -> tuple[list[int], bool, int, str | None, int]: ...
    def _skips_special(self) -> bool: ...

class LookUps:
    """It calls `self._tables_for(method)`, `self._checked_key(parameter, value)`, and
    `self._as_matched(token)` for a token that is no str."""

    def token_to_id(self, token: str) -> int | None: ...
    def id_to_token(self, id: int) -> str | None: ...
    def get_vocab_size(self, with_added_tokens: bool = True) -> int: ...
    def num_special_tokens_to_add(self, is_pair: bool) -> int: ...
    def get_added_tokens_decoder(self) -> dict[int, Any]: ...
    def _short_call(self, add_special_tokens: bool, /) -> tuple[Any, Any]:
        """What `_tables_for` gave this thread for `encode` or `encode_bare`."""
    def _forget_tables(self) -> None:
        """Also does what `note_edit` does."""

def adopt_methods(subclass: _Class, /) -> _Class:
    """Makes the public methods of a kernel's base class the subclass's own, which is faster."""

def short_cut(encode: Any, result_type: type, /) -> Any:
    """Wraps the `encode` of a `LookUps`, and answers for it on a short text with no options."""

def note_edit() -> None:
    """Makes every stream and every `LookUps` ask its tokenizer again."""

# Run i is `lengths[i]` cells of a flattened array, from `at[i]` (in a source, `starts[i]`) on.
def fill_runs(out: _Bounds, at: _Bounds, lengths: _Bounds, value: int) -> None: ...
def copy_runs(
    out: _Bounds, at: _Bounds, lengths: _Bounds, values: _Ids, starts: _Bounds
) -> None: ...
def trim_runs(
    offsets: _Bounds,
    at: _Bounds,
    lengths: _Bounds,
    margins: _Ids,
    starts: _Bounds,
    add_prefix_space: bool,
    leads: bool,
) -> None: ...

class BpeRules:
    def __init__(
        self,
        vocab_size: int,
        min_frequency: int,
        length_limit: int,
        prefix: str,
        lengths: list[int],
        tokens_recur: bool,
    ) -> None: ...

def survey_characters(
    text: NDArray[np.uint8], bounds: _Bounds, counts: _Bounds, /
) -> dict[int, tuple[int, list[int]]]:
    """Each code point's count, and its first offset (or -1) in each place of a word."""

def learn_bpe_from_text(
    text: NDArray[np.uint8],
    bounds: _Bounds,
    counts: _Bounds,
    ids_by_place: dict[int, list[int]],
    tokens: list[str],
    rules: BpeRules,
    report: Callable[[int], None],
    /,
) -> tuple[list[str], list[tuple[int, int]]]:
    """The new tokens, and the merges as indices into the given tokens followed by the new."""

class BpeLanguages:
    """Several tables of words that merge alike. The words of a yardstick are only measured."""

    def __init__(self, tokens: list[str], rules: BpeRules, /) -> None: ...
    def add(
        self,
        text: NDArray[np.uint8],
        bounds: _Bounds,
        counts: _Bounds,
        alphabet: dict[int, list[int]],
        is_yardstick: bool,
        /,
    ) -> None: ...
    def merge_best(self, language: int | None, /) -> tuple[int, int] | None: ...
    def lengths(self) -> list[int]: ...
    def new_tokens(self) -> list[str]: ...

def learn_bpe_from_ids(
    ids: _Ids,
    bounds: _Bounds,
    counts: _Bounds,
    tokens: list[str],
    rules: BpeRules,
    report: Callable[[int], None],
    /,
) -> tuple[list[str], list[tuple[int, int]]]: ...

# A buffer, the starts and ends of the documents in it, the bad records, and how many bytes and
# line feeds of the data were used. A bad record is its start, end and fault in the data, and a
# reason that is empty if it only lacks the field.
_Scanned = tuple[Any, _Bounds, _Bounds, list[tuple[int, int, int, str]], int, int]

def copy_spans(
    data: NDArray[np.uint8],
    starts: _Bounds,
    sizes: _Bounds,
    target: NDArray[np.uint8],
    places: _Bounds,
    /,
) -> None: ...
def hash_spans(
    data: NDArray[np.uint8], starts: _Bounds, sizes: _Bounds, hashes: NDArray[np.uint64], /
) -> None: ...
def fold_for_crc32(data: memoryview, earlier: int, /) -> bytes: ...
def split_text(data: bytes, separator: bytes, tidy: bool, is_last: bool, /) -> _Scanned: ...
def scan_json_lines(data: bytes, field: bytes, is_last: bool, /) -> _Scanned: ...

class UnigramLattice:
    """The candidate pieces of Unigram training. Each array has one entry a piece."""

    @staticmethod
    def seed(
        data: NDArray[np.uint8],
        bounds: _Bounds,
        counts: _Bounds,
        max_length: int,
        reserved: Sequence[str],
        /,
    ) -> tuple[UnigramLattice, NDArray[np.float64]]:
        """Also gives how often each piece occurs. A reserved text counts as occurring once."""
    def expected_counts(self, probabilities: NDArray[np.float64], /) -> NDArray[np.float64]: ...
    def split_scores(self, scores: NDArray[np.float64], /) -> NDArray[np.float64]: ...
    def keep(self, kept: NDArray[np.bool_], /) -> None: ...
    def lengths(self) -> NDArray[np.uint32]: ...
    def texts(self) -> list[str]: ...
