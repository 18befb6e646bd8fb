"""Oniguruma's search with a time limit, which the library has but its Python package hides."""

from __future__ import annotations

import ctypes
import math
import time
from ctypes import c_int, c_uint, c_ulong, c_void_p
from functools import cache
from typing import Any

OUT_OF_TIME = -20  # ONIGERR_TIME_LIMIT_OVER


@cache
def _library() -> ctypes.CDLL:
    import _onigurumacffi

    library = ctypes.CDLL(_onigurumacffi.__file__)
    signatures: dict[str, tuple[Any, list[Any]]] = {
        "onig_new_match_param": (c_void_p, []),
        "onig_free_match_param": (None, [c_void_p]),
        "onig_set_time_limit_of_match_param": (c_int, [c_void_p, c_ulong]),
        "onig_search_with_param": (c_int, [*[c_void_p] * 6, c_uint, c_void_p]),
    }
    for name, (result, arguments) in signatures.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, arguments
    return library


class TimedSearch:
    """Searches of one text that together take at most about `seconds` of this thread's time."""

    def __init__(self, regex: Any, text: bytes, region: Any, seconds: float) -> None:
        from _onigurumacffi import ffi

        self._library = _library()
        self._deadline = time.thread_time() + seconds
        self._buffer = ffi.from_buffer(text)
        self._regex, self._start, self._region = (
            int(ffi.cast("uintptr_t", pointer)) for pointer in (regex, self._buffer, region)
        )
        self._end = self._start + len(text)
        self._limits = self._library.onig_new_match_param()
        if not self._limits:
            raise MemoryError
        self._review_at = -math.inf

    def close(self) -> None:
        self._library.onig_free_match_param(self._limits)

    def search(self, position: int) -> int:
        """Oniguruma's status. A match is left in the region."""
        library, start, end = self._library, self._start, self._end
        status = OUT_OF_TIME
        # The library goes by the clock, which also runs while a process is suspended or waiting.
        while status == OUT_OF_TIME:
            if (now := time.monotonic()) >= self._review_at:
                if (left := self._deadline - time.thread_time()) <= 0:
                    break
                library.onig_set_time_limit_of_match_param(self._limits, math.ceil(1000 * left))
                self._review_at = now + min(left, 0.05)
            status = library.onig_search_with_param(
                self._regex, start, end, start + position, end, self._region, 0, self._limits
            )
        return status
