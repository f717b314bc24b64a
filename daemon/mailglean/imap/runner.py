"""One account's thread. It locks the account, connects, waits for work and recovers from faults."""

import logging
import threading
import time
import traceback
from contextlib import ExitStack, suppress
from functools import partial

from imapclient.exceptions import IMAPClientError

from mailglean.auth.credentials import Secret, secret_for
from mailglean.config import Account
from mailglean.imap.client import Client
from mailglean.imap.connection import Backoff, LoginRefused, connect, disconnect, interrupt
from mailglean.imap.download import Downloader
from mailglean.imap.mailbox import Mailbox
from mailglean.imap.preview import Preview
from mailglean.imap.refusals import Refused, describe
from mailglean.imap.session import Session
from mailglean.imap.throttling import MustWait, obeying_waits
from mailglean.imap.watcher import Watcher
from mailglean.ingest.pipeline import Pipeline
from mailglean.ingest.retraining import retrain
from mailglean.store.account_lock import AccountLock
from mailglean.store.accounts import set_account_state
from mailglean.store.errors import StoreError
from mailglean_models.errors import UserError

_STORE_CHECK_SECONDS = 2  # for other programs' changes, and for an account that another daemon holds
_MOVE_WAIT_SECONDS = 3  # a mail program without MOVE sends COPY first, and deletes the original afterwards
_RETRY_SECONDS = 3600
_SAME_SECRET_SECONDS = 6 * 3600  # until a refused password is tried again, as it may have been right
_PASSWORD_COMMAND_SECONDS = 900  # it is run seldom, because it may prompt the user
_STUCK_SECONDS = 1800
_IDLE_FOLDERS = 4  # each takes a connection: Dovecot allows 10 for all of a user's programs
_POLLS_WITH_IDLE = 3
_LONGEST_WAIT_ONCE = 60  # seconds: `run --once` ends if a server asks for more
_TRIES_ONCE = 10  # it takes three to set aside a mail on which the server hangs up

log = logging.getLogger(__name__)


