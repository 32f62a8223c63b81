"""What cannot be is put right or refused before the work, and the advice leads to the volume."""

import re

import h5py
import numpy as np
import pytest
from beamtime import COLUMNS, Beamtime, difference, every_form, level, rod
from program import refuse


def advice(message, option):
    return option + "=" + re.search(rf"{option} ([\d:,]*\d)", message)[1]


def block_by_a_post(scan):
    """Returns the views that it touches."""
    across = np.arange(COLUMNS) - 48 - 900 * np.cos(np.radians(scan.orbit.degrees))[:, None, None]
    scan.views = scan.expose(
        scan.transmission * np.exp(-0.05 * np.sqrt(np.maximum(90**2 - across**2, 0)))
    )
    return np.flatnonzero((np.abs(across) < 90).any(axis=(1, 2)))


@every_form
@pytest.mark.parametrize("radius", [33, 60])
def test_the_advice_on_blocked_views_leads_to_the_volume(tmp_path, form, radius):
    scan = Beamtime(tmp_path, form, rod(radius, 0.01))
    blocked = block_by_a_post(scan)
    message = scan.refusal()
    assert not list(tmp_path.glob("volume*"))
    right = scan.reconstruct("--skip-views", ",".join(map(str, blocked)))
    assert difference(scan.reconstruct(advice(message, "--skip-views")), right) < 0.05


def test_the_advice_keeps_the_views_that_were_skipped(tmp_path):
    scan = Beamtime(tmp_path)
    scan.views[3:5] = scan.views[70:74] = scan.darks[0]
    assert advice(scan.refusal("--skip-views=3:5"), "--skip-views") == "--skip-views=3:5,70:74"


def test_blank_views_are_refused_before_the_search_for_the_centre(tmp_path):
    scan = Beamtime(tmp_path, center=None)
    scan.views[50:] = scan.darks[0]
    assert "--skip-views 50:120 " in refuse("info", *scan.write())


def test_views_in_golden_order(tmp_path):
    scan = Beamtime(tmp_path, degrees=np.arange(120) * 111.246 % 180)
    assert level(scan.reconstruct()) < 0.01
    scan.views[40:46] = scan.darks[0]
    assert "--skip-views 40:46 " in scan.refusal()


def test_views_without_the_sample_are_refused(tmp_path):
    scan = Beamtime(tmp_path)
    scan.views[:4] = scan.empty(4)
    assert "--skip-views 0:4 " in scan.refusal()


@every_form
def test_a_lone_blocked_view_is_filled(tmp_path, form):
    scan = Beamtime(tmp_path, form)
    right = scan.reconstruct()
    scan.views[77, :, :50] = scan.darks[0, :, :50]
    assert difference(scan.reconstruct(), right) < 0.01
    assert scan.lines("views:   77 ")


@pytest.mark.parametrize("radius", [33, 60])
def test_a_transmission_far_over_one(tmp_path, radius):
    scan = Beamtime(tmp_path, shapes=rod(radius, 0.01))
    flats, scan.flats = scan.flats, 0 * scan.flats + 101
    assert "flats" in scan.refusal()
    scan.flats, scan.views = flats, (1e4 * scan.transmission).astype("u2")
    assert "--white" in scan.refusal("--values=transmission")
    assert level(scan.reconstruct("--white=1e4", "--darks=none"), 0.01) < 0.02


@every_form
def test_unsigned_counts_that_were_stored_as_signed(tmp_path, form):
    scan = Beamtime(tmp_path, form, photons=40000)
    scan.views, scan.flats, scan.darks = (
        s.view("i2") for s in (scan.views, scan.flats, scan.darks)
    )
    assert "stored as signed" in scan.refusal()


def test_darks_that_are_brighter_than_the_views(tmp_path):
    scan = Beamtime(tmp_path)
    scan.darks = scan.empty(8, 0.6)
    assert "--darks" in scan.refusal()
    assert level(scan.reconstruct("--darks=100")) < 0.01


@pytest.mark.parametrize(("first", "beam"), [(80, 1), (30, 1), (20, 0)])
def test_the_advice_names_the_bad_views_however_many(tmp_path, first, beam):
    """The sample falls off, or the beam is lost."""
    scan = Beamtime(tmp_path)
    scan.views[first:] = scan.empty(120 - first, beam)
    assert f"--skip-views {first}:120 " in scan.refusal()


def test_a_sample_that_leaves_the_view_is_no_leap(tmp_path):
    shapes = np.array([(52, 0, 0, 15, 15, 1e4, 0, 0.02)])
    scan = Beamtime(tmp_path, shapes=shapes, degrees=np.arange(0, 360, 1.0), center=82)
    scan.reconstruct()
    assert not scan.lines("views")


def test_a_sample_that_dries_over_more_than_a_turn_is_no_leap(tmp_path):
    scan = Beamtime(tmp_path, degrees=np.arange(0, 400, 1.3))
    scan.views = scan.expose(
        scan.transmission ** np.linspace(1, 0.8, len(scan.views))[:, None, None]
    )
    assert level(scan.reconstruct(), 0.9 * 0.015) < 0.02
    assert not scan.lines("views")


@pytest.mark.parametrize(("unit", "factor"), [("rad", 1), ("degrees", np.pi / 180)])
def test_angles_of_any_range_in_the_other_unit(tmp_path, unit, factor):
    scan = Beamtime(tmp_path, degrees=np.arange(0, 200, 2.0))
    command = scan.command([])
    with h5py.File(command[1], "a") as file:
        file["exchange/theta"][:] = scan.orbit.degrees * factor
        file["exchange/theta"].attrs["units"] = unit
    assert level(scan.reconstruct(advice(refuse(*command), "--angles"))) < 0.01
