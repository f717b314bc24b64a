"""What `init` learns from the server: the folders to watch, the owner's addresses, and folder names."""

from collections import Counter
from contextlib import suppress
from email.parser import BytesHeaderParser
from email.utils import parseaddr

from mailglean.imap.download import header_fields
from mailglean.imap.mailbox import Mailbox
from mailglean.imap.refusals import Refused

# Personal mail, events, codes and mail without a sure label have no folder, and so stay in the inbox.
LABEL_FOLDERS = {
    "Bills": ("bill",),
    "Receipts": ("order", "shipping"),
    "Trips": ("travel", "hotel"),
    "Newsletters": ("newsletter", "promotion", "bulk"),
    "Notifications": ("notification",),
}
_SENT_MAILS = 300  # the newest, in each folder
_MOST_ADDRESSES = 20
_HEADERS = "BODY.PEEK[HEADER.FIELDS (FROM RESENT-FROM DELIVERED-TO)]"


def sent_and_archive(mailbox: Mailbox) -> list[str]:
    """Return the folders that hold the owner's own mail and the mail that they keep."""
    return [*sorted(mailbox.folders_with_role("sent")), *sorted(mailbox.archives())]


def sending_addresses(mailbox: Mailbox) -> list[str]:
    """Return the addresses that the newest sent mail is from, the commonest first."""
    counts: Counter[str] = Counter()
    for name in mailbox.folders_with_role("sent"):
        with suppress(Refused):
            mailbox.select(name)
            for data in mailbox.client.fetch(mailbox.newest_uids(_SENT_MAILS), [_HEADERS]).values():
                headers = BytesHeaderParser().parsebytes(header_fields(data) or b"")
                # Mail that was redirected, or received and put here, is from somebody else.
                if "resent-from" not in headers and "delivered-to" not in headers:
                    counts[parseaddr(str(headers.get("from", ""))[:998])[1].lower()] += 1
    usable = (one for one, _ in counts.most_common() if "@" in one and one.isascii() and one.isprintable())
    return list(usable)[:_MOST_ADDRESSES]


def label_folders(mailbox: Mailbox) -> dict[str, str]:
    """Return the usual `label_folders`, with the names that this server needs."""
    names = {name: mailbox.top_level(name, mailbox.account.folder_action == "copy") for name in LABEL_FOLDERS}
    return {label: names[name] for name, labels in LABEL_FOLDERS.items() for label in labels}
