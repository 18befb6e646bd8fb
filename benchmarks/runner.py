"""Runs a cell: the right checksum from the reference, then alternating laps of each engine."""

import hashlib
import inspect
import json
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks import corpus
from benchmarks.engines import ENGINES, REFERENCE, SUBJECT
from benchmarks.environments import interpreter
from benchmarks.suites import SUITES
from benchmarks.suites.base import Cell, Task

ROOT = Path(__file__).resolve().parent.parent
CAN_PIN = hasattr(os, "sched_setaffinity")


class LapError(Exception):
    """A lap's process failed or ran out of time."""


def usable_cores() -> list[int]:
    return sorted(os.sched_getaffinity(0)) if CAN_PIN else list(range(os.cpu_count() or 1))


def _outpaced(results: dict[str, Any], higher_is_better: bool) -> set[str]:
    """The peers whose first lap is so far behind the best peer's that noise cannot explain it."""
    power = 1 if higher_is_better else -1
    scores = {
        name: result["laps"][0]["figure"] ** power
        for name, result in results.items()
        if name != SUBJECT and result["status"] == "ok"
    }
    return {name for name, score in scores.items() if score < 0.65 * max(scores.values())}


@dataclass
class Runner:
    tokenizers: Path
    corpora: Path
    cache: Path
    interpreters: dict[str, str | None]
    laps: int
    timeout: float

    def paths(self, cell: Cell) -> tuple[Path, Path]:
        """The cell's tokenizer, given by name or by path, and its corpus."""
        is_path = cell.tokenizer.endswith(".json")
        tokenizer = Path(cell.tokenizer) if is_path else self.tokenizers / f"{cell.tokenizer}.json"
        return tokenizer.resolve(), (self.corpora / f"{cell.corpus}.jsonl").resolve()

    def run_cell(self, suite: str, cell: Cell, engines: list[str]) -> dict[str, Any]:
        tokenizer, text = self.paths(cell)
        stem = self._cache_stem(suite, cell)
        task = Task(suite, REFERENCE, str(tokenizer), str(text), cell.megabytes, str(stem), False)
        expected = self._expected_checksum(task, stem.with_suffix(".checksum"))
        results: dict[str, Any] = {name: {"status": "ok", "laps": []} for name in engines}
        outpaced: set[str] = set()
        for lap in range(min(self.laps, SUITES[suite].max_laps or self.laps)):
            for name in engines[::-1] if lap % 2 else engines:
                if results[name]["status"] == "ok" and name not in outpaced:
                    self._add_lap(results[name], task._replace(engine=name), cell.cores, expected)
            outpaced = outpaced or _outpaced(results, SUITES[suite].higher_is_better)
        return {"suite": suite, **cell._asdict(), "engines": results}

    def _add_lap(self, result: dict[str, Any], task: Task, cores: int, expected: int) -> None:
        try:
            lap = self._run_lap(task, cores, self.timeout)
        except subprocess.TimeoutExpired:
            result["status"] = f"over {self.timeout:g} s"
        except LapError as error:
            result.update(status="fails", error=str(error))
        else:
            lap["figure"] = SUITES[task.suite].figure(lap)
            result["laps"].append(lap)
            if lap["checksum"] != expected:
                result["status"] = "wrong"
        figures = " ".join(f"{lap['figure']:.4g}" for lap in result["laps"])
        note = result.get("error", result["status"])
        print(f"  {task.engine:16}{figures} ({note})", file=sys.stderr)

    def _cache_stem(self, suite: str, cell: Cell) -> Path:
        """Changes with what decides the right answer: the files and the code that reads them."""
        tokenizer, text = self.paths(cell)
        code = inspect.getsource(sys.modules[SUITES[suite].run.__module__]) + SUITES[suite].variant
        stat = text.stat()
        facts = [code, inspect.getsource(corpus), text, stat.st_size, stat.st_mtime, cell.megabytes]
        loaded = (
            tokenizer.read_bytes() if SUITES[suite].loads_tokenizer else cell.tokenizer.encode()
        )
        digest = hashlib.sha256(repr(facts).encode() + loaded).hexdigest()
        return self.cache / "expected" / digest[:24]

    def _expected_checksum(self, task: Task, stored: Path) -> int:
        if not stored.exists():
            print("  asking the reference for the right answer (once)", file=sys.stderr)
            stored.parent.mkdir(parents=True, exist_ok=True)
            lap = self._run_lap(task._replace(is_oracle=True), len(usable_cores()), None)
            partial = stored.with_suffix(".partial")
            partial.write_text(str(lap["checksum"]))
            partial.replace(stored)
        return int(stored.read_text())

    def _run_lap(self, task: Task, cores: int, timeout: float | None) -> dict[str, Any]:
        python = interpreter(ENGINES[task.engine].environment, self.interpreters, self.cache)
        pinned = usable_cores()[-cores:]
        threads = {"RAYON_NUM_THREADS": str(cores), "TOKMILL_THREADS": str(cores)}
        offline = {"HF_HUB_OFFLINE": "1"}
        variables = {k: v for k, v in os.environ.items() if k != "TOKENIZERS_PARALLELISM"}
        # Removed here, so that a lap that is killed leaves no files behind.
        with tempfile.TemporaryDirectory(dir=self.cache) as scratch:
            process = subprocess.run(
                [python, "-m", "benchmarks.lap", json.dumps(task._asdict())],
                cwd=ROOT,
                env=variables | threads | offline | {"TMPDIR": scratch},
                preexec_fn=(lambda: os.sched_setaffinity(0, pinned)) if CAN_PIN else None,
                capture_output=True,
                text=True,
                timeout=timeout,
            )
        if process.returncode:
            causes = re.findall(r"(?m)^[\w.]+(?:Error|Exception)\b.*", process.stderr)
            last_words = f"exit status {process.returncode}: {process.stderr.strip()[-200:]}"
            raise LapError(causes[-1][:300] if causes else last_words)
        return json.loads(process.stdout.splitlines()[-1])
