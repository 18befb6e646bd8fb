"""Ready-made pipelines, under the names that `tokenizers` gives them."""

from tokmill.implementations.base_tokenizer import BaseTokenizer
from tokmill.implementations.bert_wordpiece import BertWordPieceTokenizer
from tokmill.implementations.byte_level_bpe import ByteLevelBPETokenizer
from tokmill.implementations.char_level_bpe import CharBPETokenizer
from tokmill.implementations.sentencepiece_bpe import SentencePieceBPETokenizer
from tokmill.implementations.sentencepiece_unigram import SentencePieceUnigramTokenizer

__all__ = [
    "BaseTokenizer",
    "BertWordPieceTokenizer",
    "ByteLevelBPETokenizer",
    "CharBPETokenizer",
    "SentencePieceBPETokenizer",
    "SentencePieceUnigramTokenizer",
]
