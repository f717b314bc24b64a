"""Telling a command that the server refused from a broken connection, and wording either for the log."""

from collections.abc import Iterator
from contextlib import contextmanager

from imapclient.exceptions import IMAPClientAbortError, IMAPClientError, ProtocolError

from mailglean.system.terminal import printable

# The response codes for a refusal that may pass (RFC 5530), and Gmail's words for one.
_TEMPORARY = ("[UNAVAILABLE]", "[INUSE]", "[LIMIT]", "[SERVERBUG]", "TOO MANY SIMULTANEOUS")


class Refused(Exception):
    """The server refused a command, or a folder's UIDVALIDITY changed. The connection still works."""


@contextmanager
def refusals() -> Iterator[None]:
    """Raise `Refused` for a NO or BAD answer. Errors of a broken connection pass through."""
    try:
        yield
    except IMAPClientAbortError:
        raise
    except IMAPClientError as error:
        raise Refused(describe(error)) from None


def describe(error: Exception) -> str:
    """Return an error's text for the log. An unparsed response is left out, as it may quote a mail."""
    if isinstance(error, ProtocolError) or "unexpected" in str(error).lower():
        return "the server's answer could not be read"
    said = error.args[0] if error.args else None  # imaplib leaves some of the server's words as bytes
    return printable(said.decode(errors="replace") if isinstance(said, bytes) else str(error))[:300].rstrip(
        "."
    )


def is_temporary(refusal: str) -> bool:
    return any(sign in refusal.upper() for sign in _TEMPORARY)
