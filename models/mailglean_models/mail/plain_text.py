"""A text/plain body as lines."""

from mailglean_models.mail.limits import MAX_LINES


def split_lines(text: str) -> list[str]:
    """Split at line ends only; `str.splitlines` would also split at form feeds and other controls."""
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n", MAX_LINES + 1)
    return lines if lines[-1] else lines[:-1]


def unflow(lines: list[str], delete_space: bool) -> list[str]:
    """Join the soft line breaks of format=flowed (RFC 3676 section 4)."""
    paragraphs: list[tuple[int, list[str]]] = []
    flowing = False
    for line in lines:
        text = line.lstrip(">")
        depth = len(line) - len(text)
        text = text.removeprefix(" ")  # space-stuffing, section 4.4
        separator = text == "-- "  # neither fixed nor flowed, section 4.3
        if not (flowing and paragraphs[-1][0] == depth) or separator:
            paragraphs.append((depth, []))
        flowing = text.endswith(" ") and not separator
        paragraphs[-1][1].append(text[:-1] if flowing and delete_space else text)
    return [
        (">" * depth + " " * any(pieces) if depth else "") + "".join(pieces) for depth, pieces in paragraphs
    ]
