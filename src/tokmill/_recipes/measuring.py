"""The bytes per token of a new tokenizer and its baselines, for each source."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tokmill._analysis.named import load_named
from tokmill._kernel import Texts
from tokmill._recipes.card import Measure
from tokmill._recipes.counting import Counted
from tokmill._recipes.mixing import shares_of
from tokmill._recipes.recipe import Recipe
from tokmill._recipes.sources import public_names
from tokmill._runtime.pipeline import Pipeline
from tokmill._spec import models
from tokmill._training.counts import Counts
from tokmill.tokenizer import Tokenizer, load

_SAMPLED_WORDS = 20_000


def load_baselines(given: object, recipe: Recipe) -> list[tuple[str, Tokenizer]]:
    """By default, the tokenizer that the recipe was taken from, or else the embedded one."""
    if given is not None:
        return load_named(given) if given else []
    if recipe.original is None or not recipe.original.model.vocab:
        return [("tokmill default", load())]
    return [(recipe.name.removeprefix("like "), Tokenizer(Pipeline(recipe.original)))]


def measure(
    parts: Sequence[Counted], tokenizers: Sequence[Tokenizer], is_byte_level: bool
) -> list[Measure]:
    """The first of the tokenizers is the new one."""
    names, shares = public_names([part.source for part in parts]), shares_of(parts, is_byte_level)
    steady = [
        each.core.edited(model=models.without_sampling(each.core.spec.model)) for each in tokenizers
    ]
    measures = []
    for name, share, part in zip(names, shares, parts, strict=True):
        tokens = [0] * len(tokenizers)
        if texts := part.sample.texts:
            origin = "held-out text" if part.sample.is_held_out else "training text"
            size = sum(len(text.encode()) for text in texts)
            tokens = [len(each.plan(True).encode_flat(Texts(texts))[0]) for each in steady]
        else:  # Saved counts hold no text, and their words suit no other tokenizer.
            origin, words, model = "counted words", _typical_words(part.counts), tokenizers[0].model
            joined = "".join(words)
            size = len(joined) if is_byte_level else len(joined.replace("▁", " ").encode())
            tokens[0] = sum(len(model.tokenize(word)) for word in words)
        rates = [size / count if count else None for count in tokens]
        measures.append(Measure(name, share, part.text_bytes, origin, size, rates))
    return measures


def _typical_words(counts: Counts) -> list[str]:
    """Words drawn in proportion to their counts."""
    table, total = counts.table, counts.occurrences
    draws = np.linspace(0, total, min(_SAMPLED_WORDS, total), endpoint=False)
    chosen = np.searchsorted(np.cumsum(table.counts), draws, side="right")
    spans = zip(table.bounds[chosen].tolist(), table.bounds[chosen + 1].tolist(), strict=True)
    return [table.data[start:end].tobytes().decode() for start, end in spans]
