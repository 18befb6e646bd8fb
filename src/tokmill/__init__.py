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
    from tokmill import corpus
    from tokmill._recipes.converting import Converted, convert
    from tokmill._recipes.extending import extend
    from tokmill._recipes.pruning import Pruned, prune
    from tokmill._recipes.run import train
    from tokmill.corpus._prepare import prepare
    from tokmill.integrations._accelerate import accelerate
    from tokmill.integrations._patch import patch_transformers, unpatch_transformers

__version__ = "0.1.0"

__all__ = [
    "AddedToken",
    "ArgumentTypeError",
    "BertWordPieceTokenizer",
    "ByteLevelBPETokenizer",
    "CharBPETokenizer",
    "Chunk",
    "ConfigError",
    "Converted",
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
    "accelerate",
    "convert",
    "corpus",
    "decoders",
    "errors",
    "extend",
    "implementations",
    "load",
    "models",
    "normalizers",
    "patch_transformers",
    "pre_tokenizers",
    "prepare",
    "processors",
    "prune",
    "set_threads",
    "train",
    "trainers",
    "unpatch_transformers",
]

# Public names whose modules are too slow to import before they are used.
_LAZY = {
    "Converted": "tokmill._recipes.converting",
    "Pruned": "tokmill._recipes.pruning",
    "accelerate": "tokmill.integrations._accelerate",
    "convert": "tokmill._recipes.converting",
    "extend": "tokmill._recipes.extending",
    "patch_transformers": "tokmill.integrations._patch",
    "prepare": "tokmill.corpus._prepare",
    "prune": "tokmill._recipes.pruning",
    "train": "tokmill._recipes.run",
    "unpatch_transformers": "tokmill.integrations._patch",
}

if not _typing.TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name == "corpus":
            return _importlib.import_module("tokmill.corpus")
        if name not in _LAZY:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(_importlib.import_module(_LAZY[name]), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


_threads.apply_environment()
