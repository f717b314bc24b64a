"""The IMAP operations that reading and write-back need, on one logged-in connection."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import Any, NamedTuple

from imapclient import DELETED, DRAFT, FLAGGED
from imapclient.exceptions import (
    IMAPClientError,
    IMAPClientReadOnlyError,
)
from imapclient.response_parser import parse_fetch_response

from mailglean.config.account import Account
from mailglean.imap.client import Client
from mailglean.imap.folders import Folders
from mailglean.imap.refusals import Refused, refusals
from mailglean.imap.uid_set import UidSet
from mailglean.store.copies import Flags, MailCopy, Tags
from mailglean.store.label_names import KEYWORD_PREFIX
from mailglean_models.result import LABEL_NAME

_WINDOW_MAILS = 20_000  # how many UIDs one search should bring at most
_FLAGS = re.compile(rb"(?<=[ (])FLAGS \(([^()]*)\)", re.IGNORECASE)
_NUMBERS = re.compile(rb"(?<=[ (])(UID|RFC822\.SIZE|X-GM-MSGID) (\d+)")
_LISTING_TRIES = 3
_LIMITED_VIEW_MAILS = 10_000  # all that Yahoo shows of a folder without UIDONLY
_COPYUID = re.compile(rb"(\d+) ([\d:,]+) ([\d:,]+)")


class Miscounted(Refused):
    """The server lists fewer mails in a folder than it counts there."""

    def __init__(self, exists: int, listed: UidSet) -> None:
        super().__init__(f"the server counts {exists} mails but lists {len(listed)}")
        self.listed = listed


class Selected(NamedTuple):
    """The server's answer to SELECT."""

    name: str
    uidvalidity: int
    uidnext: int
    exists: int
    modseq: int  # 0 without CONDSTORE
    permanent: frozenset[str]  # the flags that the folder keeps, in lower case

    def has_same_mail(self, other: "Selected") -> bool:
        return (self.uidvalidity, self.uidnext, self.exists) == (
            other.uidvalidity,
            other.uidnext,
            other.exists,
        )

    def keeps(self, flag: str) -> bool:
        return flag.lower() in self.permanent or ("\\*" in self.permanent and not flag.startswith("\\"))


class ServerFlags(NamedTuple):
    """One mail's flags on the server, and its size if that was asked for."""

    tags: Tags
    is_flagged: bool
    is_deleted: bool
    size: int | None
    other_flags: Flags  # all flags and keywords but the tags
    gmail_id: str | None = None
    is_draft: bool = False

    def note_on(self, copy: MailCopy) -> None:
        copy.tags, copy.other_flags, copy.gmail_id = self.tags, self.other_flags, self.gmail_id


