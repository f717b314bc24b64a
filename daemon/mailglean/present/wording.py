"""Words dates, amounts and counts for people. A value that cannot be parsed is shown as it is."""

import re
from datetime import date, datetime
from decimal import Decimal
from email.utils import getaddresses
from typing import NamedTuple

from babel.dates import format_timedelta
from babel.numbers import format_currency

from mailglean.present.direction import display_text, without_controls
from mailglean.store.schema import now
from mailglean.system import local_clock
from mailglean_models.annotators.money import format_amount
from mailglean_models.result import DATE_FIELDS, FIELDS

# Decimal keeps 28 digits, so formatting would round a longer number.
_AMOUNT = re.compile(r"-?[0-9]{1,18}(\.[0-9]{1,6})?")
_DAYS_A_YEAR = 365.2425


class FieldRow(NamedTuple):
    title: str
    text: str
    distance: str = ""  # of a date from today, such as "in 3 days"


def local_time(value: str | date) -> datetime | None:
    try:
        moment = datetime.fromisoformat(str(value))
        return local_clock.local(moment).replace(tzinfo=None) if moment.tzinfo else moment
    except (ValueError, OverflowError):
        return None


def day(value: str | date) -> str:
    if not (moment := local_time(value)):
        return str(value)
    is_near = abs((moment.date() - local_clock.today()).days) < 183
    return f"{moment.day} {moment:%b}" + ("" if is_near else f" {moment.year}")


def day_and_time(value: str | date) -> str:
    if not (moment := local_time(value)):
        return str(value)
    return f"{moment:%a} {day(value)}, {clock(value)}".removesuffix(", ")


def time_with_zone(moment: datetime) -> str:
    """Word a moment in the local time zone, and name the zone."""
    try:
        return f"{day_and_time(moment)} {local_clock.local(moment):%Z}"
    except (ValueError, OverflowError):
        return str(moment)


def month_name(month: str) -> str:
    """Word a month that is written as 2027-03."""
    return f"{moment:%B} {moment.year}" if (moment := local_time(f"{month}-01")) else month


def month_and_day(value: str | date) -> tuple[str, int] | None:
    """Return the parts of a calendar's leaf. A written time is taken as it is, in its own zone."""
    moment = local_time(value[:10] if isinstance(value, str) else value)
    return (f"{moment:%b}", moment.day) if moment else None


def clock(value: str | date) -> str:
    moment = local_time(value)
    return f"{moment:%H:%M}" if moment and ":" in str(value) else ""


def days_until(value: str | date) -> int | None:
    moment = local_time(value)
    return None if moment is None else (moment.date() - local_clock.today()).days


def distance(value: str | date) -> str:
    if (days := days_until(value)) is None:
        return ""
    named = {-1: "yesterday", 0: "today", 1: "tomorrow"}
    years = round(abs(days) / _DAYS_A_YEAR)
    span = f"{years:,} years" if years > 2 else f"{abs(days)} days"
    return named.get(days, f"in {span}" if days > 0 else f"{span} ago")


def ago(moment: datetime) -> str:
    past = now() - moment
    return "just now" if past.total_seconds() < 60 else f"{format_timedelta(past, locale='en')} ago"


def money(fields: dict[str, str], name: str = "amount") -> str:
    """Format an amount with its currency. It is never rounded."""
    amount, currency = fields.get(name, ""), fields.get("currency", "")
    if _AMOUNT.fullmatch(amount) and re.fullmatch("[A-Z]{3}", currency):
        return format_currency(Decimal(amount), currency, locale="en", decimal_quantization=False)
    return amount and without_controls(f"{amount} {currency}".strip())


def amount_in(amount: Decimal, currency: str) -> str:
    return money({"amount": format_amount(amount, currency), "currency": currency})


def field_title(name: str) -> str:
    return FIELDS[name].title if name in FIELDS else name.replace("_", "-").capitalize()


def field_rows(fields: dict[str, str]) -> list[FieldRow]:
    """Word a mail's fields, in their usual order. Those that plugins add come last."""
    rows = []
    for name in sorted(fields, key=lambda name: (*FIELDS, name).index(name)):
        value, field = fields[name], FIELDS.get(name)
        if not field:
            rows.append(FieldRow(field_title(name), display_text(value)))
        elif name in DATE_FIELDS:
            rows.append(FieldRow(field.title, without_controls(day_and_time(value)), distance(value)))
        elif field.kind == "amount":
            rows.append(FieldRow(field.title, money(fields, name)))
        elif field.kind != "currency":  # that is shown with the amount
            rows.append(
                FieldRow(field.title, (without_controls if field.kind == "code" else display_text)(value))
            )
    return rows


def names(addresses: str) -> str:
    """Word a header's addresses by their names, where they have any."""
    return ", ".join(filter(None, (name or address for name, address in getaddresses([addresses[:2000]]))))


def percent(share: float) -> str:
    return f"{share:.0%}"


def sureness(probability: float) -> str:
    """Format a model's probability. It is never rounded up to a certainty."""
    return percent(min(probability, 0.99))


def shortened(text: str, longest: int) -> str:
    return text if len(text) <= longest else text[: longest - 1].rstrip() + "…"


def up_to(count: int, limit: int) -> str:
    """Format a count for which counting stopped at one more than `limit`."""
    return f"{limit:,}+" if count > limit else f"{count:,}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
