"""The queue of the least certain mails, and the corrections that a verdict on one amounts to."""

from typing import Any

from sqlalchemy import Connection, Select, exists, select

from mailglean.query.planning import count_rows
from mailglean.store.labelling import Owned
from mailglean.store.schema import analyses, corrections, erased_texts, locations
from mailglean_models.result import CATEGORIES, LABELS, Analysis

SURE = 0.9
# A category's key is its initial, or where that is taken another of its letters.
KEYS = {name: name[0] for name in CATEGORIES} | {"promotion": "m", "notification": "i"}


def waiting(connection: Connection, limit: int, offset: int = 0) -> list[Owned]:
    return [Owned(row.message, row.owner) for row in connection.execute(_queue().limit(limit).offset(offset))]


def count_waiting(connection: Connection, at_most: int) -> int:
    return count_rows(connection, _queue(), at_most)


def best_guess(result: Analysis) -> str | None:
    """The owner's category, or failing that the model's, however unsure."""
    return next((name for name in result.labels if name in CATEGORIES), result.category)


def filed_under(category: str | None, result: Analysis) -> dict[str, bool]:
    """The corrections that leave a mail with this category and no other."""
    wrong = [name for name in result.labels if name in CATEGORIES]
    if category:
        return dict.fromkeys(wrong, False) | {category: True}
    return dict.fromkeys(wrong or filter(None, [result.category]), False)


def verdict(category: str | None, is_food: bool, result: Analysis) -> dict[str, bool]:
    """Food is corrected only where it was in question: a plain bill teaches nothing about it."""
    in_question = is_food or "food" in result.labels or result.scores.get("food", 0) > 1 - SURE
    return filed_under(category, result) | ({"food": is_food} if in_question else {})


def _queue() -> Select[Any]:
    mail, owner = analyses.c.message, locations.c.owner
    earlier = locations.alias()
    return (
        select(mail, owner)
        # "+ 0" keeps SQLite to the index of certainties, which is in the order wanted.
        .join_from(analyses, locations, locations.c.message == mail + 0)
        .where(
            analyses.c.certainty < SURE,
            ~exists().where(
                earlier.c.message == mail, earlier.c.owner == owner, earlier.c.id < locations.c.id
            ),
            ~exists().where(erased_texts.c.message == mail),
            ~exists().where(
                corrections.c.message == mail, corrections.c.owner == owner, corrections.c.label.in_(LABELS)
            ),
        )
        .order_by(analyses.c.certainty, mail, owner)
    )
