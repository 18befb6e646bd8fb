"""The model card and its chart."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tokmill._base.files import StrPath
from tokmill._base.version import __version__
from tokmill._recipes.chart import bar_chart, printable

CHART_FILE = "tokenizer_card.svg"
_MARK = "<!-- A model card written by tokmill train, which may replace it. -->"
_OWN_NAME = "This tokenizer"
_ORIGINS = {
    "held-out text": "Held-out text is a random sample of documents that were not counted.",
    "training text": "Training text was counted, so it flatters this tokenizer. It stands in where "
    "nothing was held out.",
    "counted words": "Counted words stand in where only counts were given, or no document was "
    "short enough to be drawn. They flatter this tokenizer, and no other can be measured on them.",
}
# Inside a code span, only these two could end the span or its cell.
_ENDS_A_CELL = {ord("`"): r"\x60", ord("|"): r"\x7c"}


class Measure(NamedTuple):
    """One source. `rates` are the bytes per token of the new tokenizer, then of each baseline."""

    name: str
    share: float
    counted_bytes: int
    origin: str
    sample_bytes: int
    rates: list[float | None]


def card_files(
    folder: StrPath,
    entries: int,
    baselines: Sequence[tuple[str, int]],
    measures: Sequence[Measure],
    settings: Mapping[str, object],
) -> dict[str, str]:
    """The card and the chart, by their names. A baseline is a name and a number of entries."""
    series = [_OWN_NAME, *(name for name, _ in baselines)]
    groups = [(f"{each.name} ({each.origin})", each.rates) for each in measures]
    used = {each.origin for each in measures}
    notes = "\n".join(note for origin, note in _ORIGINS.items() if origin in used)
    # As JSON inside a fence, no token or file name can act as Markdown or HTML.
    lines = ",\n".join(f'  "{name}": {json.dumps(value)}' for name, value in settings.items())
    card = f"""---
library_name: transformers
tags:
- tokenizer
---
{_MARK}

# Tokenizer

Trained with tokmill {__version__}. It has {entries:,} entries.

```python
tokenizer = transformers.AutoTokenizer.from_pretrained(folder)  # or tokmill.load(folder)
```

## Bytes per token

More bytes per token make shorter sequences, though a tokenizer also gains by text that it drops or
does not know. The numbers of entries are in brackets.
{notes}

{_table(entries, baselines, measures)}

![A bar chart of the bytes per token in the table]({CHART_FILE})

## Settings

```json
{{
{lines}
}}
```
"""
    chart = bar_chart("Bytes per token (more is better)", series, groups)
    return {card_name(folder): card, CHART_FILE: chart}


def _table(entries: int, baselines: Sequence[tuple[str, int]], measures: Sequence[Measure]) -> str:
    tokenizers = [(_OWN_NAME, entries), *((_code(name), size) for name, size in baselines)]
    head = ["Source", "Share", "Bytes counted", "Measured on"]
    rows = [
        [*head, *(f"{name} ({size:,})" for name, size in tokenizers)],
        ["---", "--:", "--:", "---", *["--:"] * len(tokenizers)],
    ]
    for each in measures:
        counted = f"{each.counted_bytes:,}" if each.counted_bytes else "–"
        sample = f"{each.sample_bytes:,} bytes of {each.origin}"
        rates = ("–" if rate is None else f"{rate:.2f}" for rate in each.rates)
        rows.append([_code(each.name), f"{each.share:.1%}", counted, sample, *rates])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _code(name: str) -> str:
    return f"`{printable(name).translate(_ENDS_A_CELL) or ' '}`"


def card_name(folder: StrPath) -> str:
    """README.md, unless the folder has one that is not our card."""
    try:
        with open(os.path.join(folder, "README.md"), "rb") as file:
            is_ours = _MARK.encode() in file.read(1000)
    except OSError as error:
        is_ours = isinstance(error, FileNotFoundError)
    return "README.md" if is_ours else "tokenizer_card.md"
