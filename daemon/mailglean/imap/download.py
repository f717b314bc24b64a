"""Downloading mail without marking it read, and without letting one mail hold up the rest."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, TypeVar

from mailglean.imap.mailbox import Mailbox, ServerFlags
from mailglean.imap.partial import fetch_large
from mailglean.imap.refusals import Refused, refusals
from mailglean.imap.throttling import MustWait
from mailglean.store import Database, accounts
from mailglean_models.mail.headers import Headers
from mailglean_models.mail.mime import read_head

Answer = TypeVar("Answer")

_LARGE_MAIL_BYTES = 256 * 2**10  # above this, leaving attachments out is worth two more round trips
_BATCH_BYTES = 16 * 2**20
_SET_ASIDE = 3  # a mail is skipped once the server has hung up on it this many times
# Gmail locks an account that downloads 2,500 MB in a day. Half of that is safe, as 24 hours span two dates.
_GMAIL_DAILY_MB = 1200
_SUMMARY_HEADERS = "BODY.PEEK[HEADER.FIELDS (MESSAGE-ID DATE FROM SUBJECT RECEIVED)]"


class Summary(NamedTuple):
    """Enough of a mail to recognise it without downloading it."""

    size: int
    headers: bytes
    message_id: str | None


class Downloader:
    """Fetches mail. It outlives a connection, because some servers hang up on a mail they cannot read."""

    def __init__(self) -> None:
        self._hang_ups: Counter[tuple[str, int]] = Counter()

    def survey(self, mailbox: Mailbox, uids: list[int]) -> dict[int, ServerFlags]:
        """Return the flags and size of each mail that exists. A mail that cannot be read has no size."""
        flags = self._ask(f"size {mailbox.selected.name}", uids, partial(mailbox.fetch_flags, with_size=True))
        return flags | mailbox.fetch_flags([uid for uid in uids if uid not in flags])

    def download(
        self,
        mailbox: Mailbox,
        flags: Mapping[int, ServerFlags],
        room: float = math.inf,
        with_files: Collection[int] = (),
    ) -> dict[int, bytes]:
        """Download mails that `survey` found. Those that the server does not give are left out.

        A large mail's readable attachments come too, if it may need them or its UID is in `with_files`, until
        `room` bytes are used up.
        """
        mails: dict[int, bytes] = {}
        sizes = {uid: mail.size for uid, mail in flags.items() if mail.size is not None}

        def fetch(uids: list[int]) -> dict[int, bytes]:
            if sizes[uids[0]] >= _LARGE_MAIL_BYTES:
                [uid], left = uids, room - sum(map(len, mails.values()))
                bodies = {uid: fetch_large(mailbox.client, uid, sizes[uid], left, uid in with_files)}
            else:
                answer = mailbox.client.fetch(uids, ["BODY.PEEK[]"])
                bodies = {uid: data.get(b"BODY[]") for uid, data in answer.items()}
            # Dovecot gives an empty body for a mail that was expunged a moment ago.
            return {uid: data or b"" for uid, data in bodies.items() if data or not sizes[uid]}

        small = [uid for uid, size in sizes.items() if size < _LARGE_MAIL_BYTES]
        for uids in (small, *([uid] for uid in sizes if uid not in small)):
            mails |= self._ask(f"body {mailbox.selected.name}", uids, fetch)
        return mails

    def summaries(self, mailbox: Mailbox, uids: list[int]) -> dict[int, Summary]:
        """Return the size and a few headers of each mail that the server gives."""

        def fetch(uids: list[int]) -> dict[int, Summary]:
            found = {}
            for uid, data in mailbox.client.fetch(uids, ["RFC822.SIZE", _SUMMARY_HEADERS]).items():
                if (headers := header_fields(data)) is not None and b"RFC822.SIZE" in data:
                    found[uid] = Summary(data[b"RFC822.SIZE"], headers, _message_id(headers))
            return found

        return self._ask(f"headers {mailbox.selected.name}", uids, fetch)

    def message_ids(self, mailbox: Mailbox, uids: list[int]) -> dict[int, str | None]:
        """Return the Message-ID of each mail that the server gives."""

        def fetch(uids: list[int]) -> dict[int, str | None]:
            answer = mailbox.client.fetch(uids, ["BODY.PEEK[HEADER.FIELDS (MESSAGE-ID)]"])
            fields = {uid: header_fields(data) for uid, data in answer.items()}
            return {uid: _message_id(headers) for uid, headers in fields.items() if headers is not None}

        return self._ask(f"message ids {mailbox.selected.name}", uids, fetch)

    def headers(self, mailbox: Mailbox, uids: list[int]) -> dict[int, bytes]:
        """Return all headers of each mail that the server gives. A DKIM result depends on their order."""

        def fetch(uids: list[int]) -> dict[int, bytes]:
            answer = mailbox.client.fetch(uids, ["BODY.PEEK[HEADER]"])
            return {uid: data[b"BODY[HEADER]"] for uid, data in answer.items() if data.get(b"BODY[HEADER]")}

        return self._ask(f"all headers {mailbox.selected.name}", uids, fetch)

    def forgive(self) -> None:
        """Give each mail that was set aside one more try."""
        self._hang_ups = Counter(dict.fromkeys(self._hang_ups, _SET_ASIDE - 1))

    def _ask(
        self, question: str, uids: list[int], fetch: Callable[[list[int]], dict[int, Answer]]
    ) -> dict[int, Answer]:
        """Fetch the mails together, then one by one those that got no answer or were in a hang-up."""
        answers: dict[int, Answer] = {}

        def ask(some: list[int]) -> None:
            self._hang_ups.update((question, uid) for uid in some)
            try:
                with suppress(Refused), refusals():
                    answers.update(fetch(some))
            except MustWait:  # no fault of these mails
                self._hang_ups.subtract((question, uid) for uid in some)
                raise
            for uid in some:
                del self._hang_ups[question, uid]

        if len(together := [uid for uid in uids if not self._hang_ups[question, uid]]) > 1:
            ask(together)
        for uid in uids:
            if uid not in answers and self._hang_ups[question, uid] < _SET_ASIDE:
                ask([uid])
        return answers


def header_fields(answer: Mapping[bytes, Any]) -> bytes | None:
    """Return the headers in one mail's answer to FETCH. Servers differ in how they spell the list of them."""
    return next((answer[key] for key in answer if key.startswith(b"BODY[")), None)


def _message_id(headers: bytes) -> str | None:
    return Headers(read_head(headers)).message_id()


def allowance(mailbox: Mailbox, database: Database) -> float:
    """Return how many more bytes of old mail may be downloaded today."""
    if not (megabytes := mailbox.account.daily_download_mb or (mailbox.is_gmail and _GMAIL_DAILY_MB)):
        return math.inf
    with database.read() as connection:
        return megabytes * 1e6 - accounts.downloaded_today(connection, mailbox.account.name)


def by_size(
    uids: Sequence[int], flags: Mapping[int, ServerFlags], limit: float = _BATCH_BYTES
) -> Iterator[list[int]]:
    """Split the UIDs, in order, into groups whose mails fit in memory and within `limit` bytes."""
    group: list[int] = []
    size = 0
    for uid in uids:
        its_size = (flags[uid].size or 0) if uid in flags else 0
        if group and size + its_size > min(limit, _BATCH_BYTES):
            yield group
            group, size = [], 0
        group.append(uid)
        size += its_size
    if group:
        yield group
