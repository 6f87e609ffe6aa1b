"""A pretend internet whose every connection ends at the test's own loopback server."""

import socket

from inspect_benchmarks.tools._web.download import Network

from .servers import Response, Server

PUBLIC = "93.184.215.14"  # only ever a label: nothing connects to it


class Web(Server):
    def __init__(self):
        super().__init__(self._serve)
        self.pages = {}  # host and path -> Response, or a function that makes one
        self.addresses = {}  # host -> addresses, or a function that gives them
        self.connections = []
        self.network = Network(self._resolve, self._connect)

    def _resolve(self, host, port):
        addresses = self.addresses.get(host, [PUBLIC])
        return addresses() if callable(addresses) else addresses

    def _connect(self, address, port, timeout):
        self.connections.append(address)
        return socket.create_connection(self.server_address, timeout)

    def _serve(self, request):
        page = self.pages.get(request.headers["host"] + request.path, Response(status=404))
        return page() if callable(page) else page


def page(text, title="A page"):
    head = f"<head><title>{title}</title><script>var x;</script></head>"
    html = f"<html>{head}<body><article><p>{text}</p></article></body></html>"
    return Response(html, headers={"Content-Type": "text/html; charset=utf-8"})


def redirect(url):
    return Response(status=302, headers={"Location": url})
