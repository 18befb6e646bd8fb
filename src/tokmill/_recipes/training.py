"""`tokmill.train`"""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Annotated

import msgspec

from tokmill._analysis.named import listed
from tokmill._base.arguments import checked, require_text
from tokmill._base.files import StrPath, path_name
from tokmill._base.folders import check_folder
from tokmill._components.word_counts import WordCounts
from tokmill._formats.overwriting import refuse_overwriting
from tokmill._formats.pretrained import side_files, writing
from tokmill._inputs.records import Documents, Exclude, Field, InputFormat, ReadOptions
from tokmill._recipes import card, learning, measuring
from tokmill._recipes.catalog import DEFAULT_RECIPE, DEFAULT_VOCAB_SIZE, RECIPES
from tokmill._recipes.counting import Counting, count_sources, counted_by, require_words
from tokmill._recipes.like import recipe_like
from tokmill._recipes.mixing import mixed
from tokmill._recipes.parity import Parity
from tokmill._recipes.recipe import Recipe
from tokmill._recipes.sources import Source, TrainingInputs, training_sources
from tokmill._recipes.tokens import with_reserved_tokens, with_tokens
from tokmill._spec.base import Count
from tokmill._spec.models import MAX_ID
from tokmill._spec.options import MAX_PADDING
from tokmill._training.learning import learn
from tokmill.errors import ConfigError, MissingFileError
from tokmill.tokenizer import Tokenizer

_Positive = Annotated[int, msgspec.Meta(ge=1, le=2**63 - 1)]
_VocabSize = Annotated[int, msgspec.Meta(ge=1, le=MAX_ID + 1)]
_PaddedLength = Annotated[int, msgspec.Meta(ge=1, le=MAX_PADDING)]
# BPE merges two characters whatever the limit.
_TokenLength = Annotated[int, msgspec.Meta(ge=3, le=2**32 - 1)]


