"""Random Oniguruma patterns over a small alphabet, and what the reference finds with them."""

from tokenizers import Regex, normalizers

ALPHABET = "ab1 \n"

_CHARACTERS = [*"aaabb1 .", r"\n", r"\s", r"\S", r"\d", r"\w", r"\W", "[ab]", "[^a]", r"[^\s1]"]
_ANCHORS = ["^", "$", r"\b", r"\B", r"\A", r"\z", r"\Z"]
_GROUPS = ["(?:", "(?:", "(", "(?>", "(?m:"]
_QUANTIFIERS = ["?", "*", "+", "+", "??", "*?", "+?", "?+", "*+", "++"]
_INTERVALS = ["{2}", "{1,3}", "{,2}", "{2,}", "{1,2}?", "{1,2}+", "{2}?"]


def random_pattern(rng, depth=2):
    """A valid pattern. About one in ten is beyond the parser."""
    branches = rng.choice([1, 1, 2, 3])
    lengths = rng.choices([0, 1, 2, 3], [1, 12, 12, 5], k=branches)
    return "|".join("".join(_item(rng, depth) for _ in range(length)) for length in lengths)


def random_text(rng, alphabet=ALPHABET):
    return "".join(rng.choices(alphabet, k=rng.randint(1, 10)))


def reference_marks(pattern):
    """A function that shows the reference's matches in a text, as `marked` does."""
    return normalizers.Replace(Regex(pattern), "¦").normalize_str


def marked(text, spans):
    """marked("abc", [(1, 2), (3, 3)]) == "a¦c¦" """
    edges = [0, *(edge for span in spans for edge in span), len(text)]
    return "¦".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


def _item(rng, depth):
    roll = rng.random()
    if roll < 0.08:
        return rng.choice(_ANCHORS)
    if roll < 0.14:
        options = "|".join(rng.choices(_CHARACTERS, k=rng.randint(1, 2)))
        return f"(?<{rng.choice('=!')}{options})"
    if depth and roll < 0.24:
        return f"(?{rng.choice('=!')}{random_pattern(rng, depth - 1)})"
    if depth and roll < 0.4:
        body = random_pattern(rng, depth - 1)
        if rng.random() < 0.5:
            return f"{rng.choice(_GROUPS)}{body})"
        # Oniguruma refuses to repeat a bare anchor, but accepts a capture of one.
        return f"({body}){_quantifier(rng)}"
    return rng.choice(_CHARACTERS) + (_quantifier(rng) if rng.random() < 0.45 else "")


def _quantifier(rng):
    return rng.choice(_QUANTIFIERS if rng.random() < 0.75 else _INTERVALS)
