"""Writing files, with clear errors, and privately where they hold secrets."""

import os
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mailglean_models.errors import UserError


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}.") from error


def make_private_folder(folder: Path) -> None:
    if not folder.exists():
        make_private_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
        _give(folder, folder.parent.stat())


def write_private(path: Path, text: str, is_users: bool = False) -> None:
    """Replace a file at one stroke, for its owner alone.

    A file that the user keeps (`is_users`) keeps its mode, and a link to it stays a link.
    """
    with writing(path):
        target = path.resolve() if is_users else path
        make_private_folder(target.parent)
        is_kept = is_users and target.exists()
        before = (target if is_kept else target.parent).stat()
        descriptor, draft = tempfile.mkstemp(dir=target.parent, prefix=f".{target.name}.")
        try:
            with os.fdopen(descriptor, "w", encoding="utf-8") as file:
                file.write(text)
                file.flush()
                os.fsync(descriptor)
                _give(descriptor, before)
                if is_kept:
                    os.fchmod(descriptor, stat.S_IMODE(before.st_mode))
            Path(draft).replace(target)
        finally:
            Path(draft).unlink(missing_ok=True)


def _give(file: Path | int, like: os.stat_result) -> None:
    """What root writes in the service's folder has to be the service's."""
    if os.geteuid() == 0:
        os.chown(file, like.st_uid, like.st_gid, follow_symlinks=isinstance(file, int))
