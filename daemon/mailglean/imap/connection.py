"""Connecting to an IMAP server and logging in. Each way to fail has its own error class."""

import random
import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from imapclient import IMAPClient
from imapclient.exceptions import CapabilityError, IMAPClientAbortError, IMAPClientError, LoginError

from mailglean.auth.credentials import Secret, secret_for
from mailglean.auth.oauth.microsoft_obstacles import IMAP_IS_OFF
from mailglean.config import Account, Config
from mailglean.imap.client import Client
from mailglean.imap.mailbox import Mailbox
from mailglean.imap.refusals import Refused, describe, is_temporary, refusals
from mailglean.imap.throttling import MustWait, wait_asked_in
from mailglean.system.terminal import printable
from mailglean_models.errors import UserError

_FIRST_SECONDS, _LONGEST_SECONDS = 0.5, 120  # between two tries


class LoginRefused(UserError):
    """The server did not accept the name and secret. Trying the same again may lock the account."""


class TlsFault(UserError):
    """No verified, encrypted connection could be made, so no secret was sent."""


class NetworkFault(UserError):
    """The server cannot be reached or cannot serve now. Trying again later may work."""


class Backoff:
    """How long to wait before trying a server again."""

    def __init__(self) -> None:
        self.failures = 0

    def next(self) -> float:
        """Count a failure and return the wait. It doubles each time, with jitter to spread accounts out."""
        self.failures += 1
        doubled = _FIRST_SECONDS * 2.0 ** min(self.failures - 1, 16)
        return min(doubled, _LONGEST_SECONDS) * random.uniform(0.75, 1)


def connect(account: Account, config: Config, secret: Secret | None = None) -> Client:
    """Return a logged-in client. Raises an error from above, `MustWait`, or `UserError` for no secret."""
    secret = secret or secret_for(account, config)
    context = _tls_context(account)
    port = account.port or (993 if account.tls == "implicit" else 143)
    server = f"{account.host}:{port}"
    client = None
    try:
        client = Client(
            account.host,
            port,
            ssl=account.tls == "implicit",
            ssl_context=context,
            timeout=account.timeout_seconds,
        )
        client._imap.debug = 0  # or IMAPClient formats every line for its log, including the password
        # imaplib sends a command's last line apart from the rest, which Nagle's algorithm would hold back.
        client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if account.tls == "starttls":
            client.starttls(context)
        _log_in(client, account.user, secret)
        if client.has_capability("ID"):  # NetEase opens no folder without it
            with suppress(Refused), refusals():
                client.id_({"name": "mailglean"})
    except (OSError, IMAPClientError, UnicodeError, MustWait) as error:
        if client:
            disconnect(client)
        raise _explain(error, account, server, secret) from None
    return client


@contextmanager
def visit(account: Account, config: Config, secret: Secret | None = None) -> Iterator[Mailbox]:
    """Open a connection for one job. Raises `NetworkFault` if it breaks."""
    client = connect(account, config, secret)
    try:
        yield Mailbox(client, account)
    except (OSError, IMAPClientError, Refused) as error:
        raise NetworkFault(f"{account.host} failed after the login: {describe(error)}. Try again.") from None
    finally:
        disconnect(client)


def interrupt(client: IMAPClient) -> None:
    """From any thread, make whatever waits on this connection fail at once."""
    with suppress(OSError):
        socket.socket.shutdown(client.socket(), socket.SHUT_RDWR)  # bypasses TLS, which is not thread-safe


def disconnect(client: IMAPClient) -> None:
    """Close the socket. The CLOSE command is not sent, because it expunges the user's deleted mail."""
    with suppress(OSError, IMAPClientError):
        client.shutdown()


def _tls_context(account: Account) -> ssl.SSLContext | None:
    if account.tls == "none":
        return None
    try:
        return ssl.create_default_context(cafile=account.ca_file)
    except OSError as error:
        raise TlsFault(f"Cannot read PEM certificates from ca_file {account.ca_file}: {error}") from None


def _log_in(client: IMAPClient, user: str, secret: Secret) -> None:
    if secret.is_token:
        client.oauth2_login(user, secret.value)
    elif (user + secret.value).isascii() and not set(user) & set(' "\\(){%*'):
        client.login(user, secret.value)
    else:  # LOGIN carries only ASCII, and imaplib does not quote the name
        client.plain_login(user, secret.value)


def _explain(error: Exception, account: Account, server: str, secret: Secret) -> UserError:
    if isinstance(error, MustWait):
        return error
    # imaplib gives a greeting or the answer to LOGIN as bytes. Of the latter, IMAPClient keeps the repr.
    parts = [*error.args, *(error.__context__.args if error.__context__ else ())]
    words = next((part.decode(errors="replace") for part in parts if isinstance(part, bytes)), str(error))
    said = printable(words.replace(secret.value, "..."))
    if isinstance(error, ssl.SSLCertVerificationError):
        return TlsFault(
            f"The certificate of {server} is not trusted: {error.verify_message.rstrip('.')}."
            " Check host, or set ca_file to the certificate of your own authority."
        )
    if isinstance(error, CapabilityError):
        return TlsFault(f'{server} does not offer STARTTLS. Try tls = "implicit" with port 993.')
    if isinstance(error, ssl.SSLError) and not isinstance(error, ssl.SSLEOFError):
        return TlsFault(
            f'TLS with {server} failed ({error.reason}). Port 993 takes tls = "implicit", 143 "starttls".'
        )
    # IMAPClient reports a connection that drops during the login as a refusal, too.
    is_answer = isinstance(error, LoginError) and not isinstance(error.__context__, IMAPClientAbortError)
    if wait := wait_asked_in(said, account.host, is_before_login=True):  # in the greeting
        return wait
    if said.startswith("* BYE") or (is_answer and is_temporary(said)):
        return NetworkFault(f"{server} is not available now: {said.removeprefix('* BYE').strip(' .')}.")
    if is_answer:
        fix = "Run `mailglean login`." if secret.is_token else "Check the user and the password."
        if account.oauth == "microsoft":
            fix += f" {IMAP_IS_OFF}"
        return LoginRefused(f"{server} refused the login of {account.user}: {said.rstrip('.')}. {fix}")
    return NetworkFault(f"Cannot reach {server}: {said.rstrip('.')}. Check host, port and the network.")
