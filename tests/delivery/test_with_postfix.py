"""Real Postfix, through either front, to real Dovecot with the shipped Sieve script."""

import re

import dkim
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from dovecot import Dovecot
from postfix import PLUGINS, Postfix, documented
from support import free_port, make_mail, on_the_wire, wait_for

FORGED = b"X-Mailglean-Labels: hotel\nx-mailglean-labels: food,\n travel\nX-MAILGLEAN-LABELS: order\n"


@pytest.fixture
def dovecot():
    with Dovecot(sieve=(PLUGINS / "sieve" / "mailglean.sieve").read_text()) as server:
        yield server


def front(name, port, dovecot):
    if name == "milter":
        return f'[milter]\nlisten = "127.0.0.1:{port}"\ndeadline_seconds = 9\n'
    hop = f"lmtp://127.0.0.1:{dovecot.lmtp_port}"
    return f'[smtp]\nlisten = "127.0.0.1:{port}"\nnext_hop = "{hop}"\ndeadline_seconds = 60\n'


def fetched(dovecot, user="ann"):
    wait_for(lambda: dovecot.flags(user))
    with dovecot.client(user, readonly=True) as client:
        [mail] = client.fetch(client.search(), ["BODY.PEEK[]"]).values()
    return mail[b"BODY[]"]


def signed(mail):
    """The mail with a DKIM signature, and a function that verifies it."""
    key = rsa.generate_private_key(65537, 2048)
    forms = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL
    private = key.private_bytes(*forms, serialization.NoEncryption())
    public = key.public_key().public_bytes(forms[0], serialization.PublicFormat.SubjectPublicKeyInfo)
    record = b"v=DKIM1; p=" + b"".join(public.splitlines()[1:-1])
    signature = dkim.sign(mail, b"s", b"northlight.example", private, canonicalize=(b"simple", b"simple"))
    return signature + mail, lambda copy: dkim.verify(copy, dnsfunc=lambda *_, **__: record)


@pytest.mark.parametrize("name", ["milter", "lmtp"])
def test_the_keyword_arrives_and_the_mail_is_stored_once(mailglean, dovecot, name):
    port = free_port()
    mailglean.configure(front(name, port, dovecot))
    daemon = mailglean.serve()
    mail, verify = signed(on_the_wire(make_mail(To="Customers <all@northlight.example>") + b".dot\n"))
    # Without Postfix's own check, so that it is mailglean that removes the forged headers.
    with Postfix(dovecot.lmtp_port, documented(name, port) + "header_checks =\n") as postfix:
        with postfix.client() as client:
            client.sendmail(
                "a@northlight.example", ["ann@example.org", "bob@example.org"], on_the_wire(FORGED) + mail
            )
        for user in ("ann", "bob"):
            delivered = fetched(dovecot, user)
            assert re.findall(rb"(?im)^x-mailglean-labels: (.*)\r$", delivered) == [b"bill"]
            assert delivered.replace(b"X-Mailglean-Labels: bill\r\n", b"").endswith(mail) and verify(
                delivered
            )
            assert dovecot.flags(user) == {1: {"glean-bill"}}
    daemon.terminate()
    assert daemon.wait() == 0

    [bobs] = mailglean.json("query", "account:bob@example.org")
    assert bobs["labels"] == ["bill"] and "ann@" not in str(bobs)
    mailglean.configure(dovecot.account(mailglean.home))
    mailglean.run("run", "--once")
    assert len(mailglean.json("query")) == 1
    assert "Northlight" not in mailglean.logged() and "ann@" not in mailglean.logged()


def test_with_the_milter_down_mail_goes_on_without_its_forged_header(dovecot):
    with Postfix(dovecot.lmtp_port, documented("milter", free_port())) as postfix:
        with postfix.client() as client:
            client.sendmail("a@northlight.example", "ann@example.org", on_the_wire(FORGED + make_mail()))
        assert b"mailglean-labels" not in fetched(dovecot).lower()
        assert dovecot.flags() == {1: set()}


def test_the_pasted_lines_leave_an_attached_mail_alone(dovecot):
    body = b"--b\n" + FORGED + b"\nSee this.\n--b\nContent-Type: message/rfc822\n\n" + FORGED + make_mail()
    mail = on_the_wire(b"Subject: Fwd\nContent-Type: multipart/mixed; boundary=b\n\n" + body + b"--b--\n")
    with Postfix(dovecot.lmtp_port, documented("milter", free_port())) as postfix:
        with postfix.client() as client:
            client.sendmail("a@northlight.example", "ann@example.org", mail)
        assert fetched(dovecot).endswith(mail)


def test_with_dovecot_down_the_filter_defers_and_the_mail_arrives_later(mailglean, dovecot):
    port = free_port()
    mailglean.configure(front("lmtp", port, dovecot))
    mailglean.serve()
    dovecot.stop()
    with Postfix(dovecot.lmtp_port, documented("lmtp", port)) as postfix:
        with postfix.client() as client:
            client.sendmail("", "ann@example.org", on_the_wire(make_mail()))
        wait_for(lambda: "status=deferred" in postfix.log.read_text())
        dovecot.start()
        assert b"Return-Path: <>" in fetched(dovecot)
        assert "status=bounced" not in postfix.log.read_text()
