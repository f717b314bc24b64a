"""A real Dask scheduler over TLS, and two worker processes of which one is killed."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
import trustme
from distributed import Client, Security

from mailglean.config import load_config
from mailglean_models.corpus.records import read_records
from mailglean_models.corpus.rendering import render
from mailglean_models.errors import UserError
from support import free_port, wait_for


def rows(database):
    queries = (
        "SELECT id, fingerprint, category, error FROM messages",
        "SELECT message, label FROM labels",
        *(f"SELECT * FROM {table}" for table in ("fields", "zones")),
    )
    with closing(sqlite3.connect(database)) as connection:
        return [connection.execute(f"{query} ORDER BY 1, 2").fetchall() for query in queries]


def test_a_cluster_that_loses_a_worker_stores_what_a_local_run_does(mailglean, tmp_path):
    mails = [render(record) for record in read_records("train")[:900]]
    (mbox := tmp_path / "mbox").write_bytes(
        b"".join(b"From a Mon Mar  2 09:00:00 2026\n%s\n\n" % m for m in mails)
    )
    mailglean.run("import", mbox, "--no-subjects")
    local = rows(mailglean.database)

    authority, ca, pem = trustme.CA(), str(tmp_path / "ca.pem"), str(tmp_path / "node.pem")
    authority.cert_pem.write_to_path(ca)
    authority.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(pem)
    address = f"tls://127.0.0.1:{free_port()}"

    def dask(program, *arguments):
        common = [
            "--tls-ca-file",
            ca,
            "--tls-cert",
            pem,
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
        ]
        command = [sys.executable, "-m", f"distributed.cli.dask_{program}", *arguments, *common]
        mailglean.daemons.append(
            subprocess.Popen(command, cwd=tmp_path, env=mailglean.env, start_new_session=True)
        )
        return mailglean.daemons[-1]

    dask("scheduler", "--host", address)
    options = ("--no-nanny", "--nthreads", "1", "--host", "tls://127.0.0.1")
    workers = {name: dask("worker", address, "--name", name, *options) for name in ("one", "two")}
    mailglean.database = tmp_path / "cluster.db"
    mailglean.configure(f'[cluster]\nscheduler = "{address}"\nca_file = "{ca}"\ncert_file = "{pem}"')
    with Client(address, security=Security(tls_ca_file=ca, tls_client_cert=pem), timeout=90) as client:
        client.wait_for_workers(2, 90)
        importer = mailglean.start("import", mbox, "--no-subjects")
        busy = wait_for(lambda: [worker for worker, tasks in client.processing().items() if tasks])
        workers[client.scheduler_info()["workers"][busy[0]]["name"]].kill()
    assert importer.wait(120) == 0, mailglean.logged()
    assert len(local[0]) == len(mails) and rows(mailglean.database) == local


def test_mail_does_not_leave_the_machine_without_tls(mailglean):
    mailglean.configure('[cluster]\nscheduler = "tcp://scheduler.example:8786"')
    with pytest.raises(UserError, match="only over TLS"):
        load_config()
