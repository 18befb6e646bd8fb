"""Stand-ins for a message's content, which a template can join, trim and write, but never look at.

If a template gets through a chat of holes, then its course did not depend on any content, except
that none is blank.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NoReturn

from tokmill._chat.marked import NO_TURN, Marked, Part, marked, parts_of

_MAX_PARTS = 256
# Of two characters, so that a search that skips one still meets it.
BLANK = "\uffff\uffff"


class Looked(BaseException):
    """The template has looked at a hole. It is no Exception, since Jinja swallows some of those."""


def _look(*_: object) -> NoReturn:
    raise Looked


class Slot(str):
    """The text of a part that is the content of `message`. Its own characters mean nothing."""

    message: int
    is_stripped: bool


class _Written(str):
    """What `str` makes of a hole. That must be Jinja writing it, so it is never used again."""

    __str__ = _look


class Hole:
    """A text with at least one slot. `written` is shared by the holes of one rendering."""

    __slots__ = ("_parts", "_written")

    def __init__(self, parts: Sequence[Part], written: list[tuple[str, Marked]]) -> None:
        self._parts, self._written = parts, written

    @staticmethod
    def of(message: int, written: list[tuple[str, Marked]], is_stripped: bool = False) -> Hole:
        slot = Slot("?")
        slot.message, slot.is_stripped = message, is_stripped
        return Hole([(slot, False, NO_TURN)], written)

    @staticmethod
    def joined(terms: Sequence[Any]) -> Hole:
        parts: list[Part] = []
        for term in terms:
            if type(term) is Hole:
                parts += term._parts  # noqa: SLF001
                written = term._written  # noqa: SLF001
            else:
                parts += parts_of(term) if type(term) in (str, Marked) else _look()
        return Hole(parts, written) if len(parts) <= _MAX_PARTS else _look()

    # So `isinstance` takes the branches that it would for the content.
    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return str

    def __bool__(self) -> bool:
        return True

    def __str__(self) -> str:
        text = "".join([part for part, _, _ in self._parts])
        self._written.append((token := _Written(text), marked(text, self._parts)))
        return token

    def strip(self, chars: str | None = None) -> Hole:
        (slot, _, _), *others = self._parts
        if others or chars is not None or type(slot) is not Slot:
            raise Looked
        return Hole.of(slot.message, self._written, is_stripped=True)

    __getattr__ = __getitem__ = __iter__ = __len__ = __hash__ = __repr__ = __format__ = _look
    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = _look
    __int__ = __float__ = __index__ = __mod__ = __rmod__ = __mul__ = __rmul__ = _look


class Blanked(str):
    """A rendering with BLANK for each content. It answers only what no content could change."""

    def startswith(self, prefix: Any, start: Any = None, end: Any = None) -> bool:
        known, blank, _ = super().__getitem__(slice(start, end)).partition(BLANK[0])
        if blank and prefix != known and prefix.startswith(known):
            raise Looked
        return known.startswith(prefix)

    def endswith(self, suffix: Any, start: Any = None, end: Any = None) -> bool:
        return Blanked(super().__getitem__(slice(start, end))[::-1]).startswith(suffix[::-1])

    def __getitem__(self, key: Any) -> str:
        return _look() if BLANK[0] in (text := super().__getitem__(key)) else text


def with_slots(chunks: Iterable[str], written: list[tuple[str, Marked]]) -> Iterator[str]:
    """What a template writes. A hole that became a string must be the very next thing in that."""
    for chunk in chunks:
        if written:
            token, text = written.pop()
            chunk = text if chunk is token and not written else _look()
        yield chunk
    if written:
        raise Looked
