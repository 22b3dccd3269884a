import numpy as np
import pytest

from dpa.tracks.colours import as_vector, colours_of
from dpa.tracks.estimates import WIDTH, sighted
from dpa.tracks.linking import link

GROUND = np.full((40, 20, 3), 120, np.uint8)


def dressed(top, bottom=(30, 30, 30)):
    picture = GROUND.copy()
    picture[:20, 4:16], picture[20:, 4:16] = top, bottom
    return colours_of(picture, GROUND, (0, 0, 1, 1))


def tracks_of(walkers, rng=None, missed=0.0):
    """Each walker is colours and a place by time. Gives the walkers that each track is made of."""
    rng, rows, owners = rng or np.random.default_rng(0), [], []
    for time_s in range(40):
        for number, (colours, place) in enumerate(walkers):
            x, y = place(time_s) + rng.normal(0, 0.002, 2)
            if 0 <= x <= 0.96 and rng.random() >= missed:
                rows.append(sighted(time_s, (x, y, 0.04, 0.15), colours, 4 / 3))
                owners.append(number)
    return [[owners[n] for n in track] for track in link(np.reshape(rows, (-1, WIDTH))).tracks]


@pytest.mark.parametrize("seed", range(10))
def test_walkers_who_cross_and_are_sometimes_missed_keep_their_tracks(seed):
    rng = np.random.default_rng(seed)

    def walker():
        start_s, speed, y, slope = rng.uniform((0, 0.05, 0.2, -0.01), (20, 0.1, 0.6, 0.01))
        start_x, speed = (0, speed) if rng.random() < 0.5 else (0.96, -speed)
        return dressed(rng.integers(0, 255, 3)), lambda t: np.array(
            [start_x + speed * (t - start_s), y + slope * (t - start_s)]
        )

    tracks = [own for own in tracks_of([walker() for _ in range(6)], rng, 0.1) if len(own) > 1]
    assert sorted(tuple(set(own)) for own in tracks) == [(n,) for n in range(6)]


def test_colours_tell_who_turned_back_where_two_met():
    def there_and_back(side):
        return lambda t: np.array([0.48 + side * 0.06 * abs(t - 6.0), 0.4])

    walkers = [
        (dressed((220, 30, 30)), there_and_back(1)),
        (dressed((30, 30, 220)), there_and_back(-1)),
    ]
    assert sorted(tuple(set(own)) for own in tracks_of(walkers)) == [(0,), (1,)]


def test_one_who_leaves_is_not_one_who_comes_in_there_later():
    colours = dressed((30, 30, 30))
    leaves, comes = (
        (lambda t: np.array([0.08 * t, 0.4])),
        (lambda t: np.array([2.3 - 0.08 * t, 0.4])),
    )
    assert sorted(tuple(set(own)) for own in tracks_of([(colours, leaves), (colours, comes)])) == [
        (0,),
        (1,),
    ]


def test_no_sightings_make_no_tracks():
    assert tracks_of([]) == []


def test_colours_follow_the_thing_and_not_the_ground():
    grass, picture = np.full_like(GROUND, (40, 160, 40)), np.full_like(GROUND, (40, 160, 40))
    picture[:20, 4:16], picture[20:, 4:16] = (220, 30, 30), (30, 30, 30)
    red, elsewhere, blue = map(
        as_vector,
        (dressed((220, 30, 30)), colours_of(picture, grass, (0, 0, 1, 1)), dressed((30, 30, 220))),
    )
    assert 5 * np.sum((red - elsewhere) ** 2) < np.sum((red - blue) ** 2)
