"""Findings about the chat templates."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from tokmill._analysis.checking.finding import Finding, listing, quote
from tokmill._analysis.checking.subject import Subject
from tokmill._chat.encoded import EncodedChat
from tokmill.errors import TokenizerError
from tokmill.tokenizer import Tokenizer

TALK = (("user", "Hello"), ("assistant", "Hi"), ("user", "Bye"))
MARKER = re.compile(r"<[|｜][^\s<>]+>|<[^\s<>]+[|｜]>|</?(?:s|\w+_\w+)>|\[/?[A-Z_]{3,}\]")


def chat_templates(subject: Subject) -> Iterator[Finding]:
    for name in subject.config.templates:
        label = "The chat template" + ("" if name == "default" else f" {name!r}")
        try:
            chat = trial(subject.tokenizer, name)
        except TokenizerError as error:
            # One that is not the default may well need tools or documents.
            if name == "default" or "not valid Jinja" in str(error):
                message = f"{label} cannot render a plain chat: {error}."
                yield Finding("template-fails", "error", message, None, "Mend the template.")
            continue
        for find in (_split_markers, _doubled_bos):
            yield from find(subject, label, chat)
        yield from _wrong_eos(subject, label, chat, name)


def trial(tokenizer: Tokenizer, name: str, turns: int = len(TALK)) -> EncodedChat:
    """A short chat under the named template. Some take content only as a list of parts."""
    is_asked = TALK[turns - 1][0] == "user"

    def encode(as_parts: bool) -> EncodedChat:
        messages: list[dict[str, Any]] = [
            {"role": role, "content": [{"type": "text", "text": text}] if as_parts else text}
            for role, text in TALK[:turns]
        ]
        return tokenizer.encode_chat(messages, template=name, add_generation_prompt=is_asked)

    try:
        chat = encode(False)
    except TokenizerError as error:
        try:
            return encode(True)
        except TokenizerError:
            raise error from None
    return chat if TALK[0][1] in chat.text else encode(True)


def turn_ends(tokenizer: Tokenizer, name: str, chat: EncodedChat) -> list[int]:
    """The control tokens that the assistant writes in the trial `chat`, and then in a last turn.

    Some templates end the last turn with another token, and generation stops at that one. A token
    that only follows the usual end closes the whole chat, so it does not count.
    """

    def written(chat: EncodedChat) -> list[int]:
        ids = chat.ids[chat.assistant_mask].tolist()
        return [id for id in ids if id in tokenizer.core.control_ids]

    usual, last = written(chat), []
    with suppress(TokenizerError):
        last = written(trial(tokenizer, name, 2))
    return usual if usual and usual[-1] in last else usual + last


def _split_markers(subject: Subject, label: str, chat: EncodedChat) -> Iterator[Finding]:
    ids, find = set(chat.ids.tolist()), subject.tokenizer.token_to_id
    markers = dict.fromkeys(MARKER.findall(chat.text))
    if split := [marker for marker in markers if find(marker) not in ids]:
        yield Finding(
            "marker-not-one-token",
            "warning",
            f"{label} writes {listing(split)} as ordinary text, which any message can imitate.",
            split[0],
            "Unless the model was trained that way, add each marker with add_special_tokens().",
        )


def _doubled_bos(subject: Subject, label: str, chat: EncodedChat) -> Iterator[Finding]:
    bos, tokenizer = subject.tokenizer.bos_token_id, subject.tokenizer
    if bos is None or chat.ids[:1].tolist() != [bos]:
        return
    if chat.ids[1:2].tolist() == [bos]:
        message = f"{label} starts with two {quote(subject.roles['bos_token'])}."
        yield Finding("doubled-bos", "error", message, chat.text, "Take one out of the template.")
    elif tokenizer.encode_ids(chat.text)[:2].tolist() == [bos, bos]:
        yield Finding(
            "doubled-bos",
            "warning",
            f"{label} writes {quote(subject.roles['bos_token'])} and encode adds it too, so a "
            "rendered chat gets it twice.",
            chat.text,
            "Use encode_chat, or encode the rendered text with add_special_tokens=False.",
        )


def _wrong_eos(subject: Subject, label: str, chat: EncodedChat, name: str) -> Iterator[Finding]:
    try:
        ends = turn_ends(subject.tokenizer, name, chat)
    except TokenizerError as error:
        cause, _, remedy = str(error).partition("; ")
        message = f"{cause[0].upper()}{cause[1:]}."
        yield Finding("no-assistant-mask", "note", message, None, f"{remedy.capitalize()}.")
        return
    tokenizer, eos = subject.tokenizer, subject.roles.get("eos_token")
    if ends and tokenizer.eos_token_id not in ends:
        end = quote(tokenizer.id_to_token(ends[-1]) or "")
        stated = f"eos_token is {quote(eos)}" if eos else "there is no eos_token"
        yield Finding(
            "eos-not-end-of-turn",
            "warning",
            f"{label} ends the assistant's turn with {end}, but {stated}, so generation that "
            "waits for that does not stop.",
            chat.text,
            f"Make {end} the eos_token, or list its id under eos_token_id in "
            "generation_config.json.",
        )
