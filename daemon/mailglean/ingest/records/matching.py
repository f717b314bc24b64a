"""Whether one group of mentions belongs with another: by a number, or else by merchant, amount and time.

Each rule asks whether `new` may join `old`. In doubt about a bill, the answer is no: a bill that is listed
twice is a nuisance, and one that is hidden behind another costs money.
"""

from decimal import Decimal

from mailglean.ingest.records.bills import bill_outcome, bill_state
from mailglean.ingest.records.groups import (
    Group,
    agree,
    days_apart,
    days_between,
    differ,
    has_other_number,
    is_of_one_series,
    is_other_amount,
    is_other_merchant,
    is_same_amount,
    is_same_merchant,
    is_same_party,
    is_same_sender,
)
from mailglean.ingest.records.mentions import DAY, PARCEL_ACTS
from mailglean.ingest.records.parties import PAYMENT_SERVICES, names_agree
from mailglean.ingest.records.states import end_of
from mailglean.store.records import BOOKINGS

_SLACK_DAYS = 2  # a receipt can overtake its invoice
_NEXT_PERIOD_DAYS = 25  # from here on, another due date may be next month's
_CHECKOUT_DAYS, _SAME_CHECKOUT_DAYS = 0.5, 3
_INVOICE_AFTER_ORDER_DAYS = 30
_PARCEL_DAYS = 30
_STATEMENT_DAYS = 35  # in which a card's statement is paid
_LARGEST_FEE = Decimal("0.25")  # of the amount; a small bill may grow by `_SMALL_FEE` as well
_SMALL_FEE = Decimal(15)
_UNIQUE_NUMBER = 6  # from this length, a shared number is no accident
_BILL_ACTS = ("paid", "reminded", "payment_failed", "will_be_debited")


def by_number(new: Group, old: Group) -> bool:
    """Whether a mail joins a group with which it shares a number."""
    mail = new.first
    if old.kind is None or not _may_add_to(new, old):
        return False
    if old.kind == "bill":
        return _is_same_bill(new, old)
    is_unique = max(map(len, new.numbers & old.numbers), default=0) >= _UNIQUE_NUMBER
    if not (is_unique or is_same_party(new, old)):
        return False
    if old.kind == "parcel":
        return not new.own_numbers("parcel").isdisjoint(old.own_numbers("parcel"))
    if has_other_number(new, old, old.kind) and (
        old.own_numbers(old.kind).isdisjoint(mail.numbers) or (mail.opens and is_same_sender(new, old))
    ):
        return False  # they share a customer's number, or a new booking names the one that it replaces
    if old.kind == "purchase":
        is_another = days_apart(new, old) > (_SLACK_DAYS if is_other_amount(new, old) else _NEXT_PERIOD_DAYS)
        return not (mail.opens and mail.amount and is_another and old.says("paid") and mail.says("paid"))
    if old.kind == "trip" and not mail.amount:
        return True  # the boarding pass for the way back
    ours, theirs = end_of(new), end_of(old)
    return not (mail.opens and ours and theirs and theirs < mail.day.isoformat() <= ours)


def _may_add_to(new: Group, old: Group) -> bool:
    """Whether the kinds and the direction of the two allow it."""
    names_it = not old.own_numbers(old.kind).isdisjoint(new.numbers)
    is_income = new.says("money_received") and is_same_amount(new, old)
    if new.first.is_own_invoice or old.head.is_own_invoice or is_income:
        # The service's other mails about the invoice may not say whose it is.
        is_its = names_it and old.kind == "bill" and not is_other_amount(new, old)
        if is_its and is_same_sender(new, old):
            return True
    if old.head.is_sent and old.kind == "bill":
        if names_it and (new.first.is_reply or is_same_amount(new, old)):
            return True
        return new.first.is_sent or (new.says("money_received", "paid") and not new.says("issued"))
    if (new.first.is_sent and old.kind == "bill") or new.says("money_received"):
        return False
    if new.kind == old.kind:
        return True
    if "parcel" in (new.kind, old.kind):
        return new.kind is None and new.says(*PARCEL_ACTS)
    if new.kind in BOOKINGS and old.kind in BOOKINGS:  # its category may be mistaken
        return bool(new.numbers & old.numbers) and (new.first.is_doubtful or not new.is_opened)
    if new.kind == "purchase" and old.kind == "bill" and new.numbers & old.numbers:
        return (names_it and not new.is_opened) or new.first.is_part or is_receipt_for(new, old)
    if new.kind in BOOKINGS or new.is_opened:
        return False
    if old.kind == "bill":
        return new.says(*_BILL_ACTS) or (new.kind is None and new.says("cancelled", "changed", "refunded"))
    if new.kind == "bill" and new.says("reminded", "payment_failed", "will_be_debited"):
        return False  # money is owed, which only a bill can show
    return new.first.is_credit or new.says("paid", "refunded", "cancelled", "changed")


