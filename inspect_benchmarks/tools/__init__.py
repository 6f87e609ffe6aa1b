"""Web search, page fetching and sandboxed Python, gated against leaks. Any Inspect task can use them."""

from ._blocklist import BUNDLED as BUNDLED
from ._blocklist import Blocklist
from ._custom import gated as gated
from ._custom import task_tools
from ._fetch import FETCH_SCOPES as FETCH_SCOPES
from ._fetch import web_fetch
from ._gate import EVENT_SOURCE as EVENT_SOURCE
from ._gate import marker_in as marker_in
from ._packages import package_names as package_names
from ._providers import PROVIDERS as PROVIDERS
from ._providers import check_provider as check_provider
from ._python import check_sandbox as check_sandbox
from ._python import default_sandbox, python
from ._quoting import QUOTES as QUOTES
from ._quoting import REPEATS as REPEATS
from ._quoting import copied_span as copied_span
from ._quoting import quoted_span as quoted_span
from ._search import web_search
from ._text import addresses_in as addresses_in

# The other names above are for the rest of this package, and may change.
__all__ = ["Blocklist", "default_sandbox", "python", "task_tools", "web_fetch", "web_search"]
