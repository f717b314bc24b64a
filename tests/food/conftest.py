import pytest

from mailglean_models.analysis import analyze
from support import make_mail


@pytest.fixture
def read():
    """A colleague's mail through zones, category and food."""

    def run(body, subject="Thursday", **more):
        more.setdefault("From", "Mira Holt <mira@larkfield.example>")
        [result] = analyze([make_mail(subject, body, **more)], steps=("food",))
        assert result.error is None
        return result

    return run
