"""Fits a recipe to a chat template, and refuses a template that it cannot serve."""

from __future__ import annotations

import dataclasses
import os
import re
import warnings
from contextlib import suppress

from msgspec.structs import replace

from tokmill._analysis.checking.chat import MARKER, TALK, trial, turn_ends
from tokmill._base.arguments import require_text
from tokmill._base.files import StrPath, decode_utf8, path_name, read_bytes
from tokmill._chat.encoded import EncodedChat
from tokmill._compiler.byte_level import ALPHABET
from tokmill._formats.pretrained.side_files import ROLES
from tokmill._recipes.recipe import Recipe
from tokmill._runtime.control import literals
from tokmill._runtime.pipeline import Pipeline
from tokmill._spec import models, pre_tokenizers, processors, walk
from tokmill._spec.base import Spec
from tokmill._spec.config import Config
from tokmill._spec.tokenizer import TokenizerSpec
from tokmill.errors import ConfigError, TokenizerError
from tokmill.tokenizer import Tokenizer

_CHATML = r"""{%- for message in messages %}
    {{- '<|im_start|>' + message.role + '\n' }}
    {%- if message.role == 'assistant' %}
        {%- generation %}{{ message.content + '<|im_end|>\n' }}{% endgeneration %}
    {%- else %}
        {{- message.content + '<|im_end|>\n' }}
    {%- endif %}
{%- endfor %}
{%- if add_generation_prompt %}
    {{- '<|im_start|>assistant\n' }}
{%- endif %}
"""
_CHATML_MARKERS = ("<|im_start|>", "<|im_end|>")
# Meant as a token wherever it stands. Other brackets may be prose, in a branch for tools.
_BARRED_MARKER = re.compile(r"<[|｜][^\s<>|｜]+[|｜]>")
_LISTED = 8
_GIVEN_ROLES = ("bos_token", "eos_token")


def find_template(given: StrPath) -> tuple[str, tuple[str, ...]]:
    """The source, and the special tokens that come with it."""
    if not isinstance(given, os.PathLike):
        given = require_text(given, "chat_template")
        if given == "chatml":
            return _CHATML, _CHATML_MARKERS
        if "{" in given:
            return given, ()
        if not os.path.exists(given):
            raise ConfigError(
                f"chat_template is {given!r:.80}; give a file, Jinja source or 'chatml'"
            )
    text = decode_utf8(read_bytes(given), path_name(given)).removeprefix("\ufeff")
    # A config would pass for a template, since the one inside it renders.
    if re.match(r'\s*\{\s*"', text):
        raise ConfigError(
            f"{path_name(given)}: this is JSON and not a template; give the Jinja source, as "
            "tokmill.load(folder).chat_template has it"
        )
    return re.sub("\r\n?", "\n", text), ()


def with_template(recipe: Recipe, source: str, *, keeps_eos: bool) -> Recipe:
    """The token that ends the assistant's turn becomes EOS, and BOS is added only once."""
    config = replace(recipe.config.stating(chat_template=source), templates={"default": source})
    recipe = dataclasses.replace(recipe, config=config)
    _require_roles(source, config)
    stand_in = _stand_in(recipe)
    try:
        chat = trial(stand_in, "default")
    except TokenizerError as error:
        raise ConfigError(f"chat_template cannot render a plain chat: {error}") from None
    _require_markers(source, chat, stand_in)
    if not any(content in chat.text for _, content in TALK):
        raise ConfigError(
            f"chat_template writes nothing of a chat's messages, only {chat.text!r:.80}; "
            "give a template that writes their content"
        )

    ends, eos = _turn_ends(chat, stand_in), config.roles.get("eos_token")
    if ends and eos not in ends:
        if keeps_eos:
            warnings.warn(
                f"the chat template ends the assistant's turn with {ends[-1]!r}, but eos_token is "
                f"{eos!r}, so generation that waits for that does not stop",
                stacklevel=4,
            )
        else:
            recipe = recipe.with_roles({"eos_token": ends[-1]})
    bos = recipe.config.roles.get("bos_token")
    if bos is None or stand_in.id_to_token(int(chat.ids[0])) != bos:
        return recipe
    processor = walk.rewritten(recipe.spec.post_processor, lambda part: _without(part, bos))
    return dataclasses.replace(recipe, spec=replace(recipe.spec, post_processor=processor))


def _require_roles(source: str, config: Config) -> None:
    """Jinja writes nothing for a role that has no token, and says nothing either."""
    code = re.sub(r"(?s)\{#.*?#\}", "", source)
    for role in (role for role in ROLES if role not in config.roles):
        is_tested = re.search(rf"\bif\s+{role}\b|\b{role}\s*(is\b|or\b|\|\s*d)|set\s+{role}", code)
        if re.search(rf"\{{[{{%][^{{}}]*(?<![\w.'\"]){role}\b", code) and not is_tested:
            remedy = "give one" if role in _GIVEN_ROLES else "choose another recipe"
            raise ConfigError(
                f"chat_template uses {role} but the recipe has none; {remedy}, or take it out"
            )


def _require_markers(source: str, chat: EncodedChat, stand_in: Tokenizer) -> None:
    spelled = (found for _, text in literals(source) for found in _BARRED_MARKER.findall(text))
    markers = dict.fromkeys([*MARKER.findall(chat.text), *spelled])
    if missing := [marker for marker in markers if stand_in.token_to_id(marker) is None]:
        shown = ", ".join(f"{marker!r:.80}" for marker in missing[:_LISTED])
        more = f" and {len(missing) - _LISTED} more" if missing[_LISTED:] else ""
        raise ConfigError(
            f"chat_template names {shown}{more}, which the tokenizer would lack; "
            "list each under special_tokens or added_tokens so that no message can imitate it"
        )


def _stand_in(recipe: Recipe) -> Tokenizer:
    """Has the recipe's added tokens and config, and spells everything else in bytes."""
    added = recipe.spec.added_tokens
    entries = dict.fromkeys([*(token.content for token in added), *ALPHABET])
    ids = {entry: id for id, entry in enumerate(entries)}
    spec = TokenizerSpec(
        models.BPE(ids, b""),
        tuple(replace(token, id=ids[token.content]) for token in added),
        None,
        pre_tokenizers.ByteLevel(add_prefix_space=False),
    )
    return Tokenizer(Pipeline(spec, recipe.config))


def _turn_ends(chat: EncodedChat, stand_in: Tokenizer) -> list[str]:
    """The control tokens that the assistant writes. None are known if there is no mask."""
    with suppress(ConfigError):
        return [stand_in.id_to_token(id) or "" for id in turn_ends(stand_in, "default", chat)]
    return []


def _without(part: Spec, token: str) -> Spec:
    fixed = processors.BertProcessing, processors.RobertaProcessing
    if isinstance(part, fixed) and part.cls[0] == token:
        raise ConfigError(
            f"chat_template starts with {token!r}, which {type(part).__name__} always adds too; "
            "take it out of the template, or choose another recipe"
        )
    if not isinstance(part, processors.TemplateProcessing):
        return part
    entries = {name: each for name, each in part.special_tokens.items() if each.tokens != (token,)}
    single, pair = (
        tuple(item for item in items if not item.special or item.special.id in entries)
        for items in (part.single, part.pair)
    )
    return replace(part, single=single, pair=pair, special_tokens=entries)
