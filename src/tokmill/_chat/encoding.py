"""Encodes chats: the template's text with its control tokens, and the rest as plain text."""

from __future__ import annotations

import json
import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import accumulate, compress, groupby
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from tokmill._base.arguments import require_flag, require_input
from tokmill._chat.encoded import EncodedChat
from tokmill._chat.holes import Looked
from tokmill._chat.marked import Marked, Part
from tokmill._chat.masks import assistant_spans
from tokmill._chat.messages import checked_messages
from tokmill._chat.outlines import Outline
from tokmill._chat.rendering import Renderer
from tokmill._kernel import Texts
from tokmill._runtime.control import written_ids
from tokmill._runtime.pipeline import Pipeline
from tokmill._runtime.vocabulary import AddedVocabulary
from tokmill.errors import ConfigError, InputError, TokenizerError

_GROUP = 256  # Chats go to the kernel in groups, so that few renderings are held at once.
_Messages = list[dict[str, Any]]
# A chat's text, its parts, the plan of each, and its spans or why they are not known.
_Prepared = tuple[str, Texts, list[Any], list[int] | str]


class Controls:
    """The control tokens of a tokenizer with some templates and roles."""

    def __init__(
        self, added: AddedVocabulary, sources: Sequence[str], roles: Sequence[str]
    ) -> None:
        tokens, written = added.effective, written_ids(added.effective, sources)
        self.ids = written | {token.id for token in tokens if token.special}
        own = [token.content for token in tokens if token.id in written and not token.special]
        self.own = re.compile(f"({_any_of(own)})") if own else None
        markers = sorted(t.content for t in tokens if t.id in written or t.content in roles)
        # A pattern with one first character is searched for several times faster.
        groups = {first: _any_of(alike) for first, alike in groupby(markers, itemgetter(0))}
        self._searches = [re.compile(pattern).search for pattern in groups.values()]
        self.disarming = dict.fromkeys(map(ord, groups), "\N{REPLACEMENT CHARACTER}")

    def untrusted_marker(self, text: Marked) -> str | None:
        """A token that the templates write, if the untrusted parts of `text` spell one."""
        return self.marker_in([part for part, is_trusted, _ in text.parts if not is_trusted])

    def marker_in(self, texts: Iterable[str]) -> str | None:
        text = "".join(texts)
        for search in self._searches:
            if found := search(text):
                return found[0]
        return None


_controls = lru_cache(maxsize=16)(Controls)


class _Form(NamedTuple):
    """What holds for every chat of one outline."""

    plans: list[Any]
    is_untrusted: list[bool]
    # The start and the end of each span, as a part and an offset in that.
    marks: list[tuple[int, int]]


