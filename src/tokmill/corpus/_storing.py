"""Encodes parts into the work folder. This is all that a worker does."""

from __future__ import annotations

import functools
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from itertools import islice
from typing import Any

import msgspec

from tokmill._base import platform
from tokmill._inputs.records import BadRecord, refuse
from tokmill._inputs.rows import Row, read_rows
from tokmill.corpus._blocks import Block, Ends, Ids
from tokmill.corpus._encoder import Description, Encoder
from tokmill.corpus._examples import columns, renamed
from tokmill.corpus._manifest import JobOptions
from tokmill.corpus._runs import Store, store_runs, stretches
from tokmill.corpus._work import (
    Advance,
    Job,
    Part,
    PartLog,
    Tally,
    encode_all,
    read_options,
    read_part,
)

_BATCH_EXAMPLES = 128
_Encoded = Generator[tuple[Ids, Ends], None, None]


def store_parts(job: Job, parts: Sequence[Part], encoder: Encoder, advance: Advance) -> None:
    with ExitStack() as stack:
        chats = stack.enter_context(_Chats(job, encoder)) if job.options.chat else None
        writer = stack.enter_context(_Writer(job))
        for part in parts:
            with PartLog(job, part, advance) as log:
                batches = read_part(job, log)
                encoded = chats.encode(log) if chats else encode_all(batches, encoder, [part])
                with closing(encoded):
                    writer.store(part, encoded, log.tally)
        writer.wait()


def run_part(shared: tuple[Job, Description], part: Part) -> None:
    """A task on a cluster, which may be run again."""
    job, description = shared
    if not part.is_stored(job.folder):
        encoder = _load_encoder(description, msgspec.json.encode(job.options))
        store_parts(job, [part], encoder, lambda size: None)


@functools.lru_cache(maxsize=1)
def _load_encoder(description: Description, options: bytes) -> Encoder:
    """A worker keeps it, and its cache of pieces, from one part to the next."""
    return description.encoder(msgspec.json.decode(options, type=JobOptions))


class _Writer(ExitStack):
    """Writes in a thread of its own, a step behind the encoding, also from one part to the next."""

    def __init__(self, job: Job) -> None:
        super().__init__()
        self._job, self._open = job, self.enter_context(ExitStack())
        self._thread = self.enter_context(ThreadPoolExecutor(1))
        self._step = self._thread.submit(lambda: None)

    def store(self, part: Part, encoded: _Encoded, tally: Tally) -> None:
        self._then(self._begin, part)
        if self._job.options.is_arranged:
            for number, stretch in enumerate(stretches(encoded, self._job.dtype)):
                self.wait()
                self._then(self._add_runs, stretch, (part.index, number), tally)
        else:
            for ids, ends in encoded:
                self.wait()
                self._then(self._add, ids, ends)
        self._then(self._publish, part, tally)

    def wait(self) -> None:
        self._step.result()

    def _then(self, step: Callable[..., None], *arguments: Any) -> None:
        def run(earlier: Future[None]) -> None:
            earlier.result()  # After a failure, no part may be published.
            step(*arguments)

        self._step = self._thread.submit(run, self._step)

    def _begin(self, part: Part) -> None:
        self._store = self._open.enter_context(Store(self._job.folder, part.stem))

    def _add(self, ids: Ids, ends: Ends) -> None:
        self._store.add(ids.astype(self._job.dtype, copy=False), ends)

    def _add_runs(self, stretch: Block, place: tuple[int, int], tally: Tally) -> None:
        tally.runs += store_runs(self._store, stretch, self._job.options, place)

    def _publish(self, part: Part, tally: Tally) -> None:
        with self._open:
            part.save_tally(self._job.folder, tally)
            self._store.publish()
        platform.release_free_memory()


class _Chats(ExitStack):
    """Templates are Python code, so a process for each core renders them."""

    def __init__(self, job: Job, encoder: Encoder) -> None:
        from tokmill.corpus._processes import Processes

        super().__init__()
        self._options = job.options
        self._processes = self.enter_context(
            Processes(
                _example_encoder(encoder, job.options),
                lambda: (_twin, encoder.description(), job.options),
            )
        )

    def encode(self, log: PartLog) -> _Encoded:
        records, tally = self._records(log), log.tally
        batches = iter(lambda: list(islice(records, _BATCH_EXAMPLES)), [])
        for batch, examples in self._processes.map(batches, _fields):
            faults = {fault.at: fault for fault in examples.faults}
            for at, record in enumerate(batch):
                if isinstance(record, BadRecord):
                    (refuse if self._options.on_error == "stop" else log.set_aside)(record)
                elif fault := faults.get(at):
                    (refuse if fault.stops else log.set_aside)(record.bad(fault.reason))
            tally.documents += len(examples.ends)
            tally.text_bytes += examples.text_bytes
            tally.truncated += examples.truncated
            yield examples.ids, examples.ends
        log.publish()

    def _records(self, log: PartLog) -> Iterator[Row | BadRecord]:
        """Bad records keep their place, so that their order does not depend on the workers."""
        bad: list[BadRecord] = []
        options = read_options(self._options)
        for unit in log.units():
            names = unit.input_file.fields or options.fields
            rows = read_rows(
                unit, options, bad.append, log.report, unchanged=True, columns=columns(names)
            )
            for row in rows:
                yield from bad
                bad.clear()
                yield renamed(row, names)
        yield from bad


def _fields(batch: list[Row | BadRecord]) -> list[dict[str, Any] | None]:
    return [record.fields if isinstance(record, Row) else None for record in batch]


def _example_encoder(encoder: Encoder, options: JobOptions) -> Callable[[Any], Any]:
    from tokmill.corpus._chats import ExampleEncoder

    return ExampleEncoder(encoder.pipeline, options, *encoder.affixes).encode


def _twin(description: Description, options: JobOptions) -> Callable[[Any], Any]:
    return _example_encoder(description.encoder(options), options)
