"""Finding where a journalled mail is on the server now.

The store knows the places of stored mail in watched folders, and the server only has to confirm them.
Forgotten mail, and mail in an unwatched folder that was renumbered, are searched for by fingerprint.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from mailglean.imap.download import Downloader, allowance, by_size
from mailglean.imap.mailbox import Mailbox
from mailglean.imap.refusals import Refused
from mailglean.imap.removal import look_up, open_folder
from mailglean.store import Database, accounts, copies, journal
from mailglean.store.accounts import FolderState
from mailglean.store.copies import MailCopy
from mailglean.store.identity import find_stored
from mailglean.store.journal import Entry, MailKey, mail_of, place_of, target_of
from mailglean.store.locations import Location
from mailglean.store.statements import batches
from mailglean_models.mail import identify
from mailglean_models.result import BASE_FINGERPRINT


class FoundCopy(NamedTuple):
    place: Location
    is_deleted: bool
    stored: MailCopy | None  # its row in the store, if it has one


@dataclass
class SearchResult:
    copies: dict[MailKey, list[FoundCopy]] = field(default_factory=lambda: defaultdict(list))
    transfers: list[Entry] = field(default_factory=list)  # the journal's moves and copies of these mails
    displaced: set[MailKey] = field(default_factory=set)  # mails that are not in every place on record
    refused: dict[MailKey, str] = field(default_factory=dict)  # a folder did not answer, and why


class Locator:
    """Finds mails, and remembers what it had to download so that a retry does not download it again."""

    def __init__(self, mailbox: Mailbox, database: Database) -> None:
        self._mailbox = mailbox
        self._database = database
        self._owner = mailbox.account.name
        self._places: dict[MailKey, set[Location]] = defaultdict(set)
        self._identified: set[Location] = set()
        self._searched_below: dict[tuple[str, int], int] = {}

    def start_again(self) -> None:
        """Search the folders from their start next time, since more mail may have been forgotten."""
        self._searched_below.clear()

    def find(self, entries: Sequence[Entry]) -> SearchResult:
        """Return the copies of these entries' mails that the server shows now."""
        mails = set(map(mail_of, entries))
        forgotten: set[MailKey] = {mail for mail in mails if isinstance(mail, str)}
        with self._database.read() as connection:
            rows = copies.copies_of(connection, self._owner, [m for m in mails if isinstance(m, int)])
            result = SearchResult(transfers=journal.transfers_of(connection, self._owner, mails))
        stored = {place_of(copy): copy for its_copies in rows.values() for copy in its_copies}
        candidates: dict[Location, MailKey] = {place: copy.message for place, copy in stored.items()}
        candidates |= {place_of(entry): mail_of(entry) for entry in entries if entry.fingerprint}
        candidates |= {target_of(entry): mail_of(entry) for entry in result.transfers if entry.fingerprint}
        folders: dict[str, dict[Location, MailKey]] = {
            name: {} for name in self._mailbox.watched if forgotten
        }
        for place, mail in candidates.items():
            folders.setdefault(place.folder, {})[place] = mail
        for name, its_candidates in folders.items():
            sought = {*its_candidates.values(), *(forgotten if name in self._mailbox.watched else ())}
            try:
                if self._needs_search(name, its_candidates, bool(forgotten)):
                    self._search(name)
                    its_candidates |= {
                        p: mail for mail in sought for p in self._places[mail] if p.folder == name
                    }
                shown = look_up(self._mailbox, its_candidates)
            except Refused as error:
                result.refused |= dict.fromkeys(sought, f'"{name}" cannot be read: {error}')
                continue
            for place, mail in its_candidates.items():
                if place in shown:
                    result.copies[mail].append(FoundCopy(place, shown[place].is_deleted, stored.get(place)))
                else:
                    result.displaced.add(mail)
        return result

    def _needs_search(self, name: str, candidates: Collection[Location], any_forgotten: bool) -> bool:
        """Whether the folder may hold a sought mail under a UID that the store does not know."""
        if name in self._mailbox.watched:
            return any_forgotten and open_folder(self._mailbox, name)
        return open_folder(self._mailbox, name) and any(
            place.uidvalidity != self._mailbox.selected.uidvalidity for place in candidates
        )

    def _search(self, name: str) -> None:
        """Identify the selected folder's mail that has no row, as far back as the backfill has come."""
        selected = self._mailbox.selected
        with self._database.read() as connection:
            state = accounts.folder_states(connection, self._owner).get(name)
        if name not in self._mailbox.watched:
            state = FolderState(self._owner, name)
        elif not state or state.uidvalidity != selected.uidvalidity:
            return
        lowest = max(state.oldest_uid, self._searched_below.get((name, selected.uidvalidity), 1))
        folder = Location(self._owner, "imap", name, selected.uidvalidity)
        for uids in unknown_uids(self._mailbox, self._database, lowest):
            new = [
                u for u in uids if folder._replace(uid=u) not in self._identified and u not in state.unfetched
            ]
            for place, keys in identify_mails(self._mailbox, self._database, new, keeps_to_limit=True):
                self._identified.add(place)
                for key in keys:
                    self._places[key].add(place)
        self._searched_below[name, selected.uidvalidity] = selected.uidnext


def unknown_uids(mailbox: Mailbox, database: Database, lowest: int) -> Iterator[list[int]]:
    """Yield, in batches, the selected folder's UIDs from `lowest` on that have no row in the store."""
    folder = FolderState(mailbox.account.name, mailbox.selected.name, mailbox.selected.uidvalidity)
    for window in mailbox.windows(lowest, mailbox.selected.uidnext):
        for uids in batches(window):
            with database.read() as connection:
                known = {copy.uid for copy in copies.copies_at(connection, folder, uids)}
            if unknown := [uid for uid in uids if uid not in known]:
                yield unknown


def identify_mails(
    mailbox: Mailbox, database: Database, uids: list[int], keeps_to_limit: bool = False
) -> Iterator[tuple[Location, list[MailKey]]]:
    """Download mails of the selected folder, and yield each with the keys that the journal may have."""
    folder = Location(mailbox.account.name, "imap", mailbox.selected.name, mailbox.selected.uidvalidity)
    flags = mailbox.fetch_flags(uids, with_size=True)
    for group in by_size(list(flags), flags):
        if keeps_to_limit:
            check_allowance(mailbox, database)
        mails = Downloader().download(mailbox, {uid: flags[uid] for uid in group})
        with database.write() as connection:
            accounts.count_download(connection, folder.owner, sum(map(len, mails.values())))
        with database.read() as connection:
            ids = find_stored(connection, list(mails.values()))
        for (uid, data), id_ in zip(mails.items(), ids, strict=True):
            fingerprint = identify(data)
            keys = (id_, fingerprint, fingerprint[:BASE_FINGERPRINT])
            yield folder._replace(uid=uid), [key for key in keys if key]
        if missing := [uid for uid in group if uid not in mails]:
            mailbox.client.noop()  # the server then leaves out mail that was expunged meanwhile
            if mailbox.fetch_flags(missing):
                raise Refused("the server did not give a mail")


def check_allowance(mailbox: Mailbox, database: Database) -> None:
    """Raise `Refused` if the account may download nothing more today."""
    if allowance(mailbox, database) <= 0:
        raise Refused("today's download limit is reached")
