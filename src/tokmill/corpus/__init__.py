"""From raw files to training shards, and back."""

import importlib as _importlib
import typing as _typing

if _typing.TYPE_CHECKING:
    from tokmill.corpus._manifest import Manifest
    from tokmill.corpus._prepare import prepare

__all__ = ["Manifest", "prepare"]

# The readers are used without the jobs, which are slow to import.
_LAZY = {
    "Manifest": "tokmill.corpus._manifest",
    "prepare": "tokmill.corpus._prepare",
}

if not _typing.TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(_importlib.import_module(_LAZY[name]), name)
