"""The server's certificates, as gRPC takes them."""

import grpc

from differentia.server._certificates import Certificates, PemFiles
from differentia.server._settings import Settings


def server_credentials(settings: Settings) -> grpc.ServerCredentials:
    """Return credentials that follow the files as they are renewed."""
    certificates = Certificates(settings, _configuration)
    requires_client_certificate = bool(settings.client_ca)
    return grpc.dynamic_ssl_server_credentials(
        certificates.current(), certificates.current, requires_client_certificate
    )


def _configuration(files: PemFiles) -> grpc.ServerCertificateConfiguration:
    return grpc.ssl_server_certificate_configuration([files.key_pair], files.client_authorities)
