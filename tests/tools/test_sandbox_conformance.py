"""Inspect's own checks for a sandbox provider."""

import pytest
from inspect_ai.util._sandbox.self_check import *  # noqa: F403

from inspect_benchmarks.tools._sandbox.bubblewrap import Bubblewrap

pytestmark = [pytest.mark.slow, pytest.mark.anyio]

ONE_USER = "needs root and a second account; the sandbox has one unprivileged user"
CANNOT_APPLY = {
    "test_read_file_as_user": ONE_USER,
    "test_write_file_as_user": ONE_USER,
    "test_exec_as_user": ONE_USER,
}


@pytest.fixture
async def sandbox_env(request, bubblewrap):
    if reason := CANNOT_APPLY.get(request.node.originalname):
        request.applymarker(pytest.mark.xfail(reason=reason, strict=True))
    environments = await Bubblewrap.sample_init("conformance", None, {})
    yield environments["default"]
    await Bubblewrap.sample_cleanup("conformance", None, environments, False)
