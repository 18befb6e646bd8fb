"""The manual's examples run, its links lead somewhere, and it names all that is public.

Each page runs in a folder of stand-ins for the user's files and for Hub names. A comment
`<!-- not run: REASON -->` on the line above a block leaves it out.
"""

import importlib.util
import io
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tokmill
from support import gguf_files
from support.chats import CHATML, said
from support.public_api import public_names, snapshot

ROOT = Path(__file__).resolve().parents[2]
PAGES = {path.name: path for path in (*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/*.md")))}
BLOCK = re.compile(r"^(<!-- not run: .+ -->\n)?```(\w*)\n((?s:.*?))^```\n", re.MULTILINE)
# Only here do the commands use no stand-in, so that their output is what the page shows.
EXACT_OUTPUT = "start.md"
PRELUDE = """
import subprocess, tokmill
def shell(script, expected=None):
    out = subprocess.check_output(["bash", "-euo", "pipefail", "-c", script], encoding="utf-8")
    assert expected in (None, out.rstrip()), (script, out)
"""
LINES = [f"High tide number {n} comes at noon, and the lowest after it.\n" for n in range(200)]
TEXTS = "a.txt b.txt notes.txt sample.txt text.txt code/a.py corpus/a.txt part-1/a.txt part-2/a.txt"
RECORDS = "corpus.jsonl prose.jsonl sample.jsonl data/a.jsonl"
BYTE_LEVEL = "a.json b.json gpt2.json llama3.json o200k.json o200k-digit-lookahead.json"
FOLDERS = {
    "gpt2": "base gpt2 my-model openai-community/gpt2 roberta-base",
    "bert": "bert-base-uncased google-bert/bert-base-uncased",
    "unigram": "t5-small",
}


def statements(page):
    """The page's examples as Python. Shell blocks that install or test are not examples."""
    for skipped, language, text in BLOCK.findall(PAGES[page].read_text("utf-8")):
        if skipped:
            continue
        assert not re.search(r"--ray\b|\bray=", text), "mark this block as not run"
        if language == "python":
            yield text
        elif language == "console" and text.startswith("$ tokmill "):
            for command, output in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE):
                yield f"shell({command!r}, {output.rstrip() if page == EXACT_OUTPUT else None!r})"
        elif language == "sh" and re.match(r"(#.*\n)*(\.venv/bin/)?tokmill ", text):
            yield f"shell({text.removeprefix('.venv/bin/')!r})"


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")
    return path


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory):
    import sentencepiece

    folder = tmp_path_factory.mktemp("stand-ins")
    for name in TEXTS.split():
        text = write(folder / name, "".join(LINES))
    for name in RECORDS.split():
        records = write(folder / name, "".join(json.dumps({"text": t}) + "\n" for t in LINES))
    write(folder / "tibetan/a.txt", "བོད་ཡིག\n" * 10)
    for recipe, names in FOLDERS.items():
        for name in names.split():
            tokmill.train(text, recipe=recipe, vocab_size=400, output=folder / name)
    gpt2 = tokmill.load(folder / "gpt2")
    for name in (*BYTE_LEVEL.split(), "tokenizer.json"):
        gpt2.save(folder / name)
    for name in ("ranks.tiktoken", "r50k_base.tiktoken"):
        tokmill.convert(gpt2, folder / name)
    gpt2.add_special_tokens(["<|im_start|>", "<|im_end|>"])
    gpt2.chat_template = CHATML
    write(folder / "chats.jsonl", json.dumps({"messages": said("High tide?", "At noon.")}) + "\n")
    gpt2.save_pretrained(folder / "HuggingFaceTB/SmolLM2-135M-Instruct")
    gpt2 = tokmill.load(folder / "gpt2")
    (folder / "model.gguf").write_bytes(gguf_files.gguf(gguf_files.from_byte_level(gpt2)))
    (folder / "bert").mkdir()
    tokmill.load(folder / "bert-base-uncased").model.save(str(folder / "bert"))
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(LINES), model_writer=model, vocab_size=40, minloglevel=2
    )
    (folder / "spiece.model").write_bytes(model.getvalue())
    tokmill.prepare(records, gpt2, folder / "packed", seq_len=16)
    write(folder / "bin/tokmill", f'#!/bin/sh\nexec "{sys.executable}" -m tokmill "$@"\n')
    (folder / "bin/tokmill").chmod(0o755)
    return folder


@pytest.mark.parametrize("page", [page for page in PAGES if any(statements(page))])
def test_examples_run(page, stand_ins, tmp_path):
    script = "\n".join([PRELUDE, *statements(page)])
    if "from torch" in script and not importlib.util.find_spec("torch"):
        pytest.skip("needs torch")
    folder = shutil.copytree(stand_ins, tmp_path / "page")
    if page == "README.md":
        shutil.copytree(ROOT / "docs", folder / "docs")
    if page == "reading-shards.md":
        shutil.copytree(folder / "packed", folder / "shards")
    settings = {"HF_HUB_OFFLINE": "1", "PYTHONUTF8": "1", "SLURM_ARRAY_TASK_ID": "0"}
    process = subprocess.run(
        [sys.executable, write(folder / "page.py", script)],
        cwd=folder,
        env=os.environ | settings | {"PATH": f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
    )
    assert process.returncode == 0, process.stderr


def prose(path):
    return BLOCK.sub("", path.read_text("utf-8"))


def links(path):
    """Each link within the repository, as a path and an anchor."""
    for link in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(path))):
        if "://" not in link:
            name, _, anchor = link.partition("#")
            yield (path.parent / name).resolve() if name else path, anchor


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for target, anchor in links(PAGES[page]):
        assert target.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", prose(target).lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]


def test_the_front_pages_lead_to_every_other():
    front = [PAGES["README.md"], PAGES["start.md"]]
    linked = {*front, *(target for page in front for target, _ in links(page))}
    assert [name for name, path in PAGES.items() if path not in linked] == []


def test_every_public_name_is_listed():
    words = set(re.findall(r"`(?:tokmill\.)?(\w+)", prose(PAGES["python-api.md"])))
    assert [name for name, _ in public_names() if name.rpartition(".")[2] not in words] == []


def test_every_command_and_option_is_described():
    manual = "".join(path.read_text("utf-8") for path in PAGES.values())
    commands = {name[2:]: options for name, options in snapshot().items() if name[0] == "$"}
    assert [name for name in commands if name not in manual] == []
    flags = {
        flag for options in commands.values() for flag in re.findall(r"--[\w-]+", str(options))
    }
    assert {flag for flag in flags if flag not in manual} == set()
