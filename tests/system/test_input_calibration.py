"""Exposures, dark levels and masks that a file or an option states."""

import h5py
import numpy as np
import pytest
from esrf_files import write_nxtomo
from image_files import write_image
from program import reconstruct
from scan_files import (
    CENTER,
    COLUMNS,
    DARK,
    DARKS,
    FLATS,
    FRAME_DEGREES,
    FRAMES,
    KEYS,
    ROWS,
    VIEWS,
    WHITE,
    assert_refused,
    assert_volume,
    data_exchange,
    nxtomo,
    put,
)

pytest_plugins = ["scan_files"]
NO_AIR = "--air=none"  # air would mend a wrong dose
CAMERA = "scan/instrument/detector"
TIMES = np.where(KEYS == 1, 0.05, 0.1)
CURRENT = np.r_[np.full(5, 200.0), 200 - 4 * (np.arange(VIEWS) % 10)]
DOSES = TIMES / 0.1 * CURRENT / 200
DARK_VALUE = "process/acquisition/dark_fields/dark_field_value"


def exposed(doses, frames=FRAMES):
    return (DARK + (frames - float(DARK)) * np.reshape(doses, (-1, 1, 1))).astype("f4")


@pytest.fixture(scope="module")
def right(tmp_path_factory):
    path = tmp_path_factory.mktemp("right") / "scan.h5"
    data_exchange(path).close()
    return reconstruct(path, *CENTER, NO_AIR)


@pytest.mark.parametrize("ranks", [1, 2])
def test_exposure_times_and_ring_current(scan, right, ranks):
    fields = {"detector.count_time": (TIMES * 1000, "ms"), "control.data": (CURRENT, "mA")}
    write_nxtomo(scan, exposed(DOSES), KEYS, FRAME_DEGREES, fields)
    assert_volume(scan, right, NO_AIR, ranks=ranks)


def test_a_monitor_that_counts_over_the_exposure_and_a_skipped_view(scan, right):
    def with_extra(values):
        return np.insert(values, 8, values[20], axis=0)

    parts = {"frames": exposed(DOSES), "keys": KEYS, "degrees": FRAME_DEGREES}
    with nxtomo(scan, **{name: with_extra(part) for name, part in parts.items()}) as file:
        put(file, f"{CAMERA}/count_time", with_extra(TIMES), units="s")
        put(file, "scan/control/data", with_extra(DOSES * 1e5), units="counts")
    assert_volume(scan, right, NO_AIR, "--skip-views=3")


@pytest.mark.parametrize(
    "readings",
    [
        0 * TIMES,
        np.nan * TIMES,
        np.where(KEYS == 0, 0.2, 0),
        np.where(np.arange(len(KEYS)) == 9, np.nan, 0.2),
        np.random.default_rng(1).normal(0, 1e-9, len(KEYS)),
        [1, 2, 3],
    ],
    ids=["zeros", "NaN", "none for flats", "a gap", "noise", "too few"],
)
def test_placeholders_for_readings(scan, right, readings):
    with nxtomo(scan) as file:
        put(file, f"{CAMERA}/count_time", readings, units="s")
        put(file, "scan/control/data", readings, units="A")
    assert_volume(scan, right, NO_AIR)


