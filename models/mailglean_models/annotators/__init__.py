"""RiSER's ten annotators. Each finds spans of one kind in a text, in time linear in its length."""

from collections.abc import Callable, Iterator

from mailglean_models.annotators.codes import code_spans, confirmation_spans, tracking_spans
from mailglean_models.annotators.dates import date_spans
from mailglean_models.annotators.phones import phone_spans
from mailglean_models.annotators.places import address_spans, establishment_spans, location_spans
from mailglean_models.annotators.prices import price_spans
from mailglean_models.annotators.times import time_spans

ANNOTATORS: dict[str, Callable[[str], Iterator[tuple[int, int]]]] = {
    "address": address_spans,
    "location": location_spans,
    "code": code_spans,
    "price": price_spans,
    "confirmation": confirmation_spans,
    "telephone": phone_spans,
    "date": date_spans,
    "time": time_spans,
    "establishment": establishment_spans,
    "tracking": tracking_spans,
}
# What identifies a person or a purchase. The classifier sees these spans' kinds, never their text.
PRIVATE = ("address", "code", "confirmation", "telephone", "tracking")
