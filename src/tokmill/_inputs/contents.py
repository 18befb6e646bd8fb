"""Opens a file, a range of one or an object, and gives its documents or its records."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, BinaryIO

from tokmill._base import signatures
from tokmill._base.extras import import_extra
from tokmill._inputs.csv_rows import csv_rows
from tokmill._inputs.fields import row_batches
from tokmill._inputs.formats import tell_format
from tokmill._inputs.json_rows import json_lines, json_values
from tokmill._inputs.objects import InputObject
from tokmill._inputs.parquet import ParquetFile
from tokmill._inputs.records import (
    BadRecord,
    Batch,
    InputFormat,
    OnBad,
    Origin,
    ReadOptions,
    Row,
    naming_memory_errors,
)
from tokmill._inputs.scanning import scan
from tokmill._inputs.sources import InputFile
from tokmill._inputs.streams import Stream, Tap
from tokmill._inputs.tables import naming_damage, table_batches, table_rows
from tokmill.errors import InputError


@dataclass(frozen=True)
class Unit:
    """Bytes or, in Parquet, row groups from `start` to `end`. Without a format, the whole file."""

    input_file: InputFile
    format: InputFormat | None = None
    start: int = 0
    end: int = 0


@contextmanager
def open_unit(
    unit: Unit, options: ReadOptions, unchanged: bool = False
) -> Iterator[FileContent | ObjectContent]:
    """`unchanged` refuses a file that is not as it was found, before the block and after it."""
    input_file = unit.input_file
    with naming_memory_errors(lambda: Origin(input_file.name)):
        if isinstance(input_file, InputObject):
            yield ObjectContent(input_file, options)
            return
        with input_file.open() as file:
            if unchanged:
                input_file.check_unchanged(file)
            yield FileContent(file, unit, options)
            if unchanged:
                input_file.check_unchanged(file)


class ObjectContent:
    done_bytes = 0

    def __init__(self, source: InputObject, options: ReadOptions) -> None:
        self._source, self._fields = source, source.fields or options.fields

    def check_unchanged(self) -> None:
        """An object is read only once, so there is nothing to compare it with."""

    def batches(self, on_bad: OnBad) -> Iterator[Batch]:
        name = self._source.name
        if tables := self._source.tables():
            return table_batches(tables, self._fields, name, 0, on_bad)
        return row_batches(self.rows(on_bad), self._fields, name, on_bad)

    def rows(self, on_bad: OnBad, columns: tuple[str, ...] = ()) -> Iterator[Row]:
        if tables := self._source.tables():
            return table_rows(tables, self._source.name, 0)
        return self._source.rows(self._fields[0], on_bad)


class FileContent:
    def __init__(self, file: BinaryIO, unit: Unit, options: ReadOptions) -> None:
        self._file, self._unit, self._options = file, unit, options
        self._name, self._fields = unit.input_file.name, unit.input_file.fields or options.fields
        self._is_range = unit.format in ("text", "jsonl")
        if self._is_range:
            file.seek(unit.start)
        self.stream = Stream(file, self._name, unit.end - unit.start if self._is_range else None)
        self.format = unit.format or tell_format(unit.input_file, self.stream, options)
        self._table_bytes = 0

    @property
    def done_bytes(self) -> int:
        """How many of the unit's stored bytes have been read."""
        return self._table_bytes or self.stream.stored.position

    def check_unchanged(self) -> None:
        self._unit.input_file.check_unchanged(self._file)

    def batches(self, on_bad: OnBad) -> Iterator[Batch]:
        fields, name = self._fields, self._name
        if self.format in ("parquet", "arrow"):
            tables, earlier_rows = self._tables(fields)
            return table_batches(tables, fields, name, earlier_rows, on_bad)
        is_plain_key = len(fields) == 1 and "." not in fields[0]
        if self.format == "text" or (self.format == "jsonl" and is_plain_key):
            field = fields[0] if self.format == "jsonl" else None
            return scan(self.stream.chunks(), name, field, self._options, on_bad, self._lines_above)
        return row_batches(self._parsed(fields, True, on_bad), fields, name, on_bad)

    def rows(self, on_bad: OnBad, columns: tuple[str, ...] = ()) -> Iterator[Row]:
        if self.format == "text":
            raise InputError(
                f"{self._name}: the file is read as plain text, which has no fields; "
                "give JSON, CSV, Parquet or Arrow, or set the input format"
            )
        if self.format in ("parquet", "arrow"):
            tables, earlier_rows = self._tables(())
            return table_rows(tables, self._name, earlier_rows)
        return self._parsed(columns, False, on_bad)

    def _parsed(self, fields: tuple[str, ...], needs_text: bool, on_bad: OnBad) -> Iterator[Row]:
        with self.stream.text("\n" if self.format == "jsonl" else "") as text:
            if self.format == "jsonl":
                yield from json_lines(text, self._bad_line, on_bad)
            elif self.format == "json":
                yield from json_values(text, self._fields[0], self._bad_line, on_bad)
            else:
                has_quotes = self.format != "raw-tsv"
                yield from csv_rows(text, fields, needs_text, has_quotes, self._bad_line, on_bad)

    def _tables(self, fields: tuple[str, ...]) -> tuple[Iterator[Any], int]:
        """The unit's tables, and how many rows the file has before them."""
        if self.format == "arrow":
            return self._arrow_tables(), 0
        unit, parquet = self._unit, ParquetFile(self._file, self._name, fields)
        counts = [group.num_rows for group in parquet.groups]

        def tables() -> Iterator[Any]:
            row_bytes, done_rows = (unit.input_file.size or 0) / max(sum(counts), 1), 0
            for index in range(unit.start, unit.end if unit.format else len(counts)):
                for table in parquet.tables(index):
                    done_rows += len(table)
                    self._table_bytes = max(int(done_rows * row_bytes), self.done_bytes)
                    yield table

        return tables(), sum(counts[: unit.start])

    def _arrow_tables(self) -> Iterator[Any]:
        ipc = import_extra("pyarrow.ipc", f"{self._name}: reading Arrow")
        with naming_damage(self._name):
            if is_file := self.stream.head.startswith(signatures.ARROW_FILE):
                file = ipc.open_file(self._file)
                tables = map(file.get_batch, range(file.num_record_batches))
            else:
                tables = ipc.open_stream(self.stream.unpacked)
            for table in tables:
                table.validate()
                yield table
        if not is_file and self.stream.unpacked.read(1):
            raise InputError(
                f"{self._name}: the Arrow stream goes on after its end; "
                "if files were joined, give each by itself"
            )

    def _bad_line(self, line: int, raw: str, reason: str) -> BadRecord:
        try:
            data = raw.encode(errors="surrogateescape")
        except UnicodeEncodeError:
            data = raw.encode(errors="surrogatepass")
        return BadRecord(self._name, self._lines_above() + line, reason, data)

    def _lines_above(self) -> int:
        """Only a bad record needs this, and it resumes from the nearest earlier answer."""
        input_file, end = self._unit.input_file, self._unit.start
        known = _known_line_counts(input_file)
        if end not in known:
            start = max(offset for offset in list(known) if offset <= end)
            with input_file.open() as file:
                file.seek(start)
                chunks = Tap(file, end - start).chunks()
                known[end] = known[start] + sum(chunk.count(b"\n") for chunk in chunks)
        return known[end]


@functools.lru_cache(maxsize=16)
def _known_line_counts(input_file: InputFile) -> dict[int, int]:
    return {0: 0}
