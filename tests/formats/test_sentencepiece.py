"""SentencePiece files give the ids and the text of the package sentencepiece."""

import io
import random
import sys
import unicodedata
from functools import cache

import pytest
import sentencepiece
import tokenizers
from sentencepiece.sentencepiece_model_pb2 import ModelProto

import tokmill
from support.texts import random_texts
from tokmill.errors import FormatError, MissingExtraError
from tokmill.formats.sentencepiece import looks_like, parse

MARKED = ["<sep>", "<sep>>", "Ａb", "\n", "▁x▁", "<s>", "</s>", "<unk>", "<0x41>", "[CTL]"]
EDGES = [
    *MARKED,
    "",
    "\x01",
    " a",
    "a ",
    "▁",
    " ▁a▁ ",
    "\ufdd0\U000f0001",
    "a<sep><s>",
    "\ufdd0\ufdd0 a",
]
EDGES += [f"{edge}{' ' * count}{edge}" for count in range(50) for edge in ("", "a")]
EDGES += ["\xa0\u0301", "E\u0301", "â\u0301", "ㅋㅠ", "ｶﾞ", "\u0628\u0651\u064e", "a\r\nb"]
EDGES += ["a\u0308\u0323", "e\u0323\u0302", "\u0302\u093c"]
OPTIONS = [
    {},
    *({"normalization_rule_name": name} for name in ("identity", "nfkc", "nmt_nfkc_cf")),
    {"add_dummy_prefix": False},
    {"remove_extra_whitespaces": False},
    {"remove_extra_whitespaces": False, "allow_whitespace_only_pieces": True},
    {"byte_fallback": True},
    {"treat_whitespace_as_suffix": True},
    {"treat_whitespace_as_suffix": True, "remove_extra_whitespaces": False},
    {"split_by_whitespace": False},
    {"control_symbols": "[CTL]", "unk_surface": "?"},
    {"user_defined_symbols": "<sep>,<sep>>,Ａb,\n", "byte_fallback": True},
    {"user_defined_symbols": "<sep>,▁x▁"},
    {
        "user_defined_symbols": "<sep>,▁x▁",
        "add_dummy_prefix": False,
        "remove_extra_whitespaces": False,
    },
]


@cache
def train(model_type, **options):
    rng = random.Random(0)
    words = [
        "".join(rng.choices("etaoinshrxyképw中文.1", k=rng.randint(1, 6))) + " " * rng.randint(1, 3)
        for _ in range(300)
    ]
    lines = ["".join(rng.choices(words, k=8)) for _ in range(300)]
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines),
        model_writer=model,
        model_type=model_type,
        vocab_size=200 + 256 * options.get("byte_fallback", False),
        hard_vocab_limit=False,
        num_threads=1,
        minloglevel=2,
        **options,
    )
    return model.getvalue(), lines[:50]


def edited(model_type, edit):
    model = ModelProto.FromString(train(model_type)[0])
    edit(model)
    return model.SerializeToString()


def load(data):
    assert looks_like(data)
    return tokmill.Tokenizer._from_spec(parse(data, "m.model"), "m.model")


def compare(data, texts):
    ours, theirs = load(data), sentencepiece.SentencePieceProcessor(model_proto=data)
    reference = tokenizers.Tokenizer.from_str(ours.to_str())
    reference.encode_special_tokens = ours.encode_special_tokens = True
    reloaded = tokmill.Tokenizer.from_str(ours.to_str())
    is_unigram = isinstance(ours.model, tokmill.models.Unigram)
    for text in texts:
        ids, expected = ours.encode(text).ids, theirs.encode(text)
        if is_unigram and ids != expected:
            scores = [sum(map(theirs.get_score, each)) for each in (ids, expected)]
            assert scores[0] == pytest.approx(scores[1], rel=1e-6), ascii(text)
            assert theirs.decode(ids) == theirs.decode(expected), ascii(text)
        else:
            assert ids == expected, ascii(text)
        assert reference.encode(text).ids == reloaded.encode(text, encode_special_tokens=True).ids
        assert ours.decode(ids) == reference.decode(ids) == theirs.decode(ids), ascii(text)
    return ours


def has_cuts(tokenizer):
    return tokenizer._snapshot().engine.plan(match_special=True).last_cut("the one is here") > 0


@pytest.mark.parametrize("name", ["mistral-7b", "t5-small"])
def test_real_models(shared, corpus_sample, name):
    texts = random_texts(1, 1000, MARKED)
    for corpus in ("prose", "code", "world", "cjk"):
        texts += corpus_sample(corpus)
        texts += [unicodedata.normalize("NFD", text) for text in corpus_sample(corpus)[:5]]
    assert has_cuts(compare((shared / "formats" / f"{name}.model").read_bytes(), EDGES + texts))


