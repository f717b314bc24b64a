"""Following the mail that the owner moves, and telling corrections from tidying.

A server shows a move as two events: a copy leaves one folder, and a new copy arrives in another. They can be
seen in either order. Each is marked with `moved_at` until it is matched with the other, or until it is clear
that there is no other. Nothing is written to the mail meanwhile, so a tag that the owner changed just before
the move is not put back.

A move is a correction if it takes a mail into or out of a label folder, or if the two copies have different
tags. Archiving and trashing are tidying, and teach nothing. `its_copies` always means all the stored copies
of one mail, including those that have left.
"""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta

from sqlalchemy import Connection

from mailglean.imap.download import Downloader
from mailglean.imap.junk import JunkFolders, note_junk_keywords
from mailglean.imap.keyword_corrections import ALWAYS_BULK, FlagChange, record_corrections
from mailglean.imap.mailbox import Mailbox
from mailglean.imap.plan import wanted_in
from mailglean.imap.refusals import Refused
from mailglean.imap.removal import look_up
from mailglean.store import Database, accounts, copies
from mailglean.store.accounts import FolderState
from mailglean.store.copies import Flags, MailCopy, Tags
from mailglean.store.journal import place_of
from mailglean.store.labelling import correct, labels_of, removed_by_move
from mailglean.store.locations import OwnedMail
from mailglean.store.mail_digests import junk
from mailglean.store.schema import now
from mailglean.store.statements import batches
from mailglean.store.suspects import suspect_reasons

_DROPPED_IF_ALL = 5  # mails that are moved together and all arrive without their tags


def note_arrivals(
    connection: Connection, mailbox: Mailbox, folder: FolderState, arrived: Collection[MailCopy]
) -> None:
    """Mark new copies of known mail as half of a move. One in a label folder gives the mail that label."""
    new = [copy for copy in arrived if copy.uid >= folder.first_new_uid]
    stored = copies.copies_of(connection, folder.owner, {copy.message for copy in new})
    # Suspect mail that is new to the store may have come out of a junk folder that is not watched.
    suspect = suspect_reasons(connection, [copy.owned for copy in new])
    copies.mark_moved(connection, [c for c in new if len(stored[c.message]) > 1 or c.owned in suspect])
    labels = mailbox.labels_of_folder.get(folder.folder, [])
    if not labels or mailbox.role(folder.folder):
        return
    if len(labels) > 1:
        _give_labels_back(connection, [copy.owned for copy in new], labels)
        return
    for copy in new:
        folders = [other.folder for other in stored[copy.message] if other.location != copy.location]
        # The mail has been in this folder before and still has the label, so its return says nothing new.
        is_back = folder.folder in folders and labels[0] in labels_of(connection, [copy.owned])[copy.owned]
        if set(folders) - {folder.folder} and not is_back:
            correct(connection, copy.owned, labels[0], True, "folder")


def _give_labels_back(connection: Connection, mails: list[OwnedMail], labels: list[str]) -> None:
    """A shared folder does not say which label is meant, unless the mail lost one by leaving it."""
    held = labels_of(connection, mails)
    for mail, label in removed_by_move(connection, mails):
        if label in labels and set(held[mail]).isdisjoint(labels):
            correct(connection, mail, label, True, "folder")


