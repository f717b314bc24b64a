"""Names of months, days and places in the languages that the annotators know. `cldr.py` gathers them."""

import json
from functools import cache
from pathlib import Path
from typing import Any

NAMES_FILE = Path(__file__).with_name("names.json")


def months() -> dict[str, int]:
    """Month numbers by lower-case name or abbreviation."""
    numbers: dict[str, int] = _names()["months"]
    return numbers


def weekdays(language: str) -> dict[str, int]:
    """Weekday numbers, Monday being 0."""
    numbers: dict[str, int] = _names()["weekdays"].get(language, {})
    return numbers


@cache
def place_names() -> frozenset[str]:
    """The one-word names of countries, and of the cities that name a time zone."""
    return frozenset(_names()["places"].split())


@cache
def _names() -> Any:
    return json.loads(NAMES_FILE.read_bytes())
