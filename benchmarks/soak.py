"""Generated mail through Dovecot and the milter, while the daemon is killed and owners change things.

    python benchmarks/soak.py [MAILS] [--minutes LIMIT] [--seed SEED]

MAILS is a million by default. At the time limit, or on SIGUSR1, no more is sent and the checks begin. SIGTSTP
(Ctrl-Z) pauses it with all that it started, and SIGCONT resumes. If a check fails, the store is kept.

Every mail must be stored that the milter answered, or that stayed in a watched folder. A mail that is at the
milter when a kill comes gets no answer. A mail server then either sends it again or delivers it unlabelled,
and the soak does both. If it is not sent again and no account has it, it may be missing, but never doubled.

The seed fixes the mail. Where a kill lands, and so what an owner finds, also depends on timing.
"""

import argparse
import os
import shutil
import signal
import socket
import sqlite3
import sys
import tempfile
import threading
import time
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from itertools import chain, islice
from pathlib import Path
from random import Random

from growth import mail_packets
from measuring import cpu_seconds, family, proportional_mb
from soak_checks import Finding, Sent, check_corrections, check_memory, check_rebuild, check_server
from soak_mail import Mail, address_of, generated
from soak_owner import Deeds, Owner

from dovecot import Dovecot
from mailglean.config import load_config
from milter import NEGOTIATE, until_accepted
from support import Installation, kill_group

_MAILS_AN_OWNER, _CONNECTIONS, _KILLS = 100_000, 32, 24
_BOTH_WAYS = 0.25  # the share of an account's mail that passes the milter first
_CALM = 0.2, 0.8  # no kills come in this part of the run, so that a leak has time to show
_POLL_SECONDS, _PATIENCE = 0.25, 7200  # patience is counted in polls, which a pause does not use up
_DOVECOT = "mail_location = mdbox:~/mdbox\ndefault_vsz_limit = 1G"
_TRACE = b"Return-Path: <a@example.org>\r\nReceived: from relay.example by mx.example.org\r\n"
_UNLINKED = "SELECT (SELECT count(*) FROM record_queue) + (SELECT count(*) FROM thread_queue)"
_UNTAGGED = "SELECT count(*) FROM imap_copies WHERE owner IN (SELECT name FROM accounts) AND changes > 0"
_LINKING_LAG = 40  # linking gives way to a flood, so its queues may be this many times longer than the others


class Daemon:
    """The daemon, which is started again after each kill."""

    def __init__(self, mailglean: Installation) -> None:
        self.lives: list[list[float]] = []  # the readings of memory
        self.crashes: list[str] = []
        self._mailglean = mailglean
        self._killer: threading.Timer | None = None
        self._start()

    def _start(self) -> None:
        self.process, self._killer = self._mailglean.start(), None
        self.lives.append([])
        with suppress(OSError):  # Linux may share the CPU by session, and the daemon has its own
            Path(f"/proc/{self.process.pid}/autogroup").write_text(str(os.nice(0)))

    def kill_in(self, seconds: float) -> None:
        if not self._killer:
            self._killer = threading.Timer(seconds, kill_group, [self.process])
            self._killer.start()

    def revive(self, wait_for_kill: bool = False) -> None:
        if self._killer and wait_for_kill:
            self._killer.join()
        if (status := self.process.poll()) is not None:
            if not (self._killer and status == -signal.SIGKILL):
                self.crashes.append(f"status {status}")
                assert len(self.crashes) < 5, self._mailglean.logged()[-2000:]
            self._start()

    def read_memory(self) -> None:
        with suppress(OSError, IndexError):  # a process has just ended
            self.lives[-1].append(proportional_mb(family(self.process.pid)))


