"""The public announcements, and their split into training and test."""

import re
from dataclasses import dataclass
from pathlib import Path

from mailglean_models.datasets import bucket, read_jsonl


@dataclass(frozen=True)
class Announcement:
    id: str
    subject: str
    body: str
    food: bool | None
    group: str  # a chapter's list or a series of events, which reuses its wording

    @property
    def is_test(self) -> bool:
        return self.food is not None and bucket(self.group, 5) < 2


def read_announcements(data: Path, name: str) -> list[Announcement]:
    return [
        Announcement(row["id"], row["subject"], row["body"], row["food"], _group(row))
        for row in read_jsonl(data / "food" / f"{name}.jsonl.gz")
    ]


def _group(row: dict[str, str]) -> str:
    source = row["id"].partition("-")[0]
    if source == "owasp":
        return row["source_path"].split("/")[2]
    if source == "umich":
        return " ".join(re.findall(r"[a-z]+", row["subject"].lower())[:2])
    return source
