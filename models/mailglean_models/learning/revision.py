"""Retraining one habit, and keeping the old one unless the new is no worse."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mailglean_models.learning.habits import FEWEST_EXAMPLES, Habit, fit
from mailglean_models.result import Analysis

_FEWEST_OTHERS = 10
# A habit must catch half of its held-out examples, and this many times the share of other mail.
_LEAST_RECALL, _LEAST_LIFT = 0.5, 2.5
_NOISE = 0.02  # `others` is a sample


class Evidence(NamedTuple):
    examples: Sequence[Analysis]  # where the owner did this, oldest first
    counterexamples: Sequence[Analysis]  # where they did the opposite
    others: Sequence[Analysis]
    unseen: int  # how many of the last examples came after the old habit was fitted


class Revision(NamedTuple):
    habit: bytes | None  # None to keep what there is
    reason: str


def revise(evidence: Evidence, old: bytes | None) -> Revision:
    examples, counterexamples, others, unseen = evidence
    if len(examples) < FEWEST_EXAMPLES or len(others) < _FEWEST_OTHERS:
        return Revision(None, f"needs {FEWEST_EXAMPLES} corrections and {_FEWEST_OTHERS} other mails")
    new, held_out = fit(examples, counterexamples, others)
    caught, elsewhere = held_out[: len(examples)], held_out[len(examples) :]
    figures = f"held out, it catches {caught.sum()} of {len(caught)} corrected mails"
    figures += f" and {elsewhere.sum()} of {len(elsewhere)} others"
    if caught.mean() < max(_LEAST_RECALL, _LEAST_LIFT * elsewhere.mean()):
        return Revision(None, f"no pattern yet: {figures}")
    if old and unseen:
        holds = Habit.from_bytes(old).holds_for
        before = np.mean([*map(holds, examples[-unseen:])]) - np.mean(
            [*map(holds, [*counterexamples, *others])]
        )
        if caught[-unseen:].mean() - elsewhere.mean() < before - _NOISE:
            return Revision(None, f"the old model does better: {figures}")
    return Revision(new.to_bytes(), f"learned: {figures}")
