"""The formats of shards. Each is one class, and no other code looks at a format's name.

The class says which ids and options the format can hold, what goes round a document, and how a
finished corpus is read. An instance of it writes one shard.
"""

from __future__ import annotations

import struct
from contextlib import ExitStack
from typing import Any

import numpy as np

from tokmill._base.extras import import_extra
from tokmill._base.files import naming_errors
from tokmill.corpus._blocks import LEARNED, NO_LABEL, Block, Ends, Ids, joined
from tokmill.corpus._folder import Draft, JobFolder
from tokmill.corpus._manifest import (
    LABELS_COLUMN,
    LENGTHS_COLUMN,
    PARQUET_COLUMN,
    File,
    IdType,
    JobIdentity,
    JobOptions,
    Shard,
    ShardFormat,
    side_name,
)
from tokmill.corpus._readers import ParquetReader, Reader
from tokmill.errors import ConfigError, InputError

# Megatron's lengths and Arrow's offsets are int32.
MAX_ROW_TOKENS = (1 << 31) - 1

_NPY_HEADER_BYTES = 128
_ROW_GROUP_TOKENS = 1 << 20
_MEGATRON_SHORT_ENTRIES = 65_500


def _npy_header(dtype: str, shape: tuple[int, ...]) -> bytes:
    """Of a fixed size, so that it can be written once the shape is known."""
    fields = {"descr": np.dtype(dtype).str, "fortran_order": False, "shape": shape}
    text = repr(fields).ljust(_NPY_HEADER_BYTES - 11) + "\n"
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(text)) + text.encode()


def _row_ends(tokens: int, seq_len: int) -> Ends:
    return np.arange(seq_len, tokens + 1, seq_len, dtype=np.int64)


def _ids_and_labels(marked: Ids) -> tuple[Ids, Ids]:
    ids = marked & ~LEARNED
    return ids, np.where(marked < 0, ids, np.int32(NO_LABEL))


class Format(ExitStack):
    """Ids in a row, after any header. Leaving the `with` block discards what is unpublished."""

    suffix = ".bin"
    reader = Reader
    # Whether a document may continue in the next shard. If not, its length must fit an int32.
    splits_documents = True
    # Whether the trainers that read this format rely on a token between documents.
    expects_separator = False
    # Whether a document without ids still gets the job's bos and eos.
    marks_empty_documents = True
    # Whether there is a place for the labels of chats.
    holds_labels = False
    # Whether rows may differ in length, so that best-fit packing needs no padding.
    has_ragged_rows = False

    @staticmethod
    def id_type(largest_id: int) -> IdType:
        """The narrowest that the format allows."""
        return "uint8" if largest_id < 1 << 8 else "uint16" if largest_id < 1 << 16 else "uint32"

    @classmethod
    def check(cls, options: JobOptions) -> None:
        """Refuses a job that could not be written, before any work is done."""
        if not cls.splits_documents and (options.seq_len or 0) > MAX_ROW_TOKENS:
            raise ConfigError(f"seq_len must be below 2**31 in the {options.format} format")
        if options.chat and not cls.holds_labels:
            raise ConfigError(
                f"the {options.format} format has no place for labels; choose parquet or npy"
            )

    @staticmethod
    def with_eos(
        prefix: list[int], suffix: list[int], eos: list[int]
    ) -> tuple[list[int], list[int]]:
        """The ids before and after each document, with `eos` added unless it is there."""
        return prefix, suffix if suffix[-1:] == eos else suffix + eos

    def __init__(self, folder: JobFolder, identity: JobIdentity, number: int | None) -> None:
        """Without a `number`, this is the job's tail."""
        super().__init__()
        self._folder, self._options, self._dtype = folder, identity.options, identity.dtype
        self._stem, self._seq_len = side_name(identity, "tail"), None
        ends = "tail.ends.npy"
        if number is not None:
            self._stem, self._seq_len = f"shard-{number:05}", identity.options.seq_len
            ends = f"ends-{number:05}.npy" if identity.version > 1 else f"{self._stem}.ends.npy"
        self.tokens = self.documents = 0
        self._ids = self._draft(self._stem + self.suffix)
        self._ends = self._draft(side_name(identity, ends))
        self._ids.write(self._header())
        self._ends.write(bytes(_NPY_HEADER_BYTES))

    def write(self, ids: Ids, ends: Ends) -> None:
        """`ends` count from the start of `ids`, which are whole rows if there are rows."""
        if not self.splits_documents:
            self._check_lengths(ends)
        self._write_ids(ids.astype(self._dtype, copy=False), ends)
        self._ends.write(ends + self.tokens)
        self.tokens += len(ids)
        self.documents += len(ends)

    def publish(self) -> Shard:
        header = self._header()
        ends = self._ends.publish(_npy_header("int64", (self.documents,)))
        ids = self._ids.publish(header)
        index, labels = self._publish_index(), self._publish_labels()
        return Shard(self.tokens, self.documents, len(header), ids, ends, index, labels)

    def _check_lengths(self, ends: Ends) -> None:
        longest = self._seq_len or int(np.diff(ends, prepend=0).max(initial=0))
        if longest > MAX_ROW_TOKENS:
            raise InputError(
                f"{self._ids.path}: a document has {longest:,} tokens, but this format holds at "
                f"most {MAX_ROW_TOKENS:,} in one; divide it, give seq_len, or choose the npy format"
            )

    def _draft(self, name: str) -> Draft:
        return self.enter_context(Draft(self._folder, self._folder.file(name)))

    def _header(self) -> bytes:
        return b""

    def _write_ids(self, ids: Ids, ends: Ends) -> None:
        self._ids.write(ids)

    def _publish_index(self) -> File | None:
        return None

    def _publish_labels(self) -> File | None:
        return None


