"""Junk keywords and junk folders, which make mail suspect, and the owner's ways to overrule them."""

import hashlib
from collections.abc import Collection, Iterator
from contextlib import suppress

from sqlalchemy import Connection

from mailglean.imap.download import Downloader, Summary, by_size
from mailglean.imap.mailbox import Mailbox, Selected
from mailglean.imap.refusals import Refused, refusals
from mailglean.ingest.owner_labels import trust
from mailglean.store import Database, copies
from mailglean.store.accounts import FolderState
from mailglean.store.copies import Flags, MailCopy, by_folder
from mailglean.store.identity import find_stored
from mailglean.store.labelling import already_owned
from mailglean.store.locations import OwnedMail
from mailglean.store.mail_digests import junk
from mailglean.store.statements import BATCH, batches
from mailglean.store.suspects import mark_suspect, suspect_reasons

_IN_JUNK_FOLDER = "it is in a junk folder"
_MARKED_AS_JUNK = "it is marked as junk"
_JUNK = frozenset({"$junk", "junk"})
_NOT_JUNK = "$notjunk"
# Thunderbird's filter sets NonJunk by itself on all mail that it passes, so these only count against Junk.
_OTHER_NOT_JUNK = frozenset({"nonjunk", "notjunk"})


def is_junk(mailbox: Mailbox, folder: str, flags: Flags) -> bool | None:
    """Return what its folder and flags say of a mail: junk, not junk, or None if they say nothing."""
    role = mailbox.role(folder)
    if role == "junk":
        return True
    if bool(flags & _JUNK) == (_NOT_JUNK in flags):  # with both, neither counts (RFC 9051 section 2.3.2)
        return None
    if flags & _JUNK:
        return True
    return None if role == "trash" else False  # in Trash, $NotJunk may be older than a stay in Junk


def note_junk_keywords(
    connection: Connection, mailbox: Mailbox, copy: MailCopy, before: Flags | None, after: Flags
) -> None:
    """Act on the junk keywords that a copy gained or lost. `before` is None if its flags were not known."""
    if before is None:
        if verdict := is_junk(mailbox, copy.folder, after):
            mark_suspect(connection, {copy.owned: _MARKED_AS_JUNK})
        elif verdict is False:
            _overrule(connection, [copy.owned])
        return
    gained, lost = after - before, before - after
    # A client that overwrites all flags drops the keyword too, and that says nothing about the mail.
    is_deliberate = after & _OTHER_NOT_JUNK or (
        gained | lost <= _JUNK and mailbox.role(copy.folder) != "junk"
    )
    if _NOT_JUNK in gained or (lost & _JUNK and not after & _JUNK and is_deliberate):
        _overrule(connection, [copy.owned])
    elif gained & _JUNK:
        mark_suspect(connection, {copy.owned: _MARKED_AS_JUNK}, by_owner=True)


def _overrule(connection: Connection, mails: Collection[OwnedMail]) -> None:
    if suspect := suspect_reasons(connection, mails):
        trust(connection, suspect)


