"""Every store that a release wrote opens whole. `formats/` has one of each format, with invented mail."""

import gzip
import os
import shutil
import signal
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import MetaData, NullPool, create_engine, func, select

from mailglean.config import load_config
from mailglean.store import Database, upgrade
from mailglean.store.errors import StoreError
from mailglean.store.safety_copies import delete_old_migration_backups
from mailglean.store.schema import metadata
from mailglean.store.search_index import COLUMNS, STEM_LENGTH
from mailglean.store.snapshots import copy_rows
from mailglean.store.upgrade import FORMAT, migrate, stored_format
from mailglean.store.words import words
from support import make_mail

STORES = sorted((Path(__file__).parent / "formats").glob("*.db.gz"))
# What the migrations drop on purpose. Both are derived from what stays.
DROPPED = {"habits", "embedding"}


@contextmanager
def connect(url):
    """A transaction on a store as it is, with no upgrade."""
    engine = create_engine(url.replace("postgresql:", "postgresql+psycopg:"), poolclass=NullPool)
    with engine.begin() as opened:
        yield opened


def tables_of(connection):
    tables = MetaData()
    tables.reflect(connection, only=lambda name, _: not name.startswith(("alembic", "search")))
    return tables.sorted_tables


def contents(url, like=None):
    """Each table's columns and rows; with `like`, only the tables and columns that it has."""
    with connect(url) as connection:
        found = {}
        for table in tables_of(connection):
            if table.name in (like or {table.name} - DROPPED):
                names = like[table.name][0] if like else sorted(set(table.c.keys()) - DROPPED)
                found[table.name] = names, sorted(map(repr, connection.execute(select(*table.c[*names]))))
        return found


def format_of(url):
    with connect(url) as connection:
        return stored_format(connection)


def fill_postgresql(sample, url):
    with connect(sample) as source, connect(url) as target:
        migrate(target, url, stored_format(source))
        copy_rows(source, target, tables := tables_of(target))
        for table in (table for table in tables if "id" in table.c):
            target.execute(select(func.setval(f"{table.name}_id_seq", func.max(table.c.id))))
        for key, *texts in source.exec_driver_sql(f"SELECT rowid, {', '.join(COLUMNS)} FROM search"):
            stems = list({word[:STEM_LENGTH] for text in texts for word in words(text)})
            values = (key, *(f" {' '.join(words(text))} " for text in texts), stems)
            target.exec_driver_sql(f"INSERT INTO search VALUES ({', '.join(['%s'] * len(values))})", values)


@pytest.fixture(params=["sqlite", "postgresql"])
def install(request, mailglean):
    """Makes a sample the installation's store, on each database in turn, and returns its URL."""

    def put(packed):
        mailglean.database.write_bytes(gzip.decompress(packed.read_bytes()))
        url = f"sqlite:///{mailglean.database}"
        if request.param == "postgresql":
            fill_postgresql(url, url := request.getfixturevalue("postgres").new_database())
            mailglean.database.unlink()
        mailglean.config.write_text(f'database = "{url}"\nstate_dir = "."\nsubject_model = "none"')
        return url

    return put


@pytest.mark.parametrize("packed", STORES, ids=lambda path: path.name)
def test_an_earlier_store_opens_row_for_row_and_takes_new_mail(install, mailglean, cli, packed, tmp_path):
    before = contents(url := install(packed))
    before.pop("record_queue", None)  # a migration may leave work for linking
    assert "Northlight" in cli("query", "own:electricity")[1]  # a reader upgrades it too
    assert (format_of(url), contents(url, like=before)) == (FORMAT, before)

    [bill] = mailglean.json("query", "own:electricity label:taxes amount:42.10")
    assert bill["labels"] == ["taxes"] and bill["lines"][0]["text"] == "Dear Ann,"
    (tmp_path / "new.eml").write_bytes(make_mail("A new one"))
    assert cli("import", tmp_path / "new.eml", "--account", "home")[0] == 0
    assert cli("query", "--count")[1] == f"{len(before['messages'][1]) + 1}\n"


def test_an_edit_of_a_record_in_format_0002_reaches_its_mail(install, cli):
    with connect(install(STORES[1])) as connection:
        edit = """UPDATE record_edits SET changes = '{"amount": "77.70"}' WHERE action = 'set'"""
        assert connection.exec_driver_sql(edit).rowcount
        connection.exec_driver_sql("DELETE FROM record_queue")
    assert cli("records")[0] == 0
    assert int(cli("query", "--count", "amount:77.70")[1])


def test_the_backup_from_before_a_migration_restores_and_is_erased_from(install, mailglean, cli, tmp_path):
    before = contents(install(STORES[0]))
    with closing(load_config().open_database()) as database:
        (backup,) = tmp_path.glob("*.format-0001")
        assert (format_of(f"sqlite:///{backup}"), contents(f"sqlite:///{backup}")) == ("0001", before)
        assert backup.stat().st_mode & 0o777 == 0o600
        shutil.copy(backup, kept := tmp_path / "kept.db")
        assert b"electricity invoice for February" in backup.read_bytes()
        assert cli("forget", "own:electricity", "--yes")[0] == 0
        assert b"electricity invoice for February" not in backup.read_bytes()
        assert format_of(f"sqlite:///{backup}") == "0001"
        for is_kept in (True, False):
            delete_old_migration_backups(database)
            assert backup.exists() == is_kept
            if is_kept:
                os.utime(backup, (0, 0))
    mailglean.config.write_text(f'database = "sqlite:///{tmp_path}/restored.db"')
    assert cli("restore", kept)[0] == 0
    assert "Northlight" in cli("query", "own:electricity label:taxes")[1]


