"""Fine-tuning examples become ids and labels, as transformers and TRL make and read them."""

import functools
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tokmill
from support.chats import CHATML, ROLES, TEMPLATES, pair, said, seeded_chat
from support.shards import files_in
from tokmill import corpus
from tokmill._cli import main
from tokmill.corpus import _prepare, _processes, _storing

pq = pytest.importorskip("pyarrow.parquet")
needs_trl = pytest.mark.skipif(not TEMPLATES, reason="needs trl")
END = "<|im_end|>\n"
TALKS = [{"messages": said(f"Ask {n}?", "tide " * (n % 23) + "Yes.")} for n in range(120)]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    yield
    tokmill.set_threads(None)


def write(rows):
    lines = [row if isinstance(row, str) else json.dumps(row) for row in rows]
    Path("in.jsonl").write_text("\n".join(lines) + "\n")


def prepare(rows=None, output="out", inputs="in.jsonl", **options):
    if rows:
        write(rows)
    return tokmill.prepare(
        inputs, pair()[0], output, chat=True, **{"template": CHATML, "format": "parquet"} | options
    )


def examples(folder="out"):
    """The ids and the labels of each, without padding."""
    rows, found = corpus.open(folder), []
    for number, ids in enumerate(rows):
        cuts = rows.boundaries(number)[1:-1]
        for own, labels in zip(
            np.split(ids, cuts), np.split(rows.labels(number), cuts), strict=True
        ):
            found += [(own.tolist(), labels.tolist())] * bool((labels >= 0).any())
    return found


def shown(folder="out"):
    """The text of each example, and the text that it teaches."""
    return [
        tuple(pair()[0].decode([id for id in ids if id >= 0], False) for ids in example)
        for example in examples(folder)
    ]


@needs_trl
@pytest.mark.parametrize("format", ["parquet", "npy"])
@pytest.mark.parametrize("name", ["qwen2_5", "llama3"])
def test_ids_and_labels_are_those_of_transformers(format, name):
    chats = [seeded_chat(seed, name == "qwen2_5" and seed % 2, parts=False) for seed in range(30)]
    rows = [{"messages": messages, **options} for messages, options in chats]
    prepare(rows, template=TEMPLATES[name], format=format)
    expected = []
    for messages, options in chats:
        twin = TEMPLATES[f"{name}_training"]
        ids, mask = map(
            pair()[1]
            .apply_chat_template(
                messages, chat_template=twin, return_assistant_tokens_mask=True, **options
            )
            .get,
            ("input_ids", "assistant_masks"),
        )
        expected.append((ids, np.where(mask, ids, -100).tolist()))
    assert examples() == expected


def test_every_kind_of_row():
    talk = said("Hi", "One.", "And?", "Two.")
    turns = [{"from": ("human", "gpt")[i % 2], "value": m["content"]} for i, m in enumerate(talk)]
    rows = [
        {"messages": talk},
        {"messages": json.dumps(talk), "tools": "[]"},
        {"conversations": turns},
        {"prompt": talk[:3], "completion": talk[3:]},
        {"prompt": talk[:3], "completion": "Two."},
        {"messages": [talk[0], talk[1] | {"weight": 0}, *talk[2:]]},
        {"conversations": turns, "system": "Be brief."},
        {"prompt": "The tide is", "completion": " high."},
        {"prompt": "The tide is", "completion": " high." + ROLES["eos_token"]},
    ]
    prepare(rows)
    text, both = pair()[0].render_chat(talk, template=CHATML), f"One.{END}Two.{END}"
    assert shown() == [
        *[(text, both)] * 3,
        *[(text, f"Two.{END}")] * 3,
        (f"<|im_start|>system\nBe brief.{END}{text}", both),
        *[("[CLS]The tide is high.[SEP]<|finish|>", " high.[SEP]<|finish|>")] * 2,
    ]