def _is_same_bill(new: Group, old: Group) -> bool:
    mail = new.first
    if old.head.is_sent and mail.is_reply and not old.own_numbers("bill").isdisjoint(mail.numbers):
        return True  # the customer's answer
    is_own_invoice = mail.is_own_invoice or old.head.is_own_invoice
    if is_own_invoice and is_same_sender(new, old) and new.own_numbers("bill") & old.own_numbers("bill"):
        return not (mail.opens and is_other_amount(new, old))
    is_correction = mail.says("changed", "cancelled") or mail.is_credit
    if has_other_number(new, old, "bill"):
        names_it = not old.own_numbers("bill").isdisjoint(mail.numbers)
        is_receipt = mail.says("paid") and not mail.opens and is_same_amount(new, old)
        if not (
            (names_it and (is_correction or not mail.says("issued")))
            or (is_receipt and not _has_like_invoice_number(new, old))
        ):
            return False
    if not is_same_sender(new, old):
        is_forward = mail.is_forward or old.head.is_forward
        if old.head.is_sent:
            return True
        if is_forward or mail.domain in PAYMENT_SERVICES:
            if not (is_same_amount(new, old) or is_same_merchant(new, old)):
                return False
        elif mail.opens or not (is_same_merchant(new, old) or is_same_amount(new, old)):
            return False
        elif not mail.says("paid") and bill_state(old.before(mail.at)) != "open":
            return False  # a stranger's demand stands alone, where it gets a warning
    elif is_other_merchant(new, old) and is_other_amount(new, old) and mail.opens:
        return False  # an invoicing service writes for many
    if new.kind == "purchase":
        return True
    if mail.is_credit:
        return bill_state(old.before(mail.at)) in ("open", "autopay", "credit", "issued")
    if is_correction or mail.says("reminded", "payment_failed") or not (mail.opens or _is_notice(new)):
        return True
    # The same number on a second invoice may be a customer number, or that of an order paid in instalments.
    if not old.is_opened and not _is_notice(old):
        return days_apart(new, old) < _NEXT_PERIOD_DAYS
    is_numbered = bool(new.own_numbers("bill") & old.own_numbers("bill"))
    is_next_instalment = differ(new, old, "due") and (
        old.before(mail.at).says("paid") or (mail.opens and not is_numbered and not _is_notice(new))
    )
    if is_next_instalment or _is_next_period(new, old):
        return False
    if days_apart(new, old) < _NEXT_PERIOD_DAYS:
        return is_numbered or not is_other_amount(new, old)
    if agree(new, old, "due") or agree(new, old, "issued"):
        return True
    return not (mail.opens or is_other_amount(new, old) or old.says("paid"))


def _has_like_invoice_number(new: Group, old: Group) -> bool:
    return any(
        len(ours) == len(theirs) for ours in new.own_numbers("bill") for theirs in old.own_numbers("bill")
    )


def _is_notice(group: Group) -> bool:
    """Whether it begins with the notice of a direct debit, which many billers send in place of an invoice."""
    return group.first.says("will_be_debited")


def _is_next_period(new: Group, old: Group) -> bool:
    ours, theirs = new.values("due"), old.values("due")
    return bool(ours and theirs) and abs(days_between(ours[0], theirs[-1])) >= _NEXT_PERIOD_DAYS


