"""Telephone numbers."""

import re
from collections.abc import Iterator

import phonenumbers

# National numbers are known by their grouping: North American, or with a leading trunk zero.
_CANDIDATE = re.compile(
    r"[+(0-9](?<![\w.,/-].)"
    r"(?:(?<=\+)\d[\d ().-]{6,18}\d|(?<=\()\d{2,5}\) ?\d[\d -]{5,10}\d|(?<=0)\d{1,4}(?:[ /-]\d{2,8}){1,4}"
    r"|(?<=1)[ .-]\d{3}[ .-]\d{3}[ .-]\d{4}|(?<=\d)\d\d[.-]\d{3}[.-]\d{4})(?![\w-])"
)


def phone_spans(text: str) -> Iterator[tuple[int, int]]:
    for match in _CANDIDATE.finditer(text):
        # The library's own search takes a millisecond a mail, so it only checks these few candidates.
        if match[0][0] == "+":
            if phonenumbers.is_possible_number_string(match[0], "ZZ"):
                yield match.span()
        elif 9 <= sum(map(str.isdigit, match[0])) <= 12:
            yield match.span()
