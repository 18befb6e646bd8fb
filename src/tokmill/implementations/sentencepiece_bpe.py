"""SentencePiece's pipeline for BPE."""

from __future__ import annotations

from typing import Any

from tokmill import models, normalizers
from tokmill._added_tokens import AddedToken
from tokmill._files import StrPath
from tokmill.implementations._assembly import (
    Merges,
    Vocab,
    mark_special,
    use_metaspace,
)
from tokmill.implementations.base_tokenizer import BaseTokenizer
from tokmill.tokenizer import Tokenizer

__all__ = ["SentencePieceBPETokenizer"]


class SentencePieceBPETokenizer(BaseTokenizer):
    """BPE over NFKC text whose spaces are spelled as `replacement`."""

    def __init__(
        self,
        vocab: Vocab | None = None,
        merges: Merges | None = None,
        unk_token: str | AddedToken = "<unk>",
        replacement: str = "▁",
        add_prefix_space: bool = True,
        dropout: float | None = None,
        fuse_unk: bool | None = False,
    ) -> None:
        tokenizer = Tokenizer(
            models.BPE(vocab, merges, dropout=dropout, unk_token=str(unk_token), fuse_unk=fuse_unk)
        )
        mark_special(tokenizer, unk_token)
        tokenizer.normalizer = normalizers.NFKC()
        use_metaspace(tokenizer, replacement, add_prefix_space)
        parameters = {
            "model": "SentencePieceBPE",
            "unk_token": unk_token,
            "replacement": replacement,
            "add_prefix_space": add_prefix_space,
            "dropout": dropout,
        }
        super().__init__(tokenizer, parameters)

    @staticmethod
    def from_file(
        vocab_filename: StrPath, merges_filename: StrPath, **kwargs: Any
    ) -> SentencePieceBPETokenizer:
        return SentencePieceBPETokenizer(vocab_filename, merges_filename, **kwargs)
