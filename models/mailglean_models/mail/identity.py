"""What makes two copies the same mail."""

import hashlib
from collections.abc import Iterable
from email.message import Message

from mailglean_models.mail import mime
from mailglean_models.mail.headers import Headers
from mailglean_models.mail.limits import MailTooComplex

_STABLE_HEADERS = ("message-id", "from", "to", "cc", "date", "subject")
# What transport may change: line ends and folding, mbox's ">From", and NUL, which Dovecot serves as 0x80.
_UNSTABLE_BYTES = b" \t\r\n>\x00\x80"


def fingerprint(headers: Headers, shown: Iterable[Message]) -> str:
    """A hash of the stable headers and the text. Attachments are left out: they may not have been fetched."""
    pieces = [headers.raw(name).encode("utf-8", "surrogateescape") for name in _STABLE_HEADERS]
    text = b"".join(mime.content(part) for part in shown if mime.is_text(part))
    stable = b"\n".join(piece.translate(None, _UNSTABLE_BYTES) for piece in (*pieces, text))
    return hashlib.sha256(stable).hexdigest()[:32]


def identify(data: bytes) -> str:
    """The `Mail.fingerprint` of a raw message, at a fraction of the cost of parsing it."""
    try:
        tree = mime.read_tree(data)
    except MailTooComplex:
        return hashlib.sha256(data.translate(None, _UNSTABLE_BYTES)).hexdigest()[:32]
    return fingerprint(Headers(tree), mime.shown_parts(tree, "text/plain"))
