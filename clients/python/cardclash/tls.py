"""Whom a client trusts."""

from dataclasses import dataclass
from pathlib import Path

import grpc


@dataclass(frozen=True)
class Tls:
    """`Tls()` trusts the public authorities. Files are PEM."""

    ca_file: str | Path | None = None
    # For a proxy that asks clients for a certificate.
    cert_file: str | Path | None = None
    key_file: str | Path | None = None
    # The name in the server's certificate, if it is not the one dialled.
    server_name: str | None = None

    def credentials(self) -> grpc.ChannelCredentials:
        if (self.cert_file is None) != (self.key_file is None):
            raise ValueError("cert_file and key_file go together")
        files = self.ca_file, self.key_file, self.cert_file
        return grpc.ssl_channel_credentials(*(Path(f).read_bytes() if f else None for f in files))
