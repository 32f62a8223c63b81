"""What the solvers are for: few views, noise, wide samples and large problems."""

import re

import ellipsoids
import h5py
import numpy as np
import pytest
from analytic import (
    BEAD,
    ELLIPSE,
    HALF_TURN,
    assert_shows_phantom,
    sinogram,
    worst_slice_error,
    write_scan,
)
from ellipsoids import Orbit
from PIL import Image
from program import read_volume, reconstruct, refuse, succeed

RANDOM = np.random.default_rng(11)
PARTS = [
    (0, 0, 0.85, 0.7, 20, 0.01),
    (0.3, 0.2, 0.25, 0.15, 60, 0.01),
    (-0.35, -0.1, 0.2, 0.3, 0, -0.01),
    (0.1, -0.4, 0.12, 0.12, 0, 0.01),
]


def image_of(shapes, size, points):
    """The shapes of analytic.sinogram as a slice."""
    solids = [(x, y, 0, a, b, 1e3, turn, value) for x, y, a, b, turn, value in shapes]
    return ellipsoids.sample(solids, (1, size, size), 2 / size, points)[0]


def slice_scan(folder, views, columns, noise=0, shapes=PARTS):
    degrees = np.arange(views) * 180 / views
    rows = sinogram(degrees, columns, shapes=shapes) + RANDOM.normal(0, noise, (views, columns))
    return write_scan(folder / "scan.h5", rows[:, None], degrees)


@pytest.mark.parametrize("algorithm", ["sirt", "sart", "cgls", "em", "tv"])
def test_defaults_give_the_right_values_and_places(tmp_path, algorithm):
    scan = write_scan(tmp_path / "scan.h5", sinogram(HALF_TURN, 64, 33.25, 30)[:, None], HALF_TURN)
    volume = reconstruct(scan, "--center=33.25", "--pixel=1um", "--algorithm", algorithm)
    assert_shows_phantom(volume[0], 30, scale=1000)


def test_tv_halves_the_error_of_a_noisy_sparse_scan(tmp_path):
    scan, truth = slice_scan(tmp_path, 30, 128, noise=0.02), image_of(PARTS, 128, 3)
    fbp, tv = (
        np.linalg.norm(reconstruct(scan, "--center=63.5", "--algorithm", name)[0] - truth)
        for name in ("fbp", "tv")
    )
    print(f"TV has {tv / fbp:.2f} of FBP's error")
    assert tv < fbp / 2


def test_dart_labels_ten_views(tmp_path):
    scan, truth = slice_scan(tmp_path, 10, 256), np.round(image_of(PARTS, 256, 1) / 0.01)
    dart, sirt = (
        np.mean(
            np.round(reconstruct(scan, "--center=127.5", *options)[0] / 0.01).clip(0, 2) != truth
        )
        for options in (["--algorithm=dart", "--levels=0,0.01,0.02"], ["--algorithm=sirt"])
    )
    print(f"wrong labels: DART {dart:.2%}, thresholded SIRT {sirt:.2%}")
    assert dart < min(0.01, sirt / 2)


@pytest.mark.parametrize("width", [1.15, 1.4, 2.2])
@pytest.mark.parametrize("algorithm", ["sirt", "cgls", "em"])
def test_a_wide_sample_has_no_bright_rim(tmp_path, algorithm, width):
    scan = slice_scan(
        tmp_path, 120, 96, shapes=[(0, 0, width, width - 0.1, 0, 0.01), BEAD, ELLIPSE]
    )
    image = reconstruct(scan, "--center=47.5", "--algorithm", algorithm)[0]
    radii, body = np.hypot(*(np.indices(image.shape) - 47.5)), image_of([BEAD, ELLIPSE], 96, 1) == 0
    rim, inner = image[(radii > 44) & (radii < 48)].mean(), image[body & (radii < 36)].mean()
    print(f"{algorithm}, {width}: rim {rim:.4f}, inside {inner:.4f}")
    assert 0.85 < rim / inner < 1.1
    assert abs(inner / 0.01 - 1) < 0.15


