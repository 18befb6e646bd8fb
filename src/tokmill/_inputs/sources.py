"""Turns paths, folders, globs and URLs into a list of files."""

from __future__ import annotations

import glob
import os
import re
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Any, BinaryIO, Literal

from tokmill._base import platform
from tokmill._base.extras import import_extra
from tokmill._base.files import StrPath, naming_errors, path_name
from tokmill._base.pickles import pickled_by_fields
from tokmill._base.urls import is_url, public_name, without_secrets
from tokmill._inputs.records import InputFormat
from tokmill.errors import (
    ConfigError,
    FileAccessError,
    InputError,
    MissingExtraError,
    MissingFileError,
    TokenizerError,
)

STANDARD_INPUT = "-"
# A path, or an iterable of paths, documents or records. A dataset is such an iterable.
Paths = StrPath | Iterable[Any]

_FORMATS: dict[str, InputFormat] = {
    **dict.fromkeys((".jsonl", ".ndjson", ".jsonlines", ".json"), "jsonl"),
    **dict.fromkeys((".csv", ".tsv"), "csv"),
    ".parquet": "parquet",
    **dict.fromkeys((".arrow", ".feather"), "arrow"),
    ".txt": "text",
}
_COMPRESSED = (".gz", ".gzip", ".zst", ".zstd", ".bz2", ".xz")
_WILDCARD = re.compile(r"[*?\[]")


@pickled_by_fields
@dataclass(frozen=True)
class InputFile:
    """A file. A pipe has no size, and some file systems keep no times.

    `fields` are set where its input has fields of its own.
    """

    path: str
    size: int | None = None
    modified_ns: int | None = None
    fields: tuple[str, ...] | None = None

    @property
    def name(self) -> str:
        """For messages and reports: a URL's secrets are left out."""
        if self.path == STANDARD_INPUT:
            return "standard input"
        return path_name(public_name(self.path))

    @property
    def is_on_web(self) -> bool:
        return self.path.lower().startswith(("http://", "https://"))

    @property
    def suffix(self) -> str:
        """In lower case, and without that of a compression."""
        path = re.split(r"[?#]|::", self.path)[0] if is_url(self.path) else self.path
        stem, suffix = os.path.splitext(path.lower())
        return os.path.splitext(stem)[1] if suffix in _COMPRESSED else suffix

    @property
    def named_format(self) -> InputFormat | None:
        return _FORMATS.get(self.suffix)

    @property
    def may_stall(self) -> bool:
        return self.size is None or is_url(self.path)

    def public(self) -> InputFile:
        """As a manifest records it. A URL may no longer open."""
        return InputFile(public_name(self.path), self.size, self.modified_ns, self.fields)

    def check_unchanged(self, file: BinaryIO) -> None:
        """Raises unless `file`, which `open` gave, still has the size and time that were found."""
        if self.size is None:
            return
        if is_url(self.path):
            file_system, path = _file_system(self.path)
            file_system.invalidate_cache(path)
            now = _remote_file(self.path, file_system, path, file_system.info(path))
        else:
            status = os.fstat(file.fileno())
            now = InputFile(self.path, status.st_size, status.st_mtime_ns)
        if (now.size, now.modified_ns) != (self.size, self.modified_ns):
            raise InputError(
                f"{self.name} has changed in size or time while the job ran; "
                "put it back as it was, or start again into a new folder"
            )

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        with _naming_failures(self.path), self._open() as file:
            yield file

    def _open(self) -> Any:
        if self.path == STANDARD_INPUT:
            if sys.stdin is None:
                raise FileAccessError("standard input is closed; name a file instead")
            return nullcontext(sys.stdin.buffer)
        if is_url(self.path):
            file_system, path = _file_system(self.path)
            return file_system.open(path, "rb")
        return open(self.path, "rb")


@contextmanager
def _naming_failures(path: str) -> Iterator[None]:
    """The libraries behind a URL raise errors of many classes, and quote the URL in them."""
    name = InputFile(path).name
    try:
        with naming_errors(path if is_url(path) else name, "read"):
            yield
    except Exception as error:
        if not is_url(path) or isinstance(error, MemoryError):
            raise
        message = without_secrets(str(error), path)
        if not isinstance(error, TokenizerError):
            raise FileAccessError(f"{name}: cannot read the file: {message}") from None
        error.args = (message,)
        raise error from None


def anchored(input_file: InputFile) -> InputFile:
    """The same file, under a name that does not depend on the working directory."""
    if input_file.size is None or is_url(input_file.path):
        return input_file
    folder, name = os.path.split(input_file.path)
    # After a symbolic link, `..` is not what dropping the component before it gives.
    resolve = os.path.realpath if os.pardir in folder.split(os.sep) else os.path.abspath
    return replace(input_file, path=os.path.join(resolve(folder), name))


