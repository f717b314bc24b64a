"""Gathering what linking needs to know of stored mails, for one owner."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection

from mailglean.ingest.records import reading
from mailglean.ingest.records.attached import with_attached_invoices
from mailglean.ingest.records.mentions import Mention
from mailglean.ingest.records.reading import Candidate
from mailglean.ingest.records.slow_work import SlowWork
from mailglean.store import record_linking
from mailglean.store.erasing import without_text
from mailglean.store.field_edits import field_edits_of, with_edits
from mailglean.store.loading import load_results
from mailglean.store.locations import OwnedMail
from mailglean.store.record_edits import Changes, edits_of
from mailglean.store.record_linking import Ownership, Reading, StoredFacts
from mailglean.store.suspects import suspect_reasons
from mailglean_models.result import FIELDS_OF, Analysis
from mailglean_models.statement import Statement

Facts = dict[str, Any]  # as `record_facts` holds them


def mentions_in(message: int, facts: Facts) -> list[Mention]:
    return [Mention(message=message, **stored) for stored in facts["mentions"]]


def gather_facts(
    connection: Connection,
    owner: str,
    ids: Collection[int],
    before: Mapping[int, StoredFacts],
    slow: SlowWork,
) -> dict[int, Facts]:
    """Return the facts of those mails that concern the owner's records.

    A mail whose category was corrected also gets the fields of its new category.
    """
    ownerships = record_linking.ownerships(connection, ids)
    mails = [mail for mail in ownerships if mail.owner == owner]
    stated: dict[int, list[str | None]] = defaultdict(list)
    for mail, owned in sorted(ownerships.items()):
        stated[mail.message].append(reading.stated_category(owned))
    results = load_results(connection, [mail.message for mail in mails], with_lines=False)
    replaced = record_linking.replaced_readings(connection, results)
    suspect, erased = suspect_reasons(connection, mails), without_text(connection, results)
    addresses = record_linking.addresses_of(connection, owner)
    edits: dict[int, list[int]] = defaultdict(list)
    for edit in edits_of(connection, owner, results):
        for message, _ in (*edit.mails, *edit.other_mails):
            edits[message].append(edit.id)
    field_edits = field_edits_of(connection, (OwnedMail(message, owner) for message in edits))
    found = {}
    for message, result in results.items():
        reader = _Reader(connection, message, result, replaced.get(message), slow)
        if message in erased and message in before:
            reader.remember(before[message].facts)
        reader.follow_labels(stated[message])
        mail = OwnedMail(message, owner)
        if mail not in suspect and (facts := reader.facts(ownerships[mail], addresses, field_edits[mail])):
            found[message] = facts | {"edits": sorted(set(edits[message]))}
    return found


def _may_begin_record(facts: Facts | None) -> bool:
    return facts is not None and any("kind" in mention for mention in facts["mentions"])


class _Reader:
    """Reads one mail as any category. Its text is loaded only if analysis has not read it so already."""

    def __init__(
        self, connection: Connection, message: int, stored: Analysis, replaced: Reading | None, slow: SlowWork
    ) -> None:
        self._connection, self._message, self._slow = connection, message, slow
        self._stored_as = replaced.category if replaced else stored.category
        self._original = Reading(stored.category, *(replaced or (None, stored.fields, stored.statement))[1:])
        self._result = replace(stored, fields=self._original.fields, statement=self._original.statement)
        self._readings: dict[tuple[str | None, bool], Reading] = {}
        self._months: list[int] = []
        if self._original.statement:
            self._readings[stored.category, False] = self._original
        if replaced:
            self._readings[replaced.category, False] = Reading(
                replaced.category, stored.fields, stored.statement
            )

    def remember(self, facts: Facts) -> None:
        """Use what was read while the mail still had its text."""
        self._months = facts["mentions"][0].get("months", [])
        if kept := facts.get("reading"):
            category, is_notice, fields, statement = kept
            reading = Reading(category, fields, Statement.from_json(statement))
            self._readings.setdefault((category, is_notice), reading)

    def follow_labels(self, stated: list[str | None]) -> None:
        """Store the fields of the category that the owners give the mail, unless one keeps the model's."""
        model = self._result.category
        wanted = model if model in stated or None in stated else stated[0]
        if wanted not in FIELDS_OF and model not in FIELDS_OF:
            wanted = model
        elif wanted not in FIELDS_OF and wanted != model and "food" in self._result.labels:
            wanted = "event"  # free food keeps its time and place
        if wanted != self._stored_as and not self._result.error:
            chosen = self._original if wanted == model or not wanted else self._read(Candidate(wanted))
            record_linking.save_reading(self._connection, self._message, chosen, self._original)

    def facts(self, owned: Ownership, addresses: Collection[str], edits: Changes) -> Facts | None:
        """The owner's edits count here only where they make a record, as a date does of an invitation."""
        stated = self._facts(owned, addresses, {})
        if edits and not _may_begin_record(stated):
            return edited if _may_begin_record(edited := self._facts(owned, addresses, edits)) else stated
        return stated

    def _facts(self, owned: Ownership, addresses: Collection[str], edits: Changes) -> Facts | None:
        for candidate in reading.candidates(self._result, owned):
            read = self._read(candidate)
            edited = read._replace(fields=with_edits(read.fields, edits))
            if reading.is_enough(candidate, edited, self._result):
                mentions = reading.mentions_of(
                    self._message, self._result, owned, candidate, edited, addresses
                )
                mentions = with_attached_invoices(mentions, self._result)
                for mention in mentions:
                    mention.months = self._months or mention.months
                facts: Facts = {"mentions": [mention.to_json() for mention in mentions]}
                if read is not self._original:
                    statement = (read.statement or Statement()).to_json()
                    facts["reading"] = [candidate.category, candidate.is_notice, read.fields, statement]
                return facts
        return None

    def _read(self, candidate: Candidate) -> Reading:
        key = candidate.category, candidate.is_notice and candidate.category != self._result.category
        if key not in self._readings:
            if not reading.load_models.cache_info().currsize:
                self._slow.call(reading.load_models)
            if not self._result.lines:
                self._result.lines = load_results(self._connection, [self._message])[self._message].lines
            self._readings[key] = reading.read_as(self._result, *key)
        return self._readings[key]
