"""A client's connection: encryption, credentials, retries, keepalive and load balancing."""

import json
import re
from typing import TypeAlias

import grpc

from differentia.errors import InvalidArgumentError
from differentia.system.addresses import host_of, is_loopback
from differentia.system.certificates import File, read_authorities, read_key_pair

_BACKOFF = {"maxAttempts": 5, "initialBackoff": "0.2s", "maxBackoff": "3s", "backoffMultiplier": 2.5}
# No call changes anything, so all are safe to repeat. A server that is stopping cancels those that reach it just then.
_BUSY = ["RESOURCE_EXHAUSTED", "CANCELLED"]
_RETRY_IF_BUSY = _BACKOFF | {"retryableStatusCodes": _BUSY}
_RETRY_IF_BUSY_OR_AWAY = _BACKOFF | {"retryableStatusCodes": [*_BUSY, "UNAVAILABLE"]}
_ROUND_ROBIN: list[object] = [{"round_robin": {}}]
_READY_CONFIG = {
    "loadBalancingConfig": _ROUND_ROBIN,
    "healthCheckConfig": {"serviceName": ""},
    # After UNAVAILABLE, a call moves to the other channel.
    "methodConfig": [{"name": [{}], "retryPolicy": _RETRY_IF_BUSY}],
}
_ANY_CONFIG = {
    "loadBalancingConfig": _ROUND_ROBIN,
    "methodConfig": [
        {"name": [{}], "retryPolicy": _RETRY_IF_BUSY_OR_AWAY},
        # A probe wants to hear at once that no server answers.
        {"name": [{"service": "grpc.health.v1.Health"}], "retryPolicy": _RETRY_IF_BUSY},
    ],
}

ChannelOptions: TypeAlias = dict[str, int | str]

_COMMON_OPTIONS: ChannelOptions = {
    "grpc.max_receive_message_length": -1,  # no limit
    "grpc.max_reconnect_backoff_ms": 2000,
}
# For the channel to the replicas that report SERVING. One that falls silent is dropped within the two times.
READY_REPLICAS: ChannelOptions = {
    "grpc.service_config": json.dumps(_READY_CONFIG),
    "grpc.keepalive_time_ms": 10_000,
    "grpc.keepalive_timeout_ms": 5_000,
    "grpc.http2.ping_timeout_ms": 5_000,  # without it, gRPC waits a minute for a ping's answer
}
# For the channel to all of them. It pings no more often than any gRPC server allows, so it would be slow to notice a
# silent one. It therefore keeps no connection that it is not using.
ANY_REPLICA: ChannelOptions = {
    "grpc.service_config": json.dumps(_ANY_CONFIG),
    "grpc.keepalive_time_ms": 300_000,
    "grpc.client_idle_timeout_ms": 1000,
}


def bearer(token: str) -> tuple[tuple[str, str], ...]:
    """Return the headers that present a token."""
    if not re.fullmatch(r"[!-~]+", token.strip()):
        raise InvalidArgumentError("A token must be one line of ASCII with no spaces.")
    return (("authorization", f"Bearer {token.strip()}"),)


def open_channel(
    chosen: ChannelOptions,
    /,
    address: str,
    tls: bool,
    server_ca: File | None,
    client_cert: File | None,
    client_key: File | None,
) -> grpc.Channel:
    options = list((_COMMON_OPTIONS | chosen).items())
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
