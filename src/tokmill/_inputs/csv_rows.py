"""Records from CSV and TSV, as spreadsheets save them."""

from __future__ import annotations

import csv
import functools
import itertools
from collections.abc import Iterator
from typing import NamedTuple, TextIO

from tokmill._inputs.records import BadLine, OnBad, Row, is_unicode, missing_field, refuse

_DELIMITERS = ",\t;|"
# A table of one column needs none, so its writer may have left any of them unquoted.
_NO_DELIMITER = "\x1f"
_HEAD_LINES = 30
_MAX_CELL = 2**31 - 1


class _Header(NamedTuple):
    line: int
    delimiter: str
    cells: list[str]


def csv_rows(
    text: TextIO,
    fields: tuple[str, ...],
    needs_text: bool,
    has_quotes: bool,
    bad_line: BadLine,
    on_bad: OnBad,
) -> Iterator[Row]:
    """The rows below the header, which is told by `fields`.

    With `needs_text`, it must name them all, and only rows with text in one of them are given.
    """
    csv.field_size_limit(_MAX_CELL)
    head = list(itertools.islice(text, _HEAD_LINES))
    if not (header := _find_header(head, _DELIMITERS if has_quotes else "\t", fields)):
        if any(line.strip(f"{_DELIMITERS} \r\n") for line in text):
            refuse(bad_line(1, "", f"starts {_HEAD_LINES} blank lines; put the header first"))
        return
    names = _column_names(header, fields, bad_line)
    for field in fields:
        if needs_text and field not in names:
            refuse(bad_line(header.line, "", missing_field(field, filter(None, names))))
    named = max(at for at, name in enumerate(names, 1) if name)
    reader = csv.reader(
        itertools.chain(head[header.line :], text),
        delimiter=header.delimiter if len(names) > 1 else _NO_DELIMITER,
        quoting=csv.QUOTE_MINIMAL if has_quotes else csv.QUOTE_NONE,
        skipinitialspace=any(cell.startswith(" ") for cell in header.cells[1:]),
        strict=True,
    )
    line = header.line + 1
    repeated = header.delimiter.join(header.cells) if named > 1 else None
    try:
        for cells in reader:
            raw = reader.dialect.delimiter.join(cells)
            bad = functools.partial(bad_line, line, raw)
            line = header.line + reader.line_num + 1
            # Files that were joined with `cat` repeat their header.
            if not any(map(str.strip, cells)) or raw.removeprefix("\ufeff") == repeated:
                continue
            if not is_unicode(raw):
                on_bad(bad("is not valid UTF-8; save the table as CSV UTF-8"))
            elif len(cells) < named or (len(cells) > len(names) and _filled(cells[named:])):
                on_bad(
                    bad(
                        f"has {len(cells)} cell(s) where the header has {named}: {raw[:30]!r}; "
                        f"remove it, or quote text that holds {header.delimiter!r} or a line end"
                    )
                )
            else:
                row = dict(zip(names, cells, strict=False))
                if not needs_text or any(row[field].strip() for field in fields):
                    yield Row(row, bad)
    except csv.Error as error:
        remedy = "double each quote in a quoted cell, or set the input format to raw-tsv"
        refuse(bad_line(line, "", f"starts a row with a stray quote ({error}); {remedy}"))


def _find_header(head: list[str], delimiters: str, fields: tuple[str, ...]) -> _Header | None:
    """The first row that names a field. Without one, the first that has several names."""
    wanted = set(map(_folded, fields))

    def rank(header: _Header) -> tuple[bool, bool, int, int]:
        names_field = not wanted.isdisjoint(map(_folded, header.cells))
        is_alone = _filled(header.cells) == 1 and not (names_field and header.cells[-1].strip())
        return not names_field, is_alone, header.line, -len(header.cells)

    found = (header for delimiter in delimiters for header in _possible_headers(head, delimiter))
    return min(found, key=rank, default=None)


def _possible_headers(head: list[str], delimiter: str) -> Iterator[_Header]:
    """A header has only titles above it, so a cell of data is never taken for a column's name."""
    reader = csv.reader(head, delimiter=delimiter)
    widest_above = 0
    for cells in reader:
        if not (filled := _filled(cells)):
            continue
        if filled >= 2 * widest_above:
            yield _Header(reader.line_num, delimiter, cells)
        if not cells[0].strip():  # A title starts at the left. This is a header above an index.
            return
        widest_above = max(widest_above, 1 if cells[0].startswith("# ") else filled)


def _column_names(header: _Header, fields: tuple[str, ...], bad_line: BadLine) -> list[str]:
    """A column that differs from a field only by case gets the field's spelling."""
    names = [cell.strip() for cell in header.cells]
    for field in fields:
        places = [at for at, cell in enumerate(header.cells) if field in (cell, cell.strip())]
        places = places or [at for at, name in enumerate(names) if _folded(name) == _folded(field)]
        if places[1:]:
            refuse(
                bad_line(header.line, "", f"names several columns {field!r}; rename all but one")
            )
        if places:
            names[places[0]] = field
    return names


def _filled(cells: list[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def _folded(name: str) -> str:
    return name.strip().casefold()
