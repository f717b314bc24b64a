"""Splitting an mbox into messages, as a stream."""

import re
from collections.abc import Iterable, Iterator

# Pipermail and mboxo writers leave "From " in bodies unescaped, so a separator must also have a time, or be
# Thunderbird's bare one, and be followed by a header.
_SEPARATOR = re.compile(rb"From (?:.{0,400}\d:\d\d.{0,40}|-? ?|\S+@\S+ ?|MAILER-DAEMON ?)\r?\n")
_HEADER = re.compile(rb"[!-9;-~]{1,100}:")
_ESCAPED_FROM = re.compile(rb">+From ")
_IDENTIFYING = re.compile(rb"^(?:from|date|subject|message-id|received|to):", re.IGNORECASE | re.MULTILINE)
_BLANK = (b"\n", b"\r\n")


def split_mbox(lines: Iterable[bytes]) -> Iterator[bytes]:
    """The messages after the first separator, without separators or mboxrd's escapes (RFC 4155)."""
    message: list[bytes] = []
    candidate: list[bytes] = []  # a possible separator and the headers after it
    for line in lines:
        if candidate:
            if _HEADER.match(line) or (len(candidate) > 1 and line[:1] in b" \t"):
                candidate.append(line)
                continue
            if _opens_message(candidate):
                yield from _finished(message)
                message = candidate[1:]
            else:
                message += candidate
            candidate = []
        if line[0] == 70 and _SEPARATOR.fullmatch(line):  # "F"
            candidate = [line]
        else:
            message.append(line[1:] if line[0] == 62 and _ESCAPED_FROM.match(line) else line)  # ">"
    if _opens_message(candidate):
        yield from _finished(message)
        message, candidate = candidate[1:], []
    yield from _finished(message + candidate)


def _opens_message(candidate: list[bytes]) -> bool:
    return _IDENTIFYING.search(b"".join(candidate[1:])) is not None


def _finished(message: list[bytes]) -> Iterator[bytes]:
    # The blank line before a separator belongs to the mbox.
    data = b"".join(message[:-1] if message and message[-1] in _BLANK else message)
    if data.strip():
        yield data
