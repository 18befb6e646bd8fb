"""The public API may only grow. support/public_api.py says how to record additions."""

import json
from pathlib import Path

import pytest

import tokmill
from support.public_api import breaks, snapshot

RELEASED = json.loads(Path(__file__).with_name("public_api.json").read_bytes())


def test_every_released_name_and_parameter_still_works():
    current = snapshot()
    assert [name for name in RELEASED if name not in current] == []
    assert {
        name: current[name] for name, old in RELEASED.items() if breaks(old, current[name])
    } == {}


def test_the_top_level_shows_no_stray_function_or_class():
    shown = [name for name in dir(tokmill) if not name.startswith("_")]
    assert [n for n in shown if n not in tokmill.__all__ and callable(getattr(tokmill, n))] == []


@pytest.mark.parametrize(
    ("new", "is_broken"),
    [
        ("a b=1 * c=2", False),
        ("a b=1 d=0 * e=0 c=2 **kwargs", False),
        ("a b=1 c=2", False),
        ("a b=1", True),
        ("a b=0 * c=2", True),
        ("a d=0 b=1 * c=2", True),
        ("a * b=1 c=2", True),
        ("a b=1 * c=2 d", True),
    ],
)
def test_what_counts_as_a_break(new, is_broken):
    assert breaks(["a", "b=1", "*", "c=2"], new.split()) == is_broken
