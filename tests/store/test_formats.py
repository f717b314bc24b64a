"""Every store that a release wrote opens whole. `formats/` has one of each format, with invented mail."""

import gzip
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from mailglean.store import Database
from mailglean.store.schema import metadata
from mailglean.store.upgrade import FORMAT
from support import make_mail

STORES = sorted((Path(__file__).parent / "formats").glob("*.db.gz"))


def contents(path, like=None):
    """Each table's columns and rows; with `like`, only the tables and columns that it has."""
    with closing(sqlite3.connect(path)) as store:
        tables = like or {
            name: ([column[1] for column in store.execute(f"PRAGMA table_info({name})")], None)
            for (name,) in store.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
            if not name.startswith(("alembic", "search", "sqlite"))
        }
        return {
            name: (columns, set(store.execute(f"SELECT {', '.join(columns)} FROM {name}")))
            for name, (columns, _) in tables.items()
        }


@pytest.mark.parametrize("packed", STORES, ids=lambda path: path.name)
def test_an_earlier_store_opens_whole_and_takes_new_mail(mailglean, packed, tmp_path):
    mailglean.database.write_bytes(gzip.decompress(packed.read_bytes()))
    before = contents(mailglean.database)
    Database(f"sqlite:///{mailglean.database}").close()
    assert contents(mailglean.database, like=before) == before

    [bill] = mailglean.json("query", "own:electricity label:taxes amount:42.10")
    assert bill["labels"] == ["taxes"] and bill["lines"][0]["text"] == "Dear Ann,"
    (tmp_path / "new.eml").write_bytes(make_mail("A new one"))
    mailglean.run("import", tmp_path / "new.eml", "--account", "home")
    assert len(mailglean.json("query", "--limit", "0")) == len(before["messages"][1]) + 1


def test_the_present_format_has_its_store():
    assert STORES[-1].name == f"{FORMAT}.db.gz"


def test_the_migrations_build_the_tables_that_the_code_expects(store):
    with store.database.read() as connection:
        options = {"include_name": lambda name, kind, _: kind != "table" or not name.startswith("search")}
        assert compare_metadata(MigrationContext.configure(connection, opts=options), metadata) == []
