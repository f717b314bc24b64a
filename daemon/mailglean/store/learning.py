"""Reading the corrections that teach, and keeping the models that are trained on them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from itertools import chain
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, case, delete, exists, func, select

from mailglean.store.loading import load_results
from mailglean.store.locations import OwnedMail
from mailglean.store.schema import (
    analyses,
    corrections,
    erased_texts,
    habits,
    locations,
    messages,
    now,
    upgrade_tasks,
)
from mailglean.store.statements import among, batches, rows_for, upsert
from mailglean.store.suspects import is_suspect
from mailglean_models.learning.precedents import CorrectedMail
from mailglean_models.learning.prediction import CATEGORY_MODEL
from mailglean_models.result import CATEGORIES, Analysis

_PRECEDENTS_PER_SENDER = 60  # the latest corrections
_RELEARN_TASK = "relearn"
_MODELS = select(habits).where(among(habits.c.owner), habits.c.weights.is_not(None))
_MODEL_NAME = case((corrections.c.label.in_(CATEGORIES), CATEGORY_MODEL), else_=corrections.c.label)
_TEACHING = (
    select(corrections)
    .where(
        corrections.c.teaches | corrections.c.was_chosen,
        ~is_suspect(corrections.c.message, corrections.c.owner),
    )
    .order_by(corrections.c.made_at, corrections.c.message)
)
# A subquery, because with a join the database may scan the many messages instead of the few corrections.
_SENDER = select(messages.c.sender).where(messages.c.id == corrections.c.message).scalar_subquery()
_PRECEDENTS = _TEACHING.add_columns(_SENDER.label("sender")).where(
    among(corrections.c.owner, "owners"), among(_SENDER, "senders")
)


class ModelState(NamedTuple):
    owner: str
    name: str  # one of the owner's own labels, or `CATEGORY_MODEL`
    corrected_at: datetime  # of its latest correction
    is_current: bool


def precedents_of(
    connection: Connection, owners: Collection[str], senders: Collection[str]
) -> dict[tuple[str, str], list[CorrectedMail]]:
    """Return the latest corrected mails by owner and sender, oldest first."""
    rows = defaultdict(list)
    for row in connection.execute(_PRECEDENTS, {"owners": list(owners), "senders": list(senders)}):
        rows[row.owner, row.sender].append(row)
    latest = {key: its[-_PRECEDENTS_PER_SENDER:] for key, its in rows.items()}
    results = _results_for(connection, chain.from_iterable(latest.values()))
    return {key: _corrected_mails(its, results) for key, its in latest.items()}


def training_examples(connection: Connection, owner: str, name: str, limit: int) -> list[CorrectedMail]:
    """Return the mails of the latest corrections that teach this model, oldest first."""
    theirs = _TEACHING.where(corrections.c.owner == owner, _is_for_model(name))
    rows = connection.execute(theirs).all()[-limit:]
    return _corrected_mails(rows, _results_for(connection, rows))


def _is_for_model(name: str) -> ColumnElement[bool]:
    return corrections.c.label.in_(CATEGORIES if name == CATEGORY_MODEL else [name])


def _results_for(connection: Connection, rows: Iterable[Row[Any]]) -> dict[int, Analysis]:
    results: dict[int, Analysis] = {}
    for some in batches(sorted({row.message for row in rows})):
        results |= load_results(connection, some, with_lines=False)
    return results


def _corrected_mails(rows: Sequence[Row[Any]], results: Mapping[int, Analysis]) -> list[CorrectedMail]:
    said: dict[int, dict[str, bool]] = {}
    for row in rows:  # a mail moves to the end each time that it is corrected
        said[row.message] = said.pop(row.message, {}) | {row.label: row.present or row.was_chosen}
    return [CorrectedMail(results[message], labels) for message, labels in said.items()]


def latest_uncorrected(connection: Connection, owner: str, name: str, limit: int) -> set[int]:
    """Return the owner's latest mails with no correction for this model, except suspect and erased ones."""
    message = locations.c.message
    query = select(message).where(
        locations.c.owner == owner,
        ~exists().where(erased_texts.c.message == message),
        ~exists().where(corrections.c.message == message, corrections.c.owner == owner, _is_for_model(name)),
        ~is_suspect(message, locations.c.owner),
    )
    return set(connection.scalars(query.order_by(locations.c.id.desc()).limit(limit)))


