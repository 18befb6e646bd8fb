"""Making tokenizers."""
