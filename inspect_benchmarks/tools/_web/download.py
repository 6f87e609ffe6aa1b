"""Download one public web page, within limits, checking the address really connected to at every hop."""

import contextlib
import ipaddress
import os
import socket
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import ada_url
import requests
import urllib3
from requests.adapters import HTTPAdapter

MAX_BYTES = 20 << 20  # on the wire, and again once decompressed
MAX_REDIRECTS = 5
SECONDS = 45  # for all hops together

_HEADERS = {"User-Agent": "Mozilla/5.0 (compatible; inspect_benchmarks)", "Accept-Encoding": "gzip, deflate"}
_TUNNELS = [ipaddress.ip_network(prefix) for prefix in ("64:ff9b::/96", "::/96", "::ffff:0:0:0/96")]


class FetchFailed(Exception):
    """The message is safe to show to the model."""


class Page(NamedTuple):
    content_type: str
    body: bytes


def _resolve(host: str, port: int) -> list[str]:
    return [str(entry[4][0]) for entry in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)]


def _connect(address: str, port: int, timeout: float) -> socket.socket:
    return socket.create_connection((address, port), timeout)


@dataclass(frozen=True)
class Network:
    resolve: Callable[[str, int], list[str]] = _resolve
    connect: Callable[[str, int, float], socket.socket] = _connect


NETWORK = Network()


def is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address.partition("%")[0])
    if isinstance(ip, ipaddress.IPv6Address):
        # An IPv6 address can carry an IPv4 one, which is then where the packets end up.
        tunnelled = ipaddress.IPv4Address(int(ip) & 0xFFFFFFFF) if any(ip in net for net in _TUNNELS) else None
        if ip.is_site_local or ip.teredo:
            return False
        ip = ip.ipv4_mapped or ip.sixtofour or tunnelled or ip
    return ip.is_global and not ip.is_multicast and not ip.is_reserved


def download(url: str, approve: Callable[[str], None]) -> Page:
    """Follow `url` to its page. `approve` sees each hop before it is requested, and raises to stop it."""
    trusted = os.environ.get("REQUESTS_CA_BUNDLE") or True
    with _deadline() as sockets, contextlib.closing(_GuardedAdapter(NETWORK, sockets)) as adapter:
        for _ in range(MAX_REDIRECTS + 1):
            approve(url)
            request = requests.Request("GET", _web_url(url), headers=_HEADERS).prepare()
            # Sent with no session, so no proxy, cookie or .netrc password of the host's comes into it.
            with adapter.send(request, stream=True, timeout=SECONDS, verify=trusted) as response:
                if not response.is_redirect:
                    return _read(response)
                url = ada_url.join_url(str(request.url), response.headers["location"])
    raise FetchFailed(f"it redirects more than {MAX_REDIRECTS} times")


def _web_url(url: str) -> str:
    try:
        parsed = ada_url.URL(url.strip())
    except ValueError:
        raise FetchFailed("that is not a full URL, such as https://example.org/page") from None
    if parsed.protocol not in ("http:", "https:"):
        raise FetchFailed("only http and https URLs can be fetched")
    parsed.username = parsed.password = ""
    return parsed.href


def _read(response: requests.Response) -> Page:
    if response.status_code >= 300:
        raise FetchFailed(f"the server answered HTTP {response.status_code}")
    body = bytearray()
    for chunk in response.iter_content(1 << 16):
        body += chunk
        if max(len(body), response.raw.tell()) > MAX_BYTES:
            raise FetchFailed(f"it is larger than {MAX_BYTES >> 20} MiB")
    return Page(response.headers.get("content-type", ""), bytes(body))


class _Sockets:
    """The sockets of one download, so that its deadline can cut off a server that drips bytes."""

    def __init__(self) -> None:
        self.open: list[socket.socket] = []
        self.expired = False

    def cut(self) -> None:
        self.expired = True
        for connection in self.open:
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


@contextlib.contextmanager
def _deadline() -> Iterator[_Sockets]:
    sockets = _Sockets()
    timer = threading.Timer(SECONDS, sockets.cut)
    timer.daemon = True
    timer.start()
    try:
        yield sockets
    except (OSError, ValueError, urllib3.exceptions.HTTPError) as error:
        raise FetchFailed(f"the connection failed ({type(error).__name__})") from None
    finally:
        timer.cancel()
        for connection in sockets.open:
            connection.close()
        if sockets.expired:  # also where the cut looked like the end of the page
            raise FetchFailed(f"it took more than {SECONDS} seconds")


class _GuardedAdapter(HTTPAdapter):
    """Looks a name up once, checks every address, and connects to one of those very addresses."""

    def __init__(self, network: Network, sockets: _Sockets) -> None:
        super().__init__()
        self._network, self._sockets = network, sockets

    def get_connection_with_tls_context(self, *args: Any, **kwargs: Any) -> Any:
        pool: Any = super().get_connection_with_tls_context(*args, **kwargs)
        connect = {"_new_conn": lambda connection: self._open(connection.host.strip("[]"), connection.port)}
        pool.ConnectionCls = type("GuardedConnection", (type(pool).ConnectionCls,), connect)
        return pool

    def _open(self, host: str, port: int) -> socket.socket:
        try:
            candidates = [str(ipaddress.ip_address(host))]
        except ValueError:
            candidates = self._network.resolve(host, port)
        if not all(map(is_public, candidates)):
            raise FetchFailed("its address is not on the public internet")
        for address in candidates[:4]:
            with contextlib.suppress(OSError):
                connection = self._network.connect(address, port, SECONDS / 4)
                self._sockets.open.append(connection.dup())  # TLS takes over the original
                if not self._sockets.expired:
                    return connection
                connection.close()
        raise FetchFailed("the server cannot be reached")
