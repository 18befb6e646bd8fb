"""Load, run, train and save tokenizer.json tokenizers."""

from tokmill.errors import TokenizerError

__all__ = ["TokenizerError"]
