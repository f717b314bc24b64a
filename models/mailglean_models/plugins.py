"""Analyzers from other packages, found by the entry point group `mailglean.analyzers`."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import entry_points

from mailglean_models.mail import Mail
from mailglean_models.result import FIELDS, LABEL_NAME, LABELS, Analysis

__all__ = ["Analysis", "Findings", "Mail"]

_FIELD_NAME = re.compile(r"[a-z][a-z0-9_]{0,43}")
_LONGEST_VALUE = 1000


@dataclass(frozen=True)
class Findings:
    """What an analyzer adds to one mail. The names must be its own, not built-in ones."""

    labels: Iterable[str] = ()
    fields: Mapping[str, str] = field(default_factory=dict)


Analyzer = Callable[[Mail, Analysis], Findings | None]


@cache
def _installed() -> dict[str, tuple[Analyzer | None, str]]:
    """Each analyzer with its version; None for one that cannot be imported."""
    found: dict[str, tuple[Analyzer | None, str]] = {}
    for entry in sorted(entry_points(group="mailglean.analyzers"), key=lambda entry: entry.name):
        try:
            found[entry.name] = entry.load(), entry.dist.version if entry.dist else ""
        except (Exception, SystemExit) as error:
            found[entry.name] = None, type(error).__name__
    return found


def run_plugins(mails: Sequence[Mail], results: Sequence[Analysis]) -> None:
    for name, (analyzer, version) in _installed().items():
        for mail, result in zip(mails, results, strict=True):
            fault = f"does not load ({version})" if analyzer is None else _run(analyzer, mail, result)
            if fault:
                result.notice = "; ".join(filter(None, (result.notice, f"plugin {name} {fault}")))
            else:
                result.versions[f"plugin {name}"] = version


def _run(analyzer: Analyzer, mail: Mail, result: Analysis) -> str | None:
    try:
        # Copies, so that a plugin which fails half-way has changed nothing.
        findings = analyzer(deepcopy(mail), deepcopy(result)) or Findings()
        labels, fields = list(findings.labels), dict(findings.fields)
        if isinstance(findings.labels, str) or any(
            name in LABELS or not LABEL_NAME.fullmatch(name) for name in labels
        ):
            return "gave a label that is built in or not of a-z, 0-9, - and _"
        if any(name in FIELDS or not _FIELD_NAME.fullmatch(name) for name in fields):
            return "gave a field whose name is built in or not of a-z, 0-9 and _"
        values = {
            name: "".join(filter(str.isprintable, str(v)[:_LONGEST_VALUE])) for name, v in fields.items()
        }
    except (Exception, SystemExit) as error:  # its text may quote the mail
        return f"failed ({type(error).__name__})"
    result.labels = list(dict.fromkeys([*result.labels, *labels]))
    result.fields = values | result.fields
    return None
