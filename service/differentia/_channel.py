"""A client's connection: encryption, credentials, retries and load balancing."""

import json
import re
import ssl
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import grpc

from differentia.errors import InvalidArgumentError

File: TypeAlias = str | PathLike[str]

_SERVICE_CONFIG = {
    "loadBalancingConfig": [{"round_robin": {}}],
    "methodConfig": [
        {
            "name": [{}],
            "retryPolicy": {
                "maxAttempts": 5,
                "initialBackoff": "0.2s",
                "maxBackoff": "3s",
                "backoffMultiplier": 2.5,
                # A server that is stopping cancels the calls that reach it in that very instant.
                "retryableStatusCodes": ["RESOURCE_EXHAUSTED", "CANCELLED"],
            },
        }
    ],
}
_OPTIONS = [
    ("grpc.max_receive_message_length", -1),
    ("grpc.max_reconnect_backoff_ms", 2000),
    ("grpc.service_config", json.dumps(_SERVICE_CONFIG)),
]


def read_file(path: File, what: str) -> bytes:
    """The path is not repeated, since a secret may have been given in its place."""
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise InvalidArgumentError(f"The file of {what} cannot be read: {error.strerror}.") from None


def read_authorities(path: File) -> bytes:
    content = read_file(path, "the certificate authority")
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(path)
    except ssl.SSLError:
        raise InvalidArgumentError(f"{path} holds no certificate in PEM format.") from None
    return content


def read_key_pair(key: File | None, certificate: File | None) -> tuple[bytes, bytes]:
    """Check them here, because gRPC would only fail each handshake without saying why."""
    if key is None or certificate is None:
        raise InvalidArgumentError("A certificate and its key go together. Give both.")
    pair = read_file(key, "the key"), read_file(certificate, "the certificate")
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key, password="")
    except ssl.SSLError:
        raise InvalidArgumentError(
            f"{certificate} and {key} must be a PEM certificate and its unencrypted key."
        ) from None
    return pair


def bearer(token: str) -> tuple[tuple[str, str], ...]:
    if not re.fullmatch(r"[!-~]+", token.strip()):
        raise InvalidArgumentError("A token must be one line of ASCII with no spaces.")
    return (("authorization", f"Bearer {token.strip()}"),)


def open_channel(address: str, tls: bool, ca: File | None, certificate: File | None, key: File | None) -> grpc.Channel:
    if not tls:
        if ca or certificate or key:
            raise InvalidArgumentError("Certificates need TLS, which is turned off.")
        return grpc.insecure_channel(address, _OPTIONS)
    pair = read_key_pair(key, certificate) if certificate or key else (None, None)
    return grpc.secure_channel(
        address, grpc.ssl_channel_credentials(read_authorities(ca) if ca else None, *pair), _OPTIONS
    )
