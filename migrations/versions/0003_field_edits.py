"""An owner's edits to the fields of a mail."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

# For each view: the mails it holds, and the fields that it shows.
_VIEWS = {
    "bills": ("bill", ("amount", "currency", "due")),
    "stays": ("hotel", ("check_in", "check_out", "confirmation", "location", "amount", "currency")),
    "parcels": ("shipping", ("tracking", "confirmation")),
    "food_events": ("food", ("starts", "location")),
}


def upgrade() -> None:
    op.create_table(
        "field_edits",
        sa.Column(
            "message", sa.Integer(), sa.ForeignKey("messages.id", ondelete="CASCADE"), primary_key=True
        ),
        sa.Column("owner", sa.Text(), primary_key=True),
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("value", sa.Text()),
        sqlite_with_rowid=False,
    )
    # Linking fills the new table.
    op.execute(
        "INSERT INTO record_queue SELECT DISTINCT message, owner FROM record_edits WHERE action = 'set'"
        " ON CONFLICT DO NOTHING"
    )
    is_sqlite = op.get_bind().dialect.name == "sqlite"
    for name, (label, fields) in _VIEWS.items():
        if is_sqlite:
            op.execute(f"DROP VIEW IF EXISTS {name}")
        columns = ",\n  ".join(_column(field, "REAL" if is_sqlite else "NUMERIC") for field in fields)
        # On PostgreSQL, replacing a view keeps its grants and the owner's own views on it.
        op.execute(
            f"CREATE {'' if is_sqlite else 'OR REPLACE '}VIEW {name} AS"
            f" SELECT m.id, l.owner, m.date, m.sender_name, m.sender, m.subject,\n  {columns}\n"
            f"FROM labels AS l JOIN messages AS m ON m.id = l.message WHERE l.label = '{label}'"
        )


def _column(field: str, number: str) -> str:
    value = f"CAST(value AS {number})" if field == "amount" else "value"
    edit = f"FROM field_edits WHERE message = m.id AND owner = l.owner AND name = '{field}'"
    found = f"FROM fields WHERE message = m.id AND name = '{field}' AND NOT EXISTS (SELECT 1 {edit})"
    return f"(SELECT {value} {edit} UNION ALL SELECT {value} {found}) AS {field}"
