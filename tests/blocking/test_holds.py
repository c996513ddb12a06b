import numpy as np
import pytest

from refpipe.blocking.holds import STILL, _every_still

SHORTEST = 24


def joint_along(path):
    return np.outer(path, [1, 0, 0])[:, None]


def test_a_pause_is_found_through_a_shake():
    shake = 0.4 * STILL * np.sin(np.arange(60))
    drift = np.linspace(0, STILL, 60)
    path = np.r_[np.linspace(-1, -0.1, 20), drift + shake, np.linspace(0.15, 1, 20)]
    ((first, last),) = _every_still(joint_along(path), SHORTEST, STILL)
    assert (first, last) == pytest.approx((20, 79), abs=8)


def test_a_slow_even_move_is_no_pause():
    assert not _every_still(joint_along(np.arange(200) * 1.1 * STILL / SHORTEST), SHORTEST, STILL)
