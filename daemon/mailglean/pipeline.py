"""From raw messages to stored rows: the one path that every source takes."""

import logging
from collections.abc import Callable, Sequence
from typing import NamedTuple

from sqlalchemy import Connection

from mailglean.config import Config
from mailglean.store import Database
from mailglean.store.labelling import Label, Owned, add_labels, already_owned, model_labels
from mailglean.store.loading import load_results
from mailglean.store.places import Place
from mailglean.store.saving import ids_of, save_places, save_results
from mailglean.workers import Workers
from mailglean_models.mail import identify
from mailglean_models.result import Analysis

# Labels never wait for a subject, which costs ten times the rest.
LABELLING_STEPS = ("zones", "category", "food", "fields")

log = logging.getLogger(__name__)


class Arrival(NamedTuple):
    data: bytes
    places: Sequence[Place]  # one for each owner of this copy


class Filed(NamedTuple):
    message: int  # its row in `messages`
    result: Analysis
    is_new: bool


class Pipeline:
    """Blocking, and safe to share between threads."""

    def __init__(self, config: Config, database: Database, workers: Workers) -> None:
        self.config = config
        self.database = database
        self.workers = workers
        self.on_new_mail: list[Callable[[], object]] = []  # called in the thread that stored it

    def ingest(self, arrivals: Sequence[Arrival]) -> list[Filed]:
        return self.store(self.analyze([data for data, _ in arrivals]), [places for _, places in arrivals])

    def analyze(self, messages: Sequence[bytes]) -> list[Analysis]:
        """Each message's result: the stored one (less its lines) if it was seen before. Writes nothing."""
        fingerprints = [identify(data) for data in messages]
        with self.database.read() as connection:
            stored = load_results(connection, ids_of(connection, fingerprints).values(), with_lines=False)
        results = {result.fingerprint: result for result in stored.values()}
        new = {key: data for key, data in zip(fingerprints, messages, strict=True) if key not in results}
        if new:
            results.update(zip(new, self.workers.analyze(list(new.values()), LABELLING_STEPS), strict=True))
        return [results[key] for key in fingerprints]

    def labels_for(self, owner: str, result: Analysis) -> list[Label]:
        """The labels that a mail gets when it first reaches `owner`."""
        return model_labels(result)

    def store(self, results: Sequence[Analysis], places: Sequence[Sequence[Place]]) -> list[Filed]:
        """Store results, their places and their owners' labels, all or nothing."""
        with self.database.write() as connection:
            new = save_results(connection, results)
            ids = ids_of(connection, (result.fingerprint for result in results))
            filed = [Filed(ids[r.fingerprint], r, new.pop(r.fingerprint, None) is not None) for r in results]
            self._place(connection, filed, places)
        for mail in filed:
            if mail.is_new and mail.result.error:
                log.warning("Mail %d is stored without labels: %s", mail.message, mail.result.error)
        if any(mail.is_new for mail in filed):
            for listener in self.on_new_mail:
                listener()
        return filed

    def _place(self, connection: Connection, filed: list[Filed], places: Sequence[Sequence[Place]]) -> None:
        copies = [
            (mail, place) for mail, its_places in zip(filed, places, strict=True) for place in its_places
        ]
        known = already_owned(connection, [mail.message for mail in filed])
        first_seen = {
            owned: self.labels_for(place.owner, mail.result)
            for mail, place in copies
            if (owned := Owned(mail.message, place.owner)) not in known
        }
        save_places(connection, ((mail.message, place) for mail, place in copies))
        add_labels(connection, first_seen)
