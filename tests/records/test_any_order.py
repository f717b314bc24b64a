"""Records are a function of the stored mail and the edits, whatever the order in which things happened."""

from itertools import count

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sqlalchemy import select

from mailglean.actions import records as actions
from mailglean.actions.correct import change_labels
from mailglean.ingest.records.facts import mentions_in
from mailglean.ingest.records.grouping import Grouping
from mailglean.ingest.records.resolving import resolve
from mailglean.store import erasing
from mailglean.store.locations import OwnedMail
from mailglean.store.record_linking import save_address
from mailglean.store.schema import record_facts
from mailglean_models.statement import Leg, Payment
from stated import BILLER, in_days, linked, mail, stored_records

_owners = count()
_ACTS = {
    "bill": ["issued", "issued", "paid", "reminded", "issued will_be_debited", "payment_failed", "cancelled"],
    "order": ["", "paid", "refunded", "cancelled", "shipped"],
    "shipping": ["shipped", "delivered", "ready"],
    "hotel": ["", "changed", "cancelled"],
    "travel": ["", "changed", "cancelled", "refunded"],
    "event": ["", "changed"],
    "notification": ["paid", "payment_failed", "money_received"],
}
_SAID = st.sampled_from(
    [
        *[{}] * 3,
        {"is_own_invoice": True},
        {"is_card_account": True},
        {"payment": Payment("10.00", "74.00", is_part=True, is_subject=True, is_received=True)},
        {"payment": Payment("10.00", is_subject=True, is_received=True)},
    ]
)


@st.composite
def mails(draw):
    """Few senders, numbers and amounts, so that most mails can be confused with another."""
    category = draw(st.sampled_from(["bill", "bill", *_ACTS]))
    numbers = st.sampled_from(["AB-10001", "AB-10002", "77001234", "AB-10001 AB-10002"])
    days = st.sampled_from([in_days(5), in_days(35)])
    optional = {
        "amount": st.sampled_from(["84.00", "86.50", "10.00"]),
        "due": days,
        "check_in": days,
        "starts": days,
    }
    return mail(
        category,
        draw(st.sampled_from(_ACTS[category])),
        draw(st.sampled_from([-700, -210, -120, -95, -40, -1, 0, 0, 1, 9, 30])),
        draw(st.sampled_from([BILLER, BILLER, "x@other.example", "service@paypal.com", "ann@example.org"])),
        draw(st.dictionaries(st.sampled_from(["invoice", "order", "booking"]), numbers, max_size=2)),
        {"legs": [Leg("AL412", departs=draw(days))], **draw(_SAID)},
        **draw(st.fixed_dictionaries({}, optional=optional | {"tracking": numbers})),
    )


def comparable(records):
    """Without the ids, which tell the order of arrival."""
    first_mail = {record.id: record.mails[0] for record in records}
    shown = (record.to_json() | {"id": 0, "part_of": first_mail.get(record.part_of)} for record in records)
    return sorted(map(repr, shown))


@settings(max_examples=50, suppress_health_check=list(HealthCheck))
@given(st.lists(mails(), min_size=4, max_size=9), st.randoms(use_true_random=False))
def test_any_order_of_arrival_and_removal_gives_the_same_records(sqlite_store, listed, random):
    at_once, one_by_one = (f"owner{next(_owners)}" for _ in range(2))
    with sqlite_store.database.write(repeatable=True) as connection:
        for owner in (at_once, one_by_one):
            save_address(connection, owner, "ann@example.org", "received")
    expected = linked(sqlite_store, *listed[2:], owner=at_once)
    for one in random.sample(listed, len(listed)):
        linked(sqlite_store, one, owner=one_by_one)
    forgotten, unlabelled = (OwnedMail(sqlite_store.add(one, one_by_one), one_by_one) for one in listed[:2])
    with sqlite_store.database.write(repeatable=True) as connection:
        erasing.forget(connection, [forgotten])
        change_labels(connection, unlabelled, {listed[1].category: False}, "command")
    assert comparable(linked(sqlite_store, owner=one_by_one)) == comparable(expected)

    # Resolving all of the owner's mail together, and not cluster by cluster, changes nothing either.
    with sqlite_store.database.read() as connection:
        rows = connection.execute(select(record_facts).filter_by(owner=at_once)).all()
    grouping = Grouping([one for row in rows for one in mentions_in(row.message, row.facts)], [])
    whole = resolve(at_once, grouping, [], {row.message for row in rows})
    assert sorted(one.mails for one in whole) == sorted([m[:2] for m in record.mails] for record in expected)


@settings(max_examples=25, suppress_health_check=list(HealthCheck))
@given(st.lists(mails(), min_size=4, max_size=9), st.randoms(use_true_random=False))
def test_edits_do_what_they_say_and_can_all_be_taken_back(sqlite_store, listed, random):
    owner = f"owner{next(_owners)}"
    records = before = linked(sqlite_store, *listed, owner=owner)
    for _ in range(3 * bool(records)):
        one, other = random.choice(records), random.choice(records)
        ids = sorted({mail.message for mail in one.mails})
        with sqlite_store.database.write(repeatable=True) as connection:
            if one is not other:
                assert set(actions.merge(connection, one.id, other.id).mails) == {*one.mails, *other.mails}
            elif ids[1:]:
                parts = actions.split(connection, one.id, ids[-1:])
                assert all({ids[0], ids[-1]} - {mail.message for mail in part.mails} for part in parts)
            else:
                assert actions.dismiss(connection, one.id).is_dismissed
        records = stored_records(sqlite_store, owner)
    for _ in range(3):
        with sqlite_store.database.write(repeatable=True) as connection:
            if edited := [one for one in records if actions.edits_to(connection, one)]:
                actions.take_back(connection, edited[0].id, everything=True)
        records = stored_records(sqlite_store, owner)
    assert comparable(records) == comparable(before)


def test_an_id_lasts_while_earlier_and_later_mail_arrives(store):
    acts = {9: "reminded", 0: "issued", 12: "paid"}
    seen = [
        linked(store, mail("bill", act, day, references={"invoice": "R-1187"})) for day, act in acts.items()
    ]
    assert [[(record.id, record.revision) for record in records] for records in seen] == [
        [(1, n)] for n in range(3)
    ]
