"""Reading the small text files that people write by hand."""

from pathlib import Path

from mailglean_models.errors import UserError


def read_text(path: Path) -> str:
    """The file's text with LF line ends, in whichever encoding an editor saved it."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}") from error
    if not data.isascii() or b"\0" in data:
        from mailglean_models.mail.decoding import decode  # slow to import, and seldom needed

        text = decode(data)
    else:
        text = data.decode()
    return text.replace("\r\n", "\n").replace("\r", "\n")
