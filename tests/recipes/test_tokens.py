"""Roles, chat templates, reserved and added tokens, and the limit on a token's length."""

import json

import pytest
import tokenizers

import tokmill
from support.chats import said
from tokmill._recipes import counting
from tokmill._recipes.catalog import RECIPES

CHAT = said("High tide?", "<think>Hm</think>At noon.")
HEADERS = (
    "{{ bos_token }}{% for m in messages %}<|head|>{{ m.role }}\n{{ m.content }}<|eot|>{% endfor %}"
    "{% if add_generation_prompt %}<|head|>assistant\n{% endif %}"
)
LAST_DIFFERS = HEADERS.replace(
    "<|eot|>", "{{ '<|done|>' if loop.last and m.role == 'assistant' else '<|eot|>' }}"
)
CLOSED = HEADERS + "{% if not add_generation_prompt %}{{ eos_token }}{% endif %}"
MARKERS = ["<|head|>", "<|eot|>", "<|done|>"]
CHAT_FINDINGS = {
    *("template-fails", "marker-not-one-token", "doubled-bos"),
    *("eos-not-end-of-turn", "no-assistant-mask"),
}


@pytest.mark.parametrize(
    ("recipe", "options", "eos"),
    [
        *((name, {"chat_template": "chatml"}, "<|im_end|>") for name in RECIPES),
        *(
            (name, {"chat_template": HEADERS, "special_tokens": MARKERS}, "<|eot|>")
            for name in ("llama3", "sentencepiece", "gpt2")
        ),
        ("gpt2", {"chat_template": LAST_DIFFERS, "special_tokens": MARKERS}, "<|done|>"),
        ("gpt2", {"chat_template": CLOSED, "special_tokens": MARKERS}, "<|eot|>"),
    ],
)
def test_the_folder_pads_and_chats(recipe, options, eos, corpus, tmp_path, auto):
    ours = tokmill.train(
        corpus,
        recipe=recipe,
        vocab_size=600,
        added_tokens=["<think>", "</think>"],
        reserved_tokens=3,
        output=tmp_path,
        **options,
    )
    theirs = auto(tmp_path)
    assert (theirs.eos_token, theirs.eos_token_id) == (eos, ours.eos_token_id)
    chats = theirs.apply_chat_template([CHAT, CHAT[:1]], padding=True, return_dict=True)
    whole, short = (tokmill.load(tmp_path).encode_chat(c).ids.tolist() for c in (CHAT, CHAT[:1]))
    assert chats["input_ids"] == [whole, short + [ours.pad_token_id] * (len(whole) - len(short))]
    assert ours.pad_token_id not in whole
    assert theirs("High tide")["input_ids"] == ours.encode("High tide").ids
    decoded = theirs.decode(whole, skip_special_tokens=True)
    assert "<think>" in decoded
    assert eos not in decoded
    assert len(theirs) == ours.get_vocab_size() <= 600
    assert not CHAT_FINDINGS & {finding.code for finding in tokmill.check(tmp_path)}


def test_transformers_finds_the_same_mask_in_chatml(corpus, tmp_path, auto):
    ours = tokmill.train(corpus, recipe="gpt2", chat_template="chatml", output=tmp_path)
    options = {"return_dict": True, "return_assistant_tokens_mask": True}
    mask = auto(tmp_path).apply_chat_template(CHAT, **options)["assistant_masks"]
    assert mask == ours.encode_chat(CHAT).assistant_mask.tolist()
    assert any(mask)


def test_the_order_of_ids_and_roles(corpus, tmp_path, auto):
    ours = tokmill.train(
        corpus,
        recipe="llama3",
        vocab_size=300,
        special_tokens=["<|reserved_special_token_0|>", "<e>"],
        pad_token="<p>",
        bos_token="<b>",
        eos_token="<e>",
        added_tokens=["<t>"],
        reserved_tokens=2,
        output=tmp_path,
    )
    spare = [f"<|reserved_special_token_{number}|>" for number in range(3)]
    added = ours.get_added_tokens_decoder()
    expected = [spare[0], "<e>", "<p>", "<b>", "<t>", *spare[1:]]
    assert [added[id].content for id in range(2, 9)] == expected
    assert [token.content for token in added.values() if not token.special] == ["<t>"]
    theirs = auto(tmp_path)
    assert (theirs.pad_token_id, theirs.bos_token_id, theirs.eos_token_id) == (4, 5, 3)
    assert theirs(["<t>", "<t><t>"], padding=True)["input_ids"] == [[5, 6, 4], [5, 6, 6]]
    assert ours.get_vocab_size() == 300


def test_roles_and_a_template_replace_those_of_the_original(corpus, tmp_path, auto):
    old = tokmill.train(corpus, recipe="llama3", vocab_size=300, pad_token="<p>")
    old.enable_padding(pad_token="<p>", pad_id=old.pad_token_id)
    old.chat_template = {"default": "{{ 1 }}", "tool_use": "{{ 2 }}"}
    options = {"pad_token": "<q>", "chat_template": "chatml", "output": tmp_path}
    new = tokmill.train(corpus, like=old, vocab_size=300, **options)
    assert (new.padding["pad_token"], new.padding["pad_id"]) == ("<q>", new.pad_token_id)
    assert auto(tmp_path).chat_template == new.chat_template
    assert new.render_chat(CHAT).startswith("<|im_start|>user\n")


