import inspect
import json

import pytest


@pytest.fixture(scope="session")
def texts():
    """Some English and code that every Python has, and a little of other scripts."""
    modules = (inspect, json.decoder, json.encoder)
    paragraphs = [part for module in modules for part in inspect.getsource(module).split("\n\n")]
    return [*paragraphs, *["Hello, señor: 1234567 中文 words!"] * 5]


@pytest.fixture(scope="session")
def corpus(texts, tmp_path_factory):
    path = tmp_path_factory.mktemp("corpus") / "corpus.jsonl"
    path.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    return path


@pytest.fixture(scope="session")
def auto():
    return pytest.importorskip("transformers").AutoTokenizer.from_pretrained
