"""Following mail into folders that are not watched.

Mail in an archive is not gone, and archives are looked at in every round. The owner's other folders are
searched for two reasons only: a folder has vanished and may have been renamed, or an undo needs a mail. Mail
that its owner moved to one stays gone even if an undo finds it, so that its text is still erased.
"""

import logging
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

from mailglean.imap.download import Downloader
from mailglean.imap.mailbox import Mailbox
from mailglean.imap.presence import check_deleted
from mailglean.imap.refusals import Refused
from mailglean.imap.unwatched import UnwatchedFolders
from mailglean.ingest.pipeline import Pipeline
from mailglean.store import departures
from mailglean.store.accounts import FolderState
from mailglean.store.copies import by_message_id
from mailglean.store.departures import Departure
from mailglean.store.mail_digests import archived
from mailglean.store.schema import now

_SOUGHT_FOR = timedelta(days=90)  # a mail may come to an archive later, as from Trash
_NEWER_MAILS = 500  # how many other mails may have come into a folder after those that are sought

log = logging.getLogger(__name__)


class Follower:
    """Call `follow` after each reading of the watched folders."""

    def __init__(self, mailbox: Mailbox, pipeline: Pipeline, downloader: Downloader) -> None:
        self.problem: str | None = None
        self._mailbox = mailbox
        self._database = pipeline.database
        self._owner = mailbox.account.name
        self._folders = UnwatchedFolders(mailbox, pipeline, downloader)
        self._has_more = self._uses_archives = False
        self._names: list[str] | None = None
        self._sought_until: datetime | None = None  # mail that left before this has been looked for
        self._sought_again: set[int] = set()
        self._displaced: set[int] = set()  # the mails of folders that have just vanished
        sees_every_folder = mailbox.account.may_open("INBOX")  # unlike the scratch account of `doctor`
        if mailbox.is_gmail and sees_every_folder and not mailbox.archives():
            log.warning(
                '%s: archived mail counts as gone until "All Mail" is shown in IMAP. See Gmail\'s settings.',
                self._owner,
            )

    @property
    def is_complete(self) -> bool:
        """Whether all mail that has left was looked for in all archives."""
        return not (self._has_more or self.problem)

    def check_deleted(self, folder: FolderState) -> None:
        """Deal with a folder that the server no longer lists."""
        self._displaced |= check_deleted(self._mailbox, self._database, folder)

    def retry(self) -> None:
        """Have the next `follow` start afresh."""
        self._names = None
        self._folders.retry()

    def follow(self, unread: Collection[str], is_undoing: bool) -> bool:
        """Returns whether more work is waiting. `unread` are the watched folders with old mail to read."""
        mailbox, self.problem, self._has_more = self._mailbox, None, False
        # In Gmail an archived mail is not new in All Mail, so the backfill may be far from it.
        names = [
            n for n in self._archives() if n not in mailbox.watched or (mailbox.is_gmail and n in unread)
        ]
        if names != self._names:
            self._names, self._sought_until = names, None
            self._check_other_folders()
            self._drop_other_hashes()
        if names:
            self._search_archives(names)
        if not self._has_more and (self._displaced or is_undoing):
            self._search_other_folders()
        return self._has_more

    def restore_some_text(self) -> bool:
        """Fetch mail that was archived but has had its text erased. Returns whether there was any."""
        return self._folders.restore_some_text(set(self._names or ()).difference(self._mailbox.watched))

    def _archives(self) -> list[str]:
        """A subfolder of a label folder, such as Bills/Paid, is an archive too."""
        mailbox = self._mailbox
        below = [n for n in mailbox.other_folders() if mailbox.labels_of_folder.keys() & mailbox.parents(n)]
        return mailbox.archives() + below

    def _search_archives(self, names: list[str]) -> None:
        started = now()
        self._uses_archives = self._uses_archives or bool(self._not_archived())
        for name in names:
            with self._faults_of(name):
                self._folders.look_at(name, self._uses_archives)
                if self._uses_archives:
                    self._seek_again(self._folders.hash_some(name))
                    self._has_more |= self._folders.has_unhashed(name)
        sought = self._not_archived()
        self._has_more |= bool(sought) and not self._uses_archives  # the mail left an archive just now
        for name in names if sought else ():
            with self._faults_of(name):
                self._has_more |= self._folders.search(name, sought)
        if not (self._has_more or self.problem):
            self._sought_until, self._sought_again = started, set()

    def _seek_again(self, message_ids: set[str | None]) -> None:
        """A mail that was sought in vain may be among those that have come to an archive since."""
        if message_ids and self._sought_until:
            with self._database.read() as connection:
                self._sought_again.update(*by_message_id(connection, self._owner, message_ids).values())

    def _search_other_folders(self) -> None:
        """A mail that was moved to a folder is among its newest."""
        self._mailbox.list_folders()
        self._check_other_folders()
        with self._database.read() as connection:
            ids = self._displaced | departures.awaited_by_undo(connection, self._owner)
            lost = departures.lost(connection, self._owner, ids)
        for name in set(self._mailbox.other_folders()).difference(self._archives()) if lost else ():
            with self._faults_of(name):
                self._folders.look_at(name, is_searched=True)
                self._folders.hash_some(name, among_newest=len(lost) + _NEWER_MAILS)
                self._has_more |= self._folders.search(name, lost, lambda message: message in self._displaced)
                self._has_more |= self._folders.has_unhashed(name)
        if not self._has_more:
            self._displaced.clear()
            self._drop_other_hashes()

    @contextmanager
    def _faults_of(self, name: str) -> Iterator[None]:
        """A folder that was deleted is no fault. Nor is one that never opens, such as Exchange's Calendar."""
        try:
            yield
        except Refused as error:
            self._folders.forget(name)
            self._mailbox.list_folders()
            if not self._mailbox.has_folder(name):
                self._has_more = True
            elif name in self._archives():
                self.problem = f'Cannot look for archived mail in "{name}": {error}.'

    def _not_archived(self) -> list[Departure]:
        since = self._sought_until or now() - _SOUGHT_FOR
        with self._database.read() as connection:
            return departures.not_in(connection, self._owner, self._archives(), since, self._sought_again)

    def _check_other_folders(self) -> None:
        """Notice unwatched folders that have vanished, and mail that has left a renamed one."""
        mailbox, archives = self._mailbox, self._archives()
        with self._database.read() as connection:
            with_mail = departures.unwatched_folders_with_mail(connection, self._owner)
        for name in set(with_mail).difference(mailbox.watched):
            if not mailbox.has_folder(name):
                self.check_deleted(FolderState(self._owner, name))
            elif name not in archives:
                with self._faults_of(name):
                    self._folders.look_at(name, is_searched=False)

    def _drop_other_hashes(self) -> None:
        names = self._names or []
        with self._database.write() as connection:
            archived.drop_other_folders(connection, self._owner, names)
        self._folders.keep_only(names)
