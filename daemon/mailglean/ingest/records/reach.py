"""How far a change to some mails reaches, and what the records within that reach become.

A change reaches the clusters that the mails were in, and those that they now join. To find these, they are
grouped together with their neighbours' clusters. If a mail within reach then has neighbours that were left
out, those are loaded too, and the grouping is repeated. The rest of a sender's history is never read.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from sqlalchemy import Connection

from mailglean.ingest.records.clusters import Clusters
from mailglean.ingest.records.facts import Facts, mentions_in
from mailglean.ingest.records.grouping import Grouping
from mailglean.ingest.records.neighbours import hashed, tokens_of
from mailglean.ingest.records.resolving import Resolved, resolve
from mailglean.ingest.records.slow_work import SlowWork
from mailglean.store import record_linking
from mailglean.store.record_edits import Edit, edits_of
from mailglean.store.record_linking import StoredFacts

MANY_MAILS = 2000  # are grouped outside the write
# A changed mail can crowd out its neighbours' own neighbours, so one step would be too few.
_FIRST_STEPS = 2


class Tokens(NamedTuple):
    offered: set[str]  # what a mail is indexed under
    sought: set[str]  # what it looks up


class Reach(NamedTuple):
    """The mails within reach, as they were stored and as they are now, and their records."""

    before: dict[int, StoredFacts]
    after: dict[int, StoredFacts]
    records: list[Resolved]
    grouped: int  # how many mails it took to find that out


def tokens_in(message: int, facts: Facts) -> Tokens:
    mentions = mentions_in(message, facts)
    offered, sought = tokens_of(mentions)
    edits = {f"edit {id_}" for id_ in facts["edits"]}
    addresses = {f"from {mentions[0].sender}", f"to {mentions[0].recipient}"}
    return Tokens(offered | edits | addresses, sought | edits)


def reach_of(
    connection: Connection,
    owner: str,
    before: Mapping[int, StoredFacts],
    fresh: Mapping[int, Facts],
    slow: SlowWork,
) -> Reach:
    """`before` and `fresh` have the old and the new facts of the changed mails."""
    loaded, steps = _Neighbourhood(connection, owner, before, fresh), _FIRST_STEPS
    loaded.widen(set(loaded.facts), steps)
    while True:
        edits = edits_of(connection, owner, loaded.facts)
        were_in = {id_: one.cluster for id_, one in loaded.stored.items()}
        inputs = owner, dict(loaded.facts), edits, were_in, loaded.changed
        reached, clusters, records = (
            slow.call(_regroup, *inputs) if len(loaded.facts) > MANY_MAILS else _regroup(*inputs)
        )
        steps *= 2  # a change that runs along a chain then takes few groupings
        if not loaded.widen(clusters, steps):
            return Reach(
                {id_: one for id_, one in loaded.stored.items() if id_ in reached},
                {id_: StoredFacts(loaded.facts[id_], cluster) for id_, cluster in clusters.items()},
                records,
                len(loaded.facts),
            )


def _regroup(
    owner: str, facts: dict[int, Facts], edits: list[Edit], were_in: dict[int, int], changed: set[int]
) -> tuple[set[int], dict[int, int], list[Resolved]]:
    """Return the mails within reach, the new cluster of each that has facts, and their records."""
    grouping = Grouping([one for id_, its in facts.items() for one in mentions_in(id_, its)], edits)
    now_in = {id_: grouping.clusters.of(id_) for id_ in facts}
    either = Clusters()
    for pair in (*were_in.items(), *now_in.items()):
        either.join(pair)
    touched = set(map(either.of, changed))
    reached = {id_ for id_ in were_in.keys() | now_in.keys() if either.of(id_) in touched}
    clusters = {id_: cluster for id_, cluster in now_in.items() if id_ in reached}
    return reached, clusters, resolve(owner, grouping, edits, reached)


class _Neighbourhood:
    """The changed mails and whole stored clusters around them."""

    def __init__(
        self,
        connection: Connection,
        owner: str,
        before: Mapping[int, StoredFacts],
        fresh: Mapping[int, Facts],
    ) -> None:
        self.stored: dict[int, StoredFacts] = {}
        self.facts = dict(fresh)  # as they are now
        self._connection, self._owner = connection, owner
        self.changed = before.keys() | fresh.keys()
        self._searched: set[int] = set()  # the mails whose neighbours are loaded
        self._load_clusters({one.cluster for one in before.values()})

    def widen(self, mails: Iterable[int], steps: int) -> bool:
        """Load the neighbours of these mails, then theirs, and so on. Returns whether any were missing."""
        for step in range(steps):
            new = (self.facts.keys() & mails) - self._searched
            self._searched |= new
            sought = {token for id_ in new for token in tokens_in(id_, self.facts[id_]).sought}
            mails = record_linking.keyed(self._connection, {hashed(self._owner, token) for token in sought})
            if not (missing := mails - self.stored.keys()):
                return step > 0
            self._load_clusters(record_linking.clusters_of(self._connection, self._owner, missing))
        return True

    def _load_clusters(self, clusters: set[int]) -> None:
        stored = record_linking.facts_in(self._connection, self._owner, clusters)
        self.stored |= stored
        self.facts |= {id_: one.facts for id_, one in stored.items() if id_ not in self.changed}
