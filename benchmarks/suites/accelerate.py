"""Batch calls of a `transformers` tokenizer: accelerated, against stock on the reference."""

from itertools import islice
from typing import Any

from benchmarks.corpus import documents
from benchmarks.suites.base import GREETING, Cell, Meter, Suite, Task

ROWS = 10_000
ROW_CHARACTERS = 100


class TransformersLists(Suite):
    """One call of a transformers tokenizer on 10,000 rows of 100 characters, giving lists."""

    cells = (Cell("gpt2", cores=1), Cell("gpt2", cores=2))
    needs = "transformers_tokenizer"
    always_times_reference = True
    unit = "ms"
    higher_is_better = False

    def call(self, tokenizer: Any, rows: list[str]) -> Any:
        return tokenizer(rows)

    def run(self, engine: Any, task: Task, meter: Meter) -> None:
        tokenizer = engine.transformers_tokenizer(task.tokenizer)
        self.call(tokenizer, [GREETING])
        batch = meter.time(self.call, tokenizer, _rows(task))
        for key, column in sorted(batch.items()):
            form = (key, type(column), getattr(column, "dtype", None), list(map(len, column)))
            meter.check([repr(form).encode()])
            meter.check_ids(column)

    def figure(self, lap: dict[str, Any]) -> float:
        return lap["seconds"] * 1e3


class TransformersNumpy(TransformersLists):
    """One call of a transformers tokenizer on the same rows, giving padded NumPy arrays."""

    variant = "numpy"

    def call(self, tokenizer: Any, rows: list[str]) -> Any:
        return tokenizer(rows, padding=True, return_tensors="np")


def _rows(task: Task) -> list[str]:
    rows = (
        text[end - ROW_CHARACTERS : end]
        for text in documents(task.corpus, task.megabytes)
        for end in range(ROW_CHARACTERS, len(text) + 1, ROW_CHARACTERS)
    )
    return list(islice(rows, ROWS))
