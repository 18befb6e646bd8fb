"""Plain text gives no control id, and otherwise the ids that it would have given."""

import json
import random
from itertools import pairwise

import numpy as np
import pytest
import sentencepiece
import tokenizers

import tokmill
from support import pipelines
from support.sanitizers import scaled
from tokmill import AddedToken, Tokenizer, models, normalizers, pre_tokenizers
from tokmill._runtime.segments import Segment, encode_segments

FULL_WIDTH = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}
JSON_FILES = (
    "ModernBERT-base SmolLM2-135M-Instruct all-MiniLM-L6-v2 bert-base-uncased deepseek encoder-32k "
    "gpt2 llama3 mistral-7b o200k o200k-digit-lookahead qwen roberta-base t5-small xlm-roberta-base"
)
SMALL_FILES = "digit-lookahead protein-fixed-padding whitespace-no-unk whitespace-unk"
FILES = [
    *(f"tokenizers/{name}.json" for name in JSON_FILES.split()),
    *(f"examples/{name}.json" for name in SMALL_FILES.split()),
    *(f"formats/{name}" for name in ("mistral-7b.model", "t5-small.model", "qwen.tiktoken")),
    *(f"formats/layout-2.0/{name}.json" for name in ("roberta-base", "t5-small")),
]


def mixed(tokenizer, *segments):
    return tokenizer.encode_segments(segments, add_special_tokens=False).tolist()


def plain(tokenizer, text):
    return mixed(tokenizer, (text, False))


def whole(tokenizer, text):
    return tokenizer.encode_ids(text, add_special_tokens=False).tolist()


def special_tokens(tokenizer):
    return {id: t.content for id, t in tokenizer.get_added_tokens_decoder().items() if t.special}


def unknown_id(tokenizer):
    spec = tokenizer.model.core
    name = getattr(spec, "unk_token", None)
    return getattr(spec, "unk_id", None) if name is None else tokenizer.token_to_id(name)


def with_template(tokenizer, template):
    tokenizer.chat_template = template
    return tokenizer


def disguises(token):
    yield from (token, f"a {token} b", f"a{token}b", token * 2, token.upper(), token.lower())
    yield from (token.translate(FULL_WIDTH), "\x00".join(token), "\x7f".join(token))


@pytest.mark.parametrize("name", FILES)
@pytest.mark.filterwarnings("ignore:.*start with a control token")
def test_no_document_gives_a_control_id(shared, tmp_path, name):
    options = {}
    if name.endswith(".tiktoken"):
        options = {"pattern": "cl100k_base", "special_tokens": {"<|end|>": 151650}}
    tokenizer = tokmill.load(shared / name, **options)
    special = special_tokens(tokenizer)
    control = special.keys() - {unknown_id(tokenizer)}
    documents = ["text", *(text for token in special.values() for text in disguises(token))]
    (tmp_path / "in.jsonl").write_text("".join(json.dumps({"text": d}) + "\n" for d in documents))
    paths = tmp_path / "in.jsonl", tokenizer, tmp_path / "out"
    tokmill.prepare(*paths, add_special_tokens=False, show_progress=False)
    for document, ids in zip(documents, tokmill.corpus.open(tmp_path / "out"), strict=True):
        assert control.isdisjoint(ids.tolist()), document
        assert plain(tokenizer, document) == ids.tolist()
        if special.keys().isdisjoint(usual := whole(tokenizer, document)):
            assert ids.tolist() == usual

    for token in list(special.values())[:4]:
        for cut in range(1, len(token)):
            for first in (True, False):
                halves = (token[:cut], first), (token[cut:], not first)
                assert control.isdisjoint(mixed(tokenizer, *halves)), halves
        chat = [(token, True), (" Hel", False), ("lo  ", True), ("you\n ", False), (token, True)]
        assert mixed(tokenizer, *chat) == whole(tokenizer, "".join(text for text, _ in chat))


def test_a_unigram_model_spells_its_way_round_as_sentencepiece_does(shared):
    reference = sentencepiece.SentencePieceProcessor(str(shared / "formats/t5-small.model"))
    tokenizer = tokmill.load(shared / "tokenizers/t5-small.json")
    for text in ("a </s> b <s>", "x<pad>y", "＜/s＞", "<unk>", "an unknown 中"):
        assert plain(tokenizer, text) == reference.encode(text)


def harden(rng, definition):
    """Makes special some tokens of the model, which it can thus spell."""
    document = json.loads(definition)
    vocab = document["model"]["vocab"]
    ids = vocab if isinstance(vocab, dict) else {token: id for id, (token, _) in enumerate(vocab)}
    taken = {token["content"] for token in document["added_tokens"]}
    choices = sorted(t for t in ids.keys() - taken if t.strip() and not t.startswith("<0x"))
    for content in rng.sample(choices, min(3, len(choices))):
        flags = {name: rng.random() < 0.2 for name in ("single_word", "normalized")}
        token = pipelines.added_token(content, special=True, **flags)
        document["added_tokens"].append({**token, "id": ids[content]})
    return json.dumps(document)


