"""How a server is set up."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from differentia.errors import InvalidArgumentError
from differentia.system.addresses import host_and_port, is_loopback


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The help of `differentia serve` explains each."""

    host: str = "127.0.0.1"
    port: int = 50051
    http_port: int | None = None
    http_host: Sequence[str] | None = None
    cors_origin: Sequence[str] | None = None
    cds_threshold: float = 0.1
    health_port: int | None = None
    metrics_port: int | None = None
    tls_cert: Path | None = None
    tls_key: Path | None = None
    client_ca: Path | None = None
    token_hashes: Path | None = None
    insecure: bool = False
    workers: int = 1
    concurrency: int | None = None
    queue: int = 128
    streams: int = 128
    exact_memory: int = 2048  # MiB
    cache_memory: int = 2048  # MiB
    drain_delay: float = 0.0  # seconds
    drain_timeout: float = 20.0  # seconds
    log_level: str = "info"
    otlp_endpoint: str | None = None

    def __post_init__(self) -> None:
        self._check_http()
        self._check_security()

    def page_at(self, port: int) -> str:
        """Return the page's URL."""
        scheme = "https" if self.tls_cert else "http"
        is_every_address = self.host.strip("[]") in ("", "0.0.0.0", "::")
        host = "localhost" if is_every_address else self.host
        return f"{scheme}://{host_and_port(host, port)}/"

    def _check_http(self) -> None:
        if not 0 < self.cds_threshold <= 1:
            raise InvalidArgumentError(f"`cds_threshold=` must be above 0 and at most 1, not {self.cds_threshold}.")
        if (self.http_host or self.cors_origin) and self.http_port is None:
            raise InvalidArgumentError("`http_host=` and `cors_origin=` need `http_port=`.")
        for origin in self.cors_origin or ():
            if not re.fullmatch(r"https?://[^/*\s]+|\*", origin):
                raise InvalidArgumentError(
                    f"`cors_origin=` is like https://app.example.org, with no path, not {origin!r}."
                )

    def _check_security(self) -> None:
        if self.client_ca and not self.tls_cert:
            raise InvalidArgumentError("`client_ca=` needs `tls_cert=` and `tls_key=`.")
        is_protected = self.tls_cert and (self.client_ca or self.token_hashes)
        if not (is_protected or self.insecure or is_loopback(self.host)):
            raise InvalidArgumentError(
                f"Other machines can reach {self.host or 'this host'}, and findings are patient data. Give `tls_cert=` "
                "and `tls_key=`, with `token_hashes=` or `client_ca=`; or else `insecure=True`, if something else "
                "protects it."
            )
