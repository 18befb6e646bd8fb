"""Weights, the cap on bytes, held-out text and the card."""

import gzip
import json
import random
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

import tokmill
from tokmill._inputs import units
from tokmill._recipes import counting, held_out, measuring
from tokmill.errors import ConfigError, InputError


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def numbered(name, count, letter="a"):
    """Each line is a word of its own, and takes 8 bytes."""
    text = "".join(f"{letter}{number:06}\n" for number in range(count)).encode()
    Path(name).write_bytes(gzip.compress(text) if name.endswith(".gz") else text)
    return name


def counted(inputs, **options):
    tokmill.train(inputs, recipe="whitespace", vocab_size=60, save_counts="counts", **options)
    return dict(tokmill.WordCounts.load("counts").items())


def total(counts, letter):
    return sum(count for word, count in counts.items() if word[0] == letter)


@pytest.mark.parametrize("max_bytes", [None, 4000, 30_000])
@pytest.mark.parametrize("sizes", [(100, 9000), (9000, 170)])
def test_weights_are_shares_whatever_the_sizes(sizes, max_bytes):
    inputs = {numbered("a.txt", sizes[0]): 3, numbered("b.gz", sizes[1], "b"): 1}
    counts = counted(inputs, max_bytes=max_bytes)
    assert total(counts, "a") / total(counts, "b") == pytest.approx(3, rel=0.01)
    assert len(counts) == sum(sizes) if max_bytes is None else 8 * len(counts) <= max_bytes


@pytest.mark.parametrize("recipe", ["gpt2", "sentencepiece"])
def test_a_weight_is_as_good_as_repeating_and_shares_are_of_bytes(recipe):
    Path("en").write_text("tide ebb low\n" * 20)
    Path("hi").write_text("जलथल\n" * 20, "utf-8")
    assert Path("en").stat().st_size == Path("hi").stat().st_size
    tokmill.train({"en": 1.5, "hi": 0.5}, recipe=recipe, save_counts="weighted")
    tokmill.train(["en", "en", "en", "hi"], recipe=recipe, save_counts="repeated")
    assert Path("weighted").read_bytes() == Path("repeated").read_bytes()


def test_counts_take_weights_as_their_text_does():
    expected = counted({numbered("a", 70): 2, numbered("b", 900, "b"): 5})
    for name in "ab":
        tokmill.train(name, recipe="whitespace", save_counts=f"{name}.counts")
    assert counted({"a.counts": 2, "b": 5}) == expected
    assert counted({tokmill.WordCounts.load("a.counts"): 2, "b.counts": 5}) == expected


def test_scaling_keeps_the_total_and_each_count_within_one():
    rng = random.Random(0)
    counts = tokmill.load().count_words(["".join(rng.choices("abc é", k=9000))])
    before = dict(counts.items())
    for factor in (0.01, 0.4, 1, 1.4, 3, 1e6 / 7):
        after = dict(counts.scale(factor).items())
        assert sum(after.values()) == pytest.approx(factor * sum(before.values()), abs=1)
        assert all(abs(after.get(word, 0) - factor * n) <= 1 for word, n in before.items())
        assert min(after.values()) > 0
    assert len(counts.scale(1e-9).scale(2).merge(counts)) == len(counts)
    for factor in (0, -1, float("nan"), float("inf"), 1e30, "2", True):
        with pytest.raises(tokmill.TokenizerError, match="factor"):
            counts.scale(factor)


@pytest.mark.parametrize("name", ["a.txt", "a.gz"])
def test_a_sample_fills_the_cap_from_all_over(name):
    inputs = [numbered(name, 10_000), numbered("b", 30_000, "b")]
    counts = counted(inputs, max_bytes=32_000)
    assert 31_500 < 8 * len(counts) <= 32_000
    tenths = [sum(word.startswith(f"a00{n}") for word in counts) for n in range(10)]
    assert 60 < min(tenths) <= max(tenths) < 140
    assert counted(inputs, max_bytes=32_000, seed=1).keys() != counts.keys()
    assert len(counted(inputs, max_bytes=320_000)) == 40_000


def test_a_small_sample_reads_a_part_of_a_large_corpus_and_looks_past_markup(monkeypatch):
    lines = (json.dumps({"text": f"a{number:06}", "more": "x" * 90}) for number in range(20_000))
    Path("a.jsonl").write_text("\n".join(lines))
    monkeypatch.setattr(units, "UNIT_BYTES", 8000)
    read, read_unit = set(), units.read_unit
    monkeypatch.setattr(
        units, "read_unit", lambda unit, *a, **k: read.add(unit) or read_unit(unit, *a, **k)
    )
    counts = counted("a.jsonl", max_bytes=14_000)
    assert 13_800 < 7 * len(counts) <= 14_000
    assert {word[:4] for word in counts} == {f"a0{n:02}" for n in range(20)}
    assert sum(unit.end - unit.start for unit in read) < Path("a.jsonl").stat().st_size / 2


