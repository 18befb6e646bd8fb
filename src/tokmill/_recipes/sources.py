"""The inputs of `train` and `extend`, as named sources of text and of counts."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tokmill._base.files import StrPath
from tokmill._components.word_counts import WordCounts
from tokmill._inputs.objects import listed_inputs
from tokmill._inputs.records import ReadOptions
from tokmill._inputs.sources import InputFile
from tokmill._inputs.units import Unit, read_unit
from tokmill._inputs.weights import checked_weight
from tokmill._recipes.outputs import apart_from
from tokmill._training import counts_file
from tokmill._training.counts import Counts
from tokmill.errors import ArgumentTypeError, InputError

TextOrCounts = StrPath | WordCounts
TrainingInputs = TextOrCounts | Iterable[Any] | Mapping[Any, float]
# A longer list without weights is what a shell made of a glob, and a table for each would be waste.
_MOST_APART = 16


@dataclass(frozen=True)
class Source:
    """Either all sources have a weight, or none."""

    name: str
    weight: float | None
    files: tuple[InputFile, ...]  # Of text.
    # Each with the name to use for it in errors.
    counted: tuple[tuple[str, Counts], ...]
    paths: tuple[str, ...]  # Of text and of counts.


def training_sources(
    inputs: Any, options: ReadOptions, output: StrPath | None, *, keeps_apart: bool = False
) -> list[Source]:
    """A source for each input, less the files that a save into `output` may replace."""
    if not issubclass(type(inputs), os.PathLike | WordCounts | Iterable):
        raise ArgumentTypeError(f"inputs must be paths or WordCounts, not {type(inputs).__name__}")
    has_weights = isinstance(inputs, Mapping)
    items = list(inputs) if has_weights else listed_inputs(inputs)
    texts = [item for item in items if not isinstance(item, WordCounts)]
    given = {item: inputs[item] for item in texts} if has_weights else texts
    found = iter(apart_from(output, given, options) if texts else [])
    sources = []
    for index, item in enumerate(items):
        if isinstance(item, WordCounts):
            name = f"inputs[{index}]"
            weight = checked_weight(name, inputs[item]) if has_weights else None
            sources.append(Source(name, weight, (), ((name, item.core),), ()))
        elif (each := next(found)).files:
            sources.append(_of_files(each.name, each.weight, each.files))
    if not sources:
        raise InputError("inputs is empty; give at least one file, folder or WordCounts")
    if has_weights:
        for source in sources:
            if not may_have_words(source, options):
                raise no_words(source)
    is_apart = keeps_apart or has_weights or len(sources) <= _MOST_APART
    return sources if is_apart else [_pooled(sources)]


def no_words(source: Source) -> InputError:
    return InputError(f"{source.name}: the source has no words, so it cannot have a weight")


def public_names(sources: Sequence[Source]) -> list[str]:
    """A card gets published, so it shows no more of the paths than tells them apart."""
    paths = [os.path.abspath(source.name).split(os.sep) for source in sources]
    wanted, depth = len(set(map(tuple, paths))), 1
    while len(set(names := ["/".join(path[-depth:]) for path in paths])) < wanted:
        depth += 1
    return names


def _of_files(name: str, weight: float | None, files: Sequence[InputFile]) -> Source:
    texts, counted = [], []
    for file in files:
        if counts_file.is_counts_file(file.path):
            counted.append((file.name, counts_file.read(file.path)))
        else:
            texts.append(file)
    return Source(name, weight, tuple(texts), tuple(counted), tuple(file.path for file in files))


def may_have_words(source: Source, options: ReadOptions) -> bool:
    """Reads up to the first document that is not blank. A pipe can be read only once."""
    if any(counts.occurrences for _, counts in source.counted):
        return True
    return any(file.size is None for file in source.files) or any(
        window.strip()
        for file in source.files
        for batch in read_unit(Unit(file), options)
        for index in range(len(batch.starts))
        for window in batch.windows(index)
    )


def _pooled(sources: Sequence[Source]) -> Source:
    return Source(
        f"{sources[0].name} and {len(sources) - 1:,} more",
        None,
        tuple(file for source in sources for file in source.files),
        tuple(each for source in sources for each in source.counted),
        tuple(path for source in sources for path in source.paths),
    )
