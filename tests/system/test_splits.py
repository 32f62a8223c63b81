"""However a job is cut up or turned, the volume is the same."""

import os
import re
import subprocess

import h5py
import numpy as np
import pytest
from analytic import worst_slice_error, write_scan
from corrected import AS_MEASURED
from program import command, reconstruct, refuse, succeed

VIEWS, ROWS, COLUMNS = 37, 13, 45
DEGREES = np.arange(VIEWS) * 180 / VIEWS
CENTER = "--center=23.25"
RANDOM = np.random.default_rng(3)
FLATS = RANDOM.integers(9000, 11000, (3, ROWS, COLUMNS), dtype="u2")
DARKS = RANDOM.integers(90, 110, (2, ROWS, COLUMNS), dtype="u2")
FRAMES = RANDOM.integers(2000, 9000, (VIEWS, ROWS, COLUMNS), dtype="u2")
FRAMES[RANDOM.random(FRAMES.shape) < 0.01] = 0
# A GPU rounds to halves after a transform, whose last bit may depend on the batch.
SAME = 2e-5


def counts_scan(path, **storage):
    return write_scan(path, FRAMES, DEGREES, FLATS, DARKS, **storage)


@pytest.fixture(scope="module")
def scan(tmp_path_factory):
    return counts_scan(tmp_path_factory.mktemp("splits") / "scan.h5")


@pytest.fixture(scope="module")
def whole(scan):
    return reconstruct(scan, CENTER)


@pytest.mark.parametrize("ranks", [2, 3, 5, 16])
def test_ranks(scan, whole, ranks):
    assert worst_slice_error(reconstruct(scan, CENTER, ranks=ranks), whole) < SAME


@pytest.mark.parametrize("slices", [1, 4, 13, 64])
def test_blocks(scan, whole, slices):
    assert worst_slice_error(reconstruct(scan, CENTER, "--block-slices", slices), whole) < SAME


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize("chunks", [(1, ROWS, COLUMNS), (VIEWS, 1, COLUMNS), (5, 4, 16)])
def test_compressed_scans_are_resliced(tmp_path, whole, chunks, ranks):
    scan = counts_scan(tmp_path / "scan.h5", chunks=chunks, compression="gzip")
    volume = reconstruct(scan, CENTER, "--slices=2:12", "--block-slices=3", ranks=ranks)
    assert worst_slice_error(volume, whole[2:12]) < SAME


@pytest.mark.parametrize("options", [["--bin=2"], ["--pixel=1um", "--voxel=0.7um", "--flip=rows"]])
def test_slices_that_share_rows(tmp_path, scan, options):
    compressed = counts_scan(tmp_path / "scan.h5", chunks=(1, ROWS, COLUMNS), compression="gzip")
    volume = reconstruct(compressed, CENTER, *options, "--block-slices=2", ranks=3)
    assert worst_slice_error(volume, reconstruct(scan, CENTER, *options)) < SAME


def test_a_box_is_a_part_of_the_whole(scan, whole):
    box = reconstruct(scan, CENTER, "--region=3:20,30:45", "--slices=5:7")
    assert worst_slice_error(box, whole[5:7, 30:45, 3:20]) < 5e-4


def test_a_larger_grid_surrounds_the_whole(scan, whole):
    volume = reconstruct(scan, CENTER, "--grid=61,49,17")
    assert worst_slice_error(volume[2:-2, 2:-2, 8:-8], whole) < 5e-4
    assert not volume[[0, 1, -2, -1]].any()


def test_slices_between_rows_are_interpolated(scan, whole):
    volume = reconstruct(scan, CENTER, "--grid=45,45,12")
    assert worst_slice_error(volume, (whole[1:] + whole[:-1]) / 2) < 1e-3


def test_center_row_moves_the_slices(scan, whole):
    volume = reconstruct(scan, CENTER, "--center-row=8")
    assert worst_slice_error(volume[:-4], whole) < SAME
    assert not volume[-4:].any()


@pytest.mark.parametrize(
    ("option", "axes"), [("--reverse", 1), ("--flip=rows", 0), ("--flip=columns", (1, 2))]
)
def test_mirrors(scan, whole, option, axes):
    assert worst_slice_error(reconstruct(scan, CENTER, option), np.flip(whole, axes)) < 5e-4


