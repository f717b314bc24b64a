"""The only way in which mailglean removes a mail from a folder.

A mail is removed only when the server shows, at that moment, another copy that is not marked `\\Deleted` and
has the same bytes. The store's fingerprint is no proof of that, because it leaves attachments out.
"""

import hashlib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import groupby

from imapclient import DELETED

from mailglean.imap.download import by_size
from mailglean.imap.mailbox import Mailbox, ServerFlags
from mailglean.imap.refusals import Refused, refusals
from mailglean.store import Database, accounts
from mailglean.store.locations import Location
from mailglean.store.statements import batches


def remove_duplicates(
    mailbox: Mailbox,
    database: Database,
    others: Mapping[Location, Sequence[Location]],
    exact_copies: Collection[frozenset[Location]] = (),
) -> set[Location]:
    """Remove each mail in `others` for which one of its other copies is live and identical.

    `exact_copies` are pairs that the server named in a COPYUID. A mail never changes under its UID and
    UIDVALIDITY (RFC 3501 section 2.3.1.1), so these need no download. Returns the mails that were removed.
    Raises `Refused` if the server does not answer or does not remove them.
    """
    proof = {
        place: [other for other in copies if frozenset((place, other)) in exact_copies]
        for place, copies in others.items()
    }
    unproven = {place: others[place] for place, copies in proof.items() if not copies}
    proof |= _identical(mailbox, database, unproven)
    proof = {place: [other for other in copies if other not in others] for place, copies in proof.items()}
    removed: set[Location] = set()
    # Downloads take time, so the look at the copies that stay comes after them.
    for places in _by_folder(_with_live_copy(mailbox, proof)):
        removed |= _remove(mailbox, {place: proof[place] for place in places})
    return removed


def _remove(mailbox: Mailbox, others: Mapping[Location, Sequence[Location]]) -> set[Location]:
    """Mark mails of one folder as deleted, and expunge those whose other copy is still live after that.

    The second look catches a copy that its owner deleted meanwhile. It also catches a virtual folder, such as
    "All mail", whose supposed copy is the very mail that was marked.
    """
    folder, client = next(iter(others)), mailbox.client
    mailbox.enter(folder.folder, folder.uidvalidity)
    before = mailbox.fetch_flags([place.uid for place in others])
    marked = {uid for uid, flags in before.items() if not flags.is_deleted}
    try:
        with refusals():
            client.add_flags(marked, [DELETED], silent=True)
        safe = _with_live_copy(mailbox, others)
    except Refused:
        _unmark(mailbox, folder, marked)
        raise
    uids = [place.uid for place in safe]
    _unmark(mailbox, folder, marked.difference(uids))
    if not all(flags.is_deleted for flags in mailbox.fetch_flags(uids).values()):
        raise Refused("mail cannot be taken out of its folder")
    with refusals():
        if uids and client.has_capability("UIDPLUS"):
            client.uid_expunge(uids)
        # Plain EXPUNGE would also purge what the owner has marked. Then our mails only stay marked.
        elif uids and set(client.search("DELETED")) <= set(uids) and not client.message_limit:
            client.expunge()
    return safe


def _unmark(mailbox: Mailbox, folder: Location, uids: Collection[int]) -> None:
    """Return to a folder, and clear the `\\Deleted` flag of these mails."""
    mailbox.enter(folder.folder, folder.uidvalidity)
    with refusals():
        mailbox.client.remove_flags(uids, [DELETED], silent=True)


def _with_live_copy(mailbox: Mailbox, others: Mapping[Location, Sequence[Location]]) -> set[Location]:
    """Return the mails of which another copy exists now and is not marked as deleted."""
    shown = look_up(mailbox, {other for copies in others.values() for other in copies})
    live = {place for place, flags in shown.items() if not flags.is_deleted}
    return {place for place, copies in others.items() if not live.isdisjoint(copies)}


def look_up(
    mailbox: Mailbox, places: Iterable[Location], with_size: bool = False
) -> dict[Location, ServerFlags]:
    """Ask the server which of these mails exist now. Those of a deleted or renumbered folder do not."""
    found: dict[Location, ServerFlags] = {}
    for group in _by_folder(places):
        if open_folder(mailbox, group[0].folder) and mailbox.selected.uidvalidity == group[0].uidvalidity:
            flags = mailbox.fetch_flags([place.uid for place in group], with_size)
            found |= {place: flags[place.uid] for place in group if place.uid in flags}
    return found


def open_folder(mailbox: Mailbox, name: str) -> bool:
    """Select a folder afresh. Returns False if it does not exist. Raises `Refused` if it will not open."""
    try:
        mailbox.select(name)
    except Refused:
        mailbox.list_folders()
        if mailbox.has_folder(name):
            raise
        return False
    return True


def _identical(
    mailbox: Mailbox, database: Database, others: Mapping[Location, Sequence[Location]]
) -> dict[Location, list[Location]]:
    """Return each mail's live copies that have the same bytes. Only mails of equal size are downloaded."""
    flags = look_up(mailbox, {*others, *(other for copies in others.values() for other in copies)}, True)
    sizes = {place: mail.size for place, mail in flags.items()}
    live = {place for place, mail in flags.items() if not mail.is_deleted}
    similar = {
        place: [other for other in copies if other in live and sizes[other] == sizes[place]]
        for place, copies in others.items()
        if place in flags
    }
    pairs = [(place, other) for place, copies in similar.items() for other in copies]
    identical: dict[Location, list[Location]] = {}
    for numbers in by_size(range(len(pairs)), {n: flags[pair[0]] for n, pair in enumerate(pairs)}):
        some = [pairs[number] for number in numbers]
        digests = _digests(mailbox, database, {place for pair in some for place in pair})
        for place, other in some:
            if digests[place] == digests[other]:
                identical.setdefault(place, []).append(other)
    return identical


def _digests(mailbox: Mailbox, database: Database, places: Iterable[Location]) -> dict[Location, bytes]:
    """Download these mails whole, and return the SHA-256 of each."""
    digests: dict[Location, bytes] = {}
    for group in _by_folder(places):
        mailbox.enter(group[0].folder, group[0].uidvalidity)
        for some in batches(group):
            with refusals():
                answer = mailbox.client.fetch([place.uid for place in some], ["BODY.PEEK[]"])
            bodies = {place: answer.get(place.uid, {}).get(b"BODY[]") or b"" for place in some}
            with database.write() as connection:
                accounts.count_download(connection, group[0].owner, sum(map(len, bodies.values())))
            if not all(bodies.values()):
                raise Refused("it did not give a mail that had to be compared")
            digests |= {place: hashlib.sha256(body).digest() for place, body in bodies.items()}
    return digests


def _by_folder(places: Iterable[Location]) -> Iterator[list[Location]]:
    return (list(group) for _, group in groupby(sorted(places), lambda place: place._replace(uid=0)))
