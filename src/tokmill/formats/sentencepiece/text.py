"""What SentencePiece does to text before it segments it, and after it joins pieces."""

from __future__ import annotations

from tokmill.errors import ConfigError
from tokmill.formats.sentencepiece.message import SPACE, USER_DEFINED, ModelFile
from tokmill.spec import decoders, normalizers
from tokmill.spec.base import Pattern
from tokmill.spec.normalizers import Normalizer, Replace

# A noncharacter and private-use characters, which Unicode's normal forms leave alone.
_ESCAPE, _FIRST_CODE = "\ufdd0", 0xF0000
_ANY_NUMBER = 2**31 - 1


def literal(text: str) -> str:
    """A pattern that matches just this text."""
    return "".join(f"\\{char}" if char in r"\^$.|?*+()[]{}" else char for char in text)


def normalizer(file: ModelFile) -> Normalizer | None:
    steps = _table_steps(file)
    if file.trims_spaces:
        if spaced := [piece for piece in file.of_kind(USER_DEFINED) if "  " in piece]:
            raise ConfigError(f"the piece {spaced[0]!r} keeps spaces that are otherwise removed")
        steps += (
            Replace(Pattern(regex=" {2,}"), " "),
            Replace(Pattern(regex=rf"\A |[ {file.space}]+\z"), ""),
        )
    if file.adds_space:
        append = Replace(Pattern(regex=r"(?<=[\s\S])\z"), " ")
        # Unless spaces are trimmed, a text that the rules delete still gets its space.
        steps.insert(
            len(steps) if file.trims_spaces else 0,
            append if file.space_is_suffix else normalizers.Prepend(" "),
        )
    if file.escapes_spaces:
        steps.append(Replace(Pattern(string=" "), SPACE))
    return normalizers.Sequence(tuple(steps)) if steps else None


def _table_steps(file: ModelFile) -> list[Normalizer]:
    """The rules, from which user-defined pieces are hidden behind escapes."""
    if not file.rules.table:
        return []
    hidden = sorted(filter(file.rules.touch, file.of_kind(USER_DEFINED)), key=len, reverse=True)
    steps: list[Normalizer] = [normalizers.Precompiled(file.rules.table)]
    for code, piece in reversed(list(enumerate([_ESCAPE, *hidden] if hidden else [], _FIRST_CODE))):
        escape = _ESCAPE + chr(code)
        steps = [
            Replace(Pattern(string=piece), escape),
            *steps,
            Replace(Pattern(string=escape), piece),
        ]
    return steps


def decoder(file: ModelFile) -> decoders.Decoder:
    if file.denormalizes:
        raise ConfigError("no decoder can apply its denormalization rules")
    unknown = Pattern(regex=rf"\A{literal(file.pieces[file.unknown_id])}\z")
    steps: list[decoders.Decoder] = [decoders.Replace(unknown, file.unknown_surface)]
    if file.byte_fallback:
        steps.append(decoders.ByteFallback())
    steps.append(decoders.Fuse())
    if file.adds_space or file.trims_spaces:
        steps.append(decoders.Strip(SPACE, start=_ANY_NUMBER if file.trims_spaces else 1))
    steps.append(decoders.Replace(Pattern(string=SPACE), " "))
    return decoders.Sequence(tuple(steps))
