"""What linking reads and writes: its queue, each mail's facts and keys, and the records that result."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, Executable, bindparam, delete, func, insert, select, tuple_, update

from mailglean.store.confinement import ACROSS_OWNERS
from mailglean.store.loading import load_results
from mailglean.store.locations import OwnedMail
from mailglean.store.record_edits import Anchor
from mailglean.store.records import Record
from mailglean.store.schema import (
    analyses,
    corrections,
    fields,
    labels,
    locations,
    messages,
    original_readings,
    own_addresses,
    record_facts,
    record_keys,
    record_mails,
    record_queue,
    records,
)
from mailglean.store.search_index import index_mails
from mailglean.store.statements import among, batches, delete_owned, insert_new, rows_for, upsert
from mailglean_models.result import CATEGORIES
from mailglean_models.statement import Statement

_PLACES = select(locations, messages.c.unix_time).join(messages).where(among(locations.c.message))
_LABELS = select(labels).where(among(labels.c.message))
_REMOVED = select(corrections).where(among(corrections.c.message), ~corrections.c.present)
_ORIGINALS = select(original_readings).where(among(original_readings.c.message))
_FACTS = select(record_facts).where(among(record_facts.c.message))
_CLUSTER_NAMES = select(*record_facts.c["owner", "cluster"]).where(among(record_facts.c.message))
_CLUSTERS = select(record_facts).where(
    record_facts.c.owner == bindparam("whose"), among(record_facts.c.cluster)
)
_KEYED = select(record_keys.c.message).where(among(record_keys.c.key))
_LINKS = select(record_mails).where(among(record_mails.c.message))
_RECORDS = select(records).where(among(records.c.id))


@dataclass(slots=True)
class Ownership:
    """How one owner has a mail."""

    at: int  # the mail's date, in Unix time
    seen_at: datetime
    folders: list[tuple[str, str]] = field(default_factory=list)  # each with its `via`
    categories: dict[str, str] = field(default_factory=dict)  # the category labels, each with its origin
    removed: set[str] = field(default_factory=set)  # the categories that the owner took off


class Reading(NamedTuple):
    """What a mail says when it is read as one category."""

    category: str | None
    fields: dict[str, str]
    statement: Statement | None


class StoredFacts(NamedTuple):
    facts: dict[str, Any]
    cluster: int


class SendersMail(NamedTuple):
    """An owner's mails from one sender."""

    owner: str
    ids: Sequence[int]


def queued(connection: Connection, limit: int) -> list[OwnedMail]:
    query = select(record_queue).order_by(record_queue.c.message).limit(limit)
    return [OwnedMail(*row) for row in connection.execute(query)]


def queued_by_sender(connection: Connection, limit: int) -> list[SendersMail]:
    """Return the first queued mails by owner and sender, with the senders of one domain next to each other.

    The owner with the most goes first, so that a round that was cut off goes on where there is most to do.
    """
    query = select(record_queue, messages.c.sender).outerjoin(
        messages, messages.c.id == record_queue.c.message
    )
    found: dict[tuple[str, str], array[int]] = defaultdict(lambda: array("q"))  # a long queue stays small
    waiting: Counter[str] = Counter()
    for message, owner, sender in connection.execute(query.order_by(record_queue.c.message).limit(limit)):
        found[owner, (sender or "")[::-1]].append(message)  # an erased mail has no sender
        waiting[owner] += 1
    return [SendersMail(key[0], found[key]) for key in sorted(found, key=lambda key: (-waiting[key[0]], key))]


def queued_with_facts(connection: Connection) -> list[OwnedMail]:
    """Return the queued mails that were linked before."""
    mail = tuple_(record_facts.c.message, record_facts.c.owner)
    query = select(*record_facts.c["message", "owner"]).where(mail.in_(select(record_queue)))
    return [OwnedMail(*row) for row in connection.execute(query)]


def count_queued(connection: Connection) -> int:
    return connection.execute(select(func.count()).select_from(record_queue)).scalar_one()


def unqueue(connection: Connection, owner: str, ids: Collection[int]) -> None:
    delete_owned(connection, record_queue, owner, ids)


def ownerships(connection: Connection, ids: Collection[int]) -> dict[OwnedMail, Ownership]:
    """Return how each owner of these mails has them. A mail's fields follow the categories of them all."""

    def rows(query: Executable) -> Sequence[Any]:
        return rows_for(connection, query.execution_options(**ACROSS_OWNERS), ids)

    found: dict[OwnedMail, Ownership] = {}
    for row in rows(_PLACES):
        owned = found.setdefault(OwnedMail(row.message, row.owner), Ownership(row.unix_time, row.seen_at))
        owned.seen_at = min(owned.seen_at, row.seen_at)
        owned.folders.append((row.via, row.folder))
    for row in rows(_LABELS):
        if row.label in CATEGORIES and (mail := OwnedMail(row.message, row.owner)) in found:
            found[mail].categories[row.label] = row.origin
    for row in rows(_REMOVED):
        # People untag a bill that they have paid, and move one to the inbox to remember it. It stays a bill.
        is_tidying = row.label == "bill" and row.via in ("keyword", "folder")
        if (
            row.label in CATEGORIES
            and not is_tidying
            and (mail := OwnedMail(row.message, row.owner)) in found
        ):
            found[mail].removed.add(row.label)
    return found


def replaced_readings(connection: Connection, ids: Collection[int]) -> dict[int, Reading]:
    """Return what analysis found in the mails that now have another category's fields, with that category."""
    rows = rows_for(connection, _ORIGINALS, ids)
    return {row.message: Reading(row.replaced_by, row.fields, row.statement) for row in rows}


