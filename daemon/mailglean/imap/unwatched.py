"""Finding stored mail in a folder that is not watched.

A mail that is found there gets a copy in the store. No other mail in such a folder is stored, and only an
undo writes to it. Gmail can be asked for a mail by its X-GM-MSGID. Other servers search slowly or wrongly, so
hashes of the Message-IDs in the folder are kept.
"""

import hashlib
import logging
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress

from mailglean.imap.download import Downloader, allowance, by_size
from mailglean.imap.locating import identify_mails
from mailglean.imap.mailbox import Mailbox, Miscounted, Selected
from mailglean.imap.presence import check_presence, may_have_lost_mail
from mailglean.imap.refusals import Refused
from mailglean.ingest.pipeline import Arrival, Pipeline
from mailglean.store import accounts, copies, departures
from mailglean.store.accounts import FolderState
from mailglean.store.copies import MailCopy
from mailglean.store.departures import Departure
from mailglean.store.erasing import without_text
from mailglean.store.journal import place_of
from mailglean.store.mail_digests import archived
from mailglean.store.statements import BATCH, batches

_KEYS_IN_SEARCH = 25
_MOST_WRONG_GUESSES = 50  # downloads for one Message-ID, which many mails may share or lack
_RESTORED_AT_ONCE = 128

IsKept = Callable[[int], bool]
log = logging.getLogger(__name__)


