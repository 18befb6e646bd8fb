"""Filling in an outline gives what running the template gives, with the same trust and turns."""

import random

import pytest

import tokmill
from support.chats import CHATML, ROLES, TEMPLATES, pair, phrase, said
from tokmill._chat import encoding
from tokmill._chat.messages import checked_messages
from tokmill._chat.rendering import Renderer
from tokmill._chat.sandbox import Template
from tokmill._spec.config import Config

ODD = ["", " ", "\n", "12", "1.5", "tide", " tide\n", "TIDE", "%s", "<b>", "</think>a", "\x1c", "?"]
# Each uses the content `c` in a way that depends on it, or that changes it.
USES = """c|lower c|length c|int c|float c|tojson c|string c|list c|first c|e c|urlencode c|pprint
c|trim('t') c.strip('t') c.strip() c.split() c[0] c[1:] c*2 (c+'\\n')|trim c=='tide' c!='tide'
c<'m' 'i'~c~1 c~c [c] {c:1} [c]|join [c,'m']|sort '%s'%c '{}'.format(c)
c|replace('i','o')
c|indent 'a'|replace('a',c) 'tide'.startswith(c)
(c|safe)+c ('<'|safe)+c c|default('x',true) c|reverse
[c]|map('upper')|list [c]|select('eq','tide')|list
messages|selectattr('content','eq','tide')|list|count
c|string|length (c~'')|length messages[0].content==c c|center(9) [c,'tide']|unique|list|count"""
TESTS = [
    "string",
    "sequence",
    "iterable",
    "mapping",
    "lower",
    "upper",
    "none",
    "escaped",
    "callable",
    "number",
]
BODIES = [
    *(f"{{{{ {use} }}}}" for use in USES.split()),
    *(f"{{{{ c is {test} }}}}{{{{ c }}}}" for test in TESTS),
    "{{ 'i' in c }}{{ c in 'a tide' }}",
    "{{ c in ['tide'] }}",
    "{% if c|trim %}{{ c }}{% else %}-{% endif %}",
    "{% set s %}{{ c }}{% endset %}{{ s|length }}{{ s }}",
    "{% set s %}{{ c }}{% endset %}{{ 'i' in s }}",
    "{% macro f(x) %}{{ x }}{% endmacro %}{{ f(c)|upper }}",
    "{% filter upper %}{{ c }}{% endfilter %}",
    "{% for x in c %}{{ x }},{% endfor %}",
    "{% for key in m %}{{ key }}{% endfor %}{{ c }}",
]


def outcome(renderer, messages):
    """Each character with its trust and its turn, or the error."""
    try:
        text = renderer.render(checked_messages(messages, None))
    except tokmill.TokenizerError as error:
        return str(error)
    turns = {turn: at for at, turn in enumerate(dict.fromkeys(p[2] for p in text.parts), 1)}
    marks = [(c, own, turns[n] if n > 0 else n) for part, own, n in text.parts for c in part]
    return str.__str__(text), marks


def assert_same(source, roles, count, text):
    def new():
        return Renderer(Config(roles=ROLES), template=source, variables={"date_string": "Today"})

    kept = new()
    for number in range(count):
        messages = [{"role": role, "content": text()} for role in roles]
        if number % 7 == 6:
            messages[0] = dict(reversed(messages[0].items()))
        assert outcome(kept, messages) == outcome(new(), messages), (source[:200], messages)


@pytest.mark.skipif(not TEMPLATES, reason="needs trl")
def test_real_templates():
    rng = random.Random(0)
    for source in sorted(set(TEMPLATES.values()), key=lambda source: (len(source), source))[::8]:
        for roles in (["system", "user", "assistant"], ["user", "assistant"] * 2):
            assert_same(source, roles, 6, lambda: rng.choice([phrase(rng)] * 5 + [rng.choice(ODD)]))


def test_templates_that_look_at_the_content():
    rng = random.Random(0)
    for body in BODIES:
        source = "{% for m in messages %}{% set c = m.content %}" + body + ";{% endfor %}"
        assert_same(source, ["user", "assistant"], 40, lambda: rng.choice(ODD))


def test_a_template_that_only_copies_runs_twice(monkeypatch):
    runs, render = [], Template.render
    monkeypatch.setattr(Template, "render", lambda *given: runs.append(1) or render(*given))
    renderer = Renderer(Config(), template=CHATML.replace("m.content", "m.content|trim"))
    texts = [renderer.text([{"role": "user", "content": f" {n} "}]) for n in range(9)]
    assert (texts[8], len(runs)) == ("<|im_start|>user\n8<|im_end|>\n", 2)


def encoded(chat):
    try:
        return chat.text, chat.ids.tolist(), chat.assistant_mask.tolist()
    except tokmill.ConfigError as error:
        return chat.text, chat.ids.tolist(), str(error)


def assert_batch_equals_single_chats(source, chats, **options):
    tok, _ = pair()
    batch = tok.encode_chat_batch(chats, template=source, **options)
    for messages, chat in zip(chats, batch, strict=True):
        alone = tok.encode_chat(messages, template=source, **options)
        assert encoded(chat) == encoded(alone), (source[:200], messages)


@pytest.mark.skipif(not TEMPLATES, reason="needs trl")
def test_ids_and_masks_from_the_outlines_of_real_templates():
    rng, edges = random.Random(0), ["\n\nYes", "<think>\n", "<b> ", "<|im_end|>", "<|finish|>", "a"]
    for source in sorted(set(TEMPLATES.values()), key=lambda source: (len(source), source))[1::6]:
        chats = [said(*(rng.choice([phrase(rng), *edges]) for _ in range(4))) for _ in range(12)]
        try:
            pair()[0].encode_chat(chats[0], template=source)
        except tokmill.InputError:  # It takes content only in parts.
            continue
        assert_batch_equals_single_chats(source, chats, trusted=rng.random() < 0.3)


@pytest.mark.parametrize(
    ("turn", "after", "contents"),
    [
        ("{{ '<|im_start|>' + m.role + ':' + m.content }}<|im_end|>", "", ["Well, yes", "Well"]),
        ("{{ '<|im_start|>' + m.role + ':' + m.content }}", "<|im_end|>", ["<b> ", "<b>"]),
        ("{{ '<|im_start|>' + m.role + ':' + m.content }} ", "<|im_end|>", ["<b>", "b"]),
        ("{{ '<|im_start|>' + m.role + ':' + m.content }}", "{{ messages[0].content }}", ["None"]),
    ],
)
@pytest.mark.parametrize("prompted", [False, True])
def test_contents_that_move_the_edge_of_a_span(turn, after, contents, prompted):
    prompt = "{% if add_generation_prompt %}<|im_start|>assistant:Well,{% endif %}"
    source = "{% for m in messages %}" + turn + "{% endfor %}" + after + prompt
    chats = [said(text, text, "Why?", text) for text in ["So", "So", "So", *contents]]
    assert_batch_equals_single_chats(source, chats, add_generation_prompt=prompted)


def test_the_spans_of_an_outline_are_found_once(monkeypatch):
    runs, find = [], encoding.assistant_spans
    monkeypatch.setattr(encoding, "assistant_spans", lambda *given: runs.append(1) or find(*given))
    chats = pair()[0].encode_chat_batch(
        [said("Hi", "tide " * n) for n in range(1, 9)], template=CHATML
    )
    learned = pair()[0].decode(chats[7].ids[chats[7].assistant_mask], skip_special_tokens=False)
    assert (learned, len(runs)) == ("tide " * 8 + "<|im_end|>\n", 3)
