"""Packages that a user adds to the sandbox: where their files are, and whether they work in there."""

import re
from collections.abc import Iterable, Iterator
from importlib import metadata
from pathlib import Path

from inspect_ai.util import SandboxEnvironment

from ..._errors import RunStopped

STANDARD = ("numpy", "scipy", "sympy", "mpmath")  # in every sandbox of ours
_TRIAL_SECONDS = 300

# Run in the sandbox. A package works if the module of its own name does or, where it has none, any of its modules.
_TRIAL = """
import importlib, sys
from importlib import metadata

for package in sys.argv[1:]:
    try:
        name = metadata.distribution(package).name
        modules = [module for module, owners in metadata.packages_distributions().items() if name in owners]
    except ImportError:
        sys.exit(f"{package} is not installed.")
    failure = "it has no module"
    for module in [module for module in modules if module.lower() == package.replace("-", "_")] or modules:
        try:
            importlib.import_module(module)
            break
        except Exception as error:
            failure = repr(error)
    else:
        sys.exit(f"{package} cannot be imported: {failure}")
"""


def package_names(given: str | Iterable[str]) -> tuple[str, ...]:
    """In one spelling and one order, less those that are always there."""
    from packaging.utils import InvalidName, canonicalize_name

    names = set()
    for name in filter(None, re.split(r"[,\s]+", given if isinstance(given, str) else ",".join(given))):
        try:
            names.add(str(canonicalize_name(name, validate=True)))
        except InvalidName:
            raise ValueError(f"{name!r} is not a package's name. Give the name alone, with no version.") from None
    return tuple(sorted(names - set(STANDARD)))


def package_paths(names: Iterable[str]) -> list[Path]:
    """What these packages, and all that they require, have put in this Python's folders of packages."""
    paths: dict[Path, None] = {}
    waiting, seen = [(name, "") for name in names], set()
    while waiting:
        name, extra = wanted = waiting.pop()
        if wanted not in seen:
            seen.add(wanted)
            package = _installed(name)
            paths |= dict.fromkeys(_top_level(package))
            waiting += _required(package, extra)
    return list(paths)


def _installed(name: str) -> metadata.Distribution:
    try:
        return metadata.distribution(name)
    except metadata.PackageNotFoundError:
        owners = metadata.packages_distributions().get(name.replace("-", "_"))
        fix = f"Name it as pip does: {owners[0]}." if owners else f"Run `pip install {name}`."
        raise RunStopped(f"The sandbox's packages come from this Python, which has no {name}. {fix}") from None


def _required(package: metadata.Distribution, extra: str) -> Iterator[tuple[str, str]]:
    from packaging.requirements import Requirement

    for needed in map(Requirement, package.requires or []):
        if needed.marker is None or needed.marker.evaluate({"extra": extra}):
            yield from ((needed.name, own_extra) for own_extra in ("", *needed.extras))


def _top_level(package: metadata.Distribution) -> list[Path]:
    names = {file.parts[0] for file in package.files or [] if not file.is_absolute()} - {"..", "__pycache__"}
    if not names or re.search(r'"editable":\s*true', package.read_text("direct_url.json") or ""):
        raise RunStopped(
            f"{package.name} cannot be added to the sandbox: it is installed in editable mode, or with no list of "
            "its files. Install it with a plain `pip install`."
        )
    return list(filter(Path.exists, (Path(str(package.locate_file(name))) for name in sorted(names))))


async def try_packages(sandbox: SandboxEnvironment, names: Iterable[str]) -> None:
    """The model has been told that they are there, so the run must not go on without them."""
    result = await sandbox.exec(["python3", "-", *names], input=_TRIAL, timeout=_TRIAL_SECONDS)
    if not result.success:
        raise RunStopped(
            f"In the sandbox, {result.stderr.strip()[-600:]}\nLeave that package out or, if the sandbox is a "
            "container, install it in the image."
        )
