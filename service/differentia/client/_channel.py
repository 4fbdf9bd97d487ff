"""A client's connection: encryption, credentials, retries and load balancing."""

import json
import re

import grpc

from differentia.errors import InvalidArgumentError
from differentia.system.addresses import host_of, is_loopback
from differentia.system.certificates import File, read_authorities, read_key_pair

_BACKOFF = {"maxAttempts": 5, "initialBackoff": "0.2s", "maxBackoff": "3s", "backoffMultiplier": 2.5}
# No call changes anything, so all are safe to repeat. A server that is stopping cancels those that reach it just then.
_BUSY = ["RESOURCE_EXHAUSTED", "CANCELLED"]
_SERVICE_CONFIG = {
    "loadBalancingConfig": [{"round_robin": {}}],
    "methodConfig": [
        {"name": [{}], "retryPolicy": _BACKOFF | {"retryableStatusCodes": [*_BUSY, "UNAVAILABLE"]}},
        # A probe wants to hear at once that no server answers.
        {"name": [{"service": "grpc.health.v1.Health"}], "retryPolicy": _BACKOFF | {"retryableStatusCodes": _BUSY}},
    ],
}
_OPTIONS = [
    ("grpc.max_receive_message_length", -1),  # no limit
    ("grpc.max_reconnect_backoff_ms", 2000),
    ("grpc.service_config", json.dumps(_SERVICE_CONFIG)),
]


def bearer(token: str) -> tuple[tuple[str, str], ...]:
    """Return the headers that present a token."""
    if not re.fullmatch(r"[!-~]+", token.strip()):
        raise InvalidArgumentError("A token must be one line of ASCII with no spaces.")
    return (("authorization", f"Bearer {token.strip()}"),)


def open_channel(
    address: str, tls: bool, server_ca: File | None, client_cert: File | None, client_key: File | None
) -> grpc.Channel:
    options = list(_OPTIONS)
    if is_loopback(host_of(address)):
        # gRPC would otherwise send even these through the proxy that the environment names.
        options.append(("grpc.enable_http_proxy", 0))
    if not tls:
        if server_ca or client_cert or client_key:
            raise InvalidArgumentError("Certificates need TLS, which is turned off.")
        return grpc.insecure_channel(address, options)
    key = chain = None
    if client_cert or client_key:
        key, chain = read_key_pair(client_key, client_cert)
    authorities = read_authorities(server_ca) if server_ca else None
    return grpc.secure_channel(address, grpc.ssl_channel_credentials(authorities, key, chain), options)
