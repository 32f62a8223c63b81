"""OME-Zarr, PyHST's .vol and whole numbers, as zarr-python, h5py and tifffile read them."""

import os
import re
import shutil
import time
from datetime import datetime

import h5py
import numpy as np
import pytest
import tifffile
import zarr
from analytic import write_scan
from program import read_volume, refuse, succeed

OPTIONS = ["--center", 23.5, "--pixel", "2um"]
# Several chunks along x and y, odd sides, and three levels.
WIDE = ["--center", 23.5, "--pixel", "24um", "--voxel", "1um", "--grid", "1031,517,5"]


@pytest.fixture(scope="module")
def scan(tmp_path_factory):
    path = tmp_path_factory.mktemp("scan") / "scan.h5"
    succeed("simulate", "-o", path, "--detector", "48,13", "--angles", "0:180:24")
    return path


@pytest.fixture(scope="module")
def floats(scan):
    succeed("recon", scan, "-o", scan.with_name("floats.h5"), *OPTIONS)
    return read_volume(scan.with_name("floats.h5"))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def halve(volume):
    for axis, side in enumerate(volume.shape):
        padding = [(0, side % 2 * (other == axis)) for other in range(3)]
        even = np.moveaxis(np.pad(volume.astype(float), padding, "edge"), axis, 0)
        volume = np.moveaxis(even[::2] + even[1::2], 0, axis) / 2
    return volume


def chunks_of(folder):
    paths = [path for path in folder.rglob("[0-9]*") if path.is_file()]
    return {path.relative_to(folder): path.read_bytes() for path in paths}


def test_zarr_holds_the_volume_and_its_pyramid_on_any_number_of_ranks(scan, folder):
    succeed("recon", scan, "-o", "v.h5", *WIDE)
    succeed("recon", scan, "-o", "one.zarr", *WIDE)
    succeed("recon", scan, "-o", "three.zarr/", *WIDE, "--split", "slab", ranks=3)
    assert chunks_of(folder / "one.zarr") == chunks_of(folder / "three.zarr")

    group = zarr.open_group("three.zarr", "r")
    (pyramid,) = group.attrs["multiscales"]
    assert pyramid["version"] == "0.4"
    assert pyramid["axes"] == [{"name": n, "type": "space", "unit": "millimeter"} for n in "zyx"]
    assert [level["path"] for level in pyramid["datasets"]] == ["0", "1", "2", "3"]
    expected = read_volume("v.h5")
    np.testing.assert_array_equal(group["0"][:], expected, strict=True)
    corner = -0.001 * np.array(expected.shape) / 2
    for number, level in enumerate(pyramid["datasets"]):
        np.testing.assert_allclose(group[level["path"]][:], expected, atol=1e-6 * expected.max())
        scale, translation = level["coordinateTransformations"]
        voxel = 0.001 * 2**number
        np.testing.assert_allclose(scale["scale"], [voxel] * 3)
        np.testing.assert_allclose(translation["translation"], corner + voxel / 2, atol=1e-12)
        expected = halve(expected)
    assert group.attrs["raysum"]["units"] == "1/mm"
    assert group.attrs["raysum"]["parameters"]["center"] == 23.5


@pytest.mark.parametrize("name", ['a "b"\\\n\té.txt', os.fsdecode(b"caf\xe9.txt")])
def test_zarr_keeps_text_as_text_and_claims_no_unknown_length(scan, folder, name):
    np.savetxt(folder / name, np.arange(24) * 7.5)
    options = ["--center", 23.5, "--angles", name, "--slices", "6:7"]
    succeed("recon", scan, "-o", "v.zarr", *options, errors="replace")
    group = zarr.open_group("v.zarr", "r")
    assert group.attrs["raysum"]["parameters"]["angles"] == str(folder / name).replace(
        "\udce9", "?"
    )
    (pyramid,) = group.attrs["multiscales"]
    assert not any("unit" in axis for axis in pyramid["axes"])
    assert pyramid["datasets"][1]["coordinateTransformations"][0]["scale"] == [1, 2, 2]
    np.testing.assert_allclose(group["1"][:], halve(group["0"][:]), atol=1e-7)


