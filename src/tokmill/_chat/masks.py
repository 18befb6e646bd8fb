"""Finds the text that a model must learn to write: its turns, without their headers.

A template with `{% generation %}` tags says so itself. In any other, a turn is what the loop over
the messages writes for one of the assistant's, and its header is what the model is given at
inference, the generation prompt:

    turn      <|im_start|>assistant\\nYes<|im_end|>\\n
    prompt    <|im_start|>assistant\\n
    span                             Yes<|im_end|>\\n

A few trial chats show the prompt, and prove that the method works on the template. One that it
fails on costs the mask only of the chats that are like it.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from tokmill._chat.events import ASSISTANT_ROLES
from tokmill._chat.marked import INTERJECTION, NO_TURN, Marked, Part
from tokmill._chat.messages import checked_messages
from tokmill._chat.sandbox import Template
from tokmill.errors import ConfigError, InputError

_MAX_SHAPES = 64
_MARKER = re.compile(r"\s*(?:<[^<>\n]+>|\[[^\[\]\n]+\])")
_BEFORE_MARKER = re.compile(r"(?=[<\[])")
_QUESTIONS, _ANSWERS = ("TrialAsk1", "TrialAsk2"), ("TrialReply1", "TrialReply2")
_ORDERS, _ARGUMENT, _RESULT = "TrialOrders", "TrialArgument", "TrialResult"
_BRIEFING_ROLES = ("system", "developer")
# What data sets call the assistant. A template takes these, and other spellings, for someone else.
_ALIASES = frozenset((*ASSISTANT_ROLES, "ai", "bot", "chatbot", "gpt"))
_ADD_TAGS = "put {% generation %} and {% endgeneration %} round what the assistant writes"
_RENAME = 'give the assistant\'s messages the role "assistant"'
_PARAMETERS = {"type": "object", "properties": {"x": {"type": "string", "description": "X"}}}
_FUNCTION = {"name": "f", "description": _ORDERS, "parameters": _PARAMETERS}
_TOOLS = [{"type": "function", "function": _FUNCTION}]
_DOCUMENTS = [{"title": "T", "text": _ORDERS}]


class _Stretch(NamedTuple):
    """Characters that were written in one turn. Those before `literal_end` are the template's."""

    turn: int
    start: int
    literal_end: int
    end: int


class Shape(NamedTuple):
    """How an untagged template writes the assistant's turns."""

    prompts: tuple[str, ...] = ()
    # The header of a turn that does not start with a whole prompt.
    header: re.Pattern[str] = re.compile("")
    # Whether no token ends a turn, so that the model stops by writing the next role's marker.
    is_open: bool = False
    # What ends the last turn, if the template writes it after its loop.
    endings: tuple[str, ...] = ()
    # Why there is no mask for any chat, for one with tool calls, for one with the role "model",
    # and for one in which the assistant speaks first, without and with a system message.
    fault: str = ""
    tool_fault: str = ""
    role_fault: str = ""
    opening_faults: tuple[str, str] = ("", "")


def assistant_spans(
    template: Template,
    variables: Mapping[str, Any],
    messages: Sequence[Any],
    parts: Sequence[Part],
    text: str,
) -> list[int]:
    """The start and the end of each span of `text`. Raises ConfigError if they are in doubt.

    `text` may be `Blanked`, so patterns must read only what the template wrote.
    """
    roles, spans = {message["role"] for message in messages}, []
    if template.is_tagged:
        spans = [at for turn, start, _, end in _stretches(parts) if turn > 0 for at in (start, end)]
        if spans:
            return spans
    for role in roles.difference(ASSISTANT_ROLES):
        if role.strip().lower() in _ALIASES:
            index = [message["role"] for message in messages].index(role)
            raise _defeat(f"does not know the role {role!r} of messages[{index}]", _RENAME)
    if roles.isdisjoint(ASSISTANT_ROLES):
        return []
    if not template.is_tagged:
        shape = _shape_of(template, variables)
        _require_no_fault(shape, messages, roles)
        spans = _spans(shape, parts, text)
        if spans and spans[-1] == len(text):
            prompts = shape.prompts if variables["add_generation_prompt"] else ()
            spans[-1] -= _trailer(parts, text, spans[-2], prompts)
    if not spans:
        raise _defeat("writes nothing in the assistant's turns of this chat")
    return spans


def _shape_of(template: Template, variables: Mapping[str, Any]) -> Shape:
    given = {name: variables[name] and True for name in ("tools", "documents")}
    settings = {**variables, **given, "add_generation_prompt": False}
    if (shape := template.shapes.get(key := repr(settings))) is None:
        if len(template.shapes) >= _MAX_SHAPES:
            template.shapes.clear()
        settings["tools"] = given["tools"] and _TOOLS
        settings["documents"] = given["documents"] and _DOCUMENTS
        shape = template.shapes[key] = _Trials(template, settings).shape()
    return shape


