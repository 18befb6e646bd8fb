"""Finds a tokenizer's file and reads it."""

from __future__ import annotations

import os

from tokmill._files import StrPath, path_name, read_bytes
from tokmill.errors import MissingFileError
from tokmill.formats import hub, tokenizer_json
from tokmill.spec.tokenizer import Tokenizer

FILENAME = "tokenizer.json"
_FILE_SUFFIXES = (".json", ".gz", ".model", ".tiktoken", ".txt")


def read_file(path: StrPath) -> Tokenizer:
    return tokenizer_json.parse(read_bytes(path), path_name(path))


def locate(source: StrPath, *, revision: str | None = None, token: str | bool | None = None) -> str:
    """The path of the file that a file, folder or Hub name stands for. Local paths win."""
    name = path_name(source)
    if os.path.isdir(name):
        path = os.path.join(name, FILENAME)
        if not os.path.exists(path):
            raise MissingFileError(f"{name}: the folder has no {FILENAME}")
        return path
    if os.path.exists(name):
        return name
    if not isinstance(source, str) or not hub.is_repository_name(name):
        raise MissingFileError(f"{name}: no such file or folder")
    if name.endswith(_FILE_SUFFIXES):
        raise MissingFileError(f"{name}: no such file")
    try:
        return hub.download(name, FILENAME, revision, token)
    except MissingFileError as error:
        raise MissingFileError(f"{error} (nor is it a local file or folder)") from error


def read(
    source: StrPath, *, revision: str | None = None, token: str | bool | None = None
) -> tuple[Tokenizer, str]:
    """The spec in a file, folder or Hub repository, and the name to use for it in errors."""
    path = locate(source, revision=revision, token=token)
    return read_file(path), path
