"""Web search, page fetching and sandboxed Python, gated against leaks. Any Inspect task can use them."""

from ._blocklist import Blocklist
from ._custom import task_tools
from ._sandbox.python import default_sandbox, python
from ._web.fetch import web_fetch
from ._web.search import web_search

__all__ = ["Blocklist", "default_sandbox", "python", "task_tools", "web_fetch", "web_search"]
