"""What the first bytes of a file give away, whether it should be a tokenizer or a corpus."""

from __future__ import annotations

import json
import re

GZIP = b"\x1f\x8b"
BZIP2 = rb"BZh[1-9](1AY&SY|\x17rE8P\x90)"
XZ = b"\xfd7zXZ\x00"
PARQUET = b"PAR1\x15"
ARROW_FILE = b"ARROW1\x00\x00"
ARROW = ARROW_FILE + rb"|\xff{4}[\x00-\xff]{3}\x00"

_UNUSABLE = {
    rb"version https://git-lfs\.": "a Git LFS pointer, not the data; run `git lfs pull`",
    rb"(lmgg|fmgg|tjgg)[^\n]{0,3}\0": "a model in GGML, the format before GGUF; convert it again",
    rb"(?s)PK\x03\x04.*(\[Content_Types\]|xl/|opendocument)": (
        "a spreadsheet or an office document; save it as CSV UTF-8 or as text"
    ),
    rb"PK\x03\x04": "a zip archive; unpack it",
    rb"(?s).{257}ustar(\x00|  \x00)": "a tar archive; unpack it",
    rb"\x89PNG\r\n|\xff\xd8\xff": "a picture; leave it out",
    BZIP2: "compressed with bzip2; unpack it",
    XZ: "compressed with xz; unpack it",
    rb"([^\0]\0){4}|(\0[^\0]){4}": "UTF-16 without a byte order mark; save it as UTF-8",
}
WEB_PAGE = "a web page, not the data; download the raw file"


def wide_encoding(head: bytes) -> str | None:
    """The codec of a file whose byte order mark declares UTF-16 or UTF-32."""
    encoding = json.detect_encoding(head)
    return encoding if encoding in ("utf-16", "utf-32") else None


def unusable(head: bytes) -> str | None:
    """What the file is, with the remedy, if it is not text."""
    return next((what for magic, what in _UNUSABLE.items() if re.match(magic, head)), None)


def is_gguf(head: bytes) -> bool:
    """The version that follows the name tells the format from a text about it."""
    return head.startswith(b"GGUF") and (len(head) < 8 or 0 in head[4:8])


def is_web_page(head: bytes) -> bool:
    return re.match(rb"\s*<(!doctype html|html)", head, re.IGNORECASE) is not None
