"""The values of a record or a mail, each with where it came from and the inputs that change it."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from sqlalchemy import Connection

from mailglean.ingest.records.values import is_valid
from mailglean.present import wording
from mailglean.present.agenda import local_day, route
from mailglean.present.direction import without_controls
from mailglean.query import Found
from mailglean.store.field_edits import field_edits_of, field_named, with_edits
from mailglean.store.loading import load_results
from mailglean.store.record_edits import Edit
from mailglean.store.records import Record
from mailglean.store.schema import RECORD_VALUES
from mailglean_models.annotators.text import AnnotatedText
from mailglean_models.fields.sources import Excerpt, find_source
from mailglean_models.result import FIELDS, FIELDS_OF, Analysis

_LATEST_MAILS = 8  # of a record, that are searched besides its first
_KINDS = {name: one.kind for name, one in FIELDS.items()}
_KINDS |= {"paid": "amount", "repays": "name"}
_KINDS |= {"refunded": "amount", "iban": "code", "carrier": "name", "arrives": "time"}
_TITLES = {name: one.title for name, one in FIELDS.items()}
_TITLES |= {"paid": "Paid so far", "repays": "Repays"}
_TITLES |= {"refunded": "Refunded", "iban": "IBAN", "carrier": "Carrier"}
_OWN_TITLES = {
    "bill": {"merchant": "Biller", "confirmation": "Invoice number"},
    "purchase": {"confirmation": "Order number"},
    "parcel": {"confirmation": "Order number"},
    "stay": {"merchant": "Hotel", "location": "Town"},
}
# For each kind: the values that are listed even when they are missing, and then those that can be added.
_USUAL = {
    "bill": ("amount due merchant", "confirmation issued tax iban refunded"),
    "purchase": ("amount merchant", "confirmation issued tax refunded"),
    "parcel": ("expected tracking merchant", "carrier confirmation"),
    "stay": ("merchant location check_in check_out", "confirmation amount tax refunded"),
    "trip": ("merchant", "confirmation amount tax refunded"),
    "event": ("starts location", "merchant confirmation amount tax refunded"),
}
_FIELDS_OF_LABEL = FIELDS_OF | {"food": ("starts", "location")}
_LEG_TITLES = {"from": "From", "to": "To", "departs": "Departs", "arrives": "Arrives", "number": "Number"}


class Input(NamedTuple):
    name: str  # as `set_values` takes it
    title: str
    kind: str  # as in `Field`
    value: str


class Source(NamedTuple):
    message: int
    excerpt: Excerpt | None  # None if the value is not in the text, as when markup gave it
    attachment: str = ""  # its name, if the value is not from the mail itself


@dataclass
class Value:
    name: str
    title: str
    text: str  # "" if it is not known
    note: str = ""
    source: Source | None = None
    is_edited: bool = False
    is_optional: bool = False  # missing, and not missed
    stated: str = ""  # what the mail in view says, if that differs
    inputs: list[Input] = field(default_factory=list)


def record_values(
    connection: Connection, record: Record, edits: Sequence[Edit], in_view: int | None = None
) -> list[Value]:
    """Return a record's values. Their words are sought in the mail in view, and then in the newest."""
    ids = [mail.message for mail in record.mails]
    ids = list(dict.fromkeys([*filter(None, [in_view]), *ids[: -_LATEST_MAILS - 1 : -1], *ids[:1]]))
    results = load_results(connection, ids)
    texts = _Texts({id_: results[id_] for id_ in ids})
    edited = {name for edit in edits for name in edit.changes}
    stated = results[in_view].fields if in_view else {}
    always, optional = (names.split() for names in _USUAL[record.kind])
    values = list(_legs(record, texts, edited))
    for name in dict.fromkeys(
        (*always, *optional, *(name for name in RECORD_VALUES if name in record.values))
    ):
        if name == "currency":
            continue
        title, value = _OWN_TITLES.get(record.kind, {}).get(name, _TITLES[name]), record.values.get(name, "")
        row = Value(name, title, _text(name, record.values), is_edited=name in edited)
        row.is_edited |= name == "amount" and "currency" in edited
        row.note = wording.distance(value[:10]) if value and _KINDS[name] in ("day", "time") else ""
        row.source = texts.source(name, value) if value and not row.is_edited else None
        if stated.get(name, value) != value and name != "merchant":
            row.stated = _text(name, stated)
        row.is_optional = not (value or row.stated or name in always)
        row.inputs = _inputs(name, title, record.values)
        values.append(row)
    state = Value("state", "State", record.state.replace("_", " "), is_edited="state" in edited)
    return values if in_view else [*values, state]


