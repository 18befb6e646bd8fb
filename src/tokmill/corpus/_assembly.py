"""Writes a job's shards and manifest, from parts that workers stored or straight from the input."""

from __future__ import annotations

import warnings
from collections import deque
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Any

import msgspec

from tokmill._base.files import naming_errors
from tokmill._inputs.readers import empty_corpus
from tokmill._inputs.records import Batch
from tokmill._inputs.sources import find_sources
from tokmill.corpus._blocks import Ends, Ids
from tokmill.corpus._encoder import Encoder
from tokmill.corpus._folder import Draft, JobFolder, input_changes
from tokmill.corpus._manifest import SKIPPED_FILE, File, JobIdentity, Manifest, side_name
from tokmill.corpus._sharding import Sharder, finished_shards
from tokmill.corpus._work import (
    Advance,
    Job,
    Part,
    PartLog,
    Tally,
    encode_all,
    read_part,
    read_stored,
)
from tokmill.errors import InputError


def missing_parts(job: Job, parts: list[Part]) -> list[Part]:
    """Those whose ids are neither in shards nor stored."""
    folder, left = job.folder, deque(parts)
    if not job.options.is_arranged:
        _pass_parts(folder, left, sum(shard.documents for shard in finished_shards(folder)))
    return [part for part in left if not part.is_stored(folder)]


def assemble(
    job: Job, identity: JobIdentity, parts: list[Part], encoder: Encoder, advance: Advance
) -> Manifest:
    """Writes the shards and the manifest. No other task may be at work in the folder."""
    folder, left = job.folder, deque(parts)
    folder.remove_drafts()
    with Sharder(folder, identity) as sharder:
        passed = _pass_parts(folder, left, sharder.documents)
        advance(sum(part.size for part in parts) - sum(part.size for part in left))
        read = _read(job, list(left), sharder.documents - passed, advance)
        with closing(encode_all(read, encoder, parts)) as encoded:
            for ids, ends in encoded:
                shard_count = len(sharder.shards)
                sharder.add(ids, ends)
                if len(sharder.shards) > shard_count:
                    passed += _pass_parts(folder, left, sharder.documents - passed, discard=True)
        summary = reading_summary(folder, identity, parts, [part.tally(folder) for part in parts])
        tail = sharder.finish()
    shards = [*sharder.shards, tail] if tail else sharder.shards
    manifest = Manifest(
        **msgspec.structs.asdict(identity),
        **summary,
        documents=sum(shard.documents for shard in shards),
        tokens=sum(shard.tokens for shard in shards),
        shards=sharder.shards,
        tail=tail,
    )
    return folder.finish(manifest)


def reading_summary(
    folder: JobFolder, identity: JobIdentity, parts: list[Part], tallies: list[Tally]
) -> dict[str, Any]:
    """Checks the inputs once all are read, and gives what the manifest says of them."""
    _check_inputs(identity, parts, tallies)
    if marked := sum(tally.marked for tally in tallies):
        warnings.warn(
            f"{marked:,} document(s) start with a control token's text, which stays plain text; "
            "give chats as messages with --chat, or give --match-special-tokens "
            "(encode_special_tokens=False)",
            stacklevel=2,
        )
    with_skips = [part for part, tally in zip(parts, tallies, strict=True) if tally.skipped]
    name = side_name(identity, SKIPPED_FILE)
    return {
        "text_bytes": sum(tally.text_bytes for tally in tallies),
        "skipped": sum(tally.skipped for tally in tallies),
        "truncated": sum(tally.truncated for tally in tallies),
        "skipped_file": _join_skipped(folder, name, with_skips) if with_skips else None,
    }


def _pass_parts(
    folder: JobFolder, parts: deque[Part], documents: int, discard: bool = False
) -> int:
    """Drops the first parts, as far as they lie within `documents`. Returns how many they hold."""
    passed = 0
    while parts and parts[0].was_read(folder):
        count = parts[0].tally(folder).documents
        if passed + count > documents:
            break
        passed += count
        part = parts.popleft()
        if discard and count:  # A part without documents may yet be read, so it keeps its ids.
            part.discard_ids(folder)
    return passed


def _read(
    job: Job, parts: list[Part], skip: int, advance: Advance
) -> Generator[Batch | tuple[Ids, Ends], None, None]:
    # Saving a tally waits for the disk to take the shard so far, so reading goes on meanwhile.
    with ThreadPoolExecutor(1) as saver:
        saving = saver.submit(lambda: None)
        for part in parts:
            if part.is_stored(job.folder):
                yield from read_stored(job, part, skip)
                advance(part.size)
                tally = part.tally(job.folder)
            else:
                with PartLog(job, part, advance) as log:
                    yield from read_part(job, log, skip)
                tally = log.tally
                saving.result()
                saving = saver.submit(part.save_tally, job.folder, tally)
            skip = max(skip - tally.documents, 0)
        saving.result()


def _check_inputs(identity: JobIdentity, parts: list[Part], tallies: list[Tally]) -> None:
    input_files = dict.fromkeys(unit.input_file for part in parts for unit in part.units)
    files = [file for file in input_files if file.size is not None]
    now = find_sources(file.path for file in files) if files else []
    if change := next(input_changes(files, now), None):
        raise InputError(f"{change} while the job ran; prepare it again into a new folder")
    if not any(tally.text_bytes for tally in tallies):
        if skipped := sum(tally.skipped for tally in tallies):
            raise InputError(
                f"the corpus is empty once its {skipped:,} bad records are skipped; "
                "run without skipping to see the cause"
            )
        raise empty_corpus(identity.inputs)


def _join_skipped(folder: JobFolder, name: str, parts: list[Part]) -> File:
    with Draft(folder, folder.file(name)) as draft:
        for part in parts:
            path = part.path(folder, "skipped")
            with naming_errors(path, "read"), open(path, "rb") as file:
                while data := file.read(1 << 20):
                    draft.write(data)
        return draft.publish()
