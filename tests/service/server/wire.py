"""Helpers for tests that speak HTTP byte by byte, to a server of their own."""

import http.client
import json
import socket
from typing import NamedTuple


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def json(self):
        return json.loads(self.body)


def connect(port):
    return socket.create_connection(("127.0.0.1", port), timeout=60)


def header(length, *more_lines, target="/v1/diagnose", media_type="application/json"):
    """Return the header of a POST."""
    lines = [f"POST {target} HTTP/1.1", "Host: localhost", f"Content-Type: {media_type}", f"Content-Length: {length}"]
    return "\r\n".join([*lines, *more_lines, "", ""]).encode()


def post(body, *more_lines, **options):
    return header(len(body), *more_lines, **options) + body


def read_reply(line):
    response = http.client.HTTPResponse(line)
    response.begin()
    return Reply(response.status, response.headers, response.read())


def exchange(port, request):
    """Send all of the request before reading anything, as simple clients do."""
    with connect(port) as line:
        line.sendall(request)
        return read_reply(line)


def is_closed(line):
    """Wait for the server's next move, and say whether it was to close."""
    try:
        return line.recv(1) == b""
    except ConnectionError:
        return True
