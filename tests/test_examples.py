import ast
import os
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parent.parent / "examples"


def run(name):
    process = subprocess.run(
        [sys.executable, EXAMPLES / f"{name}.py"],
        env=os.environ | {"HF_HUB_OFFLINE": "1", "PYTHONUTF8": "1"},
        capture_output=True,
        encoding="utf-8",
    )
    assert process.returncode == 0, process.stderr
    return process.stdout.splitlines()


def test_masked_language_model():
    rows = [line.split("\t") for line in run("masked_language_model")]
    assert any("[MASK]" in text for text, _ in rows)
    restored = []
    for text, answers in rows:
        for answer in ast.literal_eval(answers):
            text = text.replace("[MASK]", answer, 1)
        restored.append(text.replace("[PAD]", "").replace("[CLS] ", "[CLS]"))
    assert restored == [
        "[CLS]The tide comes in twice a day, and the boats rise with it.[SEP]",
        "[CLS]At low tide the boats rest on the sand.[SEP]",
        "[CLS]The mill turns while the water runs out to the sea.[SEP]",
    ]


def test_ner_labels():
    rows = [line.split("\t") for line in run("ner_labels")]
    scored = [(token.lstrip("Ġ")[0], label) for token, label in rows if label != "-"]
    assert scored == list(zip("FlSBfG", ["O", "O", "B-LOC", "I-LOC", "O", "B-LOC"], strict=True))
    assert len(rows) > len(scored)


def test_question_answering():
    findings = {line.split(": ")[-1] for line in run("question_answering")}
    assert findings == {"no answer", "on the ebb tide"}


@pytest.mark.skipif(sys.version_info >= (3, 15), reason="dill 0.4.1 cannot pickle functions there")
def test_datasets_map():
    assert run("datasets_map") == ["1000 rows", "High tide number 999 comes at noon."]


def test_streaming_decode():
    assert [line.strip() for line in run("streaming_decode")] == ["High tide 🌊 at noon, 満潮."]
