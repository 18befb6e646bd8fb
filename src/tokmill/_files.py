"""Reading with errors that name the file, and writing that never leaves half a file."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from tokmill.errors import ArgumentTypeError, FileAccessError, FormatError, MissingFileError

StrPath = str | os.PathLike[str]

MAX_FILE_BYTES = 1 << 29


def path_name(path: StrPath) -> str:
    try:
        name = os.fsdecode(path)
    except TypeError:
        raise ArgumentTypeError(f"expected a path, got {type(path).__name__}") from None
    if "\0" in name:
        raise FileAccessError(f"{name!r}: a path cannot hold a NUL character")
    return name


@contextmanager
def naming_errors(name: str, verb: str) -> Iterator[None]:
    """Turns an OSError into our own, which names the file."""
    try:
        yield
    except FileAccessError:
        raise
    except OSError as error:
        kind = MissingFileError if isinstance(error, FileNotFoundError) else FileAccessError
        named = kind(f"{name}: cannot {verb} the file: {error.strerror or error}")
        named.errno = error.errno
        raise named from None


def read_bytes(path: StrPath, *, any_size: bool = False) -> bytes:
    """A whole file. Unless `any_size` is set, one too large for a tokenizer is refused."""
    name = path_name(path)
    with naming_errors(name, "read"), open(name, "rb") as file:
        if any_size:
            return file.read()
        # A pipe or a device has no size to ask for.
        pieces: list[bytes] = []
        size, stated = 0, os.fstat(file.fileno()).st_size
        while max(size, stated) <= MAX_FILE_BYTES:
            if not (piece := file.read(max(stated - size, 1 << 16))):
                return b"".join(pieces)
            pieces.append(piece)
            size += len(piece)
    raise FormatError(
        f"{name}: the file has more than {MAX_FILE_BYTES:,} bytes, which is the limit for a "
        "tokenizer; check that this is the right file"
    )


def decode_utf8(data: bytes, source: str) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise FormatError(
            f"{source}: line {line} is not valid UTF-8 (byte {error.start}); save it as UTF-8"
        ) from None


def read_text(path: StrPath) -> str:
    return decode_utf8(read_bytes(path), path_name(path))


@contextmanager
def open_atomic(path: StrPath) -> Iterator[BinaryIO]:
    """A file that takes the place of `path`, with its permissions, once the block succeeds."""
    name = path_name(path)
    with naming_errors(name, "write"):
        mode = os.stat(name).st_mode if os.path.exists(name) else None
        if mode is not None and not stat.S_ISREG(mode):
            # A pipe or a device must be written to, not replaced.
            with open(name, "wb") as file:
                yield file
            return
        target = os.path.realpath(name)
        temporary = os.path.join(os.path.dirname(target), f".tokmill-{os.urandom(8).hex()}.tmp")
        try:
            with open(temporary, "xb") as file:
                if mode is not None:
                    os.chmod(temporary, stat.S_IMODE(mode))
                yield file
                file.flush()
                os.fsync(file.fileno())
            os.replace(temporary, target)
        except BaseException:
            with suppress(OSError):
                os.unlink(temporary)
            raise


def write_atomic(path: StrPath, data: bytes | str) -> None:
    with open_atomic(path) as file:
        file.write(data.encode() if isinstance(data, str) else data)
