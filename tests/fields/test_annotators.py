import pytest
from hypothesis import given
from hypothesis import strategies as st

from mailglean_models.annotators import ANNOTATORS
from mailglean_models.annotators.cldr import gather_names
from mailglean_models.annotators.locales import months, place_names, weekdays
from mailglean_models.annotators.prices import find_prices
from mailglean_models.annotators.times import find_times


@pytest.mark.parametrize(
    ("name", "text", "span"),
    [
        ("address", "Ship to 221 Baker Street, please", "221 Baker Street"),
        ("address", "Wir sind in der Lindenstraße 12a zu finden", "Lindenstraße 12a"),
        ("location", "Your flight to Lisbon leaves", "Lisbon"),
        ("location", "Ihre Reise nach Frankreich", "Frankreich"),
        ("code", "Use SAVE20X today", "SAVE20X"),
        ("price", "Summe: 1.234,56 € brutto", "1.234,56 €"),
        ("confirmation", "Booking reference: QWXZKP", "QWXZKP"),
        ("confirmation", "ご注文番号：250-1234567", "250-1234567"),
        ("telephone", "Call +44 20 7946 0958 today", "+44 20 7946 0958"),
        ("telephone", "Call (312) 555-0142 today", "(312) 555-0142"),
        ("date", "fällig am 14. März 2026 ohne Abzug", "14. März 2026"),
        ("date", "до 14 марта включительно", "14 марта"),
        ("date", "支払期限は2026年3月14日です", "2026年3月14日"),
        ("time", "rendez-vous à 18h30 demain", "18h30"),
        ("establishment", "at the Harbour Inn tonight", "Inn"),
        ("tracking", "It is 1Z999AA10123456784.", "1Z999AA10123456784"),
    ],
)
def test_each_annotator_finds_its_span(name, text, span):
    assert [text[start:end] for start, end in ANNOTATORS[name](text)] == [span]


@pytest.mark.parametrize(
    ("text", "amount", "sign"),
    [
        ("1.234,56 €", "1234.56", "EUR"),
        ("$1,234.56", "1234.56", "$"),
        ("CHF 1'234.50", "1234.50", "CHF"),
        ("12 480,00 руб.", "12480.00", "RUB"),
        ("R$ 89,90", "89.90", "BRL"),
        ("₹1,23,456", "123456", "INR"),
        ("4,800円です", "4800", "JPY"),
        ("$20 CAD", "20", "CAD"),
        ("49,- €", "49", "EUR"),
    ],
)
def test_prices(text, amount, sign):
    assert [(str(price.amount), price.sign) for price in find_prices(text)] == [(amount, sign)]


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("6:30 PM", "18:30"),
        ("6–8 pm", "18:00"),
        ("11-1pm", "11:00"),
        ("12 am", "00:00"),
        ("午後3時半", "15:30"),
        ("19 Uhr", "19:00"),
    ],
)
def test_times(text, first):
    assert f"{find_times(text)[0].value:%H:%M}" == first


@given(
    st.lists(
        st.sampled_from([*"0123456789.,:/- €$(+月日時", "May", " März ", "pm", "31", "2026", "AB", "²", "٣"]),
        max_size=30,
    )
)
def test_spans_lie_within_the_text(pieces):
    text = "".join(pieces)
    for annotator in ANNOTATORS.values():
        assert all(0 <= start < end <= len(text) for start, end in annotator(text))


def test_the_shipped_names_can_be_gathered_again():
    gathered = gather_names()
    assert gathered["months"]["märz"] == months()["märz"] == 3
    assert gathered["weekdays"]["pt"]["sexta"] == weekdays("pt")["sexta"] == 4
    assert {"Lisbon", "Frankreich"} <= set(gathered["places"].split()) & place_names()
