"""Turns fine-tuning examples into ids, and marks those that the model must learn."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokmill._base.arguments import require_input
from tokmill._chat.encoded import EncodedChat
from tokmill._chat.encoding import ChatEncoder
from tokmill._chat.events import ASSISTANT_ROLES
from tokmill._chat.rendering import Renderer
from tokmill._kernel import Texts
from tokmill._runtime.pipeline import Pipeline
from tokmill.corpus._blocks import LEARNED, Ends, Ids
from tokmill.corpus._examples import (
    Chat,
    Completion,
    example_of,
    with_parsed_arguments,
)
from tokmill.corpus._manifest import JobOptions
from tokmill.errors import ArgumentTypeError, InputError, TokenizerError

Mask = NDArray[np.bool_]
# The ids of an example, which of them are learned, and its text.
_Encoded = tuple[Ids, Mask, str]

_KEPT_ENCODERS = 64
_CALL_KEYS = ("tool_calls", "function_call")


class Fault(NamedTuple):
    """Why record `at` of a batch was left out. `reason` completes "line 7 ..."."""

    at: int
    reason: str
    stops: bool


class Examples(NamedTuple):
    ids: Ids
    ends: Ends
    text_bytes: int
    truncated: int
    faults: list[Fault]


class ExampleEncoder:
    """`prefix` and `suffix` go round an example that has no template."""

    def __init__(
        self, pipeline: Pipeline, options: JobOptions, prefix: list[int], suffix: list[int]
    ) -> None:
        self._pipeline, self._options = pipeline, options
        self._prefix, self._suffix = np.array(prefix, np.uint32), np.array(suffix, np.uint32)
        self._encoder = lru_cache(_KEPT_ENCODERS)(self._new_encoder)

    def encode(self, records: Sequence[dict[str, Any] | None]) -> Examples:
        """None stands for a record that could not be read, and gives nothing."""
        options, faults = self._options, []
        rows, masks, text_bytes, truncated = [np.empty(0, np.uint32)], [np.empty(0, bool)], 0, 0
        at_once = self._at_once(records)
        for at, fields in enumerate(records):
            if fields is None:
                continue
            try:
                ids, mask, text = at_once.get(at) or self._example(fields)
            except (TokenizerError, RecursionError) as error:
                reason = f"cannot be used as an example: {error}"
                faults.append(Fault(at, reason, options.on_error == "stop"))
                continue
            length = len(ids)
            if options.seq_len and length > options.seq_len:
                ids, mask = ids[: options.seq_len], mask[: options.seq_len]
            mask[:1] = False  # Nothing comes before it, or in a packed row, another example.
            if len(ids) < length and options.on_too_long != "truncate":
                faults.append(Fault(at, *self._too_long(length)))
            elif not np.count_nonzero(mask):
                faults.append(Fault(at, *self._no_labels(len(ids) < length)))
            else:
                rows.append(ids)
                masks.append(mask)
                text_bytes += len(text) if text.isascii() else len(text.encode())
                truncated += len(ids) < length
        marked = np.concatenate(rows).view(np.int32)
        marked |= np.concatenate(masks) * LEARNED
        ends = np.cumsum(list(map(len, rows)), dtype=np.int64)[1:]
        return Examples(marked, ends, text_bytes, truncated, faults)

    def _at_once(self, records: Sequence[dict[str, Any] | None]) -> dict[int, _Encoded]:
        """The chats that share their settings, by index. Together they are encoded faster.

        After any error there are none, and taking the records one by one finds the culprit.
        """
        groups: defaultdict[str, dict[int, Chat]] = defaultdict(dict)
        found: dict[int, _Encoded] = {}
        try:
            for at, fields in enumerate(records):
                if fields is not None and isinstance(chat := example_of(fields), Chat):
                    messages = with_parsed_arguments(chat.messages)
                    groups[chat.settings][at] = Chat(messages, chat.prompt_size, chat.settings)
            for settings, chats in groups.items():
                batch = [chat.messages for chat in chats.values()]
                encoded = self._encoder(settings, False).encode_batch(batch)
                found |= dict(zip(chats, map(self._masked, chats.values(), encoded), strict=True))
        except (TokenizerError, RecursionError):
            return {}
        return found

    def _too_long(self, length: int) -> tuple[str, bool]:
        reason = f"has {length:,} tokens, but seq_len is {self._options.seq_len:,}"
        if self._options.on_too_long == "skip":
            return reason, False
        return f"{reason}; raise that, or give --on-too-long (on_too_long=) skip or truncate", True

    def _no_labels(self, was_cut: bool) -> tuple[str, bool]:
        cause = "is left once it is truncated" if was_cut else "is in it"
        reason = f"has nothing to learn from, since no answer {cause}"
        if self._options.on_no_labels == "skip":
            return reason, False
        return f"{reason}; remove it, or give --on-no-labels (on_no_labels=) skip", True

    def _example(self, fields: dict[str, Any]) -> _Encoded:
        example = example_of(fields)
        return self._chat(example) if isinstance(example, Chat) else self._completion(example)

    def _chat(self, chat: Chat) -> _Encoded:
        encoder = self._encoder(chat.settings, False)
        messages = with_parsed_arguments(chat.messages)
        try:
            encoded = encoder.encode(messages)
        except (InputError, ArgumentTypeError):
            if messages == chat.messages:
                raise
            # A few templates want the arguments as text.
            encoded = encoder.encode(messages := chat.messages)
        return self._masked(chat._replace(messages=messages), encoded)

    def _masked(self, chat: Chat, encoded: EncodedChat) -> _Encoded:
        mask = encoded.assistant_mask
        learned = [
            index >= chat.prompt_size and message.get("weight") != 0
            for index, message in enumerate(chat.messages)
            if message["role"] in ASSISTANT_ROLES
        ]
        self._require_calls_written(chat, encoded.text)
        if not all(learned):
            self._leave_turns_out(chat, learned, encoded.ids, mask)
        return encoded.ids, mask, encoded.text

    def _require_calls_written(self, chat: Chat, text: str) -> None:
        """Or the model would learn to end its turn where it should call a tool."""
        for message in chat.messages:
            for key in _CALL_KEYS if len(message) > 2 or "content" not in message else ():
                source = self._encoder(chat.settings, False).renderer.template.source
                calls = message.get(key)
                if calls and (key not in source or any(it not in text for it in _names(calls))):
                    raise InputError(
                        f'a message has "{key}", which the chat template leaves out; '
                        "give a template that writes that"
                    )

    def _leave_turns_out(self, chat: Chat, learned: list[bool], ids: Ids, mask: Mask) -> None:
        """`learned` has a flag for each of the assistant's messages."""
        turns = np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)
        if not any(learned):
            mask[:] = False
        elif len(turns) == len(learned):
            for start, end in turns[~np.array(learned)]:
                mask[start:end] = False
        elif all(message.get("weight") != 0 for message in chat.messages[chat.prompt_size :]):
            # The template joins turns. The completion starts where the prompt alone differs.
            prompt = self._encoder(chat.settings, True).encode(chat.messages[: chat.prompt_size])
            size = min(len(prompt), len(ids))
            mask[: np.append(prompt.ids[:size] != ids[:size], True).argmax()] = False
        else:
            raise InputError(
                'a message has "weight": 0, but the chat template does not write one turn for '
                "each of the assistant's messages; remove the weight, or divide the chat"
            )

    def _completion(self, example: Completion) -> _Encoded:
        pipeline, eos = self._pipeline, self._options.eos
        if self._options.add_special_tokens and not len(self._suffix):
            raise InputError("the tokenizer names no token to end a completion with; give eos")
        prompt, completion = map(require_input, example, example._fields)
        text = prompt + completion.removesuffix(eos or "")
        is_plain = self._options.encode_special_tokens
        plan = pipeline.plain_plan(pipeline.control_ids if is_plain else frozenset())
        [(data, span)] = plan.encode_mixed([(Texts([text]), [plan], [len(prompt), len(text)])])
        ids = np.concatenate([self._prefix, np.frombuffer(data, np.uint32), self._suffix])
        mask = np.zeros(len(ids), bool)
        if len(text) > len(prompt):
            mask[len(self._prefix) + span[0] :] = True
        return ids, mask, text

    def _new_encoder(self, settings: str, is_prompt: bool) -> ChatEncoder:
        tools, documents, variables = json.loads(settings) if settings else (None, None, None)
        options, config = self._options, self._pipeline.config
        renderer = Renderer(config, tools, documents, is_prompt, False, options.template, variables)
        if options.date:
            renderer.variables["strftime_now"] = _clock(options.date)
        return ChatEncoder(self._pipeline, renderer, not options.encode_special_tokens)


def _names(calls: Any) -> list[str]:
    """Those of the functions, unless a template might write one with escapes."""
    if isinstance(calls, list | tuple):
        return [name for call in calls for name in _names(call)]
    if not isinstance(calls, dict):
        return []
    name = str(calls.get("name") or "")
    return _names(calls.get("function")) or [name] * (name.isascii() and name.isidentifier())


@lru_cache(1)
def _clock(date: str) -> Any:
    """A function, since a template may call no method of ours."""
    return lambda format: datetime.fromisoformat(date).strftime(format)
