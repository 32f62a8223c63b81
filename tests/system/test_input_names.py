"""What the names of image files say of a scan, and where they leave it in doubt."""

import numpy as np
import pytest
import tifffile
from image_files import ANGLES, write_folder, write_image, write_references, write_series
from program import reconstruct, succeed
from scan_files import (
    CENTER,
    COUNTS,
    DARKS,
    DEGREES,
    FLATS,
    VIEWS,
    assert_refused,
    assert_volume,
    nxtomo,
)

pytest_plugins = ["scan_files"]


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "scan"


@pytest.mark.parametrize(
    ("frames", "flat", "other"),
    [
        ("scan_001/p_{}.tif", "flat_001/f.tif", "flat_002/f.tif"),
        ("raw/scan1_{}.tif", "raw/flat_scan1.tif", "raw/flat_scan2.tif"),
        ("scan1/p_{}.tif", "flat_scan1.tif", "flat_scan2.tif"),
    ],
)
def test_the_flats_of_another_scan_are_left(folder, plain, frames, flat, other):
    write_series(folder, frames, COUNTS)
    write_image(folder / flat, FLATS)
    write_image(folder / other, 2 * FLATS)
    write_image(folder / "DarkFrame1.tif", DARKS)
    assert_volume((folder / frames).parent, plain, *ANGLES)


@pytest.mark.parametrize("name", ["DF_01.tif", "drk.tif"])
def test_short_names_of_darks(folder, plain, name):
    write_series(folder, "p_{}.tif", COUNTS)
    write_image(folder / "flat.tif", FLATS)
    write_image(folder / name, DARKS)
    assert_volume(folder, plain, *ANGLES)


@pytest.mark.parametrize(
    ("name", "causes"),
    [
        ("ref/p_0.tif", ["ref", "--flats"]),
        ("dark_100ms/d.tif", ["dark_100ms", "--darks"]),
        ("tomo/darkend0000.edf", ["darkend0000.edf", "sum", "--darks"]),
    ],
)
def test_references_in_doubt(folder, name, causes):
    write_series(folder, "tomo/p_{}.tif", COUNTS)
    write_image(folder / "flat/f.tif", FLATS)
    write_image(folder / name, DARKS)
    assert_refused(folder / "tomo", causes, *ANGLES)


@pytest.mark.parametrize("name", ["p_{}.tif", "ref_{}.tif", "stack.tif", "with its flat"])
def test_a_sister_scan_called_ref_is_no_flat(folder, name):
    write_series(folder, "sample/p_{}.tif", COUNTS)
    if name == "stack.tif":
        write_image(folder / "ref" / name, COUNTS)
    elif name == "with its flat":
        write_folder(folder / "ref")
    else:
        write_series(folder / "ref", name, COUNTS)
    assert_refused(folder / "sample", ["ref", "another", "--flats"], *ANGLES)


def test_a_few_frames_in_ref_are_flats(folder, plain):
    write_series(folder, "sample/p_{}.tif", COUNTS)
    write_series(folder, "ref/p_{}.tif", FLATS)
    write_image(folder / "dark.tif", DARKS)
    assert_volume(folder / "sample", plain, *ANGLES)


@pytest.mark.parametrize("option", ["--flats", "--darks"])
def test_projections_are_no_references(folder, option):
    write_series(folder, "p_{}.tif", COUNTS)
    write_image(folder / "io0.tif", FLATS)
    white = ("--white", 1000) if option == "--darks" else ()
    assert_refused(folder / "p_*", ["p_0.tif", option], *ANGLES, option, f"{folder}/.", *white)


@pytest.mark.parametrize(
    ("first", "rest"),
    [
        ("t_MMStack.ome.tif", "t_MMStack_{}.ome.tif"),
        ("t_Pos0.ome.tif", "t_Pos0_{}.ome.tif"),
        ("scan.tif", "scan@{:04}.tif"),
    ],
)
def test_a_split_stack_starts_without_a_number(folder, plain, first, rest):
    parts = np.split(COUNTS, 3)
    write_image(folder / first, parts[0])
    write_series(folder, rest, parts[1:], first=1)
    write_references(folder)
    assert_volume(folder, plain, *ANGLES)


def test_series_that_are_refused(folder):
    write_series(folder / "negative", "p_{}.tif", COUNTS, first=-30)
    assert_refused(folder / "negative", ["p_-7.tif", "negative"], *ANGLES)
    write_series(folder / "two", "s1_{}.tif", COUNTS)
    write_series(folder / "two", "s2_{}.tif", COUNTS, first=VIEWS)
    assert_refused(folder / "two", ["s1_23.tif", "s2_24.tif", "pattern"], *ANGLES)


def test_stacks_of_four_dimensions(folder, plain):
    write_references(folder)
    path = write_image(folder / "one.tif", COUNTS[None], truncate=True)
    assert_volume(path, plain, *ANGLES)
    tifffile.tiffcomment(path, '{"truncated": true, "shape": [1, 24, 4, 20]}')
    assert_volume(path, plain, *ANGLES)
    path = folder / "two.ome.tif"
    channels = np.stack([COUNTS, COUNTS], axis=1)
    tifffile.imwrite(path, channels, photometric="minisblack", metadata={"axes": "TCYX"})
    assert_refused(path, ["two.ome.tif", "channels"], *ANGLES)


@pytest.mark.parametrize(
    "places",
    [
        {"flat_before.tif": 0, "flat_after.tif": VIEWS},
        {"flats_pre/f.tif": 0, "flats_post/f.tif": VIEWS},
        {"refHST0000.edf": 0, "refHST0010.edf": 10, "refHST0024.edf": VIEWS},
    ],
    ids=["files", "folders", "esrf"],
)
def test_flats_are_interpolated_as_by_keys(folder, scan, places):
    write_series(folder, "tomo{:04}.edf", COUNTS)
    write_image(folder / "dark.edf", DARKS)
    write_image(folder / "darkend0000.edf", 5 * DARKS)
    if "refHST0000.edf" in places:
        write_image(folder / "ref0000_0000.edf", 3 * FLATS)
    frames, keys = [*DARKS, *COUNTS], [2] * len(DARKS) + [0] * VIEWS
    for name, place in reversed(places.items()):
        flats, at = FLATS + 10 * place, len(DARKS) + place
        write_image(folder / name, flats)
        frames[at:at], keys[at:at] = flats, [1] * len(flats)
    nxtomo(scan, frames=np.array(frames), keys=keys).close()
    assert_volume(folder, reconstruct(scan, *CENTER, *ANGLES), *ANGLES)


def test_the_unit_of_a_file_of_angles(folder, plain):
    path = write_folder(folder) / "angles.txt"
    np.savetxt(path, np.radians(DEGREES))
    assert_volume(folder, plain, "--angles", path)
    np.savetxt(path, np.radians(DEGREES / 2))
    assert_refused(folder, ["angles.txt", "# radians"], "--angles", path)
    for title, last in (("theta (rad)", "86.25"), ("# degrees", "1.50535")):
        np.savetxt(path, np.radians(DEGREES / 2), header=title, comments="")
        result = succeed("info", folder, "--angles", path, *CENTER)
        report = result.stdout + result.stderr
        assert f"0 to {last} degrees" in report and "full turn" not in report
