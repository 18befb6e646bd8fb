"""Reads a corpus a batch at a time, so that a lap's peak memory is mostly the engine's."""

import json
from collections.abc import Iterable, Iterator

BATCH_BYTES = 8_000_000


def utf8_size(text: str) -> int:
    # encode() leaves no UTF-8 copy on the string, so each engine still pays for its own.
    return len(text) if text.isascii() else len(text.encode())


def documents(path: str, megabytes: float | None = None) -> Iterator[str]:
    """Each document once, up to the one that reaches `megabytes`."""
    left = float("inf") if megabytes is None else megabytes * 1e6
    with open(path, "rb") as lines:
        for line in lines:
            text = json.loads(line)["text"]
            yield text
            left -= utf8_size(text)
            if left <= 0:
                return


def batches(texts: Iterable[str], batch_bytes: int = BATCH_BYTES) -> Iterator[list[str]]:
    """Lists of about `batch_bytes`. Each is emptied before the next is read."""
    batch: list[str] = []
    size = 0
    for text in texts:
        batch.append(text)
        size += utf8_size(text)
        if size >= batch_bytes:
            yield batch
            batch.clear()
            size = 0
    if batch:
        yield batch
