"""From the sources of a corpus to the word counts of each, here or on a Ray cluster."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, NamedTuple

import msgspec

from tokmill._base.arguments import as_size, checked
from tokmill._base.progress import Bar, progress_bar
from tokmill._inputs.cluster import run_on_ray
from tokmill._inputs.readers import empty_corpus, join_small
from tokmill._inputs.records import Batch, ReadOptions, naming_memory_errors
from tokmill._kernel import Texts
from tokmill._recipes import sampling
from tokmill._recipes.held_out import Candidate, Reserve, Sample
from tokmill._recipes.sampling import Piece, Selection
from tokmill._recipes.sources import Source, no_words
from tokmill._runtime.pipeline import Pipeline
from tokmill._training.counts import Counts, Sum, word_counter
from tokmill.errors import ConfigError, InputError
from tokmill.tokenizer import Tokenizer

_Share = Annotated[float, msgspec.Meta(ge=0, le=0.5)]
_Bytes = Annotated[int, msgspec.Meta(ge=1, le=2**62)]


@dataclass
class Counting:
    """How a corpus is read. `measures` sets text aside for a card, and `held_out` bounds that."""

    options: ReadOptions
    max_bytes: int | None = None
    seed: int = 0
    max_words: int | None = None
    ray: str | None = None
    show_progress: bool = True
    measures: bool = False
    held_out: float | None = None

    def __post_init__(self) -> None:
        self.max_bytes = checked(self.max_bytes, _Bytes | None, "max_bytes")
        self.seed = as_size(self.seed, "seed")
        self.held_out = checked(self.held_out, _Share | None, "held_out")

    def reserve(self, selection: Selection) -> Reserve:
        return Reserve(selection, self.held_out, is_wanted=self.measures)


class Counted(NamedTuple):
    """One source's counts, before any weight, and the bytes of text that were counted for them."""

    source: Source
    counts: Counts
    text_bytes: int
    sample: Sample


class _Read(NamedTuple):
    counts: Counts
    text_bytes: int
    sample: Sample


def count_sources(sources: Sequence[Source], counter: Pipeline, how: Counting) -> list[Counted]:
    _check(sources, counter, how)
    selections = sampling.select_all(sources, how.options, how.seed, how.ray)
    if how.max_bytes is not None:
        with progress_bar("Sampling", in_bytes=True, show=how.show_progress) as bar:
            sampling.cap(selections, sources, how.max_bytes, how.ray, bar.update)
    total = sum(piece.size for selection in selections for piece in selection.pieces)
    with progress_bar("Counting words", total, in_bytes=True, show=how.show_progress) as bar:
        if how.ray is None or not any(source.files for source in sources):
            reads = [_count_here(selection, counter, how, bar) for selection in selections]
        else:
            reads = _count_on_ray(how.ray, selections, counter, how, bar)
    files = [file for source in sources for file in source.files]
    if files and not any(read.text_bytes for read in reads):
        raise empty_corpus(files)

    results = []
    for source, (counts, text_bytes, sample) in zip(sources, reads, strict=True):
        if source.counted:
            counts = Counts.sum([*(saved for _, saved in source.counted), counts])
        if source.weight is not None and not counts.occurrences:
            raise no_words(source)
        results.append(Counted(source, counts, text_bytes, sample))
    return results


def require_words(counts: Counts, sources: Sequence[Source], max_words: int | None) -> None:
    """Raises if the mix is empty, and warns of what `max_words` has pruned from it."""
    if not counts.occurrences:
        names = ", ".join(source.name for source in sources)
        raise InputError(f"{names}: the corpus has no words to learn from")
    if max_words is not None and counts.pruned_words:
        share = counts.pruned_occurrences / (counts.pruned_occurrences + counts.occurrences)
        warnings.warn(
            f"to keep at most {max_words:,} distinct words, {counts.pruned_words:,} rare ones "
            f"were pruned: {counts.pruned_occurrences:,} occurrences, {share:.2%} of the corpus",
            stacklevel=3,
        )


