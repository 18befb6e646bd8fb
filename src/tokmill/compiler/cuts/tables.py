"""From a rule to the tables that the kernel scans with."""

from __future__ import annotations

import string
from collections import defaultdict
from functools import cache, reduce
from operator import or_

from tokmill import _kernel
from tokmill.compiler.cuts.rule import Rule

_MAX_CLASSES = 255
_RECTANGLES = 8  # The bits of a byte.
_ASCII = range(128)

# Roughly how common each ASCII character is in prose and code. It only chooses among safe cuts.
_WEIGHTS = {
    " ": 400,
    string.ascii_lowercase + "\n\t": 50,
    string.ascii_uppercase + string.digits + string.punctuation + "\r": 10,
}
_WEIGHTED_SETS = [(sum(1 << ord(c) for c in chars), weight) for chars, weight in _WEIGHTS.items()]


def compile_cuts(rule: Rule, sensitive_stages: list[int]) -> _kernel.Cuts | None:
    """Keeps the cuts of one mode, so that the scan needs only a bit for each position."""
    if rule.allows_none:
        return None
    modes = reduce(or_, (cell for row in rule.modes for cell in row))
    options = {m: _ascii_rows(rule, m) for m in range(modes.bit_length()) if modes >> m & 1}
    mode = max(options, key=lambda m: sum(map(_area, options[m])))

    classes, pairs = rule.left.pair(rule.right).numbered()
    pairs = pairs[: _MAX_CLASSES - 1]
    rows = [bytes([rule.modes[a][b] >> mode & 1 for _, b in pairs]) + b"\0" for a, _ in pairs]
    return _kernel.Cuts(
        classes.map(lambda number: min(number, len(pairs))).runs(),
        len(pairs) + 1,
        b"".join(rows) + bytes(len(pairs) + 1),
        *_cover(options[mode]),
        sensitive_stages[mode - 1] + 1 if mode else 0,
        rule.inside_words,
    )


# A set of ASCII characters on the left and one on the right, as bits.
_Rectangle = tuple[int, int]


def _ascii_rows(rule: Rule, mode: int) -> list[_Rectangle]:
    """The cuts between ASCII characters. Each character is on the left of one rectangle at most."""
    right = [rule.right[char] for char in _ASCII]
    cuts = cache(lambda a: sum((rule.modes[a][right[b]] >> mode & 1) << b for b in _ASCII))
    lefts: dict[int, int] = defaultdict(int)
    for char in _ASCII:
        lefts[cuts(rule.left[char])] |= 1 << char
    return [(chars, rights) for rights, chars in lefts.items() if rights]


def _weight(chars: int) -> int:
    common = sum(weight * (chars & members).bit_count() for members, weight in _WEIGHTED_SETS)
    return common + chars.bit_count()


def _area(rectangle: _Rectangle) -> int:
    return _weight(rectangle[0]) * _weight(rectangle[1])


def _cover(rows: list[_Rectangle]) -> tuple[bytes, bytes]:
    """Tables in which `left[a] & right[b]` finds the cuts, or the commonest if not all fit."""
    chosen = rows if len(rows) <= _RECTANGLES else _choose_rectangles(rows)
    left, right = (
        bytes(
            sum((sides[side] >> c & 1) << bit for bit, sides in enumerate(chosen)) for c in _ASCII
        )
        for side in (0, 1)
    )
    return left, right


def _choose_rectangles(rows: list[_Rectangle]) -> list[_Rectangle]:
    """Greedily, among the largest rectangles that hold a whole row or a whole column."""
    weight = cache(_weight)
    everything = (1 << len(_ASCII)) - 1
    rights = {cuts for _, cuts in rows}
    for char in _ASCII:
        rights.add(reduce(int.__and__, (cuts for _, cuts in rows if cuts >> char & 1), everything))
    members = {
        right: [i for i, (_, cuts) in enumerate(rows) if cuts & right == right]
        for right in sorted(rights)
    }
    uncovered = [cuts for _, cuts in rows]

    def gain(right: int) -> int:
        return sum(weight(rows[i][0]) * weight(uncovered[i] & right) for i in members[right])

    chosen = []
    for _ in range(_RECTANGLES):
        right = max(members, key=gain)
        chosen.append((sum(rows[i][0] for i in members[right]), right))
        for i in members[right]:
            uncovered[i] &= ~right
    return chosen
