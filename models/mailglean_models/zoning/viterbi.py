"""The best path through a linear-chain CRF, for many mails at once."""

import numpy as np
from numpy.typing import NDArray

from mailglean_models.zoning.tokens import Indices

Scores = NDArray[np.float32]


class Viterbi:
    """An exact decoder that only searches where the emissions leave doubt.

    A label whose lead is more than any transitions could make up is on the best path. That
    settles most lines, and the short runs between them are independent, so they are searched
    side by side: the Python loop is as long as the longest such run, not as the mail.
    """

    def __init__(self, start: Scores, transitions: Scores, end: Scores) -> None:
        self._start, self._transitions, self._end = start, transitions, end
        # [a, b]: the most that a path can gain in transitions by taking b in place of a.
        entering = (transitions[:, None, :] - transitions[:, :, None]).max(0)
        leaving = (transitions[None, :, :] - transitions[:, None, :]).max(2)
        self._gain = np.maximum(entering, 0) + np.maximum(leaving, 0)
        np.fill_diagonal(self._gain, -np.inf)

    def decode(self, emissions: Scores, sizes: Indices) -> Indices:
        """Label rows laid end to end, where `sizes` counts those of each mail (at least one)."""
        scores = emissions.copy()
        ends = sizes.cumsum()
        scores[ends - sizes] += self._start
        scores[ends - 1] += self._end
        labels: Indices = scores.argmax(1)
        doubtful = (scores + self._gain[labels]).max(1) >= scores.max(1)
        if not doubtful.any():
            return labels

        # Boundary i lies between rows i - 1 and i.
        in_mail = np.ones(len(scores) + 1, bool)
        in_mail[0] = in_mail[ends] = False
        in_run = in_mail.copy()
        in_run[1:-1] &= doubtful[1:] & doubtful[:-1]
        firsts = (doubtful & ~in_run[:-1]).nonzero()[0]
        lasts = (doubtful & ~in_run[1:]).nonzero()[0]
        entered, left = firsts[in_mail[firsts]], lasts[in_mail[lasts + 1]]
        scores[entered] += self._transitions[labels[entered - 1]]
        scores[left] += self._transitions.T[labels[left + 1]]
        self._search(scores, firsts, lasts, labels)
        return labels

    def _search(self, scores: Scores, firsts: Indices, lasts: Indices, labels: Indices) -> None:
        longest_first = (firsts - lasts).argsort()
        rows = firsts[longest_first]
        steps = (lasts - firsts)[longest_first]
        still_running = np.searchsorted(-steps, -np.arange(steps[0]))
        trail = []
        for count in still_running.tolist():
            rows = rows[:count]
            paths = scores[rows][:, :, None] + self._transitions
            best = paths.max(1)
            # Only differences matter, and sums over a long log would drown them in rounding.
            scores[rows + 1] += best - best[:, :1]
            trail.append((rows, paths.argmax(1)))
            rows = rows + 1
        labels[lasts] = scores[lasts].argmax(1)
        for rows, came_from in reversed(trail):
            labels[rows] = came_from[np.arange(len(rows)), labels[rows + 1]]
