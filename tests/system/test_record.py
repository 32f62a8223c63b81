"""The .ini file beside a volume, and the settings inside it."""

import configparser

import h5py
import numpy as np
import pytest
import tifffile
from program import read_volume, succeed


def keys_of(record):
    parser = configparser.ConfigParser(interpolation=None)
    parser.read(record)
    return dict(parser["raysum"])


def simulate(scan, center):
    succeed("simulate", "-o", scan, "--detector=96,4", "--angles=0:180:150", "--center", center)
    return scan


def test_the_record_repeats_the_run_from_another_folder(tmp_path):
    scan = simulate(tmp_path / "scan.h5", 49.25)
    # Longer than an INI parser's usual line, and full of what INI files give a meaning.
    folder = tmp_path / ('day 1 ; "a" #2\nbin = 2' + "x" * 200)
    folder.mkdir()
    np.savetxt(folder / "angles.txt", 30 + np.arange(150) * 1.2)
    asked = ["--angles=angles.txt", "--center=49.25", "--filter=hann", "--slices=1:3", "--reverse"]
    succeed("recon", scan, "-o", tmp_path / "first.h5", "--overwrite", *asked, cwd=folder)
    succeed("recon", scan, "--config", "first.h5.ini", "-o", "second.h5", cwd=tmp_path)

    first = read_volume(tmp_path / "first.h5")
    assert first.shape == (2, 96, 96)
    assert first.any()
    np.testing.assert_array_equal(read_volume(tmp_path / "second.h5"), first)
    keys = keys_of(tmp_path / "first.h5.ini")
    assert set(keys) == {"angles", "center", "filter", "slices", "reverse"}
    assert keys_of(tmp_path / "second.h5.ini") == keys


def test_a_pattern_in_a_record_does_not_take_its_folder_for_a_pattern(tmp_path):
    folder = tmp_path / "run [1] *?\\"
    folder.mkdir()
    scan = simulate(tmp_path / "scan.h5", 49.25)
    with h5py.File(scan) as file:
        tifffile.imwrite(folder / "i0_1.tif", file["exchange/data_white"][0])
    asked = ["--center=49.25", "--flats=i0_*.tif"]
    succeed("recon", scan, "-o", "../first.h5", *asked, cwd=folder)
    succeed("recon", scan, "--config", "first.h5.ini", "-o", "second.h5", cwd=tmp_path)
    first = read_volume(tmp_path / "first.h5")
    np.testing.assert_array_equal(read_volume(tmp_path / "second.h5"), first)


def test_a_found_centre_is_not_forced_on_the_next_scan(tmp_path):
    for name, center, options in [
        ("a", 49.25, ["--filter=hann"]),
        ("b", 45.5, ["--config=a.h5.ini"]),
    ]:
        scan = simulate(tmp_path / f"scan-{name}.h5", center)
        succeed("recon", scan, "-o", f"{name}.h5", *options, cwd=tmp_path)
        with h5py.File(tmp_path / f"{name}.h5") as file:
            used = file["entry/reconstruction/parameters"]
            assert used["center"][()] == pytest.approx(center, abs=0.3)
            assert used["filter"].asstr()[()] == "hann"
        record = (tmp_path / f"{name}.h5.ini").read_text()
        assert record.startswith("; Written by raysum ")
        assert "\n; center = " in record
