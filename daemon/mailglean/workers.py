"""The executor that analysis runs on, and getting over a worker that dies."""

import gc
import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

from mailglean_models.analysis import analyze, by_halves, failure
from mailglean_models.errors import UserError
from mailglean_models.result import Analysis
from mailglean_models.settings import Settings

if TYPE_CHECKING:  # every worker imports this module, and pydantic would cost each 17 MB
    from mailglean.config import Config

Result = TypeVar("Result")
_SAMPLE = b"Subject: Invoice\n\nAmount due: $1.00 on 1 May in Paris. Call +44 20 7946 0958."
_STOP_SIGNALS = (signal.SIGINT, signal.SIGHUP, signal.SIGTERM)
log = logging.getLogger(__name__)


class WorkerDied(UserError):
    def __init__(self) -> None:
        super().__init__("An analysis worker died. Free some memory, or set workers = 1. No mail is lost.")


class Workers:
    """`count` worker processes, or with a count of 0 a thread of this one. Safe to share between threads."""

    def __init__(self, settings: Settings, count: int, niceness: int = 0) -> None:
        self.settings = settings
        self.count = count
        self._niceness = niceness
        self._lock = threading.Lock()
        self._executor = self._start()

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        """Run a function on a worker and wait for it. If the worker dies, raise, and start new ones."""
        executor, call = self._executor, None
        try:
            with _signals_held():  # submitting is what starts a worker, which inherits that
                call = executor.submit(function, *arguments)
            return call.result()
        except BrokenExecutor:
            with self._lock:
                if self._executor is executor:
                    log.error("An analysis worker died, perhaps for lack of memory. Starting a new one.")
                    self._executor = self._start()
            if call is None:  # it died before this call, which is not to blame
                return self.call(function, *arguments)
            raise WorkerDied from None

    def analyze(self, messages: Sequence[bytes], steps: Sequence[str], retries: int = 2) -> list[Analysis]:
        """Analyse a batch. A mail that kills its worker every time is given up, and costs no other mail."""
        try:
            return self.call(analyze, messages, self.settings, steps)
        except WorkerDied:
            if len(messages) > 1:
                return by_halves(messages, lambda half: self.analyze(half, steps))
            if retries:
                return self.analyze(messages, steps, retries - 1)
            self.call(analyze, [], self.settings, steps)  # raises if the mail is not to blame
            return [failure(data, "failed: the analysis worker died") for data in messages]

    def warm_up(self, steps: Sequence[str]) -> dict[str, str]:
        """Start every worker and load its models, and return their versions."""
        with ThreadPoolExecutor(count := self.count or 1) as threads:
            calls = [
                threads.submit(self.call, analyze, [_SAMPLE], self.settings, steps) for _ in range(count)
            ]
        [result], *_ = [call.result() for call in calls]
        return result.versions

    def close(self) -> None:
        self._executor.shutdown()

    def _start(self) -> Executor:
        _collect_seldom()
        if not self.count:
            return ThreadPoolExecutor(1)
        # Forking would copy held locks and cannot use CUDA.
        spawn = multiprocessing.get_context("spawn")
        return ProcessPoolExecutor(self.count, spawn, _follow_parent, (self._niceness,))


def workers_for(config: "Config", default_count: int) -> Workers:
    if config.cluster:
        from mailglean.cluster import ClusterWorkers  # an optional extra

        return ClusterWorkers(config.settings, config.cluster)
    return Workers(config.settings, config.workers or default_count)


def _collect_seldom() -> None:
    """A batch makes thousands of tuples and no cycles, so frequent garbage collection is wasted."""
    gc.set_threshold(20_000)


@contextmanager
def _signals_held() -> Iterator[None]:
    before = signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _follow_parent(niceness: int) -> None:
    """Leave stopping to the parent, which finishes the mail in flight first, but never outlive it."""
    os.nice(niceness)
    _collect_seldom()
    os.setpgrp()  # Ctrl-C and `timeout` signal the parent's whole group
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)  # which drops one that came while this process started
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # a broken pool ends its other workers with it
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOP_SIGNALS)

    def exit_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(0)

    threading.Thread(target=exit_with_parent, daemon=True).start()
