"""Documents and records from Arrow's tables, whether of a file or in memory."""

from __future__ import annotations

import functools
import itertools
import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from tokmill._inputs import streams
from tokmill._inputs.fields import BETWEEN_FIELDS
from tokmill._inputs.records import BadRecord, Batch, OnBad, Origin, Row, missing_field
from tokmill._runtime.texts import arrow_buffers
from tokmill.errors import InputError

_TEXT_TYPES = ("string", "large_string", "string_view", "binary", "large_binary", "binary_view")
_ROWS_AT_ONCE = 256


def check_fields(schema: Any, fields: tuple[str, ...], name: str) -> None:
    columns = list(_leaves(schema))
    with_text = [path for path, kind in columns if str(kind) in _TEXT_TYPES]
    for field in fields:
        kinds = [kind for path, kind in columns if path == field]
        if kinds[1:]:
            raise InputError(f"{name}: several columns are named {field!r}; rename all but one")
        if not kinds:
            raise InputError(f"{name}: the table {missing_field(field, with_text)}")
        if field not in with_text:
            raise InputError(
                f"{name}: the column {field!r} holds {kinds[0]}, not strings; "
                "set the field option to another"
            )


def table_batches(
    tables: Iterable[Any], fields: tuple[str, ...], name: str, earlier_rows: int, on_bad: OnBad
) -> Iterator[Batch]:
    """The documents stay in Arrow's buffers."""
    import numpy as np

    for table in tables:
        check_fields(table.schema, fields, name)
        with naming_damage(name):
            array = functools.reduce(_joined, (_column(table, field) for field in fields))
        data, starts, ends = arrow_buffers(array)
        bad = _bad_rows(array, fields)
        for index, reason in sorted(bad.items()):
            raw = bytes(data[starts[index] : ends[index]])
            on_bad(BadRecord(name, earlier_rows + index + 1, reason, raw, "row"))
        earlier_rows += len(array)
        starts, ends = np.delete(starts, list(bad)), np.delete(ends, list(bad))
        # A file's own batches can be of any size.
        cuts = np.flatnonzero(np.diff(starts // (2 * streams.CHUNK_BYTES), prepend=-1)).tolist()
        for first, end in itertools.pairwise([*cuts, len(starts)]):
            offset = starts[first]
            part = memoryview(data)[offset : ends[end - 1]]
            yield Batch(part, starts[first:end] - offset, ends[first:end] - offset, Origin(name))


def table_rows(tables: Iterable[Any], name: str, earlier_rows: int) -> Iterator[Row]:
    for table in tables:
        readers = {column.name: _value_reader(column.type) for column in table.schema}
        for start in range(0, len(table), _ROWS_AT_ONCE):
            with naming_damage(name):
                records = table.slice(start, _ROWS_AT_ONCE).to_pylist()
                read = [
                    {k: v if v is None else readers[k](v) for k, v in it.items()} for it in records
                ]
            for number, fields in enumerate(read, earlier_rows + start + 1):
                yield Row(fields, functools.partial(bad_row, name, number, fields))
        earlier_rows += len(table)


def _value_reader(kind: Any) -> Callable[[Any], Any]:
    """What turns a value of this type, other than null, into the one that was stored.

    A table gives each nested object the keys of all the others in its column, as nulls. Where they
    differ too much for that, `datasets` stores them as JSON.
    """
    import pyarrow

    if getattr(kind, "extension_name", None) == "arrow.json":
        return json.loads
    if pyarrow.types.is_struct(kind):
        readers = {field.name: _value_reader(field.type) for field in kind}
        return lambda value: {k: readers[k](v) for k, v in value.items() if v is not None}
    if pyarrow.types.is_map(kind):
        read = _value_reader(kind.item_type)
        return lambda value: {k: v if v is None else read(v) for k, v in value}
    if hasattr(kind, "value_field"):
        read = _value_reader(kind.value_type)
        return lambda value: [item if item is None else read(item) for item in value]
    return lambda value: value


def bad_row(name: str, number: int, record: object, reason: str) -> BadRecord:
    raw = json.dumps(record, default=repr, skipkeys=True).encode()
    return BadRecord(name, number, reason, raw, "row")


@contextmanager
def naming_damage(name: str) -> Iterator[None]:
    import pyarrow

    try:
        yield
    except (pyarrow.ArrowException, OSError, UnicodeDecodeError, json.JSONDecodeError) as error:
        if isinstance(error, MemoryError) or getattr(error, "errno", None):
            raise
        raise InputError(
            f"{name}: the file is truncated or damaged ({' '.join(str(error).split())}); "
            "fetch it again"
        ) from None


def _leaves(columns: Any) -> Iterator[tuple[str, Any]]:
    """The dotted name and the type of each column that is not a struct."""
    import pyarrow

    for column in columns:
        kind = column.type
        if pyarrow.types.is_struct(kind):
            yield from ((f"{column.name}.{path}", inner) for path, inner in _leaves(kind))
        else:
            yield column.name, kind.value_type if pyarrow.types.is_dictionary(kind) else kind


def _column(table: Any, field: str) -> Any:
    import pyarrow

    if field not in table.schema.names:
        table = pyarrow.table(table)
        while field not in table.schema.names:
            table = table.flatten()
    array = table.column(field).cast("large_binary")
    return array.combine_chunks() if isinstance(array, pyarrow.ChunkedArray) else array


def _joined(first: Any, second: Any) -> Any:
    """Leaves out a text that is null or empty."""
    import pyarrow
    import pyarrow.compute as pc

    def has_text(array: Any) -> Any:
        return pc.greater(pc.binary_length(array), 0).fill_null(False)

    between = pyarrow.scalar(BETWEEN_FIELDS.encode(), pyarrow.large_binary())
    both = pc.binary_join_element_wise(first, second, between)
    alone = pc.if_else(has_text(first), first, pc.coalesce(second, first))
    return pc.if_else(pc.and_(has_text(first), has_text(second)), both, alone)


def _bad_rows(array: Any, fields: tuple[str, ...]) -> dict[int, str]:
    import numpy as np

    nulls = np.flatnonzero(array.is_null()).tolist() if array.null_count else []
    bad = dict.fromkeys(nulls, f"has null in the column {fields[0]!r}")
    try:
        array.view("large_string").validate(full=True)
    except ValueError:
        for index, value in enumerate(array.to_pylist()):
            try:
                (value or b"").decode()
            except UnicodeDecodeError:
                bad[index] = "is not valid UTF-8"
    return bad
