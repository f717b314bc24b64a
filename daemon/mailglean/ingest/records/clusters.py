"""Clusters: the sets of mails that bear on each other's records."""

from collections.abc import Iterable


class Clusters:
    """Disjoint sets of mails, each named by its lowest id. A mail that was never joined is alone in one."""

    def __init__(self) -> None:
        self._parent: dict[int, int] = {}

    def of(self, message: int) -> int:
        while message in self._parent:
            parent = self._parent[message]
            self._parent[message] = message = self._parent.get(parent, parent)  # shortens the next search
        return message

    def join(self, messages: Iterable[int]) -> None:
        names = set(map(self.of, messages))
        lowest = min(names, default=0)
        self._parent.update(dict.fromkeys(names - {lowest}, lowest))
