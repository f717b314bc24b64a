"""Which mentions can be about the same thing. Only these neighbours are ever compared.

Two mentions are neighbours if they share a key, are near enough in time, and at least one of them seeks by
that key. A numbered invoice does not seek by its merchant, so other such invoices are not its neighbours.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b
from typing import NamedTuple

from mailglean.ingest.records.mentions import DAY, PARCEL_ACTS, Mention
from mailglean.ingest.records.parties import PAYMENT_SERVICES, domain_of, name_words

_NUMBER_SPAN, _MERCHANT_SPAN = 550 * DAY, 100 * DAY
_BOOKING_SPAN, _PARCEL_SPAN = 370 * DAY, 30 * DAY
_DISTINCT_NUMBER = 5  # a shorter reference is too common to link different senders
_NEAREST = 40  # compared on each side in time, so that a flood of like mails costs no more for each


class Key(NamedTuple):
    name: str
    span: int  # in seconds


def keys_of(mention: Mention) -> dict[Key, bool]:
    """Return a mention's keys, each with whether the mention seeks by it."""
    keys: dict[Key, bool] = {}

    def add(name: str, span: int, seeks: bool) -> None:
        keys[Key(name, span)] = seeks or keys.get(Key(name, span), False)

    customer = [f"@{domain_of(mention.recipient)}"] if mention.is_sent and mention.recipient else []
    parties = (f"@{mention.domain}", *customer, *_name_keys(mention.merchant), *_name_keys(mention.named))
    is_relayed = mention.is_forward or mention.domain in PAYMENT_SERVICES
    for kind, numbers in mention.references.items():
        for number in numbers:
            for party in parties:
                add(f"number {number} {party}", _NUMBER_SPAN, True)
            if len(number) >= _DISTINCT_NUMBER:
                # Many billers count their invoices in the same way.
                is_passed_on = is_relayed or mention.is_sent or mention.says("reminded", "money_received")
                seeks = kind != "invoice" or is_passed_on
                add(f"number {number}", _NUMBER_SPAN, seeks)
    is_loose, amount = not mention.numbers, mention.amount
    if mention.kind == "parcel" or (mention.kind is None and mention.says(*PARCEL_ACTS)):
        # A shop may give only the order number, and its carrier only the tracking number and the shop's name.
        sought = () if "order" in mention.references else _name_keys(mention.named or mention.merchant)
        for party in parties:
            add(f"parcel {party}", _PARCEL_SPAN, is_loose or party in sought)
        return keys
    is_loose |= not (mention.is_numbered or mention.opens)
    seeks_party = mention.is_card_account or (is_loose and (mention.kind == "bill" or not mention.opens))
    for party in parties:
        add(f"party {party}", _MERCHANT_SPAN, seeks_party)
        if mention.kind in ("stay", "trip", "event", None):
            add(f"booking {party}", _BOOKING_SPAN, is_loose and mention.says("cancelled", "changed"))
        if amount:
            seeks = is_loose or is_relayed or mention.says("paid") or not mention.opens
            add(f"amount {amount.normalize()} {party}", _MERCHANT_SPAN, seeks)
    departs = (leg["departs"] for leg in mention.legs if "departs" in leg)
    for start in filter(None, (mention.values.get("check_in"), mention.values.get("starts"), *departs)):
        add(f"starts {start[:10]}", _BOOKING_SPAN, True)
    return keys


def _name_keys(merchant: str) -> set[str]:
    found = name_words(merchant)
    return {f"name {name}" for name in ("".join(found), "".join(found[:2])) if name}


def hashed(owner: str, text: str) -> int:
    digest = blake2b(f"{owner}\0{text}".encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


def tokens_of(mentions: Iterable[Mention]) -> tuple[set[str], set[str]]:
    """Return what a mail is indexed under, and what it looks up. Each neighbour is found from either side."""
    offered: set[str] = set()
    sought: set[str] = set()
    for mention in mentions:
        for key, seeks in keys_of(mention).items():
            period = mention.at // key.span
            offered.add(f"{key.name} {period}")
            if seeks:
                offered.add(f"{key.name} {period} seeks")
            sought.update(f"{key.name} {period + step}{'' if seeks else ' seeks'}" for step in (-1, 0, 1))
    return offered, sought


class Neighbours:
    """Finds the neighbours of a mention among the given ones."""

    def __init__(self, mentions: Sequence[Mention]) -> None:
        self._keys = {mention: keys_of(mention) for mention in mentions}
        self._all: dict[Key, list[Mention]] = defaultdict(list)
        self._seekers: dict[Key, list[Mention]] = defaultdict(list)
        for mention in sorted(mentions, key=_order):
            for key, seeks in self._keys[mention].items():
                self._all[key].append(mention)
                if seeks:
                    self._seekers[key].append(mention)

    def of(self, mention: Mention, by_number: bool = False) -> Iterator[Mention]:
        for key, seeks in self._keys[mention].items():
            listed = (self._all if seeks else self._seekers)[key]
            if listed and (key.name.startswith("number") or not by_number):
                at = bisect_left(listed, mention.order, key=_order)
                for other in listed[max(0, at - _NEAREST) : at + _NEAREST]:
                    if other is not mention and abs(other.at - mention.at) <= key.span:
                        yield other

    def crowds(self) -> Iterator[list[Mention]]:
        """Yield each mention that has too many neighbours on one side, with those that hide the others."""
        for mention, keys in self._keys.items():
            for key, seeks in keys.items():
                if len(listed := (self._all if seeks else self._seekers)[key]) > _NEAREST:
                    at = bisect_left(listed, mention.order, key=_order)
                    for hidden in (at - _NEAREST - 1, at + _NEAREST):
                        if 0 <= hidden < len(listed) and abs(listed[hidden].at - mention.at) <= key.span:
                            yield [mention, *listed[min(at, hidden) : max(at, hidden + 1)]]


def _order(mention: Mention) -> tuple[int, str, str]:
    return mention.order
