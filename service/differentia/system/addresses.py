"""Hosts and ports."""

import re
from ipaddress import ip_address

_SCHEME_OR_PORT = re.compile(
    r"""
    ^(dns:(//[^/]*/)? | ipv[46]:)
    | (?<!:):\d+$  # but not the end of an address such as ::1
    """,
    re.VERBOSE,
)


def host_and_port(host: str, port: int) -> str:
    is_bare_ipv6 = ":" in host and not host.startswith("[")
    return f"[{host}]:{port}" if is_bare_ipv6 else f"{host}:{port}"


def is_loopback(host: str) -> bool:
    """Is it this machine's own address? Names other than localhost are not looked up, and so never count."""
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def host_of(address: str) -> str:
    """Return the host of any of gRPC's forms, such as "localhost", "[::1]:50051" or "dns:///localhost:50051"."""
    return _SCHEME_OR_PORT.sub("", address)
