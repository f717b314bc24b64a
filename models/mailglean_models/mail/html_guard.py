"""Cutting HTML short where building its tree would take more than linear time."""

import re
from collections import Counter

from mailglean_models.mail.limits import MAX_HTML_CHARS, MAX_HTML_DEPTH

_QUOTED = re.compile(r"""=\s{0,9}(?:"[^"]*"?|'[^']*'?)""")
# What stands in a comment or an attribute closes nothing.
_TAG = re.compile(rf"<!(?=--)(?s:.*?)(?:--!?>|$)|<(/?)([a-zA-Z][^\s/<>]*)((?:[^>=]+|{_QUOTED.pattern}|=)*)")
_LONG_TAG = re.compile(r"<[^<>]{10000}")
_HARMLESS_TAG_COUNT = 2000
_MAX_ATTRIBUTES, _MAX_OPTIONS = 1000, 3000  # the parser compares each with all before it
# Void elements, and those that the next of their kind closes.
_FLAT = frozenset(
    "area base br col embed hr img input link meta source wbr a p li option td th tr tbody".split()  # noqa: SIM905
)
# HTML's parser opens each unclosed one of these again in every later block.
_FORMATTING = frozenset("b big code em font i nobr s small strike strong tt u".split())  # noqa: SIM905
_MAX_REOPENED = 2_000_000


def within_limits(html: str) -> tuple[str, str | None]:
    """The part of `html` that is safe to parse, and the reason if that is not all of it."""
    reason = None
    if len(html) > MAX_HTML_CHARS:
        html, reason = html[:MAX_HTML_CHARS], f"more than {MAX_HTML_CHARS >> 20} MB of HTML"
    if html.count("<") <= _HARMLESS_TAG_COUNT and not _LONG_TAG.search(html):
        return html, reason
    unclosed: Counter[str] = Counter()
    depth = formatting = reopened = options = 0
    for tag in _TAG.finditer(html):
        if not (name := (tag[2] or "").lower()):
            continue
        options += name == "option" and not tag[1]
        attributes = _QUOTED.sub(" ", tag[3]).split() if len(tag[3]) > _MAX_ATTRIBUTES else ()
        if options > _MAX_OPTIONS or len(attributes) > _MAX_ATTRIBUTES:
            return html[: tag.start()], "too many HTML attributes or options"
        reopened += formatting
        if name not in _FLAT and (not tag[1] or unclosed[name]):
            step = -1 if tag[1] else 1
            unclosed[name] += step
            depth += step
            formatting += step * (name in _FORMATTING)
        if depth > MAX_HTML_DEPTH or (reopened > _MAX_REOPENED and formatting > 20):
            return html[: tag.start()], f"HTML nested more than {MAX_HTML_DEPTH} deep, or never closed"
    return html, reason
