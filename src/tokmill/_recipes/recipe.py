"""What a recipe is: a tokenizer with everything but its vocabulary."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

import msgspec

from tokmill.spec import models, normalizers, pre_tokenizers, processors
from tokmill.spec import tokenizer as specs
from tokmill.spec.added_tokens import AddedToken
from tokmill.spec.base import Pattern

BYTE_TOKENS = tuple(f"<0x{byte:02X}>" for byte in range(256))


@dataclass(frozen=True)
class Recipe:
    name: str
    # Its model is empty, and its ids mean nothing: all are assigned after training.
    pipeline: specs.Tokenizer
    # As in tokenizer_config.json: {"pad_token": "[PAD]"}.
    roles: Mapping[str, str]
    type_ids: bool = False
    learns_merges: bool = True
    # A length limit also becomes the file's truncation and fixed padding.
    pads_to_limit: bool = False
    model_max_length: int | None = None
    # A last split, for counting only, where the pipeline's own words are as long as documents.
    counting_split: pre_tokenizers.Split | None = None

    @property
    def is_byte_level(self) -> bool:
        kinds = (normalizers.ByteLevel, pre_tokenizers.ByteLevel)
        stages = (self.pipeline.normalizer, self.pipeline.pre_tokenizer)
        return any(isinstance(part, kinds) for part in flatten(stages))

    @property
    def byte_tokens(self) -> tuple[str, ...]:
        falls_back = getattr(self.pipeline.model, "byte_fallback", False)
        return BYTE_TOKENS if falls_back and not self.is_byte_level else ()

    @property
    def unk_token(self) -> str | None:
        model = self.pipeline.model
        if isinstance(model, models.Unigram):
            return None if model.unk_id is None else model.vocab[model.unk_id][0]
        return model.unk_token

    def with_special_tokens(self, contents: Iterable[str]) -> Recipe:
        tokens = self.pipeline.added_tokens
        known = {token.content for token in tokens}
        tokens += special(*(each for each in dict.fromkeys(contents) if each not in known))
        return replace(self, pipeline=msgspec.structs.replace(self.pipeline, added_tokens=tokens))


def special(*contents: str) -> tuple[AddedToken, ...]:
    return tuple(AddedToken(0, content, normalized=False, special=True) for content in contents)


def isolate(regex: str) -> pre_tokenizers.Split:
    return pre_tokenizers.Split(Pattern(regex=regex), "Isolated")


def split_at_marker(marker: str) -> pre_tokenizers.Split:
    """Words that begin at `marker`, which stands for a space; runs of it; and line ends."""
    space = rf"\x{{{ord(marker):X}}}"
    return isolate(rf"{space}?[^{space}\n]+|{space}+(?![^{space}\n])|\n")


def flatten(stages: Iterable[object]) -> list[object]:
    """The stages, with each Sequence replaced by its members."""
    found = []
    for stage in stages:
        if isinstance(stage, msgspec.Struct) and type(stage).__name__ == "Sequence":
            found += flatten(msgspec.structs.astuple(stage)[0])
        elif stage is not None:
            found.append(stage)
    return found


def inserted_tokens(processor: processors.PostProcessor | None) -> Iterator[tuple[str, int]]:
    for stage in flatten([processor]):
        if isinstance(stage, processors.TemplateProcessing):
            for entry in stage.special_tokens.values():
                yield from zip(entry.tokens, entry.ids, strict=True)
        elif isinstance(stage, processors.BertProcessing | processors.RobertaProcessing):
            yield from (stage.cls, stage.sep)


def renumbered(
    stage: processors.PostProcessor, new_id: Callable[[str, int], int]
) -> processors.PostProcessor:
    """The post-processor with `new_id(token, id)` in place of each id."""
    if isinstance(stage, processors.Sequence):
        return processors.Sequence(tuple(renumbered(each, new_id) for each in stage.processors))
    if isinstance(stage, processors.TemplateProcessing):
        entries = {
            name: msgspec.structs.replace(entry, ids=tuple(map(new_id, entry.tokens, entry.ids)))
            for name, entry in stage.special_tokens.items()
        }
        return msgspec.structs.replace(stage, special_tokens=entries)
    if isinstance(stage, processors.ByteLevel):
        return stage
    cls, sep = ((token, new_id(token, id)) for token, id in (stage.cls, stage.sep))
    return msgspec.structs.replace(stage, cls=cls, sep=sep)


EACH_CHARACTER = isolate(r"[\s\S]")