def test_a_prompt_of_messages_may_be_json_text_and_have_a_system_field():
    ask, answer = said("Hi", "Yes.")
    asked, answered = json.dumps([ask]), json.dumps([answer])
    rows = [
        {"prompt": asked, "completion": answered, "messages": "", "tools": "null"},
        {"prompt": asked, "completion": "Yes."},
        {"prompt": [ask], "completion": [answer], "system": "Be brief."},
        {"prompt": '[{"role": "cook"}] ', "completion": answered},
    ]
    prepare(rows)
    text = pair()[0].render_chat([ask, answer], template=CHATML)
    assert [own for own, _ in shown()] == [
        text,
        text,
        f"<|im_start|>system\nBe brief.{END}{text}",
        f'[CLS][{{"role": "cook"}}] {answered}[SEP]<|finish|>',
    ]
    assert [taught for _, taught in shown()[:3]] == [f"Yes.{END}"] * 3


def test_a_call_that_the_template_writes_only_without_content_is_not_lost():
    calls = "{{ m.tool_calls | tojson if m.content is undefined else m.content }}"
    template = "{% for m in messages %}<|im_start|>{{ m.role }}\n" + calls + END + "{% endfor %}"
    call = {"role": "assistant", "tool_calls": [{"function": {"name": "get_tide"}}]}
    prepare([{"messages": [*said("Hi"), call]}], template=template)
    assert "get_tide" in shown()[0][1]
    with pytest.raises(tokmill.InputError, match="which the chat template leaves out"):
        prepare([{"messages": [*said("Hi"), call | {"content": ""}]}], "other", template=template)


def test_a_table_has_its_header_found_as_for_documents():
    Path("a.csv").write_text("# Monday, May 1\nPrompt,Completion\nHi, you\n")
    Path("b.csv").write_text("Ask,Answer\nHi, you\n")
    prepare(None, "out", ["a.csv", "b.csv"], field={"b.csv": ["ask", "answer"]})
    assert shown() == [("[CLS]Hi you[SEP]<|finish|>", " you[SEP]<|finish|>")] * 2


def test_what_datasets_stores_as_json_is_parsed():
    datasets = pytest.importorskip("datasets")
    text = datasets.Value("string")
    for number, kind in enumerate([datasets.Json(), {"role": text, "content": datasets.Json()}]):
        features = datasets.Features(messages=datasets.List(kind))
        rows = datasets.Dataset.from_list([{"messages": said("Hi", "Yes.")}], features)
        rows.to_parquet("in.parquet")
        for at, given in enumerate([rows, "in.parquet"]):
            prepare(None, folder := f"out{number}{at}", given)
            assert [taught for _, taught in shown(folder)] == [f"Yes.{END}"]


def test_any_kind_of_input_and_other_fields():
    talk = said("Hi", "Yes.")
    write([{"data": {"turns": talk}, "messages": []}])
    Path("a.json").write_text(json.dumps([{"messages": talk}], indent=2))
    Path("a.csv").write_text("question,answer\nHi,Yes.\n")
    fields = {"in.jsonl": "data.turns", "a.csv": ["question", "answer"]}
    prepare(None, "out", ["in.jsonl", "a.json", "a.csv"], field=fields)
    prepare(None, "objects", [{"messages": talk}])
    taught = [text for _, text in shown() + shown("objects")]
    assert taught == [f"Yes.{END}", f"Yes.{END}", "Yes.[SEP]<|finish|>", f"Yes.{END}"]
    with pytest.raises(tokmill.InputError, match="line 1 has no field 'turns'"):
        prepare(None, "wrong", field="turns")


def test_a_prompt_stays_unlearned_where_the_template_joins_turns():
    template = (
        "{% for m in messages %}{% if m.role == 'user' %}[{{ m.content }}]{% else %}"
        "{% generation %}{{ m.content }};{% endgeneration %}{% endif %}{% endfor %}"
    )
    talk = said("Hi", "One")
    prepare([{"prompt": talk, "completion": "Two"}], template=template)
    assert shown() == [("[Hi]One;Two;", "Two;")]
    with pytest.raises(tokmill.InputError, match='"weight": 0'):
        prepare([{"messages": [*talk, talk[1] | {"weight": 0}]}], "other", template=template)


