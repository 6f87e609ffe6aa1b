"""Programs that some tests need."""

import os
import shutil

import pytest


def program(*names, advice=""):
    """The first of these programs on PATH. CI installs them all, so there a missing one is a failure."""
    found = next(filter(None, map(shutil.which, names)), None)
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {names[0]}{advice}")
    return found
