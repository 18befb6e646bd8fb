"""Files and standard input as text, exactly as they are: line ends are not translated."""

from __future__ import annotations

import codecs
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from typing import BinaryIO

from tokmill._files import naming_errors, path_name
from tokmill.errors import InputError

STANDARD_INPUT = "-"
CHUNK_BYTES = 1 << 22


def display_name(path: str) -> str:
    return "standard input" if path == STANDARD_INPUT else path_name(path)


def read_chunks(path: str) -> Iterator[str]:
    name = display_name(path)
    with (
        naming_errors(name, "read"),
        nullcontext(sys.stdin.buffer) if path == STANDARD_INPUT else open(path, "rb") as file,
    ):
        yield from _decode(file, name)


def read_text(path: str) -> str:
    return "".join(read_chunks(path))


def _decode(file: BinaryIO, name: str) -> Iterator[str]:
    unfinished, offset, line = b"", 0, 1
    while True:
        chunk = file.read(CHUNK_BYTES)
        is_last = len(chunk) < CHUNK_BYTES  # On a terminal, another read would wait again.
        data = unfinished + chunk
        try:
            text, used = codecs.utf_8_decode(data, "strict", is_last)
        except UnicodeDecodeError as error:
            line += data.count(b"\n", 0, error.start)
            raise InputError(
                f"{name}: line {line} is not valid UTF-8 (byte {offset + error.start}); "
                "convert the text to UTF-8"
            ) from None
        yield text
        if is_last:
            return
        unfinished, offset, line = data[used:], offset + used, line + data.count(b"\n")
