"""Keeping the stored conversations in line with the stored mail.

Triggers queue each mail whose headers, analysis, labels or suspicion change. Its neighbours are found by
their indexed keys, and all of them are grouped anew.
"""

from collections.abc import Collection, Iterator
from itertools import groupby

from sqlalchemy import Connection

from mailglean.config import Config
from mailglean.ingest.own_mail import role_of_place
from mailglean.ingest.records.linking import set_address
from mailglean.ingest.records.neighbours import hashed
from mailglean.ingest.threads.grouping import conversations, keys_of
from mailglean.ingest.threads.turns import is_sent, turns
from mailglean.store import Database, replies, threads
from mailglean.store.record_linking import addresses_of
from mailglean.store.threads import ThreadMail
from mailglean_models.analysis import requests_in
from mailglean_models.mail.addressing import addresses_in

_MAILS_PER_WRITE = 500  # new mail cannot be stored during a write
_RECIPIENTS_OF_OWN_ADDRESS = 2  # an address is the owner's once Sent has its mail to this many people


def update_threads(database: Database, config: Config) -> Iterator[int]:
    """Thread the queued mail and then update the tags, in short transactions. Yields each one's size."""
    with database.read() as connection:
        waiting = threads.count_queued(connection)
    # What is queued meanwhile is left to the next round, or a flood would keep the records from their turn.
    for _ in range(0, waiting, _MAILS_PER_WRITE):
        with database.write(repeatable=True) as connection:
            mails = sorted(threads.queued(connection, _MAILS_PER_WRITE), key=lambda mail: mail.owner)
            for owner, theirs in groupby(mails, key=lambda mail: mail.owner):
                _update(connection, owner, {mail.message for mail in theirs})
        yield len(mails)
    tagged = [account.name for account in config.accounts if account.reply_tags]
    with database.read() as connection:
        is_due = bool(replies.tag_changes(connection, tagged))
    if is_due:
        with database.write(repeatable=True) as connection:
            replies.save_tags(connection, replies.tag_changes(connection, tagged))


def _update(connection: Connection, owner: str, ids: set[int]) -> None:
    if texts := threads.unsearched_texts(connection, ids):
        threads.save_requests(connection, dict(zip(texts, requests_in(list(texts.values())), strict=True)))
    mails = threads.load_mails(connection, owner, ids)
    keys = {id_: {hashed(owner, key) for key in keys_of(mail)[0]} for id_, mail in mails.items()}
    threads.save_keys(connection, owner, keys)
    found, tried = mails, set(ids)
    while found:
        sought = {hashed(owner, key) for mail in found.values() for key in keys_of(mail)[1]}
        near = threads.neighbours(connection, owner, sought, found) - tried
        tried |= near
        found = threads.load_mails(connection, owner, near)
        mails = mails | found
    own = addresses_of(connection, owner).union(addresses_in(owner))  # the mail server's owners are addresses
    threads.save_turns(
        connection, owner, [turn for one in conversations(mails.values()) for turn in turns(one, own)]
    )
    threads.unqueue(connection, owner, ids)
    _learn_addresses(connection, owner, [mails[id_] for id_ in ids & mails.keys()], own)


def _learn_addresses(
    connection: Connection, owner: str, mails: list[ThreadMail], own: Collection[str]
) -> None:
    """Find the owner's addresses in Sent. A correspondent whose mail was filed there writes only to one."""
    in_sent = (mail for mail in mails if "sent" in map(role_of_place, mail.places) and is_sent(mail, own))
    for address in sorted({mail.sender for mail in in_sent}.difference(own, [""])):
        if threads.count_written_to(connection, owner, address) >= _RECIPIENTS_OF_OWN_ADDRESS:
            set_address(connection, owner, address, "sent", True)
