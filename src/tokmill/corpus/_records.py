"""What every reader takes and gives."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, NoReturn

from tokmill._kernel import Texts
from tokmill.errors import ArgumentTypeError, ConfigError, InputError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Format = Literal["text", "jsonl", "parquet"]
# A "raw-line" is a line as it stands: it keeps its line end, and may be blank.
Documents = Literal["file", "line", "raw-line"]

_LISTED_FIELDS = 20


@dataclass(frozen=True)
class ReadOptions:
    """`field` is for JSON Lines and Parquet; `documents` and `separator` are for text."""

    field: str = "text"
    documents: Documents | None = None
    separator: str | None = None
    format: Format | None = None

    def __post_init__(self) -> None:
        separator = "" if self.separator is None else self.separator
        for name, text in (("field", self.field), ("separator", separator)):
            if not isinstance(text, str):
                raise ArgumentTypeError(f"{name} must be a str, not {type(text).__name__}")
            if any("\ud800" <= character <= "\udfff" for character in text):
                raise ConfigError(f"{name} {text!r} is not valid Unicode")
        if self.documents not in (None, "file", "line", "raw-line"):
            raise ConfigError(
                f"documents must be 'file', 'line' or 'raw-line', not {self.documents!r}"
            )
        if self.format not in (None, "text", "jsonl", "parquet"):
            raise ConfigError(f"format must be 'text', 'jsonl' or 'parquet', not {self.format!r}")
        if self.separator == "":
            raise ConfigError("separator cannot be empty")
        if self.separator and self.documents:
            raise ConfigError("give documents or separator, not both")

    @property
    def text_separator(self) -> bytes:
        """What ends a document in a text file. Empty if the whole file is one."""
        if self.separator:
            return self.separator.replace("\r\n", "\n").encode()
        return b"" if self.documents in (None, "file") else b"\n"


class Batch(NamedTuple):
    """Document i is data[starts[i]:ends[i]], which is valid UTF-8."""

    data: Any
    starts: NDArray[np.int64]
    ends: NDArray[np.int64]

    def texts(self) -> Texts:
        return Texts.from_utf8(self.data, self.starts, self.ends)


class BadRecord(NamedTuple):
    """`line` counts from 1, and is a row in Parquet. `reason` completes "line 7 ..."."""

    file: str
    line: int
    reason: str
    raw: bytes
    counted_in: Literal["line", "row"] = "line"

    def __str__(self) -> str:
        return f"{self.file}: {self.counted_in} {self.line} {self.reason}"


OnBad = Callable[[BadRecord], None]


def refuse(record: BadRecord) -> NoReturn:
    raise InputError(str(record))


def missing_field(field: str, fields: Iterable[str]) -> str:
    names = [repr(name[:60]) for name in fields]
    if not names:
        return f"has no field {field!r}, nor any other"
    listed = ", ".join(names[:_LISTED_FIELDS]) + (", ..." if names[_LISTED_FIELDS:] else "")
    return f"has no field {field!r}; set the field option to one of {listed}"