def test_skipped_views_are_as_if_absent(tmp_path, scan):
    kept = np.delete(np.arange(VIEWS), [0, 7, 8, 30])
    shorter = write_scan(tmp_path / "scan.h5", FRAMES[kept], DEGREES[kept], FLATS, DARKS)
    volume = reconstruct(scan, CENTER, "--skip-views=0,7:9,30")
    assert worst_slice_error(volume, reconstruct(shorter, CENTER)) < SAME


@pytest.mark.parametrize("subsets", [13, 60])
@pytest.mark.parametrize("pitch", ["0mm", "12mm"])
def test_cone_em_on_two_slabs(tmp_path, pitch, subsets):
    cone = ["--pixel=1mm", "--source-axis=80mm", "--source-detector=160mm", f"--pitch={pitch}"]
    scan = tmp_path / "scan.h5"
    succeed("simulate", "-o", scan, "--detector=49,33", "--angles=0:360:60", *cone)
    options = ["--center=24", "--algorithm=em", "--iterations=3", "--subsets", subsets]
    options += ["--precision=single", "--split=slab"]
    whole, halves = (reconstruct(scan, *options, ranks=ranks) for ranks in (1, 2))
    np.testing.assert_allclose(halves, whole, rtol=0, atol=3e-4 * whole.max())


def test_65537_rows(tmp_path):
    scales = 1 + np.arange(65537, dtype="f4")[:, None] % 1000
    frames = RANDOM.random((4, 1, 8), "f4") * scales
    volume = reconstruct(
        write_scan(tmp_path / "scan.h5", frames, np.arange(4) * 45), "--center=3.5", *AS_MEASURED
    )
    assert worst_slice_error(volume, volume[0] * scales[:, None]) < 2e-3


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--slices=5:14"], "13 slices"),
        (["--region=0:46,0:4"], "45 columns"),
        (["--bin=46"], "45 columns"),
        (["--voxel=1um"], "--pixel"),
        (["--pixel=1um", "--voxel=1m"], "units"),
        (["--center=45"], "outside the detector"),
        (["--device=cpu", "--precision=half"], "needs a GPU"),
        (["--kernel=abacus"], "does not run on"),
    ],
)
def test_what_cannot_be_honoured_is_refused(tmp_path, scan, options, cause):
    center = [] if "--center" in options[0] else [CENTER]
    assert cause in refuse("recon", scan, "-o", tmp_path / "volume.h5", *center, *options)
    assert not list(tmp_path.iterdir())


def test_cuda_never_falls_back(tmp_path, scan, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    message = refuse("recon", scan, "-o", tmp_path / "v.h5", CENTER, "--device=cuda", ranks=2)
    assert "no GPU" in message or "without CUDA" in message
    assert "device:  CPU" in succeed("info", scan, CENTER).stdout


def test_a_rank_on_one_core_says_so(scan):
    launch = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))]
    bound = subprocess.run(
        [*launch, *command("info", scan, CENTER)], capture_output=True, check=True
    )
    assert (b"bound to one core" in bound.stdout) == (os.cpu_count() > 1)


@pytest.fixture(scope="module")
def tall_scan(tmp_path_factory):
    frames = RANDOM.integers(0, 4, (96, 640, 96)).astype("f4")
    path = tmp_path_factory.mktemp("tall") / "scan.h5"
    return write_scan(
        path, frames, np.arange(96) * 180 / 96, chunks=(1, 640, 96), compression="gzip"
    )


@pytest.mark.parametrize("ranks", [1, 2])
def test_the_least_memory_that_is_named_suffices(tmp_path, tall_scan, ranks):
    message = refuse("info", tall_scan, "--center=47.5", "--memory=100K", ranks=ranks)
    least = ["--center=47.5", re.search(r"--memory \d+M", message)[0].replace(" ", "=")]
    assert "scratch:" in succeed("info", tall_scan, *least, ranks=ranks).stdout
    volume = reconstruct(tall_scan, *least, "--scratch", tmp_path, ranks=ranks)
    assert worst_slice_error(volume, reconstruct(tall_scan, "--center=47.5")) < SAME
    assert not list(tmp_path.iterdir())


def test_a_read_that_fails_on_the_last_rank_stops_all(tmp_path):
    scan = counts_scan(tmp_path / "scan.h5", chunks=(1, ROWS, COLUMNS), compression="gzip")
    with h5py.File(scan, "r+") as file:
        file["exchange/data"].id.write_direct_chunk((VIEWS - 1, 0, 0), b"not deflate")
    assert "scan.h5" in refuse("recon", scan, "-o", tmp_path / "volume.h5", CENTER, ranks=3)
    assert list(tmp_path.iterdir()) == [scan]
