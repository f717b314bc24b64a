"""One correction, carried over to the same sender's next mail of the same kind."""

from collections.abc import Sequence
from typing import NamedTuple

from mailglean_models.learning.features import words_of
from mailglean_models.result import Analysis

# The share of words that two mails must have in common, by whether they have one template and one category.
# The template alone is not enough: a shop sends receipts and adverts in the same layout.
_NEEDED = {(True, True): 0.0, (True, False): 0.25, (False, True): 0.3, (False, False): 0.65}


class Precedent(NamedTuple):
    mail: Analysis
    label: str
    present: bool


def follow(precedents: Sequence[Precedent], mail: Analysis) -> dict[str, bool]:
    """For each label, what the owner decided on the most similar mail. Precedents come oldest first."""
    words = _words(mail)
    nearest: dict[str, tuple[float, bool]] = {}
    for earlier, label, present in precedents:
        theirs = _words(earlier)
        shared = len(words & theirs) / max(len(words | theirs), 1)
        is_personal = earlier.category == mail.category == "personal"  # people write everything in one layout
        is_twin = earlier.template == mail.template and not is_personal
        needed = _NEEDED[is_twin, earlier.category == mail.category]
        similarity = round(shared, 1)  # coarse, so that of near equals the later one wins
        if shared >= needed and similarity >= nearest.get(label, (0,))[0]:
            nearest[label] = similarity, present
    return {label: present for label, (_, present) in nearest.items()}


def _words(mail: Analysis) -> set[str]:
    return words_of(f"{mail.subject} {mail.content}")
