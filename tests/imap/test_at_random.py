"""Whatever the owner does and wherever the connection breaks, the mailbox ends up as the owner left it."""

import random

import pytest

from support import make_mail

LABELS = ("bill", "taxes")
COMMANDS = ("SELECT", "SEARCH", "FETCH", "BODY.PEEK", "UID STORE", "UID (COPY|MOVE)", "EXPUNGE")


@pytest.mark.parametrize("seed", range(2))
def test_random_use_with_random_faults(any_home, seed):
    home, chance = any_home, random.Random(seed)
    home.configure(label_folders={"taxes": "Taxes"})
    home.add(0, "Taxes")
    expected, corrected = {}, {}

    def mails():
        for folder in ("INBOX", "Taxes"):
            with home.client(folder) as client:
                for uid, data in client.fetch(client.search(), ["ENVELOPE", "FLAGS"]).items():
                    tags = {flag.decode()[6:] for flag in data[b"FLAGS"] if flag != b"\\Recent"}
                    yield data[b"ENVELOPE"].message_id.decode(), folder, uid, tags

    for step in range(8):
        for name, folder, uid, tags in list(mails()):
            if chance.random() < 0.25:
                label = chance.choice(LABELS)
                with home.client(folder) as client:
                    (client.remove_flags if label in tags else client.add_flags)([uid], [f"glean-{label}"])
                expected[name] ^= {label}
                corrected[name, label] = label not in tags
        expected[name := f"<{step}@example.org>"] = {"bill"}
        home.append(make_mail(Message_ID=name, From=f"billing@firm{step}.example"))  # so nothing is learned
        for _ in range(2):
            chance.choice([home.proxy.before, home.proxy.after])(chance.choice(COMMANDS))
        home.sync()

        assert sorted((name, folder, tags) for name, folder, _, tags in mails()) == [
            (name, "Taxes" if "taxes" in tags else "INBOX", tags) for name, tags in expected.items()
        ]
        rows = home.rows("SELECT message_id, label, present FROM corrections JOIN messages ON id = message")
        assert {(name, label): present for name, label, present in rows} == corrected
