"""Downloading mail without marking it read, and without letting one mail hold up the rest."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from mailglean.sources.imap.mailbox import Mailbox, Refused, Shown, refusals
from mailglean.sources.imap.partial import fetch_large

_LARGE_MAIL_BYTES = 256 * 2**10  # from here on, two more round trips cost less than the attachments
_BATCH_BYTES = 16 * 2**20
_ALONE, _SET_ASIDE = 1, 3


class Downloader:
    """Outlives connections, since some servers hang up when they cannot read a mail."""

    def __init__(self) -> None:
        self._hang_ups: Counter[tuple[str, int]] = Counter()

    def download(self, mailbox: Mailbox, shown: Mapping[int, Shown]) -> dict[int, bytes]:
        """Those of the mails that the server gives."""
        folder = mailbox.selected.name
        together = [
            uid
            for uid, mail in shown.items()
            if mail.size < _LARGE_MAIL_BYTES and self._hang_ups[folder, uid] < _ALONE
        ]
        mails = self._fetch(mailbox, together)
        for uid, mail in shown.items():
            if uid not in mails and self._hang_ups[folder, uid] < _SET_ASIDE:
                mails |= self._fetch(mailbox, [uid], mail.size)
        return mails

    def forgive(self) -> None:
        """Give each mail that was set aside one more try."""
        self._hang_ups = Counter(dict.fromkeys(self._hang_ups, _SET_ASIDE - 1))

    def _fetch(self, mailbox: Mailbox, uids: list[int], size: int = 0) -> dict[int, bytes]:
        keys = [(mailbox.selected.name, uid) for uid in uids]
        self._hang_ups.update(keys)
        fetched: dict[int, bytes | None] = {}
        with suppress(Refused), refusals():
            if size >= _LARGE_MAIL_BYTES:
                fetched = {uids[0]: fetch_large(mailbox.client, uids[0], size)}
            else:
                answer = mailbox.client.fetch(uids, ["BODY.PEEK[]"])
                fetched = {uid: data.get(b"BODY[]") for uid, data in answer.items()}
        for key in keys:
            del self._hang_ups[key]
        # Dovecot gives an empty body for a mail that was expunged a moment ago.
        return {uid: data for uid, data in fetched.items() if data}


def by_size(
    uids: Sequence[int], shown: Mapping[int, Shown], limit: float = _BATCH_BYTES
) -> Iterator[list[int]]:
    """The UIDs in order, in groups that are small enough to hold in memory, and within `limit`."""
    group: list[int] = []
    size = 0
    for uid in uids:
        its_size = shown[uid].size if uid in shown else 0
        if group and size + its_size > min(limit, _BATCH_BYTES):
            yield group
            group, size = [], 0
        group.append(uid)
        size += its_size
    if group:
        yield group
