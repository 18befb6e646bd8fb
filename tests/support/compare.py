"""Comparison of our encodings with the reference's."""

FIELDS = (
    "ids",
    "type_ids",
    "attention_mask",
    "special_tokens_mask",
    "n_sequences",
    "tokens",
    "offsets",
    "word_ids",
    "sequence_ids",
)


def assert_same_encoding(ours, theirs, context=""):
    """Checks every field, and those of the overflow windows at every depth."""
    assert len(ours) == len(theirs), f"length: {ours.ids} != {theirs.ids} {context!r:.300}"
    for field in FIELDS:
        mine, expected = getattr(ours, field), getattr(theirs, field)
        assert mine == expected, f"{field}: {_difference(mine, expected)} {context!r:.300}"
    mine, expected = ours.overflowing, theirs.overflowing
    assert len(mine) == len(expected), f"{len(mine)} != {len(expected)} windows {context!r:.300}"
    for window, expected_window in zip(mine, expected, strict=True):
        assert_same_encoding(window, expected_window, context)


def assert_same_encodings(ours, theirs, inputs):
    for mine, expected, item in zip(ours, theirs, inputs, strict=True):
        assert_same_encoding(mine, expected, item)


def _difference(mine, expected):
    if not isinstance(mine, list):
        return f"{mine} != {expected}"
    at = next((i for i, (a, b) in enumerate(zip(mine, expected, strict=False)) if a != b), 0)
    near = slice(max(at - 2, 0), at + 4)
    return f"at {at}, {mine[near]} != {expected[near]}"
