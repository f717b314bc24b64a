"""The MIME tree, and which of its parts a reader would see."""

import email
import re
from collections.abc import Iterator
from email.message import Message
from itertools import count

from mailparser.utils import RecoveringMessage

from mailglean_models.mail import limits
from mailglean_models.mail.limits import MailTooComplex

_HEADER_END = re.compile(rb"\n\r?\n")
_LEADING_JUNK = b"\xef\xbb\xbf\r\n"  # a byte-order mark or blank lines, as editors save them


class _Part(RecoveringMessage):  # type: ignore[misc]
    """mail-parser's message class, which survives broken parameters, stopped at our limits while it parses.

    Its `MailParser` would also re-encode every attachment and parse every Received header, which triples
    the cost for nothing that is used here.
    """

    depth = 0
    numbering: Iterator[int] | None = None  # one counter for the whole tree

    def attach(self, payload: "_Part") -> None:
        payload.numbering = self.numbering = self.numbering or count(1)
        payload.depth = self.depth + 1
        if next(self.numbering) > limits.MAX_PARTS:
            raise MailTooComplex(f"more than {limits.MAX_PARTS} MIME parts")
        if payload.depth > limits.MAX_NESTING:
            raise MailTooComplex(f"MIME parts nested more than {limits.MAX_NESTING} deep")
        super().attach(payload)


def read_tree(data: bytes) -> Message:
    """Parse a raw message, or raise `MailTooComplex`."""
    if len(data) > limits.MAX_MESSAGE_BYTES:
        raise MailTooComplex(f"larger than {limits.MAX_MESSAGE_BYTES >> 20} MB")
    data = data.lstrip(_LEADING_JUNK)
    if len(data) > limits.MAX_HEADER_BYTES and not _HEADER_END.search(data, 0, limits.MAX_HEADER_BYTES):
        raise MailTooComplex(f"more than {limits.MAX_HEADER_BYTES >> 20} MB of headers")
    return email.message_from_bytes(data, _class=_Part)


def children(part: Message) -> list[Message]:
    payload = part.get_payload() if part.is_multipart() else []
    return [child for child in payload if isinstance(child, Message)]


def content(part: Message) -> bytes:
    """A leaf's bytes, with the transfer encoding undone."""
    payload = part.get_payload(decode=True)
    return payload if isinstance(payload, bytes) else b""


def is_text(part: Message) -> bool:
    """Whether this leaf is body text. A multipart whose boundary never appears still has text to read."""
    kind = part.get_content_type()
    return not part.is_multipart() and (kind in ("text/plain", "text/html") or kind.startswith("multipart/"))


def shown_parts(part: Message, prefer: str) -> Iterator[Message]:
    """The text leaves and enclosed mails, in order, for a reader who prefers one content type."""
    if part.get_content_type() == "message/rfc822":
        yield part
        for enclosed in children(part):
            yield from shown_parts(enclosed, prefer)
    elif part.get_content_type() == "multipart/alternative" and part.is_multipart():
        versions = [list(shown_parts(child, prefer)) for child in children(part)]
        # RFC 2046 section 5.1.4: of equals, the last is the best.
        yield from max(reversed(versions), key=lambda leaves: _merit(leaves, prefer), default=[])
    elif part.get_content_maintype() == "multipart" and part.is_multipart():
        for child in children(part):
            if child.get_content_disposition() != "attachment" or child.get_content_maintype() == "message":
                yield from shown_parts(child, prefer)
    elif is_text(part):
        yield part


def _merit(leaves: list[Message], prefer: str) -> tuple[bool, bool]:
    if not any(leaf.is_multipart() or content(leaf).strip(b" \t\r\n\xc2\xa0") for leaf in leaves):
        return False, False
    return True, any(leaf.get_content_type() == prefer for leaf in leaves)
