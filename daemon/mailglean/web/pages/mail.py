"""A mail's page, and the corrections that are made on it."""

from contextlib import nullcontext
from functools import partial

from sqlalchemy import Connection
from starlette.datastructures import QueryParams
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from mailglean.actions import correct, fields, review
from mailglean.actions.records import take_back_edits
from mailglean.present.mail_details import MailDetails
from mailglean.query.records import records_of_mail
from mailglean.store.errors import StoreError
from mailglean.store.label_names import as_typed, load_names
from mailglean.store.labelling import labels_of
from mailglean.store.locations import OwnedMail
from mailglean.store.replies import set_dismissed
from mailglean.store.review_answers import Answer, undoable
from mailglean.web.confirming import confirmed, refused
from mailglean.web.forms import VIA, back, category_in, checked_label, mail_link, post, requested_mail
from mailglean.web.layout import page
from mailglean.web.linked import read_linked
from mailglean.web.site import site_of
from mailglean.web.values import changes_in, values_of_mail
from mailglean_models.errors import UserError
from mailglean_models.result import LABELS


def show_mail(request: Request) -> Response:
    site = site_of(request)
    with read_linked(request) as connection:
        mail = requested_mail(connection, request)
        details = MailDetails(connection, mail, site.config())
        found = values_of_mail(connection, mail, details.records)
        return page(request, connection, "mail", details=details, found=found, here=mail_link(mail))


def correct_mail(request: Request, form: QueryParams) -> Response:
    """Do what the pressed button says. Its name is the action, and its value is the label."""
    with site_of(request).database.write() as connection:
        mail = requested_mail(connection, request, must_name_owner=True)
        onward = back(request, mail_link(mail))
        if "trust" in form:
            correct.trust(connection, [mail.owned])
            return confirmed(request, onward, "Trusted.")
        if "add" in form and "new" not in form:
            typed = checked_label(form["add"])
            if meant := correct.likely_meant(connection, mail.owner, typed):
                return page(request, connection, "new_label", mail=mail, typed=as_typed(typed), meant=meant)
        was_due = _is_due(connection, mail.owned)
        # A correction may also trust a suspect mail, and undoing restores only labels.
        with nullcontext() if mail.result.suspect else undoable(connection, [mail.owned]) as answer:
            _change_labels(connection, mail.owned, form)
        names = load_names(connection)
        labels = [names.get(label, label) for label in labels_of(connection, [mail.owned])[mail.owned]]
        is_dropped = was_due and not _is_due(connection, mail.owned)
    text = f"Saved: {', '.join(labels) or 'no label'}."
    text += " This mail no longer counts as a bill due." * is_dropped
    return confirmed(request, onward, text, partial(_undo, answer) if answer else None)


def _is_due(connection: Connection, mail: OwnedMail) -> bool:
    return any(one.state == "open" and not one.is_dismissed for one in records_of_mail(connection, *mail))


def _undo(answer: Answer, connection: Connection) -> None:
    if not review.undo(connection, answer):
        raise UserError("Not undone: the mail has changed again since.")


def _change_labels(connection: Connection, mail: OwnedMail, form: QueryParams) -> None:
    if "category" in form:
        correct.choose_category(connection, mail, category_in(form), VIA)
    changes = {checked_label(form[key]): key == "add" for key in ("add", "remove") if key in form}
    correct.change_labels(connection, mail, changes, VIA)
    for key in ("accept", "reject"):
        if key in form:
            correct.answer_suggestion(connection, mail, checked_label(form[key]), key == "accept", VIA)


def edit_fields(request: Request, form: QueryParams) -> Response:
    try:
        with site_of(request).database.write() as connection:
            mail = requested_mail(connection, request, must_name_owner=True)
            onward = back(request, mail_link(mail))
            if not (changes := changes_in(form, mail.result.fields)):
                return confirmed(request, onward, "Nothing was changed.")
            edit = fields.set_fields(connection, mail.owned, changes)
    except StoreError:
        raise
    except UserError as error:
        return refused(request, back(request, "/"), f"Not saved. {error}")
    return confirmed(request, onward, "Saved.", partial(take_back_edits, edits=[edit]))


def take_back_fields(request: Request, form: QueryParams) -> Response:
    with site_of(request).database.write() as connection:
        mail = requested_mail(connection, request, must_name_owner=True)
        taken = fields.take_back_fields(connection, mail.owned, form.getlist("name"))
    undo = partial(fields.set_fields, mail=mail.owned, changes=taken) if taken else None
    return confirmed(request, back(request, mail_link(mail)), "Your edit is taken back.", undo)


def dismiss_request(request: Request, form: QueryParams) -> Response:
    """Stop listing a mail as needing a reply or waiting for one, or list it again."""
    if form.get("dismissed") not in ("yes", "no"):
        raise HTTPException(400, "Say whether the request is dismissed, with yes or no.")
    is_dismissed = form["dismissed"] == "yes"
    with site_of(request).database.write() as connection:
        mail = requested_mail(connection, request, must_name_owner=True)
        set_dismissed(connection, [mail.owned], is_dismissed)
    undo = partial(set_dismissed, mails=[mail.owned], is_dismissed=not is_dismissed)
    return confirmed(
        request, back(request, mail_link(mail)), "Dismissed." if is_dismissed else "Brought back.", undo
    )


def switch_label(request: Request, form: QueryParams) -> Response:
    """Have an owner's own label applied automatically, or only suggested."""
    owner, label = request.query_params.get("owner"), checked_label(request.path_params["name"])
    if not owner or label in LABELS or form.get("automatic") not in ("on", "off"):
        raise HTTPException(400, "Name an owner and one of their own labels, and turn it on or off.")
    with site_of(request).database.write() as connection:
        correct.set_automatic(connection, owner, label, form["automatic"] == "on")
    text = "It is now applied automatically." if form["automatic"] == "on" else "It is now only suggested."
    return confirmed(request, back(request, "/review"), text)


ROUTES = [
    Route("/mail/{id}", show_mail),
    post("/mail/{id}", correct_mail),
    post("/mail/{id}/fields", edit_fields),
    post("/mail/{id}/fields/take-back", take_back_fields),
    post("/mail/{id}/request", dismiss_request),
    post("/label/{name}", switch_label),
]