def train(
    inputs: TrainingInputs,
    *,
    recipe: str | None = None,
    like: object = None,
    output: StrPath | None = None,
    vocab_size: int = DEFAULT_VOCAB_SIZE,
    special_tokens: Iterable[str] = (),
    added_tokens: Iterable[str] = (),
    reserved_tokens: int = 0,
    pad_token: str | None = None,
    bos_token: str | None = None,
    eos_token: str | None = None,
    chat_template: StrPath | None = None,
    min_frequency: int = 0,
    max_token_length: int | None = None,
    transition: int | None = None,
    parity: bool = False,
    parity_ratios: Iterable[float] | None = None,
    parity_texts: Iterable[StrPath] | None = None,
    model_max_length: int | None = None,
    field: Field = "text",
    documents: Documents | None = None,
    separator: str | None = None,
    input_format: InputFormat | None = None,
    exclude: Exclude = (),
    max_bytes: int | None = None,
    seed: int = 0,
    held_out: float | None = None,
    baselines: object = None,
    max_words: int | None = None,
    save_counts: StrPath | None = None,
    ray: str | None = None,
    show_progress: bool = True,
) -> Tokenizer:
    """Trains a tokenizer on files, folders, globs and word counts.

    `inputs` may be a dict of weights, which are the sources' shares of the text that is learned
    from. `max_bytes` caps that text, by a sample that `seed` decides.

    The pipeline is that of `recipe` ("encoder" by default) or of the tokenizer `like`. Its own
    tokens are followed by `special_tokens`, those of the roles, `added_tokens` (which are not
    special) and `reserved_tokens` spare ones. `chat_template` is Jinja source, a file or "chatml".
    Learned tokens are shorter than `max_token_length`.

    The recipe "superbpe" merges across spaces once it has `transition` entries. With `parity`, each
    input is a language, and each merge serves the one that is compressed least: for its entry in
    `parity_ratios`, or on its file in `parity_texts`, which all have the same content.

    `output` gets a folder that transformers loads. Its card compares the tokenizer with `baselines`
    on the share `held_out` of each source, which is not counted. `save_counts` gets a file of word
    counts that can be the input of later runs. `ray` is the address of a Ray cluster to count on.

    >>> from pathlib import Path
    >>> _ = Path("tides.txt").write_text("high tide, low tide\\n" * 9)
    >>> tok = tokmill.train("tides.txt", recipe="gpt2", vocab_size=300, output="tides")
    >>> tok.encode("high tide").tokens
    ['high', 'Ġtide']
    """
    vocab_size = checked(vocab_size, _VocabSize, "vocab_size")
    roles = {"pad_token": pad_token, "bos_token": bos_token, "eos_token": eos_token}
    chosen = choose_recipe(recipe, like)
    chosen = with_tokens(chosen, special_tokens, added_tokens, roles, chat_template)
    own_tokens = chosen.spec.added_tokens
    chosen = with_reserved_tokens(chosen, reserved_tokens, vocab_size)
    max_token_length = checked(max_token_length, _TokenLength | None, "max_token_length")
    min_frequency = checked(min_frequency, Count, "min_frequency")
    if model_max_length is None:
        model_max_length = side_files.length_limit(chosen.config)
    else:
        kind = _PaddedLength if chosen.pads_to_limit else _Positive
        model_max_length = checked(model_max_length, kind, "model_max_length")
    transition = checked(transition, Count | None, "transition")
    trainer = learning.make_trainer(
        chosen, vocab_size, min_frequency, max_token_length, show_progress, transition
    )
    fairness = Parity.of(chosen, trainer, parity, parity_ratios, parity_texts)
    if output is not None:
        check_folder(output)
        if baselines is not None and not isinstance(baselines, Mapping):
            baselines = listed(baselines)
        others = measuring.load_baselines(baselines, chosen)
    elif baselines is not None:
        raise ConfigError("baselines are for the model card; give an output too, or leave them out")

    options = ReadOptions(field, documents, separator, input_format, exclude).by_lines()
    if held_out is None and not chosen.learns_merges:
        held_out = 0  # It would measure nothing, and could cost a rare character its token.
    measures = output is not None or bool(held_out)
    how = Counting(options, max_bytes, seed, max_words, ray, show_progress, measures, held_out)
    sources = training_sources(inputs, options, output, keeps_apart=fairness is not None)
    chosen = as_counted(chosen, sources)
    if fairness:
        fairness.prepare(sources, learning.counter(chosen), how)
    if save_counts is not None:
        compared = baselines.values() if isinstance(baselines, Mapping) else listed(baselines)
        parallel = fairness.paths if fairness else []
        check_counts_target(save_counts, sources, like, chat_template, *compared, *parallel)
    parts = count_sources(sources, learning.counter(chosen), how)
    counts = mixed(parts, chosen.is_byte_level, max_words)
    require_words(counts, sources, max_words)
    if save_counts is not None:
        WordCounts(counts).save(save_counts)
    blank = chosen.spec.model
    model = fairness.learn(blank, parts) if fairness else learn(blank, trainer, counts.table)
    pipeline = learning.assembled(chosen, model, vocab_size, model_max_length)
    tokenizer = Tokenizer(pipeline)
    if output is None:
        return tokenizer

    rows = measuring.measure(
        parts, [tokenizer, *(each for _, each in others)], chosen.is_byte_level
    )
    fields = [name for each in sources for f in each.files for name in f.fields or options.fields]
    settings = {
        "recipe": chosen.name,
        "model": type(tokenizer.model).__name__,
        "vocab_size": vocab_size,
        "special_tokens": [token.content for token in own_tokens if token.special],
        "added_tokens": [token.content for token in own_tokens if not token.special],
        "reserved_tokens": len(chosen.spec.added_tokens) - len(own_tokens),
        "roles": chosen.config.roles,
        "has_chat_template": bool(chosen.config.templates),
        "min_frequency": min_frequency,
        "max_token_length": max_token_length,
        "transition": getattr(trainer, "transition", None),
        "parity": fairness and fairness.summary,
        "model_max_length": model_max_length,
        "inputs": [row.name for row in rows],
        "weights": sources[0].weight and [source.weight for source in sources],
        "max_bytes": how.max_bytes,
        "seed": how.seed,
        "held_out": how.held_out,
        "field": ", ".join(dict.fromkeys(fields or options.fields)),
        "documents": documents,
        "separator": separator,
        "max_words": max_words,
        "distinct_words": len(counts.table.counts),
        "word_occurrences": counts.occurrences,
        "pruned_words": counts.pruned_words,
        "pruned_occurrences": counts.pruned_occurrences,
    }
    sizes = [(name, each.get_vocab_size()) for name, each in others]
    files = card.card_files(output, tokenizer.get_vocab_size(), sizes, rows, settings)
    writing.write(output, pipeline.spec, pipeline.config, extra=files)
    return tokenizer


def choose_recipe(name: str | None, like: object) -> Recipe:
    if like is not None:
        if name is not None:
            raise ConfigError("give a recipe or a tokenizer to be like, not both")
        return recipe_like(like)
    name = DEFAULT_RECIPE if name is None else require_text(name, "recipe")
    if name not in RECIPES:
        raise ConfigError(f"recipe is {name!r:.80}; choose one of {', '.join(RECIPES)}")
    return RECIPES[name]


def check_counts_target(path: StrPath, sources: Sequence[Source], *also_read: object) -> None:
    """Raises before the counting, and keeps a slip of the hand from replacing the corpus."""
    name = path_name(path)
    if not os.path.isdir(os.path.dirname(name) or "."):
        raise MissingFileError(f"{name}: cannot write the file: its folder does not exist")
    refuse_overwriting(name, [path for source in sources for path in source.paths], also_read)


def as_counted(recipe: Recipe, sources: Sequence[Source]) -> Recipe:
    """`Tokenizer.count_words` knows no split for counting only, and its counts must serve too."""
    if recipe.counting_split:
        plain = replace(recipe, counting_split=None)
        if counted_by(learning.counter(plain), sources):
            return plain
    return recipe
