"""Files of keys, certificates and tokens."""

import ssl
from os import PathLike
from pathlib import Path
from typing import TypeAlias

from differentia.errors import InvalidArgumentError

File: TypeAlias = str | PathLike[str]


def read_file(path: File, what: str) -> bytes:
    """Return a file's bytes. An error does not repeat the path, since a secret may have been given in its place."""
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
    """Return a key and its certificate, checked, since gRPC would only fail each handshake without saying why."""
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
