"""The first store format."""

from alembic import op

from mailglean.store.label_triggers import create_label_triggers
from mailglean.store.schema import metadata

revision = "0001"
down_revision = None

_SEARCHED = "own signature quoted code other subject sender recipients location addresses".split()  # noqa: SIM905
# For each view: the mails it holds, and the fields that it shows.
_VIEWS = {
    "bills": ("bill", ("amount", "currency", "due")),
    "stays": ("hotel", ("check_in", "check_out", "confirmation", "location", "amount", "currency")),
    "parcels": ("shipping", ("tracking", "confirmation")),
    "food_events": ("food", ("starts", "location")),
}


def upgrade() -> None:
    metadata.create_all(op.get_bind())
    create_label_triggers(op.get_bind())
    is_sqlite = op.get_bind().dialect.name == "sqlite"
    for statement in _sqlite_search() if is_sqlite else _postgresql_search():
        op.execute(statement)
    for name, (label, fields) in _VIEWS.items():
        op.execute(_view(name, label, fields, "REAL" if is_sqlite else "NUMERIC"))


def _sqlite_search() -> list[str]:
    # The table keeps its own copy of the text, so a row can be deleted whatever became of the mail.
    return [
        f"CREATE VIRTUAL TABLE search USING fts5({', '.join(_SEARCHED)}, tokenize = ascii, columnsize = 0)",
        "CREATE TRIGGER unindex_message AFTER DELETE ON messages"
        " BEGIN DELETE FROM search WHERE rowid = old.sort_key; END",
    ]


def _postgresql_search() -> list[str]:
    return [
        "CREATE TABLE search (rowid BIGINT PRIMARY KEY REFERENCES messages (sort_key) ON DELETE CASCADE, "
        + "".join(f"{name} TEXT NOT NULL, " for name in _SEARCHED)
        + "stems TEXT[] NOT NULL)",
        "CREATE INDEX search_by_stem ON search USING gin (stems)",
    ]


def _view(name: str, label: str, fields: tuple[str, ...], number: str) -> str:
    values = (f"CAST(value AS {number})" if field == "amount" else "value" for field in fields)
    columns = ",\n  ".join(
        f"(SELECT {value} FROM fields WHERE message = m.id AND name = '{field}') AS {field}"
        for field, value in zip(fields, values, strict=True)
    )
    return f"""CREATE VIEW {name} AS SELECT m.id, l.owner, m.date, m.sender_name, m.sender, m.subject,
  {columns}
FROM labels AS l JOIN messages AS m ON m.id = l.message WHERE l.label = '{label}'"""
