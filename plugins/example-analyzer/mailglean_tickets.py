"""Labels mail about a ticket such as OPS-1234, and keeps the ticket's key as a field."""

import re

from mailglean_models.plugins import Analysis, Findings, Mail

_KEY = re.compile(r"\b(?:OPS|DEV|SUP)-\d{1,7}\b")


def find_ticket(mail: Mail, result: Analysis) -> Findings | None:
    # The author's own text, so that a ticket in the quoted history does not count.
    key = _KEY.search(f"{mail.subject}\n{result.own_text}")
    return Findings(labels=["ticket"], fields={"ticket": key[0]}) if key else None
