"""Time on awkward text, memory on large input, and the wait after Ctrl-C.

python -m benchmarks.awkward TOKENIZER.json... [--only time|memory|interrupt] [--size N]
"""

import argparse
import multiprocessing
import os
import signal
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from itertools import pairwise
from pathlib import Path
from typing import Any

import tokmill
from benchmarks.awkward_texts import TEXTS
from benchmarks.suites.base import peak_megabytes

MOST_RATIO = 15
LAPS = 3
# Below this, a time says more about caches and the clock than about growth.
NOTICEABLE_SECONDS = 0.005
LONG_TEXT = 500_000_000
LONG_WORD = 50_000_000


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))


def seconds_for(tokenizer: tokmill.Tokenizer, text: str) -> float:
    start = time.process_time()
    tokenizer.encode_ids(text)
    return time.process_time() - start


def report_time(paths: list[Path], size: int) -> bool:
    """Returns whether every noticeable time grew by at most MOST_RATIO."""
    tokmill.set_threads(1)
    # Each lap has a text of its own, so that drawn texts are not found in the cache.
    texts = {
        name: [[make(length + lap) for lap in range(LAPS)] for length in (size, 10 * size)]
        for name, make in TEXTS.items()
    }
    header(f"ms for {10 * size:,} characters (× those for a tenth)", *TEXTS)
    holds = True
    for path in paths:
        tokenizer, cells = tokmill.load(path), []
        for sizes in texts.values():
            short, long = (min(seconds_for(tokenizer, text) for text in laps) for laps in sizes)
            holds &= long <= max(MOST_RATIO * short, NOTICEABLE_SECONDS)
            cells.append(f"{1000 * long:.0f} (×{long / short:.0f})")
        row(path.stem, *cells)
    return holds


def distinct_words(path: Path) -> list[float]:
    """The growth of peak memory after 1, 10 and 20 million distinct words, on one thread."""
    tokmill.set_threads(1)
    tokenizer, letters = tokmill.load(path), str.maketrans("0123456789", "etaoinshrd")
    tokenizer.encode_ids("warm")
    before, growth = peak_megabytes(), []
    for first in range(0, 20_000_000, 50_000):
        words = " ".join(map(str, range(10**7 + first, 10**7 + first + 50_000)))
        tokenizer.encode_ids(words.translate(letters))
        growth.append(peak_megabytes() - before)
    return [growth[19], growth[199], growth[399]]


def overhead(path: Path, unit: str, size: int) -> float:
    """Peak megabytes beyond the text and its ids."""
    tokenizer, text = tokmill.load(path), unit * (size // len(unit))
    tokenizer.encode_ids("warm")
    before = peak_megabytes()
    output = tokenizer.encode_ids(text).nbytes / 1e6
    return max(0, peak_megabytes() - before - output)


def store_plan(path: Path) -> None:
    """Compiling has a peak of its own, which would hide any growth below it."""
    tokmill.load(path)


def in_fresh_process(call: Callable[..., Any], *arguments: object) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(call, *arguments).result()


def report_memory(paths: list[Path]) -> None:
    header("extra MB", "1M distinct words", "10M", "20M", "a 500 MB text", "a 10 MB word")
    prose = Path(__file__).with_name("README.md").read_text("ascii", "ignore")
    for path in paths:
        in_fresh_process(store_plan, path)
        figures = in_fresh_process(distinct_words, path)
        figures.append(in_fresh_process(overhead, path, prose, LONG_TEXT))
        figures.append(in_fresh_process(overhead, path, "a", 10_000_000))
        row(path.stem, *(f"{figure:.0f}" for figure in figures))


def longest_deafness(call: Callable[..., object], *arguments: Any, **options: Any) -> float:
    """The longest time in which no signal handler could run, in a call's first three seconds."""
    heard = [time.monotonic()]

    def hear(*_: object) -> None:
        heard.append(time.monotonic())
        if heard[-1] > heard[0] + 3:
            signal.setitimer(signal.ITIMER_REAL, 0)
            os.kill(os.getpid(), signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGALRM, hear)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
        call(*arguments, **options)
        signal.setitimer(signal.ITIMER_REAL, 0)
    except KeyboardInterrupt:
        pass
    heard.append(time.monotonic())
    return max(later - earlier for earlier, later in pairwise(heard))


def report_interrupt(paths: list[Path]) -> None:
    tokmill.set_threads(None)
    header("longest wait for Ctrl-C, ms", "a 2 GB batch", "a 50 MB word", "offsets of that word")
    batch, word = [TEXTS["base64"](20_000)] * 100_000, "a" * LONG_WORD
    for path in paths:
        tokenizer = tokmill.load(path)
        waits = (
            longest_deafness(tokenizer.count_batch, batch),
            longest_deafness(tokenizer.encode_ids, word),
            longest_deafness(tokenizer.encode_arrays, [word], offsets=True, truncation=False),
        )
        row(path.stem, *(f"{1000 * wait:.0f}" for wait in waits))


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--only", choices=["time", "memory", "interrupt"])
    parser.add_argument("--size", type=int, default=100_000, help="of the shorter awkward text")
    options = parser.parse_args()
    if options.only in (None, "memory"):
        report_memory(options.paths)
    if options.only in (None, "interrupt"):
        report_interrupt(options.paths)
    if options.only in (None, "time") and not report_time(options.paths, options.size):
        sys.exit(f"ten times a text took more than {MOST_RATIO} times as long")


if __name__ == "__main__":
    main()
