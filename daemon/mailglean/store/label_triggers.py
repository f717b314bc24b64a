"""Triggers that queue a mail for writing back whenever its labels change, whichever program changed them."""

from sqlalchemy import Connection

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


def create_label_triggers(connection: Connection) -> None:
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
