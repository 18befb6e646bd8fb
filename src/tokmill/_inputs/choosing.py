"""Chooses which of the files in a folder or a glob are the corpus."""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Iterable

from tokmill._base import platform
from tokmill._inputs.records import ReadOptions
from tokmill._inputs.sources import InputFile
from tokmill.errors import ConfigError

# These match a path below the input's folder, with `/` between its parts.
_PAPERS = re.compile(
    r"(^|/)(readme|licen[cs]e|copying|notice|citation|changelog)([-_]\w+)?(\.(md|txt|rst|cff))?$"
    r"|(^|/)(_|(dataset_infos?|dataset_dict)\.json$|cache-\w+\.arrow$)"
    r"|^[^/]*\.(py|sh|ipynb|ya?ml|svg|pdf|md5|sha256)$",
    re.IGNORECASE,
)
_PICTURE = re.compile(r"\.(png|jpe?g|gif|webp)$", re.IGNORECASE)
_PART = re.compile(r"(^|/)part-[\w-]+$")
_SPLIT = re.compile(
    r"(?:^|[/_. -])(?:(train)(?:ing)?|(val)(?:id|idation)?|(test)(?:ing)?|(dev)|(eval))[/_.\d -]",
    re.IGNORECASE,
)
HELD_OUT = "not the train split"


def is_excluded(input_file: InputFile, below: str, pattern: str) -> bool:
    """A pattern matches a file or a folder, by its name or by its path."""
    pattern = platform.slashed(pattern).rstrip("/").removeprefix("./").removeprefix("**/")
    path = platform.slashed(input_file.path)
    return fnmatch.fnmatchcase(f"/{below}/", f"*/{pattern}/*") or (
        "/" in pattern and fnmatch.fnmatchcase(f"/{path}/", f"*/{pattern}/*")
    )


def left_out(
    files: dict[str, InputFile], options: ReadOptions, folder: str | None
) -> dict[str, str]:
    """Why each file that is not data is left out. The keys are paths below the input's folder.

    `folder` names the input, unless it is a glob: that asks for whichever splits it matches.
    """
    pictures = {below for below in files if _PICTURE.search(below)}
    if len(pictures) == len(files):
        return {}  # Reading the first says what is wrong.
    papers = pictures | {each for each in files if _PAPERS.search(each) or _is_state(each, files)}
    rest = {below: file for below, file in files.items() if below not in papers}
    data = {below: file for below, file in rest.items() if file.named_format or _PART.search(below)}
    # The option says that all are data, and so do names such as `wiki.train.raw` on every file.
    named = {_split_of(below.rpartition("/")[2]) for below in rest}
    if options.format or ("train" in named and None not in named and len(named) > 1):
        data = rest
    # In a folder of source code or of notes, a README and `__init__.py` are documents too.
    if options.format == "text" or 2 * _size(data.values()) <= _size(rest.values()):
        return dict.fromkeys(pictures, "not data")
    reasons = {below: "not data" for below in files if below in papers}
    splits = {below: split for below in data if (split := _split_of(below))}
    names = sorted(set(splits.values()))
    if folder is not None and "train" in names:
        reasons |= {below: HELD_OUT for below, split in splits.items() if split != "train"}
    elif folder is not None and names[1:] and len(splits) == len(data):
        raise ConfigError(
            f"{folder}: the folder holds the splits {' and '.join(names)}; "
            "name the files to read with a glob, or exclude the others"
        )
    return reasons


def _split_of(below: str) -> str | None:
    """A folder that is called just `train` or `test` decides, and else the innermost name."""
    *folders, name = below.split("/")
    folders = [f"{folder}/" for folder in folders]
    found = [*map(_SPLIT.fullmatch, folders), *map(_SPLIT.search, [name, *reversed(folders)])]
    return next((each[each.lastindex or 0].lower() for each in found if each), None)


def _is_state(below: str, files: dict[str, InputFile]) -> bool:
    """`save_to_disk` writes this file, but its name is too common to go by alone."""
    return (
        below.endswith("state.json") and below.replace("state.json", "dataset_info.json") in files
    )


def _size(files: Iterable[InputFile]) -> int:
    return sum(file.size or 0 for file in files)
