"""SentencePiece's pipeline for Unigram."""

from __future__ import annotations

from collections.abc import Sequence

from tokmill import models, normalizers
from tokmill._regex import Regex
from tokmill.implementations._assembly import (
    use_metaspace,
)
from tokmill.implementations.base_tokenizer import BaseTokenizer
from tokmill.tokenizer import Tokenizer

__all__ = ["SentencePieceUnigramTokenizer"]


class SentencePieceUnigramTokenizer(BaseTokenizer):
    """Unigram over cleaned NFKC text whose spaces are spelled as `replacement`."""

    def __init__(
        self,
        vocab: Sequence[tuple[str, float]] | None = None,
        replacement: str = "▁",
        add_prefix_space: bool = True,
    ) -> None:
        tokenizer = Tokenizer(models.Unigram(vocab))
        collapse_spaces = normalizers.Replace(Regex(" {2,}"), " ")
        tokenizer.normalizer = normalizers.Sequence(
            [normalizers.Nmt(), normalizers.NFKC(), collapse_spaces]
        )
        use_metaspace(tokenizer, replacement, add_prefix_space)
        parameters = {
            "model": "SentencePieceUnigram",
            "replacement": replacement,
            "add_prefix_space": add_prefix_space,
        }
        super().__init__(tokenizer, parameters)
