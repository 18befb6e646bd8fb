"""The result of encoding a text or a pair."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import msgspec

from tokmill import _options
from tokmill._arguments import warn_ignored
from tokmill._kernel import PackedIds
from tokmill._postprocessing.layout import ID_BYTES, pack_ids
from tokmill._postprocessing.padding import pad
from tokmill._postprocessing.record import Record, merge
from tokmill._postprocessing.truncation import truncate
from tokmill.errors import ArgumentTypeError

if TYPE_CHECKING:
    from tokmill._encoder.inputs import Source
    from tokmill._encoder.job import Job
    from tokmill.spec.options import Padding

__all__ = ["Encoding"]

_PICKLE_VERSION = 1


class Encoding(PackedIds):
    """Ids, and everything that ties them to the text.

    The ids are computed at once; tokens, offsets, word ids and overflow on first use.
    """

    # The usual encoding sets only the first three, which is what makes it cheap to create.
    _packed: bytes  # The final ids.
    _job: Job | None  # None once `_record` is the only source of truth.
    _source: str | tuple[Source, ...]
    _lengths: Sequence[int] | None = None  # The tokens kept of each sequence.
    _width: int = 0  # What the windows were padded to.
    _window: Record | None = None
    _record: Record | None = None

    def __init__(self) -> None:
        self._become(Record())

    def __len__(self) -> int:
        return len(self._packed or b"") // ID_BYTES

    def __repr__(self) -> str:
        return (
            f"Encoding(num_tokens={len(self)}, attributes=[ids, type_ids, tokens, offsets, "
            f"attention_mask, special_tokens_mask, overflowing])"
        )

    def _repr_html_(self) -> str:
        # Only a notebook asks, and the analysis package stands above this module.
        from tokmill.analysis._view_html import in_notebook

        return in_notebook(self)

    def __getstate__(self) -> dict[str, Any]:
        return {"version": _PICKLE_VERSION, "record": msgspec.to_builtins(self._whole())}

    def __setstate__(self, state: dict[str, Any]) -> None:
        _options.check_pickle_version(state, _PICKLE_VERSION, "Encoding")
        self._become(msgspec.convert(state["record"], Record))

    @property
    def type_ids(self) -> list[int]:
        if (job := self._job) is None:
            return self._whole().type_ids.copy()
        padding = job.options.padding
        values = job.layout.spread("type_id", self._kept(job))
        return self._with_padding(job, values, padding.pad_type_id if padding else 0)

    @property
    def attention_mask(self) -> list[int]:
        """0 for padding, else 1."""
        if (job := self._job) is None:
            return self._whole().attention.copy()
        if job.options.padding is None:
            return [1] * len(self)
        return self._with_padding(job, [1] * job.layout.length(self._kept(job)), 0)

    @property
    def special_tokens_mask(self) -> list[int]:
        """1 for what the post-processor or padding added, else 0."""
        if (job := self._job) is None:
            return self._whole().special.copy()
        return self._with_padding(job, job.layout.spread("special", self._kept(job)), 1)

    @property
    def tokens(self) -> list[str]:
        return self._visible().tokens.copy()

    @property
    def offsets(self) -> list[tuple[int, int]]:
        """The span of each token in its own text, in code points."""
        return self._visible().offsets.copy()

    @property
    def word_ids(self) -> list[int | None]:
        return self._worded().words.copy()

    @property
    def words(self) -> list[int | None]:
        """An old name of `word_ids`."""
        warnings.warn("Encoding.words is now Encoding.word_ids", DeprecationWarning, stacklevel=2)
        return self.word_ids

    @property
    def n_sequences(self) -> int:
        job = self._job
        return job.layout.n_sequences if job else len(self._whole().ranges) or 1

    @property
    def sequence_ids(self) -> list[int | None]:
        record = self._visible()
        sequences: list[int | None] = [None] * len(record)
        for sequence in range(len(record.ranges) or 1):
            start, end = record.range_of(sequence)
            sequences[start:end] = [sequence] * (end - start)
        return sequences

    @property
    def overflowing(self) -> list[Encoding]:
        """The windows that truncation cut off. Reading this encodes the whole text."""
        job = self._job
        if job and (job.truncation is None or sum(self._kept(job)) < job.limit):
            return []
        return [Encoding._of(window) for window in self._whole().overflowing]

    def token_to_sequence(self, token_index: int) -> int | None:
        token_index = _options.as_size(token_index, "token_index")
        record = self._visible()
        if not record.ranges:
            return 0 if token_index <= len(record) else None
        return next((i for i, (a, b) in record.ranges.items() if a <= token_index < b), None)

    def token_to_chars(self, token_index: int) -> tuple[int, int] | None:
        return self._visible().offsets[token_index] if self._in_sequence(token_index) else None

    def token_to_word(self, token_index: int) -> int | None:
        return self._worded().words[token_index] if self._in_sequence(token_index) else None

    def word_to_tokens(self, word_index: int, sequence_index: int = 0) -> tuple[int, int] | None:
        """The first token of a word, and the one after its last."""
        word_index = _options.as_size(word_index, "word_index")
        record = self._worded()
        found = []
        for index in range(*record.range_of(_options.as_size(sequence_index, "sequence_index"))):
            word = record.words[index]
            if word == word_index:
                found.append(index)
            elif word is not None and word > word_index:
                break
        return (found[0], found[-1] + 1) if found else None

    def word_to_chars(self, word_index: int, sequence_index: int = 0) -> tuple[int, int] | None:
        if (tokens := self.word_to_tokens(word_index, sequence_index)) is None:
            return None
        offsets = self._visible().offsets
        return offsets[tokens[0]][0], offsets[tokens[1] - 1][1]

    def char_to_token(self, char_pos: int, sequence_index: int = 0) -> int | None:
        char_pos = _options.as_size(char_pos, "char_pos")
        record = self._visible()
        for index in range(*record.range_of(_options.as_size(sequence_index, "sequence_index"))):
            start, end = record.offsets[index]
            if start <= char_pos < end:
                return index
        return None

    def char_to_word(self, char_pos: int, sequence_index: int = 0) -> int | None:
        token = self.char_to_token(char_pos, sequence_index)
        return None if token is None else self.token_to_word(token)

    def set_sequence_id(self, sequence_id: int) -> None:
        """Marks all tokens as belonging to that sequence."""
        self._become(self._whole().as_sequence(_options.as_size(sequence_id, "sequence_id")))

    def pad(
        self,
        length: int,
        direction: str = "right",
        pad_id: int = 0,
        pad_type_id: int = 0,
        pad_token: str = "[PAD]",
        **ignored: object,
    ) -> None:
        """Pads this encoding and its overflow to `length` tokens."""
        warn_ignored("Encoding.pad", ignored)
        length = _options.as_size(length, "length")
        options = _options.make_padding(direction, pad_id, pad_type_id, pad_token, length)
        self._become(pad(self._whole(), length, options))

    def truncate(self, max_length: int, stride: int = 0, direction: str = "right") -> None:
        """Keeps `max_length` tokens, and moves the rest to `overflowing`."""
        cut = _options.make_truncation(max_length, stride, direction=direction)
        self._become(truncate(self._whole(), cut.max_length, cut.stride, cut.direction == "Left"))

    @staticmethod
    def merge(encodings: Iterable[Encoding], growing_offsets: bool = True) -> Encoding:
        """Joins encodings. With `growing_offsets`, each one's offsets go on from the last's."""
        return Encoding._of(merge(Encoding._records(*encodings), growing_offsets))

    @staticmethod
    def _of(record: Record) -> Encoding:
        encoding = object.__new__(Encoding)
        encoding._become(record)
        return encoding

    @staticmethod
    def _records(*encodings: object) -> list[Record]:
        records = []
        for encoding in encodings:
            if not isinstance(encoding, Encoding):
                raise ArgumentTypeError(f"expected an Encoding, not {type(encoding).__name__}")
            records.append(encoding._whole())
        return records

    def _become(self, record: Record) -> None:
        self._record, self._packed = record, pack_ids(record.ids)
        self._job = self._window = None
        self._source = ""

    def _pad_fresh(self, width: int, options: Padding) -> None:
        """Pads an encoding that nobody has read yet, with its job's options, and keeps it lazy."""
        if (job := self._job) is None:
            self._become(pad(self._whole(), width, options))
            return
        self._lengths, self._width = self._kept(job), width
        filler = job.pad_id * (width - len(self._packed) // ID_BYTES)
        on_left = options.direction == "Left"
        self._packed = filler + self._packed if on_left else self._packed + filler

    def _in_sequence(self, token_index: int) -> bool:
        return self.token_to_sequence(token_index) is not None and token_index < len(self)

    def _kept(self, job: Job) -> Sequence[int]:
        return self._lengths or (len(self._packed) // ID_BYTES - job.layout.inserted,)

    def _with_padding(self, job: Job, values: list[int], filler: int) -> list[int]:
        if (padding := job.options.padding) is None:
            return values
        missing = [filler] * (self._width - len(values))
        return missing + values if padding.direction == "Left" else values + missing

    def _row(self) -> tuple[Source, ...]:
        return (self._source,) if isinstance(self._source, str) else self._source

    def _padded(self, job: Job, record: Record) -> Record:
        return pad(record, self._width, job.options.padding) if job.options.padding else record

    def _whole(self) -> Record:
        if self._record is None:
            job = self._job
            self._record = self._padded(job, job.whole_record(self._row())) if job else Record()
        return self._record

    def _visible(self) -> Record:
        """A record whose tokens, offsets and sequences are right, read as cheaply as can be."""
        job, row = self._job, self._row()
        if self._record is not None or not (job and job.truncation and isinstance(row[0], str)):
            return self._whole()
        if self._window is None:
            self._window = self._padded(job, job.window_record(row, self._kept(job)))
        return self._window

    def _worded(self) -> Record:
        """Words are counted from the start of the text, even if that was cut off."""
        job = self._job
        return self._whole() if job and job.from_end else self._visible()
