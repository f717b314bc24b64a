"""Working through the writes that `mailglean undo` asked to reverse.

The process that holds the account does this, after it has read the folders, so an undo never races with a
write. An entry is given up only when every folder that may hold its mail has been read. Until then, and while
the server refuses, it is tried again.
"""

import time
from itertools import groupby

from mailglean.imap.connection import Backoff
from mailglean.imap.following import Follower
from mailglean.imap.locating import Locator, unknown_uids
from mailglean.imap.mailbox import Mailbox
from mailglean.imap.refusals import Refused
from mailglean.imap.removal import open_folder
from mailglean.imap.reversal import Reversal
from mailglean.store import Database, accounts, journal
from mailglean.store.journal import Entry, MailKey, mail_of
from mailglean.store.schema import now
from mailglean.store.statements import BATCH


class Undoer:
    """Carries out one account's undo. Call `work` after reading the folders, if there is any to do."""

    def __init__(self, mailbox: Mailbox, database: Database, follower: Follower) -> None:
        self.problem: str | None = None  # why some writes could not be undone yet
        self.needs_old_mail = False  # a mail may be in a folder whose backfill is not complete
        self._mailbox = mailbox
        self._database = database
        self._follower = follower
        self._owner = mailbox.account.name
        self._locator = Locator(mailbox, database)
        self._backoff = Backoff()
        self._next_try = 0.0
        self._postponed = 0  # entries, in the last pass
        self._blocked: set[MailKey] = set()  # mails with a postponed move, which their earlier moves wait for
        self._new_mail: set[tuple[str, int, int]] = set()  # folders with unread mail, and their UIDNEXT

    def is_due(self) -> bool:
        """Whether an undo was asked for, or postponed writes can be tried again. Cheap to ask."""
        with self._database.read() as connection:
            asked = journal.count_in(connection, self._owner, "undoing")
        return asked != self._postponed or (asked > 0 and time.monotonic() >= self._next_try)

    def retry(self) -> None:
        """Have the next call of `work` try the postponed writes, however recent the last try was."""
        self._next_try = 0

    def work(self) -> bool:
        """Undo what can be undone now, the latest first. Returns True to be called again after new mail."""
        new_mail_before, self._new_mail = self._new_mail, set()
        self.problem, self.needs_old_mail, self._postponed, self._blocked = None, False, 0, set()
        self._locator.start_again()
        below = None
        while True:
            with self._database.read() as connection:
                asked = journal.entries_in(connection, self._owner, "undoing", BATCH, below)
            if not asked:
                break
            below = asked[-1].id
            for _, group in groupby(asked, lambda entry: (entry.action, entry.target, entry.folder)):
                self._undo(list(group))
        if not self._postponed:
            self._locator, self._backoff = Locator(self._mailbox, self._database), Backoff()
            return False
        if self._new_mail - new_mail_before:
            self._next_try = 0
            return True
        if self._new_mail:
            self._report("new mail has to be read first")
        self._next_try = time.monotonic() + self._backoff.next()
        return False

    def _undo(self, entries: list[Entry]) -> None:
        with self._database.write() as connection:
            entries = journal.leave_overruled(connection, entries)
        is_transfer = any(entry.action in ("move", "copy") for entry in entries)
        ready = [entry for entry in entries if not (is_transfer and mail_of(entry) in self._blocked)]
        reversal = Reversal(self._mailbox, self._database, self._locator.find(ready))
        reversal.run(ready)
        for why in reversal.refusals.values():
            self._report(why)
        verdicts = reversal.verdicts
        finished = [entry for entry in ready if entry.id not in reversal.refusals]
        in_doubt = [entry.id for entry in finished if not verdicts[entry.id].is_final]
        if in_doubt and not self._has_read_all(min(in_doubt)):
            finished = [entry for entry in finished if verdicts[entry.id].is_final]
        with self._database.write() as connection:
            for state in ("undone", "left"):
                # Corrections that the reading found are older than the undo, and must not redo the write.
                in_state = [entry for entry in finished if verdicts[entry.id].state == state]
                journal.set_state(connection, in_state, state, undone_at=now())
        finished_ids = {entry.id for entry in finished}
        postponed = [entry for entry in entries if entry.id not in finished_ids]
        self._postponed += len(postponed)
        self._blocked.update(mail_of(entry) for entry in postponed if entry.action == "move")

    def _has_read_all(self, entry_id: int) -> bool:
        """Whether the store knows all mail that came into the watched folders since this entry was made."""
        with self._database.read() as connection:
            if journal.count_in(connection, self._owner, "unsure"):
                self._report("an interrupted move has to be finished first")
                return False
        if not self._follower.is_complete:
            self._report("the archives have to be searched first")
            return False
        try:
            return all(self._has_read(name, entry_id) for name in self._mailbox.watched)
        except Refused as error:
            self._report(f"a folder cannot be searched: {error}")
            return False

    def _has_read(self, name: str, entry_id: int) -> bool:
        try:
            if not open_folder(self._mailbox, name):
                return True
        except Refused as error:
            self._report(f'"{name}" cannot be read: {error}')
            return False
        selected = self._mailbox.selected
        with self._database.read() as connection:
            state = accounts.folder_states(connection, self._owner).get(name)
        if (
            not state
            or state.uidvalidity != selected.uidvalidity
            or any(unknown_uids(self._mailbox, self._database, state.next_uid))
        ):
            self._new_mail.add((name, selected.uidvalidity, selected.uidnext))
            return False
        with self._database.read() as connection:
            # If the folder was watched at the time of the write, what came since was read as new mail.
            is_old_mail_ruled_out = not (state.oldest_uid or state.unfetched) or journal.was_written_to(
                connection, state, entry_id
            )
        if any(uid >= state.first_new_uid or not is_old_mail_ruled_out for uid in state.unfetched):
            self._report(f'the server does not give all the mail in "{name}"')
            return False
        self.needs_old_mail |= not is_old_mail_ruled_out
        return is_old_mail_ruled_out

    def _report(self, why: str) -> None:
        self.problem = self.problem or f"Some writes cannot be undone yet: {why}."
