"""Reading the public data sets, and splitting by sender."""

import gzip
import json
import zlib
from pathlib import Path
from typing import Any

from mailglean_models.errors import UserError


def read_jsonl(path: Path) -> list[dict[str, Any]]:
    try:
        with gzip.open(path, "rt", encoding="utf-8") as file:
            return [json.loads(line) for line in file]
    except OSError as error:
        raise UserError(
            f"Cannot read the data set {path}: {error.strerror or error}. Check --data."
        ) from error


def bucket(group: str, buckets: int) -> int:
    """The same number for all of a group (a sender's domain, say), whatever else is in the data."""
    return zlib.crc32(group.encode()) % buckets
