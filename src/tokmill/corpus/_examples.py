"""Tells what kind of fine-tuning example a record is, and brings it into one of two forms."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from typing import Any, NamedTuple

from tokmill._inputs.records import DEFAULT_FIELD, BadRecord, Row, missing_field
from tokmill.errors import ConfigError, InputError

_CHAT_FIELDS = ("messages", "conversations", "conversation")
_SETTINGS: dict[str, Any] = {"tools": list, "documents": list, "chat_template_kwargs": dict}
_LIST_OF_OBJECTS = re.compile(r"\s*\[\s*\{")
# ShareGPT's speakers.
_ROLES = {
    **dict.fromkeys(("human", "user"), "user"),
    **dict.fromkeys(("gpt", "chatgpt", "bard", "bing", "model", "assistant"), "assistant"),
    **dict.fromkeys(("observation", "function_response", "function", "tool"), "tool"),
    "system": "system",
}


class Chat(NamedTuple):
    """The first `prompt_size` messages are not learned."""

    messages: list[Any]
    prompt_size: int
    # The template's tools, documents and other variables, as JSON, since rows tend to share them.
    settings: str


class Completion(NamedTuple):
    """Two texts that no template applies to."""

    prompt: str
    completion: str


def columns(names: tuple[str, ...]) -> tuple[str, ...]:
    """The fields that an example may have, given those that the user has named."""
    own = (*_CHAT_FIELDS, "prompt", "completion") if names == (DEFAULT_FIELD,) else names
    return tuple({name.casefold(): name for name in ("system", *_SETTINGS, *own)}.values())


def renamed(row: Row, names: tuple[str, ...]) -> Row | BadRecord:
    """The row with its messages, or its prompt and its completion, taken from the named fields."""
    if names == (DEFAULT_FIELD,):
        return row
    if names[2:]:
        raise ConfigError("with chat, name one field of messages, or a prompt's and an answer's")
    fields = {key: value for key, value in row.fields.items() if key not in _CHAT_FIELDS}
    for usual, name in zip(
        ("prompt", "completion") if names[1:] else ["messages"], names, strict=True
    ):
        value: Any = row.fields
        for key in [name] if name in value else name.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        if value is None:
            return row.bad(missing_field(name, _filled(row.fields)))
        fields[usual] = value
    return Row(fields, row.bad)


def example_of(fields: dict[str, Any]) -> Chat | Completion:
    for name in _CHAT_FIELDS:
        if _is_given(fields.get(name)):
            return Chat(_briefed(fields, _messages(fields, name)), 0, _settings(fields))
    prompt, completion = fields.get("prompt"), fields.get("completion")
    if prompt is None or completion is None:
        names = [f"{name!r:.60}" for name in _filled(fields)[:20]]
        raise InputError(
            'it lacks "messages", "conversations", or "prompt" and "completion"; name the fields '
            f"that hold them with the field option (it has {', '.join(names) or 'none'})"
        )
    # A completion may be JSON that the model must write, so only a prompt of messages makes it so.
    if isinstance(prompt, str) and (listed := _messages_in(prompt)):
        prompt = listed
    if isinstance(completion, str):
        if isinstance(prompt, str):
            return Completion(prompt, completion)
        completion = _messages_in(completion) or completion
    turns = {"prompt": prompt, "completion": completion}
    asked = _briefed(fields, _turns(turns, "prompt", "user"))
    return Chat(asked + _turns(turns, "completion", "assistant"), len(asked), _settings(fields))


def with_parsed_arguments(messages: list[Any]) -> list[Any]:
    """OpenAI's files have a call's arguments as JSON text, which most templates would quote."""
    return [
        message | {"tool_calls": list(map(_parsed_call, message["tool_calls"]))}
        if isinstance(message.get("tool_calls"), list)
        else message
        for message in messages
    ]


def _is_given(value: Any) -> bool:
    """A CSV file has an empty cell for what a row lacks."""
    return value != "" if isinstance(value, str) else value is not None


def _briefed(fields: dict[str, Any], messages: list[Any]) -> list[Any]:
    system = fields.get("system")
    if system and not (messages and messages[0].get("role") == "system"):
        return [{"role": "system", "content": system}, *messages]
    return messages


def _messages_in(text: str) -> list[Any] | None:
    """The messages that the text is the JSON of, if it is."""
    with suppress(ValueError):
        items = json.loads(text) if _LIST_OF_OBJECTS.match(text) else ()
        if items and all(isinstance(it, dict) and _is_message(it) for it in items):
            return list(items)
    return None


def _is_message(item: dict[str, Any]) -> bool:
    has_words = "content" in item or "tool_calls" in item
    return ("role" in item and has_words) or ("from" in item and "value" in item)


def _filled(fields: dict[str, Any]) -> list[str]:
    return [str(name) for name, value in fields.items() if value is not None]


def _parsed_call(call: Any) -> Any:
    function = call.get("function") if isinstance(call, dict) else None
    if not (isinstance(function, dict) and isinstance(function.get("arguments"), str)):
        return call
    try:
        return call | {"function": function | {"arguments": _parsed(function, "arguments", dict)}}
    except InputError:
        return call


def _turns(fields: dict[str, Any], name: str, role: str) -> list[Any]:
    if isinstance(fields[name], str):
        return [{"role": role, "content": fields[name]}]
    return _messages(fields, name)


def _parsed(fields: dict[str, Any], name: str, kind: Any) -> Any:
    """A list or a dict, which a table may hold as JSON text."""
    value = fields[name]
    if isinstance(value, str):
        try:
            value = json.loads(value)
        except ValueError as error:
            raise InputError(f'"{name}" is text, but not JSON ({error})') from None
    if not isinstance(value, kind):
        wanted = "a list" if isinstance([], kind) else "an object"
        raise InputError(f'"{name}" must be {wanted}, not {value!r:.60}')
    return value


def _settings(fields: dict[str, Any]) -> str:
    if _SETTINGS.keys().isdisjoint(fields):
        return ""
    # Some templates introduce their tools even if the list is empty.
    given = [
        _parsed(fields, name, kind | None) or None if _is_given(fields.get(name)) else None
        for name, kind in _SETTINGS.items()
    ]
    return json.dumps(given, default=str) if any(given) else ""


def _messages(fields: dict[str, Any], name: str) -> list[Any]:
    messages = []
    for index, item in enumerate(_parsed(fields, name, list)):
        if not isinstance(item, dict):
            raise InputError(f"{name}[{index}] must be an object, not {item!r:.60}")
        is_sharegpt = "role" not in item and "from" in item
        messages.append(_from_sharegpt(item, f"{name}[{index}]") if is_sharegpt else item)
    return messages


def _from_sharegpt(turn: dict[str, Any], name: str) -> dict[str, Any]:
    speaker, rest = turn["from"], {key: turn[key] for key in turn if key not in ("from", "value")}
    if turn.get("value") is None:
        raise InputError(f'{name} has no "value"')
    if speaker == "function_call":
        given = _parsed(turn, "value", list | dict)
        calls = [
            {"type": "function", "function": call}
            for call in (given if isinstance(given, list) else [given])
        ]
        return rest | {"role": "assistant", "content": "", "tool_calls": calls}
    if (role := _ROLES.get(str(speaker).lower())) is None:
        raise InputError(f'{name} is "from" {speaker!r:.60}; use one of {", ".join(_ROLES)}')
    return rest | {"role": role, "content": turn["value"]}