def test_a_vol_is_bare_floats_that_its_info_describes(scan, floats, folder):
    succeed("recon", scan, "-o", "v.vol", *OPTIONS, "--region", "0:40,0:48", ranks=3)
    title, *lines = (folder / "v.vol.info").read_text().splitlines()
    assert title == "! PyHST_SLAVE VOLUME INFO FILE"
    info = dict(line.split(" = ") for line in lines)
    assert (info["voxelSize"], info["BYTEORDER"]) == ("2", "LOWBYTEFIRST")
    volume = np.fromfile("v.vol", "<f4").reshape([int(info[f"NUM_{axis}"]) for axis in "ZYX"])
    np.testing.assert_allclose(volume, floats[:, :, :40], atol=1e-5 * floats.max())
    assert (np.float32(info["ValMin"]), np.float32(info["ValMax"])) == (volume.min(), volume.max())


def read_scaled(output):
    """Returns the stored numbers, the value of 0 and that of a step, as the format gives them."""
    if output.endswith(".h5"):
        with h5py.File(output) as file:
            group = file["entry/data"]
            step = group["data_scaling_factor"][()]
            return group["data"][()], group["data_offset"][()] * step, step
    if output.endswith(".zarr"):
        group = zarr.open_group(output, "r")
        np.testing.assert_allclose(group["1"][:], halve(group["0"][:]), atol=0.5)
        run = group.attrs["raysum"]
        return group["0"][:], run["add_offset"], run["scale_factor"]
    paths = [output + name for name in sorted(os.listdir(output))]
    with tifffile.TiffFile(paths[-1]) as file:
        fiji = file.imagej_metadata
    assert (fiji["cf"], fiji["vunit"], fiji["unit"], fiji["spacing"]) == (0, "1/mm", "cm", 2e-4)
    return np.stack([tifffile.imread(path) for path in paths]), fiji["c0"], fiji["c1"]


def assert_recovers(output, bits, floats):
    stored, low, step = read_scaled(output)
    assert stored.dtype == f"u{bits // 8}"
    high = low + step * (2**bits - 1)
    np.testing.assert_allclose(low + step * stored, floats.clip(low, high), atol=0.52 * step)
    return low, high


@pytest.mark.parametrize("output", ["v.h5", "v/", "v.zarr"])
@pytest.mark.parametrize("bits", [8, 16])
def test_whole_numbers_span_all_values(scan, floats, folder, output, bits):
    succeed("recon", scan, "-o", output, *OPTIONS, "--bits", bits)
    ends = assert_recovers(output, bits, floats)
    np.testing.assert_allclose(ends, [floats.min(), floats.max()], rtol=1e-6)
    assert len(os.listdir()) == 3


def test_eight_bits_keep_a_small_dense_grain(folder):
    """A grain of 0.2 / pixel lies in one slice of a cylinder of 0.005, in 0.004 % of the voxels."""
    distances = np.arange(128) - 63.5

    def chords(radius):
        return 2 * np.sqrt(np.maximum(radius**2 - distances**2, 0))

    integrals = np.tile(0.005 * chords(50), (100, 80, 1))
    integrals[:, 40] += 0.195 * chords(4)
    scan = write_scan(folder / "grain.h5", integrals, np.arange(100) * 1.8)
    succeed("recon", scan, "-o", "v.h5", "--center", 63.5, "--bits", 8)
    stored, low, step = read_scaled("v.h5")
    assert low + step * stored[40, 63:65, 63:65].mean() == pytest.approx(0.2, rel=0.03)


def test_the_range_is_the_same_on_any_number_of_ranks_and_repeats_the_run(scan, folder):
    options = [*OPTIONS, "--bits", 8]
    succeed("recon", scan, "-o", "one.h5", *options)
    succeed("recon", scan, "-o", "many.h5", *options, "--block-slices", 2, ranks=3)
    found = re.search("^; range = (.*)$", (folder / "one.h5.ini").read_text(), re.MULTILINE)[1]
    succeed("recon", scan, "-o", "given.h5", *options, "--range", found)
    for other in ["many.h5", "given.h5"]:
        np.testing.assert_equal(read_scaled(other), read_scaled("one.h5"))


