"""Networks in a SQL database, as immutable revisions."""

from differentia_store.database._store import Store
from differentia_store.revision import Activation, Revision

__all__ = ["Activation", "Revision", "Store"]
