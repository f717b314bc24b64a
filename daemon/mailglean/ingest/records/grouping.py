"""Grouping an owner's mentions into the things that they are about.

The surest evidence comes first: shared numbers, then an invoice and its order, then likeness. The owner's
merges and splits come last. Every choice looks only at neighbours, and ties go by date and fingerprint.

Mails that any rule matches, chosen or not, are in one cluster. A cluster is grouped in the same way with or
without the other clusters, so linking can leave those alone.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal

from mailglean.ingest.records import matching
from mailglean.ingest.records.bills import bill_outcome
from mailglean.ingest.records.clusters import Clusters
from mailglean.ingest.records.groups import (
    Group,
    agree,
    days_between,
    is_same_amount,
    is_same_party,
    is_same_sender,
)
from mailglean.ingest.records.mentions import Mention
from mailglean.ingest.records.neighbours import Neighbours
from mailglean.store.record_edits import Anchor, Edit
from mailglean.store.records import BOOKINGS

_BOUGHT = ("purchase", *BOOKINGS)

_Rule = Callable[[Group, Group], bool]


class Grouping:
    def __init__(self, mentions: Sequence[Mention], edits: Sequence[Edit]) -> None:
        self._mentions = sorted(mentions, key=lambda mention: mention.order)
        self._neighbours = Neighbours(mentions)
        self.clusters = Clusters()
        for crowd in self._neighbours.crowds():
            self.clusters.join(mention.message for mention in crowd)
        self._group = {mention: Group(mention.kind, [mention]) for mention in self._mentions}
        self._of_mail: dict[int, list[Mention]] = defaultdict(list)
        for mention in self._mentions:
            self._of_mail[mention.message].append(mention)
        for edit in (edit for edit in edits if edit.action == "split"):
            for is_other, anchors in ((False, edit.mails), (True, edit.other_mails)):
                for mention in self._find(anchors):
                    self._group[mention].sides.add((edit.id, is_other))
        self._join_by_number()
        self._join_invoices()
        self._join_by_likeness()
        for group in self._groups():
            if group.kind == "purchase" and not group.is_opened and group.mentions[-1].says("payment_failed"):
                group.change("bill", group.mentions)  # there is no order that it could be about
        for edit in edits:
            self.clusters.join(id_ for id_, _ in (*edit.mails, *edit.other_mails) if id_ in self._of_mail)
            self._apply(edit)
        # The groups that make a record, oldest first, each with the group that it is part of.
        self.wholes = {group: self._whole_of(group) for group in self._groups() if group.kind}

    def group_of(self, anchors: Iterable[Anchor]) -> Group | None:
        """Return the group that has the first of these mails that is still in any."""
        return next((group for one in self._find(anchors) if (group := self._group[one]).kind), None)

    def _whole_of(self, part: Group) -> Group | None:
        """Return the purchase or booking that a bill or a parcel belongs to."""
        if part.kind == "bill":
            return self._best(
                part, lambda new, old: old.kind in _BOUGHT and matching.is_invoice_for(new, old)
            )
        if part.kind != "parcel":
            return None
        return self._best(part, lambda new, old: old.kind == "purchase" and bool(new.numbers & old.numbers))

    def _groups(self) -> list[Group]:
        return [group for mention in self._mentions if (group := self._group[mention]).first is mention]

    def _find(self, anchors: Iterable[Anchor]) -> list[Mention]:
        found = []
        for message, part in anchors:
            mentions = self._of_mail.get(message, [])
            # A new analysis may read another tracking number.
            found += [one for one in mentions if one.part == part] or mentions[: len(mentions) == 1]
        return found

    def _join_by_number(self) -> None:
        placed: set[Mention] = set()
        # First mails go first, so that a later one finds its thing even if its date is a little earlier.
        for mention in sorted(self._mentions, key=lambda one: (one.kind is None, not one.opens)):
            new = self._group[mention]
            near = {self._group[one] for one in self._neighbours.of(mention, by_number=True) if one in placed}
            fitting = self._fitting(new, near, matching.by_number)
            if "with" in mention.references:
                fitting = matching.paid_together(new, fitting)
            if old := self._choose(new, fitting):
                self._merge(old, new)
            placed.add(mention)

    def _join_invoices(self) -> None:
        for group in self._groups():
            if group.kind == "purchase" and (bill := self._best(group, _is_receipt)):
                self._merge(bill, group)
        for group in self._groups():
            if group.kind == "purchase" and (booking := self._best(group, matching.is_payment_for_booking)):
                self._merge(booking, group)
        for group in self._groups():
            if group.kind == "bill" and (bought := self._best(group, _is_paid_invoice)):
                self._merge(bought, group)

    def _join_by_likeness(self) -> None:
        for group in self._groups():
            if "with" not in group.first.references and (old := self._best(group, matching.by_likeness)):
                self._merge(old, group)

    def _best(self, new: Group, rule: _Rule) -> Group | None:
        near = {self._group[other] for mention in new.mentions for other in self._neighbours.of(mention)}
        return self._choose(new, self._fitting(new, near, rule))

    def _fitting(self, new: Group, near: Iterable[Group], rule: _Rule) -> list[Group]:
        if fitting := [old for old in near if old is not new and rule(new, old)]:
            self.clusters.join(group.first.message for group in (new, *fitting))
        return fitting

    def _choose(self, new: Group, candidates: list[Group]) -> Group | None:
        opposed = {(edit, not side) for edit, side in new.sides}
        allowed = [old for old in candidates if opposed.isdisjoint(old.sides)]
        if len(allowed) < 2:
            return allowed[0] if allowed else None
        is_any_part = new.first.is_part and not any(is_same_amount(new, old) for old in allowed)
        has_sum = bool(new.first.rest or (new.amounts and not is_any_part))
        says_nothing = not (has_sum or new.numbers or new.values("due"))
        if says_nothing and new.says("paid") and len({frozenset(old.amounts) for old in allowed}) > 1:
            return None  # it could close the wrong bill
        return max(allowed, key=lambda old: _rank(new, old))

    def _merge(self, kept: Group, other: Group) -> None:
        kept.change(
            kept.kind or other.kind, sorted(kept.mentions + other.mentions, key=lambda one: one.order)
        )
        kept.sides |= other.sides
        self._group.update(dict.fromkeys(other.mentions, kept))

    def _apply(self, edit: Edit) -> None:
        if edit.action == "merge":
            kept, other = self.group_of(edit.mails), self.group_of(edit.other_mails)
            if kept and other and kept is not other:
                self._merge(kept, other)
        elif edit.action == "split" and (leaving := self._find(edit.other_mails)):
            staying = {self._group[mention] for mention in self._find(edit.mails)}
            for mention in leaving:
                if (group := self._group[mention]) in staying and group.mentions[1:]:  # by an earlier merge
                    group.change(group.kind, [one for one in group.mentions if one is not mention])
                    self._group[mention] = Group(mention.kind, [mention])
                if self._group[mention] is not self._group[leaving[0]]:
                    self._merge(self._group[leaving[0]], self._group[mention])


def _is_receipt(bought: Group, bill: Group) -> bool:
    if bill.kind != "bill" or not matching.is_receipt_for(bought, bill):
        return False
    if bought.numbers & bill.numbers:
        return matching.is_invoice_for(bill, bought)
    is_an_order = bool(bought.own_numbers("purchase") and bill.own_numbers("purchase"))
    return not is_an_order and is_same_amount(bought, bill) and is_same_party(bought, bill)


def _is_paid_invoice(bill: Group, bought: Group) -> bool:
    return (
        bought.kind in _BOUGHT
        and matching.is_invoice_for(bill, bought)
        and matching.is_settled_at_checkout(bill, bought)
    )


def _rank(new: Group, old: Group) -> tuple[object, ...]:
    """Return how well `old` fits. The highest is chosen."""
    today = new.first.day.isoformat()
    awaited = (old.values("due") or old.values("expected") or [old.first.day.isoformat()])[-1]
    return (
        old.kind == "bill" and new.says("paid"),
        not old.own_numbers(old.kind).isdisjoint(new.own_numbers(old.kind)),
        old.kind == new.kind,
        is_same_sender(new, old),
        is_same_amount(new, old),
        agree(new, old, "due"),
        old.first.at <= new.first.at,
        not (new.says("paid") and old.says("paid")),
        not set(new.first.months).isdisjoint(old.head.months[:1]),
        old.kind == "bill" and new.says("paid") and _owed(old.before(new.first.at)) in new.amounts,
        len(set(new.first.words) & set(old.head.words)),
        -abs(days_between(today, awaited)),
        old.first.order,
    )


def _owed(bill: Group) -> Decimal:
    return Decimal(bill_outcome(bill).values.get("amount", 0))
