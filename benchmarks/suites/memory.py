from typing import Any

from benchmarks.suites.base import Cell
from benchmarks.suites.bulk import Bulk


class Memory(Bulk):
    """The peak resident memory of a bulk lap, with the interpreter and one batch of text."""

    cells = (Cell("llama3"),)
    unit = "MB"
    higher_is_better = False

    def figure(self, lap: dict[str, Any]) -> float:
        return lap["peak_mb"]
