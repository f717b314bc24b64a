"""The full list of each kind of record, a record's page, and the edits that are made on any page."""

from collections.abc import Callable, Sequence
from functools import partial

from sqlalchemy import Connection
from starlette.datastructures import QueryParams
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from mailglean import query
from mailglean.actions import records as actions
from mailglean.present.agenda import title
from mailglean.present.record_history import history
from mailglean.present.values import record_values
from mailglean.present.wording import counted
from mailglean.query.agenda import SUSPECT_BILLS, is_coming
from mailglean.query.records import find_records, get_record, parts_of, records_of_mail
from mailglean.store.errors import StoreError
from mailglean.store.record_edits import Edit
from mailglean.store.record_linking import count_queued
from mailglean.store.records import KINDS, Record
from mailglean.system import local_clock
from mailglean.web.confirming import confirmed, refused
from mailglean.web.forms import back, post, skip_of
from mailglean.web.layout import COUNTED, page
from mailglean.web.linked import read_linked
from mailglean.web.rendering import link
from mailglean.web.site import site_of
from mailglean.web.values import changes_in, form_values
from mailglean_models.errors import UserError

PAGE_SIZE = 100


def list_records(request: Request) -> Response:
    kind = request.path_params.get("kind", "bill").removesuffix("s")
    if kind not in KINDS:
        raise HTTPException(404, f"There is no such list. There are: {', '.join(f'{k}s' for k in KINDS)}.")
    skip, today = skip_of(request), local_clock.today().isoformat()
    with read_linked(request) as connection:
        records = find_records(connection, kind, everything=True, limit=PAGE_SIZE + 1, offset=skip)
        current = find_records(connection, kind)
        return page(
            request,
            connection,
            "records",
            kind=kind,
            listed=_grouped(records[:PAGE_SIZE], today),
            in_all=_grouped(current, today),
            has_owners=len({one.owner for one in records}) > 1,
            unlinked=count_queued(connection),
            suspect_bills=kind == "bill" and query.count(connection, SUSPECT_BILLS, COUNTED + 1),
            suspect_query=SUSPECT_BILLS,
            previous=skip and link(f"/records/{kind}s", skip=max(0, skip - PAGE_SIZE)),
            next=len(records) > PAGE_SIZE and link(f"/records/{kind}s", skip=skip + PAGE_SIZE),
        )


def show_record(request: Request) -> Response:
    with read_linked(request) as connection:
        record = _requested_record(connection, request)
        edits = actions.edits_to(connection, record)
        whole = record.part_of and get_record(connection, record.part_of)
        return page(
            request,
            connection,
            "record",
            record=record,
            rows=record_values(connection, record, edits),
            history=history(connection, record, edits),
            related=[*filter(None, [whole]), *parts_of(connection, record.id)],
        )


def _mark_paid(connection: Connection, record: Record, _: QueryParams) -> tuple[str, Sequence[Record]]:
    return f"Marked as paid: {_name(record)}", [actions.mark_paid(connection, record.id)]


def _mark_unpaid(connection: Connection, record: Record, _: QueryParams) -> tuple[str, Sequence[Record]]:
    actions.mark_unpaid(connection, record.id)
    return f"Open again: {_name(record)}", []


def _dismiss(connection: Connection, record: Record, _: QueryParams) -> tuple[str, Sequence[Record]]:
    is_spent = "amount" in record.values and record.state in ("paid", "autopay", "ordered", "booked")
    text = f"Dismissed{', and left out of Spending' if is_spent else ''}: {_name(record)}"
    return text, [actions.dismiss(connection, record.id)]


def _put_back(connection: Connection, record: Record, _: QueryParams) -> tuple[str, Sequence[Record]]:
    return f"Put back: {_name(record)}", [actions.dismiss(connection, record.id, False)]


def _set_values(connection: Connection, record: Record, form: QueryParams) -> tuple[str, Sequence[Record]]:
    if not (changes := changes_in(form, form_values(record))):
        return "Nothing was changed.", []
    return "Saved.", [actions.set_values(connection, record.id, changes)]


def _split(connection: Connection, record: Record, form: QueryParams) -> tuple[str, Sequence[Record]]:
    parts = actions.split(connection, record.id, [form.get("mail", "")])
    return "That mail is no longer in this record.", parts[:1]


def _take_back(connection: Connection, record: Record, form: QueryParams) -> tuple[str, Sequence[Record]]:
    edits = [edit for edit in actions.edits_to(connection, record) if str(edit.id) == form.get("edit")]
    actions.take_back_edits(connection, edits)
    return "Your edit is taken back." if edits else "That edit was taken back already.", []


# Each returns what to tell the owner, and the records whose latest edit an undo takes back.
Editor = Callable[[Connection, Record, QueryParams], tuple[str, Sequence[Record]]]
_EDITORS: dict[str, Editor] = {
    "paid": _mark_paid,
    "unpaid": _mark_unpaid,
    "dismiss": _dismiss,
    "put-back": _put_back,
    "values": _set_values,
    "split": _split,
    "take-back": _take_back,
}


def edit_record(edit: Editor, request: Request, form: QueryParams) -> Response:
    redirect = back(request, f"/record/{request.path_params['id']}")
    try:
        with site_of(request).database.write() as connection:
            text, edited = edit(connection, record := _requested_record(connection, request), form)
            made = _latest_edits(connection, edited)
            if not get_record(connection, record.id):  # the edit that had made it is taken back
                first = record.mails[0].message
                text += " This mail no longer has a record." * (
                    not records_of_mail(connection, first, record.owner)
                )
                redirect = RedirectResponse(link(f"/mail/{first}", owner=record.owner), 303)
    except StoreError:
        raise
    except UserError as error:
        return refused(request, redirect, f"Not saved. {error}")
    return confirmed(request, redirect, text, partial(actions.take_back_edits, edits=made) if made else None)


def dismiss_old_bills(request: Request, _: QueryParams) -> Response:
    with site_of(request).database.write() as connection:
        old = [bill for bill in find_records(connection, "bill") if bill.is_old]
        text = f"Dismissed {counted(actions.dismiss_old(connection), 'old bill')}."
        undo = partial(actions.take_back_edits, edits=_latest_edits(connection, old))
    return confirmed(request, back(request, "/records/bills"), text, undo)


def _grouped(records: Sequence[Record], today: str) -> dict[str, list[Record]]:
    groups: dict[str, list[Record]] = {"current": [], "old": [], "earlier": []}
    for record in records:
        is_over = record.current_until < today or not is_coming(record)
        groups["earlier" if is_over else "old" if record.is_old else "current"].append(record)
    if records and records[0].kind == "purchase":  # they have no date ahead
        groups["current"].sort(key=lambda purchase: purchase.first_at, reverse=True)
    return groups


def _latest_edits(connection: Connection, records: Sequence[Record]) -> list[Edit]:
    return [edit for record in records for edit in actions.edits_to(connection, record)[-1:]]


def _name(record: Record) -> str:
    return title(record)[:80].replace("`", "'")  # a confirmation shows what is between backticks as a command


def _requested_record(connection: Connection, request: Request) -> Record:
    if record := get_record(connection, request.path_params["id"]):
        return record
    raise HTTPException(404, "There is no such record. It may have been joined with another.")


ROUTES = [
    Route("/records", list_records),
    Route("/records/{kind}", list_records),
    post("/records/bills/dismiss-old", dismiss_old_bills),
    Route("/record/{id:int}", show_record),
    *(post(f"/record/{{id:int}}/{name}", partial(edit_record, edit)) for name, edit in _EDITORS.items()),
]
