"""Compiled patterns: by our automaton where it can, else by Oniguruma."""

from __future__ import annotations

from functools import cached_property, lru_cache

from tokmill import _kernel
from tokmill.compiler.partition import Partition, constant
from tokmill.compiler.pattern import parser, syntax
from tokmill.compiler.pattern.automaton import EVENT_BITS, Automaton
from tokmill.compiler.pattern.boundaries import Meetings, prove_boundaries
from tokmill.spec.base import Pattern


class CompiledPattern:
    def __init__(self, matcher: _kernel.Matcher, automaton: Automaton | None) -> None:
        self.matcher = matcher
        self._automaton = automaton

    @cached_property
    def boundaries(self) -> tuple[Partition[int], list[list[Meetings]]]:
        """Classes of characters, and what can happen between each two."""
        if self._automaton is None:
            return constant(0), [[None]]
        return self._automaton.classes, prove_boundaries(self._automaton)


@lru_cache(maxsize=256)
def compile_tree(tree: syntax.Node) -> CompiledPattern:
    automaton = Automaton(tree)
    matcher = _kernel.Automaton(
        automaton.classes.runs(),
        automaton.class_count,
        [state for row in automaton.backward for state in row],
        [state << EVENT_BITS | events for row in automaton.forward for state, events in row],
    )
    return CompiledPattern(matcher, automaton)


@lru_cache(maxsize=256)
def compile_pattern(pattern: Pattern) -> CompiledPattern:
    literal, regex = pattern.string or "", pattern.regex
    try:
        return compile_tree(parser.literal(literal) if regex is None else parser.parse(regex))
    except syntax.Unsupported:
        from tokmill.compiler.pattern.fallback import compile_fallback

        if regex is None:
            regex = "".join(f"\\x{{{ord(char):x}}}" for char in literal)
        return CompiledPattern(_kernel.PythonMatcher(compile_fallback(regex)), None)


def compile_matcher(pattern: Pattern) -> _kernel.Matcher:
    return compile_pattern(pattern).matcher
