"""The base of the public components: mutable wrappers over frozen specs."""

from __future__ import annotations

from typing import Any, Generic, Protocol, TypeVar
from weakref import WeakSet

import msgspec

from tokmill.spec.base import Spec

SpecT = TypeVar("SpecT", bound=Spec)


class Owner(Protocol):
    """A tokenizer, or a Sequence, that must hear of every change to its components."""

    def _changed(self) -> None: ...


class Component(Generic[SpecT]):
    def __init__(self, spec: SpecT) -> None:
        self._spec = spec
        self._owners: WeakSet[Owner] = WeakSet()

    def _to_spec(self) -> SpecT:
        return self._spec

    def _update(self, **fields: Any) -> None:
        self._spec = msgspec.structs.replace(self._spec, **fields)
        self._changed()

    def _changed(self) -> None:
        for owner in list(self._owners):
            owner._changed()
