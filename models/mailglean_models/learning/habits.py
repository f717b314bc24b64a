"""A habit of the owner's: putting one label on a kind of mail, or taking it off."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load, save

from mailglean_models.learning.features import BUCKETS, hashed_words
from mailglean_models.result import CATEGORIES, Analysis

FEWEST_EXAMPLES = 3
_RIDGE = 1.0
_CATEGORY_SCALE = 0.3
_THRESHOLD = 0.5


@dataclass(frozen=True)
class Habit:
    """A linear score, which is 1 on a typical example and 0 on other mail."""

    rarity: NDArray[np.float32]
    weights: NDArray[np.float32]  # of the word buckets, then the categories, then a constant

    def holds_for(self, mail: Analysis) -> bool:
        buckets = hashed_words(mail)
        words = self.weights[buckets] @ self.rarity[buckets] / np.linalg.norm(self.rarity[buckets])
        return bool(words + self.weights[BUCKETS:] @ _dense(mail) > _THRESHOLD)

    def to_bytes(self) -> bytes:
        return save({name: array.astype(np.float16) for name, array in vars(self).items()})

    @classmethod
    def from_bytes(cls, data: bytes) -> "Habit":
        return cls(**{name: array.astype(np.float32) for name, array in load(data).items()})


class Fitted(NamedTuple):
    habit: Habit
    held_out: NDArray[np.bool_]  # for each mail, whether a habit fitted without that mail holds for it


def fit(
    examples: Sequence[Analysis], counterexamples: Sequence[Analysis], others: Sequence[Analysis]
) -> Fitted:
    """Ridge regression. `others` are mails that the owner said nothing about.

    People label a few mails of a kind and leave the rest, so some of `others` are examples too. A mail
    counts as one when it scores nearly as known examples do, and the fit is repeated.
    """
    from scipy import sparse  # only training needs it

    mails = [*examples, *counterexamples, *others]
    rows = [hashed_words(mail) for mail in mails]
    buckets, starts = np.concatenate(rows), np.cumsum([0, *map(len, rows)])
    rarity = np.log((len(mails) + 5) / (np.bincount(buckets, minlength=BUCKETS) + 4))
    words = sparse.csr_matrix((rarity[buckets], buckets, starts), (len(mails), BUCKETS))
    words = sparse.diags(1 / np.sqrt(words.multiply(words).sum(1).A1)) @ words
    inputs = sparse.hstack([words, np.array([_dense(mail) for mail in mails])]).tocsr()

    known = len(examples) + len(counterexamples)
    is_example = np.arange(len(mails)) < len(examples)
    trust = np.where(np.arange(len(mails)) < known, 1.0, 0.5)
    inverse = np.linalg.inv((inputs @ inputs.T).toarray() + np.diag(_RIDGE / trust))

    def solve(targets: NDArray[np.bool_]) -> tuple[NDArray[np.float64], float, float, NDArray[np.bool_]]:
        duals = inverse @ targets.astype(float)
        scores = targets - duals / inverse.diagonal()  # each mail's, from the fit that leaves it out
        floor = float(np.median(scores[~is_example]))
        span = max(float(np.mean(scores[is_example])) - floor, 1e-3)
        return duals, floor, span, (scores - floor) / span > _THRESHOLD

    *_, held_out = solve(is_example)
    duals, floor, span, _ = solve(np.concatenate([is_example[:known], held_out[known:]]))
    weights = inputs.T @ duals
    weights[-1] -= floor
    return Fitted(Habit(rarity.astype(np.float32), (weights / span).astype(np.float32)), held_out)


def _dense(mail: Analysis) -> NDArray[np.float64]:
    return np.array([*(_CATEGORY_SCALE * mail.scores.get(category, 0.0) for category in CATEGORIES), 1.0])
