"""Checking the values that an owner types for a record or a mail, and giving them their stored form."""

import re

from babel.numbers import get_currency_precision

from mailglean.ingest.records.values import AMOUNTS, example_of, is_valid
from mailglean.store.record_edits import Changes
from mailglean_models.errors import UserError

_DECIMAL_COMMA = re.compile(r"[0-9]+,[0-9]{1,2}")  # all that some phones' number pads can type
# With its cents, an amount shows which of its marks groups the thousands, as in 1,234.50 and 1.234,50.
_GROUPED = re.compile(r"[1-9][0-9]{0,2}([.,'’\s])[0-9]{3}(?:\1[0-9]{3})*(?!\1)[.,][0-9]{1,2}")
_LIKE_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}\.[0-9]{3}")


def stored_form(name: str, typed: str | None) -> str | None:
    """Return None for an empty value. A leg's value is named as in `leg1.departs`."""
    if not (value := (typed or "").strip()):
        return None
    value, kind = value.upper() if name == "currency" else value, name.rpartition(".")[2]
    if name in AMOUNTS and (grouped := _GROUPED.fullmatch(value)):
        value = value.replace(grouped[1], "")
    if name in AMOUNTS and _DECIMAL_COMMA.fullmatch(value):
        value = value.replace(",", ".")
    if not is_valid(kind, value):
        raise UserError(f"That is no value for {name}. Write it like this: {example_of(kind)}")
    return value


def refuse_ambiguous_amounts(changes: Changes, currency_before: str | None) -> None:
    """In much of the world 1.234 is over a thousand. It is plain only in a currency that has thousandths."""
    currency = changes.get("currency", currency_before) or ""
    for amount in (changes.get(name) or "" for name in AMOUNTS):
        if _LIKE_THOUSANDS.fullmatch(amount) and get_currency_precision(currency) < 3:
            raise UserError(
                f"{amount} can be read in two ways. For thousands write {amount.replace('.', '')},"
                f" and for cents give two decimals, as in {amount[:-1]}."
            )
