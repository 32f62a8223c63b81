"""Real scans in TIFF files, and a real scanner's parameters."""

import shutil

import h5py
import numpy as np
import tifffile
from image_files import write_image
from program import refuse, succeed


def reconstruct(scan, folder, *arguments):
    output = folder / "volume.h5"
    succeed("recon", scan, "-o", output, "--overwrite", *arguments)
    with h5py.File(output) as file:
        return file["entry/data/data"][()], file["entry/reconstruction/parameters/center"][()]


def disc(side, share):
    return np.hypot(*(np.indices((side, side)) - (side - 1) / 2)) < share * side / 2


def test_a_folder_with_its_flat_and_dark(real_data, tmp_path):
    scan = real_data / "tiff_stack"
    message = refuse("info", scan, "--angles", scan / "angles.txt")
    assert "111" in message and "91" in message
    volume, center = reconstruct(scan, tmp_path, "--angles=-88.2..91.8")
    assert abs(center - 85.85) < 0.3
    assert len(volume) == 135 and np.isfinite(volume).all()


def test_a_sinogram_with_two_bad_columns(real_data, tmp_path):
    """Judged against the same sinogram with both columns taken from their neighbours."""
    scan = real_data / "neutron_stripes/sinogram_360_neutron_image.tif"
    arguments = ("--angles", "0..360", "--white", 46904)
    volume, center = reconstruct(scan, tmp_path, *arguments)
    assert abs(center - 244.8) < 0.5
    counts = tifffile.imread(scan).astype("f4")
    for column in (314, 346):
        counts[:, column] = (counts[:, column - 1] + counts[:, column + 1]) / 2
    mended = write_image(tmp_path / "mended.tif", counts)
    mended, _ = reconstruct(mended, tmp_path, *arguments, "--center", center)
    assert np.linalg.norm(volume - mended) < 0.001 * np.linalg.norm(mended)


def test_a_sinogram_cut_to_a_half_acquisition(real_data, tmp_path):
    scan = real_data / "wood/woodsino_0200.tif"
    arguments = ("--angles", "0:360", "--values", "attenuation")
    (full,), center = reconstruct(scan, tmp_path, *arguments)
    assert abs(center - 283.7) < 0.5
    cut = write_image(tmp_path / "cut.tif", tifffile.imread(scan)[:, 244:])
    (half,), center = reconstruct(cut, tmp_path, *arguments, "--grid", "577,577,1")
    assert abs(center - 39.7) < 0.5
    inside = disc(577, 0.65)
    assert np.linalg.norm((half - full)[inside]) < 0.13 * np.linalg.norm(full[inside])


def test_a_scanners_own_files(real_data, tmp_path):
    """They came without pixels, so every frame is one blank image."""
    for name in ("example.xtekct", "example.ang"):
        shutil.copy(real_data / "nikon" / name, tmp_path)
    blank = write_image(tmp_path / "blank.tif", np.ones((1148, 1596), "u2"))
    for frame in range(1, 2514):
        (tmp_path / f"Lego -30 tilt_{frame:04}.tif").hardlink_to(blank)
    result = succeed("info", tmp_path / "example.xtekct", "--center", 797.5, "--slices", "574:575")
    for fact in ("2512 views", "cone", "0 to 359.857 degrees", "102.951 um", "level of 60000"):
        assert fact in result.stdout + result.stderr


def test_real_scans_are_neither_refused_nor_doubted(real_data):
    """The first has a thick part that passes within a few views, and the others air that is off."""
    succeed("info", real_data / "diad/k11-18014.nxs", "--center=12")
    stack = succeed("info", real_data / "tiff_stack", "--angles=-88.2..91.8").stdout
    wood = real_data / "wood/woodsino_0200.tif"
    wood = succeed("info", wood, "--angles=0:360", "--values=attenuation").stdout
    assert "air:     reads 0.3" in stack and "air:     reads 0.0" in wood and "--rings" in wood
    assert "warning: the" not in stack + wood