def save_reading(connection: Connection, message: int, reading: Reading, original: Reading) -> None:
    """Give a mail the fields and the statement of `reading`, and keep the original ones for a way back."""
    connection.execute(delete(original_readings).filter_by(message=message))
    if reading is not original:
        kept = {"fields": original.fields, "statement": original.statement, "replaced_by": reading.category}
        insert_new(connection, original_readings, [kept | {"message": message}])
    connection.execute(delete(fields).filter_by(message=message))
    rows = [{"message": message, "name": name, "value": value} for name, value in reading.fields.items()]
    insert_new(connection, fields, rows)
    connection.execute(update(analyses).filter_by(message=message).values(statement=reading.statement))
    index_mails(connection, load_results(connection, [message]))


def addresses_of(connection: Connection, owner: str) -> set[str]:
    """Return the addresses that are known to be the owner's."""
    return set(connection.scalars(select(own_addresses.c.address).filter_by(owner=owner)))


def account_addresses(connection: Connection) -> set[tuple[str, str]]:
    """Return the owners and addresses that were last taken from the configuration."""
    query = select(own_addresses.c.owner, own_addresses.c.address).filter_by(origin="account")
    return {(row.owner, row.address) for row in connection.execute(query)}


def save_address(connection: Connection, owner: str, address: str, origin: str, is_own: bool = True) -> None:
    row = {"owner": owner, "address": address, "origin": origin}
    if is_own:
        insert_new(connection, own_addresses, [row])
    else:
        connection.execute(delete(own_addresses).filter_by(**row))


def queue_keyed(connection: Connection, owner: str, key: int) -> None:
    rows = [{"message": message, "owner": owner} for message in keyed(connection, [key])]
    insert_new(connection, record_queue, rows)


def keyed(connection: Connection, keys: Iterable[int]) -> set[int]:
    """Return the mails that have any of these keys. A key's hash includes its owner."""
    return {row.message for row in _rows(connection, _KEYED, keys)}


def facts_of(connection: Connection, owner: str, ids: Iterable[int]) -> dict[int, StoredFacts]:
    rows = _rows(connection, _FACTS, ids)
    return {row.message: StoredFacts(row.facts, row.cluster) for row in rows if row.owner == owner}


def clusters_of(connection: Connection, owner: str, ids: Iterable[int]) -> set[int]:
    return {row.cluster for row in _rows(connection, _CLUSTER_NAMES, ids) if row.owner == owner}


def facts_in(connection: Connection, owner: str, clusters: Iterable[int]) -> dict[int, StoredFacts]:
    return {
        row.message: StoredFacts(row.facts, row.cluster)
        for some in batches(sorted(clusters))
        for row in connection.execute(_CLUSTERS, {"whose": owner, "keys": some})
    }


def save_facts(connection: Connection, owner: str, facts: Mapping[int, StoredFacts]) -> None:
    upsert(
        connection, record_facts, [{"message": id_, "owner": owner} | f._asdict() for id_, f in facts.items()]
    )


def save_keys(connection: Connection, owner: str, keys: Mapping[int, Collection[int]]) -> None:
    delete_owned(connection, record_keys, owner, keys)
    rows = [
        {"message": id_, "owner": owner, "key": key} for id_, its_keys in keys.items() for key in its_keys
    ]
    insert_new(connection, record_keys, rows)


def drop_facts(connection: Connection, owner: str, ids: Collection[int]) -> None:
    for table in (record_keys, record_facts):
        delete_owned(connection, table, owner, ids)


def records_with(
    connection: Connection, owner: str, ids: Iterable[int]
) -> tuple[dict[int, list[Anchor]], dict[int, Record]]:
    """Return the mails of each record that has any of these, and the records that are still there."""
    links: dict[int, list[Anchor]] = defaultdict(list)
    for row in sorted(_rows(connection, _LINKS, ids), key=lambda row: row.position):
        if row.owner == owner:
            links[row.record].append((row.message, row.part))
    return links, {row.id: Record.from_row(row) for row in _rows(connection, _RECORDS, links)}


def add_records(connection: Connection, new: Sequence[Record]) -> None:
    """Store records that have no id yet, and give each its id."""
    if new:
        rows = [{name: value for name, value in record.to_row().items() if name != "id"} for record in new]
        ids = connection.scalars(insert(records).returning(records.c.id, sort_by_parameter_order=True), rows)
        for record, id_ in zip(new, ids.all(), strict=True):
            record.id = id_


def unlink(connection: Connection, ids: Collection[int]) -> None:
    """Take all mails out of these records, whereupon a trigger deletes the records."""
    for some in batches(sorted(ids)):
        connection.execute(delete(record_mails).where(record_mails.c.record.in_(some)))


def save_records(
    connection: Connection, saved: Sequence[Record], links: Mapping[int, Sequence[Anchor]]
) -> None:
    upsert(connection, records, [record.to_row() for record in saved])
    owners = {record.id: record.owner for record in saved}
    rows = [
        {"message": message, "owner": owners[id_], "part": part, "record": id_, "position": position}
        for id_, anchors in links.items()
        for position, (message, part) in enumerate(anchors)
    ]
    insert_new(connection, record_mails, rows)


def _rows(connection: Connection, query: Executable, keys: Iterable[int]) -> Iterator[Any]:
    return (row for some in batches(sorted(keys)) for row in rows_for(connection, query, some))
