"""The first store format."""

import sqlalchemy as sa
from alembic import op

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
_EVENTS = (
    ("labels", "insert", "NEW"),
    ("labels", "delete", "OLD"),
    ("corrections", "insert", "NEW"),
    ("corrections", "update", "NEW"),
)
_QUEUE = """
    UPDATE imap_copies SET changes = abs(changes) + 1
    WHERE location IN (SELECT id FROM locations WHERE message = {row}.message AND owner = {row}.owner);
"""


def upgrade() -> None:
    _create_tables()
    _create_label_triggers()
    is_sqlite = op.get_bind().dialect.name == "sqlite"
    for statement in _sqlite_search() if is_sqlite else _postgresql_search():
        op.execute(statement)
    for name, (label, fields) in _VIEWS.items():
        op.execute(_view(name, label, fields, "REAL" if is_sqlite else "NUMERIC"))


def _create_tables() -> None:
    op.create_table(
        "accounts",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("mode", sa.Text()),
        sa.Column("mode_reason", sa.Text()),
        sa.Column("filing", sa.JSON()),
        sa.Column("backfill_done", sa.Integer()),
        sa.Column("backfill_total", sa.Integer()),
        sa.Column("last_sync_at", sa.DateTime()),
        sa.Column("last_error", sa.Text()),
        sa.Column("download_day", sa.Text()),
        sa.Column("downloaded_bytes", sa.BigInteger()),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "forgotten",
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("owner", sa.Text(), nullable=False),
        sa.Column("is_scrubbed", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("fingerprint", "owner"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "habits",
        sa.Column("owner", sa.Text(), nullable=False),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("present", sa.Boolean(), nullable=False),
        sa.Column("weights", sa.LargeBinary()),
        sa.Column("trained_at", sa.DateTime()),
        sa.Column("revised_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("owner", "label", "present"),
    )
    op.create_table(
        "imap_folders",
        sa.Column("owner", sa.Text(), nullable=False),
        sa.Column("folder", sa.Text(), nullable=False),
        sa.Column("uidvalidity", sa.BigInteger(), nullable=False),
        sa.Column("first_new_uid", sa.BigInteger(), nullable=False),
        sa.Column("oldest_uid", sa.BigInteger(), nullable=False),
        sa.Column("next_uid", sa.BigInteger(), nullable=False),
        sa.Column("unfetched", sa.JSON(), nullable=False),
        sa.Column("modseq", sa.BigInteger(), nullable=False),
        sa.Column("backfill_done", sa.Integer(), nullable=False),
        sa.Column("backfill_total", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("owner", "folder"),
    )
    op.create_table(
        "messages",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("message_id", sa.Text()),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("sender_name", sa.Text(), nullable=False),
        sa.Column("sender", sa.Text(), nullable=False),
        sa.Column("recipients", sa.Text(), nullable=False),
        sa.Column("date", sa.DateTime()),
        sa.Column("language", sa.Text()),
        sa.Column("category", sa.Text()),
        sa.Column("notice", sa.Text()),
        sa.Column("error", sa.Text()),
        sa.Column("stored_at", sa.DateTime(), nullable=False),
        sa.Column("unix_time", sa.BigInteger(), nullable=False),
        sa.Column(
            "sort_key", sa.BigInteger(), sa.Computed("unix_time * 33554432 + (id & 33554431)", persisted=True)
        ),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("fingerprint"),
        sqlite_autoincrement=True,
    )
    op.create_index("messages_by_message_id", "messages", ["message_id"], postgresql_using="hash")
    op.create_index("messages_in_order", "messages", ["sort_key"], unique=True)
    op.create_table(
        "analyses",
        sa.Column("message", sa.Integer(), nullable=False),
        sa.Column("labels", sa.JSON(), nullable=False),
        sa.Column("scores", sa.JSON(), nullable=False),
        sa.Column("versions", sa.JSON(), nullable=False),
        sa.Column("template", sa.Text(), nullable=False),
        sa.Column("embedding", sa.LargeBinary(), nullable=False),
        sa.Column("key_words", sa.JSON(), nullable=False),
        sa.Column("food_sentence", sa.Text(), nullable=False),
        sa.Column("own_text", sa.Text(), nullable=False),
        sa.Column("forwarded_text", sa.Text(), nullable=False),
        sa.Column("certainty", sa.Float()),
        sa.ForeignKeyConstraint(["message"], ["messages.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("message"),
    )
    op.create_index("analyses_by_certainty", "analyses", ["certainty", "message"])
    op.create_table(
        "corrections",
        sa.Column("message", sa.Integer(), nullable=False),
        sa.Column("owner", sa.Text(), nullable=False),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("present", sa.Boolean(), nullable=False),
        sa.Column("via", sa.Text(), nullable=False),
        sa.Column("made_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["message"], ["messages.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("message", "owner", "label"),
    )
    op.create_table(
        "erased_texts",
        sa.Column("message", sa.Integer(), nullable=False),
        sa.Column("erased_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["message"], ["messages.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("message"),
    )
    op.create_table(
        "fields",
        sa.Column("message", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["message"], ["messages.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("message", "name"),
        sqlite_with_rowid=False,
    )
    op.create_index("fields_by_value", "fields", ["name", "value"])
    op.create_table(
        "journal",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("run", sa.Text()),
        sa.Column("made_at", sa.DateTime(), nullable=False),
        sa.Column("message", sa.Integer(), nullable=False),
        sa.Column("owner", sa.Text(), nullable=False),
        sa.Column("folder", sa.Text(), nullable=False),
        sa.Column("uidvalidity", sa.BigInteger(), nullable=False),
        sa.Column("uid", sa.BigInteger(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("target", sa.Text(), nullable=False),
        sa.Column("target_uid", sa.BigInteger()),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("undone_at", sa.DateTime()),
        sa.ForeignKeyConstraint(["message"], ["messages.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_journal_message", "journal", ["message"])
    op.create_index("ix_journal_run", "journal", ["run"])
    op.create_index("journal_by_state", "journal", ["state", "owner"])
    op.create_table(
        "labels",
        sa.Column("message", sa.Integer(), nullable=False),
        sa.Column("owner", sa.Text(), nullable=False),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("score", sa.Float()),
        sa.Column("origin", sa.Text(), nullable=False),
        sa.Column("model_version", sa.Text()),
        sa.ForeignKeyConstraint(["message"], ["messages.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("message", "owner", "label"),
        sqlite_with_rowid=False,
    )
    op.create_index("labels_by_name", "labels", ["label", "message"])
    op.create_table(
        "locations",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("message", sa.Integer(), nullable=False),
        sa.Column("owner", sa.Text(), nullable=False),
        sa.Column("via", sa.Text(), nullable=False),
        sa.Column("folder", sa.Text(), nullable=False),
        sa.Column("uidvalidity", sa.BigInteger(), nullable=False),
        sa.Column("uid", sa.BigInteger(), nullable=False),
        sa.Column("seen_at", sa.DateTime(), nullable=False),
        sa.Column("gone_at", sa.DateTime()),
        sa.ForeignKeyConstraint(["message"], ["messages.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(
        "locations_by_place",
        "locations",
        ["owner", "via", "folder", "uidvalidity", "uid", "message"],
        unique=True,
    )
    op.create_index("locations_of_message", "locations", ["message", "owner"])
    op.create_table(
        "mailbox_requests",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("message", sa.Integer(), nullable=False),
        sa.Column("owner", sa.Text(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("folder", sa.Text(), nullable=False),
        sa.Column("made_at", sa.DateTime(), nullable=False),
        sa.Column("done_at", sa.DateTime()),
        sa.ForeignKeyConstraint(["message"], ["messages.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(
        "mailbox_requests_once", "mailbox_requests", ["message", "owner", "action", "folder"], unique=True
    )
    op.create_table(
        "rule_matches",
        sa.Column("message", sa.Integer(), nullable=False),
        sa.Column("owner", sa.Text(), nullable=False),
        sa.Column("rule", sa.Text(), nullable=False),
        sa.Column("matched_at", sa.DateTime(), nullable=False),
        sa.Column("command", sa.Text()),
        sa.ForeignKeyConstraint(["message"], ["messages.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("message", "owner", "rule"),
    )
    op.create_index("ix_rule_matches_command", "rule_matches", ["command"])
    op.create_table(
        "subjects",
        sa.Column("message", sa.Integer(), nullable=False),
        sa.Column("suggestion", sa.Text()),
        sa.Column("model_version", sa.Text()),
        sa.ForeignKeyConstraint(["message"], ["messages.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("message"),
    )
    op.create_index("ix_subjects_model_version", "subjects", ["model_version"])
    op.create_table(
        "zones",
        sa.Column("message", sa.Integer(), nullable=False),
        sa.Column("first_line", sa.Integer(), nullable=False),
        sa.Column("zone", sa.Text()),
        sa.Column("part", sa.Text()),
        sa.Column("text", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["message"], ["messages.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("message", "first_line"),
    )
    op.create_table(
        "imap_copies",
        sa.Column("location", sa.Integer(), nullable=False),
        sa.Column("owner", sa.Text(), nullable=False),
        sa.Column("tags", sa.Text()),
        sa.Column("labels", sa.Text(), nullable=False),
        sa.Column("changes", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["location"], ["locations.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("location"),
    )
    op.create_index("imap_copies_to_write", "imap_copies", ["owner", "changes", "location"])


def _create_label_triggers() -> None:
    """They queue a mail for writing back whenever its labels change, whichever program changed them."""
    connection = op.get_bind()
    for table, event, row in _EVENTS:
        name, queue = f"queue_{table}_{event}", _QUEUE.format(row=row)
        trigger = f"CREATE TRIGGER {name} AFTER {event} ON {table} FOR EACH ROW"
        if connection.dialect.name == "sqlite":
            connection.exec_driver_sql(f"{trigger} BEGIN {queue} END")
        else:
            connection.exec_driver_sql(
                f"CREATE OR REPLACE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql"
                f" AS $$ BEGIN {queue} RETURN NULL; END $$"
            )
            connection.exec_driver_sql(f"{trigger} EXECUTE FUNCTION {name}()")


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
