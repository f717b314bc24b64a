"""Reading stored mail again from its mailbox or its file, as the store keeps no raw mail."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from mailglean.config import Config
from mailglean.imap.connection import visit
from mailglean.imap.download import Downloader, allowance, by_size
from mailglean.imap.mailbox import Mailbox
from mailglean.imap.refusals import Refused
from mailglean.imap.throttling import obeying_waits
from mailglean.ingest.files import MailFiles
from mailglean.store import Database, accounts
from mailglean.store.attachments import stored_digests
from mailglean.store.locations import Location
from mailglean.store.statements import batches
from mailglean_models.errors import UserError
from mailglean_models.mail import MimeMessage, split

_BATCH_MAILS = 128


class Original(NamedTuple):
    """A mail that was read again, and the stored copies at the place where it was found."""

    mail: MimeMessage
    copies: list[tuple[int, Location]]


def read_originals(
    config: Config,
    database: Database,
    copies: Sequence[tuple[int, Location]],
    faults: list[str],
    with_files: bool = False,
) -> Iterator[list[Original]]:
    """Yield the mails at these places, in batches. An account that fails adds to `faults`.

    With `with_files`, every readable attachment is downloaded, whether or not its mail seems to need it.
    """
    in_files = defaultdict(list)
    for message, place in copies:
        if place.via == "file":
            in_files[place.folder].append((message, place))
    # A mail of an mbox is "path#number".
    files = {Path(name) for source in in_files for name in (source, source.rpartition("#")[0])}
    for batch in MailFiles(sorted(filter(Path.is_file, files))).batches():
        yield [Original(split(mail.data), in_files[mail.source]) for mail in batch]
    for account in config.accounts:
        places = {at: id_ for id_, at in copies if (at.owner, at.via) == (account.name, "imap")}
        try:
            if places:
                with obeying_waits(database, account), visit(account, config) as mailbox:
                    yield from _download(mailbox, database, places, with_files)
        except (UserError, Refused) as error:
            faults.append(f"{account.name}: {error}")


def _download(
    mailbox: Mailbox, database: Database, places: Mapping[Location, int], with_files: bool
) -> Iterator[list[Original]]:
    downloader = Downloader()
    for folder in sorted({place.folder for place in places}):
        if not mailbox.has_folder(folder):
            continue
        selected = (folder, mailbox.select(folder).uidvalidity)
        at_uid = {at.uid: (id_, at) for at, id_ in places.items() if (at.folder, at.uidvalidity) == selected}
        for uids in batches(sorted(at_uid), _BATCH_MAILS):
            with database.read() as connection:
                read_before = stored_digests(connection, (at_uid[uid][0] for uid in uids))
            wanted = {uid for uid in uids if with_files or at_uid[uid][0] in read_before}
            shown = downloader.survey(mailbox, list(uids))
            for group in by_size(list(shown), shown):
                if allowance(mailbox, database) <= 0:
                    raise UserError("today's download limit is reached. Run this again tomorrow.")
                mails = downloader.download(mailbox, {uid: shown[uid] for uid in group}, with_files=wanted)
                with database.write() as connection:
                    accounts.count_download(connection, mailbox.account.name, sum(map(len, mails.values())))
                yield [Original(split(data), [at_uid[uid]]) for uid, data in mails.items()]
