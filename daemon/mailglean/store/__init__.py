"""The database. Functions here take a connection from `Database.read()` or `Database.write()`."""

from mailglean.store.database import Database

__all__ = ["Database"]
