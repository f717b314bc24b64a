"""Reversing one batch of like writes: tags and flags, moves, or copies."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Literal, NamedTuple

from mailglean.imap.locating import FoundCopy, SearchResult, check_allowance
from mailglean.imap.mailbox import Mailbox
from mailglean.imap.marks import is_rejection, send_marks, write_marks
from mailglean.imap.refusals import Refused
from mailglean.imap.removal import remove_duplicates
from mailglean.imap.transfers import transfer_from
from mailglean.store import Database, copies
from mailglean.store.copies import MailCopy
from mailglean.store.journal import Action, Entry, Write, mail_of, place_of, target_of
from mailglean.store.locations import Location
from mailglean.store.statements import batches

_OPPOSITES: dict[str, Action] = {"tag": "untag", "untag": "tag", "flag": "unflag"}
_COMPARED_AT_ONCE = 20  # mails between two looks at the download limit


class Verdict(NamedTuple):
    state: Literal["undone", "left"]
    is_final: bool  # if not, it holds only once every folder in which the mail may be has been read


_UNDONE, _LEFT = Verdict("undone", True), Verdict("left", True)
_NOT_FOUND = Verdict("left", False)


class Reversal:
    """Reverses entries that share their action, folder and target.

    After `run`, an entry's id is in `refusals` if it has to be tried again, and otherwise in `verdicts`.
    """

    def __init__(self, mailbox: Mailbox, database: Database, found: SearchResult) -> None:
        self.verdicts: dict[int, Verdict] = {}
        self.refusals: dict[int, str] = {}
        self._mailbox = mailbox
        self._database = database
        self._found = found
        self._exact_copies = {
            frozenset((place_of(entry), target_of(entry))) for entry in found.transfers if entry.is_exact_copy
        }

    def run(self, entries: Sequence[Entry]) -> None:
        self.verdicts = {entry.id: _NOT_FOUND for entry in entries}
        self.refusals = {e.id: why for e in entries if (why := self._found.refused.get(mail_of(e)))}
        if entries := [entry for entry in entries if entry.id not in self.refusals]:
            reverse = {"move": self._move_back, "copy": self._remove_copies}
            reverse.get(entries[0].action, self._reverse_marks)(entries)

    def _reverse_marks(self, entries: Sequence[Entry]) -> None:
        write = Write(_OPPOSITES[entries[0].action], entries[0].target)
        folders: dict[Location, list[tuple[Entry, FoundCopy]]] = defaultdict(list)
        for entry in entries:
            for copy in _marked_by(entry, self._found.copies[mail_of(entry)]):
                folders[copy.place._replace(uid=0)].append((entry, copy))
        for folder, pairs in folders.items():
            with self._trying([entry for entry, _ in pairs]):
                self._mailbox.enter(folder.folder, folder.uidvalidity, max(c.place.uid for _, c in pairs))
                if write.action == "tag" and not self._mailbox.keeps_tag(folder.folder, write.target):
                    continue
                failed, why = self._write_marks(write, {copy.place.uid: copy for _, copy in pairs})
                for entry, copy in pairs:
                    if copy.place.uid not in failed:
                        is_final = mail_of(entry) not in self._found.displaced
                        self.verdicts[entry.id] = Verdict("undone", is_final)
                    elif not is_rejection(why):
                        self.refusals[entry.id] = f'the server did not {write} in "{folder.folder}": {why}'

    def _write_marks(self, write: Write, mails: Mapping[int, FoundCopy]) -> tuple[set[int], str]:
        """Write to mails in the selected folder. Returns the UIDs on which that failed, and the reason."""
        failed, why = set(), ""
        if stored := [copy.stored for copy in mails.values() if copy.stored]:
            outcome = write_marks(self._mailbox, self._database, None, {write: stored})
            failed, why = {copy.uid for copy in outcome.refused | outcome.missing}, outcome.why
        if uids := [uid for uid, copy in mails.items() if not copy.stored]:
            answer = send_marks(self._mailbox, {write: uids})
            failed |= {uid for _, uid in answer.failed}
            why = answer.why if answer.failed else why
        return failed, why

    def _move_back(self, entries: Sequence[Entry]) -> None:
        folders: dict[Location, dict[Location, Entry]] = defaultdict(dict)
        duplicates = []
        # A move without MOVE may have left the mail in both folders, and so may an earlier try to undo it.
        returned = {place_of(e): target_of(e) for e in self._found.transfers if e.run is None}
        for entry in entries:
            live = [copy for copy in self._found.copies[mail_of(entry)] if not copy.is_deleted]
            there = [copy for copy in live if copy.place.folder == entry.target]
            if not there:
                if any(copy.place.folder == entry.folder for copy in live):
                    self.verdicts[entry.id] = Verdict("undone", False)
                continue
            # After a renumbering, or the undo of a later move, its UID is not the one that was recorded.
            moved = next((copy for copy in there if copy.place.uid == entry.target_uid), there[-1])
            if twins := [c.place for c in live if c.place in (place_of(entry), returned.get(moved.place))]:
                duplicates.append((entry, moved, twins))
            else:
                folders[moved.place._replace(uid=0)].setdefault(moved.place, entry)
        for batch in folders.values():
            with self._trying(list(batch.values())):
                mails = {place: mail_of(entry) for place, entry in batch.items()}
                write = Write("move", entries[0].folder)
                gone = transfer_from(self._mailbox, self._database, None, write, mails)
                self.verdicts |= {e.id: _UNDONE if place in gone else _LEFT for place, e in batch.items()}
        self._remove(duplicates)

    def _remove_copies(self, entries: Sequence[Entry]) -> None:
        duplicates = []
        for entry in entries:
            found = self._found.copies[mail_of(entry)]
            if made := _made_by(entry, found):
                others = [c.place for c in found if c.place.folder != entry.target and self._will_stay(c)]
                duplicates.append((entry, made, others))
        self._remove(duplicates)

    def _will_stay(self, copy: FoundCopy) -> bool:
        """A server may empty Trash and Junk at any time."""
        return not copy.is_deleted and self._mailbox.role(copy.place.folder) not in ("trash", "junk")

    def _remove(self, duplicates: Sequence[tuple[Entry, FoundCopy, list[Location]]]) -> None:
        """Remove each entry's copy if one of the other places holds the same mail."""
        proven, unproven = [], []
        for entry, copy, others in duplicates:
            if any(frozenset((copy.place, other)) in self._exact_copies for other in others):
                proven.append((entry, copy, others))
            elif others:
                unproven.append((entry, copy, others))
        for batch in filter(None, (proven, *batches(unproven, _COMPARED_AT_ONCE))):
            with self._trying([entry for entry, _, _ in batch]):
                if batch is not proven:
                    check_allowance(self._mailbox, self._database)
                removed = self._remove_batch(batch)
                self.verdicts |= {entry.id: _UNDONE for entry, copy, _ in batch if copy.place in removed}

    def _remove_batch(self, batch: Sequence[tuple[Entry, FoundCopy, list[Location]]]) -> set[Location]:
        stored = {copy.place: copy.stored for _, copy, _ in batch if copy.stored}
        with self._database.write() as connection:
            copies.untrack(connection, stored.values())  # so that their going is no correction after a crash
        removed: set[Location] = set()
        try:
            others = {copy.place: places for _, copy, places in batch}
            removed = remove_duplicates(self._mailbox, self._database, others, self._exact_copies)
        except Refused:
            self._save_removal(stored, removed)
            raise
        self._save_removal(stored, removed)
        return removed

    def _save_removal(self, stored: Mapping[Location, MailCopy], removed: set[Location]) -> None:
        with self._database.write() as connection:
            copies.drop(connection, [copy for place, copy in stored.items() if place in removed])
            kept = [copy for place, copy in stored.items() if place not in removed and not copy.is_gone]
            copies.track(connection, kept)

    @contextmanager
    def _trying(self, entries: Sequence[Entry]) -> Iterator[None]:
        try:
            yield
        except Refused as error:
            self.refusals |= {entry.id: str(error) for entry in entries}


def _marked_by(entry: Entry, found: list[FoundCopy]) -> list[FoundCopy]:
    """Return the copies that may carry an entry's tag or flag: all but those that are older than its own."""
    own = next((copy.stored for copy in found if copy.place == place_of(entry)), None)
    return [copy for copy in found if not (own and copy.stored and copy.stored.location < own.location)]


def _made_by(entry: Entry, found: list[FoundCopy]) -> FoundCopy | None:
    """Return the copy that an entry made. In a folder that was not renumbered, another UID is the owner's."""
    there = [copy for copy in found if copy.place.folder == entry.target]
    renumbered = [copy for copy in there if copy.place.uidvalidity != entry.target_uidvalidity]
    same_uid = [copy for copy in there if copy.place.uid == entry.target_uid]
    return next(iter(same_uid + renumbered), None)
