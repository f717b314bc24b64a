"""Bytes to text, for bodies and headers."""

import logging
import re
from email.errors import HeaderParseError
from email.header import decode_header
from itertools import groupby

import webencodings
from bs4 import UnicodeDammit

logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # a damaged character in a mail is no news

_ENCODED_WORDS = re.compile(r"(?:=\?[^?\s]+\?[bBqQ]\?[^?]*\?=(?:\s+(?==\?))?)+")
_ENCODED_WORD = re.compile(r"=\?([^?\s*]+)[^?\s]*\?[bBqQ]\?[^?]*\?=")
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+")
# Where mail differs from the web, whose labels `webencodings` knows, or a Python codec is narrower than
# its label's use. ASCII and Latin-1 are what mailers claim when they have not looked.
_CODECS = {
    "cp1252": ["utf-8", "cp1252"],
    "gbk": ["gb18030"],
    "shift_jis": ["cp932"],
    "iso2022_jp": ["iso2022_jp_ext"],
}


def decode(data: bytes, label: str | None = None) -> str:
    """Text in the charset that `label` names, or in the one it really has."""
    codec = label or "utf-8"
    if (known := webencodings.lookup(codec)) and known.name != "replacement":
        codec = known.codec_info.name
    text = UnicodeDammit(data, _CODECS.get(codec, [codec]), user_encodings=["utf-8"]).unicode_markup or ""
    # No database takes a NUL or half a surrogate pair, which UTF-7 and the escape codecs can yield.
    return text.replace("\0", "").encode(errors="replace").decode()


def decode_header_value(value: str) -> str:
    """A header as one line of text, from its raw form: folded, with encoded-words or 8-bit bytes."""
    if not value.isascii():
        value = decode(value.encode("utf-8", "surrogateescape"))
    value = value.replace("\r", "").replace("\n", "")
    if "=?" in value:
        value = _ENCODED_WORDS.sub(_decode_words, value)
    return _CONTROLS.sub(" ", value).strip()


def _decode_words(run: re.Match[str]) -> str:
    # Senders cut characters in half between words, against RFC 2047 section 5: join the bytes first.
    try:
        return "".join(
            decode(b"".join(decode_header(word[0])[0][0] for word in words), charset)
            for charset, words in groupby(_ENCODED_WORD.finditer(run[0]), lambda word: word[1].lower())
        )
    except (HeaderParseError, TypeError):
        return run[0]
