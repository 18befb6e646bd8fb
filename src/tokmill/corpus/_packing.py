"""Lays documents out in rows without joining them across rows. What a row has left is padding.

    seq_len 6     a a a a | b b b | c c | d d d d d d d d

    best-fit      a a a a c c     b b b d d _     d d d d d d
    pad           a a a a _ _     b b b _ _ _     c c _ _ _ _     d d d d d d     d d _ _ _ _

Only a document that is longer than a row is cut, into *pieces*.
"""

from __future__ import annotations

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator
from itertools import chain

import numpy as np

from tokmill.corpus import _blocks
from tokmill.corpus._blocks import DOCUMENT_COST, Block, Ends, Ids, in_rows, joined, lengths_of

# Best-fit looks at no fewer pieces than this at once, however long they are.
_LEAST_PIECES = 1024
# At most this part of a window's rows, the emptiest, are packed again with the next window.
_CARRIED = 8


def whole_rows(
    documents: Iterable[tuple[Ids, Ends]], seq_len: int, pad_id: int, best_fit: bool
) -> Generator[tuple[Ids, Ends], None, None]:
    """The ids of rows, and where each piece ends among them."""
    pieces = (_pieces(Block.of(ids, ends), seq_len) for ids, ends in documents)
    if best_fit:
        for blocks, rows in _windows(pieces, seq_len):
            order = np.fromiter(chain.from_iterable(rows), np.int64)
            counts = np.fromiter(map(len, rows), np.int64)
            yield from in_rows(blocks, order, counts, seq_len, pad_id)
        return
    for block in pieces:
        counts = np.ones(len(block), np.int64)
        yield from in_rows([block], np.arange(len(block)), counts, seq_len, pad_id)


def _pieces(block: Block, seq_len: int) -> Block:
    counts = -(-block.lengths // seq_len)
    cut = block[np.repeat(np.arange(len(block)), counts)]
    offsets = (np.arange(len(cut)) - np.repeat(counts.cumsum() - counts, counts)) * seq_len
    return Block(cut.ids, cut.starts + offsets, np.minimum(cut.lengths - offsets, seq_len))


def _windows(
    pieces: Iterator[Block], seq_len: int
) -> Iterator[tuple[list[Block], list[list[int]]]]:
    """Pieces, and the rows to make of them."""
    held: list[Block] = []
    count = cost = 0
    for block in pieces:
        if cost >= _blocks.BLOCK_TOKENS and count >= _LEAST_PIECES:
            rows, rooms = best_fit_rows(lengths_of(held), seq_len)
            emptiest = (-np.array(rooms)).argsort(kind="stable")[: len(rows) // _CARRIED].tolist()
            carried = {number for number in emptiest if rooms[number]}
            again = sorted(chain.from_iterable(rows[number] for number in carried))
            yield held, _as_they_came(row for at, row in enumerate(rows) if at not in carried)
            held, count, cost = [Block.of(*joined(held, np.array(again, np.int64)))], 0, 0
        held.append(block)
        count, cost = count + len(block), cost + block.tokens + DOCUMENT_COST * len(block)
    if any(held):
        yield held, _as_they_came(best_fit_rows(lengths_of(held), seq_len)[0])


def best_fit_rows(lengths: Ends, seq_len: int) -> tuple[list[list[int]], list[int]]:
    """The pieces of each row, and the room that it has left.

    The longest piece goes first, and each goes into the fullest row that can take it.

    >>> best_fit_rows(np.array([4, 3, 2, 2]), 6)
    ([[0, 2], [1, 3]], [0, 1])
    """
    rows: list[list[int]] = []
    rooms: list[int] = []
    rows_with: defaultdict[int, list[int]] = defaultdict(list)
    offered: list[int] = []  # Each amount of room that some row has, in order.
    order = (-lengths).argsort(kind="stable")
    for piece, length in zip(order.tolist(), lengths[order].tolist(), strict=True):
        if (at := bisect_left(offered, length)) < len(offered):
            alike = rows_with[offered[at]]
            number = alike.pop()
            if not alike:
                del offered[at]
        else:
            number = len(rows)
            rows.append([])
            rooms.append(seq_len)
        rows[number].append(piece)
        room = rooms[number] = rooms[number] - length
        if not (alike := rows_with[room]):
            insort(offered, room)
        alike.append(number)
    return rows, rooms


def _as_they_came(rows: Iterable[list[int]]) -> list[list[int]]:
    """Each row stands where its longest piece stood, or training would meet them by length."""
    return [sorted(row) for row in sorted(rows)]
