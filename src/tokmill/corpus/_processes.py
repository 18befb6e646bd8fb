"""Runs Python code on several cores, which threads cannot.

`multiprocessing` would either fork a process that has threads, or import the caller's script again.
"""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from itertools import starmap
from queue import SimpleQueue
from typing import IO, Any, TypeVar

from tokmill._base import platform
from tokmill._runtime.threads import set_threads, thread_count
from tokmill.errors import TokenizerError

_Item = TypeVar("_Item")

# A job that takes less than this starts no process, since that takes about as long.
ALONE_SECONDS = 1.0
# How many results may wait behind one that a twin has not yet given, as while it starts.
_MAX_WAITING = 64
_START = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"
# A worker's results follow this line, and whatever Python printed as it started comes before.
_READY = b"tokmill is ready\n"


class _Connection:
    """Pickles, over two pipes."""

    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        self._incoming, self._outgoing = incoming, outgoing

    def send(self, value: object) -> None:
        self._outgoing.write(pickle.dumps(value))
        self._outgoing.flush()

    def receive(self) -> Any:
        try:
            return pickle.load(self._incoming)
        except pickle.UnpicklingError:  # The other side has ended halfway.
            raise EOFError from None

    def wait_until_ready(self) -> None:
        if not any(line.endswith(_READY) for line in self._incoming):
            raise EOFError

    def close(self) -> None:
        self._incoming.close()
        with suppress(OSError):  # It may hold what a dead worker never read.
            self._outgoing.close()


class Processes(ExitStack):
    """Calls `function`, and a twin of it on each further core.

    Leaving the `with` block ends the twins' processes.
    `recipe()` gives what makes the twin: a function and its arguments, which can be pickled.
    """

    def __init__(
        self, function: Callable[[Any], Any], recipe: Callable[[], tuple[Any, ...]]
    ) -> None:
        super().__init__()
        self._function, self._recipe, self._count = function, recipe, thread_count() - 1
        self._seconds = 0.0
        self._pool: ThreadPoolExecutor | None = None
        self._idle: SimpleQueue[tuple[_Connection, tuple[Any, ...] | None]] = SimpleQueue()

    def map(
        self, items: Iterable[_Item], argument: Callable[[_Item], Any]
    ) -> Generator[tuple[_Item, Any], None, None]:
        """Each item in turn, with the function's result (never None) for `argument(item)`."""
        waiting: deque[tuple[_Item, Future[Any]]] = deque()

        def finished(item: _Item, future: Future[Any]) -> tuple[_Item, Any]:
            # What could not be sent to a twin, or failed there, goes as it would without twins.
            result = future.result()
            return item, self._function(argument(item)) if result is None else result

        for item in items:
            while waiting and (
                waiting[0][1].done() or len(waiting) > 2 * self._count + _MAX_WAITING
            ):
                yield finished(*waiting.popleft())
            sent = sum(not future.done() for _, future in waiting)
            if sent < 2 * self._count and self._seconds >= ALONE_SECONDS:
                self._pool = self._pool or self._start()
                waiting.append((item, self._pool.submit(self._call, argument(item))))
            else:
                start, future = time.monotonic(), Future[Any]()
                future.set_result(self._function(argument(item)))
                self._seconds += time.monotonic() - start
                waiting.append((item, future))
        yield from starmap(finished, waiting)

    def _start(self) -> ThreadPoolExecutor:
        pool, connections = ThreadPoolExecutor(self._count), self.enter_context(ExitStack())
        self.callback(pool.shutdown, cancel_futures=True)
        ends = []
        for _ in range(self._count):
            command = [sys.executable, "-c", _START, *map(str, sys.path)]
            pipe = subprocess.PIPE
            process = subprocess.Popen(command, stdin=pipe, stdout=pipe, **platform.DETACHED)
            assert process.stdout and process.stdin
            ends.append(_Connection(process.stdout, process.stdin))
            connections.callback(ends[-1].close)
            self.callback(process.wait)
            self.callback(process.kill)
        recipe = self._recipe()
        for connection in ends:
            self._idle.put((connection, recipe))
        return pool

    def _call(self, argument: Any) -> Any:
        try:
            data = pickle.dumps(argument)
        except Exception:  # An object's own code decides the class.
            return None
        connection, recipe = self._idle.get()
        try:
            if recipe:
                connection.wait_until_ready()
                connection.send(recipe)
            connection.send(data)
            return connection.receive()
        except (EOFError, OSError):
            raise TokenizerError(
                "a worker process has died, perhaps for lack of memory; run the same prepare "
                "again, with TOKMILL_THREADS set lower if it happens again"
            ) from None
        finally:
            self._idle.put((connection, None))


def serve() -> None:
    """A worker's life. It ends when its parent does, however that ends."""
    set_threads(1)
    with suppress(EOFError, OSError), open(os.dup(1), "wb") as results:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        results.write(_READY)
        results.flush()
        connection = _Connection(sys.stdin.buffer, results)
        make, *arguments = connection.receive()
        function = make(*arguments)
        while True:
            data, result = connection.receive(), None
            with suppress(Exception):
                result = function(pickle.loads(data))
            connection.send(result)