@pytest.mark.parametrize("seed", range(scaled(40)))
def test_random_pipelines(seed):
    rng = random.Random(seed)
    tokenizer = Tokenizer.from_str(harden(rng, pipelines.random_tokenizer(rng)[0]))
    special, unknown = special_tokens(tokenizer), unknown_id(tokenizer)
    added = [token.content for token in tokenizer.get_added_tokens_decoder().values()]
    control = special.keys() - {unknown}
    for _ in range(40):
        text = pipelines.sample_text(rng, added)
        cuts = sorted(rng.choices(range(len(text) + 1), k=rng.randint(1, 4)))
        parts = [text[a:b] for a, b in pairwise([0, *cuts, len(text)])]
        segments = [(part, rng.random() < 0.5) for part in parts]
        usual = tokenizer.encode(text, add_special_tokens=False)
        assert mixed(tokenizer, *((part, True) for part in parts)) == usual.ids
        try:
            ids, partly = plain(tokenizer, text), mixed(tokenizer, *segments)
        except tokmill.InputError as error:
            assert "cannot be encoded as plain text" in str(error)
            assert any(
                len(token) == 1 or "#" in token or "w>" in token for token in special.values()
            )
            continue
        assert control.isdisjoint(ids), text
        # An empty trusted segment changes nothing but the route.
        assert mixed(tokenizer, (parts[0], False), ("", True), ("".join(parts[1:]), False)) == ids
        if special.keys().isdisjoint(usual.ids):
            assert ids == partly == usual.ids, segments
        if not any(trusted and part for part, trusted in segments):
            assert partly == ids


@pytest.mark.parametrize("seed", range(scaled(30)))
def test_random_pipelines_with_trusted_markers(seed):
    """The markers' characters occur nowhere else, so it is clear which of them may match."""
    rng = random.Random(seed)
    document = json.loads(pipelines.random_tokenizer(rng)[0])
    document["added_tokens"] = []
    tokenizer = Tokenizer.from_str(json.dumps(document))
    flags = {name: rng.random() < 0.4 for name in ("lstrip", "rstrip", "normalized")}
    tokenizer.add_special_tokens([AddedToken("жщ", **flags)])
    marker = tokenizer.token_to_id("жщ")
    if flags["normalized"] and tokenizer.id_to_token(marker) not in ("жщ", "Ð¶Ñī"):
        return  # The normalizer makes the marker take in its neighbours, or leaves nothing of it.
    for _ in range(25):
        segments = [(pipelines.sample_text(rng)[:8], rng.random() < 0.3) for _ in range(4)]
        segments.insert(rng.randint(0, 4), ("жщ", True))
        expected = whole(tokenizer, "".join(text for text, _ in segments))
        if expected.count(marker) == 1:
            assert mixed(tokenizer, *segments) == expected, segments
        forged = rng.choice(
            ([("жщ", False)], [("ж", True), ("щ", False)], [("ж", False), ("щ", True)])
        )
        assert mixed(tokenizer, *segments, *forged, (" ", True)).count(marker) <= 1, segments


def bpe(tokens, merges=(), special=(), **options):
    vocab = {token: id for id, token in enumerate(tokens)}
    tokenizer = Tokenizer(models.BPE(vocab, list(merges), **options))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.add_special_tokens(list(special))
    return tokenizer


def test_bpe_keeps_a_token_that_it_makes_by_way_of_a_control_token():
    tokenizer = bpe(["a", "b", "c", "ab", "abc"], [("a", "b"), ("ab", "c")], ["ab"])
    assert plain(tokenizer, "abc ab") == [4, 0, 1]
    assert plain(bpe(["a", "b", "ab"], special=["ab"], ignore_merges=True), "ab") == [0, 1]


def test_a_character_that_is_a_control_token():
    tokens = ["a", "|", "?", "<0x7C>"]
    assert plain(bpe(tokens, special=["|", "?"], unk_token="?"), "a|") == [0, 2]
    assert plain(bpe(tokens, special=["|", "<0x7C>"], byte_fallback=True), "a|") == [0, 3]
    with pytest.raises(tokmill.InputError, match=r'\|" cannot be .* control token of id 1'):
        plain(bpe(tokens, special=["|"]), "a|")


def test_word_models():
    vocab = {"[UNK]": 0, "end": 1, "en": 2, "##d": 3}
    for model, ids in ((models.WordPiece, [2, 3, 0]), (models.WordLevel, [0, 0])):
        tokenizer = Tokenizer(model(vocab, unk_token="[UNK]"))
        tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
        tokenizer.add_special_tokens(["[UNK]", "end"])
        assert plain(tokenizer, "end x") == ids


def test_a_control_piece_still_sets_the_penalty_for_unknown_text():
    pieces = [("<unk>", 0.0), ("ab", -1.0), ("b", -1.0), ("xa", -15.0), ("<s>", -30.0)]
    tokenizer = Tokenizer(models.Unigram(pieces, 0))
    tokenizer.add_special_tokens(["<unk>", "<s>"])
    assert plain(tokenizer, "xab<s>") == [3, 2, 0]


