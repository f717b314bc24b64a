"""A stored result as a vector."""

import re
import zlib

import numpy as np
from numpy.typing import NDArray

from mailglean_models.result import Analysis

BUCKETS = 2**15
_READ_CHARS = 2500
_WORD = re.compile(r"[ぁ-鿿]{1,2}|[^\W\d_ぁ-鿿]{2,}")
_LINK = re.compile(r"https?://\S+")
_STEM = 7


def words_of(text: str) -> set[str]:
    return {
        word[:_STEM] for word in _WORD.findall(_LINK.sub("", text[: 4 * _READ_CHARS])[:_READ_CHARS].lower())
    }


def hashed_words(mail: Analysis) -> NDArray[np.int64]:
    """The distinct buckets of a mail's words and headers. Subject words and the sender count twice."""
    subject = words_of(mail.subject)
    domain = ".".join(mail.sender.rpartition("@")[2].split(".")[-2:])
    headers = [mail.sender, f"@{domain}", f"@@{domain}", f"to {mail.recipients}", f"in {mail.language}"]
    tokens = [*subject, *(f"subject {word}" for word in subject), *words_of(mail.content), *headers]
    return np.unique([zlib.crc32(token.encode()) % BUCKETS for token in tokens])
