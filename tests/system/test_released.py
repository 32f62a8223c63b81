"""What raysum 0.1.0 stored keeps opening. tests/released/README.md tells how it was made."""

import os
import re
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
from jobs import Job, saved_folder, saved_iterations, saved_slices
from program import read_volume, refuse, succeed

RELEASED = Path(__file__).resolve().parents[1] / "released/0.1.0"
SCAN_TIME = 1798761600
CONE_VOXEL = 0.1
VOLUME = ["recon", "cone.h5", "--center", 5.5, "--filter", "hann", "--slices", "1:3"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)
    for path in [tmp_path, *tmp_path.rglob("*")]:
        path.chmod(0o755)  # make distcheck takes the right to write away
    monkeypatch.chdir(tmp_path)
    for scan in ["cone.h5", "parallel.h5", "wide.h5", "offset.h5"]:
        os.utime(scan, (SCAN_TIME, SCAN_TIME))


def read_any(output):
    if output.endswith("/"):
        return np.stack([tifffile.imread(path) for path in sorted(Path(output).iterdir())])
    if output.endswith(".vol"):
        return np.fromfile(output, "f4").reshape(-1, 12, 12)
    return read_volume(output)


def read_frames(path):
    with h5py.File(path) as file:
        return file["exchange/data"][()]


@pytest.mark.parametrize("volume", [["volume.h5"], ["slices", "--voxel", "0.1mm"]])
def test_a_volume_projects_as_it_did(volume):
    succeed("project", *volume, "-o", "again.h5", "--angles", "0:180:4", "--precision", "single")
    expected = read_frames("views.h5")
    np.testing.assert_allclose(read_frames("again.h5"), expected, atol=1e-3 * expected.max())


def test_a_scan_gives_its_geometry():
    succeed("recon", "views.h5", "-o", "v.h5")
    with h5py.File("v.h5") as file:
        assert file["entry/reconstruction/parameters/voxel"][()] == pytest.approx(CONE_VOXEL)
    succeed(*VOLUME, "-o", "again.h5")
    assert read_volume("again.h5").sum() == pytest.approx(read_volume("volume.h5").sum(), rel=0.1)


def test_a_record_repeats_its_options():
    succeed("recon", "cone.h5", "--config", "volume.h5.ini", "-o", "a.h5")
    succeed(*VOLUME, "--device", "cpu", "-o", "b.h5")
    np.testing.assert_array_equal(read_volume("a.h5"), read_volume("b.h5"))


@pytest.mark.parametrize("output", ["volume.h5", "slices/", "volume.zarr", "volume.vol"])
def test_a_volume_is_known_as_ours_and_replaced_only_when_asked(output):
    resume = [*VOLUME, "-o", output, "--resume"]
    assert "raysum 0.1.0, made it; give --overwrite" in refuse(*resume)
    succeed(*resume, "--overwrite")
    assert "finished already" in succeed(*resume).stderr


def identity_of(output):
    return saved_folder(output).with_name("new.identity")


def job_of(output, scan=None, **changes):
    """The command that left a checkpoint, or would have under other values of some options."""
    text = identity_of(output).read_text()
    for name, value in changes.items():
        text = re.sub(f"(?m)^((; )?{name}) = .*$", rf"\1 = {value}", text)
    identity_of(output).write_text(text)
    config = Path(f"{output.rstrip('/')}-job.ini")
    config.write_text(re.sub("checkpoint-interval.*", "", text))
    scan = scan or ("cone.h5" if "beam = cone" in text else "parallel.h5")
    return ["recon", scan, "--config", config]


@pytest.mark.parametrize(("output", "ranks"), [("fbp.h5", 1), ("fbp/", 2), ("planar.vol", 1)])
def test_finished_slices_are_made_again(output, ranks):
    job = job_of(output)
    assert saved_slices(output, 6).any()
    product = saved_folder(output).with_name("new")
    for path in [product] if product.is_file() else product.iterdir():
        path.write_bytes(b"\xff" * path.stat().st_size)
    messages = succeed(*job, "-o", output, "--resume", ranks=ranks).stderr
    assert "raysum 0.1.0 saved the work" in messages
    succeed(*job, "-o", f"fresh-{output}")
    np.testing.assert_array_equal(read_any(output), read_any(f"fresh-{output}"))


def saved_volume(output):
    """The middle 12 x 12 of a state's 16 x 16, read as docs/resume.md describes format 1."""
    (path,) = saved_folder(output).glob("state_*")
    first, end, done = map(int, np.fromfile(path, "u8", 3, offset=24))
    planes = end - first
    volume = np.fromfile(path, "f4", planes * 16 * 16, offset=56 + planes * (2 + done) * 8)
    return volume.reshape(planes, 16, 16)[:, 2:14, 2:14]