@pytest.mark.parametrize("voxel", [0.7, 2, 4])
def test_slices_of_another_thickness_keep_their_values(tmp_path, voxel):
    rows = sinogram(HALF_TURN, 64, shapes=[(0, 0, 0.7, 0.7, 0, 0.01)])
    scan = write_scan(tmp_path / "scan.h5", rows[:, None].repeat(6, axis=1), HALF_TURN)
    mask = write_scan(tmp_path / "mask.h5", np.ones((1, 6, 64)), [0])
    options = ["--center=31.5", "--pixel=1mm", f"--voxel={voxel}mm", "--sinogram-mask", mask]
    volume = reconstruct(scan, *options, "--algorithm=cgls", "--iterations=10", "--block-slices=2")
    middle = slice(volume.shape[1] * 3 // 8, volume.shape[1] * 5 // 8)
    np.testing.assert_allclose(volume[:, middle, middle].mean(axis=(1, 2)), 0.01, rtol=0.02)


def test_a_grid_narrower_than_the_sample_is_a_part_of_the_whole(tmp_path):
    arguments = [slice_scan(tmp_path, 90, 64), "--center=31.5", "--algorithm=sirt"]
    part = reconstruct(*arguments, "--grid=24,24,1")
    assert worst_slice_error(part, reconstruct(*arguments)[:, 20:44, 20:44]) < 0.05


def cone_scan(folder, shapes, size=32, views=48, noise=0):
    lengths = {"pixel": 2, "source_axis": 2 * size, "source_detector": 4 * size}
    orbit = Orbit(
        np.arange(views) * 360 / views, size, size, "cone", center=(size - 1) / 2, **lengths
    )
    frames = orbit.project(shapes) + RANDOM.normal(0, noise, (views, size, size))
    return write_scan(folder / "scan.h5", frames.astype("f4"), orbit.degrees), *orbit.options()


def test_a_tall_sample_has_no_bright_ends(tmp_path):
    rod = [(0, 0, 0, 12, 12, 1e4, 0, 0.01)]
    volume = reconstruct(*cone_scan(tmp_path, rod), "--algorithm=sirt")
    means = volume[:, 10:22, 10:22].mean(axis=(1, 2))
    assert means.max() < 0.0105
    assert means[2:-2].min() > 0.0095  # the last slices are seen from some sides only


@pytest.mark.parametrize("beam", ["parallel", "cone"])
def test_a_grid_thinner_than_the_sample_has_its_values(tmp_path, beam):
    """The one slice lies between two rows, each of which sees only half of it."""
    scan, *cone = cone_scan(tmp_path, [(0, 0, 0, 12, 12, 10, 0, 0.01)])
    options = cone if beam == "cone" else ["--pixel=1mm", "--center=15.5"]
    volume = reconstruct(scan, *options, "--grid=32,32,1", "--algorithm=sirt", "--iterations=30")
    assert volume[0, 10:22, 10:22].mean() == pytest.approx(0.01, rel=0.05)


@pytest.mark.parametrize("algorithm", ["fbp", "sirt"])
@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--center=500", "outside the detector"),
        ("--center=15 --center-row=500 --grid=32,32,1", "falls on none"),
    ],
)
def test_a_grid_out_of_view_is_refused(tmp_path, algorithm, options, cause):
    arguments = [slice_scan(tmp_path, 30, 32), "--algorithm", algorithm, *options.split()]
    assert cause in refuse("recon", *arguments, "-o", tmp_path / "volume.h5")


