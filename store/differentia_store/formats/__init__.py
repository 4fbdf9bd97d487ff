"""Networks in files."""

from differentia_store.formats._dispatch import read_hpo, read_network, write_network

__all__ = ["read_hpo", "read_network", "write_network"]
