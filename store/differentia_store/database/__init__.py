"""Networks in a SQL database, as immutable revisions."""

from differentia_store.database._store import Store
from differentia_store.revision import Revision

__all__ = ["Revision", "Store"]
