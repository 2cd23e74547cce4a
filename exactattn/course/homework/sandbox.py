"""A sandbox for strangers' code, by bubblewrap. It holds Python, its libraries, and what is handed in."""

import os
import shutil
import site
import subprocess
import sys
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path

from exactattn.errors import InputError, quote
from exactattn.keywords import keyword

FOLDER = "/notebook"  # the working folder inside
_MEGABYTE = 2**20
_FOLDER_BYTES = 64 * _MEGABYTE
_LIMITS = {"as": 2048 * _MEGABYTE, "nproc": 4, "fsize": _FOLDER_BYTES, "nofile": 64, "core": 0}
_SYSTEM = ("/usr", "/bin", "/lib", "/lib64", "/etc/ld.so.cache", "/etc/alternatives", "/etc/fonts")
_ENVIRONMENT = {
    "HOME": "/tmp",
    "PATH": "/usr/bin:/bin",
    "LANG": "C.UTF-8",
    "MPLBACKEND": "agg",
    "OMP_NUM_THREADS": "1",  # threads count as processes
    "OPENBLAS_NUM_THREADS": "1",
}
_PASSED_ON = ("PYTHONPATH", "LD_LIBRARY_PATH", "OPENBLAS_CORETYPE")


def _python() -> list[str]:
    """The interpreter and its libraries. A whole prefix is not shown, since it may be a project's folder."""
    prefixes = {sys.prefix, sys.base_prefix}
    own = [
        os.path.join(prefix, name) for prefix in prefixes for name in ("bin", "lib", "lib64", "pyvenv.cfg")
    ]
    ours = [folder for name in ("exactattn", "exactattn.proofs") for folder in import_module(name).__path__]
    return [*sorted(own), *site.getsitepackages(), site.getusersitepackages(), *ours]


def _without_rights() -> tuple[list[str], list[str]]:
    """Options of bubblewrap, and a command to run inside. No limit on processes binds root."""
    if os.geteuid():
        return ["--unshare-user"], []
    stranger = 60_000 + os.getpid() % 4_000
    kept = ["--cap-drop", "ALL", "--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"]
    return kept, [
        "setpriv",
        f"--reuid={stranger}",
        f"--regid={stranger}",
        "--clear-groups",
        "--inh-caps=-all",
    ]


def sandboxed(command: list[str], shown: Mapping[str, Path]) -> list[str]:
    """The command, run in a sandbox. `shown` has more files and folders to read, by their place inside."""
    rights, dropping = _without_rights()
    options = [*rights, "--die-with-parent", "--new-session", "--proc", "/proc", "--dev", "/dev"]
    options += [f"--unshare-{what}" for what in ("net", "pid", "ipc", "uts", "cgroup-try")]
    for folder in ("/tmp", FOLDER):
        options += ["--perms", "1777", "--size", str(_FOLDER_BYTES), "--tmpfs", folder]
    readable = {path: Path(path) for path in (*_SYSTEM, *_python()) if os.path.exists(path)}
    for inside, outside in {**readable, **shown}.items():
        options += ["--dir", os.path.dirname(inside), "--ro-bind", os.fspath(outside), inside]
    options += ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", FOLDER, "--clearenv"]
    passed_on = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
    for name, value in (_ENVIRONMENT | passed_on | {"PYTHONUSERBASE": site.getuserbase()}).items():
        options += ["--setenv", name, value]
    limits = [f"--{name}={most}" for name, most in _LIMITS.items()]
    return ["bwrap", *options, "--", *dropping, "prlimit", *limits, "--", *command]


def require_sandbox() -> None:
    """Raise InputError unless a sandbox can be made here."""
    instead = f"For notebooks that are your own, {keyword('trusted')} needs none"
    if not shutil.which("bwrap"):
        raise InputError(
            "marking runs the students' code in a sandbox, which needs Linux and bubblewrap; install it "
            f"with `sudo apt-get install bubblewrap`. {instead}"
        )
    trial = subprocess.run(sandboxed([sys.executable, "-c", "import exactattn"], {}), capture_output=True)
    if trial.returncode:
        said = quote(trial.stderr.decode(errors="replace").strip(), 200)
        raise InputError(
            f"bubblewrap cannot make a sandbox here ({said}); install version 0.7 or later, and allow it "
            f"user namespaces. {instead}"
        )
