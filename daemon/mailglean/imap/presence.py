"""Noticing mail that left a folder or came back, and folders that were deleted."""

from collections.abc import Collection, Iterator

from mailglean.imap.mailbox import Mailbox, Selected
from mailglean.imap.refusals import Refused, is_temporary
from mailglean.store import Database, copies
from mailglean.store.accounts import FolderState
from mailglean.store.statements import batches

_PAGE_MAILS = 5000


def may_have_lost_mail(mailbox: Mailbox, before: Selected | None) -> bool:
    """Whether the number of mails in the selected folder has changed by more than its new mail."""
    now = mailbox.selected
    if before is None or before.uidvalidity != now.uidvalidity:
        return True
    return now.exists != before.exists + sum(map(len, mailbox.windows(before.uidnext, now.uidnext)))


def check_presence(
    mailbox: Mailbox, database: Database, folder: FolderState, present: Collection[int]
) -> None:
    """Mark the selected folder's copies as gone or as back. `present` is from `Mailbox.all_uids`."""
    lowest_shown = min(present) if present and mailbox.may_hide_old_mail else 0
    for stored in stored_uids(database, folder):
        changed = [
            uid for uid, is_gone in stored.items() if uid >= lowest_shown and is_gone == (uid in present)
        ]
        for uids in batches(changed):
            with database.write() as connection:
                found = copies.copies_at(connection, folder, uids)
                gone = [copy for copy in found if copy.uid not in present]
                copies.mark_gone(connection, gone)
                copies.mark_moved(connection, [copy for copy in gone if not copy.has_left])
                copies.track(connection, [copy for copy in found if copy.uid in present])


def stored_uids(database: Database, folder: FolderState) -> Iterator[dict[int, bool]]:
    """Yield a folder's stored UIDs in pages, each with whether it is marked as gone."""
    last = 0
    while True:
        with database.read() as connection:
            stored = copies.uids_after(connection, folder, last, _PAGE_MAILS)
        if not stored:
            return
        last = max(stored)
        yield stored


def check_deleted(mailbox: Mailbox, database: Database, folder: FolderState) -> set[int]:
    """Mark an unlisted folder's mail as gone and return it, unless that may be an outage."""
    with database.read() as connection:
        if not copies.has_mail(connection, folder):
            return set()
    try:
        mailbox.select(folder.folder)
    except Refused as error:
        if mailbox.has_folder("INBOX") and not is_temporary(str(error)):
            with database.write() as connection:
                return copies.mark_folder_gone(connection, folder)
    return set()
