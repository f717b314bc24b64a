"""The record of every write to a mailbox, and which of them are to be undone."""

from collections import Counter
from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, delete, func, insert, select, update

from mailglean.store.copies import Copy
from mailglean.store.schema import journal, now

Action = Literal["tag", "untag", "flag", "unflag", "copy", "move"]
State = Literal["unsure", "done", "undoing", "undone", "left"]
Entry = Row[Any]


class Write(NamedTuple):
    action: Action
    target: str = ""  # the label, or the folder

    def __str__(self) -> str:
        words = {"tag": "add glean-", "untag": "remove glean-", "copy": "copy to ", "move": "move to "}
        return words.get(self.action, self.action) + self.target


def record(
    connection: Connection, run: str | None, writes: Iterable[tuple[Write, Copy]], state: State, **values: Any
) -> list[Entry]:
    shared = values | {"run": run, "state": state, "made_at": now()}
    rows = [
        shared
        | write._asdict()
        | {name: getattr(copy, name) for name in ("message", "owner", "folder", "uidvalidity", "uid")}
        for write, copy in writes
    ]
    return list(connection.execute(insert(journal).returning(journal), rows)) if rows else []


def set_state(connection: Connection, entries: Collection[Entry], state: State, **values: Any) -> None:
    connection.execute(update(journal).where(_among(entries)).values(state=state, **values))


def strike(connection: Connection, entries: Collection[Entry]) -> None:
    """Remove the record of writes that turned out not to have happened."""
    if entries:
        connection.execute(delete(journal).where(_among(entries)))


def entries_in(connection: Connection, owner: str, state: State, limit: int | None = None) -> list[Entry]:
    """An account's entries in a state, the latest first."""
    query = select(journal).filter_by(state=state, owner=owner).order_by(journal.c.id.desc())
    return list(connection.execute(query.limit(limit)))


def undone_for(connection: Connection, owner: str, messages: Collection[int]) -> list[Entry]:
    query = select(journal).where(journal.c.message.in_(messages), journal.c.undone_at.is_not(None))
    return [entry for entry in connection.execute(query) if entry.owner == owner]


def runs(connection: Connection, owners: Collection[str]) -> list[Row[Any]]:
    """Each run that wrote anything, the latest first, with how many of its writes still stand."""
    query = select(
        journal.c.run,
        func.min(journal.c.made_at).label("first"),
        func.max(journal.c.made_at).label("last"),
        func.count().label("writes"),
        func.count().filter(journal.c.state.in_(("done", "undoing"))).label("standing"),
    ).where(journal.c.run.is_not(None), journal.c.owner.in_(owners))
    return list(connection.execute(query.group_by(journal.c.run).order_by(func.max(journal.c.id).desc())))


class Span(NamedTuple):
    """The writes that an undo is about."""

    owners: Collection[str]
    run: str | None = None
    since: datetime | None = None
    until: datetime | None = None

    def standing(self, connection: Connection) -> Iterable[Entry]:
        query = select(journal).where(*self._conditions(), journal.c.state.in_(("done", "undoing")))
        return connection.execute(query.order_by(journal.c.id.desc()))

    def ask_to_undo(self, connection: Connection) -> None:
        statement = update(journal).where(*self._conditions(), journal.c.state == "done")
        connection.execute(statement.values(state="undoing", undone_at=now()))

    def counts(self, connection: Connection) -> Counter[str]:
        """How many entries are in each state."""
        query = select(journal.c.state, func.count()).where(*self._conditions()).group_by(journal.c.state)
        return Counter({row[0]: row[1] for row in connection.execute(query)})

    def _conditions(self) -> list[ColumnElement[bool]]:
        conditions: list[ColumnElement[bool]] = [journal.c.owner.in_(self.owners)]
        conditions.append(journal.c.run == self.run if self.run else journal.c.run.is_not(None))
        if self.since:
            conditions.append(journal.c.made_at >= self.since)
        if self.until:
            conditions.append(journal.c.made_at < self.until)
        return conditions


def _among(entries: Collection[Entry]) -> ColumnElement[bool]:
    return journal.c.id.in_([entry.id for entry in entries])
