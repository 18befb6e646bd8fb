"""Chooses the documents to learn from, under a cap on bytes.

Each document draws lots from the seed and its place in its source, so the choice is the same
however the work is spread. A first reading adds up the bytes by lot, and the lowest lots that fit
are taken.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokmill._inputs import units
from tokmill._inputs.cluster import run_on_ray
from tokmill._inputs.readers import Progress
from tokmill._inputs.records import Batch, ReadOptions, refuse
from tokmill._inputs.sources import for_workers
from tokmill._recipes.sources import Source
from tokmill.errors import ConfigError

# A lot's rank is its exponent and first eight bits, so that ranks are as fine near 0 as near 1.
_RANK_SHIFT, _FIRST_RANK, _RANKS = 44, (1023 - 53) << 8, 53 << 8
_PIECES_PER_UNIT = 8
# A sample is drawn from this many times its size, and from at least this many units and pieces.
_OVERSAMPLING, _LEAST_SURVEYED = 4, 16
# Opening a file costs about as much as reading this many bytes.
_PIECE_COST = 1 << 14


class Piece(NamedTuple):
    """A file or a part of one, with its number in its source and about its stored size."""

    source: int
    number: int
    unit: units.Unit
    size: int


class Drawn(NamedTuple):
    """For each document: whether it is taken, its lot's rank, and a lot for holding it out."""

    batch: Batch
    taken: NDArray[np.bool_]
    ranks: NDArray[np.int64]
    lots: NDArray[np.float64]


class Choice(NamedTuple):
    """Takes the documents of up to `longest` bytes whose lot ranks below `end`, or else all."""

    options: ReadOptions
    seed: int
    end: int = _RANKS
    longest: int | None = None

    def read(
        self, piece: Piece, progress: Callable[[int], None] = lambda _: None, *, unchanged: bool
    ) -> Iterator[Drawn]:
        random = np.random.Generator(np.random.PCG64([self.seed, piece.number]))
        unchanged |= self.longest is not None
        for batch in units.read_unit(
            piece.unit, self.options, refuse, progress, unchanged=unchanged
        ):
            lots = random.random((len(batch.starts), 2))
            ranks = np.maximum((lots.view(np.int64)[:, 0] >> _RANK_SHIFT) - _FIRST_RANK, 0)
            taken = ranks < self.end
            if self.longest is not None:
                taken &= batch.ends - batch.starts <= self.longest
            yield Drawn(batch, taken, ranks, lots[:, 1])


@dataclass
class Selection:
    """What to read of one source, and about how many bytes it gives: None if a pipe hides that."""

    pieces: list[Piece]
    choice: Choice
    size: int | None
    spare_bytes: int = 0  # What a cap leaves out of the pieces.


