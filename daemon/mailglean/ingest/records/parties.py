"""Who a mail is from, and whether two names are one merchant's."""

import re
from functools import cache, lru_cache

from publicsuffixlist import PublicSuffixList

from mailglean.store.words import words


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# The first labels of domains where anyone can have an address, so that only the whole address says who wrote.
_MAIL_PROVIDERS = _words(
    "gmail googlemail outlook hotmail live msn yahoo ymail aol icloud me mac proton protonmail pm tuta"
    " tutanota fastmail zoho gmx web t-online freenet posteo mailbox mail email webmail orange wanadoo free"
    " laposte sfr libero virgilio alice tiscali ziggo kpnmail telenet wp onet o2 interia yandex ya rambler bk"
    " inbox list qq 163 126 sina foxmail naver docomo ezweb uol bol terra sapo comcast btinternet"
)
# Their receipts for a payment to someone else are believed. Whole domains, since anyone can buy a lookalike.
PAYMENT_SERVICES = _words(
    "paypal.com paypal.de paypal.fr paypal.es paypal.it paypal.nl paypal.pl paypal.co.uk paypal.com.br"
    " paypal.com.au stripe.com squareup.com klarna.com klarna.de mollie.com adyen.com gocardless.com"
    " paddle.com wise.com revolut.com sumup.com payu.pl przelewy24.pl mercadopago.com yoomoney.ru"
    " alipay.com"
)
# Legal forms, and words that a merchant adds to its name in one mail and leaves out in the next.
_FILLERS = _words(
    "the inc llc llp ltd limited plc co corp company gmbh mbh ag kg ug ohg eg sa sas sarl srl spa sl slu bv"
    " nv oy ab lda ltda sp zoo ооо ао пао ип and und et com billing accounts payments team support service"
    " customer kundenservice buchhaltung noreply"
)

_NAMED = re.compile(
    r"\b(?:to|from|at|an|bei|von|à|chez|de|a|en|para|da|di|aan|bij|van|do|dla|od|w|в|от) "
    r"([A-ZÀ-ÞА-Я][\w&'’.-]*(?: (?:& )?[A-ZÀ-ÞА-Я][\w&'’.-]*){0,3})"
)


def named_party(subject: str) -> str:
    """Return the name in a subject such as "Your parcel from Fernhill Outfitters has arrived", or ""."""
    return found[1] if (found := _NAMED.search(subject)) else ""


@cache
def _suffixes() -> PublicSuffixList:
    return PublicSuffixList()


def domain_of(address: str) -> str:
    """Return the registered domain of an address, or the whole address if it is at a mail provider."""
    host = address.rpartition("@")[2]
    domain: str = _suffixes().privatesuffix(host) or host
    return address if domain.partition(".")[0] in _MAIL_PROVIDERS else domain


@lru_cache(4096)
def name_words(name: str) -> tuple[str, ...]:
    """Return the words that identify a merchant."""
    found = words(name.replace("株式会社", " ").replace("有限公司", " "))
    kept = [word for word in found if word not in _FILLERS and not (len(word) == 1 and word.isascii())]
    return tuple(kept or found)


def merchant_key(name: str) -> str:
    return "".join(name_words(name))


@lru_cache(4096)
def names_agree(one: str, other: str) -> bool:
    """Whether two names are the same, or one is the start of the other, as "Aerolume" and "Aerolume Air"."""
    short, long = sorted((name_words(one), name_words(other)), key=len)
    return bool(short) and (long[: len(short)] == short or "".join(short) == "".join(long))
