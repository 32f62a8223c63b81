"""--metal takes the streaks of metal away, and leaves the metal."""

import numpy as np
import pytest
from beamtime import Beamtime, difference, every_form

PLASTIC = 0.008
BODY = [(0, 0, 0, 36, 33, 1e4, 0, PLASTIC)]


def pins(mu=1.5, height=1e4):
    return np.array([*BODY, (-12, 3, 0, 3.5, 3.5, height, 0, mu), (14, -5, 0, 3, 3, height, 0, mu)])


def streaks(volume):
    """The root mean square error of the plastic, away from its rim and the pins."""
    y, x = np.indices(volume.shape[1:]) - (volume.shape[1] - 1) / 2
    plastic = (np.hypot(x, y) < 29) & (np.hypot(x + 12, y + 3) > 8) & (np.hypot(x - 14, y - 5) > 8)
    return np.sqrt(np.mean((volume[1:-1, plastic] / PLASTIC - 1) ** 2))


@every_form
def test_streaks_go_and_the_metal_stays(tmp_path, form):
    scan = Beamtime(tmp_path, form, pins())
    plain, volume = scan.reconstruct(), scan.reconstruct("--metal")
    assert streaks(volume) < 0.15 < 1 < streaks(plain)
    assert volume[1:-1, 44, 35].min() > 0.5


@pytest.mark.parametrize("form", ["exchange", "cone-slabs"])
def test_a_part_is_as_in_the_whole(tmp_path, form):
    scan = Beamtime(tmp_path, form, pins(height=4), rows=14)
    whole = scan.reconstruct("--metal")
    assert streaks(whole) < 0.15
    scan.ranks = 3
    part = scan.reconstruct("--metal", "--region=50:90,30:70", "--slices=4:9", "--split=angle")
    assert difference(part, whole[4:9, 30:70, 50:90]) < 1e-3


def test_a_sample_without_metal_is_left_alone(tmp_path):
    scan = Beamtime(tmp_path)
    np.testing.assert_array_equal(scan.reconstruct(), scan.reconstruct("--metal"))
    assert scan.lines("metal:   0 voxels")


def test_a_dense_tube_is_refused(tmp_path):
    wall = [(0, 0, 0, 40, 40, 1e4, 0, 0.1), (0, 0, 0, 38, 38, 1e4, 0, -0.1)]
    assert "leave out --metal" in Beamtime(
        tmp_path, shapes=np.r_[wall, BODY] * [*[1] * 7, 0.5]
    ).refusal("--metal")
