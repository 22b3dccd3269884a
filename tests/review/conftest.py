import pytest

from tests.review.sources import KINDS, write_source


@pytest.fixture(scope="session")
def sources(tmp_path_factory):
    """A numbered video of each kind, by name."""
    folder = tmp_path_factory.mktemp("sources")
    return {name: write_source(folder / name, **how) for name, (how, _) in KINDS.items()}
