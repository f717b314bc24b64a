"""`mailglean login`."""

import os
import sys
from typing import Annotated

import typer

from mailglean.cli.app import ConfigOption, app
from mailglean_models.errors import UserError


@app.command()
def login(
    name: Annotated[str | None, typer.Argument(help="The account, if there are several.")] = None,
    browser: Annotated[bool, typer.Option(help="Open a browser, if this machine has a screen.")] = True,
    device_code: Annotated[
        bool, typer.Option("--device-code", help="Microsoft only: type a short code on another device.")
    ] = False,
    config: ConfigOption = None,
) -> None:
    """Sign in to Google or Microsoft, or replace an account's saved password."""
    from mailglean.config import load_config
    from mailglean.config.loading import SYSTEM_STATE
    from mailglean.setup import logins

    settings = load_config(config)
    if not settings.accounts:
        raise UserError("There is no account yet. Run `mailglean init`.")
    chosen = [account for account in settings.accounts if name in (None, account.name, account.user)]
    if len(chosen) != 1:
        names = ", ".join(account.name for account in settings.accounts)
        raise UserError(f"Name one of the accounts, as in `mailglean login NAME`: {names}.")
    [account] = chosen
    if device_code and account.oauth != "microsoft":
        raise UserError(
            "Only Microsoft has --device-code for mail. A plain login needs no browser here either."
        )
    if account.oauth:
        has_screen = sys.platform == "darwin" or bool({"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys())
        logins.sign_in(account, settings, browser and has_screen, device_code)
    else:
        logins.renew_password(account, settings)
    print(f'The login of "{account.name}" works, and is saved.')
    if settings.state_dir == SYSTEM_STATE and not (account.oauth or account.password_file):
        print("systemd reads it at the next start: sudo systemctl restart mailglean")
