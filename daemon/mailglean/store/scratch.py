"""A throw-away copy of the store, in which a dry run can do all that a real run would."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from mailglean.store.backups import copy_store
from mailglean.store.database import Database
from mailglean.store.faults import StoreError


@contextmanager
def scratch_copy(database: Database) -> Iterator[Database]:
    # Beside the store if possible: /tmp is often held in memory.
    beside = database.path and database.path.parent
    with ExitStack() as cleanup:
        try:
            path = Path(cleanup.enter_context(TemporaryDirectory(prefix="dry-run-", dir=beside)), "mail.db")
            copy_store(database, path)
        except (OSError, sqlite3.Error) as error:
            raise StoreError(f"A dry run works on a copy of the database, which failed: {error}.") from error
        yield cleanup.enter_context(closing(Database(f"sqlite:///{path}")))
