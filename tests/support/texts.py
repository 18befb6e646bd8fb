"""Seeded random text, rich in what tokenizers get wrong."""

import random

_WORDS = (
    *("the", "The", "NEW", "york", "tokenizers", "unshrinkable", "don't", "I'LL", "we've", "x"),
    *("señor", "việc", "İstanbul", "ΟΔΟΣ", "Straße", "привет", "مرحبا", "नमस्ते", "ภาษาไทย"),
    *(
        "中文",
        "日本語の",
        "カタカナ",
        "ｶﾞ",
        "한국어",
        "\u1112\u1161\u11ab",
        "ﬁ",
        "²",
        "½",
        "Ａ",
        "ſ",
    ),
    *("1", "12", "1234", "1234567", "3.14", "٣٤", "e\u0301", "a\u0302\u0301", "\u0301", "▁", "Ġ"),
    *("😀", "👩\u200d👩\u200d👧", "🇫🇷", "\ufffd", "\0", "\x1c", "\x7f", "\xad", "\u200b", "\ufeff"),
    *(".", ",", "!?", "...", "-------", "'", "'s", '"', "(", ")", "/", "_", "##", "<", ">", "。"),
)
_GAPS = ("", "", "", " ", " ", " ", " ", "  ", "    ", "\n", "\n\n", "\r\n", "\t", " \n", "\xa0")
_BLOCKS = ((0x20, 0x7F), (0, 0x250), (0x250, 0x3400), (0x3400, 0xD800), (0xE000, 0x20000))


def random_character(rng):
    return chr(rng.randrange(*rng.choice((*_BLOCKS, (0x20000, 0x110000)))))


def random_text(rng, added=(), max_parts=20):
    """Words, odd characters and `added` tokens (whole, cut short or in upper case)."""
    parts = [rng.choice(_GAPS)]
    for _ in range(rng.randint(0, max_parts)):
        draw = rng.random()
        if added and draw < 0.15:
            token = rng.choice(added)
            parts.append(rng.choice((token, token, token, token[:-1], token.upper())))
        elif draw < 0.4:
            parts.extend(random_character(rng) for _ in range(rng.randint(1, 3)))
        else:
            parts.append(rng.choice(_WORDS))
        parts.append(rng.choice(_GAPS))
    return "".join(parts)


def random_texts(seed, count, added=(), max_parts=20):
    rng = random.Random(seed)
    return [random_text(rng, added, max_parts) for _ in range(count)]


def added_contents(tokenizer):
    """The added tokens of one of our tokenizers, or of the reference's."""
    return [token.content for token in tokenizer.get_added_tokens_decoder().values()]
