"""Findings about stored truncation and padding, and about tokenizer_config.json."""

from __future__ import annotations

from collections.abc import Iterator

from tokmill.analysis._finding import Finding, Severity, quote
from tokmill.analysis._subject import Subject
from tokmill.errors import TokenizerError
from tokmill.formats.transformers_folder import CONFIG_FILE, stated_roles
from tokmill.spec.options import Fixed

_LONGEST_EXAMPLE = 200_000


def silent_truncation(subject: Subject) -> Iterator[Finding]:
    if not (truncation := subject.spec.truncation):
        return
    limit = truncation.max_length
    example = _longer_than(subject, limit)
    yield Finding(
        "silent-truncation",
        "warning",
        f"Truncation is stored in the tokenizer, so encode silently cuts every text to {limit:,} "
        "tokens.",
        example,
        "Remove it with no_truncation(), and ask for truncation in the calls that need it.",
    )
    if example is not None and _windows_change_type(subject, example):
        yield Finding(
            "overflow-type-ids",
            "note",
            "When the second text of a pair overflows, its later windows have other type ids than "
            "its first.",
            example,
            "Tell the texts apart by sequence_ids.",
        )


def _longer_than(subject: Subject, limit: int) -> str | None:
    if limit < _LONGEST_EXAMPLE:
        for unit in sorted(subject.known_texts, key=lambda text: (not text.isalnum(), len(text)))[
            :9
        ]:
            if len(subject.ids(text := f"{unit} " * limit + unit) or ()) > limit:
                return text
    return None


def _windows_change_type(subject: Subject, text: str) -> bool:
    try:
        first = subject.tokenizer.encode("", text, padding=False)
    except TokenizerError:
        return False
    kinds = {
        type_id
        for window in (first, *first.overflowing[:1])
        for type_id, special in zip(window.type_ids, window.special_tokens_mask, strict=True)
        if not special
    }
    return len(kinds) > 1


def fixed_padding(subject: Subject) -> Iterator[Finding]:
    if (padding := subject.spec.padding) and isinstance(padding.strategy, Fixed):
        yield Finding(
            "fixed-padding",
            "warning",
            f"Padding is stored in the tokenizer, so encode fills every text up to "
            f"{padding.strategy.length:,} ids, and their number says nothing of the text.",
            "",
            "Remove it with no_padding(), and ask for padding in the calls that need it.",
        )


def config_mismatch(subject: Subject) -> Iterator[Finding]:
    for severity, claim, example in (*_token_conflicts(subject), *_setting_conflicts(subject)):
        yield Finding(
            "config-mismatch",
            severity,
            f"{CONFIG_FILE} {claim}.",
            example,
            "Make both files say what the model was trained with: transformers reads both, and "
            "other libraries only the tokenizer.",
        )


_Conflicts = Iterator[tuple[Severity, str, str | None]]


def _token_conflicts(subject: Subject) -> _Conflicts:
    id_of = subject.tokenizer.token_to_id
    listed = subject.config.get("added_tokens_decoder")
    wrong = [
        (id, token)
        for id, entry in (listed.items() if isinstance(listed, dict) else ())
        if isinstance(entry, dict)
        and isinstance(token := entry.get("content"), str)
        and str(id_of(token)) != id
    ]
    # One line for each kind, since a shift moves hundreds of tokens at once.
    if moved := [(id, token) for id, token in wrong if id_of(token) is not None]:
        id, token = moved[0]
        claim = f"gives {quote(token)} id {quote(id)}, but the tokenizer gives it {id_of(token)}"
        yield "error", f"{claim} (such tokens: {len(moved):,})", token
    if absent := [token for _, token in wrong if id_of(token) is None]:
        claim = f"adds {quote(absent[0])}, which the tokenizer lacks"
        yield "warning", f"{claim} (such tokens: {len(absent):,})", absent[0]
    for role, token in stated_roles(subject.config).items():
        claim = f"has {quote(token)} as {role}"
        if token and id_of(token) is None:
            yield "warning", f"{claim}, which the tokenizer lacks", token
        elif role == "unk_token" and subject.unknown_id not in (None, id_of(token)):
            yield "warning", f"{claim}, but the model uses id {subject.unknown_id}", token
        elif role == "pad_token" and (pad := subject.spec.padding) and pad.pad_id != id_of(token):
            yield "warning", f"{claim}, but the tokenizer pads with id {pad.pad_id}", token


def _setting_conflicts(subject: Subject) -> _Conflicts:
    config, truncation = subject.config, subject.spec.truncation
    limit = config.get("model_max_length")
    if truncation and isinstance(limit, int) and limit != truncation.max_length:
        claim = f"has model_max_length {limit}, but the tokenizer cuts at {truncation.max_length}"
        yield "warning", claim, _longer_than(subject, min(limit, truncation.max_length))
    lowers = "a" in subject.normalize("A")
    if config.get("do_lower_case") is (not lowers):
        does = "lowercases" if lowers else "keeps capitals"
        yield (
            "warning",
            f"has do_lower_case {str(not lowers).lower()}, but the tokenizer {does}",
            "A",
        )
    inserted = subject.tokenizer.encode_ids("").tolist()
    for role, token in stated_roles(config).items():
        ends = {"bos_token": inserted[:1], "eos_token": inserted[-1:]}
        # A lone token that has both roles could stand at either end.
        is_unclear = len(inserted) == 1 and list(subject.roles.values()).count(token) > 1
        if role in ends and not is_unclear:
            adds = ends[role] == [subject.tokenizer.token_to_id(token)]
            if config.get(f"add_{role}") is (not adds):
                claim = f"has add_{role} {str(not adds).lower()}, but the tokenizer"
                yield "warning", f"{claim} {'adds' if adds else 'does not add'} {quote(token)}", ""
