"""A raw message to a `Mail`."""

import re
from email.message import Message

from mailglean_models.mail import limits, mime
from mailglean_models.mail.body import HTML_DOCUMENT, Body, read_body
from mailglean_models.mail.decoding import decode, decode_header_value
from mailglean_models.mail.headers import Headers
from mailglean_models.mail.identity import fingerprint
from mailglean_models.mail.types import Line, Mail

_MAX_CALENDAR_BYTES = 2**18
_LONGEST_STAND_IN = 400
_WORD = re.compile(r"[^\W\d_]{3,}")


def parse(data: bytes) -> Mail:
    """Read any bytes as a mail. Only a mail past a limit raises, with `MailTooComplex`."""
    tree = mime.read_tree(data)
    headers = Headers(tree)
    plain_parts = list(mime.shown_parts(tree, "text/plain"))
    rich_parts = list(mime.shown_parts(tree, "text/html"))
    bodies: dict[Message, Body] = {}
    room = limits.MAX_TEXT_BYTES
    for part in dict.fromkeys(plain_parts + rich_parts):
        bodies[part] = read_body(part, room)
        room -= bodies[part].size
    plain, rich = [bodies[part] for part in plain_parts], [bodies[part] for part in rich_parts]
    if not any(body.segments for body in rich):  # an HTML version that is one picture
        rich = plain
    elif plain_parts != rich_parts and _is_stand_in(plain, rich):
        plain = rich

    mail = _with_headers(headers)
    mail.segments = [segment for body in rich for segment in body.segments]
    mail.schema_items = [item for body in bodies.values() for item in body.schema_items]
    mail.fingerprint = fingerprint(headers, plain_parts)
    mail.cuts = [cut for body in bodies.values() for cut in body.cuts]
    mail.lines = _join(plain, mail.cuts)
    if any(body.is_html for body in rich):
        mail.html_lines = _join(rich, mail.cuts)
    mail.cuts += [f"{name} header over {limits.MAX_HEADER_CHARS} characters" for name in headers.too_long()]
    mail.cuts = list(dict.fromkeys(mail.cuts))
    _read_attachments(tree, mail)
    return mail


def parse_head(data: bytes) -> Mail:
    """Only the headers, of a mail that cannot be read whole."""
    return _with_headers(Headers(mime.read_head(data)))


def _with_headers(headers: Headers) -> Mail:
    name, address = headers.sender()
    return Mail(
        subject=headers.text("subject"),
        sender_name=name,
        sender=address,
        recipients=", ".join(filter(None, (headers.text("to"), headers.text("cc")))),
        date=headers.date(),
        message_id=headers.message_id(),
        traits=headers.traits(),
    )


def _is_stand_in(plain: list[Body], rich: list[Body]) -> bool:
    """Whether the plain version is only "Your client cannot show HTML", or the HTML's source."""
    text, shown = (" ".join(s.text for body in bodies for s in body.segments) for bodies in (plain, rich))
    if len(text) > _LONGEST_STAND_IN or len(shown) < 1.5 * len(text):
        return HTML_DOCUMENT.match(text) is not None
    words, shown = _WORD.findall(text.lower()), shown.lower()
    return 3 * sum(word in shown for word in words) < 2 * len(words) or not text.strip(" .-")


def _join(bodies: list[Body], cuts: list[str]) -> list[Line]:
    lines: list[Line] = []
    for body in bodies:
        if lines and lines[-1].text and body.lines:
            lines.append(Line(""))
        lines += body.lines
    if len(lines) > limits.MAX_LINES:
        cuts.append(f"more than {limits.MAX_LINES} lines")
        del lines[limits.MAX_LINES :]
    return lines


def _read_attachments(tree: Message, mail: Mail) -> None:
    for part in tree.walk():
        kind = part.get_content_type()
        if kind in mime.CALENDAR_TYPES:
            if len(data := mime.content(part)) <= _MAX_CALENDAR_BYTES:
                mail.calendars.append(decode(data, part.get_content_charset()))
        elif not kind.startswith(("image/", "multipart/", "text/html")) and (name := part.get_filename()):
            mail.attachment_names.append(decode_header_value(name[: limits.MAX_HEADER_CHARS]))
