"""Paths as users type them."""

import os
from pathlib import Path


def at_home(path: str | Path) -> Path:
    """Expand ~ as a shell does. `Path.expanduser` would raise on a slip like ~.config or ~mail.db."""
    return Path(os.path.expanduser(path))  # noqa: PTH111
