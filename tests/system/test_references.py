"""Flats and darks that are not what they claim to be are left out, and doses are applied."""

import h5py
import numpy as np
import pytest
from beamtime import DARK, MU, Beamtime, difference, every_form, level, rod
from image_files import write_image
from program import read_volume, succeed


@every_form
def test_a_clean_scan_has_nothing_to_report(tmp_path, form):
    scan = Beamtime(tmp_path, form)
    assert level(scan.reconstruct()) < 0.01
    assert not scan.lines(("warning", "unused", "air", "views", "edges", "stripes", "pixels"))


@every_form
def test_outlying_frames_are_left_out_and_named(tmp_path, form):
    scan = Beamtime(tmp_path, form)
    right = scan.reconstruct()
    scan.darks[:2], scan.darks[5] = scan.flats[:2], scan.empty(1, 0.05)
    scan.flats[0], scan.flats[3], scan.flats[4] = scan.views[0], scan.darks[7], scan.empty(1, 1.6)
    scan.flats[11] = 0
    assert difference(scan.reconstruct(), right) < 0.025  # the noise of fewer flats
    (line,) = scan.lines("unused:")
    assert "flats 0,3:5,11 and darks 0:2,5," in line


@every_form
@pytest.mark.parametrize(
    "shapes", [rod(), rod(70, 0.008), rod(mu=0.002)], ids=["rod", "wide", "faint"]
)
def test_the_sample_in_a_whole_series(tmp_path, form, shapes):
    scan = Beamtime(tmp_path, form, shapes)
    right = scan.reconstruct()
    scan.flats[6:] = scan.expose(scan.transmission[[-1] * 6])
    assert abs(scan.reconstruct().mean() / right.mean() - 1) < 0.01
    assert "flats 6:12," in scan.lines("unused:")[0]


def test_a_beam_that_fades_and_moves_keeps_its_flats(tmp_path):
    scan = Beamtime(tmp_path, "solver")
    drift = np.linspace(0.6, 0.8, scan.orbit.rows)[:, None]
    scan.flats[6:] = scan.expose(np.broadcast_to(drift, scan.flats[6:].shape))
    scan.views = scan.expose(
        scan.transmission * (1 + np.linspace(0, 1, 120)[:, None, None] * (drift - 1))
    )
    assert level(scan.reconstruct()) < 0.01
    assert not scan.lines(("unused", "air"))


def test_all_references_are_used_on_request(tmp_path):
    scan = Beamtime(tmp_path)
    scan.flats[:3] = scan.views[0]
    assert level(scan.reconstruct("--all-references")) > 0.1
    assert not scan.lines("unused")


@pytest.mark.parametrize("count", [1, 2, 12])
def test_a_zinger_in_a_flat_or_a_dark_makes_no_ring(tmp_path, count):
    scan = Beamtime(tmp_path)
    scan.flats, scan.darks = scan.flats[:count], scan.darks[:count]
    right = scan.reconstruct()
    scan.flats[-1, 3, 60], scan.darks[0, 2, 40] = 50000, 9000
    assert difference(scan.reconstruct(), right) < (0.003 if count > 1 else 0.02)
    assert not scan.lines("unused")


@pytest.mark.parametrize("value", [0, DARK])
def test_flats_without_beam_are_refused(tmp_path, value):
    scan = Beamtime(tmp_path)
    scan.flats[:] = value
    assert "--white" in scan.refusal()


@pytest.mark.parametrize("form", ["cone-slabs", "solver"])
def test_recorded_exposures_and_ring_current(tmp_path, form):
    """No air is in view, so only the file can tell."""
    scan = Beamtime(tmp_path, form, rod(62, 0.008))
    right = scan.reconstruct()
    current = 1 - 0.3 * (np.arange(len(scan.views)) % 25) / 25
    scan.views, scan.flats = (
        scan.expose(scan.transmission * current[:, None, None]),
        scan.empty(12, 0.5),
    )
    command = scan.command([])
    with h5py.File(command[1], "a") as file:
        file["scan/instrument/detector/count_time"] = np.pad(
            0 * current + 2, (14, 6), constant_values=1
        )
        file["scan/control/data"] = np.pad(200 * current, (14, 6), constant_values=200)
    succeed(*command, ranks=scan.ranks)
    assert abs(read_volume(tmp_path / "volume.h5").mean() / right.mean() - 1) < 0.01


