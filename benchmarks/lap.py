"""One lap of one engine, in a process of its own: a task as the argument, a result on stdout."""

import json
import resource
import sys
import time
from pathlib import Path
from typing import Any

from benchmarks.engines import ENGINES
from benchmarks.suites import SUITES
from benchmarks.suites.base import GREETING, Meter, Task


def peak_megabytes() -> float:
    # On Linux, ru_maxrss starts from the parent's peak, and VmHWM does not.
    status = Path("/proc/self/status")
    if status.exists():
        return int(status.read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def installed_version(package: str) -> str:
    # Imported after the lap, or engines that need it would find it loaded for free.
    from importlib.metadata import PackageNotFoundError, version

    try:
        return version(package)
    except PackageNotFoundError:
        return "(source tree)"


def main() -> None:
    task = Task(**json.loads(sys.argv[1]))
    suite, meter = SUITES[task.suite], Meter()
    start = time.perf_counter()
    engine: Any = ENGINES[task.engine]
    if suite.loads_tokenizer:
        engine = engine(task.tokenizer)
        engine.encode_each([GREETING])
    else:
        __import__(engine.package)
    load_seconds = time.perf_counter() - start

    (suite.expect if task.is_oracle else suite.run)(engine, task, meter)
    result = vars(meter) | {"load_seconds": load_seconds, "peak_mb": peak_megabytes()}
    print(json.dumps(result | {"version": installed_version(engine.package)}))


if __name__ == "__main__":
    main()
