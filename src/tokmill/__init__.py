"""Load, run, train and save tokenizer.json tokenizers."""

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
    "implementations",
    "load",
    "models",
    "normalizers",
    "pre_tokenizers",
    "processors",
    "set_threads",
    "trainers",
]

_threads.apply_environment()
