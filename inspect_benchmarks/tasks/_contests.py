"""MathArena's contests. A row here, with sample questions in `_data/samples/NAME`, makes a task."""

from typing import NamedTuple


class Hint(NamedTuple):
    """About the form of a contest's answers. It is left out for data that has a key of another form."""

    text: str
    pattern: str


class Contest(NamedTuple):
    title: str
    dataset: str  # on the Hub, under MathArena/
    revision: str
    version: int = 1
    hint: Hint | None = None


_AIME = Hint("The answer is a whole number from 0 to 999.", r"\d{1,3}(?:\.0)?")

CONTESTS = {
    "apex_shortlist": Contest("Apex Shortlist", "apex-shortlist", "f3efdf224ef665f129ddaae37699f6098c65781b", 3),
    "apex_2025": Contest("Apex 2025", "apex_2025", "ac8a641db12cc87be39e61ea89f2e04c80c5f2e7"),
    "aime_2025": Contest("AIME 2025", "aime_2025", "c94da77eb22bbd6439e62a323bec18493a421302", hint=_AIME),
    "aime_2026": Contest("AIME 2026", "aime_2026", "d2de22f3c656b4f56cf8981212186377d1e23bc3", hint=_AIME),
    "hmmt_feb_2026": Contest("HMMT Feb 2026", "hmmt_feb_2026", "02fba4f74d8e68e73e66a02d540fd979c05c274c"),
}
