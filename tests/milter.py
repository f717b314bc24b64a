"""The mail server's side of the milter protocol."""

import socket
import struct

from support import BILL


def packet(kind, data=b""):
    return struct.pack("!I", len(data) + 1) + kind + data


NEGOTIATE = packet(b"O", struct.pack("!III", 6, 0x1FF, 0x1FFFFF))
ENVELOPE = packet(b"M", b"<a@example.org>\0") + packet(b"R", b"<ann@example.org>\0")
LABELLED, ACCEPT = packet(b"h", b"X-Mailglean-Labels\0bill\0"), packet(b"a")


def mail_packets(body=BILL, forged=0):
    headers = packet(b"L", b"Subject\0Your invoice\0") + packet(b"L", b"x-mailglean-labels\0food\0") * forged
    return ENVELOPE + headers + packet(b"N") + packet(b"B", body.encode()) + packet(b"E")


def until_accepted(connection):
    received = b""
    while not received.endswith(ACCEPT):
        received += (more := connection.recv(4096))
        assert more, "the milter hung up"
    return received


def answers(port, packets):
    with socket.create_connection(("127.0.0.1", port)) as connection:
        connection.sendall(NEGOTIATE + packets)
        return until_accepted(connection)
