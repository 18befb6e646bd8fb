"""Whole tokenizers around bare vocabularies: GPT-2's or RoBERTa's pipeline, and BERT's."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from tokmill._files import decode_utf8
from tokmill.errors import FormatError
from tokmill.formats import content, fancy_regex, vocab_files
from tokmill.formats.tokenizer_json.models import read_vocab
from tokmill.formats.tokenizer_json.place import Place
from tokmill.formats.transformers_folder import (
    ADDED_TOKENS_FILE,
    CONFIG_FILE,
    read_config,
    stated_roles,
)
from tokmill.spec import decoders, merges, models, normalizers, pre_tokenizers, processors
from tokmill.spec.added_tokens import AddedToken
from tokmill.spec.base import Pattern
from tokmill.spec.tokenizer import Tokenizer

# The classes of `transformers` that run each pipeline. Others keep their rules in their code.
_GPT2 = "GPT2|CodeGen"
_ROBERTA = "Roberta|Bart|Longformer|LED"
_BERT = r"(Distil|Mobile|Squeeze|Conv)?Bert|Electra|LayoutLM|Lxmert|DPR\w+"
_BERT_ROLES = {
    f"{role}_token": f"[{role.upper()}]" for role in ["unk", "cls", "sep", "pad", "mask"]
}
_ROBERTA_ROLES = {
    "cls_token": "<s>",
    "sep_token": "</s>",
    **{f"{role}_token": f"<{role}>" for role in ("unk", "pad", "mask")},
}
_GPT2_ROLES = {"bos_token": "<|endoftext|>"}
_OUTSIDE_BYTE_ALPHABET = re.compile("[^!-~\xa1-\xac\xae-\u0143]")


class _Settings:
    """What the files beside a vocabulary say."""

    def __init__(self, path: str) -> None:
        self._path, self._folder = path, os.path.dirname(path)
        self._config = read_config(self._folder)
        self._place = Place(os.path.join(self._folder, CONFIG_FILE))
        self.roles = stated_roles(self._config)
        self.class_name: str | None = self.get("tokenizer_class", str, None)

    def get(self, key: str, expected: Any, default: Any) -> Any:
        value = self._config.get(key)
        return default if value is None else self._place.key(key).convert(value, expected)

    def names_class(self, family: str) -> bool:
        return re.fullmatch(f"({family})Tokenizer(Fast)?", self.class_name or "") is not None

    def require_class(self, family: str) -> None:
        if self.class_name and not self.names_class(family):
            raise self._place.error(
                f"{self.class_name!r:.80} splits text by rules that no file here holds; load the "
                "folder with transformers and save it, which writes a tokenizer.json"
            )

    def added_tokens(self, vocab: dict[str, int], roles: Mapping[str, str]) -> list[AddedToken]:
        special = [*roles.values(), *self.get("additional_special_tokens", list, [])]
        found = {
            token: AddedToken(vocab[token], token, normalized=False, special=True)
            for token in special
            if isinstance(token, str) and token in vocab
        }
        if os.path.isfile(path := os.path.join(self._folder, ADDED_TOKENS_FILE)):
            for token, number in read_vocab(content.read(path), Place(path)).items():
                is_special = token in special
                found[token] = AddedToken(
                    number, token, normalized=not is_special, special=is_special
                )
        place = self._place.key("added_tokens_decoder")
        for key, fields in self.get("added_tokens_decoder", dict[str, dict[str, Any]], {}).items():
            stated = int(key) if re.fullmatch("[0-9]{1,10}", key) else None
            added = place.item(key).convert({**fields, "id": stated}, AddedToken)
            found[added.content] = added
        tokens = sorted(found.values(), key=lambda token: token.id)
        next_id = len(vocab)
        for added in tokens:
            if (due := vocab.get(added.content, next_id)) != added.id:
                raise FormatError(
                    f"{self._path}: the added token {added.content!r:.80} has the id {added.id}, "
                    f"where the vocabulary gives it {due}; check that the files belong together"
                )
            next_id += added.content not in vocab
        return tokens

    def ends(self, tokens: list[AddedToken], *wanted: str) -> list[tuple[str, int]]:
        ids = {token.content: token.id for token in tokens}
        for token in wanted:
            if token not in ids:
                raise FormatError(
                    f"{self._path}: the vocabulary has no {token!r:.80}, which goes around each "
                    f"text; if the file is whole, name the right token in {CONFIG_FILE}"
                )
        return [(token, ids[token]) for token in wanted]


def looks_like_vocab_txt(data: bytes, path: str) -> bool:
    def has(token: str) -> bool:
        line = rb"(?m)^" + re.escape(token.encode()) + rb"\r?$"
        return re.search(line, data) is not None

    return has("[UNK]") or has(_Settings(path).roles.get("unk_token", "[UNK]"))


def bert(data: bytes, path: str) -> Tokenizer:
    vocab = vocab_files.parse_vocab_txt(decode_utf8(data, path))
    settings = _Settings(path)
    settings.require_class(_BERT)
    roles = {**_BERT_ROLES, **settings.roles}
    added = settings.added_tokens(vocab, roles)
    sep, cls = settings.ends(added, roles["sep_token"], roles["cls_token"])
    has_capitals = re.search(rb"(?m)^(##)?[A-Z]", data) is not None
    return Tokenizer(
        model=models.WordPiece(vocab, roles["unk_token"]),
        added_tokens=tuple(added),
        normalizer=normalizers.BertNormalizer(
            handle_chinese_chars=settings.get("tokenize_chinese_chars", bool, True),
            strip_accents=settings.get("strip_accents", bool, None),
            lowercase=settings.get("do_lower_case", bool, not has_capitals),
        ),
        pre_tokenizer=pre_tokenizers.BertPreTokenizer(),
        post_processor=processors.BertProcessing(sep, cls),
        decoder=decoders.WordPiece(),
    )


def byte_level_bpe(vocab_path: str, merges_path: str, pattern: str | None) -> Tokenizer:
    vocab = read_vocab(content.read(vocab_path), Place(vocab_path))
    text = decode_utf8(content.read(merges_path), merges_path)
    pairs = vocab_files.parse_merges_txt(text, merges_path)
    made = "".join(map("".join, pairs))
    if "\u0120" not in vocab or _OUTSIDE_BYTE_ALPHABET.search(made) or made.count("</w>") > 8:
        raise FormatError(
            f"{vocab_path}: this is no byte-level vocabulary like GPT-2's, and the files do not "
            "say how text is split; build a Tokenizer around models.BPE.from_file instead"
        )
    settings = _Settings(vocab_path)
    if pattern is None:
        settings.require_class(f"{_GPT2}|{_ROBERTA}")
    is_roberta = settings.names_class(_ROBERTA) or (
        not settings.class_name and vocab.keys() >= set(_ROBERTA_ROLES.values())
    )
    roles = {**(_ROBERTA_ROLES if is_roberta else _GPT2_ROLES), **settings.roles}
    added = settings.added_tokens(vocab, roles)
    prefix = settings.get("add_prefix_space", bool, False)
    processor: processors.PostProcessor = processors.ByteLevel(trim_offsets=False)
    if is_roberta:
        sep, cls = settings.ends(added, roles["sep_token"], roles["cls_token"])
        processor = processors.RobertaProcessing(sep, cls, add_prefix_space=prefix)
        if not settings.get("added_tokens_decoder", dict, None):
            mask = roles["mask_token"]
            added = [replace(token, lstrip=token.content == mask) for token in added]
    elif settings.get("add_bos_token", bool, False):
        processor = _opening_with(*settings.ends(added, roles["bos_token"])[0])
    return Tokenizer(
        model=models.BPE(vocab, merges.pack_pairs(pairs)),
        added_tokens=tuple(added),
        pre_tokenizer=_byte_splitter(pattern, prefix),
        post_processor=processor,
        decoder=decoders.ByteLevel(),
    )


def _byte_splitter(pattern: str | None, prefix: bool) -> pre_tokenizers.PreTokenizer:
    if pattern is None:
        return pre_tokenizers.ByteLevel(add_prefix_space=prefix)
    return pre_tokenizers.Sequence(
        (
            *[pre_tokenizers.Metaspace(" ", split=False)] * prefix,
            pre_tokenizers.Split(Pattern(regex=fancy_regex.to_oniguruma(pattern)), "Isolated"),
            pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
        )
    )


def _opening_with(token: str, number: int) -> processors.TemplateProcessing:
    def opening(type_id: int) -> processors.Piece:
        return processors.Piece(special=processors.SpecialSlot(token, type_id))

    single = (opening(0), processors.Piece(processors.SequenceSlot("A", 0)))
    pair = (*single, opening(1), processors.Piece(processors.SequenceSlot("B", 1)))
    special = processors.SpecialToken(token, (number,), (token,))
    return processors.TemplateProcessing(single, pair, {token: special})
