"""Whole records, for callers that need more than one text of each."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from tokmill._inputs.contents import Unit, open_unit
from tokmill._inputs.records import OnBad, ReadOptions, Row, refuse

__all__ = ["Row", "read_rows"]

_ROWS_BETWEEN_CHECKS = 256


def read_rows(
    unit: Unit,
    options: ReadOptions,
    on_bad: OnBad = refuse,
    progress: Callable[[int], None] = lambda done_bytes: None,
    *,
    unchanged: bool = False,
    columns: tuple[str, ...] = (),
) -> Iterator[Row]:
    """Like `read_unit`, but every field of each record. A table's missing value is None.

    `columns` are those that the caller looks for. They tell a CSV file's header, in any case.
    """
    with open_unit(unit, options, unchanged) as content:
        for number, row in enumerate(content.rows(on_bad, columns)):
            if number % _ROWS_BETWEEN_CHECKS == 0:
                if unchanged and not unit.input_file.may_stall:
                    content.check_unchanged()
                progress(content.done_bytes)
            yield row
