"""The checks in ray_cluster.py are one test here, so that xdist too starts a single cluster."""

import importlib.util
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from support import loopback


def test_on_a_cluster_of_two_nodes(tmp_path):
    if not importlib.util.find_spec("ray"):
        pytest.skip("needs ray")
    if not (prefix := loopback.namespace_prefix()):
        pytest.skip("needs a network namespace with loopback alone")
    checks = Path(__file__).with_name("ray_cluster.py")
    options = ["-q", "-p", "no:cacheprovider", "--durations=8", f"--basetemp={tmp_path}"]
    # Not in tmp_path, which is too long for the paths of Ray's sockets.
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as home:
        environment = loopback.ray_environment(Path(home))
        environment.pop("PYTEST_ADDOPTS", None)
        command = [*prefix, sys.executable, "-m", "pytest", checks, *options]
        assert subprocess.run(command, env=environment, timeout=600).returncode == 0


def test_the_checks_refuse_any_other_interface(monkeypatch):
    monkeypatch.setattr(socket, "if_nameindex", lambda: [(1, "lo"), (2, "eth0")])
    with pytest.raises(RuntimeError, match="eth0"):
        loopback.require_isolation()
