"""The tree of a parsed pattern. Anchors, options and classes are all reduced to these nodes."""

from __future__ import annotations

from msgspec import Struct

from tokmill._compiler.charset import CharSet


class Unsupported(Exception):
    """The pattern is not valid, or is beyond what was asked to run it. The text names the part."""


class EngineSpecific(Unsupported):
    """What the pattern matches depends on how Oniguruma optimizes it. Other engines may differ."""


class Chars(Struct, frozen=True):
    """One character of a set."""

    set: CharSet


class Concat(Struct, frozen=True):
    """Each item in turn. With no items, the empty string."""

    items: tuple[Node, ...]


class Alternation(Struct, frozen=True):
    """The first option that lets the whole pattern match."""

    options: tuple[Node, ...]


class Repeat(Struct, frozen=True):
    """`least` to `most` (None: any) times a body. Only backtracking lets it be empty."""

    body: Node
    least: int
    most: int | None
    greedy: bool


class Atomic(Struct, frozen=True):
    """The first match of the body, never given back."""

    body: Node


class Ahead(Struct, frozen=True):
    """Asserts that the body matches here."""

    body: Node
    negated: bool


class Behind(Struct, frozen=True):
    """Asserts that the previous character is in a set. The start of the text is in no set."""

    set: CharSet
    negated: bool


class LongBehind(Struct, frozen=True):
    """Asserts that a match of the body ends here. This and the next two need backtracking."""

    body: Node
    negated: bool


class Group(Struct, frozen=True):
    """Captures what its body matches."""

    body: Node
    number: int


class Backreference(Struct, frozen=True):
    """The text that a group captured last. It fails if there is none."""

    group: int
    can_be_empty: bool


Node = (
    Chars | Concat | Alternation | Repeat | Atomic | Ahead | Behind
    | LongBehind | Group | Backreference
)  # fmt: skip