class Runner:
    """Runs one account. `run` is None in a dry run. With `once`, it ends when nothing is left to do."""

    def __init__(self, account: Account, pipeline: Pipeline, run: str | None, once: bool) -> None:
        self.account = account
        self.error: str | None = None
        self.thread = threading.Thread(target=self._run, name=f"imap-{account.name}", daemon=True)
        self.preview = Preview(account.name, pipeline.database)
        self._pipeline = pipeline
        self._run_name = run
        self._once = once
        self._lock = AccountLock(pipeline.database, account.name)
        self._downloader = Downloader()
        self._backoff = Backoff()
        self._stopping, self._woken, self._has_new_mail = (threading.Event() for _ in range(3))
        self._client: Client | None = None
        self._secret: Secret | None = None
        self._busy_since: float | None = None
        self._next_retry = 0.0
        self._polls = 0
        self._is_all_idling = False

    def wake(self, has_new_mail: bool = False) -> None:
        if has_new_mail:
            self._has_new_mail.set()
        self._woken.set()

    def poll(self) -> None:
        """With IDLE on every folder, polling is only there to notice a silent connection."""
        self._polls += 1
        if not self._is_all_idling or self._polls % _POLLS_WITH_IDLE == 0:
            self.wake()

    def stop(self) -> None:
        """Ask the thread to finish the mail that it is working on, and end."""
        self._stopping.set()
        self.wake(has_new_mail=True)

    def hang_up(self) -> None:
        if client := self._client:
            interrupt(client)

    def is_stuck(self) -> bool:
        since = self._busy_since
        return since is not None and time.monotonic() - since > _STUCK_SECONDS

    def _run(self) -> None:
        try:
            while not self._stopping.is_set() and self._attempt():
                pass
        finally:
            self._lock.release()

    def _attempt(self) -> bool:
        """Work until done or until a fault. Returns whether to try again."""
        try:
            if self._wait_for_lock():
                with obeying_waits(self._pipeline.database, self.account):
                    self._work()
            return False
        except Exception as error:
            if self._stopping.is_set():
                return False
            self._fail(error)
            if isinstance(error, MustWait):
                return self._wait_as_asked(error.seconds)
            if self._once:
                self._stopping.wait(min(self._backoff.next(), 1))
                tries = 2 if isinstance(error, TimeoutError) else _TRIES_ONCE
                return not isinstance(error, UserError) and self._backoff.failures < tries
            if isinstance(error, LoginRefused):
                self._wait_for_another_secret()
            else:
                self._stopping.wait(self._backoff.next())
            return True

    def _wait_as_asked(self, seconds: float) -> bool:
        """Returns whether to try again."""
        seconds = max(seconds, self._backoff.next())
        if self._once and (seconds > _LONGEST_WAIT_ONCE or self._backoff.failures >= _TRIES_ONCE):
            return False
        self._stopping.wait(seconds)
        return True

    def _wait_for_lock(self) -> bool:
        if self._lock.take():
            return True
        log.warning(
            "%s: another mailglean is working on this account, and it is left to that.", self.account.name
        )
        while not self._once and not self._stopping.wait(_STORE_CHECK_SECONDS):
            if self._lock.take():
                log.info("%s: taking over.", self.account.name)
                return True
        return False

    def _work(self) -> None:
        self._secret = secret_for(self.account, self._pipeline.config)
        self._client = connect(self.account, self._pipeline.config, self._secret)
        with ExitStack() as cleanup:
            cleanup.callback(disconnect, self._client)
            cleanup.callback(setattr, self, "_busy_since", None)
            mailbox = Mailbox(self._client, self.account)
            session = Session(
                mailbox,
                self._pipeline,
                self._downloader,
                self._run_name,
                self._has_new_mail.is_set,
                self._learn,
                0 if self._once else _MOVE_WAIT_SECONDS,
                preview=self.preview,
            )
            watching: set[str] = set()
            while not self._stopping.is_set():
                if not self._once:
                    self._watch(mailbox, watching, cleanup)
                if self._round(session):
                    continue
                if self._once:
                    self._client.logout()
                    return
                self._wait_for_work(session)

    def _round(self, session: Session) -> bool:
        self._busy_since = time.monotonic()
        self._woken.clear()
        self._has_new_mail.clear()
        if not self._lock.take():
            raise StoreError("Another mailglean took this account over.")
        if time.monotonic() >= self._next_retry:
            self._next_retry = time.monotonic() + _RETRY_SECONDS
            session.retry()
        more = session.round()
        self._busy_since, self._backoff = None, Backoff()
        self._note(session.problem)
        return more

    def _learn(self) -> None:
        """Retrain now in `run --once`, which has no scheduler, so that new mail gains from corrections."""
        if self._once:
            with suppress(UserError):  # labelling goes on, and the end of the run tries again
                for report in retrain(
                    self._pipeline.database, self._pipeline.workers, only_for=self.account.name
                ):
                    log.info("%s", report)

    def _wait_for_work(self, session: Session) -> None:
        while not (self._stopping.is_set() or self._woken.wait(_STORE_CHECK_SECONDS)):
            if session.has_work():
                return

    def _watch(self, mailbox: Mailbox, watching: set[str], cleanup: ExitStack) -> None:
        self._is_all_idling = False
        if not mailbox.client.has_capability("IDLE"):
            return
        # A password command is not run again for each folder; a token may have expired meanwhile.
        secret = None if self._secret and self._secret.is_token else self._secret
        log_in = partial(connect, self.account, self._pipeline.config, secret)
        for name in sorted(mailbox.watched, key=lambda name: name in mailbox.labels_of_folder):
            if name not in watching and len(watching) < _IDLE_FOLDERS and mailbox.has_folder(name):
                watching.add(name)
                # The backfill's own moves into a mapped folder must not keep interrupting it.
                changed = (lambda _: self.wake()) if name in mailbox.labels_of_folder else self.wake
                cleanup.callback(Watcher(log_in, name, changed).stop)
        self._is_all_idling = all(
            name in watching or not mailbox.has_folder(name) for name in mailbox.watched
        )

    def _wait_for_another_secret(self) -> None:
        pause = _PASSWORD_COMMAND_SECONDS if self.account.password_command else self.account.poll_seconds
        until = time.monotonic() + _SAME_SECRET_SECONDS
        self._lock.release()  # another daemon may have the right one
        while time.monotonic() < until and not self._stopping.wait(pause):
            with suppress(UserError):
                if secret_for(self.account, self._pipeline.config) != self._secret:
                    return

    def _fail(self, error: Exception) -> None:
        if isinstance(error, UserError):
            self._note(str(error))
        elif isinstance(error, OSError | IMAPClientError | Refused):
            self._note(f"The connection to {self.account.host} failed: {describe(error)}.")
        else:  # the error's text may quote a mail, so it is left out
            place = traceback.extract_tb(error.__traceback__)[-1]
            self._note(
                f"Unexpected {type(error).__name__} at {place.filename}:{place.lineno}. Please report it."
            )
        with suppress(StoreError), self._pipeline.database.write() as connection:
            set_account_state(connection, self.account.name, last_error=self.error)

    def _note(self, error: str | None) -> None:
        """Log an error only when it changes, so an outage is one line. `run --once` reports at its end."""
        if error != self.error and not self._once:
            log.log(
                logging.ERROR if error else logging.INFO,
                "%s: %s",
                self.account.name,
                error or "working again.",
            )
        self.error = error
