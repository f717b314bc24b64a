"""Choosing where an account's labels are written."""

from contextlib import suppress
from typing import Literal, NamedTuple

from mailglean.imap.mailbox import Mailbox
from mailglean.imap.refusals import Refused
from mailglean.store.label_names import KEYWORD_PREFIX


class Mode(NamedTuple):
    name: Literal["keywords", "gmail", "database"]
    reason: str


def keywords_rejected(mailbox: Mailbox) -> Mode:
    return _without_keywords(mailbox, "The server rejects the command that writes labels.")


def _without_keywords(mailbox: Mailbox, why: str) -> Mode:
    if mailbox.account.label_folders:
        return Mode("database", f"{why} Labels show as folders.")
    return Mode("database", f"{why} Set label_folders to see labels in a mail program.")


def choose_mode(mailbox: Mailbox) -> Mode:
    asked = mailbox.account.tags
    if asked == "database":
        return Mode("database", 'The account has tags = "database".')
    if mailbox.uses_gmail_labels:
        return Mode("gmail", "The server offers Gmail's labels.")
    if asked == "gmail":
        return Mode("database", 'The account has tags = "gmail", but the server is not Gmail. Use "auto".')
    opened = False
    for name in reversed(mailbox.watched):
        with suppress(Refused):
            kept = mailbox.select(name).permanent
            opened = True
            # A server at its limit of keywords drops \* and goes on listing those that it has.
            if any(flag == "\\*" or flag.startswith(KEYWORD_PREFIX) for flag in kept):
                return Mode("keywords", "The server keeps keywords.")
    if not opened:
        return Mode("keywords", "No folder could be opened to check that the server keeps keywords.")
    return _without_keywords(mailbox, "The server does not keep keywords in these folders.")
