"""What changes under `.ci/sanitize`, where the kernel is tens of times slower."""

import os

import pytest

_PRELOADED = os.environ.get("LD_PRELOAD", "")
CHECKS_THREADS = "tsan" in _PRELOADED
SANITIZED = CHECKS_THREADS or "asan" in _PRELOADED

too_slow_sanitized = pytest.mark.skipif(SANITIZED, reason="too slow under a sanitizer")


def scaled(count):
    """A number of random trials, or a size that only adds work: a tenth of it under a sanitizer."""
    return -(-count // 10) if SANITIZED else count
