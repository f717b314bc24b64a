"""The suite's stand-in for the user's mail program: a second connection that changes and inspects mail."""

from typing import Any, NamedTuple

from imapclient import DELETED

from mailglean.config import Account
from mailglean.imap.mailbox import Mailbox, ServerFlags
from mailglean.imap.refusals import refusals
from mailglean.setup.checks.conformance.scratch import Scratch, message_ids


class ScratchAccount(Account):
    """An account for which only the scratch folders exist, so that no Junk or archive is searched."""

    def may_open(self, folder: str) -> bool:
        return folder == self.inbox or folder in self.label_folders.values()


class ShownMail(NamedTuple):
    number: int
    folder: str
    uid: int
    flags: ServerFlags


class MailProgram:
    """It knows the invented mails by their numbers. Mail arrives in `inbox`, and is filed in `filed`."""

    def __init__(self, mailbox: Mailbox, scratch: Scratch) -> None:
        self.scratch = scratch
        self.inbox = mailbox.top_level(f"mailglean-{scratch.label}")
        self.filed = mailbox.top_level(f"mailglean-{scratch.filing_label}")
        self.has_idle: bool = mailbox.client.has_capability("IDLE")
        self._mailbox = mailbox
        mailbox.create_folder(self.inbox)

    def scratch_account(self) -> Account:
        """Return the user's account, with its server, login and way of tagging, on the scratch folders."""
        folders: dict[str, Any] = {
            "folders": [self.inbox],
            "label_folders": {self.scratch.filing_label: self.filed},
            "folder_action": "move",
            "file_from": None,
            "file_old_mail": True,
            "mute_folder": None,
            "reply_tags": False,
        }
        return ScratchAccount.model_construct(**dict(self._mailbox.account) | folders)

    def add(self, *numbers: int) -> None:
        with refusals():
            for number in numbers:
                self._mailbox.client.append(self.inbox, self.scratch.mail(number))

    def copies(self, *numbers: int) -> list[ShownMail]:
        """Return each copy of these mails that the scratch folders show, unless it is marked as deleted."""
        mailbox, found = self._mailbox, []
        wanted = {self.scratch.message_id(number): number for number in numbers}
        if not mailbox.has_folder(self.filed):
            mailbox.list_folders()
        for folder in filter(mailbox.has_folder, (self.inbox, self.filed)):
            at_uid = {uid: wanted[id_] for uid, id_ in message_ids(mailbox, folder).items() if id_ in wanted}
            shown = mailbox.fetch_flags(list(at_uid))
            found += [ShownMail(at_uid[uid], folder, uid, flags) for uid, flags in shown.items()]
        return [copy for copy in found if not copy.flags.is_deleted]

    def untag(self, number: int, label: str) -> None:
        for copy in self.copies(number):
            self._mailbox.select(copy.folder)
            self._mailbox.set_tag([copy.uid], label, False)

    def move_to_inbox(self, number: int) -> None:
        mailbox, client = self._mailbox, self._mailbox.client
        for copy in self.copies(number):
            mailbox.select(copy.folder)
            mailbox.transfer([copy.uid], self.inbox, move=client.has_capability("MOVE"))
            if not client.has_capability("MOVE"):
                with refusals():
                    client.add_flags([copy.uid], [DELETED], silent=True)
                    client.expunge()
