"""The rotation centre that recon finds when none is given."""

import h5py
import numpy as np
import pytest
from analytic import HALF_TURN, sinogram, write_scan
from ellipsoids import Orbit, phantom
from program import refuse, succeed


def found_center(scan, folder, *arguments, **options):
    output = folder / "volume.h5"
    succeed("recon", scan, "-o", output, "--overwrite", *arguments, **options)
    with h5py.File(output) as file:
        return float(file["entry/reconstruction/parameters/center"][()])


def refusal(scan, folder, **options):
    message = refuse("recon", scan, "-o", folder / "volume.h5", **options)
    assert "--center" in message
    assert [path.name for path in folder.glob("volume*")] == ["volume.h5.centers.png"]
    return message


def write_counts(path, attenuation, degrees):
    """Photon noise on an uneven detector, in one compressed chunk a frame."""
    random = np.random.default_rng(5)
    frame = attenuation.shape[1:]
    beam = 20000 * random.uniform(0.8, 1.2, frame)
    counts = 100 + random.poisson(beam * np.exp(-attenuation))
    flats = 100 + random.poisson(beam, (4, *frame))
    darks = np.full((2, *frame), 100)
    frames, flats, darks = (stack.astype("u2") for stack in (counts, flats, darks))
    return write_scan(path, frames, degrees, flats, darks, chunks=(1, *frame), compression="gzip")


def test_tooth(real_data, tmp_path):
    assert abs(found_center(real_data / "tooth/tooth.h5", tmp_path) - 295.9) < 0.2


def test_the_rim_of_a_round_sample_is_not_the_axis(tmp_path):
    """Nothing else moves in this half acquisition, so its centre cannot be found."""
    degrees = np.arange(50) * 7.2
    rows = sinogram(degrees, 66, 7, 45, [(-0.09, 0, 0.7, 0.68, 0, 0.011)])[:, None]
    rows = rows + np.random.default_rng(1).normal(0, 0.03, (50, 16, 66))
    refusal(write_scan(tmp_path / "scan.h5", rows.astype("f4"), degrees), tmp_path)


@pytest.mark.parametrize(("seed", "noise"), [(35, 0.01), (11, 0.02), (23, 0.02)])
def test_parts_that_mirror_each_other_by_chance_are_not_believed(tmp_path, seed, noise):
    """What moves in these views is symmetric about column 15 too."""
    shapes = [
        (22.4, -33.7, 18.2, 14.3, 343, 0.0106),
        (16.6, -1.6, 4.6, 3.9, 15, 0.0048),
        (-19.9, 26.7, 12.5, 7.9, 158, 0.0124),
        (47.6, 9.6, 19.3, 13.3, 350, 0.0086),
        (-14.7, 26.4, 4.3, 3.7, 142, 0.0109),
        (-26.3, 5.3, 13.8, 5.5, 151, 0.0118),
    ]
    degrees = 342.6 - np.arange(181.0)
    rows = sinogram(degrees, 65, 46.84, 1, shapes)[:, None]
    rows = rows + np.random.default_rng(seed).normal(0, noise, (181, 3, 65))
    refusal(write_scan(tmp_path / "scan.h5", rows.astype("f4"), degrees), tmp_path)


def test_an_axis_off_the_detector_is_not_found_on_it(tmp_path):
    """An edge in the first view mirrors another edge in the last, about column 172."""
    shapes = [
        (-139.7, 3.9, 241.8, 233.9, 165, 0.0009),
        (154.6, 115.4, 29.3, 13.8, 4, 0.0016),
        (-273.4, 99.0, 90.9, 38.3, 93, 0.0015),
        (203.7, 104.8, 109.3, 102.6, 19, 0.0020),
        (23.9, -170.4, 41.0, 18.1, 22, 0.0023),
        (-137.5, -81.3, 64.6, 44.0, 213, 0.0012),
    ]
    degrees = 149.5 - np.linspace(0, 180, 90)
    rows = sinogram(degrees, 256, -54.88, 1, shapes)[:, None].repeat(2, axis=1)
    assert "chance" in refusal(write_scan(tmp_path / "scan.h5", rows, degrees), tmp_path)


def test_bad_columns_are_not_the_axis(tmp_path):
    """The sample is too plain to show its centre, and they mirror themselves about column 74.5."""
    rows = sinogram(HALF_TURN, 128, 70.75, 1, [(10, -15, 80, 60, 25, 0.004)])[:, None]
    rows = rows + np.random.default_rng(1).normal(0, 0.003, (180, 4, 128))
    rows[..., 73:77] += 0.5
    refusal(write_scan(tmp_path / "scan.h5", rows, HALF_TURN), tmp_path)


def test_motion_confirms_a_centre_under_an_uneven_beam(tmp_path):
    """The beam's slope is not mirrored, so opposite views differ in shape."""
    rows = sinogram(HALF_TURN, 128, 70.75, 55)[:, None] + np.linspace(0, 0.5, 128)
    scan = write_scan(tmp_path / "scan.h5", rows, HALF_TURN)
    assert abs(found_center(scan, tmp_path) - 70.75) < 0.1


