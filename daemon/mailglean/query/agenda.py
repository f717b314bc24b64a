"""Gathers what needs an owner today: bills, what is coming, free food and open requests."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date

from sqlalchemy import Connection

from mailglean.query.parser import parse
from mailglean.query.records import count_old_bills, find_records
from mailglean.query.running import Found, count, find
from mailglean.query.tree import And, Expression, Term
from mailglean.store.loading import load_results
from mailglean.store.record_linking import records_with
from mailglean.store.records import Record

MOST_MAILS = 200  # in each list of mails
NEEDS_REPLY, WAITING = "is:needs-reply", "is:waiting"
FOOD = "label:food -is:suspect after:90d (starts:>=today OR (after:3d -has:starts))"
_OFFER_FIELDS = "starts", "location"
# Suspect mail makes no record. It stops counting here once its owner trusts it or corrects its category.
SUSPECT_BILLS = "is:suspect (label:bill OR (category:bill -is:corrected))"
RECENT_SUSPECT_BILLS = f"{SUSPECT_BILLS} (due:>=-61d OR after:61d)"  # as long as a bill takes to be old


@dataclass(frozen=True)
class Agenda:
    """Records come soonest first, and the undated last. Nothing here is cancelled, delivered or dismissed."""

    bills: list[Record]  # open ones, the overdue first; then automatic ones, and any other with a warning
    old_bills: int  # open, but two months past their date when they were first seen
    suspect_bills: int  # counted up to one more than MOST_MAILS
    trips: list[Record]
    stays: list[Record]
    parcels: list[Record]
    events: list[Record]
    food: list[Found]  # soonest first
    needs_reply: list[Found]  # newest first
    waiting: list[Found]


def agenda(connection: Connection, owner: str | None = None, today: date | None = None) -> Agenda:
    """Return one owner's agenda, or everyone's. `today` applies to the records."""
    owners = [owner] if owner else []
    current = find_records(connection, owners=owners, today=today, with_old=False)

    def coming(kind: str) -> list[Record]:
        return [one for one in current if one.kind == kind and is_coming(one)]

    def mails(query: str) -> list[Found]:
        return list(find(connection, owned(query, owner), MOST_MAILS, with_lines=False))

    offers = _as_recorded(connection, mails(FOOD), {event.id for event in coming("event")})
    return Agenda(
        bills=coming("bill"),
        old_bills=count_old_bills(connection, owners),
        suspect_bills=count(connection, owned(RECENT_SUSPECT_BILLS, owner), MOST_MAILS + 1),
        trips=coming("trip"),
        stays=coming("stay"),
        parcels=coming("parcel"),
        events=coming("event"),
        food=_offers(connection, list(offers)),
        needs_reply=mails(NEEDS_REPLY),
        waiting=mails(WAITING),
    )


def owned(query: str, owner: str | None) -> Expression:
    return And((parse(query), Term("account", owner))) if owner else parse(query)


def is_coming(current: Record) -> bool:
    """Whether a current record is still to be paid or to happen. A bill with a warning may well be."""
    if current.kind == "bill":
        return current.state in ("open", "autopay") or bool(current.warnings)
    return current.state not in ("cancelled", "refunded", "delivered")


def _as_recorded(connection: Connection, offers: Sequence[Found], coming: Container[int]) -> Iterator[Found]:
    """Let an offer follow its event, which a later mail or the owner may have moved or called off."""
    events: dict[tuple[int, str], Record] = {}
    for owner in {mail.owner for mail in offers}:
        links, records = records_with(connection, owner, (mail.id for mail in offers))
        for event in (record for record in records.values() if record.kind == "event"):
            events |= {(message, owner): event for message, _ in links[event.id]}
    for mail in offers:
        if not (its_event := events.get(mail.owned)):
            yield mail
        elif its_event.id in coming:
            kept = {name: value for name, value in mail.result.fields.items() if name not in _OFFER_FIELDS}
            kept |= {name: value for name, value in its_event.values.items() if name in _OFFER_FIELDS}
            yield replace(mail, result=replace(mail.result, fields=kept))


def _offers(connection: Connection, newest_first: Sequence[Found]) -> list[Found]:
    """Keep the newest mail about each offer, so that a reminder replaces its announcement, edited or not."""
    analysed = load_results(connection, [mail.id for mail in newest_first], with_lines=False)
    kept, seen = [], set[object]()
    for mail in newest_first:
        readings = (tuple(map(one.fields.get, _OFFER_FIELDS)) for one in (mail.result, analysed[mail.id]))
        keys = {(mail.result.sender, mail.owner, values) for values in readings if all(values)}
        if seen.isdisjoint(keys):
            kept.append(mail)
        seen |= keys
    return sorted(kept, key=lambda mail: mail.result.fields.get("starts", ""))