KILLED_UPGRADE = """
import os, sys
from sqlalchemy import Engine, event
from mailglean.config import load_config

@event.listens_for(Engine, "after_cursor_execute")
def kill(connection, cursor, statement, *_):
    if sys.argv[1] in statement:
        os.kill(os.getpid(), 9)

load_config().open_database()
"""


def test_a_kill_during_a_migration_changes_nothing(install, mailglean):
    before = contents(url := install(STORES[0]))
    for statement in ("DROP TABLE habits", "ADD COLUMN is_scrubbed", "UPDATE alembic_version"):
        killed = subprocess.run([sys.executable, "-c", KILLED_UPGRADE, statement], env=mailglean.env)
        assert killed.returncode == -signal.SIGKILL
        assert (format_of(url), contents(url)) == ("0001", before)
    load_config().open_database().close()
    assert (format_of(url), contents(url, like=before)) == (FORMAT, before)


def test_a_reader_leaves_the_store_of_a_running_older_daemon_alone(install, cli):
    with connect(url := install(STORES[0])) as daemon:
        if url.startswith("sqlite"):
            daemon.exec_driver_sql("PRAGMA journal_mode = WAL")
        daemon.exec_driver_sql("SELECT count(*) FROM messages").all()
        assert "Restart the daemon" in cli("query")[2]
    assert format_of(url) == "0001"


def test_a_dry_run_does_not_upgrade_the_store(install, mailglean):
    before = contents(url := install(STORES[0]))
    mailglean.run("run", "--once", "--dry-run")
    assert (format_of(url), contents(url)) == ("0001", before)


@pytest.fixture
def next_migration(mailglean, tmp_path, monkeypatch):
    """Runs one more migration, made of the given line, on the newest sample."""

    def run(line):
        shutil.copytree(upgrade.MIGRATIONS, folder := tmp_path / "migrations")
        script = (
            f'from alembic import op\nrevision, down_revision = "9999", "{FORMAT}"\ndef upgrade():\n {line}'
        )
        (folder / "versions" / "9999_next.py").write_text(script)
        monkeypatch.setattr(upgrade, "MIGRATIONS", folder)
        monkeypatch.setattr("mailglean.store.database.FORMAT", "9999")
        return Database(f"sqlite:///{mailglean.database}")

    mailglean.database.write_bytes(gzip.decompress(STORES[-1].read_bytes()))
    return run


def test_copying_a_table_keeps_the_rows_and_triggers_that_depend_on_it(next_migration, mailglean):
    before = contents(url := f"sqlite:///{mailglean.database}")
    copy_tables = (
        "for name in 'locations', 'labels', 'messages':\n"
        "  with op.batch_alter_table(name, recreate='always') as table:\n"
        "   if name == 'messages':\n"
        "    from mailglean.store.schema import messages\n"
        "    table.drop_column('sort_key'), table.add_column(messages.c.sort_key._copy())"
    )
    with closing(next_migration(copy_tables)) as database, database.write() as connection:
        assert contents(url, like=before) == before
        connection.exec_driver_sql("DELETE FROM labels WHERE label = 'taxes'")
        assert connection.exec_driver_sql("SELECT max(changes) FROM imap_copies").scalar() > 0
        connection.exec_driver_sql("DELETE FROM messages")
        for table in ("labels", "search", "bills"):
            assert connection.exec_driver_sql(f"SELECT count(*) FROM {table}").scalar() == 0


def test_a_migration_that_would_orphan_rows_is_rolled_back(next_migration, mailglean):
    before = contents(url := f"sqlite:///{mailglean.database}")
    with pytest.raises(StoreError, match="would lose rows"):
        next_migration("op.execute('DELETE FROM messages WHERE id = 1')")
    assert (format_of(url), contents(url)) == (FORMAT, before)


def test_the_present_format_has_its_store_with_rows_in_each_table(tmp_path):
    assert STORES[-1].name == f"{FORMAT}.db.gz"
    (sample := tmp_path / "sample.db").write_bytes(gzip.decompress(STORES[-1].read_bytes()))
    filled = {name: columns for name, (columns, rows) in contents(f"sqlite:///{sample}").items() if rows}
    lasting = (table for table in metadata.sorted_tables if table.name not in {*DROPPED, "upgrade_tasks"})
    assert filled == {table.name: sorted(table.c.keys()) for table in lasting}


def test_the_migrations_build_the_tables_that_the_code_expects(store):
    with store.database.read() as connection:
        options = {"include_name": lambda name, kind, _: kind != "table" or not name.startswith("search")}
        assert compare_metadata(MigrationContext.configure(connection, opts=options), metadata) == []
