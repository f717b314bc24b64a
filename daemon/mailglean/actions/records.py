"""Editing records: the owner has the last word. Edits teach the models nothing.

Each function works inside the caller's write transaction, and the records are right when it returns.
"""

from collections.abc import Collection, Sequence

from sqlalchemy import Connection

from mailglean.actions.typed_values import refuse_ambiguous_amounts, stored_form
from mailglean.ingest.records.linking import link
from mailglean.ingest.records.resolving import LEG_VALUE
from mailglean.query.records import find_records, get_record, records_of_mail
from mailglean.store.errors import NotFound
from mailglean.store.locations import OwnedMail
from mailglean.store.record_edits import Anchor, Changes, Edit, delete_edits, edits_of, save_edit
from mailglean.store.records import LEG_VALUES, STATES, Record
from mailglean.store.schema import RECORD_VALUES
from mailglean.store.statements import batches
from mailglean_models.errors import UserError


def require_record(connection: Connection, id_: int) -> Record:
    if record := get_record(connection, id_):
        return record
    raise NotFound(f"There is no record {id_}. `mailglean records --all` lists them.")


def set_values(connection: Connection, id_: int, changes: Changes) -> Record:
    """Set values or the `state`, and clear those that map to None. Legs are named as in `leg1.departs`."""
    record = require_record(connection, id_)
    if not changes:
        raise UserError("Say what to set, as in amount=84.50.")
    checked = {name: _checked(record, name, value) for name, value in changes.items()}
    refuse_ambiguous_amounts(checked, record.values.get("currency"))
    return _edit(connection, record, "set", changes=checked)


def mark_paid(connection: Connection, id_: int) -> Record:
    _require_bill(connection, id_)
    return set_values(connection, id_, {"state": "paid"})


def mark_unpaid(connection: Connection, id_: int) -> None:
    """Open a paid bill again. If it can, it only takes back an edit, so a later receipt still counts."""
    edits = edits_to(connection, _require_bill(connection, id_))
    take_back_edits(connection, [edit for edit in edits if edit.changes == {"state": "paid"}])
    if require_record(connection, id_).state == "paid":
        set_values(connection, id_, {"state": "open"})


def _require_bill(connection: Connection, id_: int) -> Record:
    if (record := require_record(connection, id_)).kind != "bill":
        raise UserError(f"Record {id_} is no bill: its kind is {record.kind}. You can dismiss it.")
    return record


def dismiss(connection: Connection, id_: int, is_dismissed: bool = True) -> Record:
    """Take a record off the lists, or put it back."""
    changes = {"dismissed": "yes" if is_dismissed else None}
    return _edit(connection, require_record(connection, id_), "set", changes=changes)


def change(connection: Connection, id_: int, changes: Changes, is_dismissed: bool | None) -> Record:
    """Set values, dismiss the record or put it back, or do both."""
    if is_dismissed is None:
        return set_values(connection, id_, changes)
    return dismiss(connection, set_values(connection, id_, changes).id if changes else id_, is_dismissed)


def dismiss_old(connection: Connection, owners: Collection[str] = ()) -> int:
    """Dismiss all old open bills, and return how many there were."""
    old = [record for record in find_records(connection, "bill", owners) if record.is_old]
    for record in old:
        save_edit(connection, record.owner, "set", _anchors(record), changes={"dismissed": "yes"})
    _link_all(connection, [OwnedMail(mail.message, record.owner) for record in old for mail in record.mails])
    return len(old)


def merge(connection: Connection, id_: int, other_id: int) -> Record:
    """Make two records one. It has the kind of the first."""
    record, other = require_record(connection, id_), require_record(connection, other_id)
    if id_ == other_id:
        raise UserError("Name two different records.")
    if record.owner != other.owner:
        raise UserError(f"Records {id_} and {other_id} have different owners, so they cannot be merged.")
    return _edit(connection, record, "merge", other_mails=_anchors(other))


