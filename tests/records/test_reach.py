"""Linking reads only as far as a change reaches, and still gives the records of the whole history."""

from random import Random

import pytest
from sqlalchemy import select

from mailglean.actions import records as actions
from mailglean.ingest.records import neighbours
from mailglean.ingest.records.facts import mentions_in
from mailglean.ingest.records.grouping import Grouping
from mailglean.ingest.records.linking import link
from mailglean.ingest.records.resolving import resolve
from mailglean.store import erasing
from mailglean.store.locations import OwnedMail
from mailglean.store.record_edits import edits_of
from mailglean.store.schema import record_facts
from stated import bill, linked, mail, stored_records


def notice(day):
    """It joins a bill that began up to 25 days before it."""
    return bill("will_be_debited", day, number=None)


def grouped(records):
    first_mail = {record.id: record.mails[0][:2] for record in records}
    return sorted(
        ([mail[:2] for mail in one.mails], one.state, one.values, first_mail.get(one.part_of))
        for one in records
    )


def grouped_at_once(store):
    with store.database.read() as connection:
        facts = {row.message: row.facts for row in connection.execute(select(record_facts))}
        edits = edits_of(connection, "home", facts)
    grouping = Grouping([one for id_, its in facts.items() for one in mentions_in(id_, its)], edits)
    whole = resolve("home", grouping, edits, facts)
    return sorted((one.mails, one.record.state, one.record.values, one.whole) for one in whole)


def test_a_new_mail_is_linked_without_its_senders_earlier_years(sqlite_store):
    linked(sqlite_store, *(notice(day) for day in range(-3000, 0, 10)))
    new = OwnedMail(sqlite_store.add(notice(0), "home"), "home")
    with sqlite_store.database.write() as connection:
        assert link(connection, [new]) < 40
    assert grouped(linked(sqlite_store)) == grouped_at_once(sqlite_store)


def test_an_early_mail_that_shifts_every_later_record_is_followed_to_the_end(sqlite_store):
    before = linked(sqlite_store, *(notice(day) for day in range(-2000, 0, 20)))
    after = linked(sqlite_store, notice(-2020))
    assert {len(record.mails) for record in before} == {2}
    assert not {tuple(record.mails) for record in before} & {tuple(record.mails) for record in after}
    assert grouped(after) == grouped_at_once(sqlite_store)


@pytest.mark.parametrize("nearest", [2, 4, 40])
@pytest.mark.parametrize("seed", range(2))
def test_each_arrival_removal_and_edit_gives_the_records_of_the_whole_history(
    sqlite_store, monkeypatch, nearest, seed
):
    def any_mail():
        day, amount = random.randrange(-900, 0), random.choice(["84.00", "86.50", None])
        if random.random() < 0.15:
            return mail("order", random.choice(["", "paid", "refunded"]), day, amount=amount or "84.00")
        acts = random.choice(["", "issued", "issued", "paid", "reminded"])
        return bill(acts, day, random.choice([None, f"R-{random.randrange(1000, 1040)}"]), amount)

    monkeypatch.setattr(neighbours, "_NEAREST", nearest)  # so that a few mails make a crowd
    random, ids = Random(seed), []
    for _ in range(50):
        ids += [sqlite_store.add(any_mail(), "home") for _ in range(random.choice([1, 1, 2]))]
        if random.random() < 0.25:
            with sqlite_store.database.write() as connection:
                erasing.forget(connection, [OwnedMail(ids.pop(random.randrange(len(ids))), "home")])
        records = linked(sqlite_store)
        if len(records) > 1 and random.random() < 0.2:
            one, other = random.sample(records, 2)
            with sqlite_store.database.write() as connection:
                if actions.edits_to(connection, one):
                    actions.take_back(connection, one.id)
                elif one.mails[1:]:
                    actions.split(connection, one.id, [one.mails[-1].message])
                else:
                    actions.merge(connection, one.id, other.id)
        assert grouped(stored_records(sqlite_store)) == grouped_at_once(sqlite_store)
