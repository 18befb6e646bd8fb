"""What is measured: one module a suite."""

from benchmarks.suites.accelerate import TransformersLists, TransformersNumpy
from benchmarks.suites.base import Suite
from benchmarks.suites.bulk import Bulk
from benchmarks.suites.decode import Decode
from benchmarks.suites.line import Line
from benchmarks.suites.load import Load
from benchmarks.suites.memory import Memory
from benchmarks.suites.offsets import Offsets
from benchmarks.suites.prepare import Prepare, PrepareAgainstDatasets, PrepareMemory
from benchmarks.suites.training import TrainBpe, TrainBpeTenfold, TrainUnigram, TrainWordPiece
from benchmarks.suites.truncation import Truncation

SUITES: dict[str, Suite] = {
    "bulk": Bulk(),
    "offsets": Offsets(),
    "truncation": Truncation(),
    "line": Line(),
    "decode": Decode(),
    "load": Load(),
    "memory": Memory(),
    "transformers-lists": TransformersLists(),
    "transformers-numpy": TransformersNumpy(),
    "train-bpe": TrainBpe(),
    "train-bpe-tenfold": TrainBpeTenfold(),
    "train-wordpiece": TrainWordPiece(),
    "train-unigram": TrainUnigram(),
    "prepare": Prepare(),
    "prepare-datasets": PrepareAgainstDatasets(),
    "prepare-memory": PrepareMemory(),
}