@every_form
def test_a_dark_level_and_a_map_of_bad_pixels(tmp_path, form):
    scan = Beamtime(tmp_path, form, photons=3000, dark=600)
    right = scan.reconstruct()
    bad = np.zeros(scan.beam.shape, "u1")
    bad[:, 60:62] = bad[2, 30] = 1
    scan.views[:, bad > 0] //= 2
    scan.darks[:] = 0
    volume = scan.reconstruct("--darks=600", "--bad-pixels", write_image(tmp_path / "bad.tif", bad))
    assert level(volume, MU) < 0.01 and difference(volume, right) < 0.06
    assert not scan.lines("stripes")


@every_form
@pytest.mark.parametrize("kind", ["u2", "u4"])
def test_pixels_that_the_detector_marks(tmp_path, form, kind):
    scan = Beamtime(tmp_path, form)
    right = scan.reconstruct()
    scan.views, scan.flats, scan.darks = (
        s.astype(kind) for s in (scan.views, scan.flats, scan.darks)
    )
    scan.views[..., 60:64] = scan.flats[..., 60:64] = scan.views[:, 3] = np.iinfo(kind).max
    volume = scan.reconstruct()
    assert level(volume) < 0.01 and difference(volume, right) < 0.1


def test_air_that_saturates_is_no_mark(tmp_path):
    scan = Beamtime(tmp_path)
    scan.views = np.minimum(70000 * scan.transmission, 65535).astype("u2")
    assert level(scan.reconstruct("--white=70000", "--darks=none", "--air=none")) < 0.05
    assert not scan.lines("pixels")


@every_form
def test_counts_at_the_dark_level_are_clamped_to_the_noise(tmp_path, form):
    scan = Beamtime(tmp_path, form, rod(mu=0.035), photons=12, dark=0)
    scan.flats = scan.empty(60)
    assert level(scan.reconstruct(), 0.035) < 0.1
    assert len(scan.lines("pixels")) == 1 and "clamped" in scan.lines("pixels")[0]


def drift(scan, end):
    """The beam changes evenly, from the opening flats to this share of them in the closing ones."""
    end = np.broadcast_to(end, scan.beam.shape)
    scan.flats[6:] = scan.expose(np.broadcast_to(end, scan.flats[6:].shape))
    scan.views = scan.expose(
        scan.transmission * (1 + np.linspace(0, 1, 120)[:, None, None] * (end - 1))
    )


@pytest.mark.parametrize(
    ("shapes", "end"),
    [
        (rod(mu=0.0015), 1 + 0.06 * np.sin(np.arange(96) / 9)),
        (rod(), 1 + 0.12 * np.sin(np.arange(96) / 9)),
        (rod(62, 0.008), 0.4),
    ],
    ids=["faint", "profile", "decay"],
)
def test_a_series_that_explains_its_views_is_kept(tmp_path, shapes, end):
    scan = Beamtime(tmp_path, "solver", shapes)
    drift(scan, end)
    assert level(scan.reconstruct(), shapes[0, -1]) < 0.04
    assert not scan.lines("unused")


def test_a_series_of_another_exposure_is_left_out(tmp_path):
    scan = Beamtime(tmp_path, "solver", rod(62, 0.008))
    scan.flats[6:] = scan.empty(6, 0.6)
    assert level(scan.reconstruct(), 0.008) < 0.04
    assert "flats 6:12," in scan.lines("unused")[0]


def test_a_minority_does_not_outvote_the_good_frames(tmp_path):
    scan = Beamtime(tmp_path, shapes=rod(62, 0.008), photons=3000, dark=1000)
    scan.darks[:3], scan.flats[:4] = 0, scan.empty(4, 2.5)
    assert level(scan.reconstruct(), 0.008) < 0.04
    assert "flats 0:4 and darks 0:3," in scan.lines("unused")[0]


def test_two_clear_flats_are_enough(tmp_path):
    scan = Beamtime(tmp_path)
    scan.flats[:10] = scan.expose(scan.transmission[[0] * 10])
    assert level(scan.reconstruct()) < 0.01


def test_flats_that_all_hold_the_sample_are_doubted(tmp_path):
    scan = Beamtime(tmp_path, shapes=rod(36, oval=0.7))
    scan.flats = scan.expose(scan.transmission[[0] * 12])
    scan.reconstruct("--allow-blanks")
    assert any("--flats" in line for line in scan.lines("warning"))


def test_read_noise_is_known_without_darks(tmp_path):
    scan = Beamtime(tmp_path, shapes=rod(mu=0.08), photons=400, dark=500)
    right = scan.reconstruct()
    assert abs(scan.reconstruct("--darks=500").mean() / right.mean() - 1) < 0.03
