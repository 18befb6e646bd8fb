"""What SentencePiece does to text before it segments it, and after it joins pieces."""

from __future__ import annotations

from tokmill.errors import ConfigError
from tokmill.formats.sentencepiece import composing
from tokmill.formats.sentencepiece.message import (
    CONTROL,
    NORMAL,
    SPACE,
    UNIGRAM,
    USER_DEFINED,
    ModelFile,
)
from tokmill.spec import decoders, normalizers
from tokmill.spec.base import Pattern
from tokmill.spec.normalizers import Normalizer, Replace
from tokmill.spec.pre_tokenizers import Split

# A noncharacter and private-use characters, which Unicode's normal forms leave alone.
_ESCAPE, _CODES = "\ufdd0", 0xF0000
_MARK = _ESCAPE * 2  # No text holds this once it is escaped.
_ANY_NUMBER = 2**31 - 1


def literal(text: str) -> str:
    """A pattern that matches just this text."""
    return "".join(f"\\{char}" if char in r"\^$.|?*+()[]{}" else char for char in text)


def normalizer(file: ModelFile) -> Normalizer | None:
    """All but the removal of trailing spaces, which `trailing_splits` does."""
    steps = _table_steps(file)
    if file.trims_spaces:
        if spaced := [piece for piece in file.of_kind(USER_DEFINED) if "  " in piece]:
            raise ConfigError(f"the piece {spaced[0]!r} keeps spaces that are otherwise removed")
        steps.append(Replace(Pattern(regex=" {2,}"), " "))
    if file.adds_space and file.space_is_suffix:
        append = Replace(Pattern(regex=r"(?<=[\s\S])\z"), " ")
        trim = Replace(Pattern(regex=rf"\A |[ {file.space}]+\z"), "")
        steps = [*steps, trim, append] if file.trims_spaces else [append, *steps]
    elif file.adds_space:
        # Where runs shrink, leading spaces vanish into this one.
        steps.insert(0, normalizers.Prepend(" "))
    elif file.trims_spaces:
        # A pattern with \A would allow no safe cut before a space, so the start gets a mark.
        drop = Replace(Pattern(regex=f"{_MARK} ?"), "")
        steps += _hiding([], [normalizers.Prepend(_MARK), drop])
    if file.escapes_spaces:
        steps.append(Replace(Pattern(string=" "), SPACE))
    steps += _masking_steps(file)
    return normalizers.Sequence(tuple(steps)) if steps else None


def trailing_splits(file: ModelFile) -> list[Split]:
    """Removes trailing spaces. A normalizer that did so would allow no safe cut before a space."""
    if not file.trims_spaces or (file.adds_space and file.space_is_suffix):
        return []
    return [Split(Pattern(regex=rf"{file.space}+\z"), "Removed")]


def _table_steps(file: ModelFile) -> list[Normalizer]:
    if not file.rules.table:
        return []
    kept = sorted(filter(file.rules.touch, file.of_kind(USER_DEFINED)), key=len, reverse=True)
    if composing.composes(file.rules):
        return _hiding(kept, composing.steps(file.rules, _MARK))
    steps: list[Normalizer] = [normalizers.Precompiled(file.rules.table)]
    return _hiding(kept, steps) if kept else steps


def _hiding(pieces: list[str], steps: list[Normalizer]) -> list[Normalizer]:
    """Runs the steps with the pieces, and the escape itself, spelled as escapes."""
    escapes = {text: _ESCAPE + chr(code) for code, text in enumerate([_ESCAPE, *pieces], _CODES)}
    return [
        *(Replace(Pattern(string=text), escape) for text, escape in escapes.items()),
        *steps,
        *(Replace(Pattern(string=escape), text) for text, escape in reversed(escapes.items())),
    ]


def _masking_steps(file: ModelFile) -> list[Normalizer]:
    """Unigram looks a run of unknown characters up, so none may spell a control piece."""
    if file.algorithm != UNIGRAM or file.byte_fallback:
        return []
    known = set("".join(file.of_kind(NORMAL, USER_DEFINED)))
    foreign = sorted(filter(known.isdisjoint, file.of_kind(CONTROL)), key=len, reverse=True)
    return [Replace(Pattern(regex="|".join(map(literal, foreign))), _ESCAPE)] if foreign else []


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