def test_a_source_whose_documents_exceed_the_cap_is_not_left_out_in_silence():
    inputs = [numbered("a", 9), numbered("b", 900, "b")]
    with pytest.warns(UserWarning, match="^b: most of this text is never drawn") as caught:
        counts = counted(inputs, max_bytes=1000, documents="file")
    assert (total(counts, "a"), total(counts, "b"), len(caught)) == (9, 0, 1)


def test_threads_change_nothing():
    inputs, results = {numbered("a", 40_000): 1, numbered("b", 900, "b"): 2}, []
    try:
        for threads in (1, 3):
            tokmill.set_threads(threads)
            counts = counted(inputs, max_bytes=200_000, held_out=0.1, output="out")
            results.append((counts, Path("out/README.md").read_bytes()))
    finally:
        tokmill.set_threads(None)
    assert results[0] == results[1]


def test_extend_follows_the_weights():
    Path("a").write_text("zqzq\n" * 90)
    Path("b").write_text("xjxj\n" * 9)
    base = tokmill.load()
    for weights, pair in (((1, 2), "xj"), ((2, 1), "zq")):
        inputs = dict(zip("ab", weights, strict=True))
        new = tokmill.extend(base, inputs, new_tokens=1, max_bytes=300).get_vocab()
        (token,) = new.keys() - base.get_vocab().keys()
        assert set(token) & set(pair)


@pytest.mark.parametrize("call", [tokmill.train, lambda i: tokmill.extend(None, i, new_tokens=1)])
@pytest.mark.parametrize(
    ("name", "data", "weight", "message"),
    [
        *(("b", b"b", weight, "b: the weight is") for weight in (0, -1, float("nan"), "1", None)),
        ("b", b"", 1, "b: the source is empty"),
        ("b", b" \n\n", 1, "b: the source has no words"),
        ("b.gz", gzip.compress(b"", mtime=0), 1, "b.gz: the source has no words"),
        ("b.jsonl", b'{"text": ""}\n', 1, "b.jsonl: the source has no words"),
    ],
)
def test_bad_sources_are_refused_before_counting(call, name, data, weight, message, monkeypatch):
    monkeypatch.delattr(counting, "word_counter")
    Path(name).write_bytes(data)
    with pytest.raises(tokmill.TokenizerError, match=message):
        call({numbered("a", 9): 1, name: weight})


def test_extend_refuses_a_bad_length_before_counting(monkeypatch):
    monkeypatch.delattr(counting, "word_counter")
    with pytest.raises(tokmill.TokenizerError, match="max_token_length"):
        tokmill.extend(None, numbered("a", 9), new_tokens=1, max_token_length=-1)


def test_saved_counts_replace_no_file_that_the_call_reads():
    inputs, parallel = [numbered("a", 9), numbered("b", 9)], numbered("parallel", 1)
    Path("chat.jinja").write_text("{{ messages[0].content }}")
    tokmill.load().save("base.json")
    for target, options in [
        (parallel, {"parity_texts": ["a", "par*"]}),
        ("chat.jinja", {"chat_template": "chat.jinja"}),
        ("base.json", {"baselines": {"base": "base.json"}}),
        ("base.json", {"baselines": Path().glob("*.json")}),
    ]:
        before = Path(target).read_bytes()
        with pytest.raises(ConfigError, match="would overwrite this input"):
            tokmill.train(inputs, output="out", save_counts=target, **options)
        assert Path(target).read_bytes() == before


def test_what_cannot_be_sampled_or_mixed():
    a, b, words = numbered("a", 9), numbered("b", 9), tokmill.load().count_words(["a"])
    for inputs, options, message in [
        ({a: 1, b: 99}, {"max_bytes": 100}, "a: max_bytes leaves 1 bytes"),
        ("-", {"max_bytes": 100}, "standard input: .* no pipe"),
        (words, {"max_bytes": 100}, "every input is counted"),
        ({a: 1e-300, b: 1e300}, {}, "a: its weight is too small"),
        ({words: 0}, {}, r"inputs\[0\]: the weight"),
        (a, {"max_bytes": 0}, "max_bytes"),
        (a, {"held_out": 1}, "held_out"),
        (a, {"baselines": [None]}, "give an output"),
    ]:
        with pytest.raises(ConfigError, match=message):
            tokmill.train(inputs, **options)
    with pytest.raises(InputError, match="inputs is empty"):
        tokmill.train({})


