"""Which mails become one record, and what is true of it."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import islice

import pytest

from mailglean.config import load_config
from mailglean.ingest.derived import one_round
from mailglean.ingest.records import reach
from mailglean.ingest.records.resolving import resolve
from mailglean.ingest.threads import updating
from mailglean.store.record_linking import save_address
from mailglean_models.statement import Leg, Parcel, Payment
from stated import BILLER, bill, in_days, linked, mail, summary

STRANGER = "billing@northlight-pay.example"
ORDER = {"order": "FH-5530192"}
BOOKING = {"booking": "QX7K2M"}
CARD, OWN = {"is_card_account": True}, {"is_own_invoice": True}


def payment(day, amount, rest=None, is_part=False, **more):
    said = {"payment": Payment(amount, rest, is_part, is_subject=True, is_received=True)}
    return bill("paid", day, amount=amount, said=said, **more)


STORIES = {
    "a reminder raises the amount": (
        [bill(), bill("reminded", 20, amount="86.50")],
        [("bill", "open", "86.50")],
    ),
    "a payment with no number finds its bill": (
        [bill(), bill("paid", 5, number=None)],
        [("bill", "paid", "84.00")],
    ),
    "one payment closes one of two like bills": (
        [bill(number=None), bill(day=1, number=None), bill("paid", 5, number=None)],
        [("bill", "open", "84.00"), ("bill", "paid", "84.00")],
    ),
    "a payment that names nothing closes neither of two bills": (
        [bill(), bill(day=1, number="R-1188", amount="20.00"), bill("paid", 5, None, None)],
        [("bill", "open", "20.00"), ("bill", "open", "84.00"), ("bill", "paid", "")],
    ),
    "a payment with no number closes the bill that asks for its sum, and not one that has grown since": (
        [
            bill(day=-40, due=in_days(-25)),
            bill("reminded", -2, amount="89.00"),
            bill(number="R-1188", due=in_days(-10)),
            bill("paid", 5, number=None),
        ],
        [("bill", "open", "89.00"), ("bill", "paid", "84.00")],
    ),
    "a payment for another invoice leaves it open": (
        [bill(), bill("paid", 5, number="R-1100")],
        [("bill", "open", "84.00"), ("bill", "paid", "84.00")],
    ),
    "short numbers tell bills apart": (
        [bill(number=number, due=in_days(9)) for number in ("55", "7", "R-1187")],
        [("bill", "open", "84.00")] * 3,
    ),
    "a reminder that crossed the payment": (
        [bill(), bill("paid", 5), bill("reminded", 7)],
        [("bill", "paid", "84.00")],
    ),
    "a reminder long after the payment": (
        [bill(), bill("paid", 5), bill("reminded", 25)],
        [("bill", "open", "84.00")],
    ),
    "a contract ends and its bill stands": ([bill(), bill("cancelled", 5)], [("bill", "open", "84.00")]),
    "a last bill that speaks of the cancellation": ([bill("cancelled")], [("bill", "open", "84.00")]),
    "an invoice is cancelled by its number": (
        [bill(), replace(bill("cancelled", 5), subject="Invoice R-1187 is cancelled")],
        [("bill", "credit", "84.00")],
    ),
    "a reminder in another currency": (
        [bill(), bill("reminded", 5, amount="92.00", currency="USD")],
        [("bill", "open", "84.00")],
    ),
    "a stay costs what its last invoice says": (
        [
            mail("hotel", "", 0, references=BOOKING, amount="200.00"),
            mail("bill", "issued paid", 9, references=BOOKING, amount="230.00"),
        ],
        [("stay", "booked", "230.00")],
    ),
    "a part payment leaves it open": ([bill(), bill("paid", 5, amount="40.00")], [("bill", "open", "")]),
    "a part payment is taken off": ([bill(), payment(5, "40.00")], [("bill", "open", "44.00")]),
    "the rest that the biller names counts": (
        [bill(), payment(5, "40.00", rest="14.00")],
        [("bill", "open", "14.00")],
    ),
    "a part payment with no sum": ([bill(), payment(5, None, is_part=True)], [("bill", "open", "")]),
    "a part payment of a bill with no amount": (
        [bill(amount=None), payment(5, "40.00", is_part=True)],
        [("bill", "open", "")],
    ),
    "two halves close it": ([bill(), payment(5, "42.00"), payment(19, "42.00")], [("bill", "paid", "84.00")]),
    "one half that is confirmed twice does not": (
        [bill(), payment(5, "42.00"), payment(6, "42.00")],
        [("bill", "open", "42.00")],
    ),
    "a payment that is a little short": ([bill(), payment(5, "83.00")], [("bill", "open", "1.00")]),
    "a discount of two per cent": ([bill(), payment(5, "82.32")], [("bill", "paid", "84.00")]),
    "a reminder repeats the whole of a partly paid bill": (
        [bill(), payment(5, "40.00"), bill("reminded", 6)],
        [("bill", "open", "44.00")],
    ),
    "a part payment that fits two bills changes neither": (
        [
            bill(),
            bill(day=1, number="R-1188", amount="90.00"),
            payment(5, "40.00", is_part=True, number=None),
        ],
        [("bill", "open", "84.00"), ("bill", "open", "90.00"), ("bill", "paid", "40.00")],
    ),
    "a refund with no sum leaves it open": (
        [bill(), bill("refunded", 5, amount=None, said={"refund": "0"})],
        [("bill", "open", "84.00")],
    ),
    "a payment to a card is of any amount": (
        [bill(number=None, said=CARD), payment(9, "25.00", number=None)],
        [("bill", "open", "59.00")],
    ),
    "a service's later mail shows whose invoice it is": (
        [bill(), bill("reminded", 20, said=OWN)],
        [("bill", "issued", "84.00")],
    ),
    "a stranger cannot make it the owner's invoice": (
        [bill(), bill("reminded", 20, said=OWN, sender=STRANGER)],
        [("bill", "issued", "84.00"), ("bill", "open", "84.00")],
    ),
    "one payment for two invoices": (
        [bill(), bill(number="R-1188", amount="16.00"), bill("paid", 5, "R-1187 R-1188", "100.00")],
        [("bill", "paid", "16.00"), ("bill", "paid", "84.00")],
    ),
    "a payment that only names a second invoice": (
        [bill(), bill(number="R-1188", amount="16.00"), bill("paid", 5, "R-1187 R-1188")],
        [("bill", "open", "16.00"), ("bill", "paid", "84.00")],
    ),
    "a customer number on each month's bill": (
        [bill(due=in_days(-15)), bill("paid", 9), bill(day=30, due=in_days(15))],
        [("bill", "open", "84.00"), ("bill", "paid", "84.00")],
    ),
    "a failed debit opens it again": (
        [bill("issued will_be_debited"), bill("paid", 5), bill("payment_failed", 8)],
        [("bill", "open", "84.00")],
    ),
    "a stranger cannot pay it": ([bill(), bill("paid", 5, sender=STRANGER)], [("bill", "open", "84.00")]),
    "a stranger cannot cancel it": (
        [bill(), bill("cancelled", 5, sender=STRANGER)],
        [("bill", "open", "84.00")],
    ),
    "a stranger cannot get in first": (
        [bill(day=-3, sender=STRANGER), bill(), bill("paid", 5, sender=STRANGER)],
        [("bill", "open", "84.00"), ("bill", "paid", "84.00")],
    ),
    "a neighbour at a mail provider is a stranger": (
        [bill(sender="marta@gmail.com"), bill("paid", 5, sender="marla@gmail.com")],
        [("bill", "open", "84.00")],
    ),
    "a stranger's paid order does not swallow it": (
        [
            mail("order", "paid", -1, STRANGER, ORDER, amount="84.00"),
            mail("bill", "issued", 0, references=ORDER, amount="84.00"),
        ],
        [("bill", "open", "84.00"), ("purchase", "ordered", "84.00")],
    ),
    "a payment service can pay it": (
        [bill(), bill("paid", 5, sender="service@paypal.com")],
        [("bill", "paid", "84.00")],
    ),
    "a doubtful bill is listed": ([bill(score=0.5)], [("bill", "open", "84.00")]),
    "an order, its invoice and a refund count once": (
        [
            mail("order", "paid", 0, references=ORDER, amount="100.00"),
            mail("bill", "issued", 1, references=ORDER | {"invoice": "R-1"}, amount="100.00"),
            mail("order", "refunded", 9, references=ORDER, said={"refund": "30.00"}, amount="100.00"),
            mail("order", "refunded", 12, references=ORDER, amount="30.00"),
        ],
        [("purchase", "ordered", "70.00")],
    ),
    "an order on account has a bill": (
        [
            mail("order", "", 0, references=ORDER, amount="100.00"),
            mail("bill", "issued", 1, references=ORDER, amount="100.00"),
        ],
        [("bill", "open", "100.00"), ("purchase", "ordered", "100.00")],
    ),
    "each parcel is a record": (
        [
            mail("order", "paid", 0, references=ORDER, amount="100.00"),
            mail(
                "shipping",
                "shipped",
                1,
                references=ORDER,
                said={"parcels": [Parcel("PK11111111"), Parcel("PK22222222")]},
            ),
            mail("shipping", "delivered", 3, "info@carrier.example", tracking="PK 2222 2222", amount="5.00"),
        ],
        [("parcel", "delivered", ""), ("parcel", "on_its_way", ""), ("purchase", "ordered", "100.00")],
    ),
    "an advert does not change the fare": (
        [
            mail("travel", "paid", 0, references=BOOKING, amount="780.00"),
            mail("travel", "", 9, references=BOOKING, amount="45.00"),
            mail("travel", "cancelled", 10, references=BOOKING, amount="25.00"),
        ],
        [("trip", "cancelled", "780.00")],
    ),
    "a calendar's sequence outranks the date": (
        [
            mail("event", "", 1, references={"uid": "abc123@x"}, said={"sequence": 1}),
            mail("event", "cancelled", 0, references={"uid": "abc123@x"}, said={"sequence": 2}),
        ],
        [("event", "cancelled", "")],
    ),
}


@pytest.mark.parametrize("name", STORIES)
def test_story(sqlite_store, name):
    mails, expected = STORIES[name]
    assert summary(linked(sqlite_store, *reversed(mails)), "amount") == expected


def test_a_reminder_with_a_fee_just_after_the_payment_warns_against_paying_twice(sqlite_store):
    [record] = linked(sqlite_store, bill(), bill("paid", 5), bill("reminded", 9, amount="89.00"))
    assert (record.state, record.values["amount"]) == ("open", "89.00")
    assert record.warnings == ["The biller confirmed a payment just before this reminder. Less may be owed."]
    [record] = linked(sqlite_store, bill("paid", 12, amount="89.00"))
    assert (record.state, record.warnings) == ("paid", [])


def test_a_change_replaces_only_its_leg(sqlite_store):
    out, back = (
        Leg("AL412", "BOS", "OPO", "2031-02-11T21:40-05:00"),
        Leg("AL413", "OPO", "BOS", "2031-02-20T12:10"),
    )
    moved = Leg("AL415", "OPO", "BOS", "2031-02-21T09:00")
    [trip] = linked(
        sqlite_store,
        mail("travel", "changed", 5, references=BOOKING, said={"legs": [moved]}),
        mail("travel", "", 0, references=BOOKING, said={"legs": [out, back]}),
    )
    assert [(leg["number"], leg["departs"]) for leg in trip.legs] == [
        ("AL412", out.departs),
        ("AL415", moved.departs),
    ]
    assert trip.current_until == "2031-02-21"


def test_only_a_bill_that_was_long_past_at_first_sight_is_old(sqlite_store):
    records = linked(
        sqlite_store,
        bill(day=-90, number="R-1001", due=in_days(-100)),
        bill(day=-90, number="R-1002", due=in_days(-20)),
        bill(day=-90, number="R-1003", due=in_days(-100)),
        bill("reminded", 25, number="R-1003"),
        bill(number="R-1004"),
    )
    listed = [(record.values["confirmation"], record.is_old) for record in records]
    assert listed == [("R-1003", False), ("R-1002", False), ("R-1004", False), ("R-1001", True)]


def test_a_new_domain_or_account_is_warned_of_each_time(sqlite_store):
    usual, other = {"iban": "DE89370400440532013000"}, {"iban": "GB82WEST12345698765432"}
    records = linked(
        sqlite_store,
        bill(day=0, number="R-1001", said=usual),
        bill(day=1, number="R-1002", said=usual, sender="mail@eu.northlight.example"),
        bill(day=2, number="R-1003", said=other),
        bill("paid", 3, number="R-1004", amount="1.00", sender=STRANGER),
        bill(day=4, number="R-1005", sender=STRANGER),
        bill(day=5, number="R-1006", sender=STRANGER),
    )
    warned = {
        record.values["confirmation"]: " ".join(record.warnings) for record in records if record.warnings
    }
    assert sorted(warned) == ["R-1003", "R-1005", "R-1006"]
    assert "bank account" in warned["R-1003"] and "northlight-pay.example" in warned["R-1006"]


def test_the_owners_address_is_found_from_the_mail_that_they_get(sqlite_store):
    assert summary(linked(sqlite_store, bill(sender="ann@example.org", to="ap@client.example"))) == [
        ("bill", "open")
    ]
    shops = [
        mail("order", "paid", sender=f"shop@{name}.example", amount="1.00", merchant=name)
        for name in ("aa", "bb", "cc")
    ]
    assert ("bill", "issued") in summary(linked(sqlite_store, *shops))


def test_a_customers_answer_is_no_bill(sqlite_store):
    with sqlite_store.database.write() as connection:
        save_address(connection, "home", "ann@example.org", "received")
    sent = bill(sender="ann@example.org", to=BILLER, number="043")
    answer = replace(bill(day=1, number="044 043", amount="240.00"), subject="Re: Invoices 043 and 044")
    assert summary(linked(sqlite_store, sent, answer), "amount") == [("bill", "issued", "84.00")]


def test_owners_do_not_share_records(store):
    linked(store, bill("paid", 5), owner="work")
    assert summary(linked(store, bill())) == [("bill", "open")]


def test_a_long_chain_is_resolved_outside_the_write(sqlite_store, monkeypatch):
    def resolve_and_store(*arguments):
        # Another thread's write would wait for ever if this one held the lock.
        with ThreadPoolExecutor(1) as other:
            arrived.append(other.submit(sqlite_store.add, late.pop()).result(60) if late else None)
        return resolve(*arguments)

    arrived, late = [], [bill("paid", 5, number="R-1001")]
    monkeypatch.setattr(reach, "MANY_MAILS", 0)
    monkeypatch.setattr(reach, "resolve", resolve_and_store)
    assert summary(linked(sqlite_store, bill(number="R-1001"))) == [("bill", "paid")] and arrived[0]


def test_a_round_ends_although_mail_keeps_coming(sqlite_store, monkeypatch):
    monkeypatch.setattr(updating, "_MAILS_PER_WRITE", 1)
    sqlite_store.add(bill(), "home")
    writes = []
    for size in islice(one_round(sqlite_store.database, load_config()), 20):
        writes.append(size)
        sqlite_store.add(bill(day=len(writes), number=f"R-{2000 + len(writes)}"), "home")
    assert writes == [1, 1, 1]  # the first bill's record, then the threads of the two mails stored by then
