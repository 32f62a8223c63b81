"""What `recon` writes, as h5py, tifffile and Pillow read it."""

import h5py
import numpy as np
import pytest
import tifffile
from PIL import Image
from program import read_volume, succeed

COLUMNS, ROWS, GAP = 48, 13, 2
CENTER = ["--center", 23.5]


@pytest.fixture(scope="module")
def scan(tmp_path_factory):
    path = tmp_path_factory.mktemp("scan") / "scan.h5"
    succeed("simulate", "-o", path, "--detector", f"{COLUMNS},{ROWS}", "--angles", "0:180:60")
    return path


def test_the_nexus_file_leads_a_viewer_to_the_volume(scan, tmp_path):
    box = ["--pixel", "2um", "--region", "4:30,10:44", "--slices", "2:9"]
    succeed("recon", scan, "-o", tmp_path / "volume.NXS", *CENTER, *box, ranks=2)
    with h5py.File(tmp_path / "volume.NXS") as file:
        assert (file.attrs["creator"], file.attrs["format_version"]) == ("raysum", 1)
        entry = file[file.attrs["default"]]
        group = entry[entry.attrs["default"]]
        assert (entry.attrs["NX_class"], group.attrs["NX_class"]) == ("NXentry", "NXdata")

        data = group[group.attrs["signal"]]
        assert (data.name, data.shape, data.dtype) == ("/entry/data/data", (7, 34, 26), "f4")
        assert data.attrs["units"] == "1/mm"
        np.testing.assert_allclose(data.attrs["element_size_um"], [2, 2, 2])

        places = [np.arange(2, 9) - 6, 23.5 - np.arange(10, 44), np.arange(4, 30) - 23.5]
        for name, voxels in zip(group.attrs["axes"], places, strict=True):
            np.testing.assert_allclose(group[name], 0.002 * voxels, atol=1e-12)
            assert group[name].attrs["units"] == "mm"

        process = entry["reconstruction"]
        program = f"{process['program'].asstr()[()]} {process['version'].asstr()[()]}"
        assert program == succeed("--version").stdout.strip()
        assert process["parameters/center"][()] == 23.5


def test_without_a_pixel_size_no_length_is_claimed(scan, tmp_path):
    succeed("recon", scan, "-o", tmp_path / "volume.h5", *CENTER)
    with h5py.File(tmp_path / "volume.h5") as file:
        assert file["entry/data/data"].attrs["units"] == "1/pixel"
        assert "element_size_um" not in file["entry/data/data"].attrs
    succeed("recon", scan, "-o", f"{tmp_path}/slices/", *CENTER)
    with tifffile.TiffFile(tmp_path / "slices/slice_00000.tiff") as file:
        assert "XResolution" not in file.pages[0].tags


def test_tiff_slices_hold_the_same_volume(scan, tmp_path):
    options = [*CENTER, "--pixel", "1.18um"]
    succeed("recon", scan, "-o", tmp_path / "volume.h5", *options, ranks=3)
    succeed("recon", scan, "-o", f"{tmp_path}/slices//", *options, ranks=3)
    assert {path.name for path in tmp_path.glob("slices*")} == {
        "slices",
        "slices.png",
        "slices.ini",
    }
    slices = sorted((tmp_path / "slices").iterdir())
    assert [path.name for path in slices] == [f"slice_{z:05}.tiff" for z in range(ROWS)]
    volume = np.stack([tifffile.imread(path) for path in slices])
    np.testing.assert_array_equal(volume, read_volume(tmp_path / "volume.h5"), strict=True)
    np.testing.assert_array_equal(Image.open(slices[5]), volume[5])
    with tifffile.TiffFile(slices[0]) as file:
        assert file.pages[0].resolutionunit == tifffile.RESUNIT.CENTIMETER
        np.testing.assert_allclose(file.pages[0].resolution, 1e4 / 1.18, rtol=1e-6)
    assert (tmp_path / "slices.png").read_bytes() == (tmp_path / "volume.h5.png").read_bytes()


@pytest.mark.parametrize(("slices", "ranks"), [("0:13", 1), ("6:7", 2), ("5:7", 3)])
def test_the_picture_shows_three_cuts(scan, tmp_path, slices, ranks):
    succeed("recon", scan, "-o", tmp_path / "v.h5", *CENTER, "--slices", slices, ranks=ranks)
    volume = read_volume(tmp_path / "v.h5")
    picture = np.asarray(Image.open(tmp_path / "v.h5.png"))
    middle, beyond = COLUMNS // 2, COLUMNS + GAP
    assert picture.shape == (beyond + len(volume),) * 2
    shown = [picture[:COLUMNS, :COLUMNS], picture[beyond:, :COLUMNS], picture[:COLUMNS, beyond:].T]
    cuts = [volume[len(volume) // 2], volume[:, middle], volume[:, :, middle]]
    greys, values = np.concatenate(shown), np.concatenate(cuts)
    low, high = np.percentile(values[values != 0], [0.2, 99.8])
    np.testing.assert_allclose(greys, 255 * np.clip((values - low) / (high - low), 0, 1), atol=8)


def test_a_long_path_with_odd_characters_works(scan, tmp_path):
    folder = tmp_path / ("x" * 200) / ("12:30 %s é" * 15)
    folder.mkdir(parents=True)
    succeed("recon", scan, "-o", folder / "volume.h5", *CENTER, ranks=2)
    assert read_volume(folder / "volume.h5").shape == (ROWS, COLUMNS, COLUMNS)
