"""Downloads through the real Hub client, from a stand-in on the loopback interface."""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import huggingface_hub
import pytest

import tokmill

DOCUMENT = b'{"model": {"vocab": {"a": 0}, "merges": []}}'
REFUSALS = {
    "absent": (404, "RepoNotFound"),
    "gated": (403, "GatedRepo"),
    "empty": (404, "EntryNotFound"),
}
CASES = {
    ("owner/open", "main", None): "{'a': 0}",
    ("owner/gated", "main", "key"): "{'a': 0}",
    ("owner/gated", "v1", None): "FileAccessError: owner/gated: the repository is gated",
    ("owner/absent", "main", None): "MissingFileError: owner/absent: no such repository",
    ("owner/empty", "main", None): "MissingFileError: owner/empty: the repository has no tokenizer",
    ("owner/open", "v9", None): "MissingFileError: owner/open: the repository has no revision 'v9'",
    ("a/b/c", "main", None): "MissingFileError: a/b/c: not a valid Hub name",
}
CLIENT = """
import json, sys, tokmill
for arguments in json.loads(sys.argv[1]):
    try:
        print(tokmill.Tokenizer.from_pretrained(*arguments).get_vocab())
    except tokmill.TokenizerError as error:
        print(f"{type(error).__name__}: {error}")
"""


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        status, code = REFUSALS.get(self.path.split("/")[2], (200, None))
        if "/v9/" in self.path:
            status, code = 404, "RevisionNotFound"
        if self.headers["Authorization"] == "Bearer key":
            status, code = 200, None
        self.send_response(status)
        if code:
            self.send_header("X-Error-Code", code)
        else:
            self.send_header("X-Repo-Commit", "0" * 40)
            self.send_header("ETag", '"1"')
        self.send_header("Content-Length", str(len(DOCUMENT)))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(DOCUMENT)


def test_each_answer_of_the_hub_is_explained(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        environment = {
            **{k: v for k, v in os.environ.items() if not k.startswith(("HF_", "HUGGING"))},
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(tmp_path),
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "no_proxy": "127.0.0.1",
        }
        command = [sys.executable, "-c", CLIENT, json.dumps(list(CASES))]
        try:
            output = subprocess.check_output(command, env=environment, text=True, timeout=60)
        finally:
            server.shutdown()
    for line, expected in zip(output.splitlines(), CASES.values(), strict=True):
        assert line.startswith(expected)


def test_a_broken_connection_is_one_line(monkeypatch):
    def fail(*arguments, **keywords):
        raise ConnectionError("reset\nby peer")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", fail)
    with pytest.raises(tokmill.FileAccessError, match=r"a/b: cannot download .*: reset by peer$"):
        tokmill.load("a/b")
