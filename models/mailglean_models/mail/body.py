"""The content of one shown part."""

import re
from dataclasses import dataclass, field
from email.message import Message
from typing import Any

from selectolax.lexbor import LexborHTMLParser

from mailglean_models.mail import mime
from mailglean_models.mail.decoding import decode
from mailglean_models.mail.headers import Headers
from mailglean_models.mail.html_guard import within_limits
from mailglean_models.mail.html_text import OPENING_CHARS, HtmlText
from mailglean_models.mail.limits import MAX_TEXT_BYTES
from mailglean_models.mail.plain_text import split_lines, unflow
from mailglean_models.mail.schema_org import schema_items
from mailglean_models.mail.types import Line, Segment

FORWARD_MARKER = "---------- Forwarded message ----------"
# XHTML's empty elements, which HTML's parser would leave open over the whole mail.
_EMPTY_UNSEEN = re.compile(r"<(?:title|xml|style|script) ?/>")
HTML_DOCUMENT = re.compile(r"\s*<(?:!doctype html|html)\b", re.IGNORECASE)


@dataclass(slots=True)
class Body:
    lines: list[Line]
    segments: list[Segment]
    is_html: bool = False
    size: int = 0
    schema_items: list[dict[str, Any]] = field(default_factory=list)
    cuts: list[str] = field(default_factory=list)


def read_body(part: Message, room: int) -> Body:
    """A text leaf's first `room` bytes, or the heading of an enclosed mail."""
    if part.is_multipart():
        return _forward_heading(part)
    data = mime.content(part)
    text = decode(data[:room], part.get_content_charset())
    # Scripts often send HTML with no Content-Type at all.
    undeclared_html = "content-type" not in part and HTML_DOCUMENT.match(text)
    body = _html(text) if part.get_content_subtype() == "html" or undeclared_html else _plain(text, part)
    body.size = min(len(data), room)
    if len(data) > room:
        body.cuts.append(f"more than {MAX_TEXT_BYTES >> 20} MB of text")
    return body


def _html(html: str) -> Body:
    html, cut = within_limits(_EMPTY_UNSEEN.sub("", html))
    tree = LexborHTMLParser(html)
    assert tree.root is not None  # the parser makes one for any input
    text = HtmlText(tree.root)
    items = schema_items(tree) if "schema.org" in html else []
    return Body(text.lines, text.segments, is_html=True, schema_items=items, cuts=[cut] if cut else [])


def _plain(text: str, part: Message) -> Body:
    lines = split_lines(text)
    if str(part.get_param("format")).lower() == "flowed":
        lines = unflow(lines, str(part.get_param("delsp")).lower() == "yes")
    segments, room = [], OPENING_CHARS
    for line in lines:
        if words := " ".join(line[:room].split()):
            segments.append(Segment(words, ("text", "blockquote") if words[0] == ">" else ("text",)))
            if (room := room - len(words)) <= 0:
                break
    return Body([Line(line) for line in lines], segments)


def _forward_heading(part: Message) -> Body:
    """Show an enclosed mail as clients show an inline forward, so that the models meet one form."""
    headers = Headers(mime.children(part)[0])
    texts = [
        f"{name}: {text}"
        for name in ("From", "Date", "Subject", "To")
        if (text := headers.text(name.lower()))
    ]
    lines = [Line(text, container="header") for text in (FORWARD_MARKER, *texts)]
    return Body([*lines, Line("")], [Segment(line.text, ("text",)) for line in lines])
