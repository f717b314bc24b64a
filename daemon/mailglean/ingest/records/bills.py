"""The state and values of a bill, from its demands, payments and credits."""

from dataclasses import dataclass, field
from decimal import Decimal

from mailglean.ingest.records.groups import Group
from mailglean.ingest.records.mentions import DAY, Mention
from mailglean.ingest.records.outcome import PRICE, Outcome
from mailglean.ingest.records.parties import PAYMENT_SERVICES
from mailglean.store.records import OTHER_ACCOUNT
from mailglean.store.words import words

_STRANGER_PAID = "Another sender says that it is paid or cancelled. Only the biller is believed."
_STRANGER_ASKS = "Another sender asks for its payment too."
_CANCELLED = "The biller speaks of a cancellation. Dismiss the bill if it no longer stands."
_OTHER_CURRENCY = "There is a credit in another currency, which is not taken off."
_CROSSED = "A reminder came just after the payment was confirmed. The two have probably crossed."
_PARTLY_CROSSED = "The biller confirmed a payment just before this reminder. Less may be owed."
_CROSSING = 7 * DAY
_REST_UNKNOWN = "A part of it is paid, and no mail says plainly how much is left."
_UNNAMED_CREDIT = "The biller speaks of a refund or a credit, and names no sum to take off."
_MORE_OWED = "The biller confirms its payment, but also names a sum that is still to pay."
_SAME_PAYMENT = 5 * DAY  # within this time, two mails about one sum confirm the same payment
_DISCOUNTS = tuple(map(Decimal, ("0.01", "0.015", "0.02", "0.025", "0.03")))  # for paying early
_ROUNDING = Decimal("0.011")
_NOTHING = Decimal(0)


@dataclass
class _Bill(Outcome):
    """Until it is paid, its `amount` is what the part payments leave, or the most that they can leave."""

    asked: set[Decimal] = field(default_factory=set)  # each amount that it has had
    parts: list[tuple[Decimal, int]] = field(default_factory=list)  # the sum and time of each part payment
    is_demanded: bool = False
    is_rest_unknown: bool = False
    # Its amount and due date before a demand for less, which may have been for one instalment.
    before_lowering: dict[str, str] = field(default_factory=dict)
    paid_at: int = 0
    is_crossed: bool = False
    is_more_owed: bool = False

    @property
    def owed(self) -> Decimal:
        return Decimal(self.values.get("amount", 0))

    @property
    def paid(self) -> Decimal:
        return sum((part for part, _ in self.parts), _NOTHING)

    def leave(self, rest: Decimal, at: int) -> None:
        """Note that payments have left this much."""
        if rest < self.owed:
            self.parts.append((self.owed - rest, at))
        self.values["amount"] = str(rest)

    def close(self, at: int) -> None:
        if self.parts:
            self.values["amount"] = str(self.owed + self.paid)
        self.state, self.paid_at, self.parts = "paid", at, []
        self.is_crossed = self.is_rest_unknown = False


def bill_state(group: Group) -> str:
    return bill_outcome(group).state


def bill_outcome(group: Group) -> Outcome:
    head, bill = group.head, _Bill("open")
    # A forward's own sender is only the messenger.
    biller = next((one for one in (head, *group.mentions) if not one.is_forward), head).domain
    for mail in (head, *(one for one in group.mentions if one is not head)):
        is_biller = mail.domain in (biller, head.domain) or mail.is_from_owner
        if is_biller or (mail.domain in PAYMENT_SERVICES and mail.amount in bill.asked):
            _follow(bill, mail, is_head=mail is head)
        else:
            _warn_of_stranger(bill, mail)
    # Whoever sent the bill and then says that its money reached the owner is the owner's invoicing service.
    own = [
        one
        for one in group.mentions
        if one.domain == head.domain and (one.is_own_invoice or one.says("money_received"))
    ]
    if own and not head.is_from_owner:  # the sender is only the invoicing service
        bill.values.pop("merchant", None)
        for mail in filter(lambda one: one.is_own_invoice, own):
            bill.fill(mail, "merchant")
    if own or head.is_sent:
        bill.close(0)
        bill.state, bill.warnings = "issued", []
    elif bill.state == "open" and not bill.asked - {_NOTHING} and Decimal(bill.values.get("amount", 1)) == 0:
        bill.state = "paid"
    _finish(bill)
    if any(one.is_card_account and one.domain == head.domain for one in group.mentions):
        bill.values["repays"] = "card"
        if head.minimum and bill.paid >= Decimal(head.minimum) and not group.mentions[-1].says("reminded"):
            bill.values.pop("due", None)  # the rest may be carried over, so it is not overdue
    return bill


