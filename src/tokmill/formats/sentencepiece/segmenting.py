"""A model and splits that divide normalized text as SentencePiece does."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import groupby, pairwise

from tokmill import _kernel
from tokmill.errors import ConfigError
from tokmill.formats.sentencepiece import message
from tokmill.formats.sentencepiece.message import CONTROL, NORMAL, UNUSED, USER_DEFINED, ModelFile
from tokmill.formats.sentencepiece.text import literal, trailing_splits
from tokmill.spec import merges, models, pre_tokenizers
from tokmill.spec.added_tokens import AddedToken
from tokmill.spec.base import Pattern
from tokmill.spec.pre_tokenizers import PreTokenizer, Split

_Parts = tuple[models.Model, list[Split], list[AddedToken]]


def convert(file: ModelFile) -> tuple[models.Model, PreTokenizer | None, list[AddedToken]]:
    if file.algorithm == message.WORD:
        raise ConfigError("a word model gives one id to a run of unknown words")
    model, splits, added = _unigram(file) if file.algorithm == message.UNIGRAM else _bpe(file)
    splits = trailing_splits(file) + splits
    return model, pre_tokenizers.Sequence(tuple(splits)) if splits else None, added


def _unigram(file: ModelFile) -> _Parts:
    live = file.of_kind(NORMAL, USER_DEFINED)
    scores = list(file.scores)
    for piece, number in file.of_kind(USER_DEFINED).items():
        scores[number] = 0.1 * (len(piece.encode()) - 1)
    # Here every piece can match text. Those that must not lose to their own characters.
    unspelled = []
    for piece, number in file.of_kind(message.UNKNOWN, CONTROL, UNUSED, message.BYTE).items():
        if all(char in live for char in piece):
            scores[number] = sum(scores[live[char]] for char in piece) - 1
        else:
            unspelled.append(number)
    model = models.Unigram(
        list(zip(file.pieces, scores, strict=True)), file.unknown_id, file.byte_fallback
    )
    return model, _word_splits(file, live) + _breaking_splits(file, live, unspelled), []


def _bpe(file: ModelFile) -> _Parts:
    vocab = {piece: number for number, piece in enumerate(file.pieces)}
    packed = merges.pack_pairs(_merges(file) if file.algorithm == message.BPE else ())
    unknown = file.pieces[file.unknown_id]
    whole = file.of_kind(USER_DEFINED)
    splits: list[Split] = []
    added: list[AddedToken] = []
    if not (file.adds_space or file.trims_spaces or any(" " in piece for piece in whole)):
        added = [AddedToken(number, piece) for piece, number in whole.items()]
    elif whole:
        # An added token would be normalized like a text, and so gain or lose spaces. Instead each
        # piece becomes a word, and words are looked up whole.
        choices = "|".join(map(literal, sorted(whole, key=len, reverse=True)))
        live = file.of_kind(NORMAL, USER_DEFINED)
        merger = _kernel.Bpe(vocab, packed, 0.0, unknown, "", "", False, file.byte_fallback, False)
        unmade = [
            number
            for piece, number in vocab.items()
            if piece not in whole and len(merger.tokenize(piece)) > 1
        ]
        splits = [
            Split(Pattern(regex=choices), "Isolated"),
            *_word_splits(file, live),
            *_breaking_splits(file, live, unmade),
        ]
    model = models.BPE(
        vocab,
        packed,
        unk_token=unknown,
        fuse_unk=True,
        byte_fallback=file.byte_fallback,
        ignore_merges=bool(splits),
    )
    return model, splits, added


def _merges(file: ModelFile) -> list[tuple[str, str]]:
    """Every way to make a piece from two, best score first."""
    parts = file.of_kind(NORMAL, UNUSED)
    unknown = set("".join(parts)).difference(parts, file.of_kind(USER_DEFINED))
    halves = unknown.union(parts)
    ranked: list[tuple[str, str]] = []

    def cost(piece: str) -> float:
        return -file.scores[parts[piece]]

    for _, tied in groupby(sorted(parts, key=cost), cost):
        pairs = [
            (left, piece[at:])
            for piece in tied
            for at in range(len(piece) - 1, 0, -1)
            if (left := piece[:at]) in halves and piece[at:] in halves
        ]
        if len(pairs) > 1 and "".join(pairs[0]) != "".join(pairs[-1]):
            _check_tie(pairs)
            # The leftmost pair wins a tie. In a run of one character, its left half is the longest.
            pairs.sort(key=lambda pair: -len(pair[0]))
        ranked += pairs

    if unknown or UNUSED in file.kinds:
        for left, right in ranked:
            if file.kinds[parts[left + right]] == UNUSED:
                raise ConfigError(f"BPE makes the unused piece {left + right!r}, then undoes it")
            if left in unknown or right in unknown:
                raise ConfigError(f"{left + right!r} is made from a character that is no piece")
    return ranked


def _check_tie(pairs: list[tuple[str, str]]) -> None:
    """Ranks cannot say "the leftmost", so merges of equal score must not compete for a half."""
    starting: dict[str, set[str]] = {}
    for left, right in pairs:
        starting.setdefault(left, set()).add(left + right)
    for left, right in pairs:
        for rival in starting.get(right, ()):
            if rival != left + right and len(set(left + rival)) > 1:
                raise ConfigError(f"the pieces {left + right!r} and {rival!r} tie in score")


def _word_splits(file: ModelFile, live: dict[str, int]) -> list[Split]:
    """Splits at spaces, if no piece spans such an edge."""
    space = file.space
    spanning = f"{space}[^{space}\0]" if file.space_is_suffix else f"{space}(?<=[^{space}\0].)"
    if space not in live or re.search(spanning, "\0".join(live)):
        return []
    run = Pattern(regex=f"{space}+")
    return [Split(run, "MergedWithPrevious" if file.space_is_suffix else "MergedWithNext")]


def _breaking_splits(file: ModelFile, live: dict[str, int], barred: Iterable[int]) -> list[Split]:
    """Keeps pieces from matching, by a split between two characters that no token joins."""
    joined = "\0".join(live)
    breaks: dict[tuple[str, str], None] = {}
    for number in barred:
        pairs = list(pairwise(file.pieces[number]))
        if any(pair in breaks for pair in pairs):
            continue
        for left, right in pairs:
            fuses = not (file.byte_fallback or left in live or right in live)
            if not fuses and left + right not in joined:
                breaks[left, right] = None
                break
        else:
            if file.kinds[number] not in (CONTROL, message.UNKNOWN):
                raise ConfigError(f"the piece {file.pieces[number]!r} cannot be kept from matching")
    pattern = "|".join(f"{literal(left)}(?={literal(right)})" for left, right in breaks)
    return [Split(Pattern(regex=pattern), "MergedWithPrevious")] if breaks else []
