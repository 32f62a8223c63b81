"""Values and places: against analytic phantoms, a float64 reference and a real scan."""

import numpy as np
import pytest
import tifffile
from analytic import (
    HALF_TURN,
    assert_shows_phantom,
    reference_fbp,
    sinogram,
    worst_slice_error,
    write_scan,
)
from corrected import AS_MEASURED
from program import precision_of, read_volume, reconstruct, succeed

RANDOM = np.random.default_rng(7)
ANGLES = {
    "half turn": HALF_TURN,
    "half turn with its end": np.linspace(0, 180, 181),
    "full turn": np.arange(0, 360, 1.5),
    "full turn with its end": np.linspace(0, 360, 242),
    "three quarters": np.arange(270.0),
    "jittered": HALF_TURN + RANDOM.uniform(-0.45, 0.45, 180),
    "descending": 90 - HALF_TURN,
    "wrapped": (HALF_TURN + 290) % 360,
    "golden": np.arange(233) * 180 * (np.sqrt(5) - 1) / 2,
    "gapped": np.delete(HALF_TURN, [20, 21, 64, 110, 111, 112]),
    "denser in one sector": np.r_[np.arange(0, 60, 0.25), np.arange(60, 180, 1.25)],
    "many turns on": HALF_TURN + 360 * 1000,
}


def phantom_scan(folder, degrees, columns, center=None, radius=None, rows=1):
    frames = sinogram(degrees, columns, center, radius)[:, None].repeat(rows, axis=1)
    return write_scan(folder / "scan.h5", frames, degrees)


@pytest.mark.parametrize("columns", [64, 65])
@pytest.mark.parametrize("form", ANGLES)
def test_phantom_for_each_form_of_angles(tmp_path, form, columns):
    scan = phantom_scan(tmp_path, ANGLES[form], columns)
    for algorithm in ("fbp", "fourier"):
        volume = reconstruct(scan, "--center", (columns - 1) / 2, "--algorithm", algorithm)
        assert volume.shape == (1, columns, columns)
        assert_shows_phantom(volume[0], columns / 2)


@pytest.mark.parametrize("columns", [128, 129])
@pytest.mark.parametrize("form", ["half turn", "full turn"])
def test_phantom_with_its_centre_found(tmp_path, form, columns):
    scan = phantom_scan(tmp_path, ANGLES[form], columns, (columns - 1) / 2 + 7.25, radius=55)
    assert_shows_phantom(reconstruct(scan)[0], 55)


@pytest.mark.parametrize("center", [15.25, 31.5, 110])
def test_half_acquisition_widens_the_grid(tmp_path, center):
    scan = phantom_scan(tmp_path, np.arange(0, 360, 0.75), 128, center, radius=95)
    volume = reconstruct(scan, "--center", center)
    assert abs(volume.shape[1] - 2 * (max(center, 127 - center) + 0.5)) <= 0.5
    assert_shows_phantom(volume[0], 95)


@pytest.mark.parametrize(("pixel", "millimetres"), [("1um", 0.001), ("1mm", 1), ("0.3cm", 3)])
def test_values_are_per_millimetre(tmp_path, pixel, millimetres):
    volume = reconstruct(phantom_scan(tmp_path, HALF_TURN, 64), "--center=31.5", "--pixel", pixel)
    assert_shows_phantom(volume[0], 32, scale=1 / millimetres)


