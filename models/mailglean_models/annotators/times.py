"""Times of day."""

import re
from collections.abc import Iterator
from datetime import time
from typing import NamedTuple


class WrittenTime(NamedTuple):
    start: int
    end: int
    value: time


_HALF = r" ?([aApP])\.? ?[mM]\b"
_CLOCK_WORD = r" ?(?:Uhr|uur|u|hs?|hrs|horas|heures|ч)\b"
_TIME = re.compile(
    r"([0-9](?<![0-9A-Za-z:.,$€£][0-9])[0-9]?)"
    rf"(?:[:：]([0-5]\d)(?::\d\d)?(?!\d)|[hu]([0-5]\d)\b|[時点點](?!間)(?:([0-5]?\d)分?|(半))?"
    rf"|(?:\.([0-5]\d))?(?={_HALF}|{_CLOCK_WORD}| ?(?:[-–]|to|bis) ?\d\d?(?:[:.]\d\d)?(?:{_HALF}| Uhr)))"
)
_ANNOUNCED = re.compile(
    r"(?:\b(?:ore|alle|godz\.|godzinie|um|om|las|às) |\b(?:at|в) (?=\d\d?\.[0-5][05]\b))"
    r"(\d\d?)(?:\.([0-5]\d))?\b(?![:./]\d)"
)
_OWN_HALF = re.compile(_HALF)
_HALF_OF_END = re.compile(rf" ?(?:[-–—]|to) ?(\d\d?)(?:[:.]\d\d)?{_HALF}")
_AFTERNOON = re.compile("午後|下午|晚上|晚|夜")


def find_times(text: str) -> list[WrittenTime]:
    found = {}
    for match in _ANNOUNCED.finditer(text):
        if int(match[1]) < 24:
            found[match.start(1)] = WrittenTime(
                match.start(1), match.end(), time(int(match[1]), int(match[2] or 0))
            )
    for match in _TIME.finditer(text):
        minute = 30 if match[5] else int(match[2] or match[3] or match[4] or match[6] or 0)
        if (hour := _hour(text, match)) < 24:
            found[match.start()] = WrittenTime(*match.span(), time(hour, minute))
    return sorted(found.values())


def time_spans(text: str) -> Iterator[tuple[int, int]]:
    return (match.span() for match in _TIME.finditer(text))


def _hour(text: str, match: re.Match[str]) -> int:
    hour = int(match[1])
    if hour > 12:
        return hour
    if own := _OWN_HALF.match(text, match.end()):
        afternoon = own[1] in "pP"
    elif end := _HALF_OF_END.match(text, match.end()):  # "6–8 pm", but also "11–1 pm"
        afternoon = (end[2] in "pP") == (hour % 12 <= int(end[1]) % 12)
    elif _AFTERNOON.search(text, max(0, match.start() - 3), match.start()):
        afternoon = True
    else:
        return hour
    return hour % 12 + 12 * afternoon
