"""`mailglean query`."""

import json
from typing import Annotated

import typer

from mailglean.cli.app import ConfigOption, JsonOption, app


@app.command()
def query(
    words: Annotated[list[str] | None, typer.Argument()] = None,
    as_json: JsonOption = False,
    limit: int = 0,
    config: ConfigOption = None,
) -> None:
    """Search the stored mail."""
    from mailglean.api import Mailglean

    with Mailglean(config) as mail:
        for found in mail.query(" ".join(words or []), limit or None):
            print(json.dumps(found.to_json()) if as_json else f"{found.id} {found.result.subject!r}")