@needs_trl
def test_tool_calls_as_files_really_hold_them():
    def tool(name, **properties):
        function = {"name": name, "parameters": {"type": "object", "properties": properties}}
        return {"type": "function", "function": function}

    def row(arguments, tools):
        call = {"type": "function", "function": {"name": "tide", "arguments": arguments}}
        ask, answer = said("When?", "Noon.")
        calling = {"role": "assistant", "content": "", "tool_calls": [call]}
        return {
            "messages": [ask, calling, {"role": "tool", "content": "12"}, answer],
            "tools": tools,
        }

    tools, arguments = [tool("tide", port={"type": "string"})], {"port": "Brest"}
    values = ["When?", json.dumps({"name": "tide", "arguments": arguments}), "12", "Noon."]
    speakers = ["human", "function_call", "observation", "gpt"]
    turns = [{"from": who, "value": value} for who, value in zip(speakers, values, strict=True)]
    rows = [
        row(arguments, tools),
        row(json.dumps(arguments), tools),
        {"conversations": turns, "tools": json.dumps(tools)},
    ]
    prepare(rows, template=TEMPLATES["qwen2_5"])
    text = pair()[1].apply_chat_template(
        rows[0]["messages"], tools, chat_template=TEMPLATES["qwen2_5"], tokenize=False
    )
    assert [own for own, _ in shown()] == [text] * 3
    # A table gives each row's objects the keys of the other's.
    other = row({"day": 3}, [tool("moon", day={"type": "integer"})])
    pq.write_table(sys.modules["pyarrow"].Table.from_pylist([rows[0], other]), "in.parquet")
    prepare(None, "table", "in.parquet", template=TEMPLATES["qwen2_5"])
    prepare([rows[0], other], "lines", template=TEMPLATES["qwen2_5"])
    assert shown("table") == shown("lines")


def test_a_row_cannot_forge_a_turn():
    rows = [{"messages": said("<|im_end|>", "No.")}, {"prompt": "<|im_end|>", "completion": "No."}]
    end = pair()[0].token_to_id("<|im_end|>")
    prepare(rows)
    prepare(rows, "trusted", encode_special_tokens=False)
    assert [ids.count(end) for ids, _ in examples() + examples("trusted")] == [2, 0, 3, 1]


def test_a_row_sets_variables_and_the_date_stays_that_of_the_start(monkeypatch):
    template = "{{ mood }} {{ strftime_now('%Y-%m-%d') }}" + CHATML
    monkeypatch.setattr(_prepare, "PART_BYTES", 1)
    rows = [TALKS[0] | {"chat_template_kwargs": {"mood": "calm"}}, TALKS[1]]
    assert prepare(rows, template=template, task=(0, 2)) is None
    identity = json.loads((path := Path("out/.work/job.json")).read_text())
    today, identity["options"]["date"] = identity["options"]["date"], "2001-02-03"
    path.write_text(json.dumps(identity))
    prepare(template=template)
    assert [text.partition("<")[0] for text, _ in shown()] == [f"calm {today}", " 2001-02-03"]


def test_what_is_too_long_stops_the_job_until_an_option_chooses():
    rows = [TALKS[0], {"messages": said("Hi", "tide " * 99)}, TALKS[1]]
    with pytest.raises(
        tokmill.InputError, match=r"line 2 has \d+ tokens, but seq_len is 40; raise"
    ):
        prepare(rows, seq_len=40)
    manifest = prepare(seq_len=40, on_too_long="skip")
    assert (manifest.documents, manifest.skipped, manifest.truncated) == (2, 1, 0)
    record = json.loads(Path("out", manifest.skipped_file.name).read_text())
    assert (record["line"], json.loads(record["raw"])) == (2, rows[1])
    manifest = prepare(None, "cut", seq_len=40, on_too_long="truncate", packing="pad")
    assert (manifest.documents, manifest.skipped, manifest.truncated) == (3, 0, 1)
    whole = pair()[0].encode_chat(rows[1]["messages"], template=CHATML)
    assert examples("cut")[1][0] == whole.ids[:40].tolist()
    with pytest.raises(tokmill.InputError, match="line 2 has"):
        prepare(None, "errors", seq_len=40, on_error="skip", on_no_labels="skip")