def test_flats_that_the_readings_do_not_cover(scan, right):
    """They count as the median projection, unless their own file has readings."""
    doses = np.where(KEYS == 0, CURRENT / np.sort(CURRENT[5:])[VIEWS // 2], 1)
    with nxtomo(scan, frames=exposed(doses)) as file:
        put(file, f"{CAMERA}/count_time", 0.1, units="s")
        put(file, "scan/control/data", CURRENT, units="mA")
    assert_volume(scan, right, NO_AIR, "--white", WHITE)
    assert_volume(scan, right, NO_AIR, "--flats", write_image(scan.with_name("i0.tif"), FLATS))
    with nxtomo(scan.with_name("other.h5"), frames=exposed(0.25)) as file:
        put(file, f"{CAMERA}/count_time", 25, units="ms")
    assert_volume(scan, right, NO_AIR, "--flats", scan.with_name("other.h5"))


def test_darks_at_another_exposure_time_are_left_out(scan, right):
    frames = np.concatenate([DARKS * 3, DARKS * 3, FRAMES])
    with nxtomo(scan, frames=frames, keys=np.r_[[2] * 4, KEYS], degrees=FRAME_DEGREES[5:]) as file:
        put(file, f"{CAMERA}/count_time", np.r_[[10] * 4, 0 * KEYS + 0.1])
    assert_volume(scan, right, NO_AIR)


@pytest.mark.parametrize(("mode", "share"), [("Different", 0.5), ("Same", 1)])
def test_exposures_in_data_exchange(scan, right, mode, share):
    frames = exposed(np.where(KEYS == 1, share, 1) * CURRENT / 200)
    with data_exchange(scan, data=frames[KEYS == 0], data_white=frames[KEYS == 1]) as file:
        put(file, "measurement/instrument/detector/exposure_time", [0.1])
        put(file, "process/acquisition/flat_fields/flat_exposure_time", [0.05], units="s")
        put(file, "process/acquisition/flat_fields/different_flat_exposure", np.bytes_([mode]))
        put(file, "measurement/instrument/source/current", CURRENT, units="mA")
        places = np.bytes_(["/exchange/data", "/exchange/data_white", "/exchange/data_dark"])
        put(file, "defaults/HDF5FrameLocation", places[KEYS])
    assert_volume(scan, right, NO_AIR)


def test_a_dark_level_by_option(scan, plain):
    data_exchange(scan, data_dark=DARKS * 5).close()
    assert_volume(scan, plain, "--darks", DARK)
    assert_refused(scan, ["--darks", "level"], "--darks=-1")
    assert_refused(scan, ["white level 30", "dark level 40"], "--darks", DARK, "--white=30")
    write_image(scan.parent / "300" / "dark.tif", DARKS)
    assert_volume(scan, plain, "--darks", 300, cwd=scan.parent)


@pytest.mark.parametrize(
    "darks", [None, DARKS[:1] * 0, "unwritten"], ids=["none", "zeros", "unwritten"]
)
def test_levels_in_place_of_frames(scan, plain, darks):
    with data_exchange(scan, data_dark=None, data_white=FLATS[:1] * 0) as file:
        if isinstance(darks, str):
            file.create_dataset("exchange/data_dark", (1, ROWS, COLUMNS), "u2", chunks=True)
        else:
            put(file, "exchange/data_dark", darks)
        put(file, DARK_VALUE, [float(DARK)])
        put(file, "process/acquisition/flat_fields/flat_field_value", [float(WHITE)])
    assert_volume(scan, plain)


def test_real_darks_win_over_a_level(scan, plain):
    with data_exchange(scan) as file:
        put(file, DARK_VALUE, [300.0])
    assert_volume(scan, plain)


def mask_of(*pixels, value=1, kind="u1"):
    mask = np.zeros((ROWS, COLUMNS), kind)
    for pixel in pixels:
        mask[pixel] = value
    return mask


@pytest.mark.parametrize("name", ["mask.tif", "mask.edf", "mask.h5"])
def test_masked_pixels_do_not_count(scan, name):
    """The option's mask joins the file's, where the highest bit is only a tag."""
    image = scan.with_name(name)
    if name == "mask.h5":
        with h5py.File(image, "w") as file:
            file["mask"] = mask_of((0, 7), kind=bool)
    else:
        write_image(image, mask_of((0, 7), kind="u2"))

    def volume(*spoilt):
        frames = FRAMES.copy()
        frames[5:] -= mask_of(*spoilt, value=30, kind="u2")
        with nxtomo(scan, frames=frames) as file:
            tags = np.full((ROWS, COLUMNS), 2**31, "u4")
            put(file, f"{CAMERA}/pixel_mask", tags | mask_of((1, 12), value=2))
            put(file, f"{CAMERA}/pixel_mask_2", mask_of((3, 10), value=256, kind="i4"))
        return reconstruct(scan, *CENTER, "--bad-pixels", image)

    clean = volume()
    np.testing.assert_allclose(volume((0, 7), (1, 12), (3, 10)), clean, atol=1e-6)
    assert np.abs(volume((2, 9)) - clean).max() > 1e-3


def test_unusable_masks(scan, plain):
    with nxtomo(scan) as file:
        put(file, f"{CAMERA}/pixel_mask", mask_of((1, 1))[:, 1:])
    assert_refused(scan, ["pixel_mask", "19 columns", "--bad-pixels"])
    image = scan.with_name("mask.tif")
    assert_volume(scan, plain, "--bad-pixels", write_image(image, mask_of()))
    assert_refused(scan, ["mask.tif", "3 rows"], "--bad-pixels", write_image(image, mask_of()[1:]))
    assert_refused(scan, ["79 of the 80"], "--bad-pixels", write_image(image, 1 - mask_of((1, 1))))
