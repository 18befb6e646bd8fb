"""The folder that `transformers.AutoTokenizer` loads: tokenizer.json and tokenizer_config.json."""

from __future__ import annotations

import os
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import msgspec

from tokmill._files import StrPath, naming_errors, path_name, write_atomic
from tokmill.errors import FileAccessError, FormatError
from tokmill.formats import content

CONFIG_FILE = "tokenizer_config.json"
ADDED_TOKENS_FILE = "added_tokens.json"
TEMPLATE_FILE = "chat_template.jinja"
NO_LENGTH_LIMIT = 10**9

_ROLES = tuple(f"{role}_token" for role in ("bos", "eos", "unk", "sep", "pad", "cls", "mask"))


def config_text(
    roles: Mapping[str, str],
    *,
    extra_tokens: Sequence[str] = (),
    model_max_length: int | None = None,
    type_ids: bool = False,
) -> str:
    """tokenizer_config.json. `roles` is such as {"pad_token": "[PAD]"}."""
    config: dict[str, Any] = {
        # A model's own class would rebuild the pipeline; this one runs tokenizer.json as it is.
        "tokenizer_class": "PreTrainedTokenizerFast",
        **roles,
        "model_max_length": NO_LENGTH_LIMIT if model_max_length is None else model_max_length,
        "model_input_names": ["input_ids", *["token_type_ids"] * type_ids, "attention_mask"],
        "padding_side": "right",
        "truncation_side": "right",
        "clean_up_tokenization_spaces": False,
    }
    if extra_tokens:
        config["additional_special_tokens"] = list(extra_tokens)
    return msgspec.json.format(msgspec.json.encode(config)).decode() + "\n"


def read_config(folder: StrPath) -> dict[str, Any]:
    """The folder's tokenizer_config.json, or nothing if it has none."""
    path = os.path.join(folder, CONFIG_FILE)
    if not os.path.exists(path):
        return {}
    try:
        return msgspec.json.decode(content.read(path), type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise FormatError(f"{path}: not a JSON object ({error}); repair or remove it") from None


def stated_roles(config: Mapping[str, Any]) -> dict[str, str]:
    roles = {}
    for role in _ROLES:
        value = config.get(role)
        if isinstance(token := value.get("content") if isinstance(value, dict) else value, str):
            roles[role] = token
    return roles


def check_folder(folder: StrPath) -> None:
    """Raises now if `folder` could not be written, so that long work is not done in vain."""
    name = path_name(folder)
    if not name:
        raise FileAccessError("the output folder has an empty name; use . for the current folder")
    nearest = os.path.abspath(name)
    while not os.path.lexists(nearest):
        nearest = os.path.dirname(nearest)
    if not os.path.isdir(nearest):
        raise FileAccessError(f"{name}: cannot make the folder: {nearest} is not a folder")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise FileAccessError(f"{name}: cannot write the folder: no permission for {nearest}")


def write_folder(folder: StrPath, files: Mapping[str, bytes | str]) -> None:
    """Writes all the files or none. Other files in an existing folder are kept."""
    check_folder(folder)
    name = path_name(folder)
    target = os.path.realpath(name)
    exists = os.path.isdir(target)
    parent = target if exists else os.path.dirname(target)
    stage = os.path.join(parent, f".tokmill-{os.urandom(8).hex()}.tmp")
    with naming_errors(name, "write"):
        os.makedirs(stage)
        try:
            for file, data in files.items():
                write_atomic(os.path.join(stage, file), data)
            if exists:
                _move_in(stage, target, list(files))
            else:
                os.rename(stage, target)
        finally:
            shutil.rmtree(stage, ignore_errors=True)


def _move_in(stage: str, target: str, files: list[str]) -> None:
    """Renames the staged files into `target`, and puts the old ones back if that is cut short."""
    old = os.path.join(stage, ".old")
    os.mkdir(old)
    for file in files:
        path = os.path.join(target, file)
        if os.path.isdir(path):
            raise FileAccessError(f"{path}: cannot write the file: a folder has its name")
        if os.path.exists(path):
            shutil.copymode(path, os.path.join(stage, file))
            shutil.copy2(path, os.path.join(old, file), follow_symlinks=False)
    try:
        for file in files:
            os.replace(os.path.join(stage, file), os.path.join(target, file))
    except BaseException:
        for file in files:
            with suppress(OSError):
                if os.path.lexists(os.path.join(old, file)):
                    os.replace(os.path.join(old, file), os.path.join(target, file))
                else:
                    os.unlink(os.path.join(target, file))
        raise
