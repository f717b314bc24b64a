"""The daemon: its parts, started together and stopped together."""

import asyncio
import signal
from contextlib import nullcontext
from dataclasses import dataclass, field
from datetime import UTC
from typing import Protocol

from apscheduler.schedulers.asyncio import AsyncIOScheduler

from mailglean.config import Config
from mailglean.pipeline import LABELLING_STEPS, Pipeline
from mailglean.sources.imap.part import ImapAccounts
from mailglean.store import Database
from mailglean.store.retention import Retention
from mailglean.store.scratch import scratch_copy
from mailglean.subjects import SubjectFiller
from mailglean.workers import Workers


@dataclass
class Context:
    """What the parts of a running daemon share."""

    config: Config
    pipeline: Pipeline
    dry_run: bool = False
    scheduler: AsyncIOScheduler = field(default_factory=lambda: AsyncIOScheduler(timezone=UTC))


class Part(Protocol):
    async def start(self) -> None:
        """Return once listening, or working in the background. Raise `UserError` if that cannot be."""

    async def stop(self) -> None:
        """Finish the mail in flight, and return."""

    async def catch_up(self) -> None:
        """For `run --once`, instead of `start` and `stop`: do what is waiting, and return."""

    def is_stuck(self) -> bool:
        """Whether only a restart would get this part working again."""


def parts_of(context: Context) -> list[Part]:
    """The configured parts, in the order in which `run --once` goes through them."""
    parts: list[Part] = []
    if context.config.accounts:
        parts.append(ImapAccounts(context))
    return [*parts, SubjectFiller(context), Retention(context)]


async def run(config: Config, once: bool = False, dry_run: bool = False) -> None:
    database = Database(config.database_url)
    with scratch_copy(database) if dry_run else nullcontext(database) as database:
        await _run(config, database, once, dry_run)


async def _run(config: Config, database: Database, once: bool, dry_run: bool) -> None:
    workers = Workers(config.settings, config.workers or 1)
    context = Context(config, Pipeline(config, database, workers), dry_run)
    parts = parts_of(context)
    stopping = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    try:
        await asyncio.to_thread(workers.analyze, [], LABELLING_STEPS)
        if once:
            for part in parts:
                await part.catch_up()
            return
        context.scheduler.start()
        for part in parts:
            await part.start()
        await stopping.wait()
        await asyncio.gather(*(part.stop() for part in parts))
    finally:
        workers.close()
