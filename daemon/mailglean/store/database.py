"""Opening the database, and its transactions."""

import json
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError

from mailglean.store.faults import StoreError, explain
from mailglean.store.upgrade import is_current, upgrade

_LOCK_WAIT_SECONDS = 30


class Database:
    """An open store, created or migrated as needed. Safe to share between threads."""

    def __init__(self, url: str) -> None:
        try:
            parsed = make_url(url)
            is_sqlite = parsed.get_backend_name() == "sqlite"
            self.engine = create_engine(
                parsed,
                hide_parameters=True,  # they are mail content, and errors reach the log
                json_serializer=partial(json.dumps, ensure_ascii=False, separators=(",", ":")),
                connect_args={"timeout": _LOCK_WAIT_SECONDS} if is_sqlite else {},
            )
        except (ArgumentError, ImportError, ValueError) as error:
            raise StoreError(
                f"The database setting is not usable ({error}). It looks like sqlite:////home/ann/mail.db"
            ) from error
        self.path = Path(parsed.database) if is_sqlite and parsed.database else None
        self.name = str(self.path or parsed.render_as_string(hide_password=True))
        # SQLite has one writer, and its own wait is a sleep-and-retry that can starve a thread.
        self._writer = threading.RLock() if is_sqlite else nullcontext()
        if self.path:
            _create_private(self.path)
            event.listen(self.engine, "connect", _prepare_sqlite)
        with self.read() as connection:
            current = is_current(connection)
        if not current:
            with self.write() as connection:
                upgrade(connection, self.name)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self._transaction("BEGIN") as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction that commits at the end of the block. Do not nest them."""
        # A deferred transaction fails at once, with no wait, if another process wrote since it first read.
        with self._writer, self._transaction("BEGIN IMMEDIATE") as connection:
            yield connection

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _transaction(self, sqlite_begin: str) -> Iterator[Connection]:
        try:
            with self.engine.begin() as connection:
                if self.path:
                    connection.exec_driver_sql(sqlite_begin)
                yield connection
        except DBAPIError as error:
            raise explain(error, self.name) from error


def _create_private(path: Path) -> None:
    """SQLite would create the file for all to read; its WAL and index files copy the mode set here."""
    try:
        if not path.exists():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
    except OSError as error:
        raise StoreError(f"Cannot create the database {path}: {error.strerror}.") from error


def _prepare_sqlite(connection: Any, _record: Any) -> None:
    connection.isolation_level = None  # transactions are begun above, not by the driver's guesswork
    for pragma in ("journal_mode = WAL", "foreign_keys = ON", "secure_delete = ON"):
        connection.execute(f"PRAGMA {pragma}")
