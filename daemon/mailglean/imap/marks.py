"""Setting and clearing tags and the \\Flagged flag.

A tag is stored as unconfirmed while it is written, so a crash cannot make the write look like the owner's.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from mailglean.imap.mailbox import Mailbox, ServerFlags
from mailglean.imap.refusals import Refused
from mailglean.store import Database, copies, journal
from mailglean.store.copies import MailCopy
from mailglean.store.journal import Write, place_of
from mailglean.store.statements import batches

Writes = Mapping[Write, Sequence[MailCopy]]


class Outcome(NamedTuple):
    refused: set[MailCopy]
    missing: set[MailCopy]  # no longer in the folder
    why: str  # the reason for the refusals


class ServerAnswer(NamedTuple):
    flags: dict[int, ServerFlags]  # what the mails show after the writes, by UID
    failed: set[tuple[Write, int]]  # each write that a mail does not show, with that mail's UID
    why: str


def write_marks(mailbox: Mailbox, database: Database, run: str | None, writes: Writes) -> Outcome:
    """Write to copies in the selected folder, and store what the server kept. An undo gives no `run`."""
    pairs = [(write, copy) for write, its_copies in writes.items() for copy in its_copies]
    touched = {copy.uid: copy for _, copy in pairs}
    for write, copy in pairs:
        if write.target:
            copy.mark_unconfirmed(write.target)
    with database.write() as connection:
        planned = [(write, place_of(copy), copy.message) for write, copy in pairs]
        entries = journal.record(connection, run, planned, "done") if run else []
        copies.save_tags(connection, {copy: copy.tags for copy in touched.values()})
    flags, failed, why = send_marks(mailbox, {w: [copy.uid for copy in its] for w, its in writes.items()})
    confirmed = {copy: copy.confirm_tags(flags[uid].tags) for uid, copy in touched.items() if uid in flags}
    with database.write() as connection:
        copies.save_tags(connection, confirmed)
        journal.discard(connection, [e for e in entries if (Write(e.action, e.target), e.uid) in failed])
    refused = {touched[uid] for _, uid in failed if uid in flags}
    return Outcome(refused, {copy for uid, copy in touched.items() if uid not in flags}, why)


def send_marks(mailbox: Mailbox, writes: Mapping[Write, Sequence[int]]) -> ServerAnswer:
    """Write to UIDs in the selected folder, and read back what the server kept."""
    why = "it accepted the command but kept nothing"
    for (action, label), its_uids in writes.items():
        try:
            for uids in batches(its_uids):
                if action in ("tag", "untag"):
                    mailbox.set_tag(uids, label, action == "tag")
                else:
                    mailbox.set_flagged(uids, action == "flag")
        except Refused as error:
            why = str(error)
            if is_rejection(why):  # Exchange hangs up on a client that keeps sending such commands
                break
    flags = mailbox.fetch_flags(list({uid: None for uids in writes.values() for uid in uids}))
    failed = {(w, uid) for w, uids in writes.items() for uid in uids if not _is_shown(w, flags.get(uid))}
    return ServerAnswer(flags, failed, why)


def is_rejection(why: str) -> bool:
    """Whether the server never takes such a command, as opposed to refusing it for now."""
    return "command error: BAD" in why


def _is_shown(write: Write, flags: ServerFlags | None) -> bool:
    if flags is None:
        return False
    is_set = write.target in flags.tags if write.target else flags.is_flagged
    return is_set == (write.action in ("tag", "flag"))
