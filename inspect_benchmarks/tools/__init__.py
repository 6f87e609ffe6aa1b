"""Web search, page fetching and sandboxed Python, gated against leaks. Any Inspect task can use them."""

from ._blocklist import Blocklist
from ._custom import task_tools
from ._fetch import web_fetch
from ._python import default_sandbox, python
from ._search import web_search

__all__ = ["Blocklist", "default_sandbox", "python", "task_tools", "web_fetch", "web_search"]
