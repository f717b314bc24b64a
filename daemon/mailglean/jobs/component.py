"""The base classes of the daemon's components, and the context that they share."""

import asyncio
import logging
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field
from datetime import UTC, datetime

from apscheduler.schedulers.asyncio import AsyncIOScheduler

from mailglean.config import Config
from mailglean.ingest.pipeline import Pipeline
from mailglean.ingest.workers import Workers
from mailglean.store.schema import now
from mailglean_models.errors import UserError

log = logging.getLogger(__name__)


@dataclass
class Context:
    """What the components share. A reload replaces `config`, `pipeline` and `fast_workers`."""

    config: Config
    pipeline: Pipeline
    dry_run: bool = False
    scheduler: AsyncIOScheduler = field(default_factory=lambda: AsyncIOScheduler(timezone=UTC))
    fast_workers: Workers | None = None  # reserved for mail that a mail server is waiting for
    configured_at: datetime = field(default_factory=now)  # when `config` came into force

    def fast_pipeline(self) -> Pipeline:
        """The same pipeline, on the reserved workers if there are any."""
        fast = copy(self.pipeline)
        fast.workers = self.fast_workers or fast.workers
        return fast


class Component:
    async def start(self) -> None:
        """Start listening or working in the background. Raises `UserError` if that fails."""

    async def stop(self) -> None:
        """Finish the mail in flight, and return."""

    async def catch_up(self) -> None:
        """For `run --once`, instead of `start`: do what is waiting, and return."""

    def sum_up(self) -> None:
        """Print what a dry run would have done, once all its work is over."""

    def is_stuck(self) -> bool:
        """Whether only a restart would get this component working again."""
        return False


class BackgroundJob(Component):
    """A component that works off a backlog in a thread. It then sleeps until new mail or the next check."""

    wakes_on_mail = True
    pause_seconds = 0.0  # before each step

    def __init__(self, context: Context) -> None:
        self.context = context
        self._wake = asyncio.Event()
        self._stopping = False
        self._task: asyncio.Task[None] | None = None

    @property
    def look_seconds(self) -> float:
        """The time between checks for work that another process has left."""
        return 60

    @property
    def has_new_mail(self) -> bool:
        """Whether mail was stored since the last step."""
        return self._wake.is_set()

    def step(self) -> bool:
        """Do a small piece of work, and return whether there was any. It may block."""
        raise NotImplementedError

    async def start(self) -> None:
        if self.wakes_on_mail:
            loop = asyncio.get_running_loop()
            self.context.pipeline.on_new_mail.append(lambda: loop.call_soon_threadsafe(self._wake.set))
        self._task = asyncio.create_task(self._work())

    async def stop(self) -> None:
        self._stopping = True
        self._wake.set()
        if self._task:
            await self._task

    async def catch_up(self) -> None:
        try:
            while await asyncio.to_thread(self.step):
                pass
        finally:
            await self.stop()

    async def _work(self) -> None:
        reported = ""
        while not self._stopping:
            self._wake.clear()
            try:
                await asyncio.sleep(self.pause_seconds)
                if await asyncio.to_thread(self.step):
                    reported = ""
                    continue
            except UserError as error:
                if str(error) != reported:
                    log.error("%s has to wait. %s", type(self).__name__, error)
                reported = str(error)
            except Exception:
                log.exception("%s failed, and will be tried again.", type(self).__name__)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._wake.wait(), self.look_seconds)
