"""The few statements that SQLite and PostgreSQL spell differently."""

from collections.abc import Iterator, Mapping, Sequence
from importlib import import_module
from typing import Any, TypeVar

from sqlalchemy import Connection, Table

BATCH = 500  # keys in one statement, or UIDs in one IMAP command: servers limit the length of both
T = TypeVar("T")


def batches(keys: Sequence[T], size: int = BATCH) -> Iterator[Sequence[T]]:
    return (keys[start : start + size] for start in range(0, len(keys), size))


def dialect_insert(connection: Connection, table: Table) -> Any:
    """An INSERT that has the `on_conflict_` methods."""
    return import_module(f"sqlalchemy.dialects.{connection.dialect.name}").insert(table)


def insert_new(connection: Connection, table: Table, rows: Sequence[Mapping[str, Any]]) -> None:
    """Insert the rows whose keys are not there yet."""
    if rows:
        connection.execute(dialect_insert(connection, table).on_conflict_do_nothing(), rows)


def upsert(connection: Connection, table: Table, rows: Sequence[Mapping[str, Any]]) -> None:
    """Insert rows, overwriting the given columns of those whose primary key is there already."""
    if rows:
        insert = dialect_insert(connection, table)
        keys = [column.name for column in table.primary_key]
        changes = {name: insert.excluded[name] for name in rows[0] if name not in keys}
        connection.execute(insert.on_conflict_do_update(index_elements=keys, set_=changes), rows)
