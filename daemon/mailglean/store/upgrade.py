"""Migrating a store to this release's format."""

from pathlib import Path

from sqlalchemy import Connection, inspect, text

from mailglean.store.errors import StoreError
from mailglean.store.triggers import install_triggers

# The newest migration. Naming it here spares every command the import of Alembic.
FORMAT = "0003"
MIGRATIONS = Path(__file__).parent / "migrations"
# SQLite alters a table by copying it and dropping the original. With foreign keys on, the drop would delete
# every row that refers to it. Without the legacy setting, a view on the table would make the copy fail.
SQLITE_PRAGMAS = ("foreign_keys = OFF", "legacy_alter_table = ON")


def stored_format(connection: Connection) -> str | None:
    """Return the store's format, or None for an empty database."""
    if not inspect(connection).has_table("alembic_version"):
        return None
    found: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    return found


def refuse_newer(found: str | None, database: str) -> None:
    if found and found > FORMAT:  # formats are numbered, with leading zeros
        raise StoreError(
            f"The database {database} has format {found}, from a newer release; this one reads {FORMAT}."
            " Upgrade mailglean. The database was not changed."
        )


def migrate(connection: Connection, database: str, target: str = "head") -> None:
    """Run the migrations inside the caller's transaction, which on SQLite needs `SQLITE_PRAGMAS`."""
    from alembic import command
    from alembic.config import Config

    broken_before = _broken_references(connection)  # left by the owner's own SQL, where keys are off
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, target)
    install_triggers(connection)
    if _broken_references(connection) > broken_before:
        raise StoreError(
            f"Upgrading the database {database} would lose rows, so it was not changed. Please report it."
        )


def _broken_references(connection: Connection) -> int:
    if connection.dialect.name != "sqlite":  # PostgreSQL checks its keys throughout
        return 0
    return int(connection.exec_driver_sql("SELECT count(*) FROM pragma_foreign_key_check").scalar_one())
