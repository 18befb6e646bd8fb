"""Turns documents into ids, with the tokens that a job puts around each."""

from __future__ import annotations

import warnings
from hashlib import sha256
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace

from tokmill._formats import packing
from tokmill._inputs.records import Batch
from tokmill._runtime.pipeline import Pipeline
from tokmill._spec import models
from tokmill._spec import tokenizer as specs
from tokmill._spec.config import NO_CONFIG, Config
from tokmill.corpus._blocks import Ends, Ids
from tokmill.corpus._manifest import JobIdentity, JobOptions
from tokmill.corpus._shard_formats import SHARD_FORMATS
from tokmill.errors import ConfigError


class Description(NamedTuple):
    """What workers load."""

    tokenizer: bytes
    config: bytes
    # The ids that no document may give. With None, `encode_special_tokens` means what it does in
    # `encode`, where a model may still spell a special token.
    control: frozenset[int] | None

    def encoder(self, options: JobOptions) -> Encoder:
        spec = packing.unpack(self.tokenizer, specs.TokenizerSpec)
        return Encoder(Pipeline(spec, packing.unpack_config(self.config)), options, self.control)


class Encoder:
    def __init__(
        self, pipeline: Pipeline, options: JobOptions, control: frozenset[int] | None
    ) -> None:
        self.pipeline, self._control = pipeline, control
        for name in ("dropout", "alpha") if pipeline.vocabulary.model.compiled.samples else ():
            if getattr(pipeline.spec.model, name, None):
                raise ConfigError(f"the tokenizer has {name}, so no two runs agree; set it to null")
        skips_special = options.encode_special_tokens and control is None
        call = pipeline.whole_text_call(options.add_special_tokens, skips_special)
        if call.layout.affixes is None:
            raise ConfigError("the tokenizer's template must hold the text exactly once")
        prefix, suffix = map(list, call.layout.affixes)
        self._plan = pipeline.plain_plan(control) if control else call.plan
        template = len(prefix) + len(suffix)
        bos, eos = id_of(pipeline, "bos", options.bos), id_of(pipeline, "eos", options.eos)
        if prefix[:1] != bos:
            prefix = bos + prefix
        format = SHARD_FORMATS[options.format]
        self.affixes = prefix, suffix = format.with_eos(prefix, suffix, eos)
        # The length of a document that holds only a bos or an eos, if those are to be dropped.
        self._bare = 0 if format.marks_empty_documents or template else len(prefix + suffix)

    def markers(self) -> tuple[bytes, ...]:
        """The texts of the tokens that no document may give."""
        barred = self._control or ()
        return tuple(it.content.encode() for it in self.pipeline.added.effective if it.id in barred)

    def description(self) -> Description:
        config = self.pipeline.config
        chat = Config(templates=config.templates, roles=config.roles)
        return Description(_pack(self.pipeline), packing.pack_config(chat), self._control)

    def encode(self, batch: Batch) -> tuple[Ids, Ends]:
        ids, bounds = self._plan.encode_flat(batch.texts(), *self.affixes)
        if self._bare and (empty := (lengths := np.diff(bounds)) == self._bare).any():
            return ids[np.repeat(~empty, lengths)], np.where(empty, 0, lengths).cumsum()
        return ids, bounds[1:]


def job_encoder(
    pipeline: Pipeline, options: JobOptions, begun: JobIdentity | None, folder: str
) -> tuple[Encoder, str, int]:
    """The encoder, the manifest's digest of it, and the largest id that it can give."""
    config = pipeline.config
    chat = (config.templates, config.roles) if options.chat else None
    bare, digest, barred, largest = pipeline.remembered(
        ("corpus job", config.templates, chat), lambda: _facts(pipeline, chat)
    )
    control = barred if options.encode_special_tokens else None
    # The digest of a job that tokmill 0.1.0 began covers no control tokens. One corpus must not mix
    # two meanings, so that job ends as it began.
    is_old = begun and begun.tokenizer_sha256 == bare and begun.options.encode_special_tokens
    if is_old and control is not None:
        from tokmill._compiler.barrier import find_detour

        control = None
        if barred != pipeline.edited(NO_CONFIG).control_ids or find_detour(
            pipeline.spec.model, barred
        ):
            warnings.warn(
                f"{folder}: tokmill 0.1.0 began this job, and under its rules a document's "
                "text can give a control token's id; to rule that out, prepare into a new folder",
                stacklevel=3,
            )
    encoder = Encoder(pipeline, options, control)
    largest = max([largest, *encoder.affixes[0], *encoder.affixes[1]])
    return encoder, bare if control is None else digest, largest


def _facts(pipeline: Pipeline, chat: object) -> tuple[str, str, frozenset[int], int]:
    """All that takes the whole vocabulary to find out.

    That is the digest without and with the control tokens, their ids, and the largest id.
    """
    hashed, barred, vocabulary = sha256(_pack(pipeline)), pipeline.control_ids, pipeline.vocabulary
    if chat:
        hashed.update(msgspec.json.encode(chat, order="sorted"))
    bare = hashed.hexdigest()
    hashed.update(msgspec.json.encode(sorted(barred)))
    largest = max(
        max(each.ids.values(), default=0) for each in (vocabulary.model, vocabulary.added)
    )
    return bare, hashed.hexdigest(), barred, largest


def _pack(pipeline: Pipeline) -> bytes:
    """The tokenizer as bytes. JSON takes over ten times as long.

    The order in which a vocabulary or a template was filled changes no id, so it does not show.
    """
    from tokmill._formats.tokenizer_json.writer import in_id_order, in_name_order

    spec = pipeline.portable_spec
    model = spec.model
    if not isinstance(model, models.Unigram):
        model = replace(model, vocab=in_id_order(model.vocab))
    added, processor = pipeline.added.effective, in_name_order(spec.post_processor)
    return packing.pack(replace(spec, model=model, added_tokens=added, post_processor=processor))


def id_of(pipeline: Pipeline, name: str, token: str | None) -> list[int]:
    if token is None:
        return []
    if (id := pipeline.vocabulary.id_of(token)) is not None:
        return [id]
    added = pipeline.spec.added_tokens
    special = ", ".join([repr(token.content) for token in added if token.special][:10])
    advice = f"its special tokens include {special}" if special else "name one of its tokens"
    raise ConfigError(f"{name} {token!r} is not in the tokenizer's vocabulary; {advice}")
