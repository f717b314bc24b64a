"""Synchronising one account with the store, in rounds, over one connection."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from mailglean.imap.audit import Auditor
from mailglean.imap.download import Downloader, allowance
from mailglean.imap.fetching import Fetcher
from mailglean.imap.following import Follower
from mailglean.imap.keyword_corrections import KeywordReader
from mailglean.imap.mailbox import Mailbox, Miscounted, Selected
from mailglean.imap.moves import MoveReader
from mailglean.imap.old_headers import HeaderFetcher
from mailglean.imap.presence import check_presence, may_have_lost_mail
from mailglean.imap.preview import Preview
from mailglean.imap.refusals import Refused
from mailglean.imap.transfers import settle_transfers
from mailglean.imap.undo import Undoer
from mailglean.imap.writer import Writer
from mailglean.ingest.derived import catch_up
from mailglean.ingest.pipeline import Pipeline
from mailglean.store import accounts, copies
from mailglean.store.accounts import FolderState
from mailglean.store.schema import now

_ROUND_SECONDS = 10  # reading mail pauses after this long, to look for changes that IDLE does not announce
_PROGRESS_SECONDS = 10

log = logging.getLogger(__name__)


class Session:
    """One connection's work on an account.

    `run` names this run in the journal, and is None in a dry run. `learn` is called before mail is fetched.
    With `only_undo`, the folders are read as far as an undo needs, and nothing but that undo is written.
    `is_sample` says that only some of the mail is meant to be read, so that the rest is not missed.
    """

    def __init__(
        self,
        mailbox: Mailbox,
        pipeline: Pipeline,
        downloader: Downloader,
        run: str | None,
        is_interrupted: Callable[[], bool],
        learn: Callable[[], object],
        move_wait_seconds: float = 0,
        only_undo: bool = False,
        preview: Preview | None = None,
        is_sample: bool = False,
    ) -> None:
        self._mailbox = mailbox
        self._faults: dict[str, str] = {}  # by folder, in the last round
        self._database = pipeline.database
        self._config = pipeline.config
        self._owner = mailbox.account.name
        self._is_dry = run is None
        self._downloader = downloader
        self._learn = learn
        self._writer = Writer(mailbox, self._database, run, preview)
        self._only_undo = only_undo
        self._follower = Follower(mailbox, pipeline, downloader)
        self._undoer = Undoer(mailbox, self._database, self._follower)
        self._keywords = KeywordReader(mailbox, self._database)
        self._moves = MoveReader(mailbox, self._database, downloader, move_wait_seconds)
        self._headers = HeaderFetcher(mailbox, self._database, downloader)
        self._round_ends = self._next_progress = 0.0
        self._fetcher = Fetcher(
            mailbox,
            pipeline,
            downloader,
            self._write_some,
            lambda: is_interrupted() or time.monotonic() > self._round_ends,
        )
        self._auditor = None if is_sample else Auditor(mailbox, self._database)
        self._differences: dict[str, str | None] = {}  # between each folder and the store
        self._seen: dict[str, Selected] = {}
        self._retrying = self._is_at_limit = False
        with self._database.read() as connection:
            self._folders = accounts.folder_states(connection, self._owner)

    @property
    def problem(self) -> str | None:
        """The faults of single folders and writes, as one message. None if all is well."""
        problems = [*self._faults.values(), *self._differences.values(), self._follower.problem]
        problems += [self._writer.refusal, self._undoer.problem]
        return " ".join(filter(None, problems)) or None

    def retry(self) -> None:
        """In the next round, try again what the server refused."""
        self._retrying, self._writer.refusal = True, None
        self._downloader.forgive()
        self._fetcher.retry()
        self._undoer.retry()
        self._follower.retry()
        with self._database.write() as connection:
            copies.queue_refused(connection, self._owner)

    def has_work(self) -> bool:
        """Whether a round is due for a reason that IDLE does not announce. Sends nothing to the server."""
        if self._keywords.is_due() or self._moves.is_due() or self._is_undo_due():
            return True
        with self._database.read() as connection:
            return bool(copies.waiting_messages(connection, self._owner, 1))

    def round(self) -> bool:
        """Read the owner's changes, then new mail, then some old mail. Returns whether more is waiting."""
        self._faults = {}
        if not self._is_dry:
            settle_transfers(self._mailbox, self._database)
        if self._retrying or not all(map(self._mailbox.has_folder, self._mailbox.watched)):
            self._mailbox.list_folders()
        started = now()
        folders = [folder for name in self._mailbox.watched if (folder := self._look_at(name))]
        self._check_deleted_folders()
        self._round_ends = time.monotonic() + _ROUND_SECONDS
        more = False
        for folder in sorted(folders, key=self._reading_order):
            self._moves.match()
            self._learn()  # before each folder, because the moves into the last one may have taught
            with self._faults_of(folder.folder):
                more |= self._fetcher.take_new(folder, self._seen[folder.folder].uidnext)
                more |= self._fetcher.take_unfetched(folder)
        self._retrying = False
        more = more or self._audit(folders)
        self._moves.refresh_folders()
        is_undoing = self._is_undo_due() or self._undoer.needs_old_mail
        is_following = self._follower.follow([one.folder for one in folders if one.oldest_uid], is_undoing)
        more |= is_following
        more |= self._moves.finish_round(started, has_read_all=not more)
        if is_undoing and not is_following:
            more |= self._undoer.work()
        if self._mailbox.account.reply_tags and not self._only_undo:  # so that `run --once` writes them
            more |= next(catch_up(self._database, self._config), None) is not None
        wants_old_mail = self._undoer.needs_old_mail or not self._only_undo
        more = self._write_some() or more or (wants_old_mail and self._backfill(folders))
        if not (more or self._only_undo):
            more = self._fetch_old_headers(folders) or self._follower.restore_some_text()
        self._report(folders)
        return more

    def _is_undo_due(self) -> bool:
        return not self._is_dry and self._undoer.is_due()

    def _audit(self, folders: list[FolderState]) -> bool:
        """Returns whether mail was found that had been missed."""
        self._differences, has_missed = {}, False
        for folder in folders:
            if self._auditor and folder.folder not in self._faults:
                with self._faults_of(folder.folder):
                    finding = self._auditor.check(folder, self._seen[folder.folder])
                    self._differences[folder.folder] = finding.problem
                    has_missed |= finding.has_missed_mail
        return has_missed

    def _write_some(self) -> bool:
        return not self._only_undo and self._writer.write_some()

    def _reading_order(self, folder: FolderState) -> tuple[bool, bool]:
        """The inbox is read after the folders that mail is moved to, and junk after the inbox."""
        return self._mailbox.role(folder.folder) == "junk", folder.folder == self._mailbox.inbox

    def _check_deleted_folders(self) -> None:
        """A missing folder that is still in `folders` is reported as a fault, and its mail stays."""
        mailbox = self._mailbox
        required = {mailbox.resolve(name) for name in mailbox.account.folders}
        for name, folder in self._folders.items():
            if name not in required and not mailbox.has_folder(name):
                self._faults.pop(name, None)
                self._seen.pop(name, None)
                self._follower.check_deleted(folder)

    def _look_at(self, name: str) -> FolderState | None:
        """Read the changes to a folder's known mail: what left it, and whose flags changed."""
        if name in self._mailbox.labels_of_folder and not self._mailbox.has_folder(name):
            if name not in self._folders:  # so that mail which the owner puts there later counts as new
                self._save(FolderState(self._owner, name))
            return None
        with self._faults_of(name):
            selected = self._mailbox.select(name)
            folder = self._state_of(selected)
            if may_have_lost_mail(self._mailbox, self._seen.get(name)):
                with suppress(Miscounted):  # the audit reports it, and new mail is still read
                    check_presence(self._mailbox, self._database, folder, self._mailbox.all_uids())
            self._seen[name] = selected
            self._keywords.read(folder, self._writer.is_tagging)
            return folder
        return None

    def _state_of(self, selected: Selected) -> FolderState:
        known = self._folders.get(selected.name)
        if known and known.uidvalidity == selected.uidvalidity:
            return known
        folder = FolderState(self._owner, selected.name, selected.uidvalidity, modseq=selected.modseq)
        if known is None or known.uidvalidity:
            folder.first_new_uid = folder.oldest_uid = folder.next_uid = selected.uidnext
            folder.backfill_total = selected.exists
        with self._database.read() as connection:
            if known and copies.count_present(connection, known):  # not if it was deleted and made again
                log.warning("%s: the server renumbered %s, so it is read again.", self._owner, selected.name)
        self._save(folder)
        return folder

    def _save(self, folder: FolderState) -> None:
        with self._database.write() as connection:
            accounts.save_folder_state(connection, folder)
            copies.untrack_renumbered(connection, folder)
        self._folders[folder.folder] = folder

    def _backfill(self, folders: list[FolderState]) -> bool:
        waiting = [folder for folder in folders if folder.oldest_uid and folder.folder not in self._faults]
        was_at_limit = self._is_at_limit
        self._is_at_limit = bool(waiting) and allowance(self._mailbox, self._database) <= 0
        if self._is_at_limit and not was_at_limit:
            log.warning("%s: today's download limit is reached; old mail waits for tomorrow.", self._owner)
        for folder in [] if self._is_at_limit else waiting:
            with self._faults_of(folder.folder):
                self._fetcher.take_old(folder)
                self._log_progress(folder)
                return True
        return False

    def _fetch_old_headers(self, folders: list[FolderState]) -> bool:
        for folder in folders:
            with self._faults_of(folder.folder):
                if folder.folder not in self._faults and self._headers.take_some(folder):
                    return True
        return False

    def _log_progress(self, folder: FolderState) -> None:
        if folder.backfill_total and (not folder.oldest_uid or time.monotonic() > self._next_progress):
            self._next_progress = time.monotonic() + _PROGRESS_SECONDS
            done, total = folder.backfill_done, folder.backfill_total
            if done < total or not folder.oldest_uid:
                log.info("%s: read %d of %d old mails in %s.", self._owner, done, total, folder.folder)

    def _report(self, folders: list[FolderState]) -> None:
        with self._database.write() as connection:
            accounts.set_account_state(
                connection,
                self._owner,
                backfill_done=sum(folder.backfill_done for folder in folders),
                backfill_total=sum(folder.backfill_total for folder in folders),
                last_sync_at=now(),
                last_error=self.problem,
            )

    @contextmanager
    def _faults_of(self, name: str) -> Iterator[None]:
        """Record a refusal as this folder's fault, so that the other folders go on."""
        try:
            yield
        except Refused as error:
            self._mailbox.list_folders()
            advice = "" if self._mailbox.has_folder(name) else " Check its name in folders."
            self._faults[name] = f'Cannot read the folder "{name}": {error}.{advice}'
