"""Today's tables. A change here needs a migration, and a test fails without one. `_versions.py` says how to mark it."""

import sqlalchemy as sa

metadata = sa.MetaData()

# A deleted network keeps its row, so that its revision numbers are never given out again.
networks = sa.Table(
    "networks",
    metadata,
    sa.Column("name", sa.String(100), primary_key=True),
    sa.Column("last_number", sa.Integer, nullable=False),
    sa.Column("active_number", sa.Integer),
)

revisions = sa.Table(
    "revisions",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("network", sa.String(100), sa.ForeignKey("networks.name"), nullable=False),
    sa.Column("number", sa.Integer, nullable=False),
    sa.Column("digest", sa.String(64), nullable=False),
    sa.Column("created", sa.DateTime, nullable=False),  # UTC
    sa.Column("disease_count", sa.Integer, nullable=False),
    sa.Column("variable_count", sa.Integer, nullable=False),
    sa.Column("link_count", sa.Integer, nullable=False),
    sa.Column("metadata", sa.JSON, nullable=False),
    sa.Column("author", sa.Text, nullable=False, server_default=""),
    sa.Column("message", sa.Text, nullable=False, server_default=""),
    sa.UniqueConstraint("network", "number", name="uq_revisions_number"),
    sa.UniqueConstraint("network", "digest", name="uq_revisions_digest"),
)

# These outlive the revisions that they name, so that what was served at any time can still be told.
activations = sa.Table(
    "activations",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("network", sa.String(100), sa.ForeignKey("networks.name"), nullable=False),
    sa.Column("number", sa.Integer, nullable=False),
    sa.Column("previous_number", sa.Integer),
    sa.Column("activated", sa.DateTime, nullable=False),  # UTC
    sa.Column("author", sa.Text, nullable=False),
    sa.Column("message", sa.Text, nullable=False),
)

# Apart from the revisions, which are listed often, because an ontology is large.
extras = sa.Table(
    "extras",
    metadata,
    sa.Column("revision", sa.Integer, sa.ForeignKey("revisions.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("content", sa.Text, nullable=False),  # JSON: the document's extras, and the knowledge by id
)


def _part_of_revision(name: str, *columns: sa.schema.SchemaItem) -> sa.Table:
    return sa.Table(
        name,
        metadata,
        sa.Column("revision", sa.Integer, sa.ForeignKey("revisions.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("synonyms", sa.JSON, nullable=False),
        *columns,
    )


variables = _part_of_revision(
    "variables",
    sa.Column("states", sa.JSON, nullable=False),
    sa.Column("hidden", sa.Boolean, nullable=False),
    sa.Column("unit", sa.Text, nullable=False),
    sa.Column("kind", sa.String(20), nullable=False),
    sa.Column("structure", sa.LargeBinary, nullable=False),  # little-endian int32; see _rows
    sa.Column("numbers", sa.LargeBinary, nullable=False),  # little-endian float64
)

diseases = _part_of_revision(
    "diseases", sa.Column("variable", sa.Integer, nullable=False), sa.Column("state", sa.Integer, nullable=False)
)
