"""Editing the fields of a mail for one owner.

Such an edit is stored as a record's is. So the latest one holds, whether the mail enters or leaves a record.
Each function works inside the caller's write transaction, and the mail's records are right when it returns.
"""

from collections.abc import Collection

from sqlalchemy import Connection

from mailglean.actions.typed_values import refuse_ambiguous_amounts, stored_form
from mailglean.ingest.records.linking import link
from mailglean.query import find_one
from mailglean.store.errors import NotFound
from mailglean.store.field_edits import field_edits_of, field_named, name_in_edits
from mailglean.store.loading import load_results
from mailglean.store.locations import OwnedMail
from mailglean.store.record_edits import Changes, Edit, edits_of, save_edit, shorten_edit
from mailglean_models.errors import UserError
from mailglean_models.result import FIELDS


def set_fields(connection: Connection, mail: OwnedMail, changes: Changes) -> Edit:
    """Set fields, and clear those that map to None."""
    if not (found := find_one(connection, *mail, with_lines=False)):
        raise NotFound("That mail is no longer in the store.")
    [analysed] = load_results(connection, [mail.message], with_lines=False).values()
    known = [name for name in {**FIELDS, **analysed.fields, **found.result.fields} if field_named(name)]
    if unknown := [name for name in changes if name not in known]:
        raise UserError(f'This mail has no field "{unknown[0]}" to edit. It can have: {", ".join(known)}.')
    checked = {name_in_edits(name): stored_form(name, value) for name, value in changes.items()}
    refuse_ambiguous_amounts(checked, found.result.fields.get("currency"))
    save_edit(connection, mail.owner, "set", [(mail.message, "")], changes=checked)
    link(connection, [mail])
    return edits_of(connection, mail.owner, [mail.message])[-1]


def take_back_fields(connection: Connection, mail: OwnedMail, names: Collection[str]) -> Changes:
    """Let these fields follow the mail again. Returns the values that the owner had given them."""
    taken = {name: value for name, value in field_edits_of(connection, [mail])[mail].items() if name in names}
    edits = edits_of(connection, mail.owner, [mail.message])
    edits = [edit for edit in edits if (mail.message, "") in edit.mails]
    for edit in edits:
        shorten_edit(connection, edit, set(map(name_in_edits, taken)))
    link(connection, {OwnedMail(message, mail.owner) for edit in edits for message, _ in edit.mails})
    return taken
