"""`raysum try`, and the picture that `recon` leaves when it cannot trust its centre."""

import os
import re

import h5py
import numpy as np
import pytest
import tifffile
import zarr
from analytic import HALF_TURN, sinogram, write_scan
from PIL import Image
from program import read_volume, refuse, succeed

COLUMNS, ROWS, CENTER = 64, 9, 33.25
GIVEN = ["--center", CENTER]


def write_phantom(path, degrees, center=CENTER, **storage):
    """Each row is stronger than the last and has a stripe, so that no two settings agree."""
    frames = sinogram(degrees, COLUMNS, center, 26)[:, None] * np.linspace(1, 2, ROWS)[:, None]
    frames[:, :, 20:23] *= 1.02
    return write_scan(path, frames, degrees, **storage)


@pytest.fixture(scope="module")
def scan(tmp_path_factory):
    path = tmp_path_factory.mktemp("scan") / "scan.h5"
    return write_phantom(path, HALF_TURN, chunks=(1, ROWS, COLUMNS), compression="gzip")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def read_series(path):
    with h5py.File(path) as file:
        group = file["entry/data"]
        values = group[group.attrs["axes"][0]][()]
        slices = file["entry/reconstruction/parameters/slice"][()]
        return values, np.broadcast_to(slices, values.shape).astype(int), group["data"][()]