def test_an_eos_that_ends_no_turn_is_kept_with_a_warning(corpus):
    with pytest.warns(UserWarning, match="does not stop"):
        ours = tokmill.train(corpus, vocab_size=300, chat_template="chatml", eos_token="<e>")
    assert ours.id_to_token(ours.eos_token_id) == "<e>"


def test_a_config_does_not_pass_for_the_template_inside_it(corpus, tmp_path):
    config = tmp_path / "chat_template.json"
    config.write_text(json.dumps({"chat_template": "{{ messages[0].content }}"}, indent=2))
    with pytest.raises(tokmill.ConfigError, match="this is JSON"):
        tokmill.train(corpus, chat_template=config)


def test_a_template_may_test_for_a_role_and_hold_brackets_for_tools(corpus):
    template = (
        "{% if bos_token %}{{ bos_token }}{% endif %}{# {{ mask_token }} <|old|> #}"
        "{% if tools %}Write <function_name>.{% endif %}{{ messages[0].content }}"
    )
    ours = tokmill.train(corpus, recipe="whitespace", vocab_size=300, chat_template=template)
    assert ours.render_chat(CHAT) == "High tide?"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"chat_template": HEADERS, "special_tokens": ["<|head|>"]}, r"names '<\|eot\|>', which"),
        ({"chat_template": "[INST]{{ messages[0].content }}"}, r"names '\[INST\]'"),
        ({"chat_template": "{% if tools %}<|call|>{% endif %}a"}, r"names '<\|call\|>'"),
        ({"chat_template": "{{ '<|' + messages[0].role + '|>' }}"}, r"names '<\|user\|>'"),
        ({"chat_template": HEADERS, "recipe": "bert"}, "uses bos_token but"),
        ({"chat_template": "{% for %}"}, "not valid Jinja"),
        ({"chat_template": "{{ raise_exception('no') }}"}, "cannot render"),
        ({"chat_template": "{{ '' }}"}, "writes nothing"),
        ({"chat_template": "{{ messages[0].text }}."}, "writes nothing of a chat's messages"),
        ({"chat_template": "{model}/chat.jinja"}, "only '{model}/chat.jinja'"),
        ({"special_tokens": ["§"]}, "spells a byte"),
        ({"eos_token": "¶", "recipe": "gpt2"}, "spells a byte"),
        ({"chat_template": "chatlm"}, "give a file, Jinja source or 'chatml'"),
        ({"pad_token": ""}, "pad_token"),
        ({"eos_token": 2}, "eos_token"),
        ({"added_tokens": "<a>"}, "added_tokens"),
        ({"added_tokens": ["<a>"], "eos_token": "<a>"}, "which is special"),
        ({"added_tokens": ["café"]}, "would not come back"),
        ({"reserved_tokens": -1}, "reserved_tokens"),
        ({"reserved_tokens": 10**12}, "reserve fewer"),
        ({"reserved_tokens": 100, "vocab_size": 300}, "361 entries"),
        ({"max_token_length": 2}, "max_token_length"),
        ({"max_token_length": 9, "recipe": "bert"}, "does not apply"),
        ({"baselines": "./missing.json"}, "missing.json"),
    ],
)
def test_bad_options_are_refused_before_counting(options, message, corpus, tmp_path, monkeypatch):
    monkeypatch.delattr(counting, "word_counter")
    with pytest.raises(tokmill.TokenizerError, match=message):
        tokmill.train(corpus, output=tmp_path, **options)


@pytest.mark.parametrize("recipe", ["gpt2", "unigram"])
def test_tokens_are_shorter_than_the_limit(recipe, corpus, texts):
    ours = tokmill.train(corpus, recipe=recipe, vocab_size=600, max_token_length=5)
    added = ours.get_added_tokens_decoder()
    assert max(len(token) for token, id in ours.get_vocab().items() if id not in added) == 4
    if recipe == "gpt2":
        reference = tokenizers.Tokenizer.from_str(ours.to_str())
        trainer = tokenizers.trainers.BpeTrainer(
            vocab_size=600,
            max_token_length=5,
            special_tokens=["<|endoftext|>"],
            initial_alphabet=tokenizers.pre_tokenizers.ByteLevel.alphabet(),
            show_progress=False,
        )
        reference.train_from_iterator(texts, trainer)
        assert json.loads(ours.to_str()) == json.loads(reference.to_str())


def test_a_bos_that_would_be_doubled_is_refused():
    like = tokmill.load()
    like.post_processor = tokmill.processors.BertProcessing(
        *((token, like.token_to_id(token)) for token in ("[SEP]", "[CLS]"))
    )
    template = "[CLS]{% for m in messages %}{{ m.content }}[SEP]{% endfor %}"
    with pytest.raises(tokmill.ConfigError, match="which BertProcessing always adds too"):
        tokmill.train(iter(["High tide"]), like=like, chat_template=template, bos_token="[CLS]")