def _finish(bill: _Bill) -> None:
    if bill.state == "paid":
        bill.warnings = [_CROSSED] * bill.is_crossed + [_MORE_OWED] * bill.is_more_owed
    elif bill.is_rest_unknown:
        bill.values.pop("amount", None)
        bill.warn(_REST_UNKNOWN)
    if bill.parts:
        bill.values["paid"] = str(bill.paid)


def _warn_of_stranger(bill: _Bill, mail: Mention) -> None:
    if mail.says("paid", "cancelled", "will_be_debited") or mail.is_credit:
        bill.warn(_STRANGER_PAID)
    elif mail.says("reminded", "changed") and not mail.is_forward:
        bill.warn(_STRANGER_ASKS)
    if mail.values.get("iban", bill.values.get("iban")) != bill.values.get("iban"):
        bill.warn(OTHER_ACCOUNT)


def _follow(bill: _Bill, mail: Mention, is_head: bool) -> None:
    is_copy = not is_head and mail.opens and bill.state == "paid"
    bill.fill(mail, "merchant", "confirmation", "issued")
    iban = mail.values.get("iban") if mail.says("issued", "reminded", "changed", "payment_failed") else None
    if iban and bill.values.setdefault("iban", iban) != iban:
        bill.warn(OTHER_ACCOUNT)
    if mail.is_credit or mail.says("refunded") or _voids(bill, mail):
        _credit(bill, mail, is_alone=is_head)
    elif mail.says("paid") and not mail.says("payment_failed"):
        _pay(bill, mail)
        if is_head:
            bill.fill(mail, "due")
        # It thanks for one payment, and seems to ask for the next.
        if mail.opens and is_head and mail.values.get("due", "") > mail.day.isoformat():
            bill.state, bill.is_doubtful = "open", True
    elif _has_crossed(bill, mail) and mail.amount in (None, bill.owed):
        bill.is_crossed = True
    elif not is_copy:
        if _has_crossed(bill, mail):
            bill.warn(_PARTLY_CROSSED)
        if mail.says("cancelled"):
            bill.warn(_CANCELLED)
        _demand(bill, mail)
    if "amount" in bill.values and not (mail.says("paid") and not bill.parts):
        bill.asked.add(bill.owed)


def _pay(bill: _Bill, mail: Mention) -> None:
    """Follow a mail that confirms a payment. Only one that covers what is owed closes the bill."""
    payment, rest = Decimal(mail.paid or mail.amount or 0), Decimal(mail.rest or 0) if mail.is_part else None
    is_unpriced = not (bill.asked or rest)
    if is_unpriced and mail.is_part and bill.is_demanded and bill.state != "paid":
        bill.is_rest_unknown = True
    elif is_unpriced or bill.state == "paid":
        bill.fill(mail, *(PRICE if mail.amount else ()))
        bill.close(mail.at)
    elif not bill.asked:
        bill.fill(mail, "currency")
        bill.values["amount"] = str(rest)
        bill.parts += [(payment, mail.at)] if payment else []
    elif _is_repeated(bill, mail, payment):
        return
    elif _covers(bill, mail, payment):
        bill.fill(mail, *(PRICE if mail.amount else ()))
        bill.close(mail.at)
        bill.is_more_owed = bool(rest) and mail.kind == "bill"
    elif rest and (rest <= bill.owed or bill.before_lowering):
        if rest > bill.owed - payment:
            bill.values |= bill.before_lowering
        bill.leave(rest, mail.at)
        bill.is_rest_unknown, bill.before_lowering = False, {}
    elif mail.paid and payment < bill.owed and not bill.is_in_other_currency(mail):
        bill.leave(bill.owed - payment, mail.at)
    else:
        bill.is_rest_unknown = True


def _is_repeated(bill: _Bill, mail: Mention, payment: Decimal) -> bool:
    """Whether a part payment is counted already. Twice a half would otherwise close the bill."""
    if mail.rest:
        return bool(bill.parts) and Decimal(mail.rest) == bill.owed and not bill.is_rest_unknown
    return any(part == payment and mail.at - at < _SAME_PAYMENT for part, at in bill.parts)


def _covers(bill: _Bill, mail: Mention, payment: Decimal) -> bool:
    if mail.is_part:
        return payment >= bill.owed and not bill.before_lowering
    is_settled = bool(mail.rest) and not Decimal(mail.rest)
    is_discounted = any(abs(bill.owed * (1 - rate) - payment) < _ROUNDING for rate in _DISCOUNTS)
    return is_settled or not payment or payment >= bill.owed or payment in bill.asked or is_discounted


