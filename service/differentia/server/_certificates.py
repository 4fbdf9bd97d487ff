"""The server's certificates, which are renewed with no restart."""

import logging
from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

from differentia.errors import InvalidArgumentError
from differentia.server._settings import Settings
from differentia.system.certificates import read_authorities, read_key_pair

_LOG = logging.getLogger("differentia.server")

Built = TypeVar("Built")


class PemFiles(NamedTuple):
    key_pair: tuple[bytes, bytes]  # the key and the certificate
    client_authorities: bytes | None


class Certificates(Generic[Built]):
    """Keeps what `build` makes of the files for a transport, and builds it again when they change."""

    def __init__(self, settings: Settings, build: Callable[[PemFiles], Built]) -> None:
        self._settings = settings
        self._build = build
        self._files = self._read()
        self._built = build(self._files)

    def _read(self) -> PemFiles:
        authorities = read_authorities(self._settings.client_ca) if self._settings.client_ca else None
        key_pair = read_key_pair(self._settings.tls_key, self._settings.tls_cert)
        return PemFiles(key_pair, authorities)

    def current(self) -> Built:
        """Return what was built from the latest files. While they do not make a pair, the last good one stays."""
        try:
            files = self._read()
            if files != self._files:
                self._built = self._build(files)
                self._files = files
        except (InvalidArgumentError, OSError) as error:
            _LOG.error("The certificates were not renewed: %s", error)
        return self._built