class UnwatchedFolders:
    """Call `look_at`, `hash_some` and `search` for a folder, in this order."""

    def __init__(self, mailbox: Mailbox, pipeline: Pipeline, downloader: Downloader) -> None:
        self._mailbox = mailbox
        self._pipeline = pipeline
        self._database = pipeline.database
        self._downloader = downloader
        self._owner = mailbox.account.name
        self._seen: dict[str, Selected] = {}
        self._unhashed: dict[str, list[int]] = {}
        self._downloaded: set[tuple[str, int, int]] = set()
        self._without_text: list[list[MailCopy]] | None = None  # in batches; None if not known

    def retry(self) -> None:
        self._seen.clear()
        self._without_text = None

    def forget(self, name: str) -> None:
        """Have the next look at this folder start afresh."""
        self._seen.pop(name, None)

    def keep_only(self, names: Collection[str]) -> None:
        self._seen = {name: self._seen[name] for name in names if name in self._seen}
        self._unhashed = {name: self._unhashed[name] for name in self._seen}
        self._downloaded = {place for place in self._downloaded if place[0] in names}

    def look_at(self, name: str, is_searched: bool) -> None:
        """Note which followed mail has left a folder, and which mail is new in it."""
        mailbox = self._mailbox
        with self._database.read() as connection:
            has_mail = copies.has_mail(connection, FolderState(self._owner, name))
        if name in mailbox.watched or not (has_mail or (is_searched and not mailbox.is_gmail)):
            return
        selected, before = mailbox.select(name), self._seen.get(name)
        if before and not may_have_lost_mail(mailbox, before):
            for window in () if mailbox.is_gmail else mailbox.windows(before.uidnext, selected.uidnext):
                self._unhashed[name] += window
        else:
            self._list_anew(FolderState(self._owner, name, selected.uidvalidity), has_mail)
        self._seen[name] = selected

    def has_unhashed(self, name: str) -> bool:
        return bool(self._unhashed.get(name))

    def hash_some(self, name: str, among_newest: int | None = None) -> set[str | None]:
        """Hash a batch of the mail that `look_at` has just found new, and return its Message-IDs."""
        mailbox = self._mailbox
        if among_newest and self.has_unhashed(name) and mailbox.selected.exists > among_newest:
            lowest = min(mailbox.newest_uids(among_newest), default=0)
            self._unhashed[name] = [uid for uid in self._unhashed[name] if uid >= lowest]
        if not self.has_unhashed(name):
            return set()
        message_ids = self._downloader.message_ids(mailbox, self._unhashed[name][-BATCH:])
        folder = FolderState(self._owner, name, mailbox.selected.uidvalidity)
        with self._database.write() as connection:
            archived.remember(connection, folder, {uid: _digest(id_) for uid, id_ in message_ids.items()})
        del self._unhashed[name][-BATCH:]
        return set(message_ids.values())

    def search(self, name: str, sought: list[Departure], is_kept: IsKept = lambda _: True) -> bool:
        """Store the copies of these mails that a folder holds. Returns whether more may be there.

        The copy of a mail for which `is_kept` is false is stored as gone.
        """
        mailbox = self._mailbox
        selected = mailbox.select(name) if mailbox.is_gmail else self._seen.get(name)
        if not selected:
            return False
        folder = FolderState(self._owner, name, selected.uidvalidity)
        if mailbox.is_gmail:
            by_id = {id_: mail.message for mail in sought for id_ in mail.gmail_ids}
            flags = mailbox.fetch_flags(self._matching([f"X-GM-MSGID {id_}" for id_ in by_id]))
            shown = {uid: by_id[f.gmail_id] for uid, f in flags.items() if f.gmail_id in by_id}
            self._keep(folder, shown, is_kept)
            # Mail that left before its X-GM-MSGID was stored.
            ids = [mail.message_id for mail in sought if mail.message_id and not mail.gmail_ids]
            candidates = self._matching([f'HEADER Message-ID "{id_}"' for id_ in ids if _is_quotable(id_)])
        else:
            candidates = list(self._with_same_message_id(folder, sought))
        found, has_more = self._verify(folder, candidates, is_kept)
        self._keep(folder, found, is_kept)
        return has_more

    def restore_some_text(self, names: Collection[str]) -> bool:
        """Fetch a batch of the mail in these folders whose text was erased. Returns whether there was any."""
        if self._without_text is None:
            with self._database.read() as connection:
                erased = departures.found_without_text(connection, self._owner, names)
            groups = copies.by_folder(erased)
            self._without_text = [list(some) for its in groups for some in batches(its, _RESTORED_AT_ONCE)]
        if not self._without_text or allowance(self._mailbox, self._database) <= 0:
            return False
        with suppress(Refused):  # `retry` has it tried again
            self._restore(self._without_text.pop())
        return True

    def _restore(self, mails: list[MailCopy]) -> None:
        places = {copy.uid: place_of(copy) for copy in mails}
        self._mailbox.enter(mails[0].folder, mails[0].uidvalidity, max(places))
        flags = self._downloader.survey(self._mailbox, list(places))
        for group in by_size(list(flags), flags):
            fetched = self._downloader.download(self._mailbox, {uid: flags[uid] for uid in group})
            with self._database.write() as connection:
                accounts.count_download(connection, self._owner, sum(map(len, fetched.values())))
            if arrivals := [Arrival(data, [places[uid]]) for uid, data in fetched.items()]:
                self._pipeline.ingest(arrivals, is_backfill=True)

    def _list_anew(self, folder: FolderState, has_mail: bool) -> None:
        try:
            present = self._mailbox.all_uids()
        except Miscounted as error:  # what the server does list can still be found
            present = error.listed
            log.warning("%s: in %s, %s.", self._owner, folder.folder, error)
        else:
            if has_mail:  # or it would bring back the copies that are meant to stay gone
                check_presence(self._mailbox, self._database, folder, present)
        with self._database.write() as connection:
            copies.retire_renumbered(connection, folder)
            archived.drop_renumbered(connection, folder)
            known = archived.known_uids(connection, folder)
            archived.drop(connection, folder, known - present)
        self._unhashed[folder.folder] = [] if self._mailbox.is_gmail else sorted(present - known)

    def _matching(self, keys: list[str]) -> list[int]:
        """Return the UIDs in the selected folder that match any of these search keys."""
        searches = ("OR " * (len(some) - 1) + " ".join(some) for some in batches(keys, _KEYS_IN_SEARCH))
        return [uid for criteria in searches for uid in self._mailbox.search(criteria)]

    def _with_same_message_id(self, folder: FolderState, sought: list[Departure]) -> Iterator[int]:
        wanted = Counter(_digest(mail.message_id) for mail in sought)
        for digests in batches(list(wanted)):
            with self._database.read() as connection:
                rows = archived.with_digests(connection, self._owner, digests)
            for row in sorted(rows, key=lambda row: -row.uid):
                is_here = (row.folder, row.uidvalidity) == (folder.folder, folder.uidvalidity)
                if is_here and wanted[row.digest] > -_MOST_WRONG_GUESSES:
                    wanted[row.digest] -= 1
                    yield row.uid

    def _verify(
        self, folder: FolderState, candidates: list[int], is_kept: IsKept
    ) -> tuple[dict[int, int], bool]:
        """Return the stored mail at each UID of one batch, and whether candidates are left.

        Anybody can reuse a Message-ID, so the content has to match as well.
        """
        place = folder.folder, folder.uidvalidity
        fresh = []
        for uids in batches(candidates):
            with self._database.read() as connection:
                stored = copies.copies_at(connection, folder, uids)
            known = {copy.uid for copy in stored if not (copy.is_gone and is_kept(copy.message))}
            fresh += [uid for uid in uids if uid not in known and (*place, uid) not in self._downloaded]
        if fresh:
            self._mailbox.enter(*place, max(fresh))
        identified = identify_mails(self._mailbox, self._database, fresh[:BATCH])
        found = {at.uid: key for at, keys in identified for key in keys if isinstance(key, int)}
        self._downloaded.update((*place, uid) for uid in fresh[:BATCH])
        return found, len(fresh) > BATCH

    def _keep(self, folder: FolderState, messages: Mapping[int, int], is_kept: IsKept) -> None:
        """Store these UIDs of the selected folder as copies of these mails."""
        for uids in batches(list(messages)):
            flags = self._mailbox.fetch_flags(uids)
            with self._database.write() as connection:
                found = departures.save_found(connection, folder, {uid: messages[uid] for uid in flags})
                for copy in found:
                    flags[copy.uid].note_on(copy)
                copies.track(connection, found)
                departures.keep_gone(connection, [copy for copy in found if not is_kept(copy.message)])
                if without_text(connection, {copy.message for copy in found}):
                    self._without_text = None


def _digest(message_id: str | None) -> str:
    return hashlib.sha256((message_id or "").encode(errors="replace")).hexdigest()[:16]


def _is_quotable(text: str) -> bool:
    return text.isascii() and text.isprintable() and not set(text) & set('"\\') and len(text) < 250
