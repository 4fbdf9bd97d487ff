"""Who activated each revision, when and why."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"
additive = True


def upgrade() -> None:
    op.create_table(
        "activations",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("network", sa.String(100), sa.ForeignKey("networks.name"), nullable=False),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("previous_number", sa.Integer),
        sa.Column("activated", sa.DateTime, nullable=False),
        sa.Column("author", sa.Text, nullable=False),
        sa.Column("message", sa.Text, nullable=False),
    )
