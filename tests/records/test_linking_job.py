"""The daemon's linking gives way to a flood of mail, and catches up when it ends."""

from itertools import count
from types import SimpleNamespace

import pytest

from mailglean.config import load_config
from mailglean.jobs import linking
from mailglean.jobs.component import Context
from stated import bill, stored_records


@pytest.fixture
def clock(monkeypatch):
    """Each step of the job seems to take a second of CPU time. The time of day stands still."""
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now, thread_time=count().__next__)
    monkeypatch.setattr(linking, "time", clock)
    return clock


@pytest.mark.parametrize("cause", ["mail stops", "time is up"])
def test_linking_rests_only_while_mail_keeps_coming_and_not_for_ever(sqlite_store, clock, cause):
    def steps():
        for _ in range(10):
            job.step()
        return len(stored_records(sqlite_store))

    job = linking.Linking(Context(load_config(), SimpleNamespace(database=sqlite_store.database)))
    job._wake.set()  # as each stored mail does
    sqlite_store.add(bill(), "home")
    assert steps() == 1
    sqlite_store.add(bill(number="K-5520", amount="12.00"), "home")
    assert steps() == 1
    if cause == "mail stops":
        job._wake.clear()
        clock.now += 6
    for _ in range(10 * (cause == "time is up")):
        clock.now += 4
        job.step()
    assert steps() == 2
