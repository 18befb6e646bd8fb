"""A job's parts: runs of the input that can be encoded anywhere, in any order, and repeatedly.

In the work folder, part N has `part-N.json` and perhaps `part-N.skipped` once it has been read to
its end. A worker adds `part-N.ends` and, last, `part-N.ids`. A job that arranges its documents
stores every part so, as runs.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import groupby

import msgspec
import numpy as np

from tokmill._base.files import naming_errors
from tokmill._base.overlap import ahead
from tokmill._inputs.readers import join_small
from tokmill._inputs.records import BadRecord, Batch, ReadOptions, naming_memory_errors, refuse
from tokmill._inputs.units import Unit, read_unit, share_out
from tokmill._inputs.weights import InputSource
from tokmill.corpus._blocks import Ends, Ids
from tokmill.corpus._encoder import Encoder
from tokmill.corpus._folder import Draft, JobFolder
from tokmill.corpus._manifest import IdType, JobOptions, read_json
from tokmill.corpus._runs import Run
from tokmill.errors import FormatError

Advance = Callable[[int], None]

_STORED_DOCUMENTS = 1 << 16
_STORED_TOKENS = 1 << 20


@dataclass(frozen=True)
class Job:
    """What every part needs."""

    folder: JobFolder
    options: JobOptions
    dtype: IdType
    # The control tokens that stay plain text, in UTF-8.
    markers: tuple[bytes, ...]


class Tally(msgspec.Struct):
    documents: int = 0
    text_bytes: int = 0
    skipped: int = 0
    truncated: int = 0
    marked: int = 0  # Documents that start with one of the job's markers.
    runs: list[Run] = []


@dataclass(frozen=True)
class Part:
    """`size` is in stored bytes, and serves to show progress."""

    index: int
    units: tuple[Unit, ...]
    size: int
    source: int

    @property
    def stem(self) -> str:
        return f"part-{self.index:05}"

    def path(self, folder: JobFolder, suffix: str) -> str:
        return folder.work(f"{self.stem}.{suffix}")

    def was_read(self, folder: JobFolder) -> bool:
        return os.path.exists(self.path(folder, "json"))

    def is_stored(self, folder: JobFolder) -> bool:
        return os.path.exists(self.path(folder, "ids"))

    def tally(self, folder: JobFolder) -> Tally:
        return read_json(self.path(folder, "json"), Tally)

    def save_tally(self, folder: JobFolder, tally: Tally) -> None:
        folder.save(self.path(folder, "json"), tally)

    def discard_ids(self, folder: JobFolder) -> None:
        for suffix in ("ids", "ends"):
            with suppress(FileNotFoundError):
                os.unlink(self.path(folder, suffix))


def read_options(options: JobOptions) -> ReadOptions:
    return ReadOptions(options.field, options.documents, options.separator, options.input_format)


def plan_parts(sources: Sequence[InputSource], options: JobOptions, part_bytes: int) -> list[Part]:
    shares = [
        (*share, number)
        for number, source in enumerate(sources)
        for share in share_out(source.files, read_options(options), part_bytes)
    ]
    return [Part(index, *share) for index, share in enumerate(shares)]


class PartLog(ExitStack):
    """What is noted while a part is read: its tally, its bad records, and the progress."""

    def __init__(self, job: Job, part: Part, advance: Advance) -> None:
        super().__init__()
        self._folder, self._part, self._advance = job.folder, part, advance
        self._side_file: Draft | None = None
        self._reported = self._unit_start = 0
        self.tally = Tally()

    def units(self) -> Iterator[Unit]:
        for unit in self._part.units:
            self._unit_start = self._reported
            yield unit

    def report(self, unit_bytes: int) -> None:
        done = min(self._unit_start + unit_bytes, self._part.size)
        self._advance(done - self._reported)
        self._reported = done

    def set_aside(self, record: BadRecord) -> None:
        path = self._part.path(self._folder, "skipped")
        self._side_file = self._side_file or self.enter_context(Draft(self._folder, path))
        fields = {"file": record.file, record.counted_in: record.line, "reason": record.reason}
        raw = record.raw.decode(errors="surrogateescape")
        self._side_file.write(json.dumps({**fields, "raw": raw}).encode() + b"\n")
        self.tally.skipped += 1

    def publish(self) -> None:
        if self._side_file:
            self._side_file.publish()
        self.report(self._part.size)


def read_part(job: Job, log: PartLog, skip: int = 0) -> Generator[Batch, None, None]:
    """The documents after the first `skip`. At the end, publishes the bad records."""
    tally, options = log.tally, read_options(job.options)
    on_bad = log.set_aside if job.options.on_error == "skip" else refuse

    def batches() -> Iterator[Batch]:
        for unit in log.units():
            yield from read_unit(unit, options, on_bad, log.report, unchanged=True)

    for data, starts, ends, origin in join_small(batches()):
        first = max(skip - tally.documents, 0)
        tally.documents += len(starts)
        tally.text_bytes += int((ends - starts).sum())
        tally.marked += _count_marked(Batch(data, starts, ends), job.markers)
        if first < len(starts):
            yield Batch(data, starts[first:], ends[first:], origin)
    log.publish()


def _count_marked(batch: Batch, markers: tuple[bytes, ...]) -> int:
    """A rendered chat starts with a marker, and looking only there costs nothing per byte."""
    data, starts, ends = np.frombuffer(batch.data, np.uint8), batch.starts, batch.ends
    likely = np.flatnonzero(starts < ends)
    likely = likely[np.isin(data[starts[likely]], list({marker[0] for marker in markers}))]
    match = partial(_any_of(markers).match, batch.data)
    return sum(map(bool, map(match, starts[likely].tolist(), ends[likely].tolist())))


@lru_cache(maxsize=1)
def _any_of(markers: tuple[bytes, ...]) -> re.Pattern[bytes]:
    """Grouped by their first two bytes, so that a page of HTML is not compared with each."""
    groups = groupby(sorted(markers), lambda marker: marker[:2])
    return re.compile(
        b"|".join(b"(?:%b)" % b"|".join(map(re.escape, alike)) for _, alike in groups)
    )


def read_stored(job: Job, part: Part, skip: int) -> Iterator[tuple[Ids, Ends]]:
    """What a worker wrote, without the first `skip` documents."""
    path, width = part.path(job.folder, "ids"), np.dtype(job.dtype).itemsize
    with (
        naming_errors(path, "read"),
        open(path, "rb") as ids_file,
        open(part.path(job.folder, "ends"), "rb") as ends_file,
    ):
        ends_file.seek(8 * max(skip - 1, 0))
        start = int.from_bytes(ends_file.read(8), "little") if skip else 0
        ids_file.seek(start * width)
        while len(ends := np.frombuffer(ends_file.read(8 * _STORED_DOCUMENTS), np.int64)):
            while len(ends):
                count = max(int(ends.searchsorted(start + _STORED_TOKENS)), 1)
                end = int(ends[count - 1])
                data = ids_file.read((end - start) * width)
                if len(data) != (end - start) * width:
                    raise FormatError(f"{path}: the file is truncated; delete it and run again")
                yield np.frombuffer(data, job.dtype), ends[:count] - start
                start, ends = end, ends[count:]


def encode_all(
    items: Generator[Batch | tuple[Ids, Ends], None, None], encoder: Encoder, parts: list[Part]
) -> Generator[tuple[Ids, Ends], None, None]:
    """The ids of `items`, which come from `parts`. Reading, encoding and the caller overlap."""

    def encode(item: Batch | tuple[Ids, Ends]) -> tuple[Ids, Ends]:
        if not isinstance(item, Batch):
            return item
        with naming_memory_errors(lambda: item.origin):
            return encoder.encode(item)

    if not any(unit.input_file.may_stall for part in parts for unit in part.units):
        with closing(ahead(items)) as read:
            yield from ahead(encode(item) for item in read)
        return
    # Ctrl-C can end a wait for input only in the main thread, so this one reads.
    with closing(items), ThreadPoolExecutor(1) as pool:
        earlier = None
        for item in items:
            latest = pool.submit(encode, item)
            if earlier:
                yield earlier.result()
            earlier = latest
        if earlier:
            yield earlier.result()