@pytest.mark.parametrize("factor", [2, 3])
def test_binning_keeps_values_and_places(tmp_path, factor):
    scan = phantom_scan(tmp_path, HALF_TURN, 257, 135.25, radius=120, rows=7)
    volume = reconstruct(scan, "--center=135.25", "--bin", factor)
    assert volume.shape == (7 // factor, 257 // factor, 257 // factor)
    assert_shows_phantom(volume[-1], 120, voxel=factor)


def test_a_single_row_is_binned_along_itself(tmp_path):
    volume = reconstruct(phantom_scan(tmp_path, HALF_TURN, 256), "--center=127.5", "--bin=2")
    assert volume.shape == (1, 128, 128)
    assert_shows_phantom(volume[0], 128, voxel=2)


def test_an_axis_too_far_off_for_half_a_turn_is_reported(tmp_path):
    scan = phantom_scan(tmp_path, HALF_TURN, 128, 25.3, radius=24)
    assert "within 25 columns" in succeed("info", scan, "--center=25.3").stdout
    assert "far off" not in succeed("info", scan, "--center=60").stdout


@pytest.mark.parametrize("voxel", [0.4, 1.3, 2])
def test_voxels_of_another_size(tmp_path, voxel):
    scan = phantom_scan(tmp_path, HALF_TURN, 256, rows=4)
    volume = reconstruct(scan, "--center=127.5", "--pixel=1mm", f"--voxel={voxel}mm")
    assert volume.shape == (round(4 / voxel), round(256 / voxel), round(256 / voxel))
    assert_shows_phantom(volume[0], 128, voxel=voxel)


def test_nothing_lies_beyond_the_sample_without_the_circle(tmp_path):
    scan = phantom_scan(tmp_path, np.arange(0, 180, 0.25), 128)
    masked = reconstruct(scan, "--center=63.5")[0]
    whole = reconstruct(scan, "--center=63.5", "--no-circle")[0]
    outside = np.hypot(*(np.indices(whole.shape) - 63.5)) > 64
    assert not masked[outside].any()
    assert masked[~outside].all()
    assert whole[outside].all()
    assert abs(whole[outside].mean()) < 1e-5


@pytest.mark.parametrize("options", [[], ["--precision=single"]], ids=["default", "single"])
@pytest.mark.parametrize(
    ("columns", "length", "views", "corner"),
    [(256, 512, 256, 0), (4097, 8640, 256, 3300), (16385, 34560, 16, 13800)],
)
def test_noise_against_float64(tmp_path, columns, length, views, corner, options):
    degrees = np.arange(views) * 180 / views
    noise = RANDOM.uniform(-1, 1, (views, 3, columns)) * np.array([1, 1e-6, 1e6])[:, None]
    scan = write_scan(tmp_path / "scan.h5", noise.astype("f4"), degrees)
    middle, span = (columns - 1) / 2, f"{corner}:{corner + 256}"
    region = ["--no-circle", "--region", f"{span},{span}"]
    volume = reconstruct(scan, "--center", middle, *region, *AS_MEASURED, *options)

    rows, across = np.indices((256, 256)) + corner
    exact = [
        reference_fbp(noise[:, z], degrees, across - middle, middle - rows, length)
        for z in range(3)
    ]
    error = worst_slice_error(volume, np.array(exact))
    print(f"width {columns}: {error:.1e}")
    assert error < {"half": 5e-4, "single": 5e-5}[precision_of(tmp_path / "scan-volume.h5")]


WINDOWS = {
    "shepp-logan": lambda q: np.sinc(q / 2),
    "cosine": lambda q: np.cos(np.pi * q / 2),
    "hamming": lambda q: np.hamming(257)[128:],
    "hann": lambda q: np.hanning(257)[128:],
    "blackman": lambda q: np.blackman(257)[128:],
    "parzen": lambda q: 2 * (1 - q) ** 3 - np.maximum(1 - 2 * q, 0) ** 3,
    "gaussian": lambda q: np.exp(-(q**2) / (2 * 0.4**2)),
    "tukey": lambda q: np.r_[np.ones(64), np.hanning(129)[64:]],
    "lanczos": np.sinc,
    "gains.txt": lambda q: np.interp(q, [0, 0.5, 1], [1, 0.8, 0]),
}


@pytest.mark.parametrize("name", WINDOWS)
def test_windows(tmp_path, name):
    (tmp_path / "gains.txt").write_text("1\n0.8\n0\n")
    noise = RANDOM.uniform(-1, 1, (180, 1, 128))
    scan = write_scan(tmp_path / "scan.h5", noise, HALF_TURN)
    options = ["--center=63.5", "--no-circle", "--precision=single", "--filter", name]
    rows, columns = np.indices((128, 128))
    exact = reference_fbp(noise[:, 0], HALF_TURN, columns - 63.5, 63.5 - rows, 256, WINDOWS[name])
    assert worst_slice_error(reconstruct(scan, *options, cwd=tmp_path), exact[None]) < 5e-5


def test_no_filter_is_a_plain_back_projection(tmp_path):
    scan = write_scan(tmp_path / "scan.h5", np.ones((180, 1, 32)), HALF_TURN)
    volume = reconstruct(scan, "--center=15.5", "--filter=none", "--no-circle")
    np.testing.assert_allclose(volume, np.pi, rtol=1e-3)


@pytest.mark.parametrize("views", [2047, 2048, 2049, 16385, 65537])
def test_many_views(tmp_path, views):
    scan = phantom_scan(tmp_path, np.arange(views) * 180 / views, 64)
    assert_shows_phantom(reconstruct(scan, "--center=31.5")[0], 32)


def test_tooth(tmp_path, real_data):
    output = tmp_path / "volume.h5"
    succeed(
        "recon",
        real_data / "tooth/tooth.h5",
        "-o",
        output,
        "--center=296",
        "--zingers=none",
        ranks=2,
    )
    reference = tifffile.imread(real_data / "tooth/reference.tif")
    inside = np.hypot(*(np.indices(reference.shape) - 319.5)) < 0.9 * 320
    error = np.linalg.norm((read_volume(output)[0] - reference)[inside])
    error /= np.linalg.norm(reference[inside])
    print(f"tooth: {error:.1e}")
    assert error < 0.01


def test_the_crack_of_the_tooth_is_no_zinger(tmp_path, real_data):
    """It is brightest in view 29, and the scan's zingers are in later views."""
    scan = real_data / "tooth/tooth.h5"
    options = ["--center=296", "--skip-views=60:181"]
    assert "zingers" not in succeed("recon", scan, "-o", tmp_path / "v.h5", *options).stderr
