"""Taking a port."""

import socket

from differentia.errors import ServerUnavailableError
from differentia.system.addresses import host_and_port


def cannot_listen(host: str, port: int, option: str) -> ServerUnavailableError:
    return ServerUnavailableError(
        f"Cannot listen on {host_and_port(host, port)}. If the port is in use, choose another with {option}."
    )


def bound(host: str, port: int, option: str, is_shared: bool = False) -> socket.socket:
    """Return a socket on the port, which workers can share. `option` is what an error tells the user to change."""
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)[0]
        held = socket.socket(family, kind, protocol)
        held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        if is_shared:
            held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        held.bind(address)
    except OSError:
        raise cannot_listen(host, port, option) from None
    return held


def reserved(host: str, port: int, option: str) -> socket.socket:
    """Take the port alone first, so that one in use is an error, and only then open it to the workers."""
    held = bound(host, port, option)
    held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 0)
    held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
    return held