class Mailbox(Folders):
    """Operations on UIDs are about the folder last given to `select` or `enter`."""

    selected: Selected

    def __init__(self, client: Client, account: Account) -> None:
        self._has_condstore: bool = client.has_capability("CONDSTORE")
        if self._has_condstore and client.has_capability("ENABLE"):
            client.enable("CONDSTORE")
        self._is_uidonly = False
        if client.message_limit and client.has_capability("UIDONLY") and client.has_capability("ENABLE"):
            with suppress(Refused), refusals():
                self._is_uidonly = b"UIDONLY" in client.enable("UIDONLY")
        self._is_open = False
        self._last_selected: dict[str, Selected] = {}
        super().__init__(client, account)
        self.uses_gmail_labels = self.is_gmail and account.tags != "keywords"

    def keeps_tag(self, folder: str, label: str) -> bool:
        """Whether a folder could hold this label's tag when it was last selected."""
        selected = self._last_selected.get(folder)
        return self.uses_gmail_labels or bool(selected and selected.keeps(KEYWORD_PREFIX + label))

    def select(self, name: str) -> Selected:
        """Open a folder afresh, which also makes the server show the latest mail."""
        self._is_open = False
        with refusals():
            try:
                answer = self.client.select_folder(name)
            except IMAPClientReadOnlyError:
                answer = self.client.select_folder(name, readonly=True) | {b"PERMANENTFLAGS": ()}
        # RFC 3501 section 6.3.1: with no such list, all flags are kept.
        permanent = answer.get(b"PERMANENTFLAGS", (b"\\*", FLAGGED, DELETED))
        exists = answer[b"EXISTS"]
        self.selected = Selected(
            name,
            answer[b"UIDVALIDITY"],
            answer.get(b"UIDNEXT") or (self._highest_uid() if exists else 0) + 1,
            exists,
            answer.get(b"HIGHESTMODSEQ", 0) if self._has_condstore else 0,
            frozenset(flag.decode("latin-1").lower() for flag in permanent),
        )
        self._is_open = True
        self._last_selected[name] = self.selected
        return self.selected

    def _highest_uid(self) -> int:
        """Courier and NetEase tell no UIDNEXT, and Courier's SEARCH finds nothing for `UID *`."""
        with refusals():
            lines = self._fetch_lines("*", ["FLAGS"])
        uids: list[int] = [
            data[b"UID"] for line in lines if line and b"UID" in (data := _flags_and_numbers(line))
        ]
        if not uids:
            raise Refused("the server does not tell its highest UID")
        return max(uids)

    def enter(self, name: str, uidvalidity: int, highest_uid: int = 0) -> None:
        """Select a folder unless it is open already. Raises `Refused` if its UIDVALIDITY has changed."""
        if not (self._is_open and self.selected.name == name and highest_uid < self.selected.uidnext):
            self.select(name)
        if self.selected.uidvalidity != uidvalidity:
            raise Refused("the folder was renumbered")

    def reopen(self, name: str, uidvalidity: int) -> Selected:
        """Like `enter`, but always afresh."""
        self._is_open = False
        self.enter(name, uidvalidity)
        return self.selected

    def windows(
        self, low: int, high: int, criteria: str = "", descending: bool = False
    ) -> Iterator[list[int]]:
        """Yield the UIDs from `low` to below `high` that meet the criteria, in order, in batches."""
        mails = min(self.client.message_limit or _WINDOW_MAILS, _WINDOW_MAILS)
        span = max(mails, self.selected.uidnext * mails // max(self.selected.exists, 1))
        starts = range(low, high, span)
        for start in reversed(starts) if descending else starts:
            if uids := self._search(start, min(start + span, high), criteria):
                yield sorted(uids, reverse=descending)

    def search(self, criteria: str) -> set[int]:
        """Return the UIDs of the mails that meet criteria which few mails do."""
        return self._search(1, self.selected.uidnext, criteria)

    def _search(self, low: int, high: int, criteria: str) -> set[int]:
        """Proton Bridge refuses to search an empty folder by UID, and it may have been emptied just now."""
        if not self.selected.exists:
            return set()
        try:
            with refusals():
                return self.client.search_range(low, high, criteria)
        except Refused:
            if self.reopen(self.selected.name, self.selected.uidvalidity).exists:
                raise
            return set()

    def all_uids(self) -> UidSet:
        """Return all UIDs of the selected folder, or raise `Miscounted` if some are missing."""
        for _ in range(_LISTING_TRIES):  # mail may be expunged between SELECT and SEARCH
            before = self.selected
            listed = UidSet(chain.from_iterable(self.windows(1, before.uidnext)))
            if len(listed) >= before.exists:
                return listed
            if self.reopen(before.name, before.uidvalidity).has_same_mail(before):
                break
        raise Miscounted(before.exists, listed)

    @property
    def may_hide_old_mail(self) -> bool:
        """Whether the selected folder may hold more than the newest mails, which are all that it counts."""
        limit, exists = self.client.message_limit, self.selected.exists
        return limit is not None and (
            exists == _LIMITED_VIEW_MAILS or (exists >= limit and not self._is_uidonly)
        )

    def newest_uids(self, count: int) -> list[int]:
        newest_first = chain.from_iterable(self.windows(1, self.selected.uidnext, descending=True))
        return sorted(islice(newest_first, count))

    def fetch_flags(self, uids: Sequence[int], with_size: bool = False) -> dict[int, ServerFlags]:
        """Return the flags of those mails that still exist."""
        items = ["FLAGS"] + ["RFC822.SIZE"] * with_size + ["X-GM-LABELS", "X-GM-MSGID"] * self.is_gmail
        return {
            data[b"UID"]: ServerFlags(
                self._tags(data),
                FLAGGED in data[b"FLAGS"],
                DELETED in data[b"FLAGS"],
                data.get(b"RFC822.SIZE"),
                _other_flags(data[b"FLAGS"]),
                str(data[b"X-GM-MSGID"]) if b"X-GM-MSGID" in data else None,
                DRAFT in (*data[b"FLAGS"], *(data.get(b"X-GM-LABELS") or ())),  # Gmail sets only the label
            )
            for batch in self.client.pages(uids)
            for data in self._fetch(batch, items)
            if b"FLAGS" in data and (b"RFC822.SIZE" in data or not with_size)
        }

    def set_tag(self, uids: Collection[int], label: str, present: bool) -> None:
        client = self.client
        if self.uses_gmail_labels:
            store = client.add_gmail_labels if present else client.remove_gmail_labels
        else:
            store = client.add_flags if present else client.remove_flags
        with refusals():
            store(uids, [KEYWORD_PREFIX + label], silent=True)

    def set_flagged(self, uids: Collection[int], present: bool) -> None:
        with refusals():
            (self.client.add_flags if present else self.client.remove_flags)(uids, [FLAGGED], silent=True)

    def transfer(self, uids: Collection[int], target: str, move: bool) -> dict[int, int]:
        """COPY or MOVE, and return the mails' new UIDs if the server tells them (RFC 4315 section 3)."""
        answers = self.client._imap.untagged_responses  # IMAPClient has no way to ask for this
        answers.pop("COPYUID", None)
        with refusals():
            for page in self.client.pages(uids):
                (self.client.move if move else self.client.copy)(page, target)
        # Yahoo is reported to pair the UIDs wrongly when one MOVE takes several mails.
        if move and len(uids) > 1 and self.client.has_capability("XYMHIGHESTMODSEQ"):
            return {}
        told = (_COPYUID.match(answer) for answer in answers.pop("COPYUID", ()))
        return {old: new for m in told if m for old, new in zip(_expand(m[2]), _expand(m[3]), strict=False)}

    def _fetch(self, uids: Sequence[int], items: list[str]) -> list[dict[bytes, Any]]:
        """Run UID FETCH. IMAPClient would mistake an unsolicited answer about the 5th mail for UID 5's."""
        lines = self._fetch_lines(",".join(map(str, uids)), items)
        wanted = set(uids)
        if self.is_gmail:
            answers: Iterable[dict[bytes, Any]] = parse_fetch_response(lines, uid_is_key=False).values()
        else:
            answers = (_flags_and_numbers(line) for line in lines if isinstance(line, bytes))
        return [data for data in answers if data.get(b"UID") in wanted]

    def _fetch_lines(self, uid_set: str, items: list[str]) -> list[Any]:
        imap = self.client._imap
        imap.untagged_responses.pop("FETCH", None)
        status, lines = imap.uid("FETCH", uid_set, f"({' '.join(items)})")
        if status != "OK":
            raise IMAPClientError(f"fetch failed: {lines[0].decode('latin-1')}")
        return list(lines)

    def _tags(self, data: dict[bytes, Any]) -> Tags:
        names = data.get(b"X-GM-LABELS" if self.uses_gmail_labels else b"FLAGS") or ()
        lowered = (name.decode("latin-1").lower() for name in names if isinstance(name, bytes))
        labels = (name.removeprefix(KEYWORD_PREFIX) for name in lowered if name.startswith(KEYWORD_PREFIX))
        return Tags(label for label in labels if LABEL_NAME.fullmatch(label))


def _other_flags(flags: Iterable[bytes | int]) -> Flags:
    lowered = (flag.decode("latin-1").lower() for flag in flags if isinstance(flag, bytes))
    return Flags(flag for flag in lowered if flag != "\\recent" and not flag.startswith(KEYWORD_PREFIX))


def _flags_and_numbers(line: bytes) -> dict[bytes, Any]:
    """Parse one FETCH line. Flags are read often, and IMAPClient's general parser is slow."""
    if not (flags := _FLAGS.search(line)):
        return {}
    rest = (line[: flags.start()] + line[flags.end() :]).upper()
    return {name: int(number) for name, number in _NUMBERS.findall(rest)} | {b"FLAGS": flags[1].split()}


def _expand(uid_set: bytes) -> Iterator[int]:
    for piece in uid_set.split(b","):
        ends = [int(end) for end in piece.split(b":")]
        yield from range(min(ends), max(ends) + 1)
