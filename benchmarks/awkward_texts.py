"""Texts that make tokenizers quadratic, by name. Each function takes a length in characters."""

import random
import string
from collections.abc import Callable


def _repeated(unit: str) -> Callable[[int], str]:
    return lambda size: (unit * (size // len(unit) + 1))[:size]


def _drawn(alphabet: str) -> Callable[[int], str]:
    return lambda size: "".join(random.Random(size).choices(alphabet, k=size))


TEXTS = {
    "letter": _repeated("a"),
    "spaces": _repeated(" "),
    "newlines": _repeated("\n"),
    "digits": _drawn(string.digits),
    "protein": _drawn("ACDEFGHIKLMNPQRSTVWY"),
    "base64": _drawn(string.ascii_letters + string.digits + "+/"),
    "chinese": _drawn("".join(map(chr, range(0x4E00, 0x5A00)))),
    "marks": _drawn("".join(map(chr, range(0x300, 0x340)))),
    "special": _repeated("<|endoftext|></s>[SEP]<|eot_id|><mask>"),
}
