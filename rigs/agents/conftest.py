import pytest

from rigs.agents.mock import MockModel
from rigs.agents.offline import only_loopback
from sage_action.runners.programs.releases import RELEASES


@pytest.fixture(autouse=True)
def offline():
    """The image is built before this, since it has a wider scope. Every server starts after it."""
    with only_loopback():
        yield


@pytest.fixture
def model(offline):
    with MockModel() as model:
        yield model


@pytest.fixture(params=RELEASES)
def name(request):
    return request.param