@pytest.mark.parametrize("options", OPTIONS, ids=lambda options: "-".join(options))
@pytest.mark.parametrize("model_type", ["bpe", "unigram"])
def test_options(model_type, options):
    data, lines = train(model_type, **options)
    texts = [*EDGES, *lines, *random_texts(2, 200, MARKED)]
    is_suffix = "treat_whitespace_as_suffix" in options
    if is_suffix:
        # The docs list the difference for a text of which the rules leave nothing.
        normalize = sentencepiece.SentencePieceProcessor(model_proto=data).normalize
        texts = [text for text in texts if normalize(text) != "▁"]
    ours = compare(data, texts)
    assert has_cuts(ours) or is_suffix or "split_by_whitespace" in options or "▁x▁" in str(options)


@pytest.mark.parametrize("options", [{}, {"user_defined_symbols": "<sep>"}])
def test_character_model(options):
    data, lines = train("char", **options)
    compare(data, EDGES + lines)


@pytest.mark.parametrize("lengths", [(2, 4, 8), (2, 3, 4, 5), (6, 2, 4, 3, 12)])
def test_runs_of_spaces_that_tie(lengths):
    def add_runs(model):
        model.normalizer_spec.remove_extra_whitespaces = False
        for length in lengths:
            model.pieces.add(piece="▁" * length, score=-1e9)

    compare(edited("bpe", add_runs), EDGES)


def mark_unused(model):
    for piece in model.pieces[10::3]:
        if len(piece.piece) > 1:
            piece.type = piece.UNUSED


def test_unused_pieces_in_unigram():
    compare(edited("unigram", mark_unused), train("unigram")[1])


def test_control_pieces_are_special_tokens():
    ours = load(train("bpe")[0])
    assert ours.encode("<s>a</s>").ids == [1, *ours.encode("a").ids, 2]
    assert ours.decode(ours.encode("<s>a</s>").ids) == "a"


def tie_all(model):
    for piece in model.pieces:
        piece.score = 0


def denormalize(model):
    model.denormalizer_spec.precompiled_charsmap = model.normalizer_spec.precompiled_charsmap


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        (mark_unused, "unused piece"),
        (tie_all, "tie in score"),
        (denormalize, "denormalization"),
        (lambda m: setattr(m.trainer_spec, "model_type", 3), "word model"),
        (lambda m: m.pieces.pop(), "character that is no piece"),
        (lambda m: m.pieces.pop(0), "0 pieces for unknown"),
        (lambda m: m.pieces.add(piece="e"), "'e' is repeated"),
        (lambda m: m.pieces.add(piece=""), "empty"),
        (lambda m: m.pieces.add(piece="zz", score=float("nan")), "finite"),
        (lambda m: setattr(m.trainer_spec, "byte_fallback", True), "byte pieces"),
        (lambda m: setattr(m.normalizer_spec, "precompiled_charsmap", b"abc"), "wrong size"),
        (lambda m: m.ClearField("normalizer_spec"), "ends before"),
    ],
)
def test_refusals(edit, reason):
    with pytest.raises(FormatError, match=rf"^m\.model: .*{reason}"):
        parse(edited("bpe", edit), "m.model")


def test_cut_files():
    data = train("bpe", normalization_rule_name="identity")[0]
    for size in range(len(data)):
        with pytest.raises(FormatError, match=r"^m\.model: not a whole"):
            parse(data[:size], "m.model")


@pytest.mark.parametrize("data", [b"", b"\n", b"{}", b'\n{\n "model": 1}', b"\na\nb\nc\n" * 40])
def test_other_files_do_not_look_like_one(data):
    assert not looks_like(data)


def test_missing_protobuf(monkeypatch):
    monkeypatch.setitem(sys.modules, "google.protobuf.message", None)
    with pytest.raises(MissingExtraError, match="pip install protobuf"):
        parse(b"", "m.model")


def test_from_spm(tmp_path):
    path = tmp_path / "m.model"
    data, lines = train("unigram")
    path.write_bytes(data)
    tokenizer = tokmill.SentencePieceUnigramTokenizer.from_spm(str(path))
    assert isinstance(tokenizer, tokmill.SentencePieceUnigramTokenizer)
    theirs = sentencepiece.SentencePieceProcessor(model_proto=data)
    assert tokenizer.encode(lines[0]).ids == theirs.encode(lines[0])
    path.write_bytes(train("bpe")[0])
    with pytest.raises(FormatError, match=r"m\.model: .*tokmill\.load"):
        tokmill.SentencePieceUnigramTokenizer.from_spm(str(path))
