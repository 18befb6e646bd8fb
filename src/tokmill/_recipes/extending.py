"""Learns more merges for a BPE tokenizer, keeping every id that it has."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from tokmill._base.arguments import as_size
from tokmill._base.files import StrPath
from tokmill._base.folders import check_folder
from tokmill._base.progress import progress_bar
from tokmill._inputs.records import Documents, Exclude, Field, InputFormat, ReadOptions
from tokmill._recipes.adapting import Original, tokenize_words
from tokmill._recipes.counting import Counting, count_sources, counted_by
from tokmill._recipes.like import counting_split
from tokmill._recipes.mixing import mixed
from tokmill._recipes.recipe import with_last_split
from tokmill._recipes.sources import Source, TrainingInputs, training_sources
from tokmill._spec import merges, models, walk
from tokmill._training.bpe import continue_bpe
from tokmill._training.table import WordTable
from tokmill.errors import ConfigError
from tokmill.tokenizer import Tokenizer


def extend(
    tokenizer: object,
    inputs: TrainingInputs,
    *,
    new_tokens: int,
    output: StrPath | None = None,
    min_frequency: int = 2,
    max_token_length: int | None = None,
    max_bytes: int | None = None,
    seed: int = 0,
    field: Field = "text",
    documents: Documents | None = None,
    separator: str | None = None,
    input_format: InputFormat | None = None,
    exclude: Exclude = (),
    show_progress: bool = True,
) -> Tokenizer:
    """A copy of a BPE tokenizer with up to `new_tokens` more entries, learned from `inputs`.

    Every old id keeps its token. `inputs` are files, folders, globs or WordCounts, or a dict of
    their weights. `max_bytes` caps the text, by a sample that `seed` decides. `output` gets a
    folder with the original's config.

    >>> tok = tokmill.load()
    >>> counts = tok.count_words(["neaptide"] * 9)
    >>> tokmill.extend(tok, counts, new_tokens=9).encode("neaptide").tokens
    ['[CLS]', 'Ġneaptide', '[SEP]']
    """
    new_tokens = as_size(new_tokens, "new_tokens")
    min_frequency = as_size(min_frequency, "min_frequency")
    if max_token_length is not None:
        max_token_length = as_size(max_token_length, "max_token_length")
    if output is not None:
        check_folder(output)
    original = Original.of(tokenizer, "extend")
    model, added = original.model, original.spec.added_tokens
    first_id = 1 + max([*model.vocab.values(), *(token.id for token in added)], default=-1)
    if first_id + new_tokens > models.MAX_ID + 1:
        raise ConfigError(
            f"new_tokens is {new_tokens}, but ids stop at {models.MAX_ID}; ask for fewer"
        )
    options = ReadOptions(field, documents, separator, input_format, exclude).by_lines()
    how = Counting(options, max_bytes, seed, show_progress=show_progress)
    table = _words(original, training_sources(inputs, options, output), how)

    # An added token outside the model's vocabulary is numbered after it whenever it is loaded.
    vocab = model.vocab | {token.content: token.id for token in added}
    letters = _missing_symbols(model, vocab, table, min_frequency)[: (new_tokens + 1) // 2]
    vocab |= {letter: id for id, letter in enumerate(letters, first_id)}
    unmergeable = [model.unk_token, *models.BYTE_TOKENS * model.byte_fallback]
    with progress_bar("Learning merges", show=show_progress) as bar:
        entries, pairs = continue_bpe(
            vocab,
            *tokenize_words(replace(model, vocab=vocab), table),
            table.counts,
            new_tokens=new_tokens - len(letters),
            first_id=first_id + len(letters),
            continuing_subword_prefix=model.continuing_subword_prefix,
            min_frequency=min_frequency,
            max_token_length=max_token_length,
            frozen=[vocab[token] for token in unmergeable if token in vocab],
            progress=bar.update,
        )
    old_pairs = merges.unpack(model.merges)
    # A repeated merge would take the later rank; and text must not merge into a reserved token.
    reserved = {*unmergeable, *(token.content for token in added if token.special)}
    known, skip = set(old_pairs), len(model.continuing_subword_prefix or "")
    pairs = [
        p for p in dict.fromkeys(pairs) if p not in known and p[0] + p[1][skip:] not in reserved
    ]
    grown = replace(model, vocab=vocab | entries, merges=merges.pack_pairs(old_pairs + pairs))
    return original.adapted(replace(original.spec, model=grown), output, {})


def _words(original: Original, sources: Sequence[Source], how: Counting) -> WordTable:
    counter = pipeline = original.pipeline
    if not counted_by(pipeline, sources):
        spec = with_last_split(pipeline.spec, counting_split(original.spec, learns_merges=True))
        counter = pipeline.edited(pre_tokenizer=spec.pre_tokenizer)
    counts = mixed(count_sources(sources, counter, how), walk.is_byte_level(original.spec))
    # Added tokens are counted as words, with any whitespace that they strip, but never merge.
    added = {text.strip() for text in pipeline.as_matched(original.spec.added_tokens)}
    return WordTable.of(
        {word: count for word, count in counts.table.items() if word.strip() not in added}
    )


def _missing_symbols(
    model: models.BPE, vocab: dict[str, int], table: WordTable, min_frequency: int
) -> list[str]:
    """Commonest first. No merge can use a character that the vocabulary lacks."""
    prefix, suffix = model.continuing_subword_prefix or "", model.end_of_word_suffix or ""

    def symbols(word: str) -> Iterator[str]:
        last = len(word) - 1
        return (prefix * (at > 0) + char + suffix * (at == last) for at, char in enumerate(word))

    missing: Counter[str] = Counter()
    known = vocab.keys()
    for word, count in table.items():
        if prefix or suffix or not known >= set(word):
            for symbol in symbols(word):
                if symbol not in vocab:
                    missing[symbol] += count
    common = (symbol for symbol, count in missing.items() if count >= min_frequency)
    return sorted(common, key=lambda symbol: (-missing[symbol], symbol))
