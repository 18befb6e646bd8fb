"""Renders chats that have the same roles without running the template for each.

Most templates only copy a plain message's content. One run on `holes` then gives the outline of
every chat with those roles:

    <|user|>  content 0, stripped  <|end|><|assistant|>  content 1, stripped  <|end|>
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from tokmill._chat.holes import BLANK, Blanked, Hole, Looked, Slot, with_slots
from tokmill._chat.marked import Marked, Part, marked
from tokmill._chat.sandbox import Template
from tokmill.errors import TokenizerError

_MAX_OUTLINES = 256
# A template that writes content more often than this is left to the sandbox and its limits.
_SLOTS_A_MESSAGE = 4
_Messages = Sequence[dict[str, Any]]


class Outline:
    """The parts of a rendering, some of which are slots for the messages' contents."""

    def __init__(self, parts: Sequence[Part]) -> None:
        self._parts: list[Part] = []
        self.slots: list[tuple[int, int, bool]] = []
        for text, is_trusted, turn in parts:
            if type(text) is Slot:
                self.slots.append((len(self._parts), text.message, text.is_stripped))
                text = BLANK
            elif is_trusted and self._parts and self._parts[-1][1:] == (True, turn):
                text = self._parts.pop()[0] + text
            self._parts.append((text, is_trusted, turn))
        self._texts = [text for text, _, _ in self._parts]

    def texts(self, messages: _Messages) -> list[str]:
        """That of each part."""
        texts = self._texts.copy()
        for place, message, is_stripped in self.slots:
            content = messages[message]["content"]
            texts[place] = content.strip() if is_stripped else content
        return texts

    def filled(self, messages: _Messages) -> Marked:
        texts = self.texts(messages)
        parts = [(text, *part[1:]) for text, part in zip(texts, self._parts, strict=True)]
        return marked("".join(texts), parts)

    def blanked(self) -> tuple[Sequence[Part], Blanked]:
        return self._parts, Blanked("".join(self._texts))


class Outlines:
    """Those of one template. Its variables must be the same in every call."""

    def __init__(self, template: Template) -> None:
        self._template = template
        self._seen: set[object] = set()
        self._outlines: dict[object, Outline | None] = {}

    def known(self, messages: _Messages) -> Outline | None:
        return self._outlines.get(_roles_if_plain(messages)) if self._outlines else None

    def render(self, variables: Mapping[str, Any], messages: _Messages) -> Marked:
        """`messages` come from `checked_messages`."""
        if (roles := _roles_if_plain(messages)) in self._seen and roles not in self._outlines:
            self._outlines[roles] = self._trace(variables, messages)
        if outline := self._outlines.get(roles):
            return outline.filled(messages)
        if roles and len(self._seen) < _MAX_OUTLINES:  # Tracing repays only roles that recur.
            self._seen.add(roles)
        return self._template.render({**variables, "messages": messages})

    def _trace(self, variables: Mapping[str, Any], messages: _Messages) -> Outline | None:
        if "random" in self._template.source:
            return None
        written: list[tuple[str, Marked]] = []
        holed = [each | {"content": Hole.of(at, written)} for at, each in enumerate(messages)]
        try:
            text = self._template.render(
                {**variables, "messages": holed}, partial(with_slots, written=written)
            )
        except (Looked, TokenizerError):
            return None
        outline = Outline(text.parts)
        return outline if len(outline.slots) <= _SLOTS_A_MESSAGE * len(messages) else None


def _roles_if_plain(messages: _Messages) -> tuple[str, ...] | None:
    """None unless each message is a role and a text that is neither blank nor marked."""
    roles: list[str] = []
    for message in messages:
        content = message.get("content")
        if len(message) != 2 or type(content) is not str or not content or content.isspace():
            return None
        roles += message["role"], *message  # A template can see the order of the keys.
    return tuple(roles)
