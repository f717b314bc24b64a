import pytest

from mailglean_models.zoning import Zoner


@pytest.fixture(scope="session")
def zoner(tmp_path_factory):
    """The zoner that ships, whatever has been trained on this machine."""
    return Zoner.load(model_dir=tmp_path_factory.mktemp("no-models"))
