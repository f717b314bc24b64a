"""Reading results back."""

from collections.abc import Collection

from sqlalchemy import Connection, select

from mailglean.store.attachments import load_attachments
from mailglean.store.saving import ANALYSIS_COLUMNS, MESSAGE_COLUMNS
from mailglean.store.schema import analyses, fields, messages, subjects, zones
from mailglean.store.statements import among, rows_for
from mailglean_models.result import Analysis, ZonedLine

_NAMES = *MESSAGE_COLUMNS, *ANALYSIS_COLUMNS, "suggested_subject"
_RESULTS = (
    select(*messages.c["id", *MESSAGE_COLUMNS], *analyses.c[*ANALYSIS_COLUMNS], subjects.c.suggestion)
    .select_from(messages.join(analyses).outerjoin(subjects))
    .where(among(messages.c.id))
)
_FIELDS = select(fields).where(among(fields.c.message))
_ZONES = select(zones).where(among(zones.c.message)).order_by(zones.c.message, zones.c.first_line)


def load_results(
    connection: Connection, ids: Collection[int], with_lines: bool = True
) -> dict[int, Analysis]:
    """Return the results of up to a few thousand messages, with the models' labels, not an owner's."""
    results = {
        id_: Analysis(**dict(zip(_NAMES, values, strict=True)))
        for id_, *values in rows_for(connection, _RESULTS, ids)
    }
    for message, name, value in rows_for(connection, _FIELDS, results):
        results[message].fields[name] = value
    for message, its_attachments in load_attachments(connection, results, with_text=with_lines).items():
        results[message].attachments = its_attachments
    if with_lines:
        for run in rows_for(connection, _ZONES, results):
            results[run.message].lines += [
                ZonedLine(text, run.zone, run.part) if text.strip() else ZonedLine(text, None, None)
                for text in run.text.split("\n")
            ]
    return results
