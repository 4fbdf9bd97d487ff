"""The repository of networks."""

import getpass
import os
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any, Self

import msgspec
import sqlalchemy as sa

from differentia_store.database import _connection, _rows
from differentia_store.database._connection import transaction
from differentia_store.database._schema import diseases, extras, networks, revisions, variables
from differentia_store.errors import InvalidArgumentError, NetworkNotFoundError, RevisionNotFoundError, StoreError
from differentia_store.location import default_url
from differentia_store.network import Metadata, Network
from differentia_store.revision import Revision, check_name, count_links, parse_reference

_LONGEST_MESSAGE = 10_000
_ACTIVE = revisions.c.number == networks.c.active_number
_REVISIONS = sa.select(revisions, networks.c.active_number).join_from(revisions, networks)


class Store:
    """Named networks, each with numbered revisions of which one is active.

    `url` is a SQLAlchemy URL. It defaults to DIFFERENTIA_DB, and then to a SQLite file in the user's data
    folder. A reference is "flu" for the active revision, or "flu@3" for a fixed one.
    """

    def __init__(self, url: str | None = None) -> None:
        self._engine = _connection.create_engine(url or default_url())
        _connection.migrate(self._engine)

    def close(self) -> None:
        self._engine.dispose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def add(self, name: str, network: Network, *, activate: bool = True, message: str = "") -> Revision:
        """Store a new revision, or find the one that already has this content, which keeps its own message.

        A network's first revision is always active. Its author is DIFFERENTIA_AUTHOR, or else the login name.
        """
        check_name(name)
        history = {"author": _author(), "message": message.strip()}
        if any(len(text) > _LONGEST_MESSAGE or not "".join(text.split()).isprintable() for text in history.values()):
            raise InvalidArgumentError(
                f"A message or an author is plain text, of up to {_LONGEST_MESSAGE:,} characters."
            )
        with transaction(self._engine, writes=True) as connection:
            named = connection.execute(networks.select().where(networks.c.name == name)).first()
            if named is None:
                connection.execute(networks.insert().values(name=name, last_number=0))
            same = (revisions.c.network == name, revisions.c.digest == network.digest)
            number = connection.scalar(sa.select(revisions.c.number).where(*same))
            if number is None:
                number = named.last_number + 1 if named else 1
                _insert(connection, name, number, network, history)
            if activate or named is None or named.active_number is None:
                _update(connection, name, active_number=number)
            return _revision(_find(connection, f"{name}@{number}"))

    def get(self, reference: str) -> Network:
        with transaction(self._engine) as connection:
            row = _find(connection, reference)
            variable_rows, disease_rows = (
                connection.execute(part.select().where(part.c.revision == row.id).order_by("position")).all()
                for part in (variables, diseases)
            )
            carried = connection.scalar(sa.select(extras.c.content).where(extras.c.revision == row.id))
        try:
            network = _rows.network_from(variable_rows, disease_rows, Metadata(**row.metadata), carried)
        except (ValueError, IndexError, msgspec.DecodeError):
            network = None
        if network is None or network.digest != row.digest:
            raise StoreError(
                f"{row.network}@{row.number} is damaged: it is not what was stored. Delete it and load it again."
            )
        return network

    def revision(self, reference: str) -> Revision:
        with transaction(self._engine) as connection:
            return _revision(_find(connection, reference))

    def networks(self) -> list[Revision]:
        """Return each network's active revision, by name."""
        with transaction(self._engine) as connection:
            active = [_revision(row) for row in connection.execute(_REVISIONS.where(_ACTIVE))]
        return sorted(active, key=lambda revision: revision.network)

    def revisions(self, name: str) -> list[Revision]:
        """Return a network's revisions, oldest first."""
        with transaction(self._engine) as connection:
            query = _REVISIONS.where(revisions.c.network == _find(connection, name).network)
            return [_revision(row) for row in connection.execute(query.order_by(revisions.c.number))]

    def activate(self, reference: str) -> Revision:
        name, number = parse_reference(reference)
        if number is None:
            raise InvalidArgumentError(f"Say which revision to activate, as in {name}@1.")
        with transaction(self._engine, writes=True) as connection:
            _find(connection, reference)
            _update(connection, name, active_number=number)
            return _revision(_find(connection, reference))

    def delete(self, reference: str) -> None:
        """Delete one revision ("flu@3"), or a network with all its revisions ("flu")."""
        name, number = parse_reference(reference)
        with transaction(self._engine, writes=True) as connection:
            row = _find(connection, reference)
            of_network = revisions.c.network == name
            connection.execute(revisions.delete().where(of_network if number is None else revisions.c.id == row.id))
            if row.number == row.active_number:
                if connection.scalar(sa.select(sa.func.count()).where(of_network)):
                    raise InvalidArgumentError(
                        f"{reference} is the active revision. Activate another first, or delete all of {name}."
                    )
                _update(connection, name, active_number=None)


def _author() -> str:
    try:
        return os.environ.get("DIFFERENTIA_AUTHOR") or getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return ""


def _update(connection: sa.Connection, name: str, **values: int | None) -> None:
    connection.execute(networks.update().where(networks.c.name == name).values(**values))


def _insert(connection: sa.Connection, name: str, number: int, network: Network, history: dict[str, str]) -> None:
    _update(connection, name, last_number=number)
    insert = revisions.insert().values(
        network=name,
        number=number,
        digest=network.digest,
        created=datetime.now(UTC).replace(tzinfo=None),
        disease_count=len(network.diseases),
        variable_count=len(network.variables),
        link_count=count_links(network),
        metadata=asdict(network.metadata),
        **history,
    )
    revision = connection.execute(insert.returning(revisions.c.id)).scalar_one()
    connection.execute(variables.insert(), _rows.variable_rows(network, revision))
    if (carried := msgspec.json.encode(network._extras.plain() | network._knowledge).decode()) != "{}":
        connection.execute(extras.insert().values(revision=revision, content=carried))
    if network.diseases:
        connection.execute(diseases.insert(), _rows.disease_rows(network, revision))


def _find(connection: sa.Connection, reference: str) -> sa.Row[Any]:
    name, number = parse_reference(reference)
    of_network = _REVISIONS.where(revisions.c.network == name)
    if row := connection.execute(of_network.where(_ACTIVE if number is None else revisions.c.number == number)).first():
        return row
    if numbers := sorted(row.number for row in connection.execute(of_network)):
        listed = ", ".join(map(str, numbers[-20:]))
        raise RevisionNotFoundError(f"Network {name!r} has no revision {number}. Its latest are {listed}.")
    names = sorted(row.network for row in connection.execute(_REVISIONS.where(_ACTIVE)))
    way_out = f"The store has: {', '.join(names[:20])}." if names else "Add it with `differentia network load`."
    if not names and connection.dialect.name == "sqlite" and connection.engine.url.database:
        way_out = f"The store {connection.engine.url.database} is empty. {way_out}"
    raise NetworkNotFoundError(f"There is no network {name!r}. {way_out}")


def _revision(row: sa.Row[Any]) -> Revision:
    return Revision(
        network=row.network,
        number=row.number,
        active=row.number == row.active_number,
        digest=row.digest,
        create_time=row.created.replace(tzinfo=UTC),
        disease_count=row.disease_count,
        variable_count=row.variable_count,
        link_count=row.link_count,
        metadata=Metadata(**row.metadata),
        author=row.author,
        message=row.message,
    )
