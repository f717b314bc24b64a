"""A throw-away copy of the store, in which a dry run can do all that a real run would."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import insert, select

from mailglean.store.database import Database
from mailglean.store.faults import StoreError
from mailglean.store.schema import metadata


@contextmanager
def scratch_copy(database: Database) -> Iterator[Database]:
    # Beside the store if possible: /tmp is often held in memory.
    beside = database.path and database.path.parent
    with ExitStack() as cleanup:
        try:
            path = Path(cleanup.enter_context(TemporaryDirectory(prefix="dry-run-", dir=beside)), "mail.db")
            if database.path:
                with (
                    closing(sqlite3.connect(database.path)) as source,
                    closing(sqlite3.connect(path)) as copy,
                ):
                    source.backup(copy)
        except (OSError, sqlite3.Error) as error:
            raise StoreError(f"A dry run works on a copy of the database, which failed: {error}.") from error
        scratch = cleanup.enter_context(closing(Database(f"sqlite:///{path}")))
        if not database.path:
            _copy_rows(database, scratch)
        yield scratch


def _copy_rows(database: Database, scratch: Database) -> None:
    with database.engine.connect() as source, scratch.write() as target:
        source.execution_options(isolation_level="REPEATABLE READ", yield_per=1000)
        # Copies last, so that the labels' triggers find none to queue.
        tables = sorted(metadata.sorted_tables, key=lambda table: table.name == "imap_copies")
        for table in tables:
            for rows in source.execute(select(table)).mappings().partitions(1000):
                target.execute(insert(table), [dict(row) for row in rows])
