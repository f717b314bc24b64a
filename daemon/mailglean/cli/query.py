"""`mailglean query`."""

import json
import os
import sys
from collections.abc import Iterator
from itertools import chain, islice
from typing import TYPE_CHECKING, Annotated

import typer

from mailglean.cli.app import ConfigOption, JsonOption, app
from mailglean_models.errors import UserError

if TYPE_CHECKING:
    from mailglean.api import Found, Mailglean

TABLE_ROWS = 50
# So that -label:bill reaches the query, and is not taken for an option.
TAKES_QUERY = {"ignore_unknown_options": True}


def _complete(incomplete: str) -> list[str]:
    from mailglean.query.completion import completions

    # Bash makes three words of label:bi, and replaces only the last.
    before = os.environ.get("COMP_WORDS", "").split()[: int(os.environ.get("COMP_CWORD", 0))]
    if len(before) > 1 and before[-1] == ":":
        return [offer.partition(":")[2] for offer in completions(f"{before[-2]}:{incomplete}")]
    return completions(incomplete)


QueryArgument = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="QUERY",
        help="Such as 'label:bill due:<2027-02-01 amount:>100' or 'own:budget OR from:ann'.",
        autocompletion=_complete,
    ),
]
CsvOption = Annotated[bool, typer.Option("--csv", help="Print CSV that is safe to open in a spreadsheet.")]


def query_text(words: list[str] | None) -> str:
    for word in words or ():
        if word.startswith("--"):
            raise UserError(f"There is no option {word}. --help lists them.")
    return " ".join(words or ())


def one_format(**chosen: bool) -> str:
    names = [name for name, is_chosen in chosen.items() if is_chosen]
    if len(names) > 1:
        raise UserError(f"Choose one of {' and '.join(f'--{name}' for name in names)}.")
    return names[0] if names else "table"


@app.command(context_settings=TAKES_QUERY)
def query(
    words: QueryArgument = None,
    as_json: JsonOption = False,
    as_csv: CsvOption = False,
    ics: Annotated[bool, typer.Option("--ics", "--ical", help="Print dates as iCalendar.")] = False,
    notmuch: Annotated[bool, typer.Option("--notmuch", help="Print input for notmuch tag --batch.")] = False,
    count: Annotated[bool, typer.Option("--count", help="Print how many mails match.")] = False,
    limit: Annotated[
        int | None, typer.Option(min=0, max=10**12, help=f"0 is no limit. A table's default is {TABLE_ROWS}.")
    ] = None,
    config: ConfigOption = None,
) -> None:
    """Search the stored mail, newest first."""
    from mailglean.api import Mailglean, NoDatabase
    from mailglean.query import parse

    form = one_format(json=as_json, csv=as_csv, ics=ics, notmuch=notmuch, count=count)
    limit = TABLE_ROWS if limit is None and form == "table" else limit
    parse(text := query_text(words))
    try:
        mail = Mailglean(config)
    except NoDatabase as nothing:  # a true and empty answer
        print(nothing, file=sys.stderr)
        return
    with mail:
        if count:
            print(mail.count(text))
            return
        found = mail.query(text, limit + 1 if limit else None, with_lines=as_json)
        _print(form, mail, islice(found, limit or None))
        if list(found):
            print(f"More than these {limit} mails match. --limit 0 prints them all.", file=sys.stderr)


def _print(form: str, mail: "Mailglean", mails: Iterator["Found"]) -> None:
    if form == "json":
        for found in mails:
            print(json.dumps(found.to_json()))
    elif form == "ics":
        from mailglean.query.ical import calendar

        sys.stdout.buffer.write(calendar(found.result for found in mails))
    elif form == "notmuch":
        from mailglean.query.notmuch import tag_lines

        with mail.database.read() as connection:
            sys.stdout.writelines(f"{line}\n" for line in tag_lines(connection, mails))
    else:
        from mailglean.query.listing import list_as_csv, list_as_table

        if form == "csv":
            list_as_csv(mails)
        elif first := next(mails, None):
            list_as_table(chain([first], mails))
        else:
            print("No mail matches.", file=sys.stderr)