def _voids(bill: _Bill, mail: Mention) -> bool:
    """Whether a mail cancels the bill itself. More often it is a contract that ends, and the bill stands."""
    number = words(bill.values.get("confirmation", ""))
    is_in_subject = bool(number) and set(number) <= set(mail.words)
    return mail.says("cancelled") and is_in_subject and not mail.says("issued", "reminded")


def _has_crossed(bill: _Bill, mail: Mention) -> bool:
    """Whether a reminder was sent before the payment that the biller confirmed had reached their books."""
    is_just_paid = bill.state == "paid" and mail.at - bill.paid_at <= _CROSSING
    return is_just_paid and mail.says("reminded") and not mail.says("payment_failed")


def _demand(bill: _Bill, mail: Mention) -> None:
    """Follow a mail that asks for the money, or says that it will be taken."""
    is_demand = mail.says("issued", "reminded", "changed", "payment_failed", "will_be_debited")
    if is_demand and mail.amount and not (_is_not_its_balance(bill, mail) or bill.is_in_other_currency(mail)):
        _ask(bill, mail, mail.amount)
    bill.is_demanded = True
    bill.fill(mail, *PRICE, "due")
    if mail.says("issued", "changed"):
        bill.take(mail, "tax")
    if mail.says("changed"):
        bill.take(mail, "confirmation", "issued")
    if is_demand:
        bill.take(mail, "due")
    if mail.says("payment_failed"):
        bill.state = "open"
    elif mail.says("will_be_debited"):
        bill.state = "autopay"
    elif mail.says("reminded") or (mail.says("changed", "issued") and bill.state == "credit"):
        bill.state = "open"


def _ask(bill: _Bill, mail: Mention, amount: Decimal) -> None:
    """Set what is owed after a mail that asks for this amount."""
    bounced = [part for part in bill.parts if part[0] == amount and mail.says("payment_failed")]
    if bounced:
        bill.parts.remove(bounced[-1])
        bill.values["amount"] = str(bill.owed + amount)
    elif mail.says("payment_failed") and amount < bill.owed:
        return  # only an instalment has failed
    elif bill.state == "paid" and mail.says("changed"):
        # A correction may ask for more than was paid.
        if rest := Decimal(mail.rest) if mail.rest else max(amount - bill.owed, _NOTHING):
            bill.state, bill.parts, amount = "open", [(bill.owed, bill.paid_at)], rest
        bill.values["amount"] = str(amount)
    elif bill.is_rest_unknown and amount < bill.owed:
        bill.leave(amount, mail.at)
        bill.is_rest_unknown = False
    elif amount != bill.owed + bill.paid:  # a reminder may repeat the whole of an invoice that is partly paid
        if amount > bill.owed + bill.paid:
            bill.parts = []  # it is the whole again, with a fee
        if amount > bill.owed or mail.says("changed"):
            bill.before_lowering = {}
        elif amount < bill.owed and not bill.before_lowering:
            bill.before_lowering = {
                name: bill.values[name] for name in bill.values.keys() & {"amount", "due"}
            }
        bill.values["amount"], bill.is_rest_unknown = str(amount), False


def _is_not_its_balance(bill: _Bill, mail: Mention) -> bool:
    """Whether the amount read from a reminder is only the fee, or the total of several invoices."""
    amount, owed = mail.amount or 0, bill.owed
    is_total = len(mail.references.get("invoice", ())) > 1 and 0 < owed * 3 < amount * 2
    return (
        (is_total or amount * 10 < owed)
        and mail.says("reminded", "payment_failed")
        and not mail.says("changed")
    )


def _credit(bill: _Bill, mail: Mention, is_alone: bool) -> None:
    credit = mail.refund
    owed = bill.owed
    if is_alone:
        bill.fill(mail, *PRICE)
        bill.values |= {"amount": str(credit)} if credit else {}
        bill.state = "credit"
    elif bill.is_in_other_currency(mail):
        bill.warn(_OTHER_CURRENCY)
    elif bill.state == "paid":
        refunded = owed if credit is None else credit
        bill.values |= {"refunded": str(refunded)} if refunded else {}
    elif not (credit or mail.says("cancelled")) and (credit is not None or not mail.is_credit):
        bill.warn(_UNNAMED_CREDIT)
    elif credit and credit < owed and not mail.says("cancelled"):
        bill.values["amount"] = str(owed - credit)
        tax, credited = bill.values.pop("tax", None), mail.values.get("tax")
        if tax and credited and Decimal(credited) <= Decimal(tax):
            bill.values["tax"] = str(Decimal(tax) - Decimal(credited))
    else:
        bill.state = "credit"