def from_newly_corrected_senders(connection: Connection, owner: str, limit: int) -> set[int]:
    """Return the latest uncorrected mails of senders whose category was corrected since the last training."""
    trained_up_to = select(habits.c.revised_at).filter_by(owner=owner, label=CATEGORY_MODEL)
    senders = select(_SENDER).select_from(corrections)
    senders = senders.where(corrections.c.owner == owner, _is_for_model(CATEGORY_MODEL))
    if since := connection.scalar(trained_up_to):
        senders = senders.where(corrections.c.made_at > since)
    corrected = set(connection.scalars(senders))
    latest = latest_uncorrected(connection, owner, CATEGORY_MODEL, limit) if corrected else set()
    rows = rows_for(connection, select(messages.c.id, messages.c.sender).where(among(messages.c.id)), latest)
    return {row.id for row in rows if row.sender in corrected}


def models_of(connection: Connection, owners: Iterable[str]) -> dict[str, dict[str, bytes]]:
    """Return the weights of the models in use, by owner and name."""
    found: dict[str, dict[str, bytes]] = {owner: {} for owner in owners}
    for row in rows_for(connection, _MODELS, found):
        found[row.owner][row.label] = row.weights
    return found


def model_states(connection: Connection) -> list[ModelState]:
    """List the models that have corrections, and whether each was trained on the latest."""
    trained = select(habits.c.owner, habits.c.label, habits.c.revised_at)
    revised = {(owner, name): at for owner, name, at in connection.execute(trained)}
    named = select(corrections.c.owner, _MODEL_NAME.label("name"), corrections.c.made_at).subquery()
    key = named.c.owner, named.c.name
    latest = select(*key, func.max(named.c.made_at)).group_by(*key).order_by(*key)
    return [
        ModelState(owner, name, at, revised.get((owner, name)) == at)
        for owner, name, at in connection.execute(latest)
    ]


def save_model(connection: Connection, state: ModelState, weights: bytes | None) -> None:
    """Replace a model. With no weights, the old model goes out of use."""
    # The correction's time is kept, because another machine's clock may be ahead of this one's.
    times = {"trained_at": now() if weights else None, "revised_at": state.corrected_at}
    upsert(connection, habits, [{"owner": state.owner, "label": state.name, "weights": weights} | times])


def drop_models_since(connection: Connection, owner: str, moment: datetime) -> None:
    """Put the owner's models that were trained since then out of use, until they are trained again."""
    connection.execute(delete(habits).filter_by(owner=owner).where(habits.c.trained_at >= moment))


def arrived_since(connection: Connection, owner: str, moment: datetime, limit: int) -> set[OwnedMail]:
    """Return the owner's mails that were stored since then, of the latest in the store."""
    latest = (
        select(messages.c.id, messages.c.stored_at).order_by(messages.c.id.desc()).limit(limit).subquery()
    )
    ids = select(latest.c.id).where(latest.c.stored_at >= moment)
    rows = connection.execute(
        select(locations.c.message, locations.c.owner).where(locations.c.message.in_(ids))
    )
    return {OwnedMail(*row) for row in rows if row.owner == owner}


def mails_to_relearn(connection: Connection) -> list[OwnedMail] | None:
    """Return the mail of owners who have corrections, if an upgrade asks to relabel it. Else return None.

    A template's mails come together, because each batch reads all the mails of its templates for their votes.
    """
    if not connection.scalar(select(upgrade_tasks.c.name).filter_by(name=_RELEARN_TASK)):
        return None
    columns = analyses.c.template, locations.c.owner, locations.c.message
    owned = (
        select(*columns)
        .outerjoin_from(locations, analyses, analyses.c.message == locations.c.message)
        .where(locations.c.owner.in_(select(corrections.c.owner)))
        .distinct()
        .order_by(*columns)
    )
    return [OwnedMail(row.message, row.owner) for row in connection.execute(owned)]


def mark_relearned(connection: Connection) -> None:
    connection.execute(delete(upgrade_tasks).filter_by(name=_RELEARN_TASK))