class Soak:
    def __init__(self, mailglean: Installation, total: int, seed: int, stack: ExitStack) -> None:
        self.is_stopping = False
        self._mailglean, self._total, self._random = mailglean, total, Random(seed)
        self._wave = min(5000, max(100, total // 50))
        self._socket = mailglean.home / "milter"
        self._sent, self._deeds = Sent(), Deeds()
        self._deferred: list[Mail] = []  # for the milter, once it is back
        self._threads = stack.enter_context(ThreadPoolExecutor(_CONNECTIONS))
        server = stack.enter_context(Dovecot(settings=_DOVECOT))
        database = stack.enter_context(closing(load_config(mailglean.config).open_database()))
        self._store = stack.enter_context(closing(sqlite3.connect(mailglean.database, timeout=3600)))
        names = [f"owner{n}" for n in range(max(2, total * 8 // 10 // _MAILS_AN_OWNER))]
        self._owners = []
        # With so long a deadline, the milter answers only when it has stored the mail.
        settings = f'subject_model = "none"\n[milter]\nlisten = "{self._socket}"\ndeadline_seconds = 86400\n'
        for n, name in enumerate(names):
            client = stack.enter_context(server.client(name))
            client.socket().settimeout(None)
            self._owners.append(owner := Owner(name, client, database, self._deeds, self._random, n % 2 == 1))
            settings += server.account(
                *(mailglean.home, name, name),
                folders=[folder for folder in owner.watched if folder != "Bills"],
                label_folders={"bill": "Bills"},
                addresses=[address_of(name)],
            )
        mailglean.configure(settings)
        without_account = [f"guest{n}@example.org" for n in range(max(1, len(names) // 4))]
        self._mails = generated(names + without_account, total, Random(seed))
        self._daemon = Daemon(mailglean)

    def feed(self) -> None:
        """Send the mail in waves, each when the daemon has nearly caught up with the last."""
        waves = -(-self._total // self._wave)
        chance = min(0.5, _KILLS / (waves * (1 - _CALM[1] + _CALM[0])))
        seconds, progress = 1.0, self._progress()
        next(progress)
        for wave in range(waves):
            if self.is_stopping:
                break
            started = time.monotonic()
            if not _CALM[0] <= wave / waves < _CALM[1] and self._random.random() < chance:
                self._daemon.kill_in(self._random.uniform(0, min(seconds, 20)))
            self._send(list(islice(self._mails, self._wave)))
            for owner in self._owners:
                owner.act(self._wave // len(self._owners))
            self._wait_for_backlog(self._wave)
            self._daemon.read_memory()
            seconds = time.monotonic() - started
            if (wave + 1) % min(5, waves) == 0:
                print(next(progress), flush=True)

    def _send(self, mails: list[Mail]) -> None:
        self._sent.owners += (mail.owner for mail in mails)
        accounts = {owner.name: owner.client for owner in self._owners}
        self._through_milter(
            [
                m
                for m in mails
                if m.owner not in accounts or (not m.is_sent and self._random.random() < _BOTH_WAYS)
            ]
        )
        self._random.shuffle(mails)  # so that an answer can come before its question
        for name, client in accounts.items():
            for folder, trace in (("INBOX", _TRACE), ("Sent", b"")):
                theirs = (mail for mail in mails if mail.owner == name and mail.is_sent == (folder == "Sent"))
                if delivered := {mail.number: trace + mail.data for mail in theirs}:
                    client.multiappend(folder, delivered.values())
                    self._sent.checksums |= {number: zlib.crc32(data) for number, data in delivered.items()}

    def _through_milter(self, mails: list[Mail]) -> None:
        mails = self._deferred + mails
        shares = (mails[n::_CONNECTIONS] for n in range(_CONNECTIONS))
        self._deferred = list(chain.from_iterable(self._threads.map(self._converse, shares)))

    def _converse(self, mails: list[Mail]) -> list[Mail]:
        """Speak milter over one connection. Returns the mails that are to be sent again."""
        with socket.socket(socket.AF_UNIX) as connection:
            try:
                connection.connect(str(self._socket))
                connection.sendall(NEGOTIATE)
            except OSError:
                return mails
            for at, mail in enumerate(mails):
                try:
                    connection.sendall(mail_packets(mail.data, address_of(mail.owner)))
                    until_accepted(connection)
                except (OSError, AssertionError):  # the milter hung up
                    self._sent.in_flight.add(mail.number)
                    return mails[at + mail.number % 2 :]
                self._sent.answered.add(mail.number)
        return []

    def _wait_for_backlog(self, allowed: int) -> None:
        last, polls = None, 0
        while True:
            self._daemon.revive()
            if (backlog := self._backlog(is_exact=not allowed)) <= allowed:
                return
            last, polls = backlog, (polls + 1) * (backlog == last)
            assert polls < _PATIENCE, f"The daemon has stalled with a backlog of {backlog}."
            time.sleep(_POLL_SECONDS)

    def _backlog(self, is_exact: bool) -> int:
        """The mails that wait to be read, linked or tagged. If exact, also unread changes and open moves."""
        query = "SELECT owner, folder, next_uid - oldest_uid, modseq FROM imap_folders"
        known = {(owner, folder): rest for owner, folder, *rest in self._store.execute(query)}
        [(untagged,)], [(unlinked,)] = map(self._store.execute, (_UNTAGGED, _UNLINKED))
        backlog = untagged + (unlinked if is_exact else unlinked // _LINKING_LAG)
        for owner in self._owners:
            owner.client.noop()
            for folder in owner.watched:
                status = owner.client.folder_status(folder, ["UIDNEXT", "HIGHESTMODSEQ"])
                read, modseq = known.get((owner.name, folder), (0, 0))
                backlog += status[b"UIDNEXT"] - read + (is_exact and modseq != status[b"HIGHESTMODSEQ"])
        if is_exact:
            backlog += self._store.execute("SELECT count(moved_at) FROM imap_copies").fetchone()[0]
        return int(backlog)

    def _progress(self) -> Iterator[str]:
        """Yield a line on the mail since the last one. It has no CPU time if the daemon was killed."""
        mails, life, before, then = 0, 0, [0.0, 0.0], time.monotonic()
        while True:
            new, lives = len(self._sent.owners) - mails, self._daemon.lives
            line = f"{mails + new:9,} mails, {new / (time.monotonic() - then):4.0f}/s, {len(lives) - 1} kills"
            with suppress(OSError):
                pids = family(self._daemon.process.pid)
                used = [cpu_seconds(pids[:1]), cpu_seconds(pids[1:])]
                if life == len(lives) and new and lives[-1]:
                    own, workers = (1000 * (now - was) / new for now, was in zip(used, before, strict=True))
                    line += (
                        f", CPU a mail {own:.2f} ms + workers {workers:.2f} ms, PSS {lives[-1][-1]:.0f} MB"
                    )
                life, before = len(lives), used
            mails, then = mails + new, time.monotonic()
            yield line

    def settle(self) -> None:
        """Let the running daemon finish all its work, and stop it."""
        self._daemon.revive(wait_for_kill=True)
        while self._deferred:
            time.sleep(_POLL_SECONDS)
            self._daemon.revive()
            self._through_milter([])
        for _ in range(3):  # work is not always in a queue, as between reading a change and writing it down
            time.sleep(2)
            self._wait_for_backlog(0)
        self._daemon.process.terminate()
        self._daemon.process.wait()

    def findings(self) -> Iterator[Finding]:
        sent, daemon = self._sent, self._daemon
        both = len(sent.answered & sent.checksums.keys())
        print(
            f"{len(sent.owners):,} mails: {len(sent.checksums):,} through IMAP, {len(sent.answered):,}",
            end="",
        )
        print(f" through the milter, {both:,} of them both ways. {len(daemon.lives) - 1} kills.")
        print("The owners:", ", ".join(f"{times:,} {deed}" for deed, times in self._deeds.counts.items()))
        kinds = self._store.execute("SELECT kind, count(*) FROM records GROUP BY kind")
        print("Records:", ", ".join(f"{times:,} {kind}" for kind, times in kinds))
        yield Finding("ends of the daemon without a kill", daemon.crashes, len(daemon.lives))
        log = self._mailglean.logged().splitlines()
        errors = [line for line in log if any(word in line for word in ("ERROR", "Traceback", "Unexpected"))]
        yield Finding("errors in the log", errors, len(log))
        yield from check_memory(daemon.lives)
        yield from check_server(self._store, self._owners, sent, self._deeds)
        yield from check_corrections(self._store, self._deeds)
        config = load_config(self._mailglean.config)
        yield from check_rebuild(self._store, config, self._mailglean.home / "rebuilt.db")


def _pause(*_: object) -> None:
    """Stop with all descendants. They lead process groups of their own, which Ctrl-Z does not reach."""
    pids = [os.getpid()]
    for pid in pids:
        with suppress(OSError):
            if pid != pids[0]:
                os.kill(pid, signal.SIGSTOP)
            pids += family(pid)[1:]
    os.kill(pids[0], signal.SIGSTOP)
    for pid in reversed(pids[1:]):
        with suppress(OSError):
            os.kill(pid, signal.SIGCONT)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("mails", type=int, nargs="?", default=1_000_000)
    parser.add_argument("--minutes", type=float, default=0)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    home, started, failed = Path(tempfile.mkdtemp(prefix="soak-")), time.monotonic(), 0
    print(f"Process {os.getpid()}. The store and the log are in {home}.")
    with ExitStack() as stack:
        mailglean = stack.enter_context(closing(Installation(home)))
        soak = Soak(mailglean, arguments.mails, arguments.seed, stack)
        for number in (signal.SIGUSR1, signal.SIGALRM):
            signal.signal(number, lambda *_: setattr(soak, "is_stopping", True))
        signal.signal(signal.SIGTSTP, _pause)
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 60 * arguments.minutes)
        soak.feed()
        soak.settle()
        print(f"All is sent and settled after {(time.monotonic() - started) / 60:.1f} minutes.")
        for finding in soak.findings():
            print(finding)
            failed += bool(finding.faults)
    print(f"{failed} checks failed. It took {(time.monotonic() - started) / 60:.1f} minutes.")
    if failed:
        sys.exit(1)
    shutil.rmtree(home)


if __name__ == "__main__":
    main()
