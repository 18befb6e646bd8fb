"""Load, run, train and save tokenizer.json tokenizers."""

import importlib as _importlib
import typing as _typing

from tokmill import (
    _threads,
    decoders,
    errors,
    implementations,
    models,
    normalizers,
    pre_tokenizers,
    processors,
    trainers,
)
from tokmill._added_tokens import AddedToken
from tokmill._normalized_string import NormalizedString
from tokmill._pre_tokenized_string import PreTokenizedString
from tokmill._regex import Regex
from tokmill._threads import set_threads
from tokmill._token import Token
from tokmill._types import (
    EncodeInput,
    InputSequence,
    OffsetReferential,
    Offsets,
    OffsetType,
    PreTokenizedEncodeInput,
    PreTokenizedInputSequence,
    SplitDelimiterBehavior,
    TextEncodeInput,
    TextInputSequence,
)
from tokmill.encoding import Encoding
from tokmill.errors import (
    ArgumentTypeError,
    ConfigError,
    FileAccessError,
    FormatError,
    IdRangeError,
    InputError,
    MissingExtraError,
    MissingFileError,
    TokenizerError,
)
from tokmill.implementations import (
    BertWordPieceTokenizer,
    ByteLevelBPETokenizer,
    CharBPETokenizer,
    SentencePieceBPETokenizer,
    SentencePieceUnigramTokenizer,
)
from tokmill.tokenizer import Chunk, FlatIds, Tokenizer, load
from tokmill.training._counts import WordCounts

if _typing.TYPE_CHECKING:
    from tokmill._recipes.extending import extend
    from tokmill._recipes.pruning import Pruned, prune
    from tokmill._recipes.run import train

__version__ = "0.1.0"

__all__ = [
    "AddedToken",
    "ArgumentTypeError",
    "BertWordPieceTokenizer",
    "ByteLevelBPETokenizer",
    "CharBPETokenizer",
    "Chunk",
    "ConfigError",
    "EncodeInput",
    "Encoding",
    "FileAccessError",
    "FlatIds",
    "FormatError",
    "IdRangeError",
    "InputError",
    "InputSequence",
    "MissingExtraError",
    "MissingFileError",
    "NormalizedString",
    "OffsetReferential",
    "OffsetType",
    "Offsets",
    "PreTokenizedEncodeInput",
    "PreTokenizedInputSequence",
    "PreTokenizedString",
    "Pruned",
    "Regex",
    "SentencePieceBPETokenizer",
    "SentencePieceUnigramTokenizer",
    "SplitDelimiterBehavior",
    "TextEncodeInput",
    "TextInputSequence",
    "Token",
    "Tokenizer",
    "TokenizerError",
    "WordCounts",
    "__version__",
    "decoders",
    "errors",
    "extend",
    "implementations",
    "load",
    "models",
    "normalizers",
    "pre_tokenizers",
    "processors",
    "prune",
    "set_threads",
    "train",
    "trainers",
]

# Public names whose modules are too slow to import before they are used.
_LAZY = {
    "Pruned": "tokmill._recipes.pruning",
    "extend": "tokmill._recipes.extending",
    "prune": "tokmill._recipes.pruning",
    "train": "tokmill._recipes.run",
}

if not _typing.TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(_importlib.import_module(_LAZY[name]), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *_LAZY})


_threads.apply_environment()
