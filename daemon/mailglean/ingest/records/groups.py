"""A group: mentions that are taken to be about one thing, and the ways in which two groups can agree."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from functools import cached_property
from itertools import product, starmap

from mailglean.ingest.records.mentions import DAY, Mention
from mailglean.ingest.records.parties import PAYMENT_SERVICES, names_agree

_SHORT_NUMBER = 4  # a series soon grows to this many digits
_OWN_NUMBER = {"bill": "invoice", "purchase": "order", "parcel": "tracking"}


@dataclass(eq=False)
class Group:
    kind: str | None
    mentions: list[Mention]  # oldest first
    sides: set[tuple[int, bool]] = field(default_factory=set)  # of the owner's splits: the edit, and the side

    def change(self, kind: str | None, mentions: list[Mention]) -> None:
        """The only way to change either, since it also drops the cached properties."""
        self.__dict__ = {"kind": kind, "mentions": mentions, "sides": self.sides}

    @cached_property
    def first(self) -> Mention:
        return self.mentions[0]

    @cached_property
    def head(self) -> Mention:
        """The mail that began it, or else its first."""
        return next((one for one in self.mentions if one.opens and one.kind == self.kind), self.first)

    @cached_property
    def is_opened(self) -> bool:
        return self.head.opens

    @property
    def is_paid(self) -> bool:
        """Whether a mail says that it is paid, and not just in part."""
        return any(one.says("paid") and not one.is_part for one in self.mentions)

    @cached_property
    def is_card_account(self) -> bool:
        return any(one.is_card_account for one in self.mentions)

    @cached_property
    def numbers(self) -> set[str]:
        return {number for mention in self.mentions for number in mention.numbers}

    @cached_property
    def amounts(self) -> set[Decimal]:
        return {amount for mention in self.mentions if (amount := mention.amount)}

    @cached_property
    def named(self) -> set[str]:
        return {mention.named for mention in self.mentions if mention.named}

    @cached_property
    def merchants(self) -> set[str]:
        return set(self.values("merchant"))

    @cached_property
    def domains(self) -> set[str]:
        return {mention.domain for mention in self.mentions}

    @cached_property
    def _acts(self) -> set[str]:
        return {act for mention in self.mentions for act in mention.acts}

    def says(self, *acts: str) -> bool:
        return not self._acts.isdisjoint(acts)

    def values(self, name: str) -> list[str]:
        return [mention.values[name] for mention in self.mentions if name in mention.values]

    def own_numbers(self, kind: str | None) -> set[str]:
        """Return the numbers that identify a thing of this kind, as an invoice number does a bill."""
        if not self.numbers:
            return set()
        names = [_OWN_NUMBER[kind]] if kind in _OWN_NUMBER else ["booking", "uid"]
        listed = (mention.references.get(name) for mention in self.mentions for name in names)
        return {numbers[0] for numbers in listed if numbers}

    def before(self, moment: int) -> "Group":
        """Return the group as it stood at a time. It keeps at least its first mail."""
        if self.mentions[-1].at <= moment:
            return self
        return Group(self.kind, [one for one in self.mentions if one.at <= moment] or [self.first])


def is_same_sender(one: Group, other: Group) -> bool:
    return not one.domains.isdisjoint(other.domains)


def is_same_merchant(one: Group, other: Group) -> bool:
    """Whether they have one merchant, or one's subject names the other's, as a carrier's names the shop."""
    pairs = (*product(one.merchants, other.merchants | other.named), *product(one.named, other.merchants))
    return any(starmap(names_agree, pairs))


def is_other_merchant(one: Group, other: Group) -> bool:
    return bool(one.merchants and other.merchants) and not is_same_merchant(one, other)


def is_same_party(one: Group, other: Group) -> bool:
    """Whether both are from one merchant. A payment service writes for many."""
    is_shared = one.first.domain in PAYMENT_SERVICES or one.first.is_forward
    is_from_it = is_same_sender(one, other) and not (is_shared and is_other_merchant(one, other))
    return is_from_it or is_same_merchant(one, other)


def is_same_amount(one: Group, other: Group) -> bool:
    # Which dollar or crown is meant is a guess, and can differ between one merchant's mails.
    return not one.amounts.isdisjoint(other.amounts) and (
        not differ(one, other, "currency") or is_same_party(one, other)
    )


def is_other_amount(one: Group, other: Group) -> bool:
    return bool(one.amounts and other.amounts) and not is_same_amount(one, other)


def agree(one: Group, other: Group, name: str) -> bool:
    return not set(one.values(name)).isdisjoint(other.values(name))


def differ(one: Group, other: Group, name: str) -> bool:
    return bool(one.values(name) and other.values(name)) and not agree(one, other, name)


def has_other_number(one: Group, other: Group, kind: str | None) -> bool:
    """Whether each has a number of its own for a thing of this kind, and they are not the same."""
    ours, theirs = one.own_numbers(kind), other.own_numbers(kind)
    return bool(ours and theirs) and ours.isdisjoint(theirs)


def is_of_one_series(one: Group, other: Group) -> bool:
    """Whether their numbers look alike, as those of two invoices do and those of a receipt do not."""
    return not _shapes(one.numbers).isdisjoint(_shapes(other.numbers))


def _shapes(numbers: Iterable[str]) -> set[str]:
    found = set()
    for number in numbers:
        is_random = len(re.findall(r"\d+", number)) > 1 or number.isalpha()
        if number.isdigit():
            found.add(f"{max(len(number), _SHORT_NUMBER)} digits")
        else:
            found.add(str(len(number)) if is_random else re.sub(r"\d+", "0", number))
    return found


def days_apart(one: Group, other: Group) -> float:
    """Return the days from the first mail of `other` to that of `one`. Negative if `one` began earlier."""
    return (one.first.at - other.first.at) / DAY


def days_between(later: str, earlier: str) -> int:
    return (date.fromisoformat(later[:10]) - date.fromisoformat(earlier[:10])).days
