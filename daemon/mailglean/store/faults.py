"""Database errors, as a cause and a fix."""

from sqlalchemy.exc import DBAPIError

from mailglean_models.errors import UserError

_RESTORE = "Stop mailglean and copy a backup over it, or move it away to start afresh."
_ADVICE = {
    "SQLITE_FULL": "cannot grow: the disk is full. Free some space; what is stored is intact.",
    "SQLITE_IOERR": "cannot be written or read: the disk is full or failing. Check both.",
    "SQLITE_BUSY": "is locked by another program. Close that program, or end its transaction.",
    "SQLITE_READONLY": "is read-only for this user. Check the owner and mode of the file and its folder.",
    "SQLITE_CANTOPEN": "cannot be opened. Check that it is a file, and its owner and mode and its folder's.",
    "SQLITE_CORRUPT": f"is corrupt. {_RESTORE}",
    "SQLITE_NOTADB": f"is corrupt, or is not a database. {_RESTORE}",
}


class StoreError(UserError):
    """The database cannot do its job now. Nothing of the failed transaction was stored."""


def explain(error: DBAPIError, database: str) -> StoreError:
    code = "_".join(getattr(error.orig, "sqlite_errorname", "").split("_")[:2])
    # Only the first line: PostgreSQL's later ones quote the row.
    advice = _ADVICE.get(code) or "failed: " + str(error.orig).partition("\n")[0]
    return StoreError(f"The database {database} {advice}")