def table():
    lines = Path("out/README.md").read_text("utf-8").splitlines()
    return [line[2:-2].split(" | ") for line in lines if line.startswith("|")]


@pytest.mark.parametrize("sample_bytes", [held_out.SAMPLE_BYTES, 800])
def test_the_card_measures_exactly_what_was_not_counted(sample_bytes, monkeypatch):
    monkeypatch.setattr(held_out, "SAMPLE_BYTES", sample_bytes)
    inputs = [numbered("a", 4000), numbered("b", 2000, "b")]
    base = tokmill.load()
    base.enable_truncation(3)
    counts = counted(inputs, held_out=0.1, output="out", baselines={"base": base})
    head, _, *rows = table()
    assert head[-2:] == ["This tokenizer (60)", "`base` (32,000)"]
    assert set(counts.values()) == {1}
    for name, row in zip(inputs, rows, strict=True):
        lines = Path(name).read_text().splitlines(keepends=True)
        held = [line for line in lines if line.strip() not in counts]
        assert 8 * len(held) == min(8 * len(lines) // 10, sample_bytes)
        assert held[0] < lines[len(lines) // 5] < lines[-len(lines) // 5] < held[-1]
        tokens = [
            each.count_batch(held, add_special_tokens=False).sum()
            for each in (tokmill.load("out"), tokmill.load())
        ]
        assert [row[0], *row[2:]] == [
            f"`{name}`",
            f"{8 * (len(lines) - len(held)):,}",
            f"{8 * len(held):,} bytes of held-out text",
            *(f"{8 * len(held) / count:.2f}" for count in tokens),
        ]


def test_under_a_cap_the_card_measures_text_that_was_left_out(monkeypatch):
    monkeypatch.setattr(held_out, "SAMPLE_BYTES", 4000)
    samples, measure = [], measuring.measure
    monkeypatch.setattr(
        measuring,
        "measure",
        lambda parts, *a: samples.append(parts[0].sample) or measure(parts, *a),
    )
    counts = counted(numbered("a", 9000), max_bytes=16_000, output="out")
    assert counts == counted("a", max_bytes=16_000)
    assert table()[2][2:4] == [f"{8 * len(counts):,}", "4,000 bytes of held-out text"]
    assert counts.keys().isdisjoint(text.strip() for text in samples[0].texts)


def test_by_default_only_a_card_and_a_large_source_cost_text():
    inputs = [numbered("a", 40_000), numbered("b", 900, "b")]
    counts = counted(inputs, output="out")
    assert (total(counts, "a"), total(counts, "b")) == (39_600, 900)
    origins = [row[3] for row in table()[2:]]
    assert origins == ["3,200 bytes of held-out text", "7,200 bytes of training text"]
    assert len(counted(inputs)) == len(counted(inputs, output="out", held_out=0)) == 40_900


def test_the_card_costs_a_vocabulary_of_characters_none_of_them():
    letters = [chr(point) for point in range(33, 127)]
    Path("a").write_text("".join(f"{letter * 30}\n" for letter in letters) + " " * 300_000)
    ours = tokmill.train("a", recipe="characters", output="out")
    assert set(letters) <= ours.get_vocab().keys()


def test_names_stay_text_in_the_card_and_the_chart():
    name = "`|<b>&\n\x1b\uffff\ud800"
    for folder in ("en", "hi"):
        Path(folder).mkdir()
    inputs = [numbered("en/[x](y)&.txt", 9), numbered("hi/[x](y)&.txt", 9)]
    counted(inputs, output="out", baselines={name: None})
    head, _, *rows = table()
    assert head[-1] == r"`\x60\x7c<b>&\n\x1b\uffff\ud800` (32,000)"
    assert [row[0] for row in rows] == [f"`{each}`" for each in inputs]
    chart = ElementTree.parse("out/tokenizer_card.svg").getroot()
    assert {re.sub("{.*}", "", each.tag) for each in chart} == {"title", "rect", "text"}
    assert "en/[x](y)&.txt (training text)" in list(chart.itertext())
    widths = [float(each.get("width")) for each in chart if each.get("x") and each.get("width")]
    rates = [float(rate) for row in rows for rate in row[-2:]]
    assert [w / max(widths) for w in widths] == pytest.approx([r / max(rates) for r in rates], 0.01)
