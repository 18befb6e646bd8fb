"""Downloads through the real Hub client, from a stand-in on the loopback interface."""

import hashlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import huggingface_hub
import pytest

import tokmill
from support.gguf_files import gguf


def document(*tokens):
    vocab = {token: id for id, token in enumerate(tokens)}
    return json.dumps({"model": {"vocab": vocab, "merges": []}})


CHAT = {
    "tokenizer.json": document("a", "b"),
    "tokenizer_config.json": '{"tokenizer_class": "PreTrainedTokenizerFast", "eos_token": "<e>"}',
    "added_tokens.json": '{"<x>": 2}',
    "chat_template.jinja": "D",
    "additional_chat_templates/rag.jinja": "R",
    "model.safetensors": "never asked for",
}
WHOLE = "[0, 2, 3] <e> {'default': 'D', 'rag': 'R'}"
SMALL_MODEL = {"model": "gpt2", "pre": "gpt-2", "tokens": ["x", "a"], "merges": []}
REPOSITORIES = {
    ("owner/chat", "main"): CHAT,
    ("owner/chat", "v1"): {"tokenizer.json": document("b", "a")},
    ("owner/gated", "main"): CHAT,
    ("owner/deep", "main"): {f"text/{name}": data for name, data in CHAT.items()},
    ("owner/x.model", "main"): CHAT,
    ("owner/words", "main"): {"vocab.txt": "[UNK]\n[CLS]\n[SEP]\na\n", "config.json": "{}"},
    ("owner/gguf", "main"): {"model.gguf": gguf(SMALL_MODEL).decode("ascii")},
    ("owner/empty", "main"): {"README.md": ""},
}
# Each line of the input is an expression, and each line of the output its value or its error.
CLIENT = """
import logging, sys, time, huggingface_hub.constants, tokmill._formats.hub
from tokmill._cli import main
logging.disable()
time.sleep = lambda seconds: None  # The client waits before it asks again.

def show(*arguments, **options):
    tok = tokmill.load(*arguments, **options)
    return f"{tok.encode('a<x><e>').ids} {tok.eos_token} {tok.chat_template}"

def use_cache(folder, offline=False):
    huggingface_hub.constants.HF_HUB_CACHE = folder
    huggingface_hub.constants.HF_HUB_OFFLINE = offline

for line in sys.stdin:
    try:
        print(eval(line), flush=True)
    except tokmill.TokenizerError as error:
        print(f"{type(error).__name__}: {error}", flush=True)
"""


def commit(name, revision):
    return hashlib.sha1(f"{name} {revision}".encode()).hexdigest()


class Hub(BaseHTTPRequestHandler):
    def answer(self):
        """The status, the headers and the body."""
        parts = unquote(self.path.partition("?")[0]).strip("/").split("/")
        is_list = parts[0] == "api"
        owner, model, _, revision, *path = [*parts[2:], "", "main"][:4] if is_list else parts
        name, file = f"{owner}/{model}", "the list" if is_list else "/".join(path)
        self.server.asked.append(file)
        if status := self.server.refusals.get(file):
            return status, {}, ""
        known = {key: rev for n, rev in REPOSITORIES if n == name for key in (rev, commit(n, rev))}
        if not known:
            return 404, {"X-Error-Code": "RepoNotFound"}, ""
        if revision not in known:
            return 404, {"X-Error-Code": "RevisionNotFound"}, ""
        files, sha = REPOSITORIES[name, known[revision]], commit(name, known[revision])
        if is_list:
            siblings = [{"rfilename": each} for each in files]
            return 200, {}, json.dumps({"id": name, "sha": sha, "siblings": siblings})
        if model == "gated" and self.headers["Authorization"] != "Bearer key":
            return 403, {"X-Error-Code": "GatedRepo"}, ""
        if file not in files:
            return 404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": sha}, ""
        return 200, {"X-Repo-Commit": sha, "ETag": f'"{commit(sha, file)}"'}, files[file]

    def do_HEAD(self):
        status, headers, body = self.answer()
        self.send_response(status)
        for key, value in {**headers, "Content-Length": str(len(body))}.items():
            self.send_header(key, value)
        self.end_headers()
        return body.encode()

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        environment = {
            **{k: v for k, v in os.environ.items() if not k.startswith(("HF_", "HUGGING"))},
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(home),
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "HF_HUB_DISABLE_PROGRESS_BARS": "1",
            "no_proxy": "127.0.0.1",
        }
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
        command = [sys.executable, "-c", CLIENT]
        with subprocess.Popen(command, env=environment, cwd=home, **pipes) as client:

            def ask(expression):
                print(expression, file=client.stdin)
                return client.stdout.readline().strip()

            server.ask = ask
            yield server
        server.shutdown()


@pytest.fixture
def hub(served, tmp_path):
    """With an empty cache."""
    served.asked, served.refusals = [], {}
    served.go_offline = lambda: served.ask(f"use_cache({str(tmp_path / 'cache')!r}, True)")
    served.ask(f"use_cache({str(tmp_path / 'cache')!r})")
    return served


def fetch(hub, *files):
    for file in files:
        hub.ask(f"tokmill._formats.hub.download('owner/chat', {file!r})")


