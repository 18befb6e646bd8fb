"""Inputs that are Python objects: iterables of documents, datasets and data frames."""

from __future__ import annotations

import functools
import glob
import itertools
import os
import sys
from collections.abc import Iterable, Iterator, KeysView, Mapping, ValuesView
from dataclasses import dataclass
from typing import Any

from tokmill._base import platform
from tokmill._base.extras import import_extra
from tokmill._base.urls import is_url
from tokmill._inputs.records import OnBad, Row
from tokmill._inputs.sources import InputFile
from tokmill._inputs.tables import bad_row
from tokmill.errors import ArgumentTypeError, InputError

_DATASET_ROWS = 1000
_MAX_PATH = 4096


@dataclass(frozen=True, eq=False)
class InputObject(InputFile):
    """Like a pipe, it has no size or time, so a job never takes it for the same input again.

    `items` is `given`, or what remains of it with the first item put back.
    """

    given: Any = None
    items: Any = None

    def tables(self) -> Any:
        """An iterator of Arrow's tables, or None unless the object keeps its records in columns."""
        given, datasets = self.given, sys.modules.get("datasets")
        # A format may be the user's own transform, which Arrow's tables have not been through.
        if datasets and isinstance(given, datasets.Dataset) and given.format["type"] is None:
            chosen = given.select_columns(given.format["columns"])
            return iter(chosen.with_format("arrow").iter(_DATASET_ROWS))
        if _is_frame(given):
            pyarrow = import_extra("pyarrow", f"{self.name}: reading a table")
            try:
                return iter(pyarrow.table(given).to_batches(_DATASET_ROWS))
            except pyarrow.ArrowException as error:
                raise InputError(f"{self.name}: {error}; give only its columns of text") from None
        return None

    def rows(self, field: str, on_bad: OnBad) -> Iterator[Row]:
        """A string stands for a record's `field`, and a list for a batch of records."""
        batches = (item if isinstance(item, list) else [item] for item in self.items)
        for number, item in enumerate(itertools.chain.from_iterable(batches), 1):
            bad = functools.partial(bad_row, self.name, number, item)
            if isinstance(item, str | Mapping):
                yield Row({field: item} if isinstance(item, str) else dict(item), bad)
            else:
                on_bad(bad(f"is of type {type(item).__name__}; give a str or a dict"))


def listed_inputs(inputs: Any) -> list[Any]:
    """One input or several, as a list. An iterator is started, so use only the list from now on."""
    if isinstance(inputs, str | bytes | os.PathLike) or not isinstance(inputs, Iterable):
        return [_wrapped(inputs, inputs) if _is_frame(inputs) else inputs]
    if isinstance(inputs, Mapping):
        raise ArgumentTypeError(
            f"inputs is a {type(inputs).__name__}, but these inputs cannot have weights or splits; "
            "give one input, or a list"
        )
    if isinstance(inputs, list | tuple | set | frozenset | KeysView | ValuesView):
        # A set's own order differs from one process to the next.
        items = sorted(inputs, key=str) if isinstance(inputs, set | frozenset) else list(inputs)
        if items and type(items[0]) is dict:
            return [_wrapped(inputs, items)]
        return [each for item in items for each in listed_inputs(item)]
    if _is_frame(inputs):
        return [_wrapped(inputs, inputs)]
    rest = iter(inputs)
    first = list(itertools.islice(rest, 1))
    if first and _is_input(first[0]):
        return listed_inputs([*first, *rest])
    return [_wrapped(inputs, itertools.chain(first, rest))] if first else []


def _wrapped(given: Any, items: Any) -> InputObject:
    return InputObject(f"<{type(given).__name__}>", given=given, items=items)


def _is_frame(given: Any) -> bool:
    return hasattr(type(given), "columns")


def _is_input(item: Any) -> bool:
    """Whether an iterable that starts with this, as `glob.iglob` may, names files."""
    if not isinstance(item, str):
        return not isinstance(item, Mapping | list | None)
    if len(item) > _MAX_PATH:
        return False
    if item.split() != [item] or not item.isprintable():
        return os.path.exists(item)
    named = InputFile(item)
    if is_url(item):
        return not named.is_on_web or named.named_format is not None
    has_folder = "/" in platform.slashed(item)
    is_glob = has_folder and glob.has_magic(item) and os.path.isdir(item.split("*")[0] or item)
    return is_glob or named.named_format is not None or os.path.exists(item)
