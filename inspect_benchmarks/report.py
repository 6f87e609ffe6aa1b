"""From logs to a decision. These are the functions behind the `inspect-benchmarks` command."""

from ._commands.audit import Audit, audit
from ._commands.compare import Comparison, compare
from ._commands.json_types import AuditJson, PairJson, PairsJson, RegradeJson, ReportJson, ReviewJson, RunJson
from ._commands.regrade import Regrade, regrade
from ._commands.report import Report, report
from ._commands.review import Review, review

__all__ = [
    "Audit",
    "AuditJson",
    "Comparison",
    "PairJson",
    "PairsJson",
    "Regrade",
    "RegradeJson",
    "Report",
    "ReportJson",
    "Review",
    "ReviewJson",
    "RunJson",
    "audit",
    "compare",
    "regrade",
    "report",
    "review",
]
