"""The soak's owners, who tidy and correct their mail at random, and remember what they did."""

from collections import Counter
from dataclasses import dataclass, field
from random import Random

from imapclient import SEEN, IMAPClient
from soak_mail import message_id_of, number_in
from sqlalchemy import select, text

from mailglean.actions.correct import choose_category
from mailglean.actions.records import mark_paid, require_record
from mailglean.store import Database
from mailglean.store.label_names import KEYWORD_PREFIX
from mailglean.store.locations import OwnedMail
from mailglean.store.schema import messages, records
from mailglean_models.errors import UserError

FOLDERS = ("INBOX", "Sent", "Projects", "Bills", "Archive", "Trash")  # Bills is a label folder
_RECENT = 2000  # an owner mostly deals with a folder's newest mails
_LEFT_ALONE = 5  # turns, after a correction, for mailglean to see it
_MESSAGE_ID = b"BODY[HEADER.FIELDS (MESSAGE-ID)]"
_UNCONFIRMED = text("""SELECT count(*) FROM messages m JOIN locations l ON l.message = m.id
    JOIN imap_copies ON location = l.id WHERE message_id = :id AND (tags LIKE '%?%'
    OR EXISTS (SELECT * FROM journal WHERE message = m.id AND state = 'unsure'))""")


@dataclass
class Deeds:
    """What the owners did. A mail is named by its number."""

    counts: Counter[str] = field(default_factory=Counter)
    corrections: dict[int, dict[str, bool]] = field(default_factory=dict)
    raced: set[int] = field(default_factory=set)  # corrected while mailglean was writing to it
    hidden: set[int] = field(default_factory=set)  # moved out of sight before it had a tag
    read: set[int] = field(default_factory=set)
    paid: set[OwnedMail] = field(default_factory=set)  # the first mail of each bill


def tags_in(flags: tuple[bytes, ...]) -> set[str]:
    names = (flag.decode() for flag in flags)
    return {name.removeprefix(KEYWORD_PREFIX) for name in names if name.startswith(KEYWORD_PREFIX)}


