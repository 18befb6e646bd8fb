"""A corpus as lists of texts, in flat memory."""

from __future__ import annotations

from collections.abc import Iterator

from tokmill.corpus._readers import Progress, read_texts
from tokmill.corpus._records import ReadOptions
from tokmill.corpus._sources import Inputs


def read_lists(
    inputs: Inputs, options: ReadOptions, progress: Progress | None = None
) -> Iterator[list[str]]:
    """The documents of a text file are by default its lines, so that a long file streams."""
    batches = read_texts(
        inputs,
        field=options.field,
        documents=options.documents or (None if options.separator else "raw-line"),
        separator=options.separator,
        format=options.format,
        progress=progress,
    )
    return ([batch[index] for index in range(len(batch))] for batch in batches)
