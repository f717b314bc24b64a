"""Whether an account logs in, and whether the daemon could read its folders and show labels there."""

from difflib import get_close_matches
from heapq import nlargest

from mailglean.config import Account, Config
from mailglean.imap.connection import visit
from mailglean.imap.download import Downloader
from mailglean.imap.mailbox import Mailbox, Miscounted
from mailglean.imap.modes import choose_mode
from mailglean.imap.refusals import Refused, refusals
from mailglean.setup.checks.finding import CheckResults, State

_FETCH_TRIES = 3  # one damaged mail does not stop the daemon
_REPORT = "Please report this, and name your server."


def check_account(account: Account, config: Config) -> CheckResults:
    with visit(account, config) as mailbox:
        yield "ok", f"Logged in to {account.host} as {account.user}."
        for folder in account.folders:
            if not mailbox.has_folder(mailbox.resolve(folder)):
                names = [name for _, _, name in mailbox.client.list_folders()]
                nearest = ", ".join(get_close_matches(folder, names, 5, cutoff=0))
                yield (
                    "fault",
                    f'There is no folder "{folder}". Correct it in folders; the server has {nearest}.',
                )
        for name in filter(mailbox.has_folder, mailbox.watched):
            yield _check_folder(mailbox, name)
        if mailbox.is_gmail and not mailbox.archives():
            yield "note", 'Archived mail counts as gone. In Gmail\'s settings, show "All Mail" in IMAP.'
        mode = choose_mode(mailbox)
        if mode.name != "database" or account.tags == "database" or account.label_folders:
            yield "ok", mode.reason
        else:
            yield "fault", f'{mode.reason} To keep labels only in the database, set tags = "database".'


def _check_folder(mailbox: Mailbox, name: str) -> tuple[State, str]:
    """Select, search and fetch with the daemon's own code. No mail is marked as seen."""
    try:
        with refusals():
            selected = mailbox.select(name)
            uids = mailbox.all_uids()
            is_fetched = any(_can_fetch(mailbox, uid) for uid in nlargest(_FETCH_TRIES, uids))
    except Refused as error:
        fix = _REPORT if isinstance(error, Miscounted) else "Check that this user may open it."
        return "fault", f'Cannot read the folder "{name}": {error}. {fix}'
    if uids and not is_fetched:
        return "fault", f'The server lists the mail in "{name}", but does not give it. {_REPORT}'
    account = mailbox.account
    is_moved_from = account.label_folders and account.folder_action == "move" and name in mailbox.file_from
    if is_moved_from and not selected.permanent:
        return "fault", f'"{name}" is read-only, so no mail can be moved out. Set folder_action = "copy".'
    if mailbox.may_hide_old_mail:
        return "note", f'The server may show only the newest {len(uids):,} mails of "{name}".'
    return "ok", f'"{name}" can be read. Mails in it: {len(uids):,}.'


def _can_fetch(mailbox: Mailbox, uid: int) -> bool:
    downloader = Downloader()
    return uid in downloader.download(mailbox, downloader.survey(mailbox, [uid]), room=0)