def select_all(
    sources: Sequence[Source], options: ReadOptions, seed: int, ray: str | None
) -> list[Selection]:
    selections = []
    for index, source in enumerate(sources):
        pieces: list[Piece] = []
        for file in source.files if ray is None else map(for_workers, source.files):
            parts = units.divide(file, options, units.UNIT_BYTES // _PIECES_PER_UNIT)
            size = (file.size or 0) // len(parts)
            pieces += [Piece(index, n, part, size) for n, part in enumerate(parts, len(pieces))]
        is_sized = all(file.size is not None for file in source.files)
        total = sum(piece.size for piece in pieces) if is_sized else None
        selections.append(Selection(pieces, Choice(options, seed), total))
    return selections


def tasks(pieces: Iterable[Piece]) -> Iterator[list[Piece]]:
    """Runs of pieces of one source, each of about a unit's size."""
    task: list[Piece] = []
    size = 0
    for piece in pieces:
        if task and (piece.source != task[0].source or size >= units.UNIT_BYTES):
            yield task
            task, size = [], 0
        task.append(piece)
        size += piece.size + _PIECE_COST
    if task:
        yield task


def cap(
    selections: Sequence[Selection],
    sources: Sequence[Source],
    max_bytes: int,
    ray: str | None,
    progress: Progress,
) -> None:
    """Narrows the selections. Weights divide the cap, and without them all text is one pool."""
    for file in (file for source in sources for file in source.files if file.size is None):
        raise ConfigError(
            f"{file.name}: max_bytes needs to read the text twice, so it takes no pipe; "
            "save it to a file"
        )
    texts = [index for index, source in enumerate(sources) if source.files]
    if sources[0].weight is None:
        pools = [_Pool(texts, max_bytes)]
    else:
        weights = shares([sources[index].weight or 0 for index in texts])
        pools = [_Pool([i], int(max_bytes * w)) for i, w in zip(texts, weights, strict=True)]
    for pool in pools:
        pieces = [piece for index in pool.members for piece in selections[index].pieces]
        random = np.random.Generator(np.random.PCG64(selections[0].choice.seed))
        pool.unread = [pieces[at] for at in random.random(len(pieces)).argsort(kind="stable")]
        for index in pool.members:
            selection = selections[index]
            selection.pieces, selection.choice = [], selection.choice._replace(longest=pool.quota)

    surveyed = np.zeros((len(sources), _RANKS + 1), np.int64)
    by_rank, too_long = surveyed[:, :_RANKS], surveyed[:, _RANKS]
    choices = [selection.choice for selection in selections]
    while wanted := sorted(piece for pool in pools for piece in pool.next_pieces(by_rank)):
        _survey(wanted, choices, surveyed, ray, progress)
        for piece in wanted:
            selections[piece.source].pieces.append(piece)

    for pool in pools:
        end = int(by_rank[pool.members].sum(0).cumsum().searchsorted(pool.quota, side="right"))
        if not by_rank[pool.members, :end].any():
            raise ConfigError(
                f"{sources[pool.members[0]].name}: max_bytes leaves {pool.quota:,} bytes for this "
                "text, and it has no document that fits; raise it, or divide the documents"
            )
        for index in pool.members:
            selection = selections[index]
            selection.pieces.sort()
            selection.choice = selection.choice._replace(end=end)
            selection.size = int(by_rank[index, :end].sum())
            selection.spare_bytes = int(by_rank[index, end:].sum())
            if too_long[index] > by_rank[index].sum():
                warnings.warn(
                    f"{sources[index].name}: most of this text is never drawn, since its documents "
                    f"are longer than the {pool.quota:,} bytes that max_bytes leaves; raise it, or "
                    "divide the documents",
                    stacklevel=4,
                )


def shares(weights: Sequence[float]) -> list[float]:
    """They add up to 1, even where the sum of the weights is more than a float holds."""
    most = max(weights)
    total = sum(weight / most for weight in weights)
    return [weight / most / total for weight in weights]


@dataclass
class _Pool:
    """Sources that share a quota of bytes. Their pieces are read in a random order."""

    members: list[int]
    quota: int
    unread: list[Piece] = field(default_factory=list)
    stored_bytes: int = 0

    def next_pieces(self, by_rank: NDArray[np.int64]) -> list[Piece]:
        """More, while those so far hold too little text. Stored bytes may be mostly markup."""
        if by_rank[self.members].sum() > self.quota:
            return []
        goal = max(
            _OVERSAMPLING * max(self.quota, self.stored_bytes), _LEAST_SURVEYED * units.UNIT_BYTES
        )
        pieces: list[Piece] = []
        while self.unread and (self.stored_bytes < goal or len(pieces) < _LEAST_SURVEYED):
            pieces.append(self.unread.pop())
            self.stored_bytes += pieces[-1].size
        return pieces


def _survey(
    pieces: list[Piece],
    choices: list[Choice],
    by_rank: NDArray[np.int64],
    ray: str | None,
    progress: Progress,
) -> None:
    done, total = 0, sum(piece.size for piece in pieces)

    def add(task: list[Piece], sizes: NDArray[np.int64]) -> None:
        nonlocal done
        by_rank[task[0].source] += sizes
        done += sum(piece.size for piece in task)
        progress(done, total)

    if ray is not None:
        run_on_ray(ray, _bytes_by_rank, choices, tasks(pieces), add)
    else:
        for task in tasks(pieces):
            add(task, _bytes_by_rank(choices, task))


def _bytes_by_rank(choices: list[Choice], task: list[Piece]) -> NDArray[np.int64]:
    """After the last rank come the bytes of the documents that are too long to be taken."""
    sizes = np.zeros(_RANKS + 1, np.int64)
    for piece in task:
        for batch, taken, ranks, _ in choices[piece.source].read(piece, unchanged=True):
            np.add.at(sizes, np.where(taken, ranks, _RANKS), batch.ends - batch.starts)
    return sizes
