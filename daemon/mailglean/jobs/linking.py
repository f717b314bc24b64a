"""The job that links new and changed mail into records and conversations, behind the labels."""

import time
from collections.abc import Iterator

from mailglean.ingest.derived import one_round
from mailglean.ingest.summaries import update_summaries
from mailglean.jobs.component import BackgroundJob

# A pause before each write gives new mail its turn. The longer one before a round lets a batch gather.
_WRITE_PAUSE_SECONDS, _ROUND_PAUSE_SECONDS = 0.02, 0.25
_SUMMARY_PAUSE_SECONDS = 60  # a merchant's summary is made from all its records, so not for each new mail
# Labels go first. While mail keeps coming, linking rests for this many times the CPU time of its last write.
# The next round then takes all that came meanwhile, and reads each sender's earlier mail only once for it.
_REST_FACTOR, _LONGEST_REST_SECONDS = 4, 60
_QUIET_SECONDS = 5  # without new mail, which end a rest


class Linking(BackgroundJob):
    pause_seconds = _ROUND_PAUSE_SECONDS
    _round: Iterator[int] | None = None  # the one under way
    _rests_until = _quiet_at = _summaries_due = 0.0

    @property
    def look_seconds(self) -> float:
        return 2  # a correction in the mailbox wakes no job

    def step(self) -> bool:
        was_under_way = self._round is not None
        if self.has_new_mail:
            self._quiet_at = time.monotonic() + _QUIET_SECONDS
        if time.monotonic() < min(self._rests_until, self._quiet_at):
            return True
        writes, started = self._round or self._next_round(), time.thread_time()
        self._round = None  # after a failure, it starts again
        if next(writes, None) is not None:
            self._round = writes
        rest = min(_REST_FACTOR * (time.thread_time() - started), _LONGEST_REST_SECONDS)
        self._rests_until = time.monotonic() + rest
        self.pause_seconds = _WRITE_PAUSE_SECONDS if self._round else _ROUND_PAUSE_SECONDS
        return was_under_way or self._round is not None

    def _next_round(self) -> Iterator[int]:
        database, config = self.context.pipeline.database, self.context.config
        yield from one_round(database, config)
        if time.monotonic() >= self._summaries_due:
            yield from update_summaries(database, config)
            self._summaries_due = time.monotonic() + _SUMMARY_PAUSE_SECONDS
