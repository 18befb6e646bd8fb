"""What a suite is, and what it measures with."""

import resource
import time
import zlib
from abc import ABC, abstractmethod
from array import array
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.engines import Engine

GREETING = "Hello, world!"


class Cell(NamedTuple):
    """One row of a suite's table."""

    tokenizer: str
    corpus: str = "prose"
    cores: int = 1
    megabytes: float | None = None  # None: the whole corpus.


class Task(NamedTuple):
    """What a lap's process is told. `tokenizer` and `corpus` are paths."""

    suite: str
    engine: str
    tokenizer: str
    corpus: str
    megabytes: float | None
    prepared: str  # A file that the oracle may write for the laps of its cell.
    is_oracle: bool


def peak_megabytes() -> float:
    # On Linux, ru_maxrss starts from the parent's peak, and VmHWM does not.
    status = Path("/proc/self/status")
    if status.exists():
        return int(status.read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


class Meter:
    def __init__(self) -> None:
        self.seconds = 0.0
        self.bytes = 0
        self.calls = 0
        self.checksum = 0
        self.bytes_per_token: float | None = None
        self.peak_mb: float | None = None  # None: that of the whole lap.

    def time(self, call: Callable[..., Any], *arguments: Any) -> Any:
        start = time.perf_counter()
        result = call(*arguments)
        self.seconds += time.perf_counter() - start
        return result

    def check(self, buffers: Iterable[Any]) -> None:
        for buffer in buffers:
            self.checksum = zlib.crc32(buffer, self.checksum)

    def check_ids(self, rows: Iterable[Any]) -> None:
        self.check(array("I", row if isinstance(row, list) else row.tolist()) for row in rows)


class Suite(ABC):
    """A suite's docstring is its table's caption."""

    cells: tuple[Cell, ...]
    needs = "encode_batch"  # Engines without this method sit the suite out.
    engines: tuple[str, ...] = ()  # If given, the only ones that take part.
    max_laps: int | None = None
    loads_tokenizer = True  # If not, `run` is given the engine's class.
    always_times_reference = False
    unit = "MB/s"
    higher_is_better = True
    variant = ""  # Tells apart suites that share `run` but not its result.

    @abstractmethod
    def run(self, engine: Engine, task: Task, meter: Meter) -> None:
        """Does the work once, timing the engine's calls and checksumming what they return."""

    def expect(self, reference: Engine, task: Task, meter: Meter) -> None:
        """Leaves the right checksum in `meter`."""
        self.run(reference, task, meter)

    def figure(self, lap: dict[str, Any]) -> float:
        return lap["bytes"] / lap["seconds"] / 1e6
