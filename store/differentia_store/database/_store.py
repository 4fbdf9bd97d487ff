"""The repository of networks."""

import getpass
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any, Self

import msgspec
import sqlalchemy as sa

from differentia_store.database import _connection, _rows, _versions
from differentia_store.database._connection import transaction
from differentia_store.database._schema import activations, diseases, extras, networks, revisions, variables
from differentia_store.errors import InvalidArgumentError, NetworkNotFoundError, RevisionNotFoundError, StoreError
from differentia_store.location import default_url
from differentia_store.network import Network
from differentia_store.revision import Activation, Revision, check_name, count_links, parse_reference

_LONGEST_MESSAGE = 10_000
_MOST_LISTED = 20  # revisions or networks, in a message
_ACTIVE = revisions.c.number == networks.c.active_number
_REVISIONS = sa.select(revisions, networks.c.active_number).join_from(revisions, networks)


class Store:
    """Named networks, each with numbered revisions of which one is active.

    `url` is a SQLAlchemy URL. It defaults to DIFFERENTIA_DB, and then to a SQLite file in the user's data
    folder. A reference is "flu" for the active revision, or "flu@3" for a fixed one.
    """

    def __init__(self, url: str | None = None) -> None:
        self._engine = _connection.create_engine(url or default_url())
        _versions.migrate(self._engine)

    def close(self) -> None:
        self._engine.dispose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _writing(self) -> Iterator[sa.Connection]:
        with transaction(self._engine, writes=True) as connection:
            _versions.require_writable(connection)
            yield connection

    def add(self, name: str, network: Network, *, activate: bool = True, message: str = "") -> Revision:
        """Store a new revision, or find the one that already has this content, which keeps its own message.

        A network's first revision is always active. Its author is DIFFERENTIA_AUTHOR, or else the login name.
        """
        check_name(name)
        history = _history(message)
        with self._writing() as connection:
            network_row = _network_row(connection, name)
            has_same_content = (revisions.c.network == name) & (revisions.c.digest == network.digest)
            number = connection.scalar(sa.select(revisions.c.number).where(has_same_content))
            if number is None:
                number = network_row.last_number + 1
                _insert(connection, name, number, network, history)
            if activate or network_row.active_number is None:
                _activate(connection, name, number, history)
            return _revision(_find(connection, f"{name}@{number}"))

    def get(self, reference: str) -> Network:
        """Return a revision's network, once its digest has shown that it is what was stored."""
        with transaction(self._engine) as connection:
            row = _find(connection, reference)
            variable_rows = _rows_of_revision(connection, variables, row.id)
            disease_rows = _rows_of_revision(connection, diseases, row.id)
            extras_json = connection.scalar(sa.select(extras.c.content).where(extras.c.revision == row.id))
            has_newer_schema = _versions.stored_revision(connection) != _versions.SCHEMA_REVISION
        try:
            network = _rows.network_from(variable_rows, disease_rows, _rows.metadata_from(row.metadata), extras_json)
        except (ValueError, IndexError, TypeError, msgspec.DecodeError):
            network = None
        if network is not None and network.digest == row.digest:
            return network

        name = f"{row.network}@{row.number}"
        if has_newer_schema or _rows.has_unknown_parts(variable_rows, row.metadata, extras_json):
            raise StoreError(f"{name} seems to be in the format of a newer release. Upgrade Differentia to read it.")
        raise StoreError(f"{name} is damaged: it is not what was stored. Delete it and load it again.")

    def revision(self, reference: str) -> Revision:
        """Describe a revision, without reading its network."""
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

    def activations(self, name: str) -> list[Activation]:
        """Return each time that a network's active revision changed, oldest first."""
        with transaction(self._engine) as connection:
            query = activations.select().where(activations.c.network == _find(connection, name).network)
            return [_activation(row) for row in connection.execute(query.order_by(activations.c.id))]

    def activate(self, reference: str, *, message: str = "") -> Revision:
        """Make a revision, such as "flu@3", the one that the network's name stands for. `message` records why."""
        history = _history(message)
        name, number = parse_reference(reference)
        if number is None:
            raise InvalidArgumentError(f"Say which revision to activate, as in {name}@1.")
        with self._writing() as connection:
            _find(connection, reference)  # raises if there is no such revision
            _activate(connection, name, number, history)
            return _revision(_find(connection, reference))

    def delete(self, reference: str) -> None:
        """Delete one revision ("flu@3"), or a network with all its revisions ("flu")."""
        name, number = parse_reference(reference)
        with self._writing() as connection:
            row = _find(connection, reference)
            of_network = revisions.c.network == name
            to_delete = of_network if number is None else revisions.c.id == row.id
            connection.execute(revisions.delete().where(to_delete))
            if row.number == row.active_number:
                remaining_count = connection.scalar(sa.select(sa.func.count()).where(of_network))
                if remaining_count:  # raising also undoes the deletion
                    raise InvalidArgumentError(
                        f"{reference} is the active revision. Activate another first, or delete all of {name}."
                    )
                _update(connection, name, active_number=None)


