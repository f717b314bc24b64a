"""The files that ship for other programs, and writing files that must stay private."""

import os
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mailglean_models.errors import UserError

PLUGINS = Path(__file__).parents[1] / "plugins"
UNITS = Path(__file__).parents[1] / "systemd"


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


def copy_plugins(folder: Path) -> Iterator[tuple[Path, bool]]:
    """Copy out each program's files. Yields each with whether it is as shipped: an edited one is kept."""
    for source in sorted(PLUGINS.rglob("*")):
        if source.is_file() and "__pycache__" not in source.parts:
            target = folder / source.relative_to(PLUGINS)
            with writing(target):
                if not target.exists():
                    target.parent.mkdir(parents=True, exist_ok=True)
                    target.touch(0o777 if os.access(source, os.X_OK) else 0o666)
                    target.write_bytes(source.read_bytes())
                is_as_shipped = target.read_bytes() == source.read_bytes()
            yield target, is_as_shipped


def _give(file: Path | int, like: os.stat_result) -> None:
    """What root writes in the service's folder has to be the service's."""
    if os.geteuid() == 0:
        os.chown(file, like.st_uid, like.st_gid, follow_symlinks=isinstance(file, int))