def is_settled_at_checkout(bill: Group, bought: Group) -> bool:
    """Whether an invoice asks for nothing, since the order or booking that it is for was paid at once."""
    if bill.head.is_sent or bill.says("reminded", "payment_failed", "will_be_debited"):
        return False
    if bill.head.is_credit:
        return True
    if bill.head.says("paid"):
        return not bill.head.is_part
    is_due_later = any(due > bill.head.day.isoformat() for due in bill.values("due"))
    is_more = bool(bill.amounts and bought.amounts) and max(bill.amounts) > max(bought.amounts)
    is_paid = bought.head.says("paid") and not (bought.head.is_part or Decimal(bought.head.rest or 0))
    return is_paid and bought.head.domain == bill.head.domain and not (is_due_later or is_more)


def paid_together(payment: Group, bills: list[Group]) -> list[Group]:
    """Return the bill that one part of a payment for several is about, if their amounts add up to it."""
    total = sum(max(bill.amounts - payment.amounts, default=0) for bill in bills if bill.head.opens)
    ours = (bill for bill in bills if payment.own_numbers("bill") <= bill.own_numbers("bill"))
    return list(ours) if total in payment.amounts and len(bills) > 1 else []


def is_payment_for_booking(bought: Group, booking: Group) -> bool:
    """Whether what looks like a purchase is only the receipt for a stay, a trip or an event."""
    if booking.kind not in BOOKINGS:
        return False
    if shared := bought.numbers & booking.numbers:
        return max(map(len, shared)) >= _UNIQUE_NUMBER or is_same_party(bought, booking)
    is_near = abs(days_apart(bought, booking)) <= _SAME_CHECKOUT_DAYS
    return is_near and is_same_party(bought, booking) and is_same_amount(bought, booking)


def is_receipt_for(bought: Group, bill: Group) -> bool:
    """Whether what looks like a purchase is only the receipt for a bill that came before it."""
    # An invoice can come a moment before the confirmation of its order.
    is_its_order = not bought.own_numbers("purchase").isdisjoint(bill.numbers)
    return (
        bought.kind == "purchase"
        and bought.head.says("paid")
        and not bill.head.is_sent
        and days_apart(bought, bill) >= (_CHECKOUT_DAYS if is_its_order else 0)
        and not is_other_amount(bought, bill)
        and not has_other_number(bought, bill, "bill")
        and not bill.before(bought.first.at).is_paid
    )


def is_card_payment(new: Group, old: Group) -> bool:
    """Whether a mail confirms a payment towards a card's statement, which may be of any amount."""
    mail = new.first
    if not (old.is_card_account and old.is_opened and mail.is_received):
        return False
    is_to_other = bool(mail.named) and not names_agree(mail.named, old.head.merchant)  # a purchase's alert
    is_more = bool(new.amounts and old.amounts) and max(new.amounts) > max(old.amounts)
    return (
        mail.says("paid")
        and is_same_sender(new, old)
        and 0 <= days_apart(new, old) <= _STATEMENT_DAYS
        and (mail.is_card_account or not (is_more or is_to_other or new.own_numbers("bill")))
    )


def by_likeness(new: Group, old: Group) -> bool:
    """Whether a group joins another with which it shares no number that settles it."""
    if old.kind is None or days_apart(new, old) < -_SLACK_DAYS:
        return False
    if old.kind == "bill" and is_card_payment(new, old):
        return True
    if not _may_add_to(new, old):
        return False
    if old.kind == "parcel":
        return _is_like_parcel(new, old)
    if old.kind in BOOKINGS and _is_same_occasion(new, old):
        return True
    if not (is_same_party(new, old) or old.head.is_sent):
        return False
    if new.numbers and old.numbers:
        is_sure = new.is_opened or any(mention.is_numbered for mention in new.mentions)
        if is_of_one_series(new, old) or (is_sure and not is_same_amount(new, old)):
            return False
    if old.kind == "bill":
        return _is_like_bill(new, old)
    if new.kind == old.kind and new.is_opened:
        return old.kind == "purchase" and _is_same_checkout(new, old)
    if old.kind in BOOKINGS and (end := end_of(old)) and not new.says("refunded", "paid"):
        is_moved = new.says("changed") or not end_of(new)
        return is_moved and end >= new.first.day.isoformat() and not old.says("cancelled")
    if new.says("refunded") or new.first.is_credit:
        return not new.amounts or not old.amounts or min(new.amounts) <= max(old.amounts)
    if new.says("paid"):
        return is_same_amount(new, old) and days_apart(new, old) <= _SAME_CHECKOUT_DAYS
    return old.is_opened and not is_other_amount(new, old) and not old.says("cancelled")


