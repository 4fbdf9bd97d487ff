"""Networks in files."""

from differentia_store.formats._dispatch import is_hpo_folder, read_hpo, read_network, write_network
from differentia_store.formats.tables import write_starter

__all__ = ["read_hpo", "read_network", "write_network"]
