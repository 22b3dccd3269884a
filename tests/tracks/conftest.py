import pytest

import dpa
from tests.figures import GREEN, PEOPLE, files, person

PLACES = """
[cameras.gate.lines]
door = [[0.5, 0], [0.5, 1]]
[cameras.gate.zones]
till = [[0.6, 0.5], [0.9, 0.5], [0.9, 0.9], [0.6, 0.9]]
"""
WALKERS = (
    person(4, 12),
    person(6, 14, (0.98, 0.02), GREEN),  # who meets the first
    # Through three files: hovering on the line across one cut, and in the zone across the next.
    person(24, 72, (0.02, 0.49, 0.51, 0.49, 0.51, 0.75, 0.75, 0.75, 0.98)),
)


@pytest.fixture(scope="session")
def gate(tmp_path_factory):
    """Four files of half a minute, from 08:00, and the settings beside them."""
    folder = tmp_path_factory.mktemp("gate")
    (folder / "places.toml").write_text(PLACES)
    return files(folder / "videos", 120, 30, *WALKERS)


@pytest.fixture(scope="session")
def tracked(gate):
    """Their results, not to be changed."""
    folder = gate[0].parents[2]
    settings = {"find": "person", "detector": PEOPLE[-1], "config": folder / "places.toml"}
    dpa.scan(folder / "videos", folder / "out", tracks=True, **settings)
    return folder / "out"
