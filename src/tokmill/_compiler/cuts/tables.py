"""From a rule to the tables that the kernel scans with.

Beside a character past ASCII, the kernel reads a plain table by left and right class. Between ASCII
characters it tests a vector at a time, and that needs tables of 16 bytes. So those cuts are covered
by *rectangles*: a set of characters on the left and one on the right, with a cut between any two,
such as (letters, space). Each of eight rectangles has a bit, and `left[a] & right[b]` tests them
all. What does not fit is left out, the rarest first, which makes pieces longer but never wrong.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, reduce
from itertools import combinations
from operator import and_, or_

from tokmill import _kernel
from tokmill._compiler.cuts import ascii
from tokmill._compiler.cuts.one_word import LeftWhole, compile_one_word
from tokmill._compiler.cuts.rule import Rule
from tokmill._compiler.cuts.windows import window_tables
from tokmill._compiler.steps.base import Step
from tokmill._compiler.steps.patterns import Splitter

_MAX_CLASSES = 255
_ASCII_CLASSES = 16
_RECTANGLES = 8  # The bits of a byte.


def compile_cuts(rule: Rule, steps: Sequence[Step]) -> _kernel.Cuts | None:
    """Keeps the cuts of one mode, so that the scan needs only a bit for each position."""
    if rule.allows_none:
        return None
    modes = reduce(or_, (cell for row in rule.modes for cell in row))
    options = {m: _ascii_rows(rule, m) for m in range(modes.bit_length()) if modes >> m & 1}
    mode = max(options, key=lambda m: sum(map(_area, options[m])))

    # How many steps, from the first, see the text after a cut as a continuation.
    sensitive = [index for index, step in enumerate(steps) if step.start_sensitive]
    continued = sensitive[mode - 1] + 1 if mode else 0

    # Characters past the limit on classes share one last class, which has no cuts.
    classes, pairs = rule.left.pair(rule.right).numbered()
    pairs = pairs[: _MAX_CLASSES - 1]
    rows = [bytes([rule.modes[a][b] >> mode & 1 for _, b in pairs]) + b"\0" for a, _ in pairs]
    left_whole = cache(lambda step: step.left_whole())
    return _kernel.Cuts(
        classes.map(lambda number: min(number, len(pairs))).runs(),
        len(pairs) + 1,
        b"".join(rows) + bytes(len(pairs) + 1),
        _by_class([*_cover(options[mode]), *_windows(steps, continued, left_whole)]),
        compile_one_word(steps, continued, left_whole),
        continued,
        rule.inside_words,
    )


def _by_class(tables: list[bytes]) -> bytes:
    """Each character's class, then the tables by class. One vector shuffle reads 16 entries."""
    # Characters with the same bits in all the tables form a class. Class 0 has no bits.
    members: dict[int, int] = defaultdict(int)
    for char, column in enumerate(zip(*tables, strict=True)):
        members[int.from_bytes(bytes(column), "little")] |= 1 << char
    members.pop(0, 0)

    def loss(pair: tuple[int, int]) -> int:
        a, b = pair
        return (
            ascii.weight(members[a]) * (a & ~b).bit_count()
            + ascii.weight(members[b]) * (b & ~a).bit_count()
        )

    # Merged classes keep only the cuts that they share.
    while len(members) >= _ASCII_CLASSES:
        a, b = min(combinations(members, 2), key=loss)
        chars = members.pop(a) | members.pop(b)
        members[a & b] |= chars
    numbered = list(enumerate(members.values(), 1))
    classes = bytes(sum(n for n, chars in numbered if chars >> char & 1) for char in ascii.CHARS)
    entries = [0, *members, *[0] * (_ASCII_CLASSES - 1 - len(members))]
    return classes + bytes(
        entry >> 8 * table & 255 for table in range(len(tables)) for entry in entries
    )


def _windows(steps: Sequence[Step], continued: int, left_whole: LeftWhole) -> list[bytes]:
    """What the last splitter's pattern says about ASCII text that reaches it unchanged."""
    index = max((i for i, step in enumerate(steps) if step.makes_words), default=None)
    if index is None or not isinstance(splitter := steps[index], Splitter):
        return window_tables(None, 0)
    # Its cuts need exactly the start-sensitive steps before it to see a continuation.
    if any((i < continued) != (i < index) for i, step in enumerate(steps) if step.start_sensitive):
        return window_tables(None, 0)
    # A character that a step leaves whole, and that no match can take, stays in any company.
    kept = ascii.ALL
    for step in steps[:index]:
        kept = kept and kept & step.outside_matches() & ascii.where(left_whole(step).has_char)
    return window_tables(splitter, kept)


# A set of ASCII characters on the left and one on the right, as bits.
_Rectangle = tuple[int, int]


def _ascii_rows(rule: Rule, mode: int) -> list[_Rectangle]:
    """The cuts between ASCII characters. Each character is on the left of one rectangle at most."""
    right = [rule.right[char] for char in ascii.CHARS]
    cuts = cache(lambda a: sum((rule.modes[a][right[b]] >> mode & 1) << b for b in ascii.CHARS))
    lefts: dict[int, int] = defaultdict(int)
    for char in ascii.CHARS:
        lefts[cuts(rule.left[char])] |= 1 << char
    return [(chars, rights) for rights, chars in lefts.items() if rights]


def _area(rectangle: _Rectangle) -> int:
    return ascii.weight(rectangle[0]) * ascii.weight(rectangle[1])


def _cover(rows: list[_Rectangle]) -> tuple[bytes, bytes]:
    """Tables in which `left[a] & right[b]` finds the cuts, or the commonest if not all fit."""
    chosen = rows if len(rows) <= _RECTANGLES else _choose_rectangles(rows)
    return ascii.to_table(left for left, _ in chosen), ascii.to_table(right for _, right in chosen)


def _choose_rectangles(rows: list[_Rectangle]) -> list[_Rectangle]:
    """Greedily, among the largest rectangles that hold a whole row or a whole column."""
    rights = {cuts for _, cuts in rows}
    for char in ascii.CHARS:
        rights.add(reduce(and_, (cuts for _, cuts in rows if cuts >> char & 1), ascii.ALL))
    members = {
        right: [i for i, (_, cuts) in enumerate(rows) if cuts & right == right]
        for right in sorted(rights)
    }
    uncovered = [cuts for _, cuts in rows]

    def gain(right: int) -> int:
        return sum(
            ascii.weight(rows[i][0]) * ascii.weight(uncovered[i] & right) for i in members[right]
        )

    chosen = []
    gains = {right: gain(right) for right in members}
    for _ in range(_RECTANGLES):
        # Gains only fall, so the best is known once its own is current.
        while gains[right := max(gains, key=gains.__getitem__)] != (current := gain(right)):
            gains[right] = current
        chosen.append((sum(rows[i][0] for i in members[right]), right))
        for i in members[right]:
            uncovered[i] &= ~right
    return chosen