def _require_no_fault(shape: Shape, messages: Sequence[Any], roles: set[str]) -> None:
    if shape.fault:
        raise _defeat(shape.fault)
    if shape.role_fault and "model" in roles:
        raise _defeat(shape.role_fault, _RENAME)
    if shape.tool_fault and any("tool_calls" in message for message in messages):
        raise _defeat(shape.tool_fault)
    if any(shape.opening_faults):
        first = next(i for i, each in enumerate(messages) if each["role"] not in _BRIEFING_ROLES)
        if messages[first]["role"] in ASSISTANT_ROLES and shape.opening_faults[first > 0]:
            remedy = f"put a user's message before messages[{first}]"
            raise _defeat(shape.opening_faults[first > 0], remedy)


def _defeat(fault: str, remedy: str = _ADD_TAGS) -> ConfigError:
    return ConfigError(f"there is no assistant mask, because the chat template {fault}; {remedy}")


def _stretches(parts: Sequence[Part]) -> list[_Stretch]:
    found, at = [], 0
    for turn, alike in groupby(parts, itemgetter(2)):
        start, literal_end = at, -1
        for part, is_trusted, _ in alike:
            if not is_trusted and literal_end < 0:
                literal_end = at
            at += len(part)
        found.append(_Stretch(turn, start, at if literal_end < 0 else literal_end, at))
    return found


def _spans(shape: Shape, parts: Sequence[Part], whole: str) -> list[int]:
    stretches, spans = _stretches(parts), list[int]()
    last_turn = taken = 0
    for index, (turn, start, literal_end, end) in enumerate(stretches, 1):
        if turn <= 0:
            continue
        if turn != last_turn:
            # The first pass of the loop may begin with a BOS token or a default system message.
            if not last_turn and (header := shape.header.search(whole, start, literal_end)):
                start = header.start()
            start = _end_of_header(shape, whole, start, literal_end, end)
        if index < len(stretches):
            after = stretches[index]
            # The marker of what comes next is how the model says that it has finished.
            if after.turn == INTERJECTION or (shape.is_open and after.turn != NO_TURN):
                marker = _MARKER.match(whole, end, after.literal_end)
                end = marker.end() if marker else end
            elif after.turn == NO_TURN and (ending := _ending(shape, whole[end : after.end])):
                end += ending
            elif whole.endswith("> ", start, end):  # A space is part of the next word's token.
                end -= 1
        if (start := max(start, taken)) < end:
            spans += (start, end)
        last_turn, taken = turn, end
    return spans


def _trailer(parts: Sequence[Part], text: str, start: int, prompts: Sequence[str]) -> int:
    """How much follows the end of a turn that runs from `start` to the end of `text`.

    The last pass of the loop may write the prompt, or the space that goes before a next word.
    """
    written = [len(prompt) for prompt in prompts if text.endswith(prompt, start + 1)]
    _, is_trusted, _ = parts[-1]
    return min(written, default=int(is_trusted and text.endswith("> ", start)))


def _ending(shape: Shape, text: str) -> int:
    """How much of `text`, which follows the loop, is the end of the last turn."""
    if text.strip() in shape.endings:
        return len(text)
    marker = _MARKER.match(text)
    return marker.end() if marker and shape.is_open and marker[0].strip() in shape.endings else 0


def _end_of_header(shape: Shape, text: str, start: int, literal_end: int, end: int) -> int:
    for prompt in shape.prompts:
        if text.startswith(prompt, start, end):
            start += len(prompt)
            # A run of line breaks is one token, which the prompt has begun.
            while start < literal_end and text.startswith("\n\n", start - 1):
                start += 1
            return start
    header = shape.header.match(text, start, literal_end)
    return header.end() if header else start


def _names_role(text: str) -> bool:
    return "assistant" in text.lower()


def _role_header(prompts: Sequence[str], earlier: str, opening: str) -> str:
    """How much is header of `opening`, which a plain turn has before its content.

    A prompt may go on to open a thought that this turn lacks, and may start in `earlier` text.
    """
    for prompt in prompts:
        pieces = [piece for piece in _BEFORE_MARKER.split(prompt.strip(" ")) if piece]
        for first in range(len(pieces) + 1):
            if earlier.endswith("".join(pieces[:first])):
                starts = ["".join(pieces[first:end]) for end in range(len(pieces), first, -1)]
                if header := next(filter(opening.lstrip(" ").startswith, starts), ""):
                    return header
                if first:
                    return ""
    return opening


