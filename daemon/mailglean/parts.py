"""What a running daemon is made of."""

from dataclasses import dataclass, field
from datetime import UTC

from apscheduler.schedulers.asyncio import AsyncIOScheduler

from mailglean.config import Config
from mailglean.pipeline import Pipeline


@dataclass
class Context:
    """What the parts share. A reload replaces `config` and `pipeline`."""

    config: Config
    pipeline: Pipeline
    dry_run: bool = False
    scheduler: AsyncIOScheduler = field(default_factory=lambda: AsyncIOScheduler(timezone=UTC))


class Part:
    async def start(self) -> None:
        """Return once listening, or working in the background. Raise `UserError` if that cannot be."""

    async def stop(self) -> None:
        """Finish the mail in flight, and return."""

    async def catch_up(self) -> None:
        """For `run --once`, instead of `start`: do what is waiting, and return."""

    def is_stuck(self) -> bool:
        """Whether only a restart would get this part working again."""
        return False
