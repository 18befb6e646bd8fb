import json

import pytest
import tokenizers

import tokmill
from tokmill._recipes import counting
from tokmill.errors import ConfigError, InputError

RUSSIAN = ["Прилив поднимает все лодки.", "Мельница стоит у воды.", "Вода уходит с отливом."]


def write(path, texts):
    path.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    return path


@pytest.fixture
def sources(corpus, tmp_path):
    return [corpus, write(tmp_path / "ru.jsonl", RUSSIAN)]


@pytest.mark.parametrize("mode", ["equal", "ratios", "texts"])
def test_the_reference_learns_the_same(sources, texts, tmp_path, mode):
    dev = [["The mill stands by the water."], RUSSIAN[1:2]]
    options, arguments = {
        "equal": ({"parity": True}, {"ratio": [1, 1]}),
        "ratios": ({"parity_ratios": [1, 1.8]}, {"ratio": [1, 1.8]}),
        "texts": (
            {"parity_texts": [write(tmp_path / f"{i}.jsonl", each) for i, each in enumerate(dev)]},
            {"dev_iterators": dev},
        ),
    }[mode]
    ours = tokmill.train(dict.fromkeys(sources, 1), recipe="gpt2", vocab_size=330, **options)
    reference = tokenizers.Tokenizer.from_str(ours.to_str())
    trainer = tokenizers.trainers.ParityBpeTrainer(
        330,
        total_symbols=True,
        special_tokens=["<|endoftext|>"],
        initial_alphabet=tokenizers.pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    trainer.train_from_iterator(reference, [texts, RUSSIAN], **arguments)
    assert json.loads(ours.to_str()) == json.loads(reference.to_str())
    plain = tokmill.train(sources, recipe="gpt2", vocab_size=330)
    assert len(ours.encode(RUSSIAN[1])) < 0.7 * len(plain.encode(RUSSIAN[1]))


def test_the_recipes_model_keeps_its_settings_and_the_card_tells(sources, tmp_path):
    output = tmp_path / "out"
    ours = tokmill.train(
        sources, recipe="sentencepiece", vocab_size=500, parity=True, output=output
    )
    assert ours.get_vocab_size() == 500
    assert ours.decode(ours.encode("🦊 вода").ids) == "🦊 вода"
    assert '"parity": {"ratios": [1.0, 1.0]}' in (output / "README.md").read_text()


@pytest.mark.filterwarnings("error")
def test_a_parallel_text_is_read_as_its_input_is(sources, tmp_path):
    parallel = [write(tmp_path / "en.jsonl", ["The mill."]), sources[1]]
    expected = tokmill.train(sources, vocab_size=330, parity_texts=parallel).to_str()
    sources[1].write_text(sources[1].read_text().replace('"text"', '"body"'))
    unwanted = write(tmp_path / "ru-old.jsonl", ["Ебб"])
    inputs = [sources[0], tmp_path / "ru*.jsonl"]
    options = {"field": {inputs[1]: "body"}, "exclude": unwanted.name}
    ours = tokmill.train(inputs, vocab_size=330, parity_texts=parallel, **options)
    assert ours.to_str() == expected


def test_many_inputs_stay_apart(tmp_path):
    words = [chr(0x430 + i) * 2 for i in range(20)]
    inputs = [write(tmp_path / f"{i}.jsonl", [word] * (i + 1)) for i, word in enumerate(words)]
    ours = tokmill.train(inputs, recipe="whitespace", vocab_size=26, parity=True)
    assert ours.id_to_token(25) == words[0]


def test_weights_without_a_cap_are_said_to_have_no_effect(sources):
    with pytest.warns(UserWarning, match="weights only divide max_bytes"):
        tokmill.train(dict(zip(sources, (3, 1), strict=True)), vocab_size=300, parity=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *(({"recipe": name}, "parity does not apply") for name in ("bert", "unigram", "superbpe")),
        ({"parity_ratios": [1]}, "parity_ratios has 1 entries, but there are 2 inputs"),
        ({"parity_ratios": [1, 0]}, r"ratio.*\[1\]"),
        ({"parity_texts": ["a.txt"]}, "parity_texts has 1 entries"),
        ({"parity_ratios": [1, 1], "parity_texts": ["a.txt", "b.txt"]}, "not both"),
    ],
)
def test_bad_options(sources, options, message):
    with pytest.raises(ConfigError, match=message):
        tokmill.train(sources, parity=True, **options)


def test_each_language_needs_words(corpus, tmp_path, monkeypatch):
    monkeypatch.delattr(counting, "word_counter")
    with pytest.raises(ConfigError, match="at least two"):
        tokmill.train(corpus, parity=True)
    blank = write(tmp_path / "blank.jsonl", [" "])
    with pytest.raises(InputError, match=r"blank\.jsonl: the source has no words"):
        tokmill.train([corpus, blank], recipe="whitespace", parity=True)
