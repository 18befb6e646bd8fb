"""Scripts in a fresh interpreter, for whatever forks, exits, signals or caps its memory."""

import subprocess
import sys
import textwrap

import pytest

from support.sanitizers import CHECKS_THREADS, SANITIZED

# Sanitizers reserve terabytes of addresses and replace the allocator.
measures_memory = pytest.mark.skipif(
    sys.platform != "linux" or SANITIZED, reason="needs Linux's own allocator and /proc"
)
starts_threads_after_fork = pytest.mark.skipif(
    CHECKS_THREADS, reason="the thread sanitizer does not support it"
)

MEMORY_TOOLS = """
import resource

def megabytes(field):
    with open("/proc/self/status") as lines:
        return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024

def allow_megabytes(more):
    hard = resource.getrlimit(resource.RLIMIT_AS)[1]
    soft = hard if more is None else int(megabytes("VmSize") + more) << 20
    resource.setrlimit(resource.RLIMIT_AS, (soft, hard))
"""


def run_script(*parts, arguments=()):
    """The output of a script that must end cleanly. The timeout only catches a hang."""
    source = "\n".join(map(textwrap.dedent, parts))
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", source]
    done = subprocess.run(
        [*command, *map(str, arguments)], capture_output=True, text=True, timeout=240, check=False
    )
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    return done.stdout.strip()
