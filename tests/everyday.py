"""Invented mail that is dated from today, and what a user does with it on the page."""

import re
from datetime import UTC, date, datetime, timedelta
from email.utils import format_datetime

from support import make_mail


def written(days):
    day = date.today() + timedelta(days)
    return f"{day:%B} {day.day}, {day.year}"


def sent(name, subject, body, age=0, **headers):
    """A mail from a firm with a domain of its own."""
    headers.setdefault("From", f"{name} <service@{name.replace(' ', '').lower()}.example>")
    return make_mail(subject, body, Date=format_datetime(datetime.now(UTC) - timedelta(age)), **headers)


def bill(name, amount, terms, age=0, subject="Your invoice", **headers):
    body = f"Dear Ann,\n\nYour invoice is ready.\n\nInvoice number: W-5520\nAmount due: {amount}\n{terms}\n"
    return sent(name, subject, body, age, **headers)


def stay(hotel, number, first, last):
    body = (
        f"Your reservation is confirmed.\n\nHotel: {hotel}\nLindenstraße 4, 04109 Leipzig, Germany\n\n"
        f"Confirmation number: {number}\nCheck-in: {written(first)}\nCheck-out: {written(last)}\n"
        "Total: €312.00\n\nStaybook B.V., Kade 1, 1011 DL Amsterdam\n"
    )
    return sent("Staybook", "Your booking is confirmed", body, 20)


def row(tab, section, text):
    return tab.get_by_label(section, exact=True).locator("li", has_text=text)


def press(scope, name):
    scope.get_by_role("button", name=name).click()


def edit(tab, name, **typed):
    value = tab.locator(f"[data-value={name}]")
    if not value.locator("details form").is_visible():
        value.locator("summary").click()
    for label, text in typed.items():
        value.get_by_label(re.compile(f"^{label}")).fill(text)
    press(value, "Save")
    return value