class MoveReader:
    """Matches arrivals with departures. It waits `wait_seconds` for the second half of a move."""

    def __init__(
        self, mailbox: Mailbox, database: Database, downloader: Downloader, wait_seconds: float
    ) -> None:
        self._mailbox = mailbox
        self._database = database
        self._owner = mailbox.account.name
        self._wait = timedelta(seconds=wait_seconds)
        self._junk = JunkFolders(mailbox, database, downloader)

    def is_due(self) -> bool:
        """Whether a copy has waited long enough for the other half of its move."""
        with self._database.read() as connection:
            return bool(copies.moved_messages(connection, self._owner, now() - self._wait, limit=1))

    def match(self) -> None:
        """Record what the moves mean of which both halves have been seen."""
        moves = []
        for mails in self._moved_mails(now(), only_arrived=True):
            arrived = [copy for its_copies in mails for copy in _arrived(its_copies)]
            self._junk.trust_rescued(arrived)
            moves += [its_copies for its_copies in mails if _arrived(its_copies) and _left(its_copies)]
        if not moves:
            return
        changes = [_change_in_move(copy, _left(mail)) for mail in moves for copy in _arrived(mail)]
        losses = sum(bool(change.lost_tags) for change in changes)
        tagged = sum(bool(change.before.tags) for change in changes)
        # When so many mails lose their tags on the way, the mail program dropped them, not the owner.
        is_bulk = losses >= ALWAYS_BULK or tagged == losses >= _DROPPED_IF_ALL
        with self._database.write() as connection:
            counted = [c for c in changes if not c.lost_tags or not (is_bulk or self._is_accidental_loss(c))]
            self._record_tags(connection, counted)
            for before, after in changes:
                if before.other_flags is not None:
                    # A move shows what was added. What is missing may have been dropped on the way.
                    flags = before.other_flags | (after.other_flags or Flags())
                    note_junk_keywords(connection, self._mailbox, after, before.other_flags, flags)
            for its_copies in moves:
                _take_labels_off(connection, self._mailbox, self._taken_out(its_copies))
            copies.finish_moves(connection, moves)

    def refresh_folders(self) -> None:
        """A mail program makes its junk folder or its archive when it first needs one."""
        if self._has_moves():
            self._mailbox.list_folders()

    def _has_moves(self) -> bool:
        with self._database.read() as connection:
            return bool(copies.moved_messages(connection, self._owner, now(), limit=1))

    def finish_round(self, started: datetime, has_read_all: bool) -> bool:
        """Look at the junk folders, and stop waiting for moves that have no other half.

        `has_read_all` says that all new mail was read that came before `started`. Returns whether more work
        is waiting.
        """
        more = self._junk.scan()
        self.match()
        if has_read_all:
            self._finish_unmatched(started - self._wait)
        return more or self.is_due()

    def _finish_unmatched(self, before: datetime) -> None:
        """Deal with the copies that arrived from, or left for, a place that is not watched."""
        mails = [its_copies for some in self._moved_mails(before) for its_copies in some]
        arrived = [(copy, its_copies) for its_copies in mails for copy in _arrived(its_copies)]
        arrived += self._in_archives(mails)
        changes = [change for copy, its_copies in arrived if (change := _change_while_away(copy, its_copies))]
        unlabelled = [copy for its_copies in mails for copy in self._unlabelled_in_gmail(its_copies)]
        with self._database.write() as connection:
            self._record_tags(connection, [c for c in changes if not self._is_old_copy(connection, c)])
            _take_labels_off(connection, self._mailbox, unlabelled if len(unlabelled) < ALWAYS_BULK else [])
            copies.finish_moves(connection, mails)
            junk.drop_left(connection, self._owner, before)

    def _moved_mails(self, before: datetime, only_arrived: bool = False) -> Iterator[list[list[MailCopy]]]:
        """Yield, in batches, the copies of each mail that arrived or left earlier than `before`."""
        with self._database.read() as connection:
            messages = copies.moved_messages(connection, self._owner, before, only_arrived)
        for some in batches(messages):
            with self._database.read() as connection:
                mails = copies.copies_of(connection, self._owner, some)
            yield list(mails.values())

    def _record_tags(self, connection: Connection, changes: list[FlagChange]) -> None:
        account = accounts.account_states(connection)[self._owner]
        if account.mode != "database":
            counted = [change for change in changes if self._mailbox.role(change.after.folder) != "junk"]
            record_corrections(connection, self._mailbox, counted)

    def _is_old_copy(self, connection: Connection, change: FlagChange) -> bool:
        """Tags are not kept up to date in an unwatched folder, so a copy there may show a dropped label."""
        before, after = change
        if after.folder in self._mailbox.watched:
            return False
        wanted = wanted_in(connection, self._mailbox, [after.message])[after.message]
        return not wanted.dropped(before).isdisjoint(after.tags or ())

    def _is_accidental_loss(self, change: FlagChange) -> bool:
        """Whether the place that a mail went to shows that its lost tags are no correction."""
        folder = change.after.folder
        its_labels = self._mailbox.labels_of_folder.get(folder, [])
        is_replaced = folder == change.before.folder  # as when a mail program deletes an attachment
        return (
            is_replaced or self._mailbox.role(folder) == "trash" or bool(change.lost_tags & set(its_labels))
        )

    def _taken_out(self, its_copies: list[MailCopy]) -> list[MailCopy]:
        """Return the copies that the owner moved out of a label folder because the label is wrong."""
        mailbox, arrived, left = self._mailbox, _arrived(its_copies), _left(its_copies)
        filed = [copy for copy in left if copy.folder in mailbox.labels_of_folder]
        if len(arrived) <= len(left) - len(filed):  # other copies can account for every arrival
            return []
        return [copy for copy in filed if self._is_elsewhere(copy, arrived, its_copies)]

    def _unlabelled_in_gmail(self, its_copies: list[MailCopy]) -> list[MailCopy]:
        """In Gmail a folder is a label, and trashing a mail takes it out of all its folders at once."""
        live = [copy for copy in its_copies if not copy.has_left]
        left = _left(its_copies) if self._mailbox.is_gmail else []
        return [copy for copy in left if self._is_elsewhere(copy, live, its_copies)]

    def _is_elsewhere(self, left: MailCopy, places: list[MailCopy], its_copies: list[MailCopy]) -> bool:
        """Whether a mail is out of the folder of `left`, and one of `places` is an ordinary other folder."""
        mailbox = self._mailbox
        if mailbox.role(left.folder) or any(c.folder == left.folder and not c.has_left for c in its_copies):
            return False
        # A subfolder such as Bills/Paid is not elsewhere, unless it is a label folder itself.
        return any(
            copy.folder in mailbox.labels_of_folder or left.folder not in mailbox.parents(copy.folder)
            for copy in places
            if not mailbox.role(copy.folder)
        )

    def _in_archives(self, mails: list[list[MailCopy]]) -> list[tuple[MailCopy, list[MailCopy]]]:
        """Return the mails that are now only in an unwatched archive: each as it is there, and as it was."""
        archived = {}
        for its_copies in mails:
            live = [copy for copy in its_copies if not copy.has_left]
            if live and not any(copy.folder in self._mailbox.watched for copy in live):
                archived[place_of(live[-1])] = live[-1], [copy for copy in its_copies if copy.has_left]
        with suppress(Refused):
            shown = look_up(self._mailbox, archived)
            return [
                (replace(c, tags=shown[at].tags), left) for at, (c, left) in archived.items() if at in shown
            ]
        return []


