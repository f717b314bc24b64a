"""Cutting HTML short where building its tree would take more than linear time."""

import re
from collections import Counter

from mailglean_models.mail.limits import MAX_HTML_CHARS, MAX_HTML_DEPTH

_TAG = re.compile(r"<(/?)([a-zA-Z][^\s/<>]*)")
_HARMLESS_TAG_COUNT = 2000
# Void elements, and those that the next of their kind closes.
_FLAT = frozenset(
    "area base br col embed hr img input link meta source wbr a p li dd dt option td th tr tbody".split()  # noqa: SIM905
)
# HTML's parser opens each unclosed one of these again in every later block.
_FORMATTING = frozenset("b big code em font i nobr s small strike strong tt u".split())  # noqa: SIM905
_MAX_REOPENED = 2_000_000


def within_limits(html: str) -> tuple[str, str | None]:
    """The part of `html` that is safe to parse, and the reason if that is not all of it."""
    reason = None
    if len(html) > MAX_HTML_CHARS:
        html, reason = html[:MAX_HTML_CHARS], f"more than {MAX_HTML_CHARS >> 20} MB of HTML"
    if html.count("<") <= _HARMLESS_TAG_COUNT:
        return html, reason
    unclosed: Counter[str] = Counter()
    depth = formatting = reopened = 0
    for tag in _TAG.finditer(html):
        name = tag[2].lower()
        reopened += formatting
        if name not in _FLAT and (not tag[1] or unclosed[name]):
            step = -1 if tag[1] else 1
            unclosed[name] += step
            depth += step
            formatting += step * (name in _FORMATTING)
        if depth > MAX_HTML_DEPTH or (reopened > _MAX_REOPENED and formatting > 20):
            return html[: tag.start()], f"HTML nested more than {MAX_HTML_DEPTH} deep, or never closed"
    return html, reason
