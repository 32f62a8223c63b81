"""Zingers go by default, and what only looks like one stays."""

from dataclasses import replace

import corrected
import numpy as np
import pytest
from beamtime import COLUMNS, PARALLEL, Beamtime, difference, every_form, rod


def strike(scan, size):
    """Returns how many pixels were hit."""
    views, rows = len(scan.views), scan.orbit.rows
    for view in range(0, views, 7):
        row, column = view % rows, 3 + view * 13 % (COLUMNS - 6)
        scan.views[view, row : row + size, column : column + size] += 15000
    return np.count_nonzero(scan.views - scan.clean)


@every_form
@pytest.mark.parametrize("size", [1, 2])
def test_zingers_go(tmp_path, form, size):
    scan = Beamtime(tmp_path, form)
    right, scan.clean = scan.reconstruct(), scan.views.copy()
    hits = strike(scan, size)
    assert difference(scan.reconstruct(), right) < 0.01
    (line,) = scan.lines("pixels")
    assert "zingers" in line and int(line.split()[1]) >= hits
    assert difference(scan.reconstruct("--zingers=none"), right) > 0.04


def test_the_split_does_not_show(tmp_path):
    scan = Beamtime(tmp_path)
    scan.clean = scan.views.copy()
    strike(scan, 2)
    whole = scan.reconstruct("--precision=single")
    scan.ranks = 5
    for split in "slab", "angle":
        assert difference(scan.reconstruct("--precision=single", "--split", split), whole) < 1e-5


def assert_none_found(scan, *options):
    scan.reconstruct(*options)
    assert "zingers" not in "".join(scan.lines("pixels"))


@pytest.mark.parametrize("photons", [0.5, 5, 200])
def test_low_counts_stay(tmp_path, photons):
    scan = Beamtime(tmp_path, photons=photons, dark=0)
    scan.flats = scan.empty(200)
    assert_none_found(scan)


SPECKS = [
    (x, y, z, 0.9, 0.9, 0.9, 0, -0.3) for x, y, z in [(25, 3, 0.5), (-9, 14, -1.5), (2, -20, 2.4)]
]
WIRES = [(x, 15, 0, 0.7, 0.7, 1e4, 0, 1) for x in (-3, -0.5, 2, 20)]


@pytest.mark.parametrize("shapes", [SPECKS, WIRES], ids=["pores", "wires"])
@pytest.mark.parametrize("step", [0.5, 6])
@pytest.mark.parametrize("noisy", [True, False])
def test_specks_and_wires_stay(tmp_path, shapes, step, noisy):
    scan = Beamtime(tmp_path, shapes=np.r_[rod(), shapes], degrees=np.arange(0, 180, step))
    if not noisy:
        scan.views, scan.flats, scan.darks = (
            scan.transmission,
            1 + 0.0 * scan.flats,
            0.0 * scan.darks,
        )
    assert_none_found(scan)


def test_phase_fringes_stay(tmp_path):
    scan = Beamtime(tmp_path, rows=16, degrees=np.arange(0, 180, 2.0))
    bubbles = [
        (x, y, z, r, r, r, 0, -0.0004)
        for x, y, z, r in [(20, 4, 0, 2), (-9, -17, 3, 1.5), (3, 9, -4, 4)]
    ]
    shapes = np.r_[rod(mu=0.0004), bubbles]
    attenuation = replace(PARALLEL, rows=16, degrees=scan.orbit.degrees).project(shapes)
    fringes = corrected.propagate(attenuation, 1500, 20, 10, 1e-3)
    assert fringes.max() > 1.3
    scan.views = scan.expose(fringes)
    assert_none_found(scan)