@pytest.mark.parametrize(
    ("output", "margin", "ranks"),
    [("cgls.vol", 0.3, 1), ("cgls.vol", 0, 2), ("tv.vol", 1.5, 3)],
)
def test_a_solver_takes_up_its_volume_whatever_the_margin_is_now(output, margin, ranks):
    """With no iteration left to do, the result is the saved volume."""
    saved = saved_volume(output)
    job = job_of(output, iterations=saved_iterations(output), margin=margin)
    succeed(*job, "-o", output, "--resume", "--split", "slab", ranks=ranks)
    np.testing.assert_allclose(read_any(output), saved[1:5] / CONE_VOXEL, rtol=1e-6)


def test_a_solver_goes_on_though_the_rows_are_extended_now():
    job = job_of("wide.vol", scan="wide.h5", iterations=saved_iterations("wide.vol") + 1)
    messages = succeed(*job, "-o", "wide.vol", "--resume", ranks=2).stderr
    assert "rows are extended" in messages and "after iteration" in messages


def test_a_volume_stays_in_place_in_a_grid_that_has_grown():
    """From 28 voxels to 33, so that the saved ones fall between the new."""
    job = job_of("offset.vol", scan="offset.h5", iterations=saved_iterations("offset.vol"))
    assert "after iteration" in succeed(*job, "-o", "offset.vol", "--resume").stderr
    plane = np.fromfile("offset.vol", "f4").reshape(2, 33, 33)[0]
    rod = np.maximum(plane - plane.max() / 2, 0)
    middle = ((np.indices(plane.shape) - 16) * rod).sum((1, 2)) / rod.sum()
    np.testing.assert_allclose(middle, [-2, 4], atol=0.1)


@pytest.mark.parametrize("output", ["sirt.h5", "cgls.vol", "tv.vol"])
def test_a_solver_goes_on_to_the_result_of_a_fresh_run(output):
    job = job_of(output, **({"iterations": 12} if output == "cgls.vol" else {}))
    done = saved_iterations(output)
    assert f"after iteration {done}\n" in succeed(*job, "-o", output, "--resume").stderr
    succeed(*job, "-o", f"fresh-{output}")
    fresh = read_any(f"fresh-{output}")
    assert np.linalg.norm(read_any(output) - fresh) < 0.1 * np.linalg.norm(fresh)


@pytest.mark.parametrize(("found", "goes_on"), [("center_row = 1.4", True), ("flip = rows", False)])
def test_a_solver_starts_afresh_only_if_the_geometry_is_read_otherwise(found, goes_on):
    job = job_of("tv.vol", iterations=5)
    identity = identity_of("tv.vol")
    identity.write_text(identity.read_text().replace("; input", f"; {found}\n; input"))
    assert ("after iteration" in succeed(*job, "-o", "tv.vol", "--resume").stderr) == goes_on


def test_a_checkpoint_that_was_taken_over_resumes_again():
    job = [*job_of("sirt.h5", iterations=100000), "-o", "sirt.h5", "--resume"]
    for _ in range(2):
        done = saved_iterations("sirt.h5")
        with Job(*job, "--checkpoint-interval", 0.005) as running:
            running.wait_until(lambda done=done: saved_iterations("sirt.h5") > done)
    assert "0.1.0" not in identity_of("sirt.h5").read_text()


def test_a_checkpoint_of_another_job_is_refused():
    job = [*job_of("fbp.h5"), "-o", "fbp.h5", "--resume"]
    assert "--filter was not given and is hann" in refuse(*job, "--filter", "hann")
    os.utime("parallel.h5")
    assert "the input files differ" in refuse(*job)
    assert saved_slices("fbp.h5", 6).any()


def test_damage_that_no_checksum_shows_does_not_divide_the_ranks():
    """On NFS, 0.1.0 lost the numbers of some planes, which told their ranks to stop."""
    job = [*job_of("tv.vol", iterations=10), "-o", "tv.vol", "--resume", "--split", "slab"]
    (path,) = saved_folder("tv.vol").iterdir()
    whole, numbers = path.read_bytes(), (2 + saved_iterations("tv.vol")) * 8
    not_a_number = 56 + 6 * numbers + 4 * (4 * 256 + 8 * 16 + 8)
    path.write_bytes(whole[:not_a_number] + b"\xff" * 4 + whole[not_a_number + 4 :])
    assert f"{path} is damaged" in refuse(*job, ranks=2)
    path.write_bytes(whole[: 56 + numbers] + bytes(5 * numbers) + whole[56 + 6 * numbers :])
    succeed(*job, ranks=2)
