"""Editable values: what `values.html` shows on a mail's page, and what its forms send."""

import zlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import Connection
from starlette.datastructures import QueryParams

from mailglean.actions.records import edits_to
from mailglean.present.values import Value, mail_values, record_values
from mailglean.query import Found
from mailglean.store.record_edits import Changes
from mailglean.store.records import Record
from mailglean_models.errors import UserError

_CLOCK = ":clock"  # ends the name of the input for a time's hour and minute
_MOST_RECORDS = 5  # on one mail's page; the others are only linked to


class MailValues(NamedTuple):
    mail: Found
    records: list[tuple[Record, list[Value]]]
    others: list[Value]  # its fields that no record has a place for

    @property
    def key(self) -> str:
        """A name that changes with the mail's fields."""
        return f"mail-{zlib.crc32(ascii(sorted(self.mail.result.fields.items())).encode())}"


def values_of_mail(connection: Connection, mail: Found, records: Sequence[Record]) -> MailValues:
    shown = [
        record_values(connection, one, edits_to(connection, one), mail.id) for one in records[:_MOST_RECORDS]
    ]
    covered = {one.name.rpartition(".")[2] for values in shown for value in values for one in value.inputs}
    shown += [[] for _ in records[_MOST_RECORDS:]]
    return MailValues(mail, list(zip(records, shown, strict=True)), mail_values(connection, mail, covered))


def changes_in(form: QueryParams, current: Mapping[str, str]) -> Changes:
    """Return the form's values that differ from the current ones. The others still follow the mail."""
    changes: Changes = {}
    for name, typed in form.items():
        if not name.endswith(_CLOCK):
            before, value = current.get(name, ""), typed.strip()
            if clock := form.get(name + _CLOCK):
                value = _time(value, clock, before)
            if value != before:
                changes[name] = value or None
    return changes


def form_values(record: Record) -> dict[str, str]:
    """Return all of a record's values, under the names that its forms give them."""
    legs = {f"leg{at}.{name}": leg[name] for at, leg in enumerate(record.legs, 1) for name in leg}
    return record.values | legs | {"state": record.state}


def _time(day: str, clock: str, before: str) -> str:
    """Join a day and a clock. The offset from UTC is kept only on the same day, for which it is known."""
    if not day:
        raise UserError("A time needs its day. To clear the value, clear both.")
    time = f"{day}T{clock}"
    if before.startswith(time):
        return before
    return time + (before[len("2027-03-14T19:30") :] if before.startswith(day) else "")
