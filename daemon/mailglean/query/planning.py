"""Chooses the index that a search starts from, so that its first page is quick in a store of any size."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, exists, func, select, union_all

from mailglean.query.conditions import (
    Condition,
    Conditions,
    Window,
    copy,
    depends_on_owner,
    field_rows_wanted,
    language_code,
    rows_wanted,
    sent_within,
    tested_field,
)
from mailglean.query.fulltext import is_searchable, search_condition
from mailglean.query.tree import And, Expression, Not, Or, Term, Words, conjuncts, has_prefix, leaves
from mailglean.store.confinement import ACROSS_OWNERS, confined_owner
from mailglean.store.schema import field_edits, fields, locations, messages, thread_mails
from mailglean.store.search_index import search

# Up to this many matches are fetched and then sorted. If there are more, it is quicker to test each mail
# from the newest back, because that soon fills a page.
SORTABLE = 5000
_FEW = 500
_RECENT = 20_000


class _Start(NamedTuple):
    """The fewest mails that an index can narrow a search to."""

    size: int
    ids: Select[Any] | None  # None if they are more than can be sorted


def newest_first(connection: Connection, expression: Expression, wanted: int | None = None) -> Select[Any]:
    """The ids of the mails that match for at least one owner: all of them, or at least the first `wanted`."""
    dialect, parts = connection.dialect.name, conjuncts(expression)
    start = _rarest(connection, [part for part in parts if not _is_about_words(part)])
    # Words under an OR or a NOT make FTS5 list every mail that has them. Recent mail may be enough.
    nested = (leaf for part in parts if not is_searchable(part) for leaf in leaves(part))
    has_lists = dialect == "sqlite" and start.size > _FEW and any(isinstance(leaf, Words) for leaf in nested)
    if not (has_lists and wanted and wanted <= SORTABLE) or has_prefix(expression):
        return _plan(dialect, expression, start, Window())
    ids: list[int] = []
    for window in _growing_windows(connection):
        ids += connection.scalars(_plan(dialect, expression, start, window).limit(wanted - len(ids)))
        if len(ids) == wanted:
            break
    return select(messages.c.id).where(messages.c.id.in_(ids)).order_by(messages.c.sort_key.desc())


def from_own_mail(connection: Connection, message: ColumnElement[int]) -> list[Condition]:
    """Conditions that change no result, but make a query start from a confined caller's mails, if few."""
    ids = _rarest(connection, []).ids
    return [] if ids is None else [message.in_(ids)]


def _growing_windows(connection: Connection) -> Iterator[Window]:
    """Divide all mail into spans of time, from the newest back. Each has more mails than the last."""
    key, end, size = messages.c.sort_key, None, _RECENT
    while True:
        keys = select(key).where(*Window(None, end).limits(key)).order_by(key.desc())
        start = connection.scalar(keys.offset(size).limit(1), execution_options=ACROSS_OWNERS)
        yield Window(start, end)
        if start is None:
            return
        end, size = start, 3 * size


def count_rows(connection: Connection, query: Select[Any], at_most: int | None) -> int:
    rows = query.order_by(None).limit(at_most).subquery()
    return connection.execute(select(func.count()).select_from(rows)).scalar_one()


def _is_about_words(part: Expression) -> bool:
    return is_searchable(part.child if isinstance(part, Not) else part)


def _plan(dialect: str, expression: Expression, start: _Start, window: Window) -> Select[Any]:
    parts, few = conjuncts(expression), start.size <= _FEW
    query, order = select(messages.c.id), messages.c.sort_key.expression
    words = And(tuple(filter(_is_about_words, parts)))
    if dialect == "sqlite" and is_searchable(words) and not few:
        # The index gives its rows in the order of their dates. "+ 0" makes SQLite start from it.
        order = search.c.rowid
        query = query.join_from(search, messages, messages.c.sort_key == order + 0)
        dates = [part for part in parts if isinstance(part, Term) and part.key == "date"]
        query = query.where(search_condition(words, dialect), *(sent_within(d.value, order) for d in dates))
        parts = [part for part in parts if part not in words.children]
    elif start.ids is not None:
        query = query.where(messages.c.id.in_(start.ids))
    query = query.where(*window.limits(order))
    conditions = Conditions(dialect, few, window)
    of_mail = (conditions.of(part) for part in parts if not depends_on_owner(part))
    owned = exists().where(copy.c.message == messages.c.id, owner_condition(conditions, expression))
    return query.where(*of_mail, owned.correlate(messages)).order_by(order.desc())


def owner_condition(conditions: Conditions, expression: Expression) -> Condition:
    """Return the condition that picks the matching owners of a mail that is known to match."""
    return conditions.of(And(tuple(filter(depends_on_owner, conjuncts(expression)))))


def _rarest(connection: Connection, parts: list[Expression]) -> _Start:
    best = _Start(SORTABLE + 1, None)
    if connection.dialect.name != "sqlite":  # PostgreSQL keeps statistics, and chooses for itself
        return best
    # The few mails of one owner would otherwise be looked for among everyone's.
    theirs: list[Expression] = [Term("account", owner)] if (owner := confined_owner(connection)) else []
    for part in theirs + parts:
        if (ids := _candidates(part)) is not None and (
            size := count_rows(connection, ids, best.size)
        ) < best.size:
            best = _Start(size, ids)
    return best


def _candidates(expression: Expression, is_alternative: bool = False) -> Select[Any] | None:
    """Return a query on an index for ids that include every match, or None if no index helps."""
    if is_searchable(expression):
        on: ColumnElement[bool] = messages.c.sort_key == search.c.rowid + 0
        found = select(messages.c.id).join_from(search, messages, on)
        return found.where(search_condition(expression, "sqlite")).correlate(None)
    if isinstance(expression, Term) and (wanted := rows_wanted(expression)):
        return select(wanted[0].c.message).where(wanted[1]).correlate(None)
    if isinstance(expression, Term) and (ids := _indexed(expression)) is not None:
        return ids.correlate(None)
    # A date needs no candidates of its own, because mail is walked in date order. An OR needs them for all.
    if isinstance(expression, Term) and expression.key == "date" and is_alternative:
        return select(messages.c.id).where(sent_within(expression.value, messages.c.sort_key)).correlate(None)
    if isinstance(expression, And | Or):
        is_or = isinstance(expression, Or)
        known = [ids for child in expression.children if (ids := _candidates(child, is_or)) is not None]
        if not is_or:
            return known[0] if known else None
        if len(known) == len(expression.children):
            return select(union_all(*known).subquery())
    return None


def _indexed(term: Term) -> Select[Any] | None:
    """Return the candidates for a term whose own condition is not on an index."""
    if tested_field(term):
        ids = (
            select(table.c.message).where(field_rows_wanted(term, table)) for table in (fields, field_edits)
        )
        return select(union_all(*ids).subquery())
    if term.key == "lang":
        return select(messages.c.id).where(messages.c.language == language_code(term.value))
    if term == Term("is", "failed"):
        return select(messages.c.id).where(messages.c.error.is_not(None))
    if term == Term("is", "gone"):
        return select(locations.c.message).where(locations.c.gone_at.is_not(None))
    if term == Term("me", "from"):
        return select(thread_mails.c.message).where(thread_mails.c.is_sent)
    return None
