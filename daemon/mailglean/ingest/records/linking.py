"""Keeping the stored records in line with the stored mail.

Triggers queue each mail whose analysis, labels, suspicion or edits change. Linking works out anew the
records that the change reaches, and writes those that differ.
"""

from collections import deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from copy import copy
from functools import partial
from itertools import groupby

from sqlalchemy import Connection

from mailglean.config import Config
from mailglean.ingest.records.backlog import changed_addresses, is_behind
from mailglean.ingest.records.facts import Facts, gather_facts, mentions_in
from mailglean.ingest.records.neighbours import hashed
from mailglean.ingest.records.reach import MANY_MAILS, reach_of, tokens_in
from mailglean.ingest.records.resolving import Resolved
from mailglean.ingest.records.slow_work import SlowWork
from mailglean.store import Database, record_linking
from mailglean.store.field_edits import renew_field_edits
from mailglean.store.locations import OwnedMail
from mailglean.store.record_edits import Anchor
from mailglean.store.record_linking import SendersMail

_MAILS_PER_WRITE = 400  # new mail cannot be stored during a write
_MAILS_PER_ROUND = 150_000
_FIRST_SENDERS = 16  # in a round's first write
_SENDERS_OF_OWN_ADDRESS = 3  # an address is the owner's once this many merchants have written to it alone


def link_round(database: Database, config: Config) -> Iterator[int]:
    """Link the first mails of the queue, in short transactions. Yields how many mails each one took."""
    if not is_behind(database, config):
        return
    # Each batch reads its mails' neighbours, and those are mostly from the same sender.
    with database.read() as connection:
        waiting = deque(record_linking.queued_by_sender(connection, _MAILS_PER_ROUND))
    senders = _FIRST_SENDERS
    while True:
        slow, (mails, taken) = SlowWork(), _take(waiting, senders)
        grouped = slow.write(database, partial(_link_queued, mails=mails, config=config, slow=slow))
        yield len(mails)
        if not waiting:
            return
        # Time and memory go with the number of neighbours, however few of the mails are new.
        senders = min(4 * senders, max(1, taken * MANY_MAILS // max(grouped, 1)), _MAILS_PER_WRITE)


def _take(waiting: deque[SendersMail], senders: int) -> tuple[list[OwnedMail], int]:
    """Take one write's mails off the first senders. Returns them, and how many senders they are from."""
    mails: list[OwnedMail] = []
    taken = 0
    while waiting and taken < senders and (room := _MAILS_PER_WRITE - len(mails)):
        (owner, ids), taken = waiting.popleft(), taken + 1
        mails += (OwnedMail(id_, owner) for id_ in ids[:room])
        if ids[room:]:
            waiting.appendleft(SendersMail(owner, ids[room:]))
    return mails, taken


def _link_queued(connection: Connection, mails: Sequence[OwnedMail], config: Config, slow: SlowWork) -> int:
    for (owner, address), is_own in changed_addresses(connection, config).items():
        set_address(connection, owner, address, "account", is_own)
    return link(connection, mails, slow)


def link(connection: Connection, mails: Iterable[OwnedMail], slow: SlowWork | None = None) -> int:
    """Bring the records of up to a few hundred mails up to date, inside the caller's write transaction.

    Returns how many mails were grouped for that.
    """
    by_owner = groupby(sorted(mails, key=lambda mail: mail.owner), key=lambda mail: mail.owner)
    return sum(
        _link(connection, owner, {mail.message for mail in theirs}, slow or SlowWork())
        for owner, theirs in by_owner
    )


def _link(connection: Connection, owner: str, ids: set[int], slow: SlowWork) -> int:
    renew_field_edits(connection, owner, ids)
    before = record_linking.facts_of(connection, owner, ids)
    fresh = gather_facts(connection, owner, ids, before, slow)
    reach = reach_of(connection, owner, before, fresh, slow)
    _save_records(connection, owner, reach.records, reach.before.keys() | reach.after.keys())
    record_linking.drop_facts(connection, owner, before.keys() - fresh.keys())
    changed = {id_: one for id_, one in reach.after.items() if one != reach.before.get(id_)}
    record_linking.save_facts(connection, owner, changed)
    keys = {id_: [hashed(owner, one) for one in tokens_in(id_, its).offered] for id_, its in fresh.items()}
    record_linking.save_keys(connection, owner, keys)
    record_linking.unqueue(connection, owner, ids)
    _learn_addresses(connection, owner, fresh)
    return reach.grouped


def _save_records(connection: Connection, owner: str, resolved: list[Resolved], ids: Collection[int]) -> None:
    links, stored = record_linking.records_with(connection, owner, ids)
    resolved = [one._replace(record=copy(one.record)) for one in resolved]  # the write may be repeated
    holder = {anchor: one.record for one in resolved for anchor in one.mails}
    _keep_ids(resolved, links)
    record_linking.add_records(connection, [one.record for one in resolved if not one.record.id])
    changed, relinked = [], {}
    for record, mails, whole in resolved:
        record.part_of = holder[whole].id if whole else None
        old = stored.get(record.id)
        record.revision = old.revision if old else 0
        if mails != links.get(record.id) or not old:
            relinked[record.id] = mails
        if record != old or record.id in relinked:
            record.revision += old is not None
            changed.append(record)
    kept = {one.record.id for one in resolved}
    record_linking.unlink(connection, (links.keys() - kept) | (links.keys() & relinked.keys()))
    record_linking.save_records(connection, changed, relinked)


def _keep_ids(resolved: list[Resolved], links: Mapping[int, list[Anchor]]) -> None:
    """Give each id to the record that now has its first mail. Of two ids, a record keeps the lower."""
    holders = {anchor: one.record for one in resolved for anchor in one.mails}
    of_mail = {anchor[0]: record for anchor, record in holders.items()}
    for id_, anchors in sorted(links.items()):
        heirs = (holders.get(anchor) or of_mail.get(anchor[0]) for anchor in anchors)
        if heir := next((record for record in heirs if record and not record.id), None):
            heir.id = id_


def _learn_addresses(connection: Connection, owner: str, fresh: Mapping[int, Facts]) -> None:
    """Find the owner's address where no account names it, as in imported files."""
    recipients = {mentions_in(message, facts)[0].recipient for message, facts in fresh.items()} - {""}
    for address in sorted(recipients and recipients - record_linking.addresses_of(connection, owner)):
        ids = record_linking.keyed(connection, [hashed(owner, f"to {address}")])
        stored = record_linking.facts_of(connection, owner, ids)
        if (
            len({mentions_in(id_, one.facts)[0].domain for id_, one in stored.items()})
            >= _SENDERS_OF_OWN_ADDRESS
        ):
            set_address(connection, owner, address, "received", True)


def set_address(connection: Connection, owner: str, address: str, origin: str, is_own: bool) -> None:
    record_linking.save_address(connection, owner, address, origin, is_own)
    for side in ("from", "to"):
        record_linking.queue_keyed(connection, owner, hashed(owner, f"{side} {address}"))
