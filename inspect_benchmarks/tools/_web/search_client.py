"""Send a query to a provider: at its pace, with retries, and with each failure put down to its cause."""

import functools
import random
import re
from typing import TYPE_CHECKING

import anyio.to_thread
from anyio import sleep

from ... import _faults as faults
from ..._errors import RunStopped, without_secret
from .pacing import Pacer
from .providers import Provider, Result, SearchFailed, without_pictures

if TYPE_CHECKING:
    from requests import Response

RETRIES = 4
TIMEOUT = 30
LONGEST_WAIT = 120  # seconds. A search that is asked to wait longer fails, and is not sent again.

_LIMITER = (
    "SearXNG keeps answering 429. Its limiter allows an address 4 JSON searches an hour. Set `server.limiter: false` "
    "in its settings.yml, or add this machine to `pass_ip` in its limiter.toml, then run `inspect eval-retry`."
)


async def search(provider: Provider, query: str) -> list[Result]:
    """Raises `SearchFailed`, or `RunStopped` where every later search would fail too."""
    pacer = _pacer(provider.url, provider.chosen_rate or provider.per_second)
    attempt = 0
    while True:
        ticket = await pacer.wait()
        try:
            response = await anyio.to_thread.run_sync(_send, provider, query, abandon_on_cancel=True)
        except SearchFailed:
            if attempt == RETRIES:
                raise
            await sleep(_backoff(attempt))
        else:
            _adopt_rate(provider, pacer, response)
            if response.status_code == 200:
                pacer.speed_up()
                return _results(provider, response)
            failure = faults.Failure(response.status_code, without_secret(_complaint(response), provider.key)[:300])
            if response.status_code == 429:
                pacer.slow_down(ticket)
            pacer.hold(_retry_after(response) if _may_pass(failure) else 0)
            if attempt == RETRIES or not _may_pass(failure):
                raise _explained(provider, failure)
            await sleep(_backoff(attempt))
        attempt += 1


@functools.cache
def _pacer(url: str, per_second: float) -> Pacer:
    """One for the process: several tasks and models may be searching with the same key."""
    return Pacer(per_second)


def _send(provider: Provider, query: str) -> "Response":
    import requests

    try:
        # A redirect would carry the key to another host.
        options = provider.request(query, provider.key)
        return requests.request(url=provider.url, timeout=TIMEOUT, allow_redirects=False, **options)
    except requests.RequestException as error:
        raise SearchFailed(type(error).__name__) from None


def _results(provider: Provider, response: "Response") -> list[Result]:
    if not isinstance(reply := _json(response), dict):
        raise SearchFailed("the reply was not a JSON object")
    return provider.results(reply)


def _json(response: "Response") -> object:
    try:
        return response.json(object_hook=without_pictures)
    except ValueError:
        return None


def _adopt_rate(provider: Provider, pacer: Pacer, response: "Response") -> None:
    stated = re.match(r"[1-9]\d{0,5}\b", response.headers.get(provider.rate_header or "", ""))
    if stated and not provider.chosen_rate:
        pacer.per_second = int(stated[0])


def _may_pass(failure: faults.Failure) -> bool:
    return faults.classify(failure) is faults.UNAVAILABLE and (failure.status == 429 or (failure.status or 0) >= 500)


def _backoff(attempt: int) -> float:
    return 2.0**attempt * random.uniform(0.5, 1)


def _retry_after(response: "Response") -> float:
    """In seconds or as a date."""
    from urllib3.exceptions import InvalidHeader
    from urllib3.util import Retry

    written = response.headers.get("Retry-After", "0")
    try:
        seconds = float(written) if re.fullmatch(r"\d+\.\d+", written) else Retry().parse_retry_after(written)
    except (InvalidHeader, ValueError, OverflowError):
        return 0
    if seconds > LONGEST_WAIT:
        raise SearchFailed(
            f"HTTP {response.status_code}, and the service asks for a wait of over {LONGEST_WAIT} seconds"
        )
    return seconds


def _complaint(response: "Response") -> str:
    """The error's own words, without the copy of the query that may come with them."""
    match _json(response):
        case {"error": {"code": code, "detail": message}} | {"tag": code, "error": message}:  # Brave; Exa
            return f"{code}: {message}"
        case {"detail": {"error": message}} | {"message": message}:  # Tavily; Serper
            return str(message)
    return response.text


def _explained(provider: Provider, failure: faults.Failure) -> Exception:
    fault, self_hosted = faults.classify(failure), provider.default_url is None
    if self_hosted and failure.status == 429:
        return RunStopped(_LIMITER)
    if self_hosted and fault is faults.BAD_KEY:
        return RunStopped(
            f"SearXNG refused the search ({failure.status}). Add `json` to search.formats in its settings.yml."
        )
    if fault is faults.BAD_KEY:
        variable = provider.variable("API_KEY")
        return RunStopped(
            f"{provider.name} rejected the key ({failure}). Fix {variable}, then run `inspect eval-retry`."
        )
    if fault.name == faults.NO_CREDIT.name:
        return RunStopped(f"The search is out of credit ({failure}). Top it up, then run `inspect eval-retry`.")
    if fault is faults.REFUSED:
        return SearchFailed("the provider's content policy does not allow this query")
    if fault is faults.REJECTED and "pattern not allowed" in failure.text:
        return SearchFailed("quotes and operators are not allowed on this search plan")
    return SearchFailed(f"HTTP {failure.status}")
