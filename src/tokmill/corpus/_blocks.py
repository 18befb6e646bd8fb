"""Documents as spans of an array of ids, so that choosing and reordering them copies nothing."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, starmap
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tokmill import _kernel

Ids = NDArray[Any]
Ends = NDArray[np.int64]

# What a job holds in memory at once, in tokens. It is part of what decides a shuffle's order.
BLOCK_TOKENS = 1 << 22
# A block is copied in this many chunks, each of which is still in the cache when it is written.
_CHUNKS = 16
# Keeping track of a document takes about as much memory as this many of its tokens.
DOCUMENT_COST = 16

# A chat's ids are int32, and have the sign bit set where the model must learn them. So whatever
# moves ids moves the mask too.
LEARNED = np.int32(-(1 << 31))
NO_LABEL = -100


@dataclass(frozen=True)
class Block:
    """Document i is `ids[starts[i] : starts[i] + lengths[i]]`."""

    ids: Ids
    starts: Ends
    lengths: Ends

    @staticmethod
    def of(ids: Ids, ends: Ends) -> Block:
        lengths = ends.copy()
        lengths[1:] -= ends[:-1]
        return Block(ids, ends - lengths, lengths)

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, which: Any) -> Block:
        return Block(self.ids, self.starts[which], self.lengths[which])

    @property
    def tokens(self) -> int:
        return int(self.lengths.sum())

    def hashes(self) -> NDArray[np.uint64]:
        hashes = np.empty(len(self), np.uint64)
        _kernel.hash_spans(*self._in_bytes(), hashes)
        return hashes

    def copy_to(self, target: Ids, places: Ends) -> None:
        _kernel.copy_spans(*self._in_bytes(), target.view(np.uint8), places * target.itemsize)

    def _in_bytes(self) -> tuple[NDArray[np.uint8], Ends, Ends]:
        width = self.ids.itemsize
        return self.ids.view(np.uint8), self.starts * width, self.lengths * width


def lengths_of(blocks: Sequence[Block]) -> Ends:
    return np.concatenate([block.lengths for block in blocks])


def joined(blocks: Sequence[Block], order: Ends | None = None) -> tuple[Ids, Ends]:
    """The ids of the documents in `order`, or of all, end to end, and where each ends."""
    owners, chosen = _chosen(blocks, slice(None) if order is None else order)
    ends, ids = chosen.lengths.cumsum(), np.empty(chosen.tokens, chosen.ids.dtype)
    _copy(blocks, owners, chosen, ids, ends - chosen.lengths)
    return ids, ends


def in_chunks(blocks: Sequence[Block], order: Ends) -> Iterator[tuple[Ids, Ends]]:
    """What `joined` gives, a few documents at a time."""
    owners, chosen = _chosen(blocks, order)
    places = chosen.lengths.cumsum() - chosen.lengths
    for own in _chunks(places, 1):
        ends = chosen.lengths[own].cumsum()
        ids = np.empty(ends[-1], chosen.ids.dtype)
        _copy(blocks, owners[own], chosen[own], ids, places[own] - places[own.start])
        yield ids, ends


def in_rows(
    blocks: Sequence[Block], order: Ends, counts: Ends, seq_len: int, pad_id: int
) -> Iterator[tuple[Ids, Ends]]:
    """A few padded rows at a time. Row i gets the next `counts[i]` of the documents in `order`."""
    owners, chosen = _chosen(blocks, order)
    places = chosen.lengths.cumsum() - chosen.lengths
    places += np.repeat(np.arange(len(counts)) * seq_len - places[counts.cumsum() - counts], counts)
    for own in _chunks(places, seq_len):
        starts = places[own] - places[own.start]
        ids = np.full((starts[-1] // seq_len + 1) * seq_len, pad_id, chosen.ids.dtype)
        _copy(blocks, owners[own], chosen[own], ids, starts)
        yield ids, starts + chosen.lengths[own]


def _chosen(blocks: Sequence[Block], order: Ends | slice) -> tuple[Ends, Block]:
    """Which block has each document, counted through all of them, and where in that."""
    owners = np.repeat(np.arange(len(blocks)), list(map(len, blocks)))
    starts = np.concatenate([block.starts for block in blocks])
    return owners[order], Block(blocks[0].ids, starts, lengths_of(blocks))[order]


def _chunks(places: Ends, row: int) -> Iterator[slice]:
    numbers = places // row // (BLOCK_TOKENS // _CHUNKS // row + 1)
    return starmap(slice, pairwise([*np.flatnonzero(np.diff(numbers, prepend=-1)), len(places)]))


def _copy(blocks: Sequence[Block], owners: Ends, chosen: Block, target: Ids, places: Ends) -> None:
    for owner in np.flatnonzero(np.bincount(owners)).tolist():
        own = np.flatnonzero(owners == owner)
        part = Block(blocks[owner].ids, chosen.starts[own], chosen.lengths[own])
        part.copy_to(target, places[own])
