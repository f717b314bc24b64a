"""An owner's records, as a pure function of their mentions and their edits."""

import re
from collections import defaultdict
from collections.abc import Container, Sequence
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import NamedTuple

from mailglean.ingest.records.grouping import Grouping
from mailglean.ingest.records.groups import Group
from mailglean.ingest.records.parties import merchant_key
from mailglean.ingest.records.states import outcome_of
from mailglean.ingest.records.values import AMOUNTS
from mailglean.store.record_edits import Anchor, Changes, Edit
from mailglean.store.records import FOREVER, STATES, Record
from mailglean.store.schema import RECORD_VALUES
from mailglean_models.annotators.money import format_amount

LEG_VALUE = re.compile(r"leg([1-9][0-9]?)\.(\w+)")  # as an edit names it: leg1.departs
_ASKED_AGAIN = "You marked it as paid, but its payment has been asked for again since."
_ASKED_SINCE_DISMISSED = "You dismissed it, but its payment has been asked for again since."
_OTHER_AMOUNT = "You set its amount, but by later mail {} is owed."
_OLD_DAYS = 61
_RECENT_DAYS = 30  # for which a record with no date ahead is listed
_UNDATED_BOOKING_DAYS = 90


class Resolved(NamedTuple):
    record: Record  # with no id yet
    mails: list[Anchor]
    whole: Anchor | None  # a mail of the record that it is part of


def resolve(owner: str, grouping: Grouping, edits: Sequence[Edit], mails: Container[int]) -> list[Resolved]:
    """Return the records of these mails, which must be whole clusters."""
    changes: dict[Group | None, Changes] = defaultdict(dict)
    edited_at: dict[Group | None, dict[str, datetime]] = defaultdict(dict)  # when each value was last set
    for edit in edits:
        changes[edited := grouping.group_of(edit.mails)] |= edit.changes
        edited_at[edited] |= dict.fromkeys(edit.changes, edit.made_at)
    resolved = []
    for group, whole in grouping.wholes.items():
        if group.first.message not in mails:
            continue
        record = _record(owner, group, whole)
        if group in changes:
            stated = record.values.get("amount")
            _edit(record, changes[group])
            if record.kind == "bill":
                _warn_of_later_mail(record, group, edited_at[group], stated)
        _finish(record, group)
        resolved.append(
            Resolved(record, [one.anchor for one in group.mentions], whole.first.anchor if whole else None)
        )
    return resolved


def _record(owner: str, group: Group, whole: Group | None) -> Record:
    outcome, head = outcome_of(group), group.head
    if group.kind == "parcel" and whole and whole.head.merchant:
        outcome.values["merchant"] = whole.head.merchant
    is_unsure = all(mention.is_doubtful for mention in group.mentions if mention.kind)
    return Record(
        id=0,
        owner=owner,
        kind=group.kind or "",
        state=outcome.state,
        values=outcome.values,
        first_at=datetime.fromtimestamp(group.first.at, UTC),
        last_at=datetime.fromtimestamp(group.mentions[-1].at, UTC),
        legs=[dict(leg) for leg in outcome.legs],
        warnings=outcome.warnings,
        is_doubtful=is_unsure or outcome.is_doubtful,
        sender_domain="" if head.is_from_owner else head.domain,
    )


def _warn_of_later_mail(
    bill: Record, group: Group, edited_at: dict[str, datetime], stated: str | None
) -> None:
    """An edit outranks the mail, but must not hide what the biller has asked for since."""
    if bill.state == "paid" and "state" in edited_at:
        bill.warnings = [_ASKED_AGAIN] if _is_asked_after(group, edited_at["state"]) else []
    if bill.state not in ("open", "autopay"):
        return
    if bill.is_dismissed and _is_asked_after(group, edited_at["dismissed"]):
        bill.is_dismissed = False
        bill.warnings.append(_ASKED_SINCE_DISMISSED)
    if stated and "amount" in edited_at:
        earlier = outcome_of(group.before(int(edited_at["amount"].timestamp()))).values.get("amount")
        known = {Decimal(amount) for amount in (earlier, bill.values.get("amount")) if amount}
        if Decimal(stated) not in known:
            bill.warnings.append(_OTHER_AMOUNT.format(stated))


def _is_asked_after(bill: Group, moment: datetime) -> bool:
    last = bill.mentions[-1]
    return last.at > moment.timestamp() and last.says("reminded", "payment_failed")


def _edit(record: Record, changes: Changes) -> None:
    record.is_doubtful = False
    for name, value in changes.items():
        values = record.values
        if name == "dismissed":
            record.is_dismissed = value is not None
        elif name == "state":
            record.state = value if value and value in STATES[record.kind] else record.state
        elif name == "legs":
            record.legs = []
        elif name in RECORD_VALUES or (record.kind == "trip" and LEG_VALUE.fullmatch(name)):
            if leg := LEG_VALUE.fullmatch(name):
                record.legs += [{} for _ in range(int(leg[1]) - len(record.legs))]
                values, name = record.legs[int(leg[1]) - 1], leg[2]
            if value is None:
                values.pop(name, None)
            else:
                values[name] = value
    record.legs = list(filter(None, record.legs))
    if record.state == "paid" and "paid" in record.values and "amount" not in changes:
        whole = Decimal(record.values.pop("paid")) + Decimal(record.values.get("amount", 0))
        record.values |= {"amount": str(whole)} if "amount" in record.values else {}


def _finish(record: Record, group: Group) -> None:
    """Set what follows from the record's state and values."""
    values = record.values
    for name in values.keys() & AMOUNTS:
        values[name] = format_amount(Decimal(values[name]), values.get("currency"))
    record.merchant_key = merchant_key(values.get("merchant", ""))
    days = [mention.day.isoformat() for mention in group.mentions if not (mention.is_undated and record.when)]
    last_day = max((*days, (record.when or "")[:10]))
    if (record.kind, record.state) == ("bill", "open"):
        first_seen = datetime.fromtimestamp(min(mention.seen_at for mention in group.mentions), UTC)
        record.is_old = _later(last_day, _OLD_DAYS) < first_seen.date().isoformat()
    record.current_until = "" if record.is_dismissed else _current_until(record, last_day)


def _current_until(record: Record, last_day: str) -> str:
    if record.state == "open":
        return FOREVER
    if record.state == "autopay" and record.when:
        return record.when
    if record.state == "booked":
        times = [leg[name] for leg in record.legs for name in ("departs", "arrives") if name in leg]
        end = max((record.when or "", record.values.get("check_out", ""), *times))[:10]
        return end or _later(last_day, _UNDATED_BOOKING_DAYS)
    is_over = record.state in ("paid", "cancelled", "refunded", "delivered") and not record.warnings
    return "" if is_over else _later(last_day, _RECENT_DAYS)


def _later(day: str, days: int) -> str:
    span = timedelta(days)
    return (min(date.fromisoformat(day), date.max - span) + span).isoformat()
