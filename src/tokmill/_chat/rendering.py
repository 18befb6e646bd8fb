"""Chooses a template, and renders a chat with it as `transformers` does."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from tokmill._base.arguments import require_flag, require_text
from tokmill._chat.marked import Marked, joined, trusted
from tokmill._chat.messages import REASONING_FIELDS, checked_dicts, checked_messages, plain_data
from tokmill._chat.outlines import Outlines
from tokmill._chat.sandbox import compile_template
from tokmill._spec.config import Config
from tokmill.errors import ArgumentTypeError, ConfigError, InputError

# Follows the text to be continued, and shows where that ends. A template may trim its space.
_END = "CONTINUED_UP_TO_HERE "


class Renderer:
    """A template with all of its variables but the messages."""

    def __init__(
        self,
        config: Config,
        tools: object = None,
        documents: object = None,
        add_generation_prompt: bool = False,
        continue_final_message: bool | str = False,
        template: str | None = None,
        variables: Mapping[str, Any] | None = None,
    ) -> None:
        self.template = compile_template(_choose(config.templates, template, tools is not None))
        self.settings = plain_data(variables) if variables else {}
        # A caller who names a role's token means that token.
        roles = {name: self.settings.get(name, text) for name, text in config.roles.items()}
        roles |= {name: self.settings[name] for name in _ENDS if name in self.settings}
        self.variables: dict[str, Any] = {
            **self.settings,
            **{name: trusted(text) if type(text) is str else text for name, text in roles.items()},
            "tools": checked_dicts(tools, "tools", "the function's JSON schema"),
            "documents": checked_dicts(documents, "documents", 'with a "title" and a "text"'),
            "add_generation_prompt": require_flag(add_generation_prompt, "add_generation_prompt"),
        }
        self.outlines = Outlines(self.template)
        self._continued = continue_final_message
        if not isinstance(continue_final_message, str):
            is_on = require_flag(continue_final_message, "continue_final_message")
            self._continued = "content" if is_on else ""
        if self._continued and add_generation_prompt:
            raise ConfigError(
                "add_generation_prompt starts a new message, and continue_final_message goes on "
                "with the last; give one of them"
            )

    def render(self, messages: list[dict[str, Any]]) -> Marked:
        """`messages` come from `checked_messages`."""
        if not self._continued:
            return self.outlines.render(self.variables, messages)
        name = f"messages[{len(messages) - 1}]"
        last, unfinished = _with_end(messages[-1], str(self._continued), name)
        text = self.template.render({**self.variables, "messages": [*messages[:-1], last]})
        if unfinished.strip() not in text or (end := text.rfind(_END.strip())) < 0:
            raise InputError(
                f'{name}: the chat template leaves out or rewrites its "{self._continued}", so '
                "that cannot be continued"
            )
        size = end if text.startswith(_END, end) else len(text[:end].rstrip())
        return joined([text[:size]])

    def text(self, messages: object, own_tokens: re.Pattern[str] | None = None) -> str:
        return str.__str__(self.render(checked_messages(messages, own_tokens)))


_ENDS = ("bos_token", "eos_token")


def _choose(templates: Mapping[str, str], given: str | None, has_tools: bool) -> str:
    if given is not None and type(given) is not str:
        given = require_text(given, "template")
    name = given or ("tool_use" if has_tools and "tool_use" in templates else "default")
    if name in templates:
        return templates[name]
    if given and "{" in given:
        return given
    if not templates:
        raise ConfigError(
            "this tokenizer has no chat template; load the model's folder or Hub name, set "
            "chat_template, or give a template's Jinja source"
        )
    raise ConfigError(f"there is no chat template {name!r:.80}; choose {', '.join(templates)}")


def _with_end(message: dict[str, Any], field: str, name: str) -> tuple[dict[str, Any], str]:
    """The message with _END after the text to continue, and that text."""
    value = message.get(field)
    if isinstance(value, str):
        aliases = REASONING_FIELDS if field in REASONING_FIELDS else (field,)
        ended = {key: joined([value, _END]) for key in aliases if message.get(key) == value}
        return message | ended, value
    parts = list(value) if isinstance(value, list | tuple) else []
    for index in reversed(range(len(parts))):
        if isinstance(parts[index], dict) and "text" in parts[index]:
            if not isinstance(text := parts[index]["text"], str):
                raise ArgumentTypeError(f'{name}["{field}"][{index}]["text"] must be a str')
            parts[index] = parts[index] | {"text": joined([text, _END])}
            return message | {field: parts}, text
    raise InputError(f'{name} has no text in "{field}" to continue')