def test_a_sloping_beam_does_not_hide_a_faint_sample(tmp_path):
    """Its motion is lost in the noise, so only its shape can confirm the centre."""
    shapes = [(3, -2, 70, 52, 0, 0.002), (10, 5, 5, 5, 0, 0.004), (-30, 15, 9, 7, 0, 0.004)]
    degrees = np.arange(360) / 2
    rows = sinogram(degrees, 256, 120.3, 1, shapes)[:, None] + np.linspace(-0.1, 0.1, 256)
    scan = write_counts(tmp_path / "scan.h5", rows.repeat(4, axis=1), degrees)
    assert abs(found_center(scan, tmp_path) - 120.3) < 0.2


def capillary(x, y):
    return [(x, y, 60.7, 60.7, 0, 0.02), (x, y, 58.7, 58.7, 0, -0.02)]


@pytest.mark.parametrize(
    ("turn", "shapes"),
    [(180, [(0.7, 0.5, 2, 2, 0, 0.3)]), (180, capillary(0, 0)), (360, capillary(0.1, 0.1))],
    ids=["swaying pin", "still capillary", "swaying capillary"],
)
def test_a_thin_sample_is_not_taken_for_bad_columns(tmp_path, turn, shapes):
    degrees = np.arange(240) * turn / 240
    rows = sinogram(degrees, 256, 120.15, 1, shapes)[:, None].repeat(2, axis=1)
    scan = write_counts(tmp_path / "scan.h5", rows, degrees)
    assert abs(found_center(scan, tmp_path) - 120.15) < 0.04


def test_real_noise_is_refused(real_data, tmp_path):
    assert "very noisy" in refusal(real_data / "diad/k11-18014.nxs", tmp_path)


@pytest.mark.parametrize(
    ("degrees", "center", "radius"),
    [(HALF_TURN, 70.75, 55), (np.arange(0, 360, 1.5), 56.25, 55), (np.arange(360.0), 20.4, 100)],
    ids=["half turn", "full turn", "half acquisition"],
)
def test_sample_in_a_few_rows_far_from_the_slice(tmp_path, degrees, center, radius):
    attenuation = np.zeros((len(degrees), 70, 128))
    attenuation[:, 57:60] = sinogram(degrees, 128, center, radius)[:, None]
    scan = write_counts(tmp_path / "scan.h5", attenuation, degrees)
    assert abs(found_center(scan, tmp_path, "--slices=0:1") - center) < 0.1


def test_centre_is_in_the_file_s_own_pixels(tmp_path):
    frames = sinogram(HALF_TURN, 128, 70.75, 55)[:, None].repeat(2, axis=1)
    scan = write_scan(tmp_path / "scan.h5", frames, HALF_TURN)
    for options in (["--bin=2"], ["--flip=columns"], ["--reverse"], ["--skip-views=0,179"]):
        assert abs(found_center(scan, tmp_path, *options) - 70.75) < 0.05


def test_empty_scan_is_refused_once(tmp_path):
    scan = write_counts(tmp_path / "scan.h5", np.zeros((180, 4, 128)), HALF_TURN)
    assert "empty" in refusal(scan, tmp_path, ranks=2)


def test_short_scan_is_refused_with_the_cause(tmp_path):
    degrees = np.arange(141.0)
    scan = write_scan(tmp_path / "scan.h5", sinogram(degrees, 128)[:, None], degrees)
    assert "40 degrees short of a half turn" in refusal(scan, tmp_path)


CONE = {"beam": "cone", "pixel": 0.2, "source_axis": 30, "source_detector": 60}


@pytest.mark.parametrize(
    ("degrees", "center", "radius"),
    [(np.linspace(0, 200, 150), 47.8, 4.5), (np.arange(0, 360, 2.0), 23.6, 6.5)],
    ids=["200 degrees", "a quarter off"],
)
def test_cone_beam(tmp_path, degrees, center, radius):
    orbit = Orbit(degrees, 96, 12, center=center, **CONE)
    scan = write_counts(tmp_path / "scan.h5", orbit.project(phantom(radius)), degrees)
    orbit.center = None
    assert abs(found_center(scan, tmp_path, *orbit.options(), ranks=2) - center) < 0.1


@pytest.mark.parametrize("tilt", [0, 30])
def test_simulate_stores_only_a_centre_that_cannot_be_found(tmp_path, tilt):
    orbit = Orbit([], 64, 24, center=33.3, tilt=tilt, **CONE)
    scan = tmp_path / "scan.h5"
    succeed("simulate", "-o", scan, "--detector=64,24", "--angles=0:360:120", *orbit.options())
    with h5py.File(scan) as file:
        assert ("center" in file["process/raysum/geometry"]) == bool(tilt)
    assert abs(found_center(scan, tmp_path) - 33.3) < 0.1
    if tilt:
        assert "no row" in refuse("recon", scan, "-o", tmp_path / "other.h5", "--center=auto")