def mail_values(connection: Connection, mail: Found, covered: Collection[str]) -> list[Value]:
    """Return a mail's fields, except those that its records cover. Without a record, some can be added."""
    [analysed] = load_results(connection, [mail.id], with_lines=False).values()
    found, edits = analysed.fields, field_edits_of(connection, [mail.owned])[mail.owned]
    fields, texts = with_edits(found, edits), _Texts({mail.id: replace(mail.result, fields=found)})
    usual = (
        [] if covered else [one for label in mail.result.labels for one in _FIELDS_OF_LABEL.get(label, ())]
    )
    names = {*found, *edits, *usual} - {*covered, "currency"}
    values = []
    for name in sorted(names, key=lambda name: ((*FIELDS, name).index(name), name)):
        title, text, note = _worded(name, fields)
        row = Value(name, title, text, note, inputs=_inputs(name, title, fields) if field_named(name) else [])
        if any(one.name in edits for one in row.inputs):
            row.is_edited = True
            row.stated = said if (said := _worded(name, found).text) != text else ""
        elif text:
            row.source = texts.source(name, fields[name])
        else:
            row.is_optional = True
        values.append(row)
    return values


def _worded(name: str, fields: Mapping[str, str]) -> wording.FieldRow:
    if name not in fields:
        return wording.FieldRow(wording.field_title(name), "")
    [row] = wording.field_rows({"currency": fields.get("currency", ""), name: fields[name]})
    return row


def _inputs(name: str, title: str, values: Mapping[str, str]) -> list[Input]:
    kind, value = _KINDS.get(name, "name"), values.get(name, "")
    is_unfit = kind in ("day", "time") and not is_valid(name, value)  # for a browser's picker
    inputs = [Input(name, title, kind, "" if is_unfit else value)]
    if name == "amount":
        inputs.append(Input("currency", "Currency", "currency", values.get("currency", "")))
    return inputs


def _text(name: str, values: Mapping[str, str]) -> str:
    value, kind = values.get(name, ""), _KINDS[name]
    if kind == "amount":
        return wording.money(dict(values), name)
    if kind in ("day", "time"):
        return value and local_day(value)
    return without_controls(value) if kind == "code" else value


def _legs(record: Record, texts: "_Texts", edited: set[str]) -> Iterator[Value]:
    """Yield each leg of a trip, and then an empty one to add."""
    for number, leg in enumerate([*record.legs, {}] if record.kind == "trip" else [], 1):
        times = " – ".join(local_day(leg[name]) for name in ("departs", "arrives") if name in leg)
        text = " ".join(filter(None, (leg.get("number"), route(leg))))
        row = Value(f"leg{number}", f"Leg {number}", text or times, note=text and times)
        row.is_optional = not leg and number > 1
        row.is_edited = any(name.startswith(f"{row.name}.") for name in edited)
        found = (texts.source(name, leg[name]) for name in ("departs", "number", "from") if name in leg)
        row.source = None if row.is_edited else next(filter(None, found), None)
        row.inputs = [
            Input(f"{row.name}.{name}", title, _KINDS.get(name, "name"), leg.get(name, ""))
            for name, title in _LEG_TITLES.items()
        ]
        yield row


class _Texts:
    """Some mails and their attachments, in the order in which they are searched."""

    def __init__(self, results: Mapping[int, Analysis]) -> None:
        self._texts = []
        for id_, result in results.items():
            files = [(one.name or "an attachment", one.fields, one.text) for one in result.attachments]
            for name, fields, text in [("", result.fields, "\n".join(x.text for x in result.lines)), *files]:
                annotated = AnnotatedText("" if name else result.subject, text.split("\n"))
                self._texts.append((id_, result, name, fields, annotated))

    def source(self, name: str, value: str) -> Source | None:
        """Prefer words where analysis found this value, then any words for it, then a source with none."""
        wordless = None
        ranked = sorted(self._texts, key=lambda one: one[3].get(name) != value)
        for id_, result, file, fields, text in ranked:
            sent = result.date.date() if result.date else None
            is_found_here = fields.get(name) == value
            if excerpt := find_source(text, name, value, sent, result.language, is_found_here):
                return Source(id_, excerpt, file)
            if name == "merchant" and not file and value in result.sender_name:
                wordless = Source(id_, Excerpt("From: ", result.sender_name, ""))
            elif is_found_here and (not wordless or (file and wordless.message == id_)):
                wordless = Source(id_, None, file)
        return wordless
