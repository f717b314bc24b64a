"""The command groups, and the options that commands share.

Command modules import what is slow (models, servers, the store) inside their functions, so that each
command pays only for its own.
"""

import os
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer(
    help="Label mail and glean its facts, on your own machine.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,  # they would print local variables: mail and passwords
    rich_markup_mode=None,
)
train_app = typer.Typer(help="Train a model.", no_args_is_help=True, rich_markup_mode=None)
evaluate_app = typer.Typer(help="Score a model.", no_args_is_help=True, rich_markup_mode=None)
install_app = typer.Typer(
    help="Install a service, or files for other programs.", no_args_is_help=True, rich_markup_mode=None
)
app.add_typer(install_app, name="install")
app.add_typer(train_app, name="train")
app.add_typer(evaluate_app, name="evaluate")

# Every command takes it, even one that reads no setting, so that a script can always pass it.
ConfigOption = Annotated[Path | None, typer.Option("--config", help="The configuration file.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]


@app.callback()
def use_config(config: ConfigOption = None) -> None:
    """Make a --config that stands before a command's name the one that the command finds."""
    if config:
        os.environ["MAILGLEAN_CONFIG"] = str(config)