def counted_by(counter: Pipeline, sources: Sequence[Source]) -> bool:
    """Whether the first saved counts among the sources are of this pipeline's words."""
    digests = [counts.digest for source in sources for _, counts in source.counted]
    return bool(digests) and digests[0] == counter.words_digest()


def _check(sources: Sequence[Source], counter: Pipeline, how: Counting) -> None:
    for name, counts in (each for source in sources for each in source.counted):
        try:
            counts.require(counter.words_digest())
        except ConfigError:
            raise ConfigError(
                f"{name}: these words were counted under another recipe, with another normalizer "
                "or pre-tokenizer; use that one, or count again"
            ) from None
    if not any(source.files for source in sources):
        for name, value in (("max_words", how.max_words), ("max_bytes", how.max_bytes)):
            if value is not None:
                raise ConfigError(f"{name} caps the counting of text, but every input is counted")
    word_counter(counter, how.max_words)  # Refuses a bad cap before anything is read.


def _count_here(selection: Selection, counter: Pipeline, how: Counting, bar: Bar) -> _Read:
    reserve, sample, origin = how.reserve(selection), Sample([], False), None

    def batches() -> Iterator[Batch]:
        nonlocal sample
        for piece in selection.pieces:
            done = 0

            def advance(now: int, size: int = piece.size) -> None:
                nonlocal done
                bar.advance(min(now, size) - done)
                done = min(now, size)

            yield from reserve.sift(selection.choice.read(piece, advance, unchanged=False))
            advance(piece.size)
        sample, rest = reserve.settle()
        yield from rest

    def texts() -> Iterator[Texts]:
        nonlocal origin
        for batch in join_small(batches()):
            origin = batch.origin
            yield batch.texts()

    with naming_memory_errors(lambda: origin):
        counts = word_counter(counter, how.max_words)(texts())
    return _Read(counts, reserve.taken_bytes, sample)


def _count_on_ray(
    address: str, selections: Sequence[Selection], counter: Pipeline, how: Counting, bar: Bar
) -> list[_Read]:
    """This process holds the running sums and the tables of the few tasks in flight."""
    count = word_counter(counter, how.max_words)
    sums = [Sum(how.max_words) for _ in selections]
    reserves = [how.reserve(selection) for selection in selections]

    def add(task: list[Piece], result: tuple[Counts, int, list[Candidate]]) -> None:
        counts, text_bytes, candidates = result
        total, reserve = sums[task[0].source], reserves[task[0].source]
        total.add(counts)
        total.add(count(map(Batch.texts, reserve.add(candidates))))
        reserve.taken_bytes += text_bytes
        bar.advance(sum(piece.size for piece in task))

    shared = Tokenizer(counter), how, [replace(each, pieces=[]) for each in selections]
    tasks = sampling.tasks(piece for selection in selections for piece in selection.pieces)
    # What a cap prunes depends on the order of the sum, so the order is that of the inputs.
    run_on_ray(address, _count_task, shared, tasks, add, in_order=True)
    reads = []
    for total, reserve in zip(sums, reserves, strict=True):
        sample, rest = reserve.settle()
        total.add(count(map(Batch.texts, rest)))
        reads.append(_Read(total.finish(), reserve.taken_bytes, sample))
    return reads


def _count_task(
    shared: tuple[Tokenizer, Counting, list[Selection]], task: list[Piece]
) -> tuple[Counts, int, list[Candidate]]:
    counter, how, selections = shared
    selection = selections[task[0].source]
    choice, reserve = selection.choice, how.reserve(selection)
    drawn = (each for piece in task for each in choice.read(piece, unchanged=True))
    batches = join_small(reserve.sift(drawn))
    counts = word_counter(counter.core, how.max_words)(map(Batch.texts, batches))
    return counts, reserve.taken_bytes, reserve.candidates
