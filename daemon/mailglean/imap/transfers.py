"""Moving and copying mail. Any step can be interrupted without losing or doubling a mail.

A transfer is in the journal as "unsure" before it is sent. Afterwards, or at the next start, mailglean finds
the mail in the target folder, removes the original of a move if it is still there, and updates the store.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, groupby

from mailglean.imap.locating import identify_mails, unknown_uids
from mailglean.imap.mailbox import Mailbox
from mailglean.imap.refusals import Refused
from mailglean.imap.removal import look_up, open_folder, remove_duplicates
from mailglean.store import Database, copies, journal
from mailglean.store.accounts import FolderState
from mailglean.store.copies import MailCopy
from mailglean.store.journal import Entry, MailKey, Write, mail_of, place_of, target_of
from mailglean.store.locations import Location
from mailglean.store.saving import save_places

Arrivals = dict[Location, Location]  # for each original, its place in the target folder


def transfer(
    mailbox: Mailbox, database: Database, run: str | None, write: Write, mails: Sequence[MailCopy]
) -> None:
    """Move or copy a batch of stored mails that are in one folder, or raise `Refused`."""
    transfer_from(mailbox, database, run, write, {place_of(copy): copy.message for copy in mails})


def transfer_from(
    mailbox: Mailbox, database: Database, run: str | None, write: Write, mails: Mapping[Location, MailKey]
) -> set[Location]:
    """Move or copy the mails at these places in one folder. Returns those that have left that folder."""
    if not (mailbox.has_folder(write.target) and open_folder(mailbox, write.target)):
        mailbox.create_folder(write.target)
        mailbox.select(write.target)
    target, source = mailbox.selected, next(iter(mails))
    mailbox.enter(source.folder, source.uidvalidity)
    flags = mailbox.fetch_flags([place.uid for place in mails])
    # A copy of a mail that is marked \Deleted is marked so too.
    places = sorted(place for place in mails if place.uid in flags and not flags[place.uid].is_deleted)
    if not places:
        return set()
    if write.action == "move" and not mailbox.selected.keeps("\\Deleted"):
        raise Refused("mail cannot be taken out of its folder")
    with database.write() as connection:
        if not mails.keys().isdisjoint(map(place_of, journal.entries_in(connection, source.owner, "unsure"))):
            raise Refused("it has not yet shown what became of the last try")  # another could double the mail
        entries = journal.record(
            connection,
            run,
            [(write, place, mails[place]) for place in places],
            "unsure",
            target_uid=target.uidnext,
            target_uidvalidity=target.uidvalidity,
        )
    uses_move = write.action == "move" and mailbox.client.has_capability("MOVE")
    try:
        new_uids = mailbox.transfer([place.uid for place in places], write.target, uses_move)
    except Refused:
        _finish(mailbox, database, entries, {})  # some may have gone through
        raise
    named = {place_of(e): target_of(e)._replace(uid=new_uids[e.uid]) for e in entries if e.uid in new_uids}
    if named and write.action == "move" and not uses_move:
        with database.write() as connection:  # so that a restart need not download the mails to compare them
            journal.set_targets(connection, _by_entry(entries, named), is_exact_copy=True)
    return _finish(mailbox, database, entries, named, were_moved=uses_move)


def settle_transfers(mailbox: Mailbox, database: Database) -> None:
    """Finish the transfers that a crash or a lost connection interrupted."""
    with database.read() as connection:
        unsure = journal.entries_in(connection, mailbox.account.name, "unsure")
    for _, group in groupby(unsure, lambda entry: (entry.made_at, entry.action, entry.folder, entry.target)):
        entries = list(group)
        with suppress(Refused):
            _finish(
                mailbox, database, entries, {place_of(e): target_of(e) for e in entries if e.is_exact_copy}
            )


def _finish(
    mailbox: Mailbox, database: Database, entries: list[Entry], named: Arrivals, were_moved: bool = False
) -> set[Location]:
    """Complete one batch. `named` is what the server's COPYUID said. Returns the originals that are gone."""
    first = entries[0]
    arrivals: Arrivals = {}
    if not open_folder(mailbox, first.target):
        named = {}
    elif named and mailbox.selected.uidvalidity == first.target_uidvalidity:
        arrivals = named
    else:
        named, arrivals = {}, _find_arrivals(mailbox, database, entries)
    gone: set[Location] = set(arrivals) if were_moved else set()
    try:
        if first.action == "move" and not were_moved:
            present = look_up(mailbox, arrivals)
            gone = arrivals.keys() - present.keys()
            others = {place: [arrivals[place]] for place in present}
            gone |= remove_duplicates(mailbox, database, others, set(map(frozenset, named.items())))
    except Refused:
        _save(mailbox, database, entries, arrivals, gone, bool(named))  # the originals stay too
        raise
    _save(mailbox, database, entries, arrivals, gone, bool(named))
    return gone


