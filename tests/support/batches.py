"""Inputs for transformers tokenizers, and comparison of what they return."""

from support.compare import assert_same_encoding

TEXTS = [
    "Hello, world! It's 2024 and the tokenizer isn't slow.",
    "",
    "  naïve café\u00a0ﬁ 東京タワー 🙂👍🏽\n\tend ",
    "a <mask> b [MASK] c </s><|endoftext|> <extra_id_0><|im_end|>",
    "def f(x):\n    return x ** 1234567  # " + "long comment " * 8,
    "x",
]
PAIRS = [f"second text {text[:30]} of a pair" for text in reversed(TEXTS)]


def assert_same_batch(ours, stock, context=""):
    assert type(ours) is type(stock)
    assert list(ours) == list(stock), context
    for key in stock:
        assert _described(ours[key]) == _described(stock[key]), (key, context)
    assert ours.n_sequences == stock.n_sequences
    for mine, expected in zip(ours.encodings, stock.encodings, strict=True):
        assert_same_encoding(mine, expected, context)


def _described(value):
    if isinstance(value, list):
        return value
    rows = [row.tolist() if hasattr(row, "tolist") else row for row in value]
    return type(value), value.dtype, value.shape, rows