class ChatEncoder:
    """Encodes chats with one template and one set of variables."""

    def __init__(self, pipeline: Pipeline, renderer: Renderer, trusted: bool = False) -> None:
        config, self.renderer = pipeline.config, renderer
        self._is_trusted = trusted = require_flag(trusted, "trusted")
        sources = (*config.templates.values(), renderer.template.source)
        self._controls = _controls(pipeline.added, sources, tuple(config.roles.values()))
        self._full = pipeline.plain_plan(frozenset())
        plain = self._full if trusted else pipeline.plain_plan(self._controls.ids)
        self._plan_of = {True: self._full, False: plain}.__getitem__
        self._forms: dict[Outline, _Form | None] = {}

    def encode(self, messages: object) -> EncodedChat:
        return self._encode_all([self._prepare(messages)])[0]

    def encode_batch(self, chats: Sequence[object]) -> list[EncodedChat]:
        encoded = []
        for start in range(0, len(chats), _GROUP):
            prepared = []
            for index, messages in enumerate(chats[start : start + _GROUP], start):
                try:
                    prepared.append(self._prepare(messages))
                except TokenizerError as error:
                    raise type(error)(f"chats[{index}]: {error}") from None
            encoded += self._encode_all(prepared)
        return encoded

    def _prepare(self, given: object) -> _Prepared:
        renderer = self.renderer
        messages = checked_messages(given, None if self._is_trusted else self._controls.own)
        outline = renderer.outlines.known(messages)
        if outline and (prepared := self._from_outline(outline, messages)):
            return prepared
        text = renderer.render(messages)
        whole = str.__str__(text)
        _require_unicode(whole, messages, renderer)
        if not self._is_trusted and self._controls.untrusted_marker(text):
            self._require_trust_kept(messages)
        spans: list[int] | str
        try:
            spans = self._spans(messages, text.parts, whole)
        except ConfigError as defeat:  # The ids are right all the same.
            spans = str(defeat)
        texts, trust, _ = zip(*text.parts, strict=True) if whole else ((), (), ())
        return whole, Texts(list(texts)), list(map(self._plan_of, trust)), spans

    def _spans(self, messages: _Messages, parts: Sequence[Part], text: str) -> list[int]:
        renderer = self.renderer
        return assistant_spans(renderer.template, renderer.variables, messages, parts, text)

    def _from_outline(self, outline: Outline, messages: _Messages) -> _Prepared | None:
        """None if the contents call for a closer look."""
        if outline not in self._forms:
            self._forms[outline] = self._form(outline, messages)
        form, texts = self._forms[outline], outline.texts(messages)
        if not form or self._controls.marker_in(compress(texts, form.is_untrusted)):
            return None
        _require_unicode(whole := "".join(texts), messages, self.renderer)
        starts = [0, *accumulate(map(len, texts))]
        return whole, Texts(texts), form.plans, [starts[part] + at for part, at in form.marks]

    def _form(self, outline: Outline, messages: _Messages) -> _Form | None:
        parts, text = outline.blanked()
        try:
            spans = self._spans(messages, parts, text)
        except (Looked, ConfigError):
            return None
        starts = [0, *accumulate(len(part) for part, _, _ in parts)]
        owners = [bisect_right(starts, at) - 1 for at in spans]
        marks = [(part, at - starts[part]) for part, at in zip(owners, spans, strict=True)]
        trust = [is_trusted for _, is_trusted, _ in parts]
        return _Form(list(map(self._plan_of, trust)), [not each for each in trust], marks)

    def _encode_all(self, prepared: Sequence[tuple[str, Texts, Any, Any]]) -> list[EncodedChat]:
        batch = [
            (texts, plans, [] if type(spans) is str else spans)
            for _, texts, plans, spans in prepared
        ]
        return [
            EncodedChat(
                np.frombuffer(bytearray(ids), np.uint32),
                text,
                spans if type(spans) is str else marks,
            )
            for (text, _, _, spans), (ids, marks) in zip(
                prepared, self._full.encode_mixed(batch), strict=True
            )
        ]

    def _require_trust_kept(self, messages: _Messages) -> None:
        """A marker in untrusted text is the caller's, unless it stays once theirs are disarmed.

        Then the template has passed its own through something that marks do not survive.
        """
        variables = _disarmed(
            {**self.renderer.variables, "messages": messages}, self._controls.disarming
        )
        marker = None
        with suppress(InputError):
            marker = self._controls.untrusted_marker(self.renderer.template.render(variables))
        if marker:
            raise ConfigError(
                f"the chat template rewrites {marker!r} together with other text, so that it "
                "cannot be told from a forged one; let the template write it directly, or pass "
                "trusted=True if all of the messages are your own"
            )


def _any_of(tokens: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(tokens, key=len, reverse=True)))


def _disarmed(value: Any, table: dict[int, str]) -> Any:
    if isinstance(value, str):
        if type(value) is Marked and all(is_trusted for _, is_trusted, _ in value.parts):
            return value
        return value.translate(table)
    if isinstance(value, dict):
        return {
            key if str(key).isidentifier() else _disarmed(key, table): _disarmed(item, table)
            for key, item in value.items()
        }
    return [_disarmed(item, table) for item in value] if isinstance(value, list | tuple) else value


def _require_unicode(text: str, messages: _Messages, renderer: Renderer) -> None:
    """Names the place of a lone surrogate."""
    if text.isascii():
        return
    try:
        text.encode()
    except UnicodeEncodeError:
        places = {f"messages[{index}]": message for index, message in enumerate(messages)}
        for name, value in (places | renderer.variables).items():
            require_input(json.dumps(value, ensure_ascii=False, skipkeys=True), name)
        require_input(text, "the chat template's text")