def _is_like_bill(new: Group, old: Group) -> bool:
    mail = new.first
    if old.head.is_sent:
        return not new.is_opened and is_same_amount(new, old) and not old.says("money_received", "paid")
    if mail.is_credit or old.head.is_credit or (is_other_merchant(new, old) and not is_same_amount(new, old)):
        return False
    if mail.months and old.head.months and set(mail.months).isdisjoint(old.head.months):
        return False
    if new.is_opened and not new.head.says("paid"):
        if new.is_card_account and not new.amounts and days_apart(new, old) > _SLACK_DAYS:
            return is_same_sender(new, old) and agree(new, old, "due")  # it names only the minimum
        # Two bills of one amount stay two, unless something shows that this one is a copy.
        is_copy = mail.is_forward or not old.is_opened or bool(new.numbers) != bool(old.numbers)
        is_copy |= (
            _is_notice(new) and not has_other_number(new, old, "bill") and days_apart(new, old) > _SLACK_DAYS
        )
        is_trusted = mail.is_forward or is_same_sender(new, old)
        is_answer = mail.is_reply and not new.numbers and days_apart(new, old) < _NEXT_PERIOD_DAYS
        return is_trusted and is_same_amount(new, old) and (is_answer or (is_copy and agree(new, old, "due")))
    state = bill_state(old.before(mail.at))
    if mail.says("payment_failed"):
        is_recent = mail.at - old.before(mail.at).mentions[-1].at < _NEXT_PERIOD_DAYS * DAY
        return (state != "paid" or is_recent) and (not is_other_amount(new, old) or _is_with_fee(new, old))
    if state not in ("open", "autopay"):
        return state == "paid" and is_same_amount(new, old) and days_apart(new, old) < 1 and not new.is_opened
    if mail.is_part and not is_same_amount(new, old):
        return is_same_sender(new, old) and _is_part_of(new, old)
    if mail.says("paid"):
        is_last_period = new.is_opened and (old.is_opened or _is_next_period(new, old))
        is_late_debit = state == "autopay" and _days_since_due(new, old) > _NEXT_PERIOD_DAYS
        is_partial_match = not (new.amounts and old.amounts) and is_same_sender(new, old)
        return not (is_last_period or is_late_debit) and (is_same_amount(new, old) or is_partial_match)
    if mail.says("changed", "cancelled", "refunded"):
        return is_same_sender(new, old) and (agree(new, old, "due") or is_same_amount(new, old))
    if _is_next_period(new, old) and (not old.is_opened or state == "autopay" or not mail.says("reminded")):
        return False
    if mail.says("reminded"):
        return agree(new, old, "due") or not is_other_amount(new, old) or _is_with_fee(new, old)
    return not is_other_amount(new, old) and (
        agree(new, old, "due") or days_apart(new, old) < _NEXT_PERIOD_DAYS
    )


def _is_part_of(new: Group, old: Group) -> bool:
    """Whether a part payment, and the rest that it names, fit what was owed before it."""
    mail = new.first
    owed = Decimal(bill_outcome(old.before(mail.at)).values.get("amount", 0))
    known = [Decimal(amount) for amount in (mail.paid, mail.rest) if amount]
    return sum(known) == owed if len(known) == 2 else sum(known) < owed


