"""Keeps the pipeline of a source for later processes, with proof of what it was made from."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial
from hashlib import sha256
from typing import Any, BinaryIO

from msgspec import UnsetType

from tokmill import _kernel
from tokmill._formats import cautions
from tokmill._formats.folder import Folder
from tokmill._runtime.pipeline import Pipeline
from tokmill._runtime.store import Entry
from tokmill._runtime.vocabulary import LateTables
from tokmill.errors import ConfigError, TokenizerError

# A smaller vocabulary compiles too quickly to be worth a file.
MIN_TOKENS = 4096
# A method of Folder, its argument, and its answer in short.
_Fact = tuple[str, str, object]


def digest(data: bytes | None) -> bytes | None:
    return None if data is None else sha256(data).digest()


class _WatchedFolder(Folder):
    """Notes all that a reader learns from a folder, the absence of a file included."""

    def __init__(self, folder: Folder) -> None:
        super().__init__(folder.name)
        self._folder = folder
        self.facts: list[_Fact] = []
        self.has_failed = False

    def names(self, inside: str = "") -> Collection[str]:
        names: Collection[str] = self._ask("names", inside)
        return names

    def read(self, name: str) -> bytes | None:
        data: bytes | None = self._ask("read", name)
        return data

    def label(self, name: str) -> str:
        return self._folder.label(name)

    def _ask(self, question: str, name: str) -> Any:
        try:
            answer = getattr(self._folder, question)(name)
        except BaseException:
            self.has_failed = True
            raise
        self.facts.append(_fact(question, name, answer))
        return answer


def _fact(question: str, name: str, answer: Any) -> _Fact:
    return question, name, sorted(answer) if question == "names" else digest(answer)


def _still_hold(facts: list[_Fact], folder: Folder) -> bool:
    """Whether a reader would learn the same again, and so make the same pipeline."""
    with suppress(TokenizerError):
        return all(_fact(*fact[:2], getattr(folder, fact[0])(fact[1])) == fact for fact in facts)
    return False


def remembered(key: object, folder: Folder, make: Callable[[Folder], Pipeline]) -> Pipeline:
    """`make(folder)`, which must depend on nothing but `key` and what it reads from the folder."""
    if (entry := Entry.of(key)) is None:
        return make(folder)
    if stored := _opened(entry, key, lambda facts: _still_hold(facts, folder)):
        return stored
    watched, warned = _WatchedFolder(folder), cautions.GIVEN.count
    pipeline = make(watched)
    # A stored plan would not repeat a warning.
    is_clean = cautions.GIVEN.count == warned and not watched.has_failed
    if not is_clean or len(pipeline.spec.model.vocab) < MIN_TOKENS:
        return pipeline
    _store(entry, pipeline, watched.facts)
    # The file's tables are shared, so the first process too gives up its own.
    return _opened(entry, key, lambda facts: facts == watched.facts) or pipeline


def _opened(entry: Entry, key: object, hold: Callable[[list[_Fact]], bool]) -> Pipeline | None:
    if (sections := entry.read(3)) is None:
        return None
    tables, model, rest = sections
    facts, outline, config, match_special, added = pickle.loads(rest)
    if not hold(facts):
        return None
    plan, compiled = _kernel.read_plan(tables)
    late = LateTables(compiled, partial(pickle.loads, model))
    late.stored_as = _name(key, facts)
    return Pipeline(outline, config, match_special, added, late, plan)


def _name(key: object, facts: list[_Fact]) -> bytes | None:
    return digest(ascii((key, facts)).encode())


def _store(entry: Entry, pipeline: Pipeline, facts: object) -> None:
    plan = pipeline.plan(pipeline.match_special)
    assert isinstance(plan, _kernel.Plan)
    rest = (facts, pipeline.outline, pipeline.config, pipeline.match_special, pipeline.added)
    # The kernel refuses a plan that backtracks, and pickle a config nested too deeply.
    with suppress(ConfigError, RecursionError):
        entry.write(
            lambda file: _kernel.write_plan(plan, file.write),
            partial(_pickle, pipeline.spec.model),
            partial(_pickle, rest),
        )


def _pickle(value: object, file: BinaryIO) -> None:
    pickler = pickle.Pickler(file, pickle.HIGHEST_PROTOCOL)
    pickler.fast = True  # Nothing here is cyclic, and noting every token takes time and memory.
    # By itself, UNSET is stored as an attribute of any module that happens to have imported it.
    pickler.dispatch_table = {UnsetType: lambda _: (UnsetType, ())}
    pickler.dump(value)
