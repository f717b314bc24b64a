"""The result of a check."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from mailglean_models.errors import UserError

State = Literal["ok", "note", "fault"]
Verdicts = Iterator[tuple[State, str]]


class Finding(NamedTuple):
    check: str
    state: State
    text: str  # unless all is well, the cause and the fix


def attempt(check: str, verdicts: Verdicts) -> Iterator[Finding]:
    """Run one check. What it raises is its last finding, and keeps no other check from running."""
    try:
        for state, text in verdicts:
            yield Finding(check, state, text)
    except UserError as error:
        yield Finding(check, "fault", str(error))
    except OSError as error:
        text = f"Cannot read {error.filename}: {error.strerror}. Check its owner, or use sudo."
        yield Finding(check, "fault", text)
