"""Statements over many keys or rows at once, for SQLite and PostgreSQL alike."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from importlib import import_module
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, Connection, Executable, Table, bindparam, delete

BATCH = 500  # keys in one statement, or UIDs in one IMAP command: servers limit the length of both
T = TypeVar("T")


def batches(keys: Sequence[T], size: int = BATCH) -> Iterator[Sequence[T]]:
    return (keys[start : start + size] for start in range(0, len(keys), size))


def among(column: ColumnElement[Any], name: str = "keys") -> ColumnElement[bool]:
    """IN, with the list given on execution.

    Building a statement costs more than running it, so those that every mail needs are built only once.
    """
    return column.in_(bindparam(name, expanding=True))


def rows_for(connection: Connection, query: Executable, keys: Iterable[object]) -> Sequence[Any]:
    """Run a query that has one `among`."""
    listed = list(keys)
    return connection.execute(query, {"keys": listed}).all() if listed else ()


def insert_new(
    connection: Connection, table: Table, rows: Sequence[Mapping[str, Any]], returning: tuple[str, ...] = ()
) -> Sequence[Any]:
    """Insert the rows whose keys are not there yet, and return the named columns of those."""
    if not rows:
        return ()
    result = connection.execute(_insert_new(connection.dialect.name, table, returning), rows)
    return result.all() if returning else ()


def upsert(connection: Connection, table: Table, rows: Sequence[Mapping[str, Any]]) -> None:
    """Insert rows, overwriting the given columns of those whose primary key is there already."""
    if rows:
        insert = _insert(connection.dialect.name, table)
        keys = [column.name for column in table.primary_key]
        changes = {name: insert.excluded[name] for name in rows[0] if name not in keys}
        connection.execute(insert.on_conflict_do_update(index_elements=keys, set_=changes), rows)


def delete_owned(connection: Connection, table: Table, owner: str, messages: Iterable[int]) -> None:
    """Delete an owner's rows of these messages."""
    for some in batches(sorted(messages)):
        connection.execute(_delete_owned(table), {"whose": owner, "keys": some})


@cache
def _delete_owned(table: Table) -> Executable:
    return delete(table).where(table.c.owner == bindparam("whose"), among(table.c.message))


@cache
def _insert_new(dialect: str, table: Table, returning: tuple[str, ...]) -> Any:
    insert = _insert(dialect, table).on_conflict_do_nothing()
    return insert.returning(*table.c[returning]) if returning else insert


def _insert(dialect: str, table: Table) -> Any:
    """An INSERT that has the `on_conflict_` methods."""
    return import_module(f"sqlalchemy.dialects.{dialect}").insert(table)