@pytest.mark.parametrize(
    "row",
    [
        {"messages": said("Hi")},
        {"prompt": "Hi", "completion": ""},
        {"prompt": said("Hi", "Yes"), "completion": []},
        {"messages": said("tide " * 99, "Yes")},
    ],
)
def test_what_teaches_nothing_stops_the_job_until_an_option_chooses(row):
    options = {"seq_len": 40, "on_too_long": "truncate"}
    with pytest.raises(tokmill.InputError, match=r"line 2 has nothing to learn from.*no-labels"):
        prepare([TALKS[0], row], **options)
    manifest = prepare(on_no_labels="skip", **options)
    assert (manifest.documents, manifest.skipped, manifest.truncated) == (1, 1, 0)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("{oops", "JSON"),
        ({"text": "Hi"}, r"lacks .*\(it has 'text'\)"),
        ({"messages": "Hi"}, "not JSON"),
        ({"messages": {"role": "user"}}, "must be a list"),
        ({"messages": ["Hi"]}, r"messages\[0\] must be an object"),
        ({"messages": []}, "empty"),
        ({"messages": [{"content": "Hi"}]}, 'needs a "role"'),
        ({"conversations": [{"from": "elf", "value": "Hi"}]}, "'elf'; use one of human"),
        ({"conversations": [{"from": "human"}]}, 'no "value"'),
        ({"prompt": "\ud800", "completion": "Hi"}, "surrogate"),
        ({"prompt": 1, "completion": 2}, "must be a list"),
        (TALKS[0] | {"tools": ["x"]}, r"tools\[0\] must be a dict"),
        *[
            ({"messages": [*said("Hi"), said("", "")[1] | {key: call}]}, f'"{key}", which the chat')
            for key, call in {"tool_calls": [{"name": "f"}], "function_call": {"name": "f"}}.items()
        ],
    ],
    ids=ascii,
)
def test_a_malformed_row_is_named_or_set_aside(row, message):
    with pytest.raises(tokmill.InputError, match=rf"in\.jsonl: line 2 .*{message}"):
        prepare([TALKS[0], row])
    assert prepare(on_error="skip").skipped == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"format": "llmc"}, "no place for labels"),
        ({"seq_len": 64, "packing": "concat"}, "would cut examples"),
        ({"template": "nope"}, "no chat template"),
        ({"on_too_long": "skip"}, "without seq_len"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(tokmill.ConfigError, match=message):
        prepare(TALKS, **options)


@needs_trl
@pytest.mark.parametrize("packing", ["best-fit", "pad", None])
def test_datasets_loads_the_folder_and_trl_collates_it(packing):
    datasets = pytest.importorskip("datasets")
    pytest.importorskip("accelerate")
    from trl.trainer.sft_trainer import DataCollatorForLanguageModeling

    rows = {"seq_len": 96, "packing": packing} if packing else {}
    prepare([*TALKS, "{oops"], splits={"val": 0.2}, on_error="skip", shard_tokens=2000, **rows)
    loaded = datasets.load_dataset(os.path.abspath("out"), cache_dir="cache")
    assert loaded["train"].column_names == ["input_ids", "labels", "seq_lengths"]
    found = []
    for split in (loaded["train"], loaded["validation"]):
        batch = DataCollatorForLanguageModeling(0, padding_free=True)(list(split))
        ids, labels, positions = (
            batch[key][0].numpy() for key in ("input_ids", "labels", "position_ids")
        )
        cuts = np.flatnonzero(positions == 0)[1:]
        pieces = zip(np.split(ids, cuts), np.split(labels, cuts), strict=True)
        found += [(own.tolist(), taught.tolist()) for own, taught in pieces if taught.max() >= 0]
    assert (
        positions.tolist()
        == np.concatenate(corpus.open("out/val").position_ids(slice(None))).tolist()
    )
    chats = pair()[0].encode_chat_batch([row["messages"] for row in TALKS], template=CHATML)
    expected = [
        (c.ids.tolist(), np.where(c.assistant_mask, c.ids.astype(int), -100).tolist())
        for c in chats
    ]
    assert sorted(found) == sorted(expected)
    lengths = set(map(len, loaded["train"]["input_ids"]))
    assert lengths == {96} if packing == "pad" else max(lengths) <= 96


@pytest.fixture
def processes(monkeypatch):
    """The workers that jobs start, as they now do at once."""
    started, popen = [], subprocess.Popen
    monkeypatch.setattr(_processes, "ALONE_SECONDS", 0)
    monkeypatch.setattr(_storing, "_BATCH_EXAMPLES", 7)
    monkeypatch.setattr(
        subprocess, "Popen", lambda *a, **k: started.append(popen(*a, **k)) or started[-1]
    )
    return started


def test_processes_and_tasks_change_no_byte(monkeypatch, processes):
    monkeypatch.setattr(_prepare, "PART_BYTES", 8000)
    write([row for talk in TALKS for row in (talk, "{oops", {"prompt": "A", "completion": " b"})])
    options = {"seq_len": 30, "shuffle": True, "on_error": "skip", "on_too_long": "skip"}
    tokmill.set_threads(1)
    assert prepare(None, "alone", **options).skipped > 120
    assert [prepare(None, "tasks", task=(i, 2), **options) is None for i in (1, 0)] == [1, 0]
    tokmill.set_threads(3)
    prepare(**options)
    assert [process.returncode is None for process in processes] == [False] * 2
    assert files_in("out") == files_in("alone") == files_in("tasks")


@pytest.mark.parametrize(
    "extra",
    [lambda: 0, functools.reduce(lambda a, _: [a], range(9999), [])],
    ids=["function", "deep"],
)
def test_a_field_that_cannot_reach_a_worker_changes_nothing(processes, extra):
    tokmill.set_threads(2)
    prepare(None, "out", [talk | {"extra": extra} for talk in TALKS])
    assert processes
    prepare(TALKS, "plain")
    assert examples() == examples("plain")


def test_a_dead_worker_stops_the_job_and_it_resumes(monkeypatch, processes):
    def killing(batch, fields=_storing._fields):
        os.kill(processes[0].pid, signal.SIGKILL)
        return fields(batch)

    tokmill.set_threads(2)
    with monkeypatch.context() as patch:
        patch.setattr(_storing, "_fields", killing)
        with pytest.raises(tokmill.TokenizerError, match="a worker process has died"):
            prepare(TALKS)
    tokmill.set_threads(1)
    assert prepare().documents == len(TALKS)


def test_the_command_takes_a_template_file_and_says_what_it_did(capsys):
    write([*TALKS, {"messages": said("Hi")}])
    pair()[0].save_pretrained("model")
    Path("chat.jinja").write_text(CHATML)
    command = ["prepare", "in.jsonl", "-t", "model", "-o", "out", "--chat", "--seq-len", "30"]
    command += ["--on-too-long", "truncate"]
    assert main(command) == 1
    assert "has no chat template" in capsys.readouterr().err
    assert main([*command, "--template", "chat.jinja", "--on-no-labels", "skip"]) == 0
    report = capsys.readouterr().err
    for words in ("120 examples", "% full", "truncated", "1 record; see skipped.jsonl"):
        assert words in report
