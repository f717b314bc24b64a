"""The fields of a mail that its owner has edited, kept ready for searches and views.

They are derived from `record_edits`. An edit of a record shows on the mail that the record began with.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from sqlalchemy import Connection, select

from mailglean.store.locations import OwnedMail
from mailglean.store.record_edits import Changes
from mailglean.store.schema import RECORD_VALUES, field_edits, record_edits
from mailglean.store.statements import among, batches, delete_owned, insert_new, rows_for
from mailglean_models.result import FIELDS

_DEPARTS = "leg1.departs"
_OF_MAILS = select(field_edits).where(among(field_edits.c.message))
_SOURCES = (
    select(*record_edits.c["message", "owner", "position", "changes"])
    .where(among(record_edits.c.message), record_edits.c.part == "")
    .order_by(record_edits.c.edit)
)


def name_in_edits(field: str) -> str:
    return _DEPARTS if field == "departs" else field


def field_named(name: str) -> str | None:
    """Return the field that an edit of this name is about, or None if only a record has such a value."""
    if name == _DEPARTS:
        return "departs"
    is_of_record = name in (*RECORD_VALUES, "state", "dismissed", "legs") or "." in name
    return name if name in FIELDS or not is_of_record else None  # plugins add fields of their own


def field_edits_of(connection: Connection, mails: Iterable[OwnedMail]) -> dict[OwnedMail, Changes]:
    """Return the edits of a batch of mails. Looking up a mail that has none gives an empty dictionary."""
    found: dict[OwnedMail, Changes] = defaultdict(dict)
    for row in rows_for(connection, _OF_MAILS, {mail.message for mail in mails}):
        found[OwnedMail(row.message, row.owner)][row.name] = row.value
    return found


def with_edits(fields: Mapping[str, str], edits: Changes) -> dict[str, str]:
    return {name: value for name, value in {**fields, **edits}.items() if value is not None}


def renew_field_edits(connection: Connection, owner: str, ids: Collection[int]) -> None:
    for some in batches(sorted(ids)):
        latest: dict[tuple[int, str], str | None] = {}
        for row in rows_for(connection, _SOURCES, some):
            for name, value in row.changes.items() if row.owner == owner else ():
                # A later mail of the record shows only a change to what was edited on it before.
                if (field := field_named(name)) and (row.position == 0 or (row.message, field) in latest):
                    latest[row.message, field] = value
        delete_owned(connection, field_edits, owner, some)
        rows = [
            {"message": message, "owner": owner, "name": field, "value": value}
            for (message, field), value in latest.items()
        ]
        insert_new(connection, field_edits, rows)
