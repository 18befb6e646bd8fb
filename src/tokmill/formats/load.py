"""Reads a tokenizer in any format, which it tells by content."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping

import msgspec

from tokmill._files import StrPath, path_name, read_bytes
from tokmill.errors import ConfigError, FormatError
from tokmill.formats import content, tokenizer_json
from tokmill.formats.locating import FILENAME, locate, partner
from tokmill.formats.transformers_folder import read_config, stated_roles
from tokmill.spec.tokenizer import Tokenizer

__all__ = [
    "FILENAME",
    "parse_json",
    "read",
    "read_any",
    "read_file",
    "read_roles",
    "refuse_options",
]

# Keys that give away the files that lie beside a tokenizer.json.
_NEIGHBOURS = {
    "a model's config.json": {"architectures", "model_type"},
    "a tokenizer_config.json": {
        "added_tokens_decoder",
        "chat_template",
        "do_lower_case",
        "model_max_length",
        "tokenizer_class",
    },
    "a special_tokens_map.json or a tokenizer_config.json": {"eos_token", "unk_token", "pad_token"},
}
_MERGES = re.compile(rb"#version|(?:[^ \n]+ [^ \n]+\n){3}")


class _BareVocabulary(FormatError):
    """The JSON maps tokens to ids."""


def parse_json(data: bytes, name: str) -> Tokenizer:
    """Reads a tokenizer.json, and says what else it is if it is none."""
    return _parse_clean_json(content.clean(data, name), name)


def read_file(path: StrPath) -> Tokenizer:
    return parse_json(read_bytes(path), path_name(path))


def read(
    source: StrPath,
    *,
    pattern: str | None = None,
    special_tokens: Mapping[str, int] | None = None,
    revision: str | None = None,
    token: str | bool | None = None,
) -> tuple[Tokenizer, str]:
    """The spec in a file, folder or Hub repository, and the name to use for it in errors."""
    path = locate(source, revision=revision, token=token)
    return read_any(path, pattern, special_tokens), path


def read_any(path: str, pattern: str | None, special_tokens: Mapping[str, int] | None) -> Tokenizer:
    data = content.read(path)
    if not content.starts_as_json(data):
        return _read_other(data, path, pattern, special_tokens)
    try:
        spec = _parse_clean_json(data, path)
    except _BareVocabulary:
        return _read_pair(path, partner(path, of_vocab=True), pattern, special_tokens)
    refuse_options(path, pattern, special_tokens)
    return spec


def read_roles(path: str) -> dict[str, str]:
    """Such as {"eos_token": "</s>"}, from the file if it is in layout 2.0, and from beside it."""
    roles = stated_roles(read_config(os.path.dirname(path)))
    if os.path.isfile(path) and b'"role_to_token"' in (data := content.read(path)):
        return {**stated_roles(tokenizer_json.parse_roles(data, path)), **roles}
    return roles


def refuse_options(name: str, pattern: object, special_tokens: object) -> None:
    for option, value in (("pattern", pattern), ("special_tokens", special_tokens)):
        if value is not None:
            raise ConfigError(
                f"{name}: {option} is for tiktoken files, which hold none, and this is no "
                "tiktoken file; leave it out"
            )


def _parse_clean_json(data: bytes, name: str) -> Tokenizer:
    try:
        return tokenizer_json.parse(data, name)
    except FormatError as error:
        raise _diagnose(data, name) or error from None


def _diagnose(data: bytes, name: str) -> FormatError | None:
    try:
        fields = msgspec.json.decode(data, type=dict[str, msgspec.Raw])
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        is_cut = "truncated" in str(error) and content.starts_as_json(data)
        return content.truncated(name) if is_cut else None
    numbers = sum(bytes(memoryview(value)[:1]).isdigit() for value in fields.values())
    if numbers == len(fields) > 2:
        return _BareVocabulary(
            f"{name}: the file is a vocab.json; tokmill.load reads it, with its merges.txt"
        )
    for what, keys in _NEIGHBOURS.items():
        if "model" not in fields and keys & fields.keys():
            return FormatError(
                f"{name}: the file is {what}, which holds settings and no vocabulary; "
                f"load its folder, or the {FILENAME} beside it"
            )
    return None


def _read_other(
    data: bytes, path: str, pattern: str | None, special_tokens: Mapping[str, int] | None
) -> Tokenizer:
    from tokmill.formats import sentencepiece, tiktoken, vocab_pipelines

    if tiktoken.looks_like(data):
        try:
            return tiktoken.parse(data, path, pattern=pattern, special_tokens=special_tokens)
        except FormatError as error:
            unfinished_line = data.count(b"\n") + 1
            is_cut = str(error).startswith(f"{path}, line {unfinished_line}:")
            raise (content.truncated(path) if is_cut else error) from None
    if sentencepiece.looks_like(data):
        refuse_options(path, pattern, special_tokens)
        return sentencepiece.parse(data, path)
    if vocab_pipelines.looks_like_vocab_txt(data, path):
        refuse_options(path, pattern, special_tokens)
        return vocab_pipelines.bert(data, path)
    if _MERGES.match(data):
        return _read_pair(partner(path, of_vocab=False), path, pattern, special_tokens)
    if data.lstrip().startswith(b"{"):
        return _parse_clean_json(data, path)
    raise FormatError(
        f"{path}: the file, which starts with {data[:24]!r}, is no tokenizer; give a {FILENAME}, "
        "a SentencePiece model, a tiktoken file, a vocab.json or a vocab.txt that has [UNK]"
    )


def _read_pair(
    vocab: str, merges: str, pattern: str | None, special_tokens: Mapping[str, int] | None
) -> Tokenizer:
    from tokmill.formats import vocab_pipelines

    refuse_options(vocab, None, special_tokens)
    return vocab_pipelines.byte_level_bpe(vocab, merges, pattern)
