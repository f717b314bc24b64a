"""Bytes to text, for bodies and headers."""

import binascii
import logging
import re
from itertools import groupby

import webencodings
from bs4 import UnicodeDammit

logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # a damaged character in a mail is no news

_ENCODED_WORD = re.compile(r"=\?([^?\s*]+)(?:\*[^?\s]*)?\?([bBqQ])\?((?:[^?]|(?<!=)\?(?!=))*)\?=")
_ENCODED_WORDS = re.compile(rf"(?:{_ENCODED_WORD.pattern}(?:\s+(?==\?))?)+")
_NOT_UTF8 = re.compile("[\udc80-\udcff]")
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+")
# What a label stands for in mail, where that is more than Python's codec of the name.
_CODECS = {
    "gbk": ["gb18030"],
    "shift_jis": ["cp932"],
    "iso2022_jp": ["iso2022_jp_ext"],
    "utf-8": ["utf-8", "cp1252"],
    "cp1252": ["utf-8", "cp1252"],  # also "us-ascii" and "iso-8859-1", which scripts put on anything
    **{codec: ["utf-8", codec] for codec in ("iso8859-2", "iso8859-15", "cp1250", "cp1251", "koi8-r")},
}
_UNLABELLED = ["iso2022_jp_ext", "utf-8"]  # the first reads plain ASCII too, and refuses any other byte
_MAIL_ONLY_LABEL = re.compile(r"utf|unicode-1|cp|ibm|ms|iso|cs|hz|euc")  # not Python's punycode and the like


def decode(data: bytes, label: str | None = None) -> str:
    """Text in the charset that `label` names, or else in the one that the library finds."""
    text = UnicodeDammit(data, user_encodings=_codecs(label or "")).unicode_markup or ""
    # No database takes a NUL or half a surrogate pair, which UTF-7 and the escape codecs can yield.
    return text.replace("\0", "").encode(errors="replace").decode()


def _codecs(label: str) -> list[str]:
    """What a charset label stands for in mail."""
    if (known := webencodings.lookup(label)) and known.name != "replacement":
        return _CODECS.get(known.codec_info.name, [known.codec_info.name])
    return [label] if _MAIL_ONLY_LABEL.match(label.lower()) else _UNLABELLED


def decode_header_value(value: str, charset: str | None = None) -> str:
    """A header as one line of text, from its raw form: folded, with encoded-words or 8-bit bytes.

    `charset` is the body's, which is also that of 8-bit bytes unless they are UTF-8.
    """
    if not value.isascii() or "\x1b" in value:
        data = value.encode("utf-8", "surrogateescape")
        value = decode(data, charset if _NOT_UTF8.search(data.decode(errors="surrogateescape")) else None)
    value = value.replace("\r", "").replace("\n", "")
    if "=?" in value:
        value = _ENCODED_WORDS.sub(_decode_words, value)
    return _CONTROLS.sub(" ", value).strip()


def _decode_words(run: re.Match[str]) -> str:
    # Senders cut characters in half between words, against RFC 2047 section 5: join the bytes first.
    try:
        return "".join(
            decode(b"".join(map(_word_bytes, words)), charset)
            for charset, words in groupby(_ENCODED_WORD.finditer(run[0]), lambda word: word[1].lower())
        )
    except binascii.Error:
        return run[0]


def _word_bytes(word: re.Match[str]) -> bytes:
    data = word[3].encode()
    return binascii.a2b_qp(data, header=True) if word[2] in "qQ" else binascii.a2b_base64(data + b"==")
