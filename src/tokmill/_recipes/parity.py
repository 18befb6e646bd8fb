"""The options of `train` for parity-aware BPE, in which each source is a language."""

from __future__ import annotations

import dataclasses
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

from msgspec.structs import replace

from tokmill._base.arguments import as_list, checked, checked_fields
from tokmill._base.files import StrPath, path_name
from tokmill._inputs.records import ReadOptions
from tokmill._recipes.counting import Counted, Counting, count_sources, require_words
from tokmill._recipes.recipe import Recipe
from tokmill._recipes.sources import Source, may_have_words, training_sources
from tokmill._runtime.pipeline import Pipeline
from tokmill._spec import models, trainers
from tokmill._training.learning import learn_languages
from tokmill._training.table import WordTable
from tokmill.errors import ConfigError, InputError


class Parity:
    """Each step comes as early as it can, so that bad options are refused before the counting."""

    def __init__(
        self, recipe: Recipe, plain: trainers.Trainer, ratios: object, texts: Sequence[str]
    ) -> None:
        if type(plain) is not trainers.BpeTrainer or not recipe.learns_merges:
            raise ConfigError(f"parity does not apply to the recipe {recipe.name}; leave it out")
        if ratios and texts:
            raise ConfigError("give parity_ratios or parity_texts, not both")
        shared: dict[str, Any] = {
            name: getattr(plain, name)
            for name in (*trainers.MergeTrainer.__struct_fields__, "max_token_length")
        }
        shared |= checked_fields(trainers.ParityBpeTrainer, ratio=ratios or None)
        self._trainer = trainers.ParityBpeTrainer(
            num_merges=plain.vocab_size, total_symbols=True, **shared
        )
        self._texts = texts
        self._yardsticks: list[WordTable] = []
        self.paths: list[str] = []  # Of the parallel texts, once they are found.

    @classmethod
    def of(
        cls,
        recipe: Recipe,
        plain: trainers.Trainer,
        is_wanted: bool,
        ratios: Iterable[float] | None,
        texts: Iterable[StrPath] | None,
    ) -> Parity | None:
        numbers = [] if ratios is None else as_list(ratios, "parity_ratios")
        numbers = [checked(each, float, "each of parity_ratios") for each in numbers]
        paths = [] if texts is None else list(map(path_name, as_list(texts, "parity_texts")))
        is_wanted = checked(is_wanted, bool, "parity")
        return cls(recipe, plain, numbers, paths) if is_wanted or numbers or paths else None

    def prepare(self, sources: Sequence[Source], counter: Pipeline, how: Counting) -> None:
        """Checks the options against the sources, and counts the parallel texts."""
        count, ratios = len(sources), self._trainer.ratio
        if count < 2:
            raise ConfigError("parity takes each input as a language; give at least two")
        for name, given in (("parity_ratios", ratios), ("parity_texts", self._texts)):
            if given and len(given) != count:
                raise ConfigError(
                    f"{name} has {len(given)} entries, but there are {count} inputs; "
                    "give one for each, in their order"
                )
        for source in sources:
            if not may_have_words(source, how.options):
                raise InputError(f"{source.name}: the source has no words, so it is no language")
        if how.max_bytes is None and len({source.weight for source in sources}) > 1:
            warnings.warn(
                "with parity, weights only divide max_bytes, so these have no effect; "
                "give parity_ratios to favour a language",
                stacklevel=3,
            )
        if self._texts:
            for path, source in zip(self._texts, sources, strict=True):
                options = _as_read(source, how.options)
                texts = training_sources(path, options, None)
                whole = Counting(options, show_progress=False)
                self._yardsticks += _tables(count_sources(texts, counter, whole))
                self.paths += texts[0].paths
        elif ratios is None:
            self._trainer = replace(self._trainer, ratio=(1.0,) * count)

    def learn(self, model: models.Model, parts: Sequence[Counted]) -> models.Model:
        return learn_languages(model, self._trainer, _tables(parts), self._yardsticks)

    @property
    def summary(self) -> object:
        """For the model card."""
        return "parallel texts" if self._texts else {"ratios": self._trainer.ratio}


def _as_read(source: Source, options: ReadOptions) -> ReadOptions:
    """For another file in this source's language: the options less what names the inputs."""
    fields = next((file.fields for file in source.files if file.fields), options.fields)
    return dataclasses.replace(options, field=fields, exclude=())


def _tables(parts: Sequence[Counted]) -> list[WordTable]:
    for part in parts:
        require_words(part.counts, [part.source], None)
    return [part.counts.table for part in parts]