@pytest.mark.parametrize("cached", [(), ("tokenizer.json",), ("tokenizer_config.json",)])
def test_a_cold_or_partial_cache_gives_the_whole_tokenizer(hub, cached):
    fetch(hub, *cached)
    assert hub.ask("show('owner/chat')") == WHOLE
    assert "model.safetensors" not in hub.asked
    hub.asked.clear()
    assert (hub.ask("show('owner/chat')"), hub.asked) == (WHOLE, ["the list"])
    hub.go_offline()
    assert (hub.ask("show('owner/chat')"), hub.asked) == (WHOLE, ["the list"])
    assert hub.ask("tokmill.Tokenizer.from_pretrained('owner/chat').get_vocab_size()") == "2"


@pytest.mark.parametrize("cached", [(), ("tokenizer.json",), tuple(CHAT)[:2]])
def test_offline_what_the_cache_lacks_is_not_taken_to_be_absent(hub, cached):
    fetch(hub, *cached)
    hub.go_offline()
    assert "HF_HUB_OFFLINE is set; the cache does not have" in hub.ask("show('owner/chat')")


def test_a_gguf_model_is_read_from_the_cache_and_never_downloaded(hub):
    assert "does not download a whole model" in hub.ask("show('owner/gguf')")
    assert "model.gguf" not in hub.asked
    hub.ask("tokmill._formats.hub.download('owner/gguf', 'model.gguf')")
    assert hub.ask("show('owner/gguf')") == "[1, 0] None None"


def test_offline_a_cache_that_knows_each_file_serves(hub):
    fetch(hub, *CHAT, "special_tokens_map.json", "config.json")
    hub.go_offline()
    assert hub.ask("show('owner/chat')") == WHOLE


@pytest.mark.parametrize("status", [403, 404, 429, 503])
@pytest.mark.parametrize("file", ["tokenizer_config.json", "additional_chat_templates/rag.jinja"])
def test_a_refusal_is_an_error_that_names_its_status(hub, tmp_path, file, status):
    hub.refusals[file] = status
    answer = hub.ask(f"tokmill.convert('owner/chat', {str(tmp_path / 'out')!r})")
    assert "Error: owner/chat" in answer
    assert f"status {status}" in answer
    assert file in answer
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("status", [403, 429, 503])
def test_in_an_outage_only_a_whole_cache_serves(hub, status):
    fetch(hub, "tokenizer.json")
    hub.refusals["the list"] = status
    assert f"status {status}" in hub.ask("show('owner/chat')")
    hub.refusals.clear()
    hub.ask("show('owner/chat')")
    hub.refusals.update(dict.fromkeys(["the list", *CHAT], status))
    assert hub.ask("show('owner/chat')") == WHOLE


def test_a_mirror_without_lists_is_asked_for_each_file(hub):
    hub.refusals["the list"] = 404
    assert hub.ask("show('owner/chat')") == "[0, 2, 3] <e> D"
    assert hub.ask("show('owner/words')").startswith("[1, 3, 0")


def test_subfolders_revisions_and_names_like_files(hub):
    assert hub.ask("show('owner/deep', subfolder='text')") == WHOLE
    assert "name its subfolder" in hub.ask("show('owner/deep')")
    assert hub.ask("show('owner/x.model')") == WHOLE
    assert hub.ask("show('owner/gated', token='key')") == WHOLE
    assert hub.ask("show('owner/chat', revision='v1')") == "[1] None None"
    hub.go_offline()
    assert hub.ask("show('owner/chat', revision='v1')") == "[1] None None"
    assert hub.ask("show('owner/deep', subfolder='text/')") == WHOLE


def test_commands_take_subfolders_and_revisions(hub, tmp_path):
    out = str(tmp_path / "out")
    assert hub.ask(f"main(['convert', 'owner/deep', {out!r}, '--subfolder', 'text'])") == "0"
    assert hub.ask(f"show({out!r})") == WHOLE
    assert hub.ask(f"main(['convert', 'owner/chat', {out!r}, '--revision', 'v1'])") == "0"
    assert hub.ask(f"show({out!r})") == "[1] None None"


def test_each_answer_of_the_hub_is_explained(hub):
    cases = {
        "'owner/gated'": "FileAccessError: owner/gated: the repository is gated",
        "'owner/absent'": "MissingFileError: owner/absent: no such repository",
        "'owner/chat', revision='v9'": "MissingFileError: owner/chat: the repository has no rev",
        "'owner/empty'": "MissingFileError: owner/empty: the",
    }
    for arguments, expected in cases.items():
        assert hub.ask(f"tokmill.load({arguments})").startswith(expected)
        assert hub.ask(f"tokmill.Tokenizer.from_pretrained({arguments})").startswith(expected)
    assert "not a valid Hub name" in hub.ask("tokmill.Tokenizer.from_pretrained('a/b/c')")


def test_a_broken_connection_is_one_line(monkeypatch):
    def fail(*arguments, **keywords):
        raise ConnectionError("reset\nby peer")

    monkeypatch.setattr(huggingface_hub, "model_info", fail)
    with pytest.raises(tokmill.FileAccessError, match=r"a/b: cannot download .*: reset by peer; "):
        tokmill.load("a/b")
