"""Where digests and reminders go: the owner's mailbox, or a service that Apprise knows."""

import hashlib
import logging
from contextlib import suppress
from datetime import datetime
from email.errors import MessageError
from email.headerregistry import Address
from typing import Any

from mailglean.config import Account, Config
from mailglean.config.notices import Notices
from mailglean.imap.connection import visit
from mailglean.imap.mailbox import Mailbox
from mailglean.imap.refusals import Refused, refusals
from mailglean.ingest.own_notices import SENDER, sealed
from mailglean.present.notices import Notice, as_chat, as_mail
from mailglean.system.files import read_text
from mailglean_models.errors import UserError
from mailglean_models.mail import identify
from mailglean_models.runtime.extras import needs_extra


class Inbox:
    def __init__(self, account: Account, config: Config, folder: str | None) -> None:
        self.account, self._config = account, config
        self.name = folder or account.inbox
        self.key = "mailbox"

    def append(self, notice: Notice, message_id: str, now: datetime, may_be_there: bool) -> str:
        """Add the notice as an unread mail, unless an earlier try did. Returns the mail's fingerprint."""
        link = self._config.web.url if self._config.web else None
        mail = sealed(as_mail(notice._replace(link=link), SENDER, message_id, self._address(), now))
        with visit(self.account, self._config) as mailbox:
            folder = mailbox.resolve(self.name)
            try:
                mailbox.create_folder(folder)
                lowest = 1 if may_be_there else mailbox.select(folder).uidnext
                if not (may_be_there and _stored(mailbox, folder, message_id, lowest)):
                    with refusals():
                        mailbox.client.append(folder, mail)
            except Refused as refusal:
                raise UserError(f"{self.account.host} refused a mail for {folder}: {refusal}.") from None
            with suppress(Refused):
                mail = _stored(mailbox, folder, message_id, lowest) or mail
        return identify(mail)

    def _address(self) -> str | None:
        for address in (self.account.user, *self.account.addresses):
            with suppress(ValueError, IndexError, MessageError):
                if address.isascii() and "@" in address:
                    return str(Address(addr_spec=address))
        return None


def _stored(mailbox: Mailbox, folder: str, message_id: str, lowest_uid: int) -> bytes | None:
    """Return a mail as the server keeps it, which may not be as it was sent."""
    uidnext = mailbox.select(folder).uidnext
    found = mailbox.windows(lowest_uid, uidnext, f'HEADER Message-ID "{message_id}"', descending=True)
    with refusals():
        fetched = mailbox.client.fetch(next(found, [])[:1], ["BODY.PEEK[]"])
    return next((data[b"BODY[]"] for data in fetched.values() if b"BODY[]" in data), None)


class Service:
    """One Apprise URL. It holds a secret, so it is never logged or stored."""

    def __init__(self, url: str, config: Config) -> None:
        with needs_extra("notify", "The setting notify"):
            from apprise import Apprise, OverflowMode
        logging.getLogger("apprise").setLevel(logging.CRITICAL + 1)  # its warnings quote URLs and answers
        self._apprise = Apprise()
        if not self._apprise.add(url) or len(self._apprise) != 1:
            raise UserError(
                "Apprise does not understand a URL in notify. Try it with `apprise -vv -b test URL`."
            )
        service: Any = self._apprise[0]
        if "overflow=" not in url.lower():  # many services refuse a long message
            service.overflow_mode = OverflowMode.SPLIT
        self.name = str(service.service_name)
        self._link = config.web.public_url if config.web else None  # a phone cannot reach loopback
        self.key = hashlib.sha256(url.encode()).hexdigest()[:16]
        if url.lower().startswith("mailto") and (
            config.milter
            or config.smtp
            or any(config.account_named(config.owner_of(to)) for _, to in service.targets)
        ):
            raise UserError("A mailto: URL in notify would bring mail back to be analysed. Use inbox = true.")

    def send(self, notice: Notice) -> None:
        title, body = as_chat(notice._replace(link=self._link))
        if not self._apprise.notify(body, title, body_format="text"):
            raise UserError(f"{self.name} did not take it. Try its URL with `apprise -vv -b test URL`.")


def destinations_of(settings: Notices, config: Config) -> list[Inbox | Service]:
    """Raises `UserError` if one of them cannot work as it is configured."""
    lines = read_text(settings.notify_file).splitlines() if settings.notify_file else []
    urls = [*settings.notify, *(url for line in lines if (url := line.strip()) and not url.startswith("#"))]
    if settings.notify_file and not urls:
        raise UserError(f"{settings.notify_file} is empty. It should hold an Apprise URL on each line.")
    account = config.account_named(settings.account)
    inbox = [Inbox(account, config, settings.folder)] if account and settings.is_mailed else []
    return [*inbox, *(Service(url, config) for url in urls)]
