"""Runs a query and loads the mails. A query is tested for each owner of a mail, but lists the mail once."""

from collections.abc import Collection, Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from sqlalchemy import Connection, Row, select

from mailglean.query.conditions import Condition, Conditions, copy
from mailglean.query.parser import parse, quote
from mailglean.query.planning import count_rows, newest_first, owner_condition
from mailglean.query.tree import And, Expression, Term
from mailglean.store.field_edits import field_edits_of, with_edits
from mailglean.store.label_names import load_names
from mailglean.store.labelling import labels_of, suggestions_of
from mailglean.store.loading import load_results
from mailglean.store.locations import Location, OwnedMail
from mailglean.store.schema import messages
from mailglean.store.statements import BATCH, batches
from mailglean.store.suspects import suspect_reasons
from mailglean_models.result import Analysis


@dataclass(frozen=True, slots=True)
class Found:
    """A mail as one matching owner has it. The result's `labels`, `fields` and `suspect` are that owner's."""

    id: int
    owner: str
    source: str
    is_gone: bool  # from all of this owner's watched folders
    result: Analysis
    suggested_labels: list[str]  # own labels that learning proposes, but has not applied
    label_names: Mapping[str, str] = field(default_factory=dict)  # of labels with a derived keyword

    @property
    def owned(self) -> OwnedMail:
        return OwnedMail(self.id, self.owner)

    @property
    def named_result(self) -> Analysis:
        """The result, with each label under the name that its owner typed."""
        return replace(self.result, labels=self.names_of(self.result.labels))

    def names_of(self, labels: Sequence[str]) -> list[str]:
        return [self.label_names.get(label, label) for label in labels]

    def to_json(self) -> dict[str, Any]:
        """Return the object that `query --json` prints."""
        stored = {"suspect": self.result.suspect, "suggested_labels": self.names_of(self.suggested_labels)}
        return {"id": self.id} | self.named_result.to_json(self.source) | stored


def find(
    connection: Connection,
    expression: Expression | str,
    limit: int | None = None,
    offset: int = 0,
    with_lines: bool = True,
) -> Generator[Found, None, None]:
    """The matching mails, newest first, loaded as they are asked for."""
    expression = _parsed(expression)
    query = newest_first(connection, expression, limit and limit + offset).limit(limit).offset(offset or None)
    owners = owner_condition(Conditions(connection.dialect.name, few_mails=True), expression)
    with connection.execute(query.execution_options(yield_per=BATCH)) as rows:
        for ids in rows.scalars().partitions():
            yield from _load(connection, ids, _copies(connection, ids, owners), with_lines)


def find_one(
    connection: Connection, id_: int | str, owner: str | None = None, with_lines: bool = True
) -> Found | None:
    """The mail with this id or Message-ID, as exactly this owner has it, or else as any does."""
    # Not through the parser, whose `account:` would also match an owner spelled in another case.
    terms = (Term("id", str(id_)), *([Term("account", owner)] if owner else []))
    found = list(find(connection, And(terms), 1, with_lines=with_lines))
    return found[0] if found else None


def count(connection: Connection, expression: Expression | str, at_most: int | None = None) -> int:
    """How many mails match. Counting stops at `at_most`, which keeps it quick."""
    return count_rows(connection, newest_first(connection, _parsed(expression), at_most), at_most)


def matching(
    connection: Connection, expression: Expression | str, among: Collection[OwnedMail] | None = None
) -> set[OwnedMail]:
    """Return the matching mails of `among`, or of the whole store. Uncommitted writes are seen too."""
    expression = _parsed(expression)
    conditions = Conditions(connection.dialect.name, few_mails=True)
    if among is None:
        ids = connection.scalars(newest_first(connection, expression)).all()
        condition = owner_condition(conditions, expression)
    else:
        ids, condition = sorted({mail.message for mail in among}), conditions.of(expression)
    found = {_owned(row) for some in batches(ids) for row in _copies(connection, some, condition)}
    return found if among is None else found.intersection(among)


def as_query(connection: Connection, typed: str) -> str:
    """Turn an id or a Message-ID into a query. Anything else is returned as it is."""
    typed = typed.strip()
    by_id = f"id:{quote(typed)}"
    if typed.isdigit() or (typed.startswith("<") and typed.endswith(">")):
        return by_id
    return by_id if "@" in typed and count(connection, by_id, 1) else typed


def _parsed(expression: Expression | str) -> Expression:
    return parse(expression) if isinstance(expression, str) else expression


def _copies(connection: Connection, ids: Sequence[int], condition: Condition) -> Sequence[Row[Any]]:
    query = select(copy).join_from(messages, copy, copy.c.message == messages.c.id)
    return connection.execute(query.where(messages.c.id.in_(ids), condition)).all()


def _load(
    connection: Connection, ids: Sequence[int], copies: Sequence[Row[Any]], with_lines: bool
) -> Iterator[Found]:
    suspect = suspect_reasons(connection, map(_owned, copies))

    def preference(row: Row[Any]) -> tuple[bool, bool, bool, int]:
        """Prefer a copy that is still there, is not suspect, is in a mailbox, and was seen first."""
        return row.gone_at is None, _owned(row) not in suspect, row.via == "imap", -row.id

    best = {row.message: row for row in sorted(copies, key=preference)}
    results = load_results(connection, ids, with_lines)
    shown = list(map(_owned, best.values()))
    labels, suggested = labels_of(connection, shown), suggestions_of(connection, shown)
    names, edits = load_names(connection), field_edits_of(connection, shown)
    for id_ in ids:
        mail = _owned(row := best[id_])
        source = Location(row.owner, row.via, row.folder, row.uidvalidity, row.uid).source
        fields = with_edits(results[id_].fields, edits[mail])
        result = replace(results[id_], labels=labels[mail], fields=fields, suspect=suspect.get(mail))
        yield Found(id_, row.owner, source, row.gone_at is not None, result, suggested[mail], names)


def _owned(location: Row[Any]) -> OwnedMail:
    return OwnedMail(location.message, location.owner)
