"""Makes a fresh Linux interpreter as strict as Windows, for `tokmill._base.platform` to meet.

The POSIX-only names are gone, a file that is open cannot be replaced, and the few calls of Windows
that tokmill makes are imitated. So the Windows half of that module is what runs.
"""

import contextlib
import ctypes
import errno
import fcntl
import importlib
import mmap
import os
import shutil
import signal
import subprocess
import sys
from types import SimpleNamespace

from support.posix_only import POSIX_MODULES, POSIX_NAMES

_DENIED, _IN_USE, _LOCKED = 5, 32, 33
_last_error = [0]


def _error(code):
    kind = {2: errno.ENOENT}.get(code, errno.EACCES)
    error = OSError(kind, os.strerror(kind))
    error.winerror = code
    return error


def _failing(code, result):
    _last_error[0] = code
    return result


def _create_file(path, access, sharing, security, how, options, template):
    flags = {1: os.O_WRONLY, 2: os.O_RDONLY, 3: os.O_RDWR}[access >> 30]
    try:
        descriptor = os.open(path, flags | (os.O_CREAT if how == 4 else 0), 0o666)
    except OSError as error:
        return _failing(2 if isinstance(error, FileNotFoundError) else _DENIED, -1)
    if not sharing and not _lock_file(ctypes.c_void_p(descriptor), 3):
        os.close(descriptor)
        return _failing(_IN_USE, -1)
    return descriptor


def _lock_file(handle, kind, *_):
    try:
        fcntl.flock(handle.value, (fcntl.LOCK_EX if kind & 2 else fcntl.LOCK_SH) | fcntl.LOCK_NB)
    except BlockingIOError:
        return _failing(_LOCKED, 0)
    return 1


def _is_open(path):
    for name in os.listdir("/proc/self/fd"):
        with contextlib.suppress(OSError):
            if os.path.samefile(f"/proc/self/fd/{name}", path):
                return True
    return False


def _replace(source, target, replace=os.replace):
    if _is_open(target):
        raise _error(_DENIED)
    replace(source, target)


def _refuse(*_, **__):
    raise _error(1314)


class _Popen(subprocess.Popen):
    kill = subprocess.Popen.terminate

    def __init__(self, *arguments, creationflags=0, **options):
        assert not {"pass_fds", "preexec_fn"} & set(options)
        super().__init__(*arguments, **options)


def install():
    """Call it before tokmill is imported."""
    # Other packages see Linux in `sys.platform`, and so may use what is about to go.
    for name in ("numpy.random", "click", "jinja2", "rich.progress", "concurrent.futures.thread"):
        importlib.import_module(name)
    library = SimpleNamespace(
        CreateFileW=_create_file,
        LockFileEx=_lock_file,
        LocalFree=lambda record: None,
        GetNamedSecurityInfoW=lambda *_: 0,
        GetTokenInformation=lambda *_: 1,
        EqualSid=lambda *_: 1,
        CheckTokenMembership=lambda *_: 1,
    )
    ctypes.WinDLL, ctypes.WinError = lambda *_, **__: library, _error
    ctypes.get_last_error = lambda: _last_error[0]
    os.O_NOINHERIT, os.replace, os.symlink, subprocess.Popen = 0, _replace, _refuse, _Popen
    os.supports_dir_fd.clear()
    for module in (os, signal, mmap):
        for name in POSIX_NAMES[module.__name__]:
            vars(module).pop(name, None)
    importlib.reload(shutil)  # It chooses its ways by what `os` has.
    shutil._USE_CP_SENDFILE = False
    sys.modules.update(dict.fromkeys(set(POSIX_MODULES) - {"posix"}))
    sys.modules["msvcrt"] = SimpleNamespace(
        open_osfhandle=lambda handle, flags: handle, get_osfhandle=lambda descriptor: descriptor
    )
    sys.platform = "win32"
    importlib.import_module("tokmill._base.platform")
    sys.platform = "linux"
    del sys.modules["msvcrt"]
