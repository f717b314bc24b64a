"""`mailglean run`."""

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
    import asyncio

    from mailglean import service, supervisor
    from mailglean.config import load_config

    supervisor.start_logging()
    asyncio.run(service.run(lambda: load_config(config), once, dry_run))
