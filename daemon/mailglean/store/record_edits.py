"""An owner's edits to records. Each is stored with the record's mails, so it outlasts the record itself."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from sqlalchemy import Connection, delete, func, select, update

from mailglean.store.confinement import ACROSS_OWNERS
from mailglean.store.schema import now, record_edits
from mailglean.store.statements import among, batches, insert_new, rows_for

Anchor = tuple[int, str]  # a mail's id and part
Changes = dict[str, str | None]  # None clears a value

_OF_MAILS = select(record_edits.c.edit, record_edits.c.owner).where(among(record_edits.c.message))
_ROWS = select(record_edits).where(among(record_edits.c.edit)).order_by(*record_edits.primary_key)


@dataclass(slots=True)
class Edit:
    id: int
    owner: str
    action: str  # "set", "merge" or "split"
    changes: Changes
    made_at: datetime
    mails: list[Anchor] = field(default_factory=list)
    other_mails: list[Anchor] = field(default_factory=list)  # of the second record in a merge or a split


def save_edit(
    connection: Connection,
    owner: str,
    action: str,
    mails: Sequence[Anchor],
    other_mails: Sequence[Anchor] = (),
    changes: Changes | None = None,
) -> int:
    """Store an edit and return its id."""
    id_ = (connection.scalar(select(func.max(record_edits.c.edit)), execution_options=ACROSS_OWNERS) or 0) + 1
    edit = {"edit": id_, "owner": owner, "action": action, "changes": changes or {}, "made_at": now()}
    rows = [
        edit | {"position": position, "message": message, "part": part, "is_other": position >= len(mails)}
        for position, (message, part) in enumerate((*mails, *other_mails))
    ]
    insert_new(connection, record_edits, rows)
    return id_


def delete_edits(connection: Connection, ids: Collection[int]) -> None:
    connection.execute(delete(record_edits).where(record_edits.c.edit.in_(ids)))


def shorten_edit(connection: Connection, edit: Edit, names: Collection[str]) -> None:
    """Take the named values out of an edit. An edit that has no others goes."""
    kept = {name: value for name, value in edit.changes.items() if name not in names}
    if kept and kept != edit.changes:
        connection.execute(update(record_edits).filter_by(edit=edit.id).values(changes=kept))
    elif kept != edit.changes:
        delete_edits(connection, [edit.id])


def edits_of(connection: Connection, owner: str, messages: Iterable[int]) -> list[Edit]:
    """Return the owner's edits that involve any of these mails, oldest first."""
    rows = (row for some in batches(sorted(messages)) for row in rows_for(connection, _OF_MAILS, some))
    edits: dict[int, Edit] = {}
    for ids in batches(sorted({row.edit for row in rows if row.owner == owner})):
        for row in rows_for(connection, _ROWS, ids):
            edit = edits.setdefault(row.edit, Edit(row.edit, owner, row.action, row.changes, row.made_at))
            (edit.other_mails if row.is_other else edit.mails).append((row.message, row.part))
    return list(edits.values())
