"""`prepare`: checks a job, and runs it here, as one of several tasks, or on Ray."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import Any

from msgspec.structs import replace

from tokmill._base.arguments import checked
from tokmill._base.files import StrPath, path_name
from tokmill._base.progress import Bar, progress_bar
from tokmill._base.urls import is_url, public_name
from tokmill._inputs.records import Documents, Exclude, Field, InputFormat, ReadOptions
from tokmill._inputs.sources import InputFile, Paths, anchored, for_workers
from tokmill._inputs.units import UNIT_BYTES
from tokmill._inputs.weights import InputSource, weighted_sources
from tokmill._runtime.loading import pipeline_of
from tokmill.corpus._arranging import arrange
from tokmill.corpus._assembly import assemble, missing_parts
from tokmill.corpus._encoder import Encoder, id_of, job_encoder
from tokmill.corpus._folder import JobFolder
from tokmill.corpus._manifest import (
    VERSION,
    JobIdentity,
    Manifest,
    OnError,
    OnTooLong,
    Packing,
    ShardFormat,
)
from tokmill.corpus._options import checked_options, completed
from tokmill.corpus._shard_formats import SHARD_FORMATS
from tokmill.corpus._storing import run_part, store_parts
from tokmill.corpus._work import Job, Part, plan_parts
from tokmill.errors import ConfigError

PART_BYTES = UNIT_BYTES

# The tasks of a job share the job lock, which keeps other jobs out. They share the work lock while
# they encode, and the one that writes the shards holds it alone.
_JOB_LOCK, _WORK_LOCK = ".job.lock", ".work.lock"
_START_LOCK = ".start.lock"


def prepare(
    inputs: Paths | Mapping[Any, float],
    tokenizer: object,
    output: StrPath,
    *,
    format: ShardFormat = "npy",
    field: Field = "text",
    documents: Documents | None = None,
    separator: str | None = None,
    input_format: InputFormat | None = None,
    exclude: Exclude = (),
    eos: str | None = None,
    bos: str | None = None,
    add_special_tokens: bool = True,
    encode_special_tokens: bool = True,
    shard_tokens: int = 100_000_000,
    seq_len: int | None = None,
    packing: Packing | None = None,
    pad: str | None = None,
    shuffle: bool = False,
    seed: int = 0,
    splits: Mapping[str, float] | None = None,
    token_budget: int | None = None,
    chat: bool = False,
    template: str | None = None,
    on_error: OnError = "stop",
    on_too_long: OnTooLong = "stop",
    on_no_labels: OnError = "stop",
    task: tuple[int, int] | None = None,
    ray: str | None = None,
    show_progress: bool = True,
) -> Manifest | None:
    """Encodes the documents of `inputs` into shards in the folder `output`, or finishes doing so.

    A dict of inputs gives each one's share of the tokens. `splits={"val": 0.01}` holds documents
    out, and writes the folders `train` and `val`. With `chat`, the records are fine-tuning
    examples, and get labels.

    `task=(i, n)` does share i, counted from 0, of n. It returns None while other shares are
    missing. `ray` is the address of a Ray cluster. The bytes are the same however the job is run.

    >>> import pathlib
    >>> _ = pathlib.Path("posts.jsonl").write_text('{"text": "One."}\\n{"text": "Two."}\\n')
    >>> manifest = tokmill.prepare("posts.jsonl", tokmill.load(), "posts", show_progress=False)
    >>> manifest.documents, manifest.shards[0].ids.name
    (2, 'shard-00000.npy')
    """
    reading = ReadOptions(field, documents, separator, input_format, exclude)
    options = checked_options(locals(), reading.fields)
    task, ray = checked(task, tuple[int, int] | None, "task"), checked(ray, str | None, "ray")
    _check_workers(task, ray)
    if is_url(name := path_name(output)) or not name:
        raise ConfigError(
            f"output is {public_name(name)!r}; name a folder on a local or mounted file system"
        )
    folder = JobFolder(os.path.abspath(name))
    sources = _find_sources(inputs, reading, folder, shared=task is not None or ray is not None)
    if weights := tuple(source.weight for source in sources if source.weight):
        counts = tuple(len(source.files) for source in sources)
        options = replace(options, weights=weights, source_files=counts)
    pipeline, begun = pipeline_of(tokenizer), folder.begun()
    options = completed(options, pipeline, begun)
    encoder, digest, largest_id = job_encoder(pipeline, options, begun, folder.path)
    if options.chat and largest_id >> 31:
        raise ConfigError(f"labels are int32, but the tokenizer's ids reach {largest_id:,}")
    dtype = "int32" if options.chat else SHARD_FORMATS[options.format].id_type(largest_id)
    files = [file.public() for source in sources for file in source.files]
    run = _Run(
        Job(folder, options, dtype, encoder.markers()),
        JobIdentity(begun.version if begun else VERSION, digest, dtype, options, files),
        sources,
        plan_parts(sources, options, PART_BYTES),
        encoder,
        sum(id_of(pipeline, "pad", options.pad)),
        show_progress,
    )
    folder.create()
    with folder.lock(_JOB_LOCK, shared=task is not None):
        return run.as_task(*task) if task else run.whole(ray)


@dataclasses.dataclass(frozen=True)
class _Run:
    job: Job
    identity: JobIdentity
    sources: list[InputSource]
    parts: list[Part]
    encoder: Encoder
    pad_id: int
    show_progress: bool

    def whole(self, ray: str | None) -> Manifest:
        folder = self.job.folder
        if manifest := folder.begin(self.identity, alone=True):
            folder.remove_work()
            return manifest
        if ray is not None and (parts := missing_parts(self.job, self.parts)):
            from tokmill._inputs.cluster import run_on_ray

            folder.remove_drafts()
            with self._bar("Encoding", parts) as bar:
                shared = self.job, self.encoder.description()
                run_on_ray(ray, run_part, shared, parts, lambda part, _: bar.advance(part.size))
        return self._assemble("Encoding" if ray is None else "Writing shards")

    def as_task(self, index: int, count: int) -> Manifest | None:
        folder = self.job.folder
        with folder.lock(_WORK_LOCK, shared=True, wait=True):
            with folder.lock(_START_LOCK, wait=True):
                if manifest := folder.begin(self.identity, alone=False):
                    return manifest
            with folder.lock(folder.work(f"task-{index}-of-{count}.lock")):
                missing = missing_parts(self.job, self.parts)
                self._store([part for part in missing if part.index % count == index])
            if missing_parts(self.job, self.parts):
                return None
        with folder.lock(_WORK_LOCK, wait=True):
            return folder.finished() or self._assemble("Writing shards")

    def _store(self, parts: list[Part]) -> None:
        with self._bar("Encoding", parts) as bar:
            store_parts(self.job, parts, self.encoder, bar.advance)

    def _assemble(self, label: str) -> Manifest:
        if self.job.options.is_arranged:
            self.job.folder.remove_drafts()
            self._store(missing_parts(self.job, self.parts))
            with progress_bar("Writing shards", show=self.show_progress) as bar:
                given = self.job, self.identity, self.sources, self.parts, self.pad_id
                return arrange(*given, bar.update)
        with self._bar(label, self.parts) as bar:
            return assemble(self.job, self.identity, self.parts, self.encoder, bar.advance)

    def _bar(self, label: str, parts: list[Part]) -> AbstractContextManager[Bar]:
        total = sum(part.size for part in parts) or None
        return progress_bar(label, total, in_bytes=True, show=self.show_progress)


def _check_workers(task: tuple[int, int] | None, ray: str | None) -> None:
    if task and ray is not None:
        raise ConfigError("give task or ray, not both")
    if task and not 0 <= task[0] < task[1]:
        raise ConfigError(f"task is {task[0]}/{task[1]}, but N tasks are numbered from 0 to N - 1")


def _find_sources(
    inputs: object, options: ReadOptions, folder: JobFolder, shared: bool
) -> list[InputSource]:
    """Inputs without weights are one source."""
    # 0.1.0 took every file of a folder, and a job that it began goes on in that way.
    begun = folder.begun()
    taken = {file.public().path for file in begun.inputs} if begun and begun.version == 1 else set()
    sources = weighted_sources(
        inputs,
        options,
        is_output=lambda file: anchored(file).path.startswith(folder.file("")),
        is_data=lambda file: anchored(file).public().path in taken,
    )
    if sources[0].weight is None:
        files = tuple(file for source in sources for file in source.files)
        sources = [InputSource("the inputs", None, files)]
    return [dataclasses.replace(it, files=_usable(it.files, folder, shared)) for it in sources]


def _usable(found: tuple[InputFile, ...], folder: JobFolder, shared: bool) -> tuple[InputFile, ...]:
    """With paths that hold in any working directory."""
    input_files = []
    for input_file in found:
        input_file = for_workers(input_file) if shared else anchored(input_file)
        if any("\ud800" <= character <= "\udfff" for character in input_file.path):
            raise ConfigError(f"{input_file.path!r}: the name is not valid UTF-8; rename the file")
        input_files.append(input_file)
    if not input_files:
        raise ConfigError(f"{folder.path}: the inputs are in the output folder; choose another")
    return tuple(input_files)
