"""Bringing a store up to this release's format."""

from pathlib import Path

from sqlalchemy import Connection, inspect, text

from mailglean.store.faults import StoreError

# The newest migration. Naming it here spares every command the import of Alembic.
FORMAT = "0001"
MIGRATIONS = Path(__file__).parent / "migrations"


def stored_format(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    found: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    return found


def is_current(connection: Connection) -> bool:
    return stored_format(connection) == FORMAT


def upgrade(connection: Connection, database: str) -> None:
    from alembic import command
    from alembic.config import Config
    from alembic.script import ScriptDirectory

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    if (found := stored_format(connection)) not in (None, *known):
        raise StoreError(
            f"The database {database} has format {found}, from a newer release; this one reads {FORMAT}."
            " Upgrade mailglean. The database was not changed."
        )
    command.upgrade(config, "head")
