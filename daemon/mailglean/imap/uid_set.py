"""A set of UIDs that stays small for a large folder."""

from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Set


class UidSet(Set[int]):
    """Takes 8 bytes for a UID, where a `set` takes about 80. Its operators return a plain `set`."""

    def __init__(self, ascending: Iterable[int]) -> None:
        self._uids = array("q", ascending)

    @classmethod
    def _from_iterable(cls, uids: Iterable[int]) -> set[int]:  # type: ignore[override]
        return set(uids)

    def __contains__(self, uid: int) -> bool:  # type: ignore[override]
        at = bisect_left(self._uids, uid)
        return at < len(self._uids) and self._uids[at] == uid

    def __iter__(self) -> Iterator[int]:
        return iter(self._uids)

    def __len__(self) -> int:
        return len(self._uids)
