"""Megatron's own reader, without the training framework that its package imports."""

import importlib
import importlib.util
import sys
from pathlib import Path
from types import ModuleType

import pytest


def import_indexed_dataset(monkeypatch):
    pytest.importorskip("torch")
    package = importlib.util.find_spec("megatron")
    if package is None:
        pytest.skip("needs megatron-core; run: pip install --no-deps megatron-core")
    core, utils = ModuleType("megatron.core"), ModuleType("megatron.core.utils")
    core.__path__ = [str(Path(folder, "core")) for folder in package.submodule_search_locations]
    utils.log_single_rank = lambda logger, *message: logger.log(*message)
    for module in (core, utils):
        monkeypatch.setitem(sys.modules, module.__name__, module)
    return importlib.import_module("megatron.core.datasets.indexed_dataset")
