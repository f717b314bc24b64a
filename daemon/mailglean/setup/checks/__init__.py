"""What `mailglean doctor` looks at. No check changes the store or a mailbox."""

from collections.abc import Iterator
from pathlib import Path

from mailglean.config import config_path, load_config
from mailglean.setup.checks.accounts import check_account
from mailglean.setup.checks.finding import Finding, attempt
from mailglean.setup.checks.listeners import check_listeners
from mailglean.setup.checks.models import check_models
from mailglean.setup.checks.permissions import check_permissions
from mailglean.setup.checks.store import check_store
from mailglean_models.errors import UserError


def examine(given: Path | None) -> Iterator[Finding]:
    path = config_path(given)
    try:
        config = load_config(given)
    except UserError as error:
        yield Finding("config", "fault", str(error))
        return
    if config.has_sources:
        yield Finding("config", "ok", str(path))
    else:
        yield Finding("config", "note", f"No account, [milter] or [smtp] is in {path}. Run `mailglean init`.")
    yield from attempt("permissions", check_permissions(config, path))
    for account in config.accounts:
        yield from attempt(f"account {account.name}", check_account(account, config))
    yield from check_listeners(config)
    yield from attempt("models", check_models(config))
    yield from attempt("database", check_store(config))