def _days_since_due(new: Group, old: Group) -> int:
    return days_between(new.first.day.isoformat(), (old.values("due") or [old.first.day.isoformat()])[-1])


def _is_with_fee(new: Group, old: Group) -> bool:
    asked = max(old.amounts)
    return 0 < max(new.amounts) - asked <= max(asked * _LARGEST_FEE, _SMALL_FEE)


def _is_same_checkout(new: Group, old: Group) -> bool:
    """Whether two receipts are for one purchase, as the shop's and the payment service's are."""
    is_other_sort = (
        not is_same_sender(new, old)
        or bool(new.numbers) != bool(old.numbers)
        or new.says("paid") != old.says("paid")
    )
    return is_other_sort and is_same_amount(new, old) and abs(days_apart(new, old)) <= _SAME_CHECKOUT_DAYS


def is_invoice_for(bill: Group, bought: Group) -> bool:
    """Whether a bill is for a purchase or a booking."""
    if bill.head.is_sent or has_other_number(bill, bought, bought.kind):
        return False
    if shared := bill.numbers & bought.numbers:
        return max(map(len, shared)) >= _UNIQUE_NUMBER or is_same_party(bill, bought)
    days = _SAME_CHECKOUT_DAYS if bought.kind != "purchase" else _INVOICE_AFTER_ORDER_DAYS
    is_near = -_SLACK_DAYS <= days_apart(bill, bought) <= (days if bill.is_opened else _SAME_CHECKOUT_DAYS)
    is_renewal = days_apart(bill, bought) >= _NEXT_PERIOD_DAYS
    return is_near and not is_renewal and is_same_party(bill, bought) and is_same_amount(bill, bought)


def _is_like_parcel(new: Group, old: Group) -> bool:
    if has_other_number(new, old, "parcel") or has_other_number(new, old, "purchase"):
        return False
    is_same_order = not new.numbers.isdisjoint(old.numbers)
    if not (is_same_order or is_same_party(new, old)) or not 0 <= days_apart(new, old) <= _PARCEL_DAYS:
        return False
    if old.before(new.first.at).says("delivered") and not new.says("delivered", "delivery_problem"):
        return False
    if is_same_order:
        return True
    if old.before(new.first.at).says("delivered"):
        return False
    # A second dispatch from one sender is a second parcel, unless the first is not yet known by its number.
    is_handed_over = not is_same_sender(new, old) and not old.own_numbers("parcel")
    return not new.is_opened or is_handed_over or agree(new, old, "expected")


def _is_same_occasion(new: Group, old: Group) -> bool:
    """Whether two bookings are for the same nights, flight or evening."""
    if new.kind not in (old.kind, None) or days_apart(new, old) < 0:
        return False
    if is_same_sender(new, old) and is_of_one_series(new, old):
        return False  # a second room, or a new booking after a cancelled one
    if new.is_opened and old.before(new.first.at).says("cancelled"):
        return False
    if old.kind == "trip":
        return not _flights(new).isdisjoint(_flights(old))
    if old.kind == "stay":
        is_same_place = is_same_merchant(new, old) or (
            is_same_sender(new, old) and not is_other_merchant(new, old)
        )
        return is_same_place and agree(new, old, "check_in") and not differ(new, old, "check_out")
    days = [{starts[:10] for starts in group.values("starts")} for group in (new, old)]
    is_timed = all(any("T" in starts for starts in group.values("starts")) for group in (new, old))
    is_same_time = agree(new, old, "starts") or (
        not days[0].isdisjoint(days[1]) and (not is_timed or new.says("changed"))
    )
    return is_same_time and (is_same_party(new, old) or agree(new, old, "location"))


def _flights(group: Group) -> set[tuple[str, str]]:
    """Return each leg by its number and day, and by its minute of departure."""
    legs = [leg for mention in group.mentions for leg in mention.legs if "departs" in leg]
    numbered = {(leg["number"], leg["departs"][:10]) for leg in legs if "number" in leg}
    return numbered | {("", leg["departs"][:16]) for leg in legs if "T" in leg["departs"]}
