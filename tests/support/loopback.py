"""Runs a command in a network namespace that has nothing but loopback.

Ray contacts outside addresses as it starts, even with usage statistics off, so tests start it
nowhere else.
"""

import os
import socket
import subprocess

RAY_SETTINGS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_DATA_USAGE_DISABLED": "1",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
}
_BRING_UP = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


def namespace_prefix():
    """What to put before a command, or None where no such namespace can be made."""
    for flags in ("-n", "-rn"):
        prefix = ["unshare", flags, *_BRING_UP]
        try:
            links = subprocess.run([*prefix, "ip", "-o", "link"], capture_output=True, check=True)
        except (OSError, subprocess.CalledProcessError):
            continue
        if len(links.stdout.splitlines()) == 1:
            return prefix
    return None


def ray_environment(home):
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
    return {**inherited, **RAY_SETTINGS, "HOME": str(home), "RAY_TMPDIR": str(home)}


def require_isolation():
    interfaces = [name for _, name in socket.if_nameindex()]
    if interfaces != ["lo"]:
        raise RuntimeError(f"Ray may start only with loopback alone, not with {interfaces}")
    has_home = os.path.isfile(os.path.expanduser("~/ray_bootstrap_config.yaml"))
    if not (has_home and RAY_SETTINGS.items() <= os.environ.items()):
        raise RuntimeError("Ray may start only with the settings of ray_environment")
