"""A quick dry run on an account's newest mail, with a temporary store."""

from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory

from mailglean.config import Account, Config
from mailglean.imap.connection import visit
from mailglean.imap.download import Downloader
from mailglean.imap.mailbox import Mailbox
from mailglean.imap.preview import Preview
from mailglean.imap.refusals import Refused
from mailglean.imap.session import Session
from mailglean.ingest.pipeline import Pipeline
from mailglean.ingest.workers import Workers
from mailglean.store import Database
from mailglean.store.accounts import FolderState, save_folder_state
from mailglean.store.snapshots import sqlite_url
from mailglean_models.errors import UserError

NEWEST_MAILS = 200


def try_account(config: Config, account: Account) -> None:
    """Print the totals of what a first run would write to the newest mail of the inbox."""
    with ExitStack() as cleanup:
        folder = cleanup.enter_context(TemporaryDirectory(prefix="mailglean-trial-"))
        database = cleanup.enter_context(closing(Database(sqlite_url(Path(folder, "mail.db")))))
        workers = cleanup.enter_context(closing(Workers(config.settings, 0)))
        mailbox = cleanup.enter_context(visit(account, config))
        mailbox.watched = [mailbox.inbox]
        with database.write() as connection:
            save_folder_state(connection, _only_newest(mailbox))
        pipeline, preview = (
            Pipeline(config, database, workers),
            Preview(account.name, database, is_quiet=True),
        )
        session = Session(
            mailbox,
            pipeline,
            Downloader(),
            None,
            lambda: False,
            lambda: None,
            preview=preview,
            is_sample=True,
        )
        while session.round():
            pass
        if session.problem:
            raise UserError(session.problem)
        preview.print_summary()


def _only_newest(mailbox: Mailbox) -> FolderState:
    """Return a state in which all but the newest mail counts as read, and all of it as old."""
    try:
        inbox = mailbox.select(mailbox.inbox)
        first = min(mailbox.newest_uids(NEWEST_MAILS), default=inbox.uidnext)
    except Refused as error:
        raise UserError(f'Cannot read the folder "{mailbox.inbox}": {error}.') from None
    owner = mailbox.account.name
    return FolderState(
        owner, inbox.name, inbox.uidvalidity, inbox.uidnext, next_uid=first, modseq=inbox.modseq
    )
