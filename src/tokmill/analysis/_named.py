"""The tokenizers that a caller wants side by side, loaded and with names to show."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any

from tokmill._files import StrPath, path_name
from tokmill.errors import ArgumentTypeError, ConfigError
from tokmill.tokenizer import Tokenizer, load

_Given = Tokenizer | StrPath | None
Tokenizers = _Given | Iterable[_Given] | Mapping[str, _Given]


def load_named(tokenizers: Tokenizers) -> list[tuple[str, Tokenizer]]:
    """A mapping gives the names."""
    items = list(tokenizers.values()) if isinstance(tokenizers, Mapping) else listed(tokenizers)
    if not items:
        raise ConfigError("tokenizers is empty; give at least one")
    loaded = [_load(given) for given in items]
    names = map(str, tokenizers) if isinstance(tokenizers, Mapping) else _names(items)
    return list(zip(names, loaded, strict=True))


def listed(one_or_many: Any) -> list[Any]:
    is_single = isinstance(one_or_many, str | bytes) or not isinstance(one_or_many, Iterable)
    return [one_or_many] if is_single else list(one_or_many)


def _load(given: object) -> Tokenizer:
    if not isinstance(given, Tokenizer | str | os.PathLike | None):
        kind = f"{type(given).__module__}.{type(given).__name__}".removeprefix("builtins.")
        raise ArgumentTypeError(f"expected a tokmill.Tokenizer, a path or a Hub name, not {kind}")
    return given if isinstance(given, Tokenizer) else load(given)


def _names(items: list[_Given]) -> list[str]:
    """Files go by their last component less `.json`, unless two of those are the same."""
    names = [
        f"tokenizer {number}"
        if isinstance(given, Tokenizer)
        else path_name("default" if given is None else given)
        for number, given in enumerate(items, 1)
    ]
    short = [os.path.basename(os.path.normpath(name)).removesuffix(".json") for name in names]
    return short if len(set(short)) == len(short) else names
