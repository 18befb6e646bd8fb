"""Finds the file that a path, a folder or a Hub name stands for."""

from __future__ import annotations

import os
from collections.abc import Collection
from contextlib import suppress

from tokmill._files import StrPath, naming_errors, path_name
from tokmill.errors import ConfigError, MissingFileError
from tokmill.formats import hub
from tokmill.formats.transformers_folder import ADDED_TOKENS_FILE, CONFIG_FILE, TEMPLATE_FILE

FILENAME = "tokenizer.json"
# How the names of a vocabulary and of its merges end. The second pair is the original GPT-2's.
_PAIRS = (("vocab.json", "merges.txt"), ("encoder.json", "vocab.bpe"))
# In order of preference: a whole name, else the end of exactly one name.
_NAMES = (FILENAME, f"{FILENAME}.gz", "tokenizer.model", "spiece.model", "vocab.json", "vocab.txt")
_ENDINGS = (".tiktoken", ".model", "vocab.json", "encoder.json", "vocab.txt")
_FILE_SUFFIXES = (".json", ".gz", ".model", ".tiktoken", ".txt", ".bpe")
_NO_OTHER = "nor a SentencePiece model, a tiktoken file, vocab.json with merges.txt, or vocab.txt"


def locate(
    source: StrPath,
    *,
    revision: str | None = None,
    token: str | bool | None = None,
    with_config: bool = False,
) -> str:
    """Local paths win. `with_config` also fetches what `transformers` keeps beside the file."""
    name = path_name(source)
    if os.path.isdir(name):
        return _in_folder(name)
    if os.path.exists(name):
        return name
    if not isinstance(source, str) or not hub.is_repository_name(name):
        raise MissingFileError(f"{name}: no such file or folder")
    if name.endswith(_FILE_SUFFIXES):
        raise MissingFileError(f"{name}: no such file")
    try:
        path = _on_hub(name, revision, token)
    except MissingFileError as error:
        raise MissingFileError(f"{error} (nor is it a local file or folder)") from error
    for beside in (CONFIG_FILE, TEMPLATE_FILE) if with_config else ():
        with suppress(hub.NoSuchEntry):
            hub.download(name, beside, revision, token)
    return path


def partner(path: str, *, of_vocab: bool) -> str:
    """The merges that go with a vocabulary, or the reverse."""
    folder, name = os.path.split(path)
    candidates = _partners(name, of_vocab)
    for candidate in candidates:
        if os.path.isfile(found := os.path.join(folder, candidate)) and candidate != name:
            return found
    what = "vocabulary" if of_vocab else "list of merges"
    raise MissingFileError(f"{path}: the file is a {what} alone; put its {candidates[0]} beside it")


def _partners(name: str, of_vocab: bool) -> list[str]:
    pairs = [pair if of_vocab else pair[::-1] for pair in _PAIRS]
    stem = name.removesuffix(".gz")
    names = [stem.removesuffix(own) + other for own, other in pairs if stem.endswith(own)]
    return [each + packed for each in names or [pairs[0][1]] for packed in ("", ".gz")]


def _choose(names: Collection[str], source: str) -> str | None:
    usable = [
        name
        for name in sorted(names)
        if not name.startswith(".")
        and (
            name == FILENAME
            or not name.endswith(".json")
            or any(other in names for other in _partners(name, of_vocab=True))
        )
    ]
    if preferred := next((name for name in _NAMES if name in usable), None):
        return preferred
    for ending in _ENDINGS:
        found = [name for name in usable if name.endswith(ending)]
        if len(found) > 1:
            raise ConfigError(f"{source} holds several tokenizers ({', '.join(found)}); name one")
        if found:
            return found[0]
    return None


def _in_folder(folder: str) -> str:
    if os.path.exists(path := os.path.join(folder, FILENAME)):
        return path
    with naming_errors(folder, "list"):
        chosen = _choose(set(os.listdir(folder)), folder)
    if chosen is None:
        raise MissingFileError(f"{folder}: the folder has no {FILENAME}, {_NO_OTHER}")
    return os.path.join(folder, chosen)


def _on_hub(name: str, revision: str | None, token: str | bool | None) -> str:
    """A repository that is gated, missing or out of reach fails once, at the first request."""
    try:
        return hub.download(name, FILENAME, revision, token)
    except hub.NotCached:
        if folder := hub.cached_folder(name, (CONFIG_FILE, "config.json", *_NAMES), revision):
            with suppress(MissingFileError):
                return _in_folder(folder)
        raise
    except hub.NoSuchEntry as error:
        names = {each for each in hub.list_files(name, revision, token) if "/" not in each}
        if (chosen := _choose(names, name)) is None:
            raise MissingFileError(f"{error}, {_NO_OTHER}") from None
    merges = _partners(chosen, of_vocab=True) if chosen.endswith(".json") else []
    for beside in (CONFIG_FILE, ADDED_TOKENS_FILE, *merges):
        if beside in names:
            hub.download(name, beside, revision, token)
    return hub.download(name, chosen, revision, token)
