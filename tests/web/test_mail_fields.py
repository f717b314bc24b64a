"""Editing the fields of a mail that is in no record, with the daemon and a real mailbox."""

import re

from playwright.sync_api import expect

from accessible import expect_accessible
from everyday import edit, press, row, sent, written
from stated import in_days

expect.set_options(timeout=30_000)

PIZZA = "Hi Ann,\n\nHow was your trip? We have free pizza left over, so help yourself.\n\nLove,\nDana\n"


def test_an_offer_of_food_gets_its_day_and_place_and_loses_them_again(live, phone):
    [id_] = live.deliver(offer := sent("Dana", "Pizza", PIZZA, 5, From="Dana <dana@friends.example>"))
    live.mailglean.run("label", id_, "personal", "food")
    live.expect_tags(offer, "glean-personal", "glean-food")
    assert not live.rows("SELECT 1 FROM record_mails WHERE message = :id", id=id_)
    phone.goto(f"/mail/{id_}")
    phone.get_by_text("Add a value").tap()
    edit(phone, "location", Location="<b>Room 4</b>")
    expect(phone.locator("[data-value=location]")).to_contain_text("Set by you")
    phone.get_by_text("Add a value").tap()
    starts = edit(phone, "starts", **{"Local time": "12:30"})
    expect(phone.get_by_role("alert")).to_contain_text("A time needs its day")
    expect(starts.get_by_label("Local time")).to_have_value("12:30")
    starts.locator("[type=date]").fill(in_days(2))
    press(starts, "Save")
    expect(starts).to_contain_text("Set by you")
    expect_accessible(phone)

    live.mailglean.run("reanalyze", "--force")
    phone.goto("/")
    expect(row(phone, "Free food", "Pizza")).to_contain_text("12:30 · <b>Room 4</b>")
    phone.goto(f"/mail/{id_}")
    press(starts, "Take back")
    expect(phone.get_by_role("status")).to_contain_text("taken back")
    assert live.rows("SELECT starts FROM food_events WHERE id = :id", id=id_) == [(None,)]
    press(phone, "Undo")
    expect(starts).to_contain_text("12:30")
    live.expect_tags(offer, "glean-personal", "glean-food")


def test_a_record_starts_from_the_edits_of_its_mail(live, tab):
    [id_] = live.deliver(news := sent("Alder Club", "Our spring news", "The gardens open again in April."))
    live.mailglean.run("label", id_, "newsletter")
    tab.goto(f"/mail/{id_}")
    merchant = edit(tab, "merchant", Merchant="Alder Gardens")
    expect(merchant).to_contain_text("This mail says Alder Club")
    tab.locator(".choices [data-label=bill]").click()
    live.expect_tags(news, "glean-bill")
    expect(merchant).to_contain_text("Biller Alder Gardens")
    tab.get_by_role("link", name="Its record").click()
    press(tab.get_by_label("Timeline"), "Take back")
    expect(merchant).to_contain_text("Biller Alder Club")


def test_a_date_makes_an_event_and_taking_it_back_leaves_the_place(live, tab):
    [id_] = live.deliver(sent("Rowing Club", "Our summer party", "We will tell you more soon."))
    live.mailglean.run("label", id_, "event")
    tab.goto(f"/mail/{id_}")
    tab.get_by_text("Add a value").click()
    edit(tab, "starts", **{"Starts": in_days(9), "Local time": "18:00"})
    expect(tab.get_by_role("link", name="Its record")).to_be_visible()
    expect(edit(tab, "location", Location="The boathouse")).to_contain_text("Set by you")
    tab.get_by_role("link", name="Its record").click()
    press(row(tab, "Timeline", "starts="), "Take back")
    expect(tab.get_by_role("status")).to_contain_text("This mail no longer has a record.")
    expect(tab.locator("[data-value=location]")).to_contain_text("The boathouse")


def test_an_offer_follows_its_event(live, tab):
    talk = f"You are invited to a talk on {written(-1)} at 12:30 in Room 204. Free pizza will be provided."
    [id_] = live.deliver(seminar := sent("Marine Lab", "Seminar on kelp", talk, 4))
    live.expect_tags(seminar, "glean-event", "glean-food")
    tab.goto(f"/mail/{id_}")
    expect(edit(tab, "starts", **{"Starts": in_days(2), "Local time": "14:00"})).to_contain_text("Set by you")
    tab.goto("/")
    expect(offer := row(tab, "Free food", "kelp")).to_contain_text("14:00")
    press(row(tab, "Events", "kelp"), "Dismiss")
    expect(offer).to_have_count(0)


def test_a_corrected_reminder_still_replaces_its_offer(live, tab):
    text = f"There will be free cake on {written(3)} at 15:00 in Room 12. Help yourselves!"
    ids = live.deliver(*(sent("Front Desk", f"Cake {age}", text, age) for age in (2, 1)))
    for id_ in ids:
        live.mailglean.run("label", id_, "personal", "food")
    tab.goto(f"/mail/{ids[1]}")
    expect(edit(tab, "location", Location="Room 5")).to_contain_text("This mail says Room 12")
    tab.goto("/")
    expect(row(tab, "Free food", "Cake")).to_have_text([re.compile("Room 5")])
