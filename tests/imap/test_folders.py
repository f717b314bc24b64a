"""Filing into folders, rules' requests, and the corrections that moving a mail makes."""

import pytest

from imap_proxy import imitate_exchange
from mailglean.store.requests import request
from support import make_mail

BILL = {"glean-bill"}
FOLDERS = {"bill": "Rechnungen/März", "taxes": "Taxes"}
BILLS = "Rechnungen.März"


def move(home, uid, source, target):
    with home.client(source) as client:
        if not client.folder_exists(target):
            client.create_folder(target)
        client.copy([uid], target)
        client.delete_messages([uid])
        client.expunge()


def test_mail_is_moved_once_and_that_is_no_correction(any_home):
    home = any_home
    home.configure(label_folders=FOLDERS)
    home.add(2, flags=["Work"])
    home.sync()
    home.sync()
    assert (home.flags(), list(home.flags(BILLS).values())) == ({}, [BILL | {"Work"}] * 2)
    assert (home.places(), home.corrections()) == ([(BILLS, 1, False), (BILLS, 2, False)], [])


def test_a_move_is_not_fetched_again_and_folders_can_be_turned_on_later(home):
    imitate_exchange(home.proxy)
    home.add()
    home.sync()
    home.configure(label_folders=FOLDERS)
    home.sync()
    home.sync()
    assert (home.flags(), home.flags(BILLS), home.proxy.fetched()) == ({}, {1: set()}, [1])


@pytest.mark.parametrize("home", ["IMAP4rev1", "IMAP4rev1 UIDPLUS"], indirect=True)
def test_moving_without_move_spares_the_users_deleted_mail(home):
    home.configure(label_folders=FOLDERS)
    home.append(make_mail("Hi", "See you on Sunday!\n", From="bo@example.org"), flags=["\\Deleted"])
    home.add()
    home.sync()
    home.sync()
    assert 1 in home.flags()
    assert all("\\Deleted" in flags for flags in home.flags().values())
    assert home.flags(BILLS) == {1: BILL}


@pytest.mark.parametrize("when", ["before", "after"])
def test_a_move_that_is_cut_short_neither_loses_nor_doubles_mail(any_home, when):
    home = any_home
    home.configure(label_folders=FOLDERS)
    home.add(3)
    getattr(home.proxy, when)("UID (MOVE|COPY)")
    home.sync()
    assert (home.flags(), len(home.flags(BILLS)), home.corrections()) == ({}, 3, [])
    assert home.rows("SELECT state FROM journal WHERE action = 'move'") == [("done",)] * 3


def test_moving_mail_into_and_out_of_mapped_folders_corrects(any_home):
    home = any_home
    home.configure(label_folders=FOLDERS)
    home.add(3)
    home.sync()
    move(home, 1, BILLS, "INBOX")
    move(home, 2, BILLS, "Taxes")
    move(home, 3, BILLS, "Archive")  # an archived bill is still a bill
    home.sync()
    home.sync()
    assert home.corrections() == [("bill", False, "folder")] * 2 + [("taxes", True, "folder")]
    assert (home.flags(), home.flags(BILLS), home.flags("Taxes")) == ({4: set()}, {}, {1: {"glean-taxes"}})


def test_mail_delivered_to_a_mapped_folder_is_no_correction_and_stays(home):
    home.configure(label_folders=FOLDERS)
    home.add(folder="Taxes")
    home.sync()
    home.add(folder="Taxes")
    home.sync()
    assert (len(home.flags("Taxes")), home.corrections()) == (2, [])


def test_a_mail_follows_its_label(home):
    home.configure(label_folders=FOLDERS)
    home.add()
    home.sync()
    home.label("bill", present=False)
    home.sync()
    assert (home.flags(), home.flags(BILLS)) == ({2: set()}, {})
    home.label("taxes", uid=2)
    home.sync()
    assert (home.flags(), home.flags("Taxes")) == ({}, {1: {"glean-taxes"}})


def test_copies_are_made_once_and_removing_one_corrects(any_home):
    home = any_home
    home.configure(label_folders=FOLDERS, folder_action="copy")
    home.append(home.add(folder=BILLS)[0])  # filed already
    home.add()
    home.sync()
    home.sync()
    assert (len(home.flags()), len(home.flags(BILLS)), home.corrections()) == (2, 2, [])
    with home.client(BILLS) as client:
        client.delete_messages([2])
        client.expunge()
    home.sync()
    assert (home.flags(), home.corrections()) == ({1: BILL, 2: set()}, [("bill", False, "folder")])
    assert len(home.flags(BILLS)) == 1


def test_a_folder_that_cannot_be_made_is_reported_and_the_mail_stays(home):
    home.configure(label_folders={"bill": "~a..b"})
    home.add()
    assert "refused to move to" in home.sync(check=False)
    assert home.flags() == {1: BILL}


def test_requests_are_carried_out_once(home):
    home.add(2)
    home.sync()
    first, second = home.owned(1), home.owned(2)
    with home.database.write() as connection:
        request(connection, first, "flag")
        request(connection, second, "flag")
        request(connection, second, "move", "Later")
    home.sync()
    assert home.flags() == home.flags("Later") == {1: BILL | {"\\Flagged"}}
    with home.client() as client:
        client.remove_flags([1], ["\\Flagged"])
    move(home, 1, "Later", "INBOX")
    with home.database.write() as connection:
        request(connection, first, "flag")
    home.sync()
    assert home.flags() == {1: BILL, 3: BILL | {"\\Flagged"}}
