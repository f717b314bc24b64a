"""`mailglean backup` and `mailglean restore`."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from mailglean.cli.app import ConfigOption, app


@app.command()
def backup(
    target: Annotated[Path, typer.Argument(help="A new file, or a folder to put one in.")] = Path(),
    config: ConfigOption = None,
) -> None:
    """Copy the store into one SQLite file. The daemon can keep running."""
    from mailglean.api import Mailglean
    from mailglean.store.backups import back_up

    if target.is_dir():
        target /= f"mailglean-{datetime.now():%Y-%m-%d-%H%M%S}.db"
    with Mailglean(config) as mail:
        back_up(mail.database, target)
    print(f"Backed up to {target}.")


@app.command()
def restore(
    file: Annotated[Path, typer.Argument(help="A file from `mailglean backup`.")], config: ConfigOption = None
) -> None:
    """Replace the store with a backup. Stop the daemon first."""
    from mailglean.config import load_config
    from mailglean.store import backups

    kept = backups.restore(file, load_config(config).database_url)
    print(f"Restored {file}." + (f" The database that it replaces is kept as {kept}." if kept else ""))