def _arrived(its_copies: list[MailCopy]) -> list[MailCopy]:
    return [copy for copy in its_copies if copy.moved_at and not copy.has_left]


def _left(its_copies: list[MailCopy]) -> list[MailCopy]:
    return [copy for copy in its_copies if copy.moved_at and copy.has_left]


def _change_in_move(arrived: MailCopy, left: list[MailCopy]) -> FlagChange:
    """Compare a new copy with the most similar of those that left."""
    tags = arrived.tags or Tags()
    for copy in left:
        copy.confirm_tags(tags)
    return FlagChange(min(left, key=lambda copy: len(tags ^ (copy.tags or Tags()))), arrived)


def _change_while_away(arrived: MailCopy, its_copies: list[MailCopy]) -> FlagChange | None:
    """Compare a mail that turns up again with the last copy that left, if it has a tag that is new.

    A missing tag alone says nothing here: this may be an old copy, or a second delivery.
    """
    others = [copy for copy in its_copies if copy is not arrived]
    gone = [copy for copy in others if copy.has_left]
    if not gone or not arrived.tags:
        return None
    seen = {label for copy in others for label in copy.confirm_tags(arrived.tags) | copy.labels}
    return FlagChange(gone[-1], arrived) if arrived.tags - seen else None


def _take_labels_off(connection: Connection, mailbox: Mailbox, left: list[MailCopy]) -> None:
    """Take off each mail the labels of the folder that it left."""
    labels = labels_of(connection, [copy.owned for copy in left])
    for copy in left:
        for label in mailbox.labels_of_folder.get(copy.folder, []):
            # Learning may have taken the label off just now. Without a correction it could come back.
            if label in labels[copy.owned] or label in copy.labels:
                correct(connection, copy.owned, label, False, "folder")
