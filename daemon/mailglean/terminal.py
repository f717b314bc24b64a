"""Printing mail text so that it stays text."""

import re

# Controls, and the overrides that reorder what is shown.
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """`text` with nothing in it that a terminal would obey. Give it to Rich as `Text`, never as markup."""
    return _UNSAFE.sub("\ufffd", text)