class JunkFolders:
    """Follows the mail that enters and leaves the junk folders, whether or not they are watched.

    Only a few headers of each mail are fetched. A mail is downloaded only if it may be one that is stored.
    """

    def __init__(self, mailbox: Mailbox, database: Database, downloader: Downloader) -> None:
        self._mailbox = mailbox
        self._database = database
        self._downloader = downloader
        self._owner = mailbox.account.name
        self._scanned: dict[str, Selected] = {}
        self._unreadable: set[tuple[str, int]] = set()  # asked for again on the next connection
        self._folders: list[str] | None = None

    def scan(self) -> bool:
        """Mark the stored mail that is new in a junk folder as suspect. Returns whether more is waiting."""
        if (folders := self._mailbox.folders_with_role("junk")) != self._folders:
            with self._database.write() as connection:
                junk.drop_other_folders(connection, self._owner, folders)
            self._folders = folders
        more = False
        for name in folders:
            with suppress(Refused), refusals():
                more |= self._scan(name)
        return more

    def trust_rescued(self, arrived: Collection[MailCopy]) -> None:
        """Trust those of these new copies that their owner moved out of a junk folder."""
        mailbox = self._mailbox
        with self._database.read() as connection:
            suspect = suspect_reasons(connection, [copy.owned for copy in arrived])
        candidates = [
            c for c in arrived if c.owned in suspect and mailbox.role(c.folder) not in ("junk", "trash")
        ]
        if not (mail_of_digest := {digest: copy.owned for copy, digest in self._digests(candidates)}):
            return
        with self._database.read() as connection:
            rows = junk.with_digests(connection, self._owner, mail_of_digest)
        rescued = set()
        for row in rows:
            with suppress(Refused):
                if mailbox.select(row.folder).uidvalidity == row.uidvalidity:
                    flags = mailbox.fetch_flags([row.uid]).get(row.uid)
                    if flags is None or flags.is_deleted:
                        rescued.add(mail_of_digest[row.digest])
        if rescued:
            with self._database.write() as connection:
                trust(connection, rescued)

    def _scan(self, name: str) -> bool:
        selected = self._mailbox.select(name)
        if selected == self._scanned.get(name):
            return False
        folder = FolderState(self._owner, name, selected.uidvalidity)
        present = {uid for window in self._mailbox.windows(1, selected.uidnext) for uid in window}
        with self._database.read() as connection:
            known = junk.known_uids(connection, folder)
        new = sorted((uid for uid in present - known if (name, uid) not in self._unreadable), reverse=True)
        summaries = self._downloader.summaries(self._mailbox, new[:BATCH])
        junked = self._junked(self._stored_mails(folder, summaries))
        self._unreadable.update((name, uid) for uid in new[:BATCH] if uid not in summaries)
        digests = {uid: _digest(mail) for uid, mail in summaries.items()}
        with self._database.write() as connection:
            junk.drop_renumbered(connection, folder)
            junk.mark_left(connection, folder, known - present)
            junk.remember(connection, folder, digests)
            mark_suspect(connection, dict.fromkeys(junked, _IN_JUNK_FOLDER), by_owner=True)
        if len(new) <= BATCH:
            self._scanned[name] = selected
        return len(new) > BATCH

    def _stored_mails(self, folder: FolderState, summaries: dict[int, Summary]) -> dict[OwnedMail, str]:
        """Return the owner's stored mails among these, each with its digest in the selected folder."""
        with self._database.read() as connection:
            watched = {copy.uid: copy for copy in copies.copies_at(connection, folder, list(summaries))}
            known = copies.by_message_id(connection, self._owner, {s.message_id for s in summaries.values()})
        # Anybody can reuse a Message-ID, so the content has to match as well.
        uids = [uid for uid, mail in summaries.items() if mail.message_id in known and uid not in watched]
        flags = self._downloader.survey(self._mailbox, uids)
        found = {copy.owned: _digest(summaries[uid]) for uid, copy in watched.items() if not copy.has_left}
        for group in by_size([uid for uid in flags if not flags[uid].is_deleted], flags):
            mails = self._downloader.download(self._mailbox, {uid: flags[uid] for uid in group})
            with self._database.read() as connection:
                ids = dict(zip(mails, find_stored(connection, list(mails.values())), strict=True))
                owned = already_owned(connection, [message for message in ids.values() if message])
            for uid, message in ids.items():
                if message and (mail := OwnedMail(message, self._owner)) in owned:
                    found[mail] = _digest(summaries[uid])
        return found

    def _junked(self, found: dict[OwnedMail, str]) -> list[OwnedMail]:
        """Leave out second deliveries of a mail that is still in its folder, or they would hide a bill."""
        with self._database.read() as connection:
            stored = copies.copies_of(connection, self._owner, [mail.message for mail in found])
        junked = []
        for mail, digest in found.items():
            outside = [copy for copy in stored[mail.message] if self._mailbox.role(copy.folder) != "junk"]
            live = [copy for copy in outside if not copy.has_left]
            has_just_left = any(copy.has_left and copy.moved_at for copy in outside)
            digests = [] if has_just_left else [its_digest for _, its_digest in self._digests(live)]
            if not digests or digest in digests:
                junked.append(mail)
        return junked

    def _digests(self, its_copies: Collection[MailCopy]) -> Iterator[tuple[MailCopy, str]]:
        for group in by_folder(its_copies):
            with suppress(Refused):
                self._mailbox.enter(group[0].folder, group[0].uidvalidity, max(copy.uid for copy in group))
                for some in batches(group):
                    summaries = self._downloader.summaries(self._mailbox, [copy.uid for copy in some])
                    yield from ((c, _digest(summaries[c.uid])) for c in some if c.uid in summaries)


def _digest(mail: Summary) -> str:
    """A hash that a move or a copy preserves, and that differs between two deliveries of one mail."""
    return hashlib.sha256(b"%d %s" % (mail.size, mail.headers)).hexdigest()[:32]