class Npy(Format):
    """A NumPy array. A job's tail is one too, whatever the format of its shards."""

    suffix = ".npy"
    holds_labels = True

    def __init__(self, folder: JobFolder, identity: JobIdentity, number: int | None) -> None:
        super().__init__(folder, identity, number)
        self._labels = self._draft(f"labels-{number:05}.npy") if identity.options.chat else None
        if self._labels:
            self._labels.write(self._header())

    def _write_ids(self, ids: Ids, ends: Ends) -> None:
        if self._labels:
            ids, labels = _ids_and_labels(ids)
            self._labels.write(labels)
        self._ids.write(ids)

    def _publish_labels(self) -> File | None:
        return self._labels.publish(self._header()) if self._labels else None

    def _header(self) -> bytes:
        shape = (self.tokens // self._seq_len, self._seq_len) if self._seq_len else (self.tokens,)
        return _npy_header(self._dtype, shape)


class _NanoGpt(Format):
    """Bare 16-bit ids."""

    expects_separator = True

    @staticmethod
    def id_type(largest_id: int) -> IdType:
        if largest_id >= 1 << 16:
            raise ConfigError(
                "the nanogpt format holds ids below 65,536, but the tokenizer's reach "
                f"{largest_id:,}; choose npy or llmc"
            )
        return "uint16"


class _Llmc(Format):
    """llm.c's file: a header of 256 int32, then documents that each start with the eos."""

    expects_separator = True

    @staticmethod
    def id_type(largest_id: int) -> IdType:
        return "uint16" if largest_id < 1 << 16 else "uint32"

    @classmethod
    def check(cls, options: JobOptions) -> None:
        super().check(options)
        if options.shard_tokens >= 1 << 31:
            raise ConfigError("shard_tokens must be below 2**31 in the llmc format")

    @staticmethod
    def with_eos(
        prefix: list[int], suffix: list[int], eos: list[int]
    ) -> tuple[list[int], list[int]]:
        return prefix if prefix[:1] == eos else eos + prefix, suffix

    def _header(self) -> bytes:
        magic, version = (20240520, 1) if self._dtype == "uint16" else (20240801, 7)
        return struct.pack("<3i", magic, version, self.tokens).ljust(1024, b"\0")


class _Megatron(Format):
    """Megatron's .bin and .idx. A document without ids has no sequence in them."""

    splits_documents = False
    marks_empty_documents = False

    @staticmethod
    def id_type(largest_id: int) -> IdType:
        return "uint16" if largest_id + 1 < _MEGATRON_SHORT_ENTRIES else "int32"

    def _publish_index(self) -> File:
        ends = _row_ends(self.tokens, self._seq_len) if self._seq_len else np.load(self._ends.path)
        lengths = np.diff(ends, prepend=0)
        has_ids = lengths > 0
        code = 8 if self._dtype == "uint16" else 4
        index = self._draft(f"{self._stem}.idx")
        index.write(struct.pack("<9sQBQQ", b"MMIDIDX", 1, code, has_ids.sum(), len(ends) + 1))
        index.write(lengths[has_ids].astype("<i4"))
        index.write((ends - lengths)[has_ids] * np.dtype(self._dtype).itemsize)
        index.write(bytes(8))
        index.write(has_ids.cumsum(dtype="<i8"))
        return index.publish()


class _Parquet(Format):
    """A list of ids in each row, and where they apply, the other two columns of TRL's rows."""

    suffix = ".parquet"
    reader = ParquetReader
    holds_labels = has_ragged_rows = True
    splits_documents = False

    @classmethod
    def check(cls, options: JobOptions) -> None:
        super().check(options)
        import_extra("pyarrow.parquet", "writing Parquet")

    def __init__(self, folder: JobFolder, identity: JobIdentity, number: int | None) -> None:
        parquet = import_extra("pyarrow.parquet", "writing Parquet")
        self._arrow = arrow = import_extra("pyarrow", "writing Parquet")
        super().__init__(folder, identity, number)
        options, types = identity.options, {PARQUET_COLUMN: self._dtype}
        if options.chat:
            types[LABELS_COLUMN] = "int32"
        if options.chat or options.has_whole_rows:
            types[LENGTHS_COLUMN] = "int32"
        self._schema = arrow.schema(
            {name: arrow.list_(arrow.type_for_alias(kind)) for name, kind in types.items()}
        )
        # For ids this takes half the time of the defaults, and gives smaller files.
        settings = {"use_dictionary": False, "compression": "zstd", "write_statistics": False}
        self._file = parquet.ParquetWriter(
            self._ids.file, self._schema, write_batch_size=1 << 16, **settings
        )
        self.callback(self._close)
        self._held: list[Ids] = []
        # Where the held rows end, and the sequences within them.
        self._held_ends: Ends = np.empty(0, np.int64)
        self._held_inner: Ends = np.empty(0, np.int64)

    def publish(self) -> Shard:
        if len(self._held_ends):
            self._write_group(len(self._held_ends))
        self._close()
        return super().publish()

    def _close(self) -> None:
        with naming_errors(self._ids.path, "write"):
            try:
                self._file.close()
            finally:
                self._file.is_open = False  # Or it tries again when it is collected.

    def _write_ids(self, ids: Ids, ends: Ends) -> None:
        inner = ends
        if self._seq_len:
            ends = _row_ends(len(ids), self._seq_len)
            if self._options.packing == "best-fit":
                ids, ends, inner = _without_padding(ids, inner, self._seq_len)
            elif self._options.packing == "pad":  # A row's padding is a sequence of its own.
                inner = np.union1d(inner, ends)
        before = sum(map(len, self._held))
        if LENGTHS_COLUMN in self._schema.names:
            self._held_inner = np.concatenate([self._held_inner, inner + before])
        self._held_ends = np.concatenate([self._held_ends, ends + before])
        self._held.append(ids)
        # Groups follow from the rows alone, however those arrive.
        while sum(map(len, self._held)) >= _ROW_GROUP_TOKENS:
            self._write_group(int(self._held_ends.searchsorted(_ROW_GROUP_TOKENS)) + 1)

    def _lists(self, offsets: Ids, values: Ids) -> Any:
        """From buffers, since pyarrow spends half a second importing pandas to look at an array."""
        arrow = self._arrow
        kind = arrow.type_for_alias(values.dtype.name)
        flat = arrow.Array.from_buffers(kind, len(values), [None, arrow.py_buffer(values)])
        buffers = [None, arrow.py_buffer(offsets)]
        return arrow.Array.from_buffers(
            arrow.list_(kind), len(offsets) - 1, buffers, children=[flat]
        )

    def _write_group(self, rows: int) -> None:
        if self._held_ends[rows - 1] > MAX_ROW_TOKENS:  # The last row fits only by itself.
            self._write_group(rows - 1)
            rows = 1
        offsets = np.insert(self._held_ends[:rows], 0, 0).astype(np.int32)
        tokens = int(offsets[-1])
        held = np.concatenate(self._held) if self._held[1:] else self._held[0]
        ids, lists = held[:tokens], self._lists
        values = _ids_and_labels(ids) if self._options.chat else [ids]
        columns = [lists(offsets, each) for each in values]
        if LENGTHS_COLUMN in self._schema.names:
            firsts = self._held_inner.searchsorted(offsets, "right").astype(np.int32)
            lengths = np.diff(self._held_inner[: firsts[-1]], prepend=0)
            columns.append(lists(firsts, lengths.astype(np.int32)))
            self._held_inner = self._held_inner[firsts[-1] :] - tokens
        with naming_errors(self._ids.path, "write"):
            self._file.write_table(self._arrow.Table.from_arrays(columns, schema=self._schema))
        self._held, self._held_ends = [held[tokens:]], self._held_ends[rows:] - tokens


def _without_padding(ids: Ids, ends: Ends, seq_len: int) -> tuple[Ids, Ends, Ends]:
    """The ids, where the rows end among them, and where the documents do."""
    starts = np.arange(0, len(ids), seq_len)
    used = ends[ends.searchsorted(starts + seq_len, "right") - 1] - starts
    ids, row_ends = joined([Block(ids, starts, used)])
    return ids, row_ends, ends - (starts + used - row_ends)[(ends - 1) // seq_len]


SHARD_FORMATS: dict[ShardFormat, type[Format]] = {
    "npy": Npy,
    "megatron": _Megatron,
    "llmc": _Llmc,
    "nanogpt": _NanoGpt,
    "parquet": _Parquet,
}