def _history(message: str) -> dict[str, str]:
    """Return the columns that say who makes a change, and why."""
    history = {"author": _author(), "message": message.strip()}
    for text in history.values():
        _check_plain_text(text)
    return history


def _now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)


def _author() -> str:
    try:
        return os.environ.get("DIFFERENTIA_AUTHOR") or getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return ""


def _check_plain_text(text: str) -> None:
    without_spaces = "".join(text.split())
    if len(text) > _LONGEST_MESSAGE or not without_spaces.isprintable():
        raise InvalidArgumentError(f"A message or an author is plain text, of up to {_LONGEST_MESSAGE:,} characters.")


def _network_row(connection: sa.Connection, name: str) -> sa.Row[Any]:
    """Return the name's row, after adding one if it is new."""
    query = networks.select().where(networks.c.name == name)
    if connection.execute(query).first() is None:
        connection.execute(networks.insert().values(name=name, last_number=0))
    return connection.execute(query).one()


def _rows_of_revision(connection: sa.Connection, table: sa.Table, revision_id: int) -> Sequence[sa.Row[Any]]:
    return connection.execute(table.select().where(table.c.revision == revision_id).order_by("position")).all()


def _update(connection: sa.Connection, name: str, **values: int | None) -> None:
    connection.execute(networks.update().where(networks.c.name == name).values(**values))


def _activate(connection: sa.Connection, name: str, number: int, history: dict[str, str]) -> None:
    previous_number = _network_row(connection, name).active_number
    if previous_number == number:
        return
    _update(connection, name, active_number=number)
    change = {"network": name, "number": number, "previous_number": previous_number}
    connection.execute(activations.insert().values(**change, activated=_now(), **history))


def _insert(connection: sa.Connection, name: str, number: int, network: Network, history: dict[str, str]) -> None:
    _update(connection, name, last_number=number)
    insert = revisions.insert().values(
        network=name,
        number=number,
        digest=network.digest,
        created=_now(),
        disease_count=len(network.diseases),
        variable_count=len(network.variables),
        link_count=count_links(network),
        metadata=asdict(network.metadata),
        **history,
    )
    revision = connection.execute(insert.returning(revisions.c.id)).scalar_one()
    connection.execute(variables.insert(), _rows.variable_rows(network, revision))
    if content := network._extras.plain() | network._knowledge:
        connection.execute(extras.insert().values(revision=revision, content=msgspec.json.encode(content).decode()))
    if network.diseases:
        connection.execute(diseases.insert(), _rows.disease_rows(network, revision))


def _find(connection: sa.Connection, reference: str) -> sa.Row[Any]:
    """Return the revision's row, or raise an error that says what the store has instead."""
    name, number = parse_reference(reference)
    of_network = _REVISIONS.where(revisions.c.network == name)
    is_wanted = _ACTIVE if number is None else revisions.c.number == number
    if row := connection.execute(of_network.where(is_wanted)).first():
        return row
    if numbers := sorted(row.number for row in connection.execute(of_network)):
        listed = ", ".join(map(str, numbers[-_MOST_LISTED:]))
        raise RevisionNotFoundError(f"Network {name!r} has no revision {number}. Its latest are {listed}.")
    raise NetworkNotFoundError(f"There is no network {name!r}. {_what_the_store_has(connection)}")


def _what_the_store_has(connection: sa.Connection) -> str:
    if names := sorted(row.network for row in connection.execute(_REVISIONS.where(_ACTIVE))):
        return f"The store has: {', '.join(names[:_MOST_LISTED])}."
    way_out = "Add it with `differentia network load`."
    if connection.dialect.name == "sqlite" and connection.engine.url.database:
        return f"The store {connection.engine.url.database} is empty. {way_out}"
    return way_out


def _activation(row: sa.Row[Any]) -> Activation:
    return Activation(
        network=row.network,
        number=row.number,
        previous_number=row.previous_number,
        activate_time=row.activated.replace(tzinfo=UTC),
        author=row.author,
        message=row.message,
    )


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
        metadata=_rows.metadata_from(row.metadata),
        author=row.author,
        message=row.message,
    )
