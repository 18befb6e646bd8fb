from typing import Any

from benchmarks.corpus import documents
from benchmarks.engines import Engine
from benchmarks.suites.base import Cell, Meter, Suite, Task


class Load(Suite):
    """Importing the package, loading the file and encoding one short text."""

    cells = (Cell("llama3", megabytes=0.1),)
    always_times_reference = True
    unit = "ms"
    higher_is_better = False

    def run(self, engine: Engine, task: Task, meter: Meter) -> None:
        """Every lap times loading. This only shows that the file was loaded correctly."""
        meter.check_ids(engine.encode_each(list(documents(task.corpus, task.megabytes))))

    def figure(self, lap: dict[str, Any]) -> float:
        return lap["load_seconds"] * 1e3
