"""Translates a parsed query into an SQL condition on a row of `messages` and one of its `locations`."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Double,
    Table,
    Text,
    and_,
    case,
    cast,
    exists,
    false,
    func,
    or_,
    select,
    true,
)

from mailglean.query.fulltext import is_searchable, search_condition
from mailglean.query.ranges import amount_limits, day_limits
from mailglean.query.terms import AMOUNT_FIELDS, LABEL_KEYS
from mailglean.query.tree import And, Expression, Not, Or, Term, has_prefix, uses
from mailglean.store.bulk import is_bulk
from mailglean.store.replies import STATES, is_open
from mailglean.store.schema import (
    KEYS_A_SECOND,
    attachments,
    corrections,
    field_edits,
    fields,
    labels,
    locations,
    mail_addresses,
    messages,
    own_addresses,
    suggested_labels,
    suspects,
    thread_mails,
)
from mailglean.store.search_index import search
from mailglean.system import local_clock
from mailglean_models.result import DATE_FIELDS, FIELDS

Condition = ColumnElement[bool]

# The copy of the mail that is being tested, which gives the owner. Subqueries use plain `locations`.
copy = locations.alias("copy")


def depends_on_owner(expression: Expression) -> bool:
    return uses(expression, *LABEL_KEYS, *FIELDS, "account", "recipient", "folder", "is", "has", "me")


@dataclass(frozen=True)
class Window:
    """The sort keys from `start` up to, but without, `end`. None is no limit."""

    start: int | None = None
    end: int | None = None

    def limits(self, key: ColumnElement[Any]) -> Iterator[Condition]:
        if self.start is not None:
            yield key >= self.start
        if self.end is not None:
            yield key < self.end


@dataclass(frozen=True)
class Conditions:
    """Builds the condition for an expression, in the form that is quickest for the chosen plan."""

    dialect: str
    few_mails: bool = False  # if so, look each mail up in the search index, instead of listing all matches
    window: Window = Window()  # mail outside it is not wanted

    def of(self, expression: Expression) -> Condition:
        if is_searchable(expression):
            return self._searched(expression)
        if isinstance(expression, Not):
            return ~self.of(expression.child)
        if isinstance(expression, And):
            return and_(true(), *map(self.of, expression.children))
        if isinstance(expression, Or):
            return or_(*map(self.of, expression.children))
        assert isinstance(expression, Term)
        return _term(expression)

    def _searched(self, expression: Expression) -> Condition:
        found = select(search.c.rowid).where(search_condition(expression, self.dialect))
        # FTS5 expands a prefix again for each look-up, so a prefix is searched for only once.
        if self.dialect != "sqlite" or (self.few_mails and not has_prefix(expression)):
            return found.where(search.c.rowid == messages.c.sort_key).correlate(messages).exists()
        found = found.where(*self.window.limits(search.c.rowid))
        # "+ 0" keeps SQLite from fetching each mail that the index lists.
        return (messages.c.sort_key + 0).in_(found.correlate(None))


def rows_wanted(term: Term) -> tuple[Table, Condition] | None:
    """Return the table that `term` tests and the condition on its rows, or None if it has no one table."""
    key, value = term.key, term.value
    if key == "label":
        return labels, labels.c.label == value
    if key == "suggested":
        return suggested_labels, suggested_labels.c.label == value
    if key in ("account", "recipient", "held_by"):
        return locations, locations.c.owner == value
    if (key, value) == ("has", "attachment"):
        return attachments, true()
    if (key, value) == ("has", "label"):
        return labels, true()
    if (key, value) == ("is", "corrected"):
        return corrections, true()
    if (key, value) == ("is", "suspect"):
        return suspects, ~suspects.c.is_trusted
    if key == "is" and value in STATES:
        return thread_mails, is_open(value)
    return None


def tested_field(term: Term) -> str | None:
    """Return the name of the field that `term` tests, if it tests one."""
    if term.key == "has" and term.value not in ("attachment", "label"):
        return term.value
    return term.key if term.key in FIELDS else None


def field_rows_wanted(term: Term, table: Table) -> Condition:
    """Return the condition on a row of `fields` or `field_edits`, for a term that tests a field."""
    limits = [table.c.value.is_not(None)] if term.key == "has" else _field_limits(table, term.key, term.value)
    return and_(table.c.name == tested_field(term), *limits)


def sent_within(typed: str, sort_key: ColumnElement[Any]) -> Condition:
    return and_(*(compare(sort_key, first_key(day)) for compare, day in day_limits(typed, False)))


def first_key(day: date) -> int:
    """The lowest sort key of a day of the local calendar."""
    return int(local_clock.start_of(day).timestamp()) * KEYS_A_SECOND


def _term(term: Term) -> Condition:
    key, value = term.key, term.value
    if key in ("account", "recipient"):
        return copy.c.owner == value
    if wanted := rows_wanted(term):
        return _has_row(
            *wanted, of_owner=wanted[0] in (labels, suggested_labels, corrections, suspects, thread_mails)
        )
    if field := tested_field(term):
        is_edited = _has_row(field_edits, field_edits.c.name == field, of_owner=True)
        return or_(
            and_(_has_row(fields, field_rows_wanted(term, fields), of_owner=False), ~is_edited),
            _has_row(field_edits, field_rows_wanted(term, field_edits), of_owner=True),
        )
    if key == "me":
        is_sent = _has_row(thread_mails, thread_mails.c.is_sent, of_owner=True)
        return is_sent if value == "from" else _is_to_owner(is_sent)
    if key == "folder":
        name = func.lower(locations.c.folder) == func.lower(value)
        return _has_row(locations, and_(name, locations.c.gone_at.is_(None)), of_owner=True)
    if (key, value) == ("is", "gone"):
        return ~_has_row(locations, locations.c.gone_at.is_(None), of_owner=True)
    if (key, value) == ("is", "bulk"):
        return is_bulk(messages.c.id, copy.c.owner)
    if (key, value) == ("is", "failed"):
        return messages.c.error.is_not(None)
    if key == "date":
        return sent_within(value, messages.c.sort_key)
    if key == "id":
        return _identified(value)
    # NOT must find the mails where these are NULL.
    if key == "category":
        return and_(messages.c.category.is_not(None), messages.c.category == value)
    assert key == "lang"
    language = cast(messages.c.language, Text)  # the planner, and not SQLite, decides on using its index
    return and_(language.is_not(None), language == language_code(value))


def language_code(typed: str) -> str:
    return typed.lower().partition("-")[0]


def _has_row(table: Table, wanted: Condition, of_owner: bool) -> Condition:
    owned = table.c.owner == copy.c.owner if of_owner else true()
    return exists().where(table.c.message == messages.c.id, owned, wanted).correlate_except(table)


def _is_to_owner(is_sent: Condition) -> Condition:
    """While none of an owner's addresses is known, all the mail that they received counts."""
    address, own = mail_addresses.c.address, own_addresses.c.address
    any_own = exists().where(own_addresses.c.owner == copy.c.owner).correlate_except(own_addresses)
    with_tag = func.replace(func.replace(own, "_", "/_"), "@", "+%@")  # as in ann+shop@example.org
    is_own = or_(address == copy.c.owner, any_own.where(or_(address == own, address.like(with_tag, "/"))))
    is_named = _has_row(
        mail_addresses, mail_addresses.c.role.in_(("to", "cc", "bcc")) & is_own, of_owner=True
    )
    return or_(is_named, and_(~any_own, ~copy.c.owner.contains("@"), ~is_sent))


def _field_limits(table: Table, name: str, typed: str) -> list[Condition]:
    if name in AMOUNT_FIELDS:
        # PostgreSQL may try the cast before it has looked at the name.
        amount = case((table.c.name == name, cast(table.c.value, Double)))
        return [compare(amount, number) for compare, number in amount_limits(typed)]
    if name in DATE_FIELDS:
        return [compare(table.c.value, day.isoformat()) for compare, day in day_limits(typed, True)]
    return [func.lower(table.c.value) == func.lower(typed)]


def _identified(typed: str) -> Condition:
    if typed.isascii() and typed.isdigit():
        return messages.c.id == int(typed) if len(typed) < 11 and int(typed) < 2**31 else false()
    bare = typed.strip("<>")
    return and_(messages.c.message_id.is_not(None), messages.c.message_id.in_([bare, f"<{bare}>"]))