def assert_recon_repeats(scan, image, number, *options):
    succeed("recon", scan, "-o", "v.h5", "--overwrite", f"--slices={number}:{number + 1}", *options)
    (expected,) = read_volume("v.h5")
    spare = np.subtract(image.shape, expected.shape)
    expected = np.pad(expected, [(side // 2, side - side // 2) for side in spare])
    np.testing.assert_allclose(image, expected, atol=2e-6 * expected.max())


def test_by_default_it_tries_centres_about_the_estimate(scan):
    succeed("try", scan, "-o", "t.h5")
    assert sorted(os.listdir()) == ["t.h5", "t.h5.ini", "t.h5.png"]
    centers, slices, stack = read_series("t.h5")
    np.testing.assert_array_equal(np.diff(centers), [0.5] * 24)
    assert abs(centers[12] - CENTER) < 0.3
    assert set(slices) == {ROWS // 2}
    assert_recon_repeats(scan, stack[3], ROWS // 2, "--center", centers[3])


@pytest.mark.parametrize(
    ("name", "values", "labels", "options", "ranks"),
    [
        ("center", "33.1:33.4:0.1", ["33.1", "33.2", "33.3"], ["--bin=2", "--split=angle"], 3),
        ("tilt", "20..0:-20", ["20", "0"], GIVEN, 2),
        ("roll", "-0.5, 0.25", ["-0.5", "0.25"], [], 1),
        ("ring-width", "3:12:8", ["3", "11"], ["--rings=sort"], 2),
        ("paganin", "10,300", ["10", "300"], ["--pixel=1um", "--energy=20", "--distance=5mm"], 1),
        ("lambda", "0.001,1", ["0.001", "1"], ["--algorithm=tv", "--iterations=3"], 2),
        ("pixel", "2um,3um", ["2um", "3um"], [*GIVEN, "--voxel=2um"], 1),
    ],
)
def test_each_label_given_to_recon_repeats_its_slice(scan, name, values, labels, options, ranks):
    succeed("try", scan, "-o", "t.h5", "--vary", f"{name}={values}", *options, ranks=ranks)
    stored, slices, stack = read_series("t.h5")
    assert list(stored) == [float(label.replace("um", "e-3")) for label in labels]
    assert not np.allclose(stack[0], stack[1], atol=1e-4 * stack.max())
    for label, number, image in zip(labels, slices, stack, strict=True):
        assert_recon_repeats(scan, image, number, *options, f"--{name}={label}")


def test_every_format_has_the_values_beside_the_stack(scan, folder):
    options = ["--vary", "center=30,33.25", "--slices", "1:2"]
    succeed("try", scan, "-o", "t.zarr", *options)
    group = zarr.open_group("t.zarr", "r")
    assert group.attrs["raysum"]["parameters"]["center"] == [30, 33.25]
    assert [axis["name"] for axis in group.attrs["multiscales"][0]["axes"]] == ["center", "y", "x"]
    assert group["1"].shape == (2, COLUMNS // 2, COLUMNS // 2)
    np.testing.assert_allclose(group["1"][:].mean((1, 2)), group["0"][:].mean((1, 2)), rtol=1e-5)
    assert_recon_repeats(scan, group["0"][1], 1, *GIVEN)

    succeed("try", scan, "-o", "t/", *options, ranks=2)
    with tifffile.TiffFile("t/slice_00001.tiff") as file:
        assert file.imagej_metadata["label"] == "--center 33.25"
    assert "\n; center = 30,33.25\n" in (folder / "t.ini").read_text()


def letters_of(band):
    """Each as the pattern of its ink."""
    inked = np.flatnonzero(np.diff((band == 0).any(axis=0), prepend=False, append=False))
    return [band[:, left:right].tobytes() for left, right in inked.reshape(-1, 2)]


def test_the_picture_shows_each_slice_under_its_label(scan):
    labels = ["12.375", "40.689", "33.25"]
    succeed("try", scan, "-o", "t.h5", "--vary", "center=" + ",".join(labels), ranks=2)
    picture = np.asarray(Image.open("t.h5.png"))
    cells = [cell for row in np.vsplit(picture, 2) for cell in np.hsplit(row, 2)]
    assert (cells.pop() == 255).all()
    shapes, label_rows = {}, 18
    for cell, label, image in zip(cells, labels, read_volume("t.h5"), strict=True):
        tile = cell[label_rows:][: 2 * COLUMNS : 2, : 2 * COLUMNS : 2]
        assert np.corrcoef(tile.ravel(), image.ravel())[0, 1] > 0.99
        for letter, shape in zip(label, letters_of(cell[:label_rows]), strict=True):
            assert shapes.setdefault(letter, shape) == shape
    assert len(set(shapes.values())) == len("0123456789.")


def test_a_compressed_scan_is_inflated_once(folder):
    """The kernel counts the bytes that a process and its children have read. A GPU's driver
    would add its own files."""

    def bytes_read():
        with open("/proc/self/io") as counts:
            return int(re.search(r"rchar: (\d+)", counts.read())[1])

    def bytes_for(values):
        before = bytes_read()
        succeed(
            "try", noise, "-o", "t.h5", "--overwrite", "--device=cpu", "--vary", f"center={values}"
        )
        return bytes_read() - before

    frames = np.random.default_rng(1).random((180, 32, COLUMNS))
    storage = {"chunks": (1, 32, COLUMNS), "compression": "gzip"}
    noise = write_scan(folder / "noise.h5", frames, HALF_TURN, **storage)
    one = bytes_for("30")
    assert one > 0.9 * noise.stat().st_size > 10 * (bytes_for("20:40:1") - one)


@pytest.mark.parametrize(
    ("vary", "cause"),
    [
        ("centre=1,2", "did you mean --center"),
        ("tilt", "expected NAME=A:B:STEP"),
        ("30:40:1", "expected NAME=A:B:STEP"),
        ("center=30:40", "expected NAME=A:B:STEP"),
        ("center=40:30:1", "do not lead from A to B"),
        ("center=30:40:0", "do not lead from A to B"),
        ("center=30:40:1e-9", "more than 256 values"),
        ("center=30,64", "--center 64 lies outside"),
        ("tilt=0,95", "--tilt 95: expected a number of degrees"),
        ("pixel=1um,2um", "give --voxel"),
        ("lambda=1,2", "fbp cannot honour --lambda"),
        ("threads=1,2", "cannot be varied"),
    ],
)
def test_values_that_cannot_work_are_refused(scan, vary, cause):
    assert cause in refuse("try", scan, "-o", "t.h5", *GIVEN, "--vary", vary)
    assert not os.listdir()


def test_recon_leaves_the_picture_when_it_doubts_its_centre(folder):
    scan = write_phantom(folder / "scan.h5", np.arange(141.0))
    succeed("try", scan, "-o", "t.h5")
    assert list(read_series("t.h5")[0]) == list(31.5 + np.arange(-12, 13))
    succeed("recon", scan, "-o", "v.h5", *GIVEN)
    before = {path: path.read_bytes() for path in folder.iterdir()}

    picture = folder / "v.h5.centers.png"
    for ranks in [1, 2]:
        message = refuse("recon", scan, "-o", "v.h5", "--overwrite", "--bits=8", ranks=ranks)
        assert "--center. v.h5.centers.png shows" in message
        after = {path: path.read_bytes() for path in folder.iterdir()}
        assert after == before | {picture: before[folder / "t.h5.png"]}

    picture.write_text("mine")
    message = refuse("recon", scan, "-o", "v.h5", "--overwrite", ranks=2)
    assert "--center" in message
    assert "v.h5.centers.png is in the way" in message
    assert picture.read_text() == "mine"
