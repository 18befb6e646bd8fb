"""Each row and each trap of the encoder recipe, as transformers sees them."""

import json
import random

import pytest
import tokenizers

import tokmill

SPECIAL = ["[UNK]", "[CLS]", "[SEP]", "[PAD]", "[MASK]"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Trained with no option, on enough made-up words to fill the default size."""
    root, chance = tmp_path_factory.mktemp("encoder"), random.Random(0)
    words = ("".join(chance.choices("abcdefghijklmnopqrstuvwxyz", k=8)) for _ in range(15_000))
    (root / "a.txt").write_text("Hello world\n" * 50 + "\n".join(words))
    tokmill.train(root / "a.txt", recipe="encoder", output=root / "out")
    return root / "out"


@pytest.fixture(scope="module")
def loaded(folder, auto):
    return auto(folder)


@pytest.fixture(scope="module")
def live(loaded):
    return json.loads(loaded.backend_tokenizer.to_str())


def without_vocabulary(text):
    document = json.loads(text)
    del document["model"]["vocab"], document["model"]["merges"]
    return document


def test_model(loaded, live):
    model = live["model"]
    assert len(loaded) == len(model["vocab"]) == 32_000
    assert (model["type"], model["byte_fallback"], model["unk_token"]) == ("BPE", True, "[UNK]")
    for setting in ("dropout", "continuing_subword_prefix", "end_of_word_suffix"):
        assert model[setting] is None


def test_first_ids(live):
    flags = dict.fromkeys(("normalized", "lstrip", "rstrip", "single_word"), False)
    assert live["added_tokens"] == [
        {"id": id, "content": content, "special": True, **flags}
        for id, content in enumerate(SPECIAL)
    ]


def test_normalizer(loaded):
    normalize = loaded.backend_tokenizer.normalizer.normalize_str
    assert normalize("A\0\ufffd\x07\x7f\x85\t\n\re\x01\u0301\u200dﬁ") == "A\t\n\ré\u200dﬁ"


def test_pre_tokenizer_and_decoder(live):
    flags = dict.fromkeys(("add_prefix_space", "trim_offsets", "use_regex"), True)
    assert live["pre_tokenizer"] == live["decoder"] == {"type": "ByteLevel", **flags}


def test_template_and_type_ids(loaded):
    assert loaded("Hello").tokens() == ["[CLS]", "ĠHello", "[SEP]"]
    pair = loaded("Hello", "world")
    assert pair.tokens() == ["[CLS]", "ĠHello", "[SEP]", "Ġworld", "[SEP]"]
    assert pair["token_type_ids"] == [0, 0, 0, 1, 1]


def test_config(loaded):
    roles = ("bos", "cls", "eos", "sep", "unk", "pad", "mask")
    assert [getattr(loaded, f"{role}_token_id") for role in roles] == [1, 1, 2, 2, 0, 3, 4]
    assert loaded.padding_side == loaded.truncation_side == "right"
    assert loaded.clean_up_tokenization_spaces is False
    assert loaded(["Hello world", "Hello"], padding=True)["input_ids"][1][-2:] == [2, 3]


def test_no_text_gives_the_unknown_token(loaded, live):
    assert set(tokenizers.pre_tokenizers.ByteLevel.alphabet()) <= live["model"]["vocab"].keys()
    points = [*range(0x800), *range(0x800, 0xD800, 61), *range(0xE000, 0x110000, 997)]
    assert 0 not in loaded("".join(map(chr, points)))["input_ids"]


def test_the_length_limit_is_an_integer(loaded, corpus, tmp_path, auto):
    assert (type(loaded.model_max_length), loaded.model_max_length) == (int, 10**9)
    assert len(loaded("Hello world", truncation=True)["input_ids"]) == 4
    tokmill.train(corpus, vocab_size=300, model_max_length=8, output=tmp_path)
    assert len(auto(tmp_path)("Hello world " * 9, truncation=True)["input_ids"]) == 8
    with pytest.raises(tokmill.ArgumentTypeError, match="model_max_length"):
        tokmill.train(corpus, model_max_length=1e9)


def test_the_prefix_space(loaded):
    assert loaded.decode(loaded("Hello")["input_ids"], skip_special_tokens=True) == " Hello"
    assert loaded.tokenize("[MASK]world") == ["[MASK]", "Ġworld"]


def test_the_pipeline_is_that_of_the_example(folder, shared):
    ours, theirs = folder / "tokenizer.json", shared / "tokenizers/encoder-32k.json"
    assert without_vocabulary(ours.read_bytes()) == without_vocabulary(theirs.read_bytes())


def test_the_embedded_default_follows_the_recipe(folder):
    default = tokmill.load()
    expected = without_vocabulary((folder / "tokenizer.json").read_bytes())
    assert without_vocabulary(default.to_str()) == expected
    assert default.get_vocab_size() == 32_000
    text = "The old dog would return to the house"
    assert default.encode(text).tokens[1:-1] == [f"Ġ{word}" for word in text.split()]
    reference = tokenizers.Tokenizer.from_str(default.to_str())
    assert default.encode("x = f(中文)").ids == reference.encode("x = f(中文)").ids
