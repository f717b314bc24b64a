"""Where an account's password comes from."""

import os
import shlex
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from mailglean.config import Account, Config
from mailglean.text_files import read_text
from mailglean_models.errors import UserError

_COMMAND_SECONDS = 120  # time enough to unlock a password manager


@dataclass(frozen=True)
class Secret:
    value: str = field(repr=False)
    is_token: bool = False


def secret_for(account: Account, config: Config) -> Secret:
    """The account's secret, read afresh. Raises `UserError` if there is none."""
    if account.password_file:
        return _from_file(account.password_file)
    if account.password_command:
        return _first_line(_output_of(account.password_command), "The output of password_command")
    if folder := os.environ.get("CREDENTIALS_DIRECTORY"):
        for path in (Path(folder, f"{account.name}.password"), Path(folder, account.name)):
            if path.is_file():
                return _from_file(path)
    raise UserError(
        f'The account "{account.name}" has no password. Set password_file or password_command,'
        f" or give the service a systemd credential named {account.name}.password."
    )


def _from_file(path: Path) -> Secret:
    # Spaces at the end of a line come from pasting. A password that has them needs password_command.
    return _first_line("\n".join(line.rstrip(" \t\r") for line in read_text(path).split("\n")), str(path))


def _first_line(text: str, source: str) -> Secret:
    # Password managers keep notes below the password.
    if not (password := text.lstrip("\r\n").partition("\n")[0].rstrip("\r")):
        raise UserError(f"{source} is empty. It should hold the password.")
    return Secret(password)


def _output_of(command: str | list[str]) -> str:
    try:
        words = shlex.split(command) if isinstance(command, str) else command
        done = subprocess.run(
            words, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=_COMMAND_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise UserError(f"password_command gave no answer in {_COMMAND_SECONDS} seconds.") from None
    except (OSError, ValueError) as error:
        raise UserError(f"Cannot run password_command: {error}") from None
    if done.returncode:  # what it printed is not shown, since it may be the secret
        raise UserError(f"password_command ended with status {done.returncode}. Run it by hand to see why.")
    return done.stdout
