"""An output harms nothing that raysum did not write, and a failed run leaves no trace."""

import fcntl
import os
import resource
import shutil
import subprocess
import time

import h5py
import numpy as np
import pytest
import tifffile
from PIL import Image
from program import command, read_volume, refuse, succeed

RECON = ["recon", "scan.h5", "--center", 15.5]
both_formats = pytest.mark.parametrize("output", ["v.h5", "v/"])
every_format = pytest.mark.parametrize("output", ["v.h5", "v/", "v.zarr", "v.vol"])


@pytest.fixture(scope="module")
def scan(tmp_path_factory):
    path = tmp_path_factory.mktemp("scan") / "scan.h5"
    succeed("simulate", "-o", path, "--detector", "32,6", "--angles", "0:180:40")
    return path


@pytest.fixture(autouse=True)
def folder(scan, tmp_path, monkeypatch):
    shutil.copy(scan, tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def refuse_harmlessly(folder, output, *arguments, **options):
    before = snapshot(folder)
    message = refuse(*RECON, "-o", output, *arguments, **options)
    assert snapshot(folder) == before
    return message


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ("volume", "or in / for a folder of TIFF slices"),
        ("volume.tiff", ".h5, .hdf5, .nxs or .nx"),
        ("absent/v.h5", "in the folder absent: No such file"),
        ("scan.h5/v/", "Not a directory"),
        ("./", "a folder of its own"),
        ("v" * 250 + ".h5", "too long"),
    ],
    ids=["no-ending", "tiff", "no-parent", "parent-is-a-file", "here", "long"],
)
def test_a_name_that_cannot_work_is_refused(folder, output, cause):
    assert cause in refuse_harmlessly(folder, output)


def test_an_unwritable_folder_is_bad_input():
    assert "/proc/v.h5" in refuse(*RECON, "-o", "/proc/v.h5", ranks=2)


@both_formats
def test_an_output_stays_unless_overwrite_is_given(folder, output):
    succeed(*RECON, "-o", output)
    assert "--overwrite" in refuse_harmlessly(folder, output, ranks=2)
    (folder / output).chmod(0o700)
    succeed(*RECON, "-o", output, "--overwrite", "--slices", "0:2")
    assert len(read_volume(output) if output == "v.h5" else os.listdir(output)) == 2
    assert (folder / output).stat().st_mode & 0o777 == 0o700
    assert len(os.listdir()) == 4


def test_an_empty_folder_and_our_own_sidecars_are_not_in_the_way(folder):
    succeed(*RECON, "-o", "v/")
    for path in (folder / "v").iterdir():
        path.unlink()
    inside = refuse("recon", "../scan.h5", "--center", 15.5, "-o", "../v/", cwd="v")
    assert "current folder" in inside
    succeed(*RECON, "-o", "v/")
    assert len(os.listdir("v")) == 6


def write_foreign(path):
    path.parent.mkdir(exist_ok=True)
    if path.suffix == ".h5":
        with h5py.File(path, "w") as file:
            file["entry/data/data"] = np.ones((2, 2, 2))
    elif path.suffix == ".tiff":
        tifffile.imwrite(path, np.ones((2, 2), "f4"))
    elif path.suffix == ".png":
        Image.new("L", (2, 2)).save(path)
    else:
        path.write_text("; my settings for raysum\n")


@pytest.mark.parametrize(
    ("output", "foreign"),
    [
        ("v.h5", "v.h5"),
        ("v.h5", "v.h5/notes.txt"),
        ("v.h5", "v.h5.png"),
        ("v.h5", "v.h5.ini"),
        ("v.h5", "v.h5.partial"),
        ("v/", "v.partial/notes.txt"),
        ("v/", "v"),
        ("v/", "v/slice_00000.tiff"),
        ("v.zarr", "v.zarr/.zattrs"),
        ("v.zarr", "v.zarr/0"),
        ("v.vol", "v.vol"),
        ("v.vol", "v.vol.info"),
    ],
)
def test_a_foreign_file_is_never_replaced(folder, output, foreign):
    write_foreign(folder / foreign)
    message = refuse_harmlessly(folder, output, "--overwrite")
    assert foreign.partition("/")[0] in message
    assert "only what it wrote" in message


@pytest.mark.parametrize(("output", "added"), [("v.zarr", "v.zarr/labels/0"), ("v.vol", "v.vol")])
def test_zarr_and_vol_are_replaced_only_as_raysum_left_them(folder, output, added):
    succeed(*RECON, "-o", output)
    assert "--overwrite" in refuse_harmlessly(folder, output)
    succeed(*RECON, "-o", output, "--overwrite", "--slices", "0:2")
    assert not (folder / "v.zarr/0/2").exists()
    write_foreign(folder / added)
    assert "only what it wrote" in refuse_harmlessly(folder, output, "--overwrite")


def test_a_folder_of_slices_that_holds_anything_else_stays(folder):
    succeed(*RECON, "-o", "v/")
    shutil.copy("v/slice_00002.tiff", "v/best.tiff")
    assert "v/best.tiff" in refuse_harmlessly(folder, "v/", "--overwrite")