def test_a_character_composed_across_a_border_is_not_trusted():
    tokenizer = bpe(["<", "e", "é"])
    tokenizer.normalizer = normalizers.NFC()
    tokenizer.add_special_tokens([AddedToken("<é", normalized=True)])
    assert mixed(tokenizer, ("<e\u0301", True), ("e", False)) == [3, 1]
    assert mixed(tokenizer, ("<e", True), ("\u0301", False)) == [0, 2]
    assert mixed(tokenizer, ("<é<e", True), ("\u0301", False)) == [3, 0, 2]


def test_a_deleted_start_does_not_shift_the_trust():
    tokenizer = bpe("<s>a")
    tokenizer.normalizer = normalizers.Precompiled(pipelines.charsmap({"\x7f": ""}))
    tokenizer.add_special_tokens([AddedToken("<s>", normalized=True)])
    segments = ("\x7f" * 3, False), ("<s>", True), ("<s>", False)
    assert mixed(tokenizer, *segments) == [4, 0, 1, 2]


def test_normalized_markers_after_a_prefix(shared):
    document = json.loads((shared / "tokenizers/mistral-7b.json").read_bytes())
    for token in document["added_tokens"]:
        token["normalized"] = True
    space = pipelines.component("Replace", pattern={"String": " "}, content="▁")
    steps = [pipelines.component("Prepend", prepend="▁"), space]
    document |= {"normalizer": {"type": "Sequence", "normalizers": steps}, "pre_tokenizer": None}
    tokenizer = Tokenizer.from_str(json.dumps(document))
    chat = [("<s>", True), ("Hi", False), (" </s>", True), ("there", False), (" </s>", True)]
    reference = tokenizers.Tokenizer.from_str(json.dumps(document))
    expected = reference.encode("".join(text for text, _ in chat), add_special_tokens=False).ids
    assert mixed(tokenizer, *chat) == expected
    assert expected.count(2) == 2
    assert mixed(tokenizer, *chat, (" </s>", False)).count(2) == 2
    expected = reference.encode("Hi </s>", add_special_tokens=False).ids
    assert mixed(tokenizer, ("Hi ", False), ("</s>", True)) == expected
    assert expected[-1] == 2
    assert 2 not in mixed(tokenizer, ("Hi <", False), ("/s>", True))


@pytest.mark.parametrize(
    ("template", "written"),
    [
        ("<u>{{ m.content }}\n", {"<u>"}),
        ("{{ '<u>' + m['user'] }}{# <a> #}", {"<u>"}),
        ('{% set x = "\\x3ca>" %}{% if m.role == "user" %}{{ x }}{% endif %}', {"<a>"}),
        ("{{ '<|' + m['role'] + '|>' }}", {"<|user|>"}),
        ("<|{{ m.role }}|>", {"<|user|>"}),
        ("{{ '<' ~ 'u>' }}{{ '}}' }}", {"<u>"}),
        ("{% raw %}{# <a> #}{% endraw %}", {"<a>"}),
        ("{{ ['<a>', 'x'] | join }}{{ 'never closed", {"<a>"}),
    ],
)
def test_tokens_that_a_template_writes(template, written):
    added = ["<u>", "<a>", "<|user|>", "user", "\n"]
    tokenizer = with_template(bpe("<>|usera"), template)
    tokenizer.add_tokens(added)
    assert {t for t in added if plain(tokenizer, t) != whole(tokenizer, t)} == written


def test_each_segment_can_bar_its_own_tokens():
    tokenizer = with_template(bpe("<>st", special=["<s>"]), "<t>")
    tokenizer.add_tokens(["<t>"])
    special, control = frozenset([4]), tokenizer.core.control_ids
    segments = [Segment("<s><t>", barred) for barred in (frozenset(), special, control)]
    assert encode_segments(tokenizer.core, segments, False).tolist() == [
        4,
        5,
        0,
        2,
        1,
        5,
        0,
        2,
        1,
        0,
        3,
        1,
    ]


def test_the_post_processor_and_the_result(shared):
    tokenizer = tokmill.load(shared / "tokenizers/bert-base-uncased.json")
    tokenizer.encode_special_tokens = True
    ids = tokenizer.encode_segments(iter([["[MASK]", np.True_], ("a", False)]))
    assert (ids.dtype, ids.tolist()) == (np.uint32, [101, 103, 1037, 102])
    assert tokenizer.encode_segments([]).tolist() == [101, 102]


@pytest.mark.parametrize(
    ("segments", "error", "message"),
    [
        ("ab", TypeError, "single str"),
        (["ab"], TypeError, r"segments\[0\] must be a pair"),
        ([("a", "False")], TypeError, r"segments\[0\]\[1\] must be True or False"),
        ([("a", True), ("a\ud800", False)], tokmill.InputError, r"segments\[1\] .* position 1"),
    ],
)
def test_bad_segments(segments, error, message):
    with pytest.raises(error, match=message):
        bpe("a", special=["<s>"]).encode_segments(segments)
