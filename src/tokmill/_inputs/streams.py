"""A file's content, unpacked, as UTF-8 or as text."""

from __future__ import annotations

import codecs
import io
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any, BinaryIO, TextIO

from tokmill._base import signatures
from tokmill.errors import InputError

CHUNK_BYTES = 1 << 20
HEAD_BYTES = 1 << 12

_COMPRESSIONS = {
    "gzip": signatures.GZIP,
    "bz2": signatures.BZIP2,
    "lzma": signatures.XZ,
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
}
_ZSTD_WINDOW_BITS = 31  # What `zstd --long` can write.


class Tap(io.BufferedIOBase):
    """Reads up to `limit` bytes of a file or pipe, counts them, and shows the first in advance."""

    def __init__(self, file: Any, limit: int | None = None) -> None:
        self._file, self._left = file, limit
        self.position, self.gave_end = 0, False
        self.head = self._ahead = self._fetch(HEAD_BYTES)

    def readable(self) -> bool:
        return True

    def read(self, size: int | None = None) -> bytes:
        if size is None or size < 0:
            return b"".join(self.chunks())
        data, self._ahead = self._ahead[:size], self._ahead[size:]
        data += self._fetch(size - len(data))
        self.position += len(data)
        self.gave_end |= size > 0 and not data
        return data

    read1 = read

    def chunks(self) -> Iterator[bytes]:
        while chunk := self.read(CHUNK_BYTES):
            yield chunk

    def _fetch(self, size: int) -> bytes:
        size = size if self._left is None else min(size, self._left)
        data = self._file.read(size) if size else b""
        if len(data) < size:
            self._left = 0  # On a terminal, another read would wait again.
        elif self._left is not None:
            self._left -= size
        return data


class _Unpacked:
    def __init__(self, stored: Tap, name: str, compression: str) -> None:
        self._stored, self._name, self._compression = stored, name, compression
        if compression == "zstd":
            zstd = import_module(
                f"{'compression' if sys.version_info >= (3, 14) else 'backports'}.zstd"
            )
            window = {zstd.DecompressionParameter.window_log_max: _ZSTD_WINDOW_BITS}
            self._file = zstd.open(stored, options=window)
        else:
            self._file = import_module(compression).open(stored)

    def read(self, size: int) -> bytes:
        try:
            data: bytes = self._file.read(size)
            # bz2 and lzma take a damaged stream that follows a whole one for the end, and then
            # ask for nothing more.
            if len(data) < size and not self._stored.gave_end:
                raise OSError("it goes on after its end")
        except Exception as error:  # Each library has a class of its own.
            if isinstance(error, MemoryError) or getattr(error, "errno", None):
                raise
            damage = "truncated" if isinstance(error, EOFError) else f"damaged ({error})"
            raise InputError(
                f"{self._name}: the {self._compression} data is {damage}; fetch the file again"
            ) from None
        return data


class Stream:
    """With a `limit`, it is a range of plain UTF-8 that starts where `file` stands.

    `is_verbatim` says whether any range of the file's bytes can be read in that way.
    """

    def __init__(self, file: BinaryIO, name: str, limit: int | None = None) -> None:
        self.name, self._encoding = name, None
        self.stored = self.unpacked = Tap(file, limit)
        if limit is None:
            for compression, magic in _COMPRESSIONS.items():
                if re.match(magic, self.stored.head):
                    self.unpacked = Tap(_Unpacked(self.stored, name, compression))
            self._encoding = signatures.wide_encoding(self.unpacked.head)
            if self.unpacked.head.startswith(codecs.BOM_UTF8):
                self.unpacked.read(len(codecs.BOM_UTF8))
        self.head = self.unpacked.head[self.unpacked.position :]
        if self._encoding:
            self.head = self.head.decode(self._encoding, "replace").encode()
        self.is_verbatim = self.stored is self.unpacked and not self._encoding

    def require_text(self) -> None:
        if self.head.startswith(signatures.PARQUET) or re.match(signatures.ARROW, self.head):
            raise InputError(f"{self.name}: the file is a Parquet or Arrow table, not text")
        if what := signatures.unusable(self.head):
            raise InputError(f"{self.name}: the file is {what}")

    @contextmanager
    def text(self, newline: str = "") -> Iterator[TextIO]:
        """What is not valid comes as surrogates, to be reported with the record that holds it."""
        errors = "surrogatepass" if self._encoding else "surrogateescape"
        try:
            yield io.TextIOWrapper(self.unpacked, self._encoding or "utf-8", errors, newline)  # type: ignore[type-var]
        except UnicodeDecodeError as error:
            raise InputError(
                f"{self.name}: the file is not valid {error.encoding.upper()} ({error.reason}); "
                "save it as UTF-8"
            ) from None

    def chunks(self) -> Iterator[bytes]:
        """UTF-8 that is not yet validated, in sizes that depend on the content alone."""
        if not self._encoding:
            yield from self.unpacked.chunks()
            return
        with self.text() as text:
            while chunk := text.read(CHUNK_BYTES):
                yield chunk.encode(errors="surrogatepass")
