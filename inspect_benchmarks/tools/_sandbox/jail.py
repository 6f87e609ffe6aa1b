"""The bubblewrap command line: what sandboxed code can see, and how much it may use."""

import dataclasses
import functools
import json
import os
import random
import shutil
import sys
import sysconfig
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import yaml

from ..._data.text import read_text
from .packages import STANDARD, package_paths

# Not all of /usr: projects and data often live in /usr/src, /usr/local and /usr/share.
_SYSTEM = (
    "/usr/bin",
    "/usr/lib",
    "/usr/lib64",
    "/bin",
    "/lib",
    "/lib64",
    "/etc/alternatives",
    "/etc/ld.so.cache",
)


@dataclasses.dataclass(frozen=True)
class Limits:
    seconds: int = 60
    memory_mb: int = 2048
    processes: int = 64
    disk_mb: int = 256  # for each of the working folder, /tmp and /dev/shm

    @classmethod
    def read(cls, config: object) -> "Limits":
        """From the YAML file in `--sandbox bubblewrap:FILE`."""
        if config is None:
            return cls()
        try:
            limits = cls(**yaml.safe_load(read_text(Path(str(config)))))
            if all(type(value) is int and value > 0 for value in dataclasses.astuple(limits)):
                return limits
        except (OSError, TypeError, yaml.YAMLError):
            pass
        names = ", ".join(field.name for field in dataclasses.fields(cls))
        raise ValueError(f"{config} must be a YAML file that gives positive whole numbers for some of: {names}.")


def command(limits: Limits, packages: tuple[str, ...] = ()) -> list[str]:
    """The command that starts a sandbox's supervisor, which ends when its input does."""
    # The kernel holds root to no process limit, even in a user namespace. So root takes none, and
    # the supervisor drops to a user id that no other sandbox shares.
    uid = random.SystemRandom().randrange(1 << 30, 1 << 31) if os.geteuid() == 0 else None
    identity = (
        ["--cap-drop", "ALL", "--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"] if uid else ["--unshare-user"]
    )
    scratch = ["--perms", "1777", "--size", str(limits.disk_mb << 20), "--tmpfs"]
    return [
        *(shutil.which("bwrap") or "bwrap", *identity),
        *("--unshare-net", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"),
        *("--hostname", "sandbox", "--die-with-parent", "--new-session", "--as-pid-1", "--clearenv"),
        *_read_only_mounts(packages),
        *("--proc", "/proc", "--dev", "/dev", *scratch, "/work", *scratch, "/tmp", *scratch, "/dev/shm"),
        *("--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/work"),
        *("--setenv", "LD_LIBRARY_PATH", "/opt/libpython", "--setenv", "PYTHONHOME", "/opt/python"),
        *("/opt/python/bin/python3", "-S", "-P", "/opt/supervisor.py", json.dumps({**vars(limits), "uid": uid})),
    ]


@functools.cache
def _read_only_mounts(packages: tuple[str, ...]) -> list[str]:
    """The system's programs, this interpreter and the chosen packages, under paths that say nothing of the host."""
    return [
        *_system_mounts(),
        *_interpreter_mounts(),
        *_package_mounts(packages),
        *_bind(Path(__file__).with_name("interpreter.py"), "/opt/interpreter.py"),
        *_bind(Path(__file__).with_name("supervisor.py"), "/opt/supervisor.py"),
        *_bind("/dev/null", "/etc/passwd"),
    ]


def _system_mounts() -> Iterator[str]:
    for path in filter(os.path.exists, _SYSTEM):
        yield from ("--symlink", os.readlink(path), path) if os.path.islink(path) else _bind(path, path)


def _interpreter_mounts() -> Iterator[str]:
    prefix = Path(sys.base_prefix)
    yield from _bind(os.path.realpath(sys.executable), "/opt/python/bin/python3")
    yield from ("--symlink", "python3", "/opt/python/bin/python")
    for folder in {"lib", sys.platlibdir}:
        yield from _bind(prefix / folder, f"/opt/python/{folder}")
    for library in (prefix / "lib").glob("libpython3*.so*"):  # some builds look for it by its old, absolute path
        yield from _bind(library, f"/opt/libpython/{library.name}")


def _package_mounts(packages: tuple[str, ...]) -> Iterator[str]:
    # Whatever else is installed stays out of sight. Our packages take its place, where there is one, as
    # conda's find their libraries by relative paths.
    sites = _site_folders()
    target = sites[0] if sites else "/opt/site-packages"
    for site in sites:
        yield from ("--tmpfs", site)
    for path in dict.fromkeys([*_standard_folders(), *package_paths(packages)]):
        yield from _bind(path, f"{target}/{path.name}")
    for site in sites:
        yield from ("--remount-ro", site)
    yield from ("--symlink", target, "/opt/packages")


def _site_folders() -> list[str]:
    """The interpreter's own folders of packages, by their paths in the sandbox."""
    sites = Path(sysconfig.get_path("stdlib")).parent.glob("python3*/*-packages")
    return [f"/opt/python/{site.relative_to(sys.base_prefix)}" for site in sites if not site.parent.is_symlink()]


def _standard_folders() -> Iterator[Path]:
    for name in STANDARD:
        if (spec := find_spec(name)) and spec.origin:
            package = Path(spec.origin).parent
            yield from filter(Path.exists, (package, package.with_name(f"{name}.libs")))


def _bind(source: str | Path, target: str) -> Iterator[str]:
    for parent in reversed(Path(target).parents[:-1]):
        yield from ("--perms", "0755", "--dir", str(parent))
    yield from ("--ro-bind", str(source), target)
