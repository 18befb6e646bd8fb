"""The look-ups that the kernel answers from tables, which must follow every edit."""

import copy
import gc
import inspect
import pickle
import weakref

import numpy as np
import pytest
import tokenizers

import tokmill
from tokmill.errors import ArgumentTypeError, IdRangeError


def make(package):
    return package.Tokenizer(package.models.WordLevel({"a": 0, "B": 1, "c": 2}, unk_token="a"))


def answers(tokenizer):
    added = tokenizer.get_added_tokens_decoder()
    return (
        [tokenizer.id_to_token(id) for id in range(8)],
        [tokenizer.token_to_id(token) for token in ("a", "B", "NEW", "new", "<S>", "z", "")],
        [tokenizer.get_vocab_size(), tokenizer.get_vocab_size(with_added_tokens=False)],
        [tokenizer.num_special_tokens_to_add(is_pair) for is_pair in (False, True)],
        {id: token.__getstate__() for id, token in added.items()},
    )


def test_answers_follow_edits_as_the_references_do():
    def edits(tokenizer, package):
        yield
        tokenizer.normalizer = package.normalizers.Lowercase()
        yield tokenizer.add_tokens(["NEW"])
        yield tokenizer.add_special_tokens([package.AddedToken("<S>", lstrip=True)])
        tokenizer.post_processor = package.processors.BertProcessing(("a", 0), ("B", 1))
        yield
        yield tokenizer.enable_truncation(9)
        tokenizer.model = package.models.WordLevel({"z": 0, "a": 1}, unk_token="a")
        yield

    ours, theirs = make(tokmill), make(tokenizers)
    for _ in zip(edits(ours, tokmill), edits(theirs, tokenizers), strict=True):
        assert answers(ours) == answers(theirs) == answers(copy.copy(ours))


def test_an_edit_of_a_held_component_is_seen():
    tokenizer, processors = make(tokmill), tokmill.processors
    tokenizer.post_processor = held = processors.Sequence([processors.ByteLevel()])
    assert tokenizer.num_special_tokens_to_add(True) == 0
    held[0] = processors.BertProcessing(("a", 0), ("B", 1))
    assert tokenizer.num_special_tokens_to_add(is_pair=True) == 3
    decoder = tokmill.decoders.WordPiece()
    assert decoder.decode(["a", "_b"]) == "a _b"
    decoder.prefix = "_"
    assert decoder.decode(["a", "_b"]) == "ab"


def test_added_tokens_are_copies():
    tokenizer = make(tokmill)
    tokenizer.add_tokens(["new"])
    (token,) = tokenizer.get_added_tokens_decoder().values()
    token.content, token.special = "other", True
    assert token == tokmill.AddedToken("other", special=True, normalized=True)
    assert list(tokenizer.get_added_tokens_decoder().values()) == [tokmill.AddedToken("new")]


def test_arguments_of_other_types():
    tokenizer = make(tokmill)
    assert tokenizer.id_to_token(np.int32(1)) == tokenizer.id_to_token(id=1) == "B"
    assert tokenizer.token_to_id(np.str_("c")) == tokenizer.token_to_id(token="c") == 2
    assert tokenizer.get_vocab_size(np.True_) == 3
    for id in (-1, 2**32, 2**70):
        with pytest.raises(IdRangeError):
            tokenizer.id_to_token(id)
    for method in ("id_to_token", "token_to_id", "num_special_tokens_to_add"):
        for arguments in ((), (1.0,), (None,), (True, True)):
            with pytest.raises(ArgumentTypeError):
                getattr(tokenizer, method)(*arguments)


def test_a_replaced_model_is_freed_with_its_tables():
    tokenizer = make(tokmill)
    answers(tokenizer)
    tables = weakref.ref(tokenizer.core.vocabulary.model)
    tokenizer.enable_truncation(5)
    tokenizer.model = tokmill.models.WordLevel({"z": 0}, unk_token="z")
    gc.collect()
    assert tables() is None


def test_byte_level_text_with_the_byte_zero_and_stray_characters():
    for tokens in (["Ā", "Ġa"], ["\0", "Ġa"], ["Ġ中", "Ġa"], ["Ã", "©"], ["Ã"], []):
        ours, theirs = (package.decoders.ByteLevel() for package in (tokmill, tokenizers))
        assert ours.decode(tokens) == theirs.decode(tokens)


def test_the_short_cut_of_encode_acts_as_the_method():
    tok, encode = tokmill.load(), tokmill.Tokenizer.encode
    made_anew = "".join(["add_special", "_tokens"])
    calls = [
        *(((text,), {}) for text in ("", "High tide", "tide " * 500)),
        *(
            (("High",), {name: on})
            for name in ("add_special_tokens", made_anew)
            for on in (False, 0)
        ),
        (("High", "Low"), {}),
        (("High", None, False, False), {}),
        ((), {"sequence": "High"}),
        (("High",), {"padding": 5}),
        (("High",), {"add_special_tokens": False, "truncation": 1}),
    ]
    for edit in (tok.no_padding, lambda: tok.enable_padding(length=6)):
        edit()
        for given, options in calls:
            found, expected = (
                tok.encode(*given, **options),
                encode.__wrapped__(tok, *given, **options),
            )
            assert (found.ids, found.offsets) == (expected.ids, expected.offsets)
    assert len(tok.encode("High")) == 6
    assert "add_special_tokens" in inspect.signature(tok.encode).parameters
    assert pickle.loads(pickle.dumps(encode)) is encode
    assert pickle.loads(pickle.dumps(tok.encode))("High").ids == tok.encode("High").ids


def test_the_short_cut_of_encode_refuses_as_the_method():
    with pytest.raises(tokmill.InputError, match="lone surrogate U\\+D800 at position 1"):
        tokmill.load().encode("a\ud800")
    with pytest.raises(TypeError, match="missing 2 required"):
        tokmill.Tokenizer.encode()
    with pytest.raises(AttributeError, match="'int' object"):
        tokmill.Tokenizer.encode(1, "High")