def test_a_given_range_clips(scan):
    succeed("recon", scan, "-o", "floats.h5", *OPTIONS, ranks=2)
    floats = read_volume("floats.h5")
    high = float(floats.max()) / 2
    succeed("recon", scan, "-o", "v/", *OPTIONS, "--bits", 16, "--range", f"-0.5,{high}", ranks=2)
    np.testing.assert_allclose(assert_recovers("v/", 16, floats), [-0.5, high])


def test_a_volume_of_one_value_gets_a_range(scan):
    succeed("recon", scan, "-o", "v.h5", *OPTIONS, "--region", "0:2,0:2", "--bits", 8)
    stored, low, step = read_scaled("v.h5")
    assert (stored.max(), low, step) == (0, 0, 1 / 255)
    assert "without --bits" in refuse("project", "v.h5", "-o", "scan.h5", "--angles", "0:180:4")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-o", "v.vol", "--bits", 8], "only float32"),
        (["-o", "v.h5", "--range", "0,1"], "needs --bits"),
        (["-o", "v.h5", "--bits", 8, "--range", "1,1"], "LOW < HIGH"),
        (["-o", "v.h5", "--bits", 12], "32, 16 or 8"),
    ],
)
def test_storage_that_cannot_work_is_refused(scan, arguments, cause):
    assert cause in refuse("recon", scan, *arguments)
    assert not os.listdir()


def test_every_format_names_its_scan_and_its_date(scan, folder, monkeypatch):
    shutil.copy(scan, "basalt=17.h5")
    recon = ["recon", "basalt=17.h5", *OPTIONS, "--slices", "0:1", "-o"]
    path = str(folder / "basalt=17.h5")
    monkeypatch.delenv("SOURCE_DATE_EPOCH", raising=False)
    monkeypatch.setenv("TZ", "EAST-9")
    before = int(time.time())
    succeed(*recon, "v.h5")
    with h5py.File("v.h5") as file:
        process = file["entry/reconstruction"]
        assert process["parameters/raw_file"].asstr()[()] == path
        date = datetime.strptime(process["date"].asstr()[()], "%Y-%m-%dT%H:%M:%S%z")
    assert before - 1 <= date.timestamp() <= time.time()

    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1234567890")
    for output in ["v/", "v.zarr", "v.vol"]:
        succeed(*recon, output)
    with tifffile.TiffFile("v/slice_00000.tiff") as file:
        tags = file.pages[0].tags
        assert (tags["DocumentName"].value, tags["DateTime"].value) == (path, "2009:02:13 23:31:30")
    run = zarr.open_group("v.zarr", "r").attrs["raysum"]
    assert (run["scan"], run["date"]) == (path, "2009-02-13T23:31:30Z")
    info = dict(line.split("=") for line in (folder / "v.vol.info").read_text().splitlines()[1:])
    assert (info["Scan "], info["Date "]) == (f" {path.replace('=', '?')}", " 2009-02-13T23:31:30Z")


@pytest.mark.parametrize("start", ["start.h5", "start/"])
@pytest.mark.parametrize(
    ("made", "used", "factor"),
    [(["--pixel=2um"], [], 0.002), ([], ["--pixel=2um"], 500)],
    ids=["to-pixels", "to-mm"],
)
def test_a_start_is_converted_to_the_unit_of_the_run(scan, start, made, used, factor):
    recon = ["recon", scan, "--center", 23.5, "--bin", 2]
    succeed(*recon, *made, "-o", "fbp.h5")
    succeed(*recon, *made, "-o", start)
    # Under a mask of zeros, every voxel keeps its start.
    tifffile.imwrite("mask.tif", np.zeros((24, 24), "u1"))
    keep = ["--algorithm", "sirt", "--iterations", 1, "--mask", "mask.tif"]
    succeed(*recon, *used, *keep, "--start", start, "-o", "v.h5")
    np.testing.assert_allclose(read_volume("v.h5"), factor * read_volume("fbp.h5"), rtol=1e-5)


def test_a_back_projection_is_no_start(scan):
    succeed("backproject", scan, "-o", "start.h5", *OPTIONS)
    solve = ["--algorithm", "sirt", "--start", "start.h5"]
    assert "holds a back projection" in refuse("recon", scan, "-o", "v.h5", *OPTIONS, *solve)
