"""Street addresses, named places, and establishments."""

import re
from collections.abc import Iterator
from functools import lru_cache

from mailglean_models.annotators.locales import place_names

_CAPITAL = "A-ZÀ-ÞĄ-ŻА-Я"
_NAME = re.compile(rf"[{_CAPITAL}](?<!\w.)[^\W\d_]{{1,30}}")
_STREET_FIRST = frozenset(
    "Rue Avenue Boulevard Calle Avenida Av Plaza Paseo Rua Via Viale Piazza Corso Ul Aleja".split()  # noqa: SIM905
)
_STREET_END = (
    "straße",
    "strasse",
    "str",
    "weg",
    "platz",
    "allee",
    "gasse",
    "straat",
    "laan",
    "plein",
    "gracht",
)
_HOUSE_NUMBER = re.compile(r"\.?(?: [^\W\d_]{1,20}){0,4},? \d{1,4}[a-z]?\b")
_NUMBER_FIRST = re.compile(
    rf"[0-9](?<![\w.,:].)\d{{0,4}},? (?:(?:[{_CAPITAL}0-9][\w.]{{0,20}} ){{1,3}}"
    r"(?:St|Street|Ave|Avenue|Rd|Road|Blvd|Boulevard|Dr|Drive|Lane|Ln|Way|Place|Square|Pkwy|Parkway)\b"
    r"|(?:rue|avenue|boulevard|place|quai|allée|chemin)(?: [^\W\d_]{1,20}){1,3})"
)
_OTHER_ADDRESS = re.compile(
    r"〒 ?\d{3}-\d{4}\S{0,30}|ul\. \w{2,20} \d{1,4}|ул\. \w{2,20},? (?:д\. ?)?\d{1,4}|[路街道]\d{1,5}[号號]"
)
_ESTABLISHMENTS = frozenset(
    (  # noqa: SIM905
        "Hotel Hôtel Hostel Hostal Inn Resort Suites Motel Lodge Guesthouse Pension Pousada Albergo Camping "
        "Restaurant Restaurante Ristorante Café Cafe Bistro Theatre Theater Teatro Museum Arena Hall Clinic "
        "Airlines Airways Airport Station Bank Banco Banque University Отель Гостиница Ресторан Банк"
    ).split()
)
_CJK_ESTABLISHMENT = re.compile("ホテル|旅館|酒店|飯店|民宿|航空|銀行|银行|餐厅|空港|机场")
_CJK_LOCATION = re.compile("東京|大阪|京都|北京|上海|广州|深圳|台北|香港|日本|中国")


@lru_cache(maxsize=1)  # three annotators ask in turn
def _names(text: str) -> list[re.Match[str]]:
    return list(_NAME.finditer(text))


def address_spans(text: str) -> Iterator[tuple[int, int]]:
    for name in _names(text):
        is_street = name[0] in _STREET_FIRST or name[0].endswith(_STREET_END)
        if is_street and (number := _HOUSE_NUMBER.match(text, name.end())):
            yield name.start(), number.end()
    for pattern in (_NUMBER_FIRST, _OTHER_ADDRESS):
        yield from (match.span() for match in pattern.finditer(text))


def location_spans(text: str) -> Iterator[tuple[int, int]]:
    return _listed(text, place_names(), _CJK_LOCATION)


def establishment_spans(text: str) -> Iterator[tuple[int, int]]:
    return _listed(text, _ESTABLISHMENTS, _CJK_ESTABLISHMENT)


def _listed(text: str, names: frozenset[str], cjk: re.Pattern[str]) -> Iterator[tuple[int, int]]:
    yield from (name.span() for name in _names(text) if name[0] in names)
    if not text.isascii():
        yield from (match.span() for match in cjk.finditer(text))
