"""Turn a task's tool arguments into tools, start-up checks and the settings that the log records."""

import logging
from dataclasses import dataclass, field
from typing import Any

from inspect_ai.tool import Tool, ToolDef, ToolSource
from inspect_ai.util import SandboxEnvironmentType

from .. import _arguments as arguments
from .. import tools
from .._hashing import digest
from .._inspect import arguments_of
from ..tools._custom import gated
from ..tools._sandbox.packages import package_names
from ..tools._sandbox.python import check_sandbox
from ..tools._web.fetch import FETCH_SCOPES
from ..tools._web.providers import PROVIDERS, check_provider
from .monitor import Check
from .submit import SUBMIT_TURNS, submit_answer

logger = logging.getLogger(__name__)

TOOL_NAMES = ("web_search", "web_fetch", "python")
USE_TOOLS = "You may use the tools to research and to calculate before you answer."
USE_SUBMIT = "When you are done, call submit_answer with your explanation, answer and confidence."


@dataclass
class Toolkit:
    max_turns: int | None
    protocol: dict[str, Any]
    blocklist: str | None = None  # its name, or `off`; None with no web tool
    blocklist_published: bool | None = None  # whether a blocklist.json is the authors' own
    tool_settings: dict[str, tuple[str, ...]] = field(default_factory=dict)  # the tools that each setting is for
    tools: list[Tool] = field(default_factory=list)
    guidance: list[str] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    sandbox: SandboxEnvironmentType | None = None


def toolkit(
    wanted: object,
    submit: bool,
    search_blocklist: str | None,
    provider: str,
    max_turns: int | None,
    max_chars: int,
    *,
    fetch_scope: str = "seen",
    stateful: bool = False,
    packages: str | None = None,
) -> Toolkit:
    wanted, custom = _without_custom_tools(wanted)
    names = _tool_names(wanted)
    blocklist = _blocklist(search_blocklist) if names or custom or search_blocklist else None
    scope = arguments.choice("fetch_scope", fetch_scope, FETCH_SCOPES)
    if scope != "seen" and "web_fetch" not in names:
        logger.warning("fetch_scope has no effect, as web_fetch is not among the tools.")
    provider = arguments.choice("search_provider", provider, PROVIDERS)
    kit = Toolkit(max_turns, {"tools": names, "submit_tool": submit})
    if names or custom:
        kit.guidance.append(USE_TOOLS)
        kit.protocol |= {"max_turns": max_turns or -1, "max_response_chars": max_chars}
    if custom or {"web_search", "web_fetch"} & set(names):
        _add_web_tools(kit, names, blocklist, provider, scope, max_chars)
    if "python" in names:
        _add_python(kit, max_chars, stateful, list(package_names(packages or "")))
    elif stateful or packages:
        raise ValueError("python_stateful and python_packages need the python tool. Pass tools=true or tools=python.")
    if custom:
        _add_custom_tools(kit, custom, blocklist, max_chars)
    behind_gate = ("web_search", "web_fetch", *kit.protocol.get("custom_tools", ()))
    kit.tool_settings = dict.fromkeys(("blocklist", "blocklist_sha256", "blocklist_published"), behind_gate)
    kit.tool_settings |= {"search_provider": ("web_search",), "fetch_scope": ("web_fetch",)}
    if submit:
        kit.tools.append(submit_answer())
        kit.guidance.append(USE_SUBMIT)
        kit.max_turns = max_turns or (None if names or custom else SUBMIT_TURNS)
    return kit


def _add_web_tools(
    kit: Toolkit, names: list[str], blocklist: tools.Blocklist | None, provider: str, scope: str, max_chars: int
) -> None:
    gate = blocklist.name if blocklist else None
    kit.blocklist = gate or "off"
    kit.protocol["blocklist_sha256"] = blocklist.sha256 if blocklist else None
    kit.blocklist_published = blocklist.published if blocklist else None
    if kit.blocklist_published is False:
        logger.warning(f"{gate} is not the blocklist.json that HLE's authors published: its SHA-256 differs.")
    if "web_search" in names:
        kit.tools.append(tools.web_search(gate, provider, max_chars))
        kit.checks.append(lambda _: check_provider(provider))
        kit.protocol["search_provider"] = provider
    if "web_fetch" in names:
        kit.tools.append(tools.web_fetch(gate, max_chars, scope))
        kit.protocol["fetch_scope"] = scope


def _add_custom_tools(
    kit: Toolkit, custom: list[Tool | ToolDef], blocklist: tools.Blocklist | None, max_chars: int
) -> None:
    hashes: dict[str, str] = {}
    for given in custom:
        kit.tools.append(gated(given, blocklist.name if blocklist else None, max_chars))
        own = given if isinstance(given, ToolDef) else ToolDef(given)
        if own.name in (*kit.protocol["tools"], *hashes, "submit_answer"):
            raise ValueError(f"tools: the name {own.name} is taken. Give another with ToolDef(tool, name=...).")
        hashes[own.name] = digest([own.description, own.parameters.model_dump(), arguments_of(own.tool)])[:8]
    kit.protocol |= {"tools": [*kit.protocol["tools"], *hashes], "custom_tools": hashes}


def _without_custom_tools(wanted: object) -> tuple[object, list[Tool | ToolDef]]:
    """The names, and the tools that were given as objects."""
    listed = list(wanted) if isinstance(wanted, list | tuple) else [wanted]
    if any(isinstance(item, ToolSource) for item in listed):
        raise ValueError("tools takes no tool source, as a log lists its tools before the run. Pass the tools.")
    custom = [item for item in listed if callable(item) or isinstance(item, ToolDef)]
    return ([item for item in listed if item not in custom] if custom else wanted), custom


def _add_python(kit: Toolkit, max_chars: int, stateful: bool, packages: list[str]) -> None:
    kit.tools.append(tools.python(max_response_chars=max_chars, stateful=stateful, packages=packages))
    kit.checks.append(lambda run: check_sandbox(run, stateful, packages))
    kit.sandbox = tools.default_sandbox()
    # Left out at their defaults, as in the logs from before they were settings.
    settings = {"python_stateful": stateful, "python_packages": packages}
    kit.protocol |= {name: value for name, value in settings.items() if value}


def _tool_names(wanted: object) -> list[str]:
    if wanted == [] or arguments.is_unset(wanted) or str(wanted).lower() in ("false", "0"):
        return []
    if str(wanted).lower() in ("true", "1"):
        return ["web_search", "python"]
    chosen = arguments.choices("tools", wanted, TOOL_NAMES) or []
    return [name for name in TOOL_NAMES if name in chosen]


def _blocklist(name: str | None) -> tools.Blocklist | None:
    if name and name.lower() in ("false", "0"):
        return None
    return tools.Blocklist.load("default" if not name or name.lower() in ("true", "1") else name)
