"""Gives a recipe the caller's own tokens, roles and chat template."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from tokmill._base.arguments import as_list, as_size, require_text
from tokmill._base.files import StrPath
from tokmill._compiler.byte_level import ALPHABET
from tokmill._formats.pretrained import side_files
from tokmill._recipes.recipe import Recipe
from tokmill._spec.added_tokens import AddedToken
from tokmill.errors import ConfigError

# A chat model is trained on padded batches, whether or not its recipe has a token for that.
_CHAT_PAD = "<|pad|>"


def with_tokens(
    recipe: Recipe,
    special_tokens: Iterable[str],
    added_tokens: Iterable[str],
    roles: Mapping[str, str | None],
    chat_template: StrPath | None,
) -> Recipe:
    """A role that is None stays as the recipe has it."""
    extra, plain = _texts(special_tokens, "special_tokens"), _texts(added_tokens, "added_tokens")
    given = {role: _texts([text], role)[0] for role, text in roles.items() if text is not None}
    defaults = {}
    if chat_template is not None:
        from tokmill._recipes import chats  # It needs Jinja, which is slow to import.

        source, markers = chats.find_template(chat_template)
        extra += [marker for marker in markers if marker not in (*extra, *plain)]
        defaults = {} if "pad_token" in recipe.config.roles else {"pad_token": _CHAT_PAD}
    roles_given = defaults | given
    specials = [*extra, *roles_given.values()]
    for text in specials:
        if len(text) == 1 and _spells_other_bytes(text, recipe):
            raise ConfigError(
                f"the special token {text!r} is also how a byte-level vocabulary spells a byte of "
                "other characters, which decoding would then drop; choose a longer token"
            )
    recipe = recipe.with_special_tokens(specials).with_roles(roles_given)
    recipe = _with_plain_tokens(recipe, plain)
    if chat_template is not None:
        recipe = chats.with_template(recipe, source, keeps_eos="eos_token" in given)
    return dataclasses.replace(recipe, config=side_files.with_extra_tokens(recipe.config, extra))


def with_reserved_tokens(recipe: Recipe, count: int, vocab_size: int) -> Recipe:
    if (count := as_size(count, "reserved_tokens")) >= vocab_size:
        raise ConfigError(
            f"reserved_tokens is {count}, but vocab_size is {vocab_size} and includes them; "
            "reserve fewer"
        )
    known = {token.content for token in recipe.spec.added_tokens}
    names = (f"<|reserved_special_token_{number}|>" for number in itertools.count())
    return recipe.with_special_tokens(itertools.islice((n for n in names if n not in known), count))


def _texts(given: Iterable[str], name: str) -> list[str]:
    tokens = [require_text(each, name) for each in as_list(given, name)]
    if "" in tokens:
        raise ConfigError(f"{name} cannot hold an empty string")
    return list(dict.fromkeys(tokens))


def _spells_other_bytes(text: str, recipe: Recipe) -> bool:
    return recipe.is_byte_level and not text.isascii() and set(text) <= set(ALPHABET)


def _with_plain_tokens(recipe: Recipe, texts: list[str]) -> Recipe:
    tokens = recipe.spec.added_tokens
    is_special = {token.content: token.special for token in tokens}
    for text in texts:
        if is_special.get(text):
            raise ConfigError(f"added_tokens has {text!r:.80}, which is special; give it only once")
        if _spells_other_bytes(text, recipe):
            raise ConfigError(
                f"added_tokens has {text!r:.80}, whose letters a byte-level decoder takes for "
                "other bytes, so it would not come back; leave it to be learned"
            )
    tokens += tuple(AddedToken(0, t, normalized=False) for t in texts if t not in is_special)
    return dataclasses.replace(recipe, spec=replace(recipe.spec, added_tokens=tokens))