def for_workers(input_file: InputFile) -> InputFile:
    if input_file.size is None and not is_url(input_file.path):
        raise ConfigError(
            f"{input_file.name}: workers cannot share a pipe or a Python object; save it to a file"
        )
    return anchored(input_file)


def expand(name: str) -> tuple[dict[str, InputFile], Literal["file", "folder", "glob"]]:
    """What an input is, and its files in sorted order, by their paths below its folder."""
    with _naming_failures(name):
        files = list(_expand_url(name) if is_url(name) else _expand_path(name))
        if not files:
            raise MissingFileError(f"{name}: no files found; hidden ones are left out")
        if files[0].path == name:
            return {os.path.basename(name): files[0]}, "file"
        root = _file_system(name)[1] if is_url(name) else name
        paths = [_file_system(file.path)[1] if is_url(name) else file.path for file in files]
    root, paths = platform.slashed(root), list(map(platform.slashed, paths))
    is_glob = not paths[0].startswith(root.rstrip("/") + "/") and bool(root)
    root = os.path.dirname(_WILDCARD.split(root)[0]) if is_glob else root
    below = (path.removeprefix(root).lstrip("/") for path in paths)
    return dict(zip(below, files, strict=True)), "glob" if is_glob else "folder"


def find_sources(paths: Iterable[StrPath]) -> list[InputFile]:
    """Every file that these paths, folders, globs and URLs stand for, be it data or not."""
    return [file for path in paths for file in expand(path_name(path))[0].values()]


def _expand_path(name: str) -> Iterator[InputFile]:
    if name == STANDARD_INPUT:
        yield InputFile(name)
    elif os.path.lexists(name) or not _WILDCARD.search(name):
        yield from _walk(name, ())
    else:
        # `folder/**` matches both folders and the files in them.
        paths = sorted(
            glob.glob(name, recursive=True), key=lambda path: platform.slashed(path).split("/")
        )
        yield from dict.fromkeys(file for path in paths for file in _walk(path, ()))


def _walk(path: str, parents: tuple[os.stat_result, ...]) -> Iterator[InputFile]:
    with naming_errors(path, "read"):
        status = os.stat(path)
        if stat.S_ISREG(status.st_mode):
            yield InputFile(path, status.st_size, status.st_mtime_ns)
        elif not stat.S_ISDIR(status.st_mode):
            if not parents:  # A pipe counts only when it is asked for by name.
                yield InputFile(path)
        elif not any(os.path.samestat(status, parent) for parent in parents):
            for name in sorted(os.listdir(path)):
                if not name.startswith("."):
                    yield from _walk(os.path.join(path, name), (*parents, status))


def _file_system(url: str) -> tuple[Any, str]:
    fsspec = import_extra("fsspec", f"{url}: reading a URL")
    try:
        file_system, path = fsspec.core.url_to_fs(url)
    except ImportError as error:
        raise MissingExtraError(f"{url}: {error}") from error
    except ValueError as error:
        raise ConfigError(f"{url}: {error}") from None
    return file_system, path


def _expand_url(url: str) -> Iterator[InputFile]:
    file_system, root = _file_system(url)
    if file_system.isfile(root):
        yield _remote_file(url, file_system, root, file_system.info(root))
        return
    fixed, *wild = _WILDCARD.split(root, maxsplit=1)
    files: dict[str, Any] = {}
    matches = file_system.glob(root, detail=True) if wild else {root: {"type": "directory"}}
    for path, details in matches.items():
        is_folder = details["type"] == "directory"
        files |= file_system.find(path, detail=True) if is_folder else {path: details}
    visible_from = max(fixed.rfind("/"), 0) if wild else len(root.rstrip("/"))
    # In `zip://*.txt::s3://bucket/a.zip`, the files keep the links after the first.
    chain = "".join(url[url.index("://") :].partition("::")[1:])
    for path in sorted(files, key=lambda path: path.split("/")):
        if "/." not in path[visible_from:]:
            address = file_system.unstrip_protocol(path) + chain
            yield _remote_file(address, file_system, path, files[path])


def _remote_file(url: str, file_system: Any, path: str, details: dict[str, Any]) -> InputFile:
    try:
        modified_ns = round(file_system.modified(path).timestamp() * 1e6) * 1000
    except NotImplementedError:
        modified_ns = None
    return InputFile(url, details.get("size"), modified_ns)