def _save(
    mailbox: Mailbox,
    database: Database,
    entries: list[Entry],
    arrivals: Arrivals,
    gone: Collection[Location],
    is_exact_copy: bool,
) -> None:
    """Store the mails' new places, so that they are not later taken for the owner's moves."""
    first = entries[0]
    arrived = [entry for entry in entries if place_of(entry) in arrivals]
    with database.write() as connection:
        journal.discard(connection, [entry for entry in entries if place_of(entry) not in arrivals])
        if not arrived:
            return
        journal.set_targets(connection, _by_entry(arrived, arrivals), is_exact_copy)
        messages = {place_of(e): e.message for e in journal.complete(connection, arrived) if e.message}
        source = FolderState(first.owner, first.folder, first.uidvalidity)
        target = FolderState(first.owner, first.target, arrivals[place_of(arrived[0])].uidvalidity)
        new_uids = [place.uid for place in arrivals.values()]
        read_already = set(map(place_of, copies.copies_at(connection, target, new_uids)))
        for copy in copies.copies_at(connection, source, [place.uid for place in gone]):
            if arrivals[place_of(copy)] in read_already:
                copies.drop(connection, [copy])
            elif messages.pop(place_of(copy), None):
                copies.relocate(connection, copy, arrivals[place_of(copy)], first.target in mailbox.watched)
        save_places(connection, [(message, arrivals[place]) for place, message in messages.items()])
        there = copies.copies_at(connection, target, new_uids)
        new = [copy for copy in there if copy.changes is None and not copy.is_gone]
        if first.target in mailbox.watched:
            copies.track(connection, new)
        else:
            copies.mark_gone(connection, new)


def _find_arrivals(mailbox: Mailbox, database: Database, entries: list[Entry]) -> Arrivals:
    """Find the mails in the selected folder by their fingerprints, when the server has not named them."""
    sought = defaultdict(list)
    for entry in sorted(entries, key=lambda entry: entry.uid):
        sought[mail_of(entry)].append(place_of(entry))
    first = entries[0]
    is_renumbered = first.target_uidvalidity not in (None, mailbox.selected.uidvalidity)
    lowest = 1 if is_renumbered else min(entry.target_uid for entry in entries)
    arrivals: Arrivals = {}
    for place, keys in _mails_from(mailbox, database, lowest, [e.message for e in entries if e.message]):
        if originals := next((sought[key] for key in keys if sought.get(key)), None):
            arrivals[originals.pop(0)] = place
        if len(arrivals) == len(entries):
            break
    return arrivals


def _mails_from(
    mailbox: Mailbox, database: Database, lowest: int, messages: list[int]
) -> Iterator[tuple[Location, list[MailKey]]]:
    """Yield the selected folder's mails from this UID on: copies of `messages`, then unknown mail."""
    folder = (mailbox.selected.name, mailbox.selected.uidvalidity)
    with database.read() as connection:
        stored = copies.copies_of(connection, mailbox.account.name, messages)
    for copy in chain.from_iterable(stored.values()):
        if (copy.folder, copy.uidvalidity) == folder and copy.uid >= lowest and not copy.is_gone:
            yield place_of(copy), [copy.message]
    for uids in unknown_uids(mailbox, database, lowest):
        yield from identify_mails(mailbox, database, uids)


def _by_entry(entries: list[Entry], arrivals: Arrivals) -> dict[int, Location]:
    return {entry.id: arrivals[place_of(entry)] for entry in entries if place_of(entry) in arrivals}
