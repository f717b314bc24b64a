"""The daemon over a real Dovecot: its backfill beside bare analysis, its memory, idle CPU and delay.

python benchmarks/imap_backfill.py DATA [MAILS]

DATA holds `categories/` and `lists/`. MAILS takes a sample of that size in place of them all. Linux only.
"""

import base64
import os
import random
import shutil
import sqlite3
import statistics
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from mailglean.config import Config
from mailglean.pipeline import LABELLING_STEPS
from mailglean.store import Database
from mailglean.workers import Workers
from mailglean_models.datasets import read_jsonl
from mailglean_models.mail import identify, read_mailbox

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from dovecot import Dovecot
from support import Installation, make_mail, wait_for

_BATCH = 128
_IDLE_SECONDS = 30


def read_mails(data: Path) -> list[bytes]:
    records = (record for path in sorted(data.glob("categories/*.jsonl.gz")) for record in read_jsonl(path))
    mails = [base64.b64decode(record["raw_b64"]) for record in records]
    mails += [mail.data for path in sorted(data.glob("lists/*.mbox.gz")) for mail in read_mailbox(path)]
    random.Random(0).shuffle(mails)
    return mails


def bare_analysis(mails: list[bytes]) -> tuple[float, float]:
    """The seconds, by the clock and of CPU, that analysis alone takes."""
    with closing(Workers(Config.model_validate({}).settings, 0)) as workers:
        workers.analyze(mails[:_BATCH], LABELLING_STEPS)
        started, cpu = time.monotonic(), time.process_time()
        for start in range(0, len(mails), _BATCH):
            workers.analyze(mails[start : start + _BATCH], LABELLING_STEPS)
        return time.monotonic() - started, time.process_time() - cpu


def fill(server: Dovecot, mails: list[bytes]) -> None:
    server.flags()  # makes the Maildir
    owner = server.maildir().stat()
    for number, mail in enumerate(mails):
        path = server.maildir() / "cur" / f"{1700000000 + number}.mail:2,"
        path.write_bytes(mail)
        shutil.chown(path, owner.st_uid, owner.st_gid)
    with server.client() as client:  # a server in use knows its mails' sizes
        for start in range(1, len(mails) + 1, 500):
            client.fetch(range(start, start + 500), ["RFC822.SIZE"])


def family(pid: int) -> list[int]:
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [pid, *(int(child) for path in lists for child in path.read_text().split())]


def cpu_seconds(pids: list[int]) -> float:
    stats = (Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in pids)
    return sum(int(stat[11]) + int(stat[12]) for stat in stats) / os.sysconf("SC_CLK_TCK")


def peak_mb(pids: list[int]) -> float:
    statuses = (Path(f"/proc/{pid}/status").read_text() for pid in pids)
    return sum(int(status.partition("VmHWM:")[2].split()[0]) for status in statuses) / 1024


def measure(server: Dovecot, mailglean: Installation, mails: list[bytes]) -> None:
    mailglean.configure('subject_model = "none"\n' + server.account(mailglean.home))
    Database(f"sqlite:///{mailglean.database}").close()
    store = sqlite3.connect(mailglean.database)

    def value(query: str) -> int:
        return int((store.execute(query).fetchone() or [0])[0] or 0)

    daemon = mailglean.start()
    wait_for(lambda: value("SELECT count(*) FROM accounts"))
    pids = family(daemon.pid)
    started, own, workers = time.monotonic(), cpu_seconds(pids[:1]), cpu_seconds(pids[1:])
    wait_for(lambda: value("SELECT backfill_done FROM imap_folders") == len(mails), 3600)
    wait_for(lambda: not value("SELECT count(*) FROM imap_copies WHERE changes > 0"))
    seconds = time.monotonic() - started
    pids = family(daemon.pid)  # now with the worker that makes subjects
    own, workers = cpu_seconds(pids[:1]) - own, cpu_seconds(pids[1:]) - workers
    stored, placed = value("SELECT count(*) FROM messages"), value("SELECT count(*) FROM locations")
    print(
        f"{len(mails)} mails, {len(set(map(identify, mails)))} distinct: {stored} stored, in {placed} places"
    )
    tagged = sum(map(len, server.flags().values()))
    print(f"{tagged} keywords on the server, {value('SELECT count(*) FROM journal')} writes in the journal")
    print(f"backfill: {len(mails) / seconds:.0f} mails/s")
    print(
        f"  CPU a mail: daemon {1000 * own / len(mails):.2f} ms, workers {1000 * workers / len(mails):.2f} ms"
    )
    print(f"peak memory: daemon {peak_mb(pids[:1]):.0f} MB, with its workers {peak_mb(pids):.0f} MB")

    wait_for(lambda: not value("SELECT count(*) FROM subjects WHERE model_version IS NULL"), 3600)
    delays = []
    with server.client() as client:
        for uid in range(len(mails) + 1, len(mails) + 6):
            server.deliver(make_mail())
            started = time.monotonic()
            wait_for(lambda uid=uid: client.noop() and b"glean-bill" in client.get_flags([uid]).get(uid, ()))
            delays.append(time.monotonic() - started)
            time.sleep(1)
    print(f"delivery to keyword: {statistics.median(delays):.2f} s")
    before = cpu_seconds(pids)
    time.sleep(_IDLE_SECONDS)
    print(f"idle: {(cpu_seconds(pids) - before) / _IDLE_SECONDS:.2%} of a core")
    mailglean.close()
    bare, bare_cpu = bare_analysis(mails)
    print(
        f"bare analysis: {len(mails) / bare:.0f} mails/s, {1000 * bare_cpu / len(mails):.2f} ms of CPU a mail"
    )
    print(f"the backfill reaches {bare / seconds:.0%} of it")


def main() -> None:
    mails = read_mails(Path(sys.argv[1]))[: int(sys.argv[2]) if sys.argv[2:] else None]
    with (
        Dovecot() as server,
        tempfile.TemporaryDirectory() as home,
        closing(Installation(Path(home))) as mailglean,
    ):
        fill(server, mails)
        measure(server, mailglean, mails)


if __name__ == "__main__":
    main()
