"""Checks what a caller supplies, and copies it as the plain data that a template may see."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Mapping
from typing import Any

from tokmill._base.arguments import as_list
from tokmill._chat.events import ASSISTANT_ROLES, ToolResponse
from tokmill._chat.marked import joined, marked, parts_of, trusted
from tokmill.errors import ArgumentTypeError, InputError

REASONING_FIELDS = ("reasoning_content", "thinking", "reasoning")

# Templates build markers from these words, as in `'<|' + role + '|>'`. Any other stays plain text.
_ROLES = "system developer user assistant model tool function ipython observation environment"
_TRUSTED_ROLES = {word: trusted(word) for word in _ROLES.split()}
_TRUSTED_TYPES = {word: trusted(word) for word in ("text", "image", "audio", "video")}
_SCALARS = frozenset((str, int, float, bool, type(None)))


def plain_data(value: Any) -> Any:
    """Dicts, lists and scalars only, so that a template can call nothing of the caller's."""
    if type(value) in _SCALARS:
        return value
    if isinstance(value, Mapping):
        return {plain_data(key): plain_data(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = [plain_data(item) for item in value]
        return items if isinstance(value, list) else tuple(items)
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, int | float):
        return int(value) if isinstance(value, int) else float(value)
    if type(value).__module__ == "numpy" and getattr(value, "ndim", None) == 0:
        return plain_data(value.item())
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {f.name: plain_data(getattr(value, f.name)) for f in dataclasses.fields(value)}
    if callable(getattr(value, "model_dump", None)):  # A model of pydantic.
        return plain_data(value.model_dump())
    return f"<{type(value).__name__}>"  # For an image, say, which a template only counts.


def checked_dicts(given: object, name: str, what: str) -> list[dict[str, Any]] | None:
    if given is None:
        return None
    items = []
    for index, item in enumerate(as_list(given, name)):
        if not isinstance(data := plain_data(item), dict):
            hint = "; transformers.utils.get_json_schema makes one" if callable(item) else ""
            raise ArgumentTypeError(
                f"{name}[{index}] must be a dict, {what}, not {item!r:.80}{hint}"
            )
        items.append(data)
    return items


def checked_messages(given: object, own_tokens: re.Pattern[str] | None) -> list[dict[str, Any]]:
    """`own_tokens` finds the control tokens that an assistant's own content may hold."""
    if not (messages := as_list(given, "messages")):
        raise InputError("messages is empty; give at least one")
    try:
        return [_message(message, index, own_tokens) for index, message in enumerate(messages)]
    except RecursionError:
        raise InputError("messages holds itself, or is nested too deep; give plain data") from None


def _message(given: Any, index: int, own_tokens: re.Pattern[str] | None) -> dict[str, Any]:
    if type(given) is not dict:
        given = dict(given) if isinstance(given, Mapping) else plain_data(given)
        if not isinstance(given, dict):
            raise ArgumentTypeError(f"messages[{index}] must be a dict, not {given!r:.80}")
    role, content = given.get("role"), given.get("content")
    if len(given) == 2 and type(role) is str and type(content) is str and role in _TRUSTED_ROLES:
        has_own = own_tokens and role in ASSISTANT_ROLES and own_tokens.search(content)
        if not has_own:
            return {**given, "role": _TRUSTED_ROLES[role]}
    message = {
        key: value if type(value) is str else plain_data(value)
        for key, value in given.items()
        if value is not None
    }
    role, content = message.get("role"), message.get("content")
    if type(role) is not str or type(given.get("content")) is not str or len(message) > 2:
        _check(message, given.get("content"), f"messages[{index}]")
    message["role"] = _TRUSTED_ROLES.get(role) or marked(role, parts_of(role))  # type: ignore[arg-type]
    own = own_tokens if role in ASSISTANT_ROLES else None
    if own and type(content) is str:
        message["content"] = _with_own_tokens(content, own)
    for part in content if type(content) is list else ():
        if type(part) is dict and type(kind := part.get("type")) is str:
            part["type"] = _TRUSTED_TYPES.get(kind, kind)
            if own and type(part.get("text")) is str:
                part["text"] = _with_own_tokens(part["text"], own)
    if len(message) > 2 or content is None:
        message = _with_reasoning_spread(message, own)
        if type(responses := message.get("tool_responses")) is list:
            responses[:] = [
                ToolResponse(each) if type(each) is dict else each for each in responses
            ]
    return message


def _with_reasoning_spread(message: dict[str, Any], own: re.Pattern[str] | None) -> dict[str, Any]:
    """Templates look for the reasoning under one of two names, and callers use three."""
    stated = [key for key in REASONING_FIELDS if key in message]
    for key in stated:
        if own and type(message[key]) is str:
            message[key] = _with_own_tokens(message[key], own)
    if not stated:
        return message
    return {"thinking": message[stated[0]]} | message | {"reasoning_content": message[stated[0]]}


def _check(message: dict[str, Any], given_content: object, name: str) -> None:
    role, content = message.get("role"), message.get("content")
    if not isinstance(role, str):
        keys = ", ".join(map(repr, message)) or "none"
        raise InputError(f'{name} needs a "role" that is a str, such as "user"; its keys: {keys}')
    if content is None and (role == "user" or len(message) == 1):
        raise InputError(f'{name} has no "content"; give its text, or an empty string')
    # Bytes or an array would be rendered as the name of their type.
    is_lost = isinstance(content, str) and not isinstance(given_content, str)
    is_text = isinstance(content, str | list | tuple | None)
    if is_lost or (role in ("user", "system", "assistant") and not is_text):
        kind = type(given_content).__name__
        raise ArgumentTypeError(f'{name}["content"] must be a str or a list of parts, not {kind}')
    if not isinstance(message.get("tool_calls", ()), list | tuple):
        raise ArgumentTypeError(f'{name}["tool_calls"] must be a list; put a single call in one')


def _with_own_tokens(text: str, tokens: re.Pattern[str]) -> str:
    pieces = tokens.split(text)
    return (
        joined([trusted(p) if i % 2 else p for i, p in enumerate(pieces)]) if pieces[1:] else text
    )
