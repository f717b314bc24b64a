"""Telling which mails were made from one template."""

import zlib

from mailglean_models.riser.terms import Terms


def template_of(terms: Terms, sender: str) -> str:
    """A locality-sensitive hash: mails of one sender are likely to share it if their XPaths mostly agree.

    Plain text has no structure to hash, so the words of its subject stand in.
    """
    shingles = {"/".join(xpath) for xpath in set(terms.xpaths) if xpath[0] == "html"}
    shingles = shingles or set(terms.words[: terms.xpaths.count(("subject",))]) or {""}
    minima = [
        min(zlib.crc32(shingle.encode()) * salt % 2**31 for shingle in shingles) for salt in (40503, 69069)
    ]
    return f"{zlib.crc32(f'{sender} {minima}'.encode()):08x}"