class _Trials:
    def __init__(self, template: Template, settings: Mapping[str, Any]) -> None:
        self._template, self._settings = template, settings
        self._takes_parts = False

    def shape(self) -> Shape:
        talk = [*self._exchange(0), *self._exchange(1)]
        if (text := self._first_rendering(talk)) is None:
            return Shape(fault="fails on a plain trial chat")
        whole = str.__str__(text)
        turn = next((s for s in _stretches(text.parts) if s.turn > 0), _Stretch(0, 0, 0, 0))
        opening, _, closing = whole[turn.start : turn.end].partition(_ANSWERS[0])
        tool_talk = self._tool_talk({"x": _ARGUMENT})
        if self._render(tool_talk, _TOOLS) is None:
            tool_talk = self._tool_talk(json.dumps({"x": _ARGUMENT}))
        prompts = [*self._prompts(talk[:1]), *self._prompts(tool_talk[:3], _TOOLS)]
        # What follows the loop is no prompt if the turn names its role only after that.
        prompts = [p for p in prompts if not _names_role(opening.partition(p)[2]) or _names_role(p)]
        header = _role_header(prompts, whole[: turn.start], opening).strip(" ")
        stop = None if closing.strip() else _MARKER.match(whole, turn.end)
        endings = (self._settings.get("eos_token"), stop and stop[0].strip())
        shape = Shape(
            prompts=tuple(sorted(set(prompts), key=len, reverse=True)),
            header=re.compile(f" *{re.escape(header)}" if header else ""),
            is_open=not closing.strip(),
            endings=tuple(map(str, filter(None, endings))),
        )
        orders = {"role": "system", "content": _ORDERS}
        if fault := _fault(shape, text) or self._fault_of(shape, [orders, *talk]):
            return Shape(fault=fault)

        def unless_alike(other: list[dict[str, Any]], fault: str) -> str:
            found = self._render(other)
            is_alike = found is None or _learned(shape, found)[:1] == _learned(shape, text)[:1]
            return "" if is_alike else fault

        renamed = [m | {"role": "model"} if m["role"] == "assistant" else m for m in talk]
        unasked = "hides where the assistant's turn starts if that comes first"
        return shape._replace(
            tool_fault=self._fault_of(shape, tool_talk, _TOOLS),
            role_fault=unless_alike(renamed, "does not know the role 'model'"),
            opening_faults=(
                unless_alike(talk[1:], unasked),
                unless_alike([orders, *talk[1:]], unasked),
            ),
        )

    def _exchange(self, index: int) -> Iterator[dict[str, Any]]:
        yield {"role": "user", "content": _QUESTIONS[index]}
        yield {"role": "assistant", "content": _ANSWERS[index]}

    def _tool_talk(self, arguments: object) -> list[dict[str, Any]]:
        function, id = {"name": "f", "arguments": arguments}, "call00001"
        calls = [{"id": id, "type": "function", "function": function}]
        question, answer = self._exchange(0)
        return [
            question,
            {"role": "assistant", "content": "", "tool_calls": calls},
            {"role": "tool", "name": "f", "tool_call_id": id, "content": _RESULT},
            answer,
        ]

    def _first_rendering(self, talk: list[dict[str, Any]]) -> Marked | None:
        """Some templates take content only as a list of parts."""
        text = self._render(talk)
        if text is None or _QUESTIONS[0] not in text:
            self._takes_parts = True
            return self._render(talk)
        return text

    def _render(
        self, talk: list[dict[str, Any]], tools: Any = None, prompt: bool = False
    ) -> Marked | None:
        if self._takes_parts:
            talk = [m | {"content": [{"type": "text", "text": m["content"]}]} for m in talk]
        given = {
            "messages": checked_messages(talk, None),
            "tools": tools or self._settings["tools"],
        }
        with suppress(InputError):
            return self._template.render(
                {**self._settings, **given, "add_generation_prompt": prompt}
            )
        return None

    def _prompts(self, talk: list[dict[str, Any]], tools: Any = None) -> list[str]:
        """What follows the last message, and what `add_generation_prompt` adds. Often the same."""
        prompted, bare = self._render(talk, tools, prompt=True), self._render(talk, tools)
        if not (prompted and bare):
            return []
        last = _stretches(prompted.parts)[-1]
        starts = [last.start] if last.turn == NO_TURN and last.literal_end == last.end else []
        starts += [len(bare)] if prompted.startswith(bare) else []
        return [text for start in starts if (text := str.__str__(prompted)[start:]).strip()]

    def _fault_of(self, shape: Shape, talk: list[dict[str, Any]], tools: Any = None) -> str:
        """A template that refuses a trial chat refuses the real ones that are like it."""
        text = self._render(talk, tools)
        return "" if text is None else _fault(shape, text)


def _learned(shape: Shape, text: Marked) -> list[str]:
    spans = _spans(shape, text.parts, whole := str.__str__(text))
    return [whole[start:end] for start, end in zip(spans[::2], spans[1::2], strict=True)]


def _fault(shape: Shape, text: Marked) -> str:
    learned = "\0".join(_learned(shape, text))
    if any(word in learned for word in (*_QUESTIONS, _ORDERS, _RESULT)):
        return "writes what others say inside the assistant's turn"
    if any(text.count(word) != learned.count(word) for word in (*_ANSWERS, _ARGUMENT)):
        return "writes what the assistant says outside its loop over the messages"
    return "" if learned else "writes nothing for the assistant's messages"
