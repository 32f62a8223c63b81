"""--algorithm fourier: against sums in float64, analytic phantoms, and FBP on a real scan."""

import numpy as np
import pytest
from analytic import (
    HALF_TURN,
    assert_shows_phantom,
    reference_fbp,
    sinogram,
    worst_slice_error,
    write_scan,
)
from program import read_volume, reconstruct, refuse, succeed

FOURIER = "--algorithm=fourier"
TAPS = np.arange(-48, 50)


def interpolation_kernel():
    """The transform of the gain in docs/analytic.md, at each 256th of a column."""
    frequency = np.fft.rfftfreq(1 << 18, 1 / 256)
    fade = 0.5 + 0.5 * np.cos(np.pi * np.clip((frequency - 0.5) / 0.125, 0, 1))
    kernel = np.fft.fftshift(np.fft.irfft(np.sinc(frequency) ** 2 * fade)) * 256
    return (np.arange(1 << 18) - (1 << 17)) / 256, kernel


KERNEL = interpolation_kernel()


def faded_interpolation(at, places, row):
    columns = np.floor(at - places[0]).astype(int)[:, None] + TAPS
    return (row[columns] * np.interp(at[:, None] - places[columns], *KERNEL)).sum(axis=1)


@pytest.mark.parametrize(
    ("columns", "length", "views", "region"),
    [
        (256, 512, 256, None),
        (257, 576, 31, None),
        (4097, 8640, 24, None),
        (256, 512, 100, (10, 240, 100, 109)),
        (256, 512, 100, (77, 78, 200, 201)),
        (16385, 34560, 16, (13800, 14001, 5000, 5256)),
    ],
)
def test_noise_against_float64(tmp_path, columns, length, views, region):
    random = np.random.default_rng(columns)
    degrees = np.arange(views) * 180 / views
    noise = random.uniform(-1, 1, (views, 3, columns))
    scan = write_scan(tmp_path / "scan.h5", noise.astype("f4"), degrees)
    x0, x1, y0, y1 = region or (0, columns, 0, columns)
    middle = (columns - 1) / 2
    volume = reconstruct(scan, FOURIER, "--center", middle, f"--region={x0}:{x1},{y0}:{y1}")

    across, rows = random.integers(x0, x1, 300), random.integers(y0, y1, 300)
    x, y = across - middle, middle - rows
    exact = np.array(
        [
            reference_fbp(noise[:, z], degrees, x, y, length, interpolate=faded_interpolation)
            for z in range(3)
        ]
    )
    exact *= np.hypot(x, y) <= columns / 2
    error = np.linalg.norm(volume[:, rows - y0, across - x0] - exact) / np.linalg.norm(exact)
    print(f"width {columns}: {error:.1e}")
    assert error < 1e-3


@pytest.fixture(scope="module")
def scan(tmp_path_factory):
    """23 slices, which fill one block and an odd part of the next."""
    frames = sinogram(HALF_TURN, 96)[:, None] * (1 + np.arange(23)[:, None] / 23)
    frames += np.random.default_rng(0).normal(0, 0.01, frames.shape)
    return write_scan(tmp_path_factory.mktemp("fourier") / "scan.h5", frames, HALF_TURN)


@pytest.fixture(scope="module")
def whole(scan):
    return reconstruct(scan, FOURIER, "--center=47.5")


def test_each_slice_shows_its_phantom(whole):
    for z, image in enumerate(whole):
        assert_shows_phantom(image, 48, scale=1 + z / 23)


@pytest.mark.parametrize(
    ("ranks", "options"),
    [
        (3, "--split=slab"),
        (3, "--split=angle"),
        (1, "--block-slices=5"),
        (1, "--block-slices=1"),
        (1, "--block-slices=99"),
    ],
)
def test_the_split_changes_nothing(scan, whole, ranks, options):
    volume = reconstruct(scan, FOURIER, "--center=47.5", options, ranks=ranks)
    assert worst_slice_error(volume, whole) < 1e-5


def test_views_may_come_in_many_chunks(tmp_path):
    degrees = np.arange(4001) * 180 / 4001
    scan = write_scan(tmp_path / "scan.h5", sinogram(degrees, 300)[:, None].astype("f4"), degrees)
    asked = [FOURIER, "--center=149.5", "--region=100:140,80:120"]
    tight = [*asked, "--device=cpu", "--threads=1", "--memory=15M"]
    assert "x 4001 views" not in succeed("info", scan, *tight).stdout.partition("memory:")[2]
    assert worst_slice_error(reconstruct(scan, *tight), reconstruct(scan, *asked)) < 1e-4


@pytest.mark.parametrize("split", ["slab", "angle"])
def test_slices_beyond_the_detector_are_zero(scan, whole, split, monkeypatch):
    monkeypatch.setenv("RAYSUM_FILL_NAN", "1")
    tall = reconstruct(
        scan, FOURIER, "--center=47.5", "--grid=96,96,103", "--split", split, ranks=2
    )
    assert np.abs(np.delete(tall, np.s_[40:63], axis=0)).max() < 1e-6 * whole.max()
    assert worst_slice_error(tall[40:63], whole) < 1e-5


def test_a_region_is_a_part_of_the_whole(scan, whole):
    part = reconstruct(scan, FOURIER, "--center=47.5", "--region=3:60,20:91", "--slices=5:8")
    assert worst_slice_error(part, whole[5:8, 20:91, 3:60]) < 1e-3


@pytest.mark.parametrize(
    ("degrees", "center", "radius", "voxel"),
    [
        (HALF_TURN, 70.25, 55, 0.4),
        (HALF_TURN, 63.5, 64, 2),
        (np.arange(0, 360, 0.75), 15.25, 95, 1),
    ],
)
def test_other_voxels_and_half_acquisition(tmp_path, degrees, center, radius, voxel):
    frames = sinogram(degrees, 128, center, radius)[:, None].repeat(2, axis=1)
    scan = write_scan(tmp_path / "scan.h5", frames, degrees)
    asked = [FOURIER, "--center", center, "--pixel=1mm", f"--voxel={voxel}mm", "--no-circle"]
    assert_shows_phantom(reconstruct(scan, *asked)[0], radius, voxel=voxel)


def test_tooth_is_as_by_fbp(tmp_path, real_data):
    volumes = []
    for algorithm in ("fourier", "fbp"):
        output = tmp_path / f"{algorithm}.h5"
        succeed("recon", real_data / "tooth/tooth.h5", "-o", output, "--algorithm", algorithm)
        volumes.append(read_volume(output))
    binned = [volume.reshape(-1, 80, 8, 80, 8).mean(axis=(2, 4)) for volume in volumes]
    print(f"tooth: {worst_slice_error(*volumes):.1e}, binned {worst_slice_error(*binned):.1e}")
    assert worst_slice_error(*volumes) < 0.05
    assert worst_slice_error(*binned) < 0.01


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--tilt=1", "is tilted or rises"),
        ("--pixel=1mm --source-axis=1m --source-detector=2m", "needs a parallel beam"),
        ("--pixel=1mm --voxel=20mm", "--bin"),
        ("--precision=single", "cannot honour --precision"),
        ("--voxel-samples=2", "cannot honour --voxel-samples"),
        ("--interpolation=nearest", "cannot honour --interpolation"),
    ],
)
def test_what_gridding_cannot_do_is_refused(tmp_path, options, cause):
    scan = write_scan(tmp_path / "scan.h5", np.ones((90, 40, 64)), np.arange(90) * 4.0)
    asked = [FOURIER, "--center=31.5", *options.split()]
    assert cause in refuse("recon", scan, "-o", tmp_path / "volume.h5", *asked)
