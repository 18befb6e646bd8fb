"""Batch calls of a `transformers` tokenizer: accelerated, against stock on the reference."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from benchmarks.corpus import documents
from benchmarks.suites.base import GREETING, Cell, Meter, Suite, Task

ROWS = 10_000
ROW_CHARACTERS = 100


class TransformersLists(Suite):
    """A call of a transformers tokenizer on 10,000 rows of 100 characters, giving lists. Over 1 MB
    that is a process's first call; over 10 MB, the mean of its first ten, on different rows."""

    cells = tuple(Cell("gpt2", cores=cores, megabytes=size) for size in (1, 10) for cores in (1, 2))
    needs = "transformers_tokenizer"
    always_times_reference = True
    unit = "ms"
    higher_is_better = False

    def call(self, tokenizer: Any, rows: list[str]) -> Any:
        return tokenizer(rows)

    def run(self, engine: Any, task: Task, meter: Meter) -> None:
        tokenizer = engine.transformers_tokenizer(task.tokenizer)
        self.call(tokenizer, [GREETING])
        rows = _rows(task)
        meter.calls = max(1, round((task.megabytes or 1) * 1e6 / (ROWS * ROW_CHARACTERS)))
        for _ in range(meter.calls):
            self._check(meter.time(self.call, tokenizer, list(islice(rows, ROWS))), meter)

    def _check(self, batch: Any, meter: Meter) -> None:
        for key, column in sorted(batch.items()):
            form = (key, type(column), getattr(column, "dtype", None), list(map(len, column)))
            meter.check([repr(form).encode()])
            meter.check_ids(column)

    def figure(self, lap: dict[str, Any]) -> float:
        return lap["seconds"] / lap["calls"] * 1e3


class TransformersNumpy(TransformersLists):
    """The same calls, giving padded NumPy arrays."""

    variant = "numpy"

    def call(self, tokenizer: Any, rows: list[str]) -> Any:
        return tokenizer(rows, padding=True, return_tensors="np")


def _rows(task: Task) -> Iterator[str]:
    return (
        text[end - ROW_CHARACTERS : end]
        for text in documents(task.corpus, None)
        for end in range(ROW_CHARACTERS, len(text) + 1, ROW_CHARACTERS)
    )
