"""Writing labels back: the tags, flags, copies and moves that queued mails need."""

import logging
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from mailglean.imap import plan
from mailglean.imap.mailbox import Mailbox
from mailglean.imap.marks import Writes, is_rejection, write_marks
from mailglean.imap.modes import Mode, choose_mode, keywords_rejected
from mailglean.imap.preview import Preview
from mailglean.imap.refusals import Refused
from mailglean.imap.transfers import transfer
from mailglean.store import Database, accounts, copies, mutes, requests
from mailglean.store.arrivals import old_among
from mailglean.store.copies import MailCopy, by_folder
from mailglean.store.journal import Write
from mailglean.store.schema import now
from mailglean.store.statements import BATCH
from mailglean.store.wanted_flags import WantedFlags

_FLAG = Write("flag")
_MODE_WORDS = {"keywords": "as IMAP keywords", "gmail": "as Gmail labels", "database": "to the database only"}

log = logging.getLogger(__name__)


class Writer:
    """Writes to one mailbox. `run` names this run in the journal. If it is None, writes go to `preview`."""

    def __init__(
        self, mailbox: Mailbox, database: Database, run: str | None, preview: Preview | None = None
    ) -> None:
        self.refusal: str | None = None
        self._mailbox = mailbox
        self._database = database
        self._run = run
        self._owner = mailbox.account.name
        self._refused: set[MailCopy] = set()
        self._missing: set[MailCopy] = set()
        self._preview = preview or Preview(self._owner, database)
        self._filing_since: datetime | None = None  # set if only new mail is filed
        with database.read() as connection:
            has_muted = mutes.has_ever_muted(connection, self._owner)
        if has_muted and mailbox.has_folder(mailbox.mute_folder):
            mailbox.watch_mute_folder()
        self._set_mode(choose_mode(mailbox))
        for name in mailbox.account.file_from or ():
            if mailbox.resolve(name) not in mailbox.file_from:
                log.warning(
                    '%s: "%s" in file_from is skipped. Mail is never filed from Sent, Drafts, Junk or Trash.',
                    *(self._owner, name),
                )

    def write_some(self) -> bool:
        """Write for one batch of the queued mails, and say whether more may be waiting."""
        mailbox = self._mailbox
        with self._database.read() as connection:
            if not (waiting := copies.waiting_messages(connection, self._owner, BATCH)):
                return False
            mails = copies.copies_of(connection, self._owner, waiting)
            wanted = plan.wanted_in(connection, mailbox, mails)
            if self._filing_since:
                for message in old_among(connection, self._owner, mails, self._filing_since):
                    wanted[message].is_too_old = True
        self._refused, self._missing = set(), set()
        tracked = [copy for its_copies in mails.values() for copy in its_copies if copy.changes is not None]
        reachable = [copy for copy in tracked if not copy.is_gone and copy.folder in mailbox.watched]
        for its_copies in by_folder(reachable):
            self._mark(its_copies, wanted)
        has_transferred = self._transfer(mails, wanted, set(reachable) - self._missing)
        done = [copy for copy in reachable if copy not in self._refused and copy not in self._missing]
        for copy in done:
            copy.labels = wanted[copy.message].labels
        with self._database.write() as connection:
            copies.finish(connection, tracked, self._refused)
            asked = (rows for copy in done for rows in wanted[copy.message].requests.values())
            requests.mark_done(connection, {row for rows in asked for row in rows})
        return len(waiting) == BATCH or has_transferred  # the tags are checked in the new folder

    def _set_mode(self, mode: Mode) -> None:
        """Record where labels are written. If that or the filing settings changed, queue all mail."""
        self.is_tagging = mode.name != "database"
        account = self._mailbox.account
        with self._database.write() as connection:
            before = accounts.account_states(connection).get(self._owner)
            if self.is_tagging and before and before.mode != mode.name:
                copies.queue_all(connection, self._owner)
            filing = {
                "folders": self._mailbox.watched,
                "file_from": self._mailbox.file_from,
                account.folder_action: self._mailbox.folder_of_label,
            }
            if account.label_folders and not account.file_old_mail:
                filing["since"] = since = ((before and before.filing) or {}).get("since") or now().isoformat()
                self._filing_since = datetime.fromisoformat(since)
            if before and before.filing != filing:
                copies.queue_all(connection, self._owner, forget_tags=False)
            accounts.set_account_state(
                connection, self._owner, mode=mode.name, mode_reason=mode.reason, filing=filing
            )
        log.info("%s: labels are written %s. %s", self._owner, _MODE_WORDS[mode.name], mode.reason)

    def _mark(self, mails: list[MailCopy], wanted: Mapping[int, WantedFlags]) -> None:
        """Write the tags and flags of mails that are in one folder."""
        mailbox = self._mailbox
        try:
            mailbox.enter(mails[0].folder, mails[0].uidvalidity, max(copy.uid for copy in mails))
        except Refused:  # reading the folder reports why
            self._refused.update(mails)
            return
        to_flag = {c for c in mails if _FLAG in wanted[c.message].requests.keys() - wanted[c.message].undone}
        unknown = {copy for copy in mails if copy.has_unconfirmed_tags and self.is_tagging}
        flags = mailbox.fetch_flags([copy.uid for copy in to_flag | unknown])
        self._missing |= {copy for copy in to_flag | unknown if copy.uid not in flags}
        if adopted := {copy: copy.confirm_tags(flags[copy.uid].tags) for copy in unknown - self._missing}:
            with self._database.write() as connection:
                copies.save_tags(connection, adopted)
        writes = defaultdict(list)
        for copy in mails:
            if copy not in self._missing:
                for write in plan.tag_writes(copy, wanted[copy.message], self._is_kept):
                    writes[write].append(copy)
                if copy in to_flag and not flags[copy.uid].is_flagged:
                    writes[_FLAG].append(copy)
        if writes:
            self._write_marks(writes)

    def _is_kept(self, label: str) -> bool:
        return self.is_tagging and self._mailbox.keeps_tag(self._mailbox.selected.name, label)

    def _write_marks(self, writes: Writes) -> None:
        if self._run is None:
            for write, mails in writes.items():
                self._preview.add(write, mails)
            return
        outcome = write_marks(self._mailbox, self._database, self._run, writes)
        self._missing |= outcome.missing
        self._refused |= outcome.refused
        if flagged := set(writes.get(_FLAG, ())) - outcome.refused - outcome.missing:
            for copy in flagged:  # otherwise the next look would take the flag for a client's change
                copy.other_flags = (copy.other_flags or frozenset()) | {"\\flagged"}
            with self._database.write() as connection:
                copies.save_flags(connection, flagged)
        if outcome.refused and self.is_tagging and is_rejection(outcome.why):
            self._set_mode(keywords_rejected(self._mailbox))
        elif outcome.refused:
            self.refusal = (
                f'The server did not take a write in "{self._mailbox.selected.name}": {outcome.why}.'
            )

    def _transfer(
        self, mails: Mapping[int, list[MailCopy]], wanted: Mapping[int, WantedFlags], usable: set[MailCopy]
    ) -> bool:
        """Copy and move the mails that need it, and say whether there were any."""
        writes = defaultdict(list)
        for message, its_copies in mails.items():
            usable_first = sorted(its_copies, key=lambda copy: copy not in usable)
            planned = dict(plan.transfers(usable_first, wanted[message], self._mailbox))
            for write, copy in planned.items():
                if copy in usable:
                    writes[write].append(copy)
            if self._run is None and wanted[message].is_too_old:
                as_if_new = replace(wanted[message], is_too_old=False)
                for write, _ in plan.transfers(usable_first, as_if_new, self._mailbox):
                    if write not in planned:
                        self._preview.add_old_mail(write.target, message)
        for write in sorted(writes):  # copies before moves
            is_muting = any(wanted[copy.message].mute for copy in writes[write])
            if self._run and is_muting and write.target == self._mailbox.mute_folder:
                self._mailbox.watch_mute_folder()
            for group in by_folder(writes[write]):
                try:
                    self._transfer_group(write, group)
                except Refused as error:
                    if self._queue_again_if_one_left(group):
                        self._missing.update(group)  # so that no rule's request counts as done
                    else:
                        self._refused.update(group)
                        self.refusal = f"The server refused to {write}: {error}."
        return bool(writes)

    def _queue_again_if_one_left(self, mails: list[MailCopy]) -> bool:
        """Dovecot refuses a whole batch if the owner has just moved one of its mails. Returns whether so."""
        with suppress(Refused):
            self._mailbox.reopen(mails[0].folder, mails[0].uidvalidity)
            if len(self._mailbox.fetch_flags([copy.uid for copy in mails])) < len(mails):
                with self._database.write() as connection:
                    copies.queue(connection, (copy.owned for copy in mails))
                return True
        return False

    def _transfer_group(self, write: Write, mails: list[MailCopy]) -> None:
        if self._run:
            transfer(self._mailbox, self._database, self._run, write, mails)
            return
        if not self._mailbox.has_folder(write.target):
            self._preview.add_folder(write.target)
        self._preview.add(write, mails)
