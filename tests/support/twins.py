"""The same tokenizer in tokmill and in the reference."""

import json
from functools import cache

import tokenizers

import tokmill
from support.texts import random_texts

EXAMPLES = ("digit-lookahead", "protein-fixed-padding", "whitespace-no-unk", "whitespace-unk")
FULL_SIZE = (
    *("ModernBERT-base", "SmolLM2-135M-Instruct", "all-MiniLM-L6-v2", "bert-base-uncased"),
    *("deepseek", "encoder-32k", "gpt2", "llama3", "mistral-7b", "o200k-digit-lookahead", "o200k"),
    *("qwen", "roberta-base", "t5-small", "xlm-roberta-base"),
)


def twins_of_json(text):
    return tokmill.Tokenizer.from_str(text), tokenizers.Tokenizer.from_str(text)


def twins_of_shared(shared, name):
    path = shared / ("examples" if name in EXAMPLES else "tokenizers") / f"{name}.json"
    return tokmill.load(path), tokenizers.Tokenizer.from_file(str(path))


@cache
def _small_json():
    """A byte-level BPE whose first ids are <s>, </s> and <pad>."""
    byte_level = tokenizers.pre_tokenizers.ByteLevel
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE())
    tokenizer.pre_tokenizer = byte_level(add_prefix_space=False)
    tokenizer.decoder = tokenizers.decoders.ByteLevel()
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=500,
        special_tokens=["<s>", "</s>", "<pad>"],
        initial_alphabet=byte_level.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator(random_texts(0, 300) + [" the york"] * 50, trainer)
    tokenizer.add_tokens([tokenizers.AddedToken("<mask>", lstrip=True, rstrip=True)])
    return tokenizer.to_str()


def small_twins(**keys):
    """Twins that need no shared file. `keys` replace those of the JSON."""
    return twins_of_json(json.dumps(json.loads(_small_json()) | keys))


def outcome(call, *arguments, **keywords):
    """The result of a call to the reference, or None if it raises or panics."""
    try:
        return call(*arguments, **keywords)
    except BaseException as error:
        if isinstance(error, Exception) or type(error).__name__ == "PanicException":
            return None
        raise
