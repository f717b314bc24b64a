"""The scratch folders and invented mail of one run of the suite, and their removal."""

import re
import secrets
import time
from collections.abc import Collection
from contextlib import suppress
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import formatdate
from typing import NamedTuple, Self

from imapclient import DELETED

from mailglean.config import Account, Config
from mailglean.imap.connection import Backoff, NetworkFault, visit
from mailglean.imap.download import Downloader
from mailglean.imap.invented import DOMAIN
from mailglean.imap.mailbox import Mailbox
from mailglean.imap.refusals import Refused, refusals
from mailglean.imap.throttling import MustWait

LAST_SENTENCE = "It is removed again when the check ends."
_TEXT = f"This mail was made by the command mailglean doctor.\n{LAST_SENTENCE}\n"
# Matches the two folders, and also the two tags, which Gmail lists as folders.
_FOLDER = re.compile(r"glean-(check-(\d{10})-[0-9a-f]{4})(-filed)?$")
_ABANDONED_SECONDS = 3600  # a younger folder may belong to a run that is still going
_MOST_MAILS = 100  # far more than a run makes
_TRIES = 5
_LONGEST_PAUSE_SECONDS = 60


class Scratch(NamedTuple):
    """The names that one run uses. No label or folder of the user's has them."""

    label: str

    @classmethod
    def new(cls) -> Self:
        return cls(f"check-{time.time():.0f}-{secrets.token_hex(2)}")

    @property
    def filing_label(self) -> str:
        return f"{self.label}-filed"

    def has_folder(self, name: str) -> bool:
        return bool((match := _FOLDER.search(name)) and match[1] == self.label)

    def message_id(self, number: int) -> str:
        return f"<{number}.{self.label}@{DOMAIN}>"

    def mail(self, number: int) -> bytes:
        mail = EmailMessage(SMTP)
        mail["From"] = mail["To"] = f"mailglean <doctor@{DOMAIN}>"
        mail["Subject"] = f"Invented mail {number} of {self.label}"
        mail["Date"] = formatdate()
        mail["Message-ID"] = self.message_id(number)
        mail.set_content(_TEXT)
        return mail.as_bytes()


def abandoned_in(mailbox: Mailbox) -> set[Scratch]:
    """Find what earlier runs left behind because they were killed or lost the server."""
    matches = filter(None, map(_FOLDER.search, _folders(mailbox)))
    return {Scratch(match[1]) for match in matches if int(match[2]) < time.time() - _ABANDONED_SECONDS}


def message_ids(mailbox: Mailbox, folder: str) -> dict[int, str]:
    """Select a scratch folder, and return the Message-ID at each of its UIDs."""
    mailbox.select(folder)
    return _message_ids_at(mailbox, mailbox.newest_uids(_MOST_MAILS))


def _message_ids_at(mailbox: Mailbox, uids: list[int]) -> dict[int, str]:
    return {uid: summary.message_id or "" for uid, summary in Downloader().summaries(mailbox, uids).items()}


def remove_scratch(account: Account, config: Config, scratches: Collection[Scratch]) -> str | None:
    """Remove the folders and their mail over a new connection. Returns a remark if mail stays somewhere."""
    backoff = Backoff()
    while True:
        try:
            with visit(account, config) as mailbox:
                ours = [name for name in _folders(mailbox) if any(s.has_folder(name) for s in scratches)]
                remarks = {_remove_folder(mailbox, name) for name in ours}
            return " ".join(sorted(filter(None, remarks))) or None
        except (NetworkFault, MustWait) as error:
            pause = max(backoff.next(), error.seconds if isinstance(error, MustWait) else 0)
            if backoff.failures == _TRIES or pause > _LONGEST_PAUSE_SECONDS:
                raise
            time.sleep(pause)


def _remove_folder(mailbox: Mailbox, name: str) -> str | None:
    client, found = mailbox.client, message_ids(mailbox, name)
    if len(invented := _invented(found)) != mailbox.selected.exists:
        return f'"{name}" stays, because it holds mail that this check did not make.'
    # Where one folder shows all mail, a mail outlives its other folders. Only Trash gets rid of it.
    outlives = mailbox.is_gmail or any(mailbox.has_attribute(one, b"\\all") for one in _folders(mailbox))
    trash = next((one for one in _folders(mailbox) if mailbox.has_attribute(one, b"\\trash")), None)
    remark = None
    if invented and outlives and not trash:
        remark = 'The server shows no Trash, so "All Mail" may keep the invented mail. Delete it there.'
    elif invented and outlives and trash and not _purge_through(mailbox, trash, invented):
        remark = f'The invented mail is in "{trash}".'
    mailbox.select(name)
    with refusals():  # some servers delete only a folder that is empty and not open
        if left := list(mailbox.fetch_flags(invented)):
            client.add_flags(left, [DELETED], silent=True)
        client.close_folder()
    with suppress(Refused), refusals():  # it may never have been subscribed
        client.unsubscribe_folder(name)
    with refusals():
        client.delete_folder(name)
    return remark


def _purge_through(mailbox: Mailbox, trash: str, uids: list[int]) -> bool:
    """Put mails into Trash, and expunge them, and nothing else, from there. Returns whether that worked."""
    new_uids = mailbox.transfer(uids, trash, move=mailbox.client.has_capability("MOVE"))
    mailbox.select(trash)
    invented = _invented(_message_ids_at(mailbox, list(new_uids.values())))
    if not invented or not mailbox.client.has_capability("UIDPLUS"):
        return False
    with refusals():
        mailbox.client.add_flags(invented, [DELETED], silent=True)
        mailbox.client.uid_expunge(invented)
    return len(invented) == len(uids)


def _invented(message_ids: dict[int, str]) -> list[int]:
    return [uid for uid, message_id in message_ids.items() if message_id.endswith(f"@{DOMAIN}>")]


def _folders(mailbox: Mailbox) -> list[str]:
    return [name for _, _, name in mailbox.client.list_folders()]
