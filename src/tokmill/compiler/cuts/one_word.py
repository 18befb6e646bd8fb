"""A one-pass test that a piece is a single word, so that a new piece can skip the stages."""

from __future__ import annotations

from functools import cache

from tokmill import _kernel
from tokmill.compiler.cuts import ascii
from tokmill.compiler.pattern.automaton import EMPTY_MATCH, MATCH_STARTS, Automaton

_MAX_STATES = 250

# Reading from the end: the backward state, the forward states from which the text read so far has
# no edge of a match inside, and whether that text is one match.
_State = tuple[int, frozenset[int], bool]
_DEAD: _State = (0, frozenset(), False)


def compile_one_word(automaton: Automaton, untouched: int) -> _kernel.OneWord | None:
    """Accepts the texts of `untouched` ASCII characters that the automaton matches whole."""
    forward = automaton.forward
    classes = list(ascii.by_label(automaton.classes, untouched))

    @cache
    def step(ahead: int, quiet: frozenset[int]) -> _State:
        inside = frozenset(
            q for q, row in enumerate(forward) if row[ahead][0] in quiet and not row[ahead][1]
        )
        is_match = forward[0][ahead][1] == MATCH_STARTS and forward[0][ahead][0] in quiet
        return (ahead, inside, is_match) if inside or is_match else _DEAD

    matching = (q for q, in_match in enumerate(automaton.in_match) if in_match)
    states = [
        (0, frozenset(q for q in matching if not forward[q][0][1] & EMPTY_MATCH), False),
        _DEAD,
    ]
    numbers = {state: number for number, state in enumerate(states)}
    table = bytearray()
    for ahead, quiet, _ in states:
        row = [step(automaton.backward[ahead][c], quiet) for c in classes]
        for state in (*row, _DEAD):
            if numbers.setdefault(state, len(states)) == len(states):
                states.append(state)
            if len(states) > _MAX_STATES:
                return None
            table.append(numbers[state])
    columns = bytes(
        classes.index(automaton.classes[byte]) if untouched >> byte & 1 else len(classes)
        for byte in range(256)
    )
    return _kernel.OneWord(columns, bytes(table), bytes(state[2] for state in states))
