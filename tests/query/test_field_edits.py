"""An owner's edit takes the place of a mail's field, for that owner alone, on each database."""

import pytest
from sqlalchemy import func, select, text

from mailglean.actions import records
from mailglean.actions.correct import choose_category
from mailglean.actions.fields import set_fields, take_back_fields
from mailglean.store import erasing
from mailglean.store.locations import OwnedMail
from mailglean.store.schema import field_edits
from mailglean_models.errors import UserError
from mailglean_models.statement import Leg
from stated import bill, linked, mail, stored_records

FOUND = {"amount": "84.00", "currency": "EUR", "due": "2027-03-01"}


@pytest.fixture
def anns(store):
    store.add(bill(**FOUND), "ann", "bob")
    return OwnedMail(store.find("")[0].id, "ann")


def edit(store, owned, **changes):
    with store.database.write() as connection:
        return set_fields(connection, owned, changes)


def test_searches_and_views_follow_an_edit(store, anns):
    edit(store, anns, amount="1.234,50", due=None, confirmation="W-5520")
    for query, owners in {
        "amount:>1000": ["ann"],
        "amount:84": ["bob"],
        "-amount:84": ["ann"],
        "has:due": ["bob"],
        "due:2027-03-01": ["bob"],
        "-has:due confirmation:w-5520": ["ann"],
        "amount:84 confirmation:w-5520": [],
        "amount:5 OR confirmation:w-5520": ["ann"],
        "currency:EUR": ["ann", "bob"],
    }.items():
        assert [one for one in ("ann", "bob") if store.find(f"account:{one} ({query})")] == owners, query
        assert [found.owner for found in store.find(query)] == owners[:1], query
    [hers] = store.find("account:ann")
    assert hers.result.fields["amount"] == "1234.50" and "due" not in hers.result.fields
    with store.database.read() as connection:
        rows = connection.execute(text("SELECT amount, due FROM bills ORDER BY owner")).all()
    assert rows == [(1234.5, None), (84, "2027-03-01")]
    assert [linked(store, owner=one)[0].values["amount"] for one in ("ann", "bob")] == ["1234.50", "84.00"]


@pytest.mark.parametrize("changes", [{"due": "2027-02-30"}, {"amount": "1.234"}, {"colour": "red"}])
def test_a_wrong_value_is_refused(store, anns, changes):
    with pytest.raises(UserError, match=r"no value for due|two ways|no field"):
        edit(store, anns, **changes)
    assert store.find("account:ann")[0].result.fields.items() >= FOUND.items()


def test_the_latest_edit_holds_as_a_mail_leaves_and_enters_its_record(store, anns):
    def label(category):
        with store.database.write() as connection:
            choose_category(connection, anns, category, "web")
        return [record.values["amount"] for record in stored_records(store, "ann")]

    [record] = linked(store, owner="ann")
    with store.database.write() as connection:
        records.change(connection, record.id, {"amount": "48.00", "state": "paid"}, None)
    assert label("newsletter") == [] and store.find("account:ann amount:48")
    edit(store, anns, amount="50.00")
    assert label("bill") == ["50.00"]
    [record] = linked(store, bill("reminded", 9), owner="ann")
    assert record.values["amount"] == "50.00" and len(store.find("account:ann amount:84")) == 1
    with store.database.write() as connection:
        assert take_back_fields(connection, anns, ["amount"]) == {"amount": "50.00"}
    assert [(one.state, one.values["amount"]) for one in stored_records(store, "ann")] == [("paid", "84.00")]
    assert len(store.find("account:ann amount:84")) == 2


def test_an_edit_outranks_the_legs_and_numbers_that_the_mail_states(store):
    flight = mail("travel", "issued", references={"booking": "QX7K2M"}, said={"legs": [Leg("AL412")]})
    id_ = store.add(flight, "ann")
    edit(store, OwnedMail(id_, "ann"), departs="2031-03-14T09:30", confirmation="QX7K2N", merchant=None)
    [trip] = stored_records(store)
    assert trip.legs == [{"number": "AL412", "departs": "2031-03-14T09:30"}]
    assert trip.values == {"confirmation": "QX7K2N"} and store.find("departs:2031-03-14")


def test_clearing_a_value_hides_no_doubtful_bill(store):
    unsure = mail("notification", "", amount="84.00", due="2031-03-14")
    unsure.scores["bill"] = 0.1
    [before] = linked(store, unsure)
    edit(store, OwnedMail(before.mails[0].message, "home"), amount=None, due=None)
    assert [(one.id, one.state) for one in stored_records(store)] == [(before.id, "open")]


def test_forgetting_a_mail_erases_its_edits_for_good(store, anns):
    edit(store, anns, merchant="Secret Clinic")
    with store.database.write() as connection:
        erasing.forget(connection, [anns])
        with pytest.raises(UserError, match="no longer in the store"):
            set_fields(connection, anns, {"merchant": "Secret Clinic"})
        assert connection.scalar(select(func.count()).select_from(field_edits)) == 0