def split(connection: Connection, id_: int, mails: Collection[int | str]) -> list[Record]:
    """Move mails, named by id or Message-ID, into a record of their own. Returns the records that result."""
    record = require_record(connection, id_)
    ids = {
        str(name).strip("<>"): m.message for m in record.mails for name in (m.message_id, m.message) if name
    }
    if strangers := [name for name in mails if str(name).strip("<>") not in ids]:
        raise UserError(
            f"Mail {strangers[0]} is not in record {id_}. `mailglean record show {id_}` lists its mails."
        )
    messages = {ids[str(name).strip("<>")] for name in mails}
    leaving = [anchor for anchor in _anchors(record) if anchor[0] in messages]
    staying = [anchor for anchor in _anchors(record) if anchor[0] not in messages]
    if not (leaving and staying):
        raise UserError("Name some of the record's mails, but not all.")
    save_edit(connection, record.owner, "split", staying, leaving)
    return _relinked(connection, record.owner, staying + leaving)


def edits_to(connection: Connection, record: Record) -> list[Edit]:
    """Return the edits that bear on a record, oldest first."""
    anchors = set(_anchors(record))
    edits = edits_of(connection, record.owner, {message for message, _ in anchors})
    return [
        edit
        for edit in edits
        if not anchors.isdisjoint(edit.mails[:1] if edit.action == "set" else edit.mails + edit.other_mails)
    ] or edits


def take_back(connection: Connection, id_: int, everything: bool = False) -> list[Record]:
    """Take back a record's latest edit, or all of them. Returns the records that result."""
    record = require_record(connection, id_)
    if not (edits := edits_to(connection, record)[0 if everything else -1 :]):
        raise UserError(f"Record {id_} has no edit to take back.")
    delete_edits(connection, [edit.id for edit in edits])
    anchors = [anchor for edit in edits for anchor in edit.mails + edit.other_mails]
    return _relinked(connection, record.owner, _anchors(record) + anchors)


def take_back_edits(connection: Connection, edits: Sequence[Edit]) -> None:
    """Take back exactly these edits, whatever was done since. One that is gone already is skipped."""
    standing = [edit for edit in edits if edit in edits_of(connection, edit.owner, [edit.mails[0][0]])]
    for some in batches([edit.id for edit in standing]):
        delete_edits(connection, some)
    mails = (OwnedMail(id_, edit.owner) for edit in standing for id_, _ in edit.mails + edit.other_mails)
    _link_all(connection, list(mails))


def _link_all(connection: Connection, mails: Sequence[OwnedMail]) -> None:
    for some in batches(mails):
        link(connection, some)


def _checked(record: Record, name: str, value: str | None) -> str | None:
    leg = LEG_VALUE.fullmatch(name) if record.kind == "trip" else None
    if name == "state":
        if value not in STATES[record.kind]:
            raise UserError(f"The state of this {record.kind} can be: {', '.join(STATES[record.kind])}.")
        return value
    if not (leg[2] in LEG_VALUES if leg else name in RECORD_VALUES or (name == "legs" and not value)):
        legs = [f"leg1.{value}" for value in LEG_VALUES if record.kind == "trip"]
        raise UserError(f'A record has no "{name}". It has: {", ".join(("state", *RECORD_VALUES, *legs))}.')
    return stored_form(name, value)


def _anchors(record: Record) -> list[Anchor]:
    return [(mail.message, mail.part) for mail in record.mails]


def _edit(
    connection: Connection,
    record: Record,
    action: str,
    other_mails: Sequence[Anchor] = (),
    changes: Changes | None = None,
) -> Record:
    save_edit(connection, record.owner, action, _anchors(record), other_mails, changes)
    if not (edited := _relinked(connection, record.owner, [*_anchors(record), *other_mails])):
        raise UserError(f"Record {record.id} is gone: its mail has changed meanwhile.")
    return edited[0]


def _relinked(connection: Connection, owner: str, anchors: Sequence[Anchor]) -> list[Record]:
    link(connection, {OwnedMail(message, owner) for message, _ in anchors})
    found: dict[int, Record] = {}
    for anchor in anchors:
        if not any(anchor in _anchors(record) for record in found.values()):
            holders = records_of_mail(connection, anchor[0], owner)
            found |= {record.id: record for record in holders if anchor in _anchors(record)}
    return list(found.values())
