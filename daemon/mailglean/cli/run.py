"""`mailglean run`."""

import signal
import sys
from typing import Annotated

import typer

from mailglean.cli.app import ConfigOption, app


@app.command()
def run(
    once: Annotated[bool, typer.Option("--once", help="Catch up, then exit.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would be written.")] = False,
    config: ConfigOption = None,
) -> None:
    """Run the daemon."""
    # The imports take a moment, and the service sets its own handlers after them.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    import asyncio

    from mailglean import memory, service
    from mailglean.config import load_config
    from mailglean.logs import start_logging

    start_logging()
    memory.keep_heap_small()
    asyncio.run(service.run(lambda: load_config(config), once, dry_run))
