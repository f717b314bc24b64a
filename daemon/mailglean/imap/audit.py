"""Comparing what is known of a folder with the server's count of it, so that no mail is missed silently."""

import logging
from itertools import chain
from typing import NamedTuple

from mailglean.imap.mailbox import Mailbox, Miscounted, Selected
from mailglean.imap.presence import check_presence, stored_uids
from mailglean.imap.uid_set import UidSet
from mailglean.store import Database, accounts, copies
from mailglean.store.accounts import FolderState
from mailglean.store.forgotten import count_forgotten

_NAMED_UIDS = 5

log = logging.getLogger(__name__)


class Finding(NamedTuple):
    problem: str | None = None
    has_missed_mail: bool = False  # which is now among the folder's `unfetched`


class Auditor:
    """Checks the folders that have been read to their end."""

    def __init__(self, mailbox: Mailbox, database: Database) -> None:
        self._mailbox = mailbox
        self._database = database
        self._agreed: dict[str, Selected] = {}  # each folder as it was when the counts last agreed
        # The UIDs that rightly have no row: mail that was forgotten, or is marked as deleted.
        self._left_out: dict[tuple[str, int], set[int]] = {}

    def check(self, folder: FolderState, seen: Selected) -> Finding:
        """Compare a folder with the store, unless `seen` shows that it has not changed since they agreed."""
        agreed = self._agreed.get(folder.folder)
        if folder.oldest_uid or (agreed and agreed.has_same_mail(seen) and not folder.unfetched):
            return Finding()
        selected = self._mailbox.reopen(folder.folder, folder.uidvalidity)
        left_out = self._left_out.get((folder.folder, folder.uidvalidity), set())
        with self._database.read() as connection:
            known = copies.count_present(connection, folder) + len(
                left_out.union(folder.unfetched, folder.unstored)
            )
        try:
            if known != selected.exists and self._find_missed(folder, left_out):
                return Finding(has_missed_mail=True)
        except Miscounted as error:
            return Finding(f'Not all mail in "{folder.folder}" can be read: {error}. None is taken as gone.')
        if folder.unfetched:
            return Finding(_describe_unfetched(folder, selected.exists))
        if not agreed or agreed.uidvalidity != folder.uidvalidity:
            self._finish_first_check(folder)
        self._agreed[folder.folder] = seen
        return Finding()

    def _find_missed(self, folder: FolderState, left_out: set[int]) -> bool:
        """Compare UID by UID, and have missed mail fetched. Returns whether there is any."""
        present = self._mailbox.all_uids()
        check_presence(self._mailbox, self._database, folder, present)
        unknown = self._without_row(folder, present)
        new = unknown.difference(left_out, folder.unfetched, folder.unstored)
        missed = new - {
            uid for uid, mail in self._mailbox.fetch_flags(sorted(new)).items() if mail.is_deleted
        }
        with self._database.write() as connection:
            if len(missed) <= count_forgotten(connection):  # forgotten mail must not be downloaded again
                missed = set()
            folder.unfetched = sorted(missed | (present & set(folder.unfetched)))
            folder.unstored = sorted(present & set(folder.unstored))
            accounts.save_folder_state(connection, folder)
        self._left_out[folder.folder, folder.uidvalidity] = unknown.difference(folder.unfetched)
        if missed:
            log.warning(
                "%s: %d mails in %s were missed; reading them.", folder.owner, len(missed), folder.folder
            )
        return bool(missed)

    def _without_row(self, folder: FolderState, present: UidSet) -> set[int]:
        stored = UidSet(chain.from_iterable(stored_uids(self._database, folder)))
        return {uid for uid in present if uid < folder.next_uid and uid not in stored}

    def _finish_first_check(self, folder: FolderState) -> None:
        """Only now is it sure that mail which has a place under an earlier UIDVALIDITY alone has left."""
        if self._mailbox.may_hide_old_mail:
            log.warning("%s: the server may show only the newest mail of %s.", folder.owner, folder.folder)
        with self._database.write() as connection:
            copies.retire_renumbered(connection, folder)


def _describe_unfetched(folder: FolderState, exists: int) -> str:
    uids = ", ".join(map(str, folder.unfetched[:_NAMED_UIDS])) + ", ..." * (
        len(folder.unfetched) > _NAMED_UIDS
    )
    return (
        f'The server has not given {len(folder.unfetched)} of the {exists} mails in "{folder.folder}"'
        f" (UID {uids}). mailglean asks again every hour and at each start."
    )