class Owner:
    """Acts in a mail program, whether or not the daemon runs, and on the store as the command line does."""

    def __init__(
        self,
        name: str,
        client: IMAPClient,
        database: Database,
        deeds: Deeds,
        random: Random,
        watches_archive: bool,
    ) -> None:
        self.name, self.client = name, client
        self.watched = FOLDERS[: 4 + watches_archive]
        self._database, self._deeds, self._random = database, deeds, random
        self._turn = 0
        self._touched_in: dict[int, int] = {}
        for folder in FOLDERS[1:]:
            client.create_folder(folder)

    def act(self, new_mails: int) -> None:
        """Take one turn, with as much to do as this many new mails bring."""
        self._turn += 1
        for source, target, share in (
            ("INBOX", "Archive", 0.1),
            ("INBOX", "Trash", 0.03),
            ("INBOX", "Projects", 0.02),
            ("Bills", "Archive", 0.005),
            ("Archive", "INBOX", 0.003),
        ):
            self._tidy(source, target, share * new_mails)
        if mails := self._pick("INBOX", 0.1 * new_mails):
            self.client.add_flags(list(mails), [SEEN], silent=True)
            self._deeds.read.update(number for number, _ in mails.values())
        for folder, correct in (
            ("INBOX", self._retag),
            ("Bills", self._retag),
            ("INBOX", self._retag_and_archive),
            ("INBOX", self._file),
            ("Bills", self._take_out),
            ("INBOX", self._label),
        ):
            # Without a tag, mailglean may not know the mail yet, and then there is nothing to correct.
            for uid, (number, tags) in self._pick(folder, max(1, 0.001 * new_mails)).items():
                if tags and number not in self._touched_in:
                    self._touched_in[number] = self._turn
                    was_in_doubt = self._is_being_written(number)
                    correct(uid, number, tags)
                    if correct != self._label and (was_in_doubt or self._is_being_written(number)):
                        self._deeds.raced.add(number)
        for _ in range(self._rounded(0.005 * new_mails)):
            self._pay()

    def _tidy(self, source: str, target: str, amount: float) -> None:
        mails = self._pick(source, amount)
        if target not in self.watched:  # mailglean will never read a mail that goes there too soon
            mails = {uid: mail for uid, mail in mails.items() if mail[1] or self._random.random() < 0.05}
            self._deeds.hidden.update(number for number, tags in mails.values() if not tags)
        if source == "Bills":  # to bring one back at once would look like taking it out of Bills
            self._touched_in |= {number: self._turn for number, _ in mails.values()}
        if mails:
            self.client.move(list(mails), target)
            self._deeds.counts["moved"] += len(mails)

    def _is_being_written(self, number: int) -> bool:
        """Until mailglean has read its write back, it takes a lost tag for the server's doing."""
        with self._database.read() as connection:
            return bool(connection.scalar(_UNCONFIRMED, {"id": message_id_of(number)}))

    def _rounded(self, amount: float) -> int:
        return int(amount + self._random.random())

    def _pick(self, folder: str, amount: float) -> dict[int, tuple[int, set[str]]]:
        """Select a folder, and return the number and the tags of some mails by their UIDs."""
        if not (wanted := self._rounded(amount)):
            return {}
        end = self.client.select_folder(folder)[b"UIDNEXT"]
        uids = range(max(1, end - _RECENT) if self._random.random() < 0.8 else 1, end)
        chosen = self._random.sample(uids, min(wanted, len(uids)))
        answers = self.client.fetch(chosen, ["FLAGS", _MESSAGE_ID.replace(b"[", b".PEEK[")])
        mails = {
            uid: (number_in(answer[_MESSAGE_ID].decode()), tags_in(answer[b"FLAGS"]))
            for uid, answer in answers.items()
            if answer.get(_MESSAGE_ID)  # or else mailglean has just moved it
        }
        latest = self._turn - _LEFT_ALONE
        return {uid: mail for uid, mail in mails.items() if self._touched_in.get(mail[0], latest) <= latest}

    def _retag(self, uid: int, number: int, tags: set[str]) -> None:
        new = self._random.choice(sorted({"tax", "order", "notification"} - tags))
        self.client.add_flags([uid], [KEYWORD_PREFIX + new], silent=True)
        self.client.remove_flags([uid], [KEYWORD_PREFIX + min(tags)], silent=True)
        self.client.noop()
        if self.client.search(["UID", uid]):
            self._note("re-tagged", number, {new: True, min(tags): False})
        else:
            self._deeds.raced.add(number)

    def _retag_and_archive(self, uid: int, number: int, tags: set[str]) -> None:
        self._retag(uid, number, tags)
        self.client.move([uid], "Archive")

    def _file(self, uid: int, number: int, tags: set[str]) -> None:
        if "bill" not in tags:
            self.client.move([uid], "Bills")
            self._note("moved into Bills", number, {"bill": True})

    def _take_out(self, uid: int, number: int, tags: set[str]) -> None:
        if "bill" in tags:
            self.client.move([uid], "INBOX")
            self._note("moved out of Bills", number, {"bill": False})

    def _label(self, uid: int, number: int, tags: set[str]) -> None:
        category = self._random.choice(sorted({"bill", "order", "newsletter"} - tags))
        with self._database.write() as connection:
            id_ = connection.scalar(select(messages.c.id).filter_by(message_id=message_id_of(number)))
            choose_category(connection, OwnedMail(id_, self.name), category, "cli")
        self._note("labelled in the store", number, {category: True})

    def _note(self, deed: str, number: int, changes: dict[str, bool]) -> None:
        self._deeds.counts[deed] += 1
        self._deeds.corrections[number] = changes

    def _pay(self) -> None:
        latest = select(records).order_by(records.c.id.desc()).limit(300).subquery()
        unpaid = select(latest.c.id).filter_by(owner=self.name, kind="bill").where(latest.c.state != "paid")
        try:
            with self._database.write() as connection:
                if ids := list(connection.scalars(unpaid)):
                    bill = require_record(connection, self._random.choice(ids))
                    mark_paid(connection, bill.id)
                    self._deeds.paid.add(OwnedMail(bill.mails[0].message, self.name))
                    self._deeds.counts["paid"] += 1
        except UserError:  # its mail was relabelled, and linking had not got to it yet
            self._deeds.counts["refused when paying"] += 1