@pytest.mark.parametrize("beam", ["parallel", "cone"])
def test_long_cgls_does_not_diverge(tmp_path, beam):
    """In a GPU's half precision, or with a cone's inexact transpose."""
    if beam == "cone":
        arguments = cone_scan(tmp_path, ellipsoids.phantom(14), noise=1e-3)
    else:
        arguments = slice_scan(tmp_path, 120, 64, noise=1e-3), "--center=31.5"
    on_gpu = "device:  CPU" not in succeed("info", *arguments).stdout
    options = ["--algorithm=cgls", *["--precision=half"] * on_gpu]
    early = reconstruct(*arguments, *options, "--iterations=15")
    late = reconstruct(*arguments, *options, "--iterations=200")
    with h5py.File(tmp_path / "scan-volume.h5") as file:
        residuals = file["entry/reconstruction/residuals"][()]
    assert residuals[-1] < residuals[15]
    assert np.linalg.norm(late - early) < 0.5 * np.linalg.norm(early)


def test_too_large_a_problem_names_the_ranks_that_would_do(tmp_path):
    arguments = [
        *cone_scan(tmp_path, ellipsoids.phantom(14)),
        "--grid=256,256,256",
        "--voxel=0.125mm",
    ]
    arguments += ["--algorithm=cgls", "--device=cpu", "--memory=150M", "--threads=1"]
    ranks = int(re.search(r"run (\d+) ranks", refuse("info", *arguments))[1])
    succeed("info", *arguments, "--split=slab", ranks=ranks)
    refuse("info", *arguments, "--split=slab", ranks=ranks - 1)


def test_a_problem_that_no_slabs_would_fit_names_a_grid():
    arguments = ["info", "--detector=4096,4096", "--angles=0:360:4096", "--pixel=2mm"]
    arguments += ["--source-axis=16384mm", "--source-detector=32768mm", "--algorithm=sirt"]
    arguments += ["--gpu-memory=78G", "--memory=100G"]
    advice = re.search(r"run (\d+) ranks.*--split (\w+)", refuse(*arguments, "--ranks=8"))
    succeed(*arguments, "--ranks", advice[1], "--split", advice[2])


@pytest.mark.parametrize(("ranks", "split"), [(1, "slab"), (2, "slab"), (2, "angle")])
@pytest.mark.parametrize("algorithm", ["cgls", "tv"])
def test_a_problem_larger_than_the_gpu_streams(tmp_path, algorithm, ranks, split):
    scan = cone_scan(tmp_path, ellipsoids.phantom(14))
    if "device:  CPU" in succeed("info", *scan).stdout:
        pytest.skip("there is no GPU")
    arguments = [*scan, "--grid=256,256,256", "--voxel=0.125mm", "--precision=single"]
    arguments += ["--algorithm", algorithm, "--iterations=3", "--start=fbp"]
    small = ["--gpu-memory=100M", "--split", split]
    log = succeed("recon", *arguments, *small, "-o", tmp_path / "streamed.h5", ranks=ranks).stderr
    assert "streams from host memory" in log
    assert worst_slice_error(read_volume(tmp_path / "streamed.h5"), reconstruct(*arguments)) < 1e-4


def test_helsinki(tmp_path, real_data):
    folder = real_data / "helsinki_fan"
    options = [
        "--angles",
        folder / "angles.txt",
        "--values=attenuation",
        "--beam=fan",
        "--center=279.5",
    ]
    options += ["--source-axis=410.66mm", "--source-detector=553.74mm", "--pixel=0.2mm"]
    options += ["--grid=512,512,1", "--voxel=0.148322mm", "--algorithm=sirt", "--min=0"]
    succeed(
        "recon", folder / "sinogram.tif", "-o", tmp_path / "volume.h5", *options, "--iterations=100"
    )
    image = read_volume(tmp_path / "volume.h5")[0]
    mask = np.array(Image.open(folder / "published_mask.png").convert("L")) > 0

    def spread_within(threshold):
        return sum(
            part.size * part.var() for part in (image[image < threshold], image[image >= threshold])
        )

    otsu = min(np.linspace(0.1, 0.9, 81) * np.percentile(image, 99), key=spread_within)
    correlation = np.corrcoef((image >= otsu).ravel(), mask.ravel())[0, 1]
    print(f"correlation {correlation:.3f}, disc {np.median(image[mask]):.4f} / mm")
    assert correlation > 0.95