@pytest.mark.parametrize(
    ("output", "name", "link"),
    [
        ("./scan.h5", None, None),
        ("v.h5", "v.h5", os.link),
        ("v.h5", "v.h5", os.symlink),
        ("v/", "v.png", os.link),
        ("v/", "v.partial", os.symlink),
    ],
)
def test_an_input_is_never_replaced(folder, output, name, link):
    if link:
        link("scan.h5", name)
    assert "destroy the input" in refuse_harmlessly(folder, output, "--overwrite")


def test_a_file_that_the_scan_links_to_is_an_input(folder):
    os.rename("scan.h5", "frames.h5")
    with h5py.File("scan.h5", "w") as file:
        file["exchange"] = h5py.ExternalLink("frames.h5", "/exchange")
    assert "destroy the input" in refuse_harmlessly(folder, "frames.h5", "--overwrite")


def test_an_input_among_what_a_killed_job_left_stays(folder):
    (folder / "v.partial").mkdir()
    (folder / "v.partial/raysum.lock").touch()
    os.rename("scan.h5", "v.partial/new")
    os.symlink("v.partial/new", "scan.h5")
    assert "destroy the input" in refuse_harmlessly(folder, "v/")


def test_a_link_is_not_written_through(folder):
    os.symlink("elsewhere.h5", "v.h5")
    assert "symbolic link" in refuse_harmlessly(folder, "v.h5", "--overwrite")


def test_a_run_repeats_from_its_own_record(folder, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "0")
    succeed(*RECON, "-o", "v.h5", "--slices", "1:4")
    before = snapshot(folder)
    succeed("recon", "scan.h5", "-o", "v.h5", "--config", "v.h5.ini", "--overwrite")
    assert snapshot(folder) == before


@both_formats
def test_a_second_job_is_refused_and_a_dead_one_taken_over(folder, output):
    partial = folder / f"{output.rstrip('/')}.partial"
    write_foreign(folder / "scratch/slice_00099.tiff")
    partial.mkdir()
    (folder / "scratch").rename(partial / "new")
    with open(partial / "raysum.lock", "w") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        assert "another job" in refuse(*RECON, "-o", output, "--overwrite", status=1, ranks=2)
        assert (partial / "new/slice_00099.tiff").exists()
    succeed(*RECON, "-o", output)
    assert len(read_volume(output) if output == "v.h5" else os.listdir(output)) == 6
    assert not partial.exists()


def test_a_killed_job_leaves_the_earlier_output(folder):
    before = (folder / "scan.h5").read_bytes()
    large = ["simulate", "-o", "scan.h5", "--overwrite", "--detector", "1024,512", "--threads", 1]
    with subprocess.Popen(command(*large)) as job:
        while job.poll() is None and not (folder / "scan.h5.partial/new").exists():
            time.sleep(0.005)
        job.kill()
    assert (folder / "scan.h5.partial").exists()
    assert (folder / "scan.h5").read_bytes() == before
    succeed("simulate", "-o", "scan.h5", "--overwrite", "--detector", "8,1")
    assert os.listdir() == ["scan.h5"]


# A limit on the size of files would also hit those through which MPI shares memory.
WITHOUT_SHARED_FILES = {
    "OMPI_MCA_btl": "self,tcp",
    "OMPI_MCA_btl_tcp_if_include": "lo",
    "MPIR_CVAR_NOLOCAL": "1",
    "UCX_TLS": "self,sysv",
}


@every_format
def test_a_write_that_fails_leaves_the_earlier_output(folder, output):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    succeed(*RECON, "-o", output)
    for bits in [32] if output == "v.vol" else [32, 8]:
        options = ["--overwrite", "--bits", bits]
        limited = {"preexec_fn": limit_files, "env": os.environ | WITHOUT_SHARED_FILES}
        message = refuse_harmlessly(folder, output, *options, status=1, **limited)
        assert f"cannot write {output}: File too large" in message


@every_format
def test_a_failure_on_the_last_rank_alone_ends_the_job(folder, output):
    if output.endswith(".vol") and subprocess.getoutput("stat -f -c %T .") == "tmpfs":
        pytest.skip("a limit on a file's size does not stop a write through a mapping")
    before = snapshot(folder)
    *launcher, program = command(ranks=3)
    limit_last = '[ "$PMIX_RANK$PMI_RANK" != 2 ] || ulimit -f 2; exec "$@"'
    result = subprocess.run(
        [*launcher, "sh", "-c", limit_last, "sh", program, *map(str, RECON), "-o", output],
        env=os.environ | WITHOUT_SHARED_FILES,
        capture_output=True,
        text=True,
        timeout=60,
        check=False,
    )
    assert result.returncode == 1
    assert result.stderr.count("File too large") == 1
    assert f"raysum: error: cannot write {output}: File too large" in result.stderr
    assert snapshot(folder) == before
