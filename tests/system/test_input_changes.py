"""An input that changes during a run stops it, in every way of reading."""

import fcntl
import os
import signal
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
from image_files import write_image, write_series
from jobs import Job
from program import command
from scan_files import CENTER, COUNTS, DEGREES, WHITE, put, source, virtual

TALL = np.tile(COUNTS, (1, 200, 1))
SLOWLY = "--threads=1", "--block-slices=2", "--algorithm=sirt"


def hdf5(folder, frames, **storage):
    with h5py.File(folder / "scan.h5", "w") as file:
        file.create_dataset("exchange/data", data=frames, **storage)
    return "scan.h5", "scan.h5"


def half_floats(folder, frames):
    """These are read through HDF5, as are tiles."""
    return hdf5(folder, frames.astype("f2"))


def tiles(folder, frames):
    halves = np.s_[..., :10], np.s_[..., 10:]
    parts = [(half, source(folder / f"{n}.h5", frames[half])) for n, half in enumerate(halves)]
    with h5py.File(folder / "scan.h5", "w") as file:
        put(file, "exchange/data", virtual(frames.shape, *parts))
    return "scan.h5", "1.h5"


def tiff_folder(folder, frames):
    write_series(folder / "scan", "p_{:02}.tif", frames)
    return "scan", "scan/p_07.tif"


def edf_stack(folder, frames):
    write_image(folder / "scan.edf", frames)
    return "scan.edf", "scan.edf"


def rewrite(new, old):
    with old.open("r+b") as file:
        file.write(new.read_bytes())


def run_and_change(folder, write, change, ranks=1, wrapper=(), iterations=1000):
    """Returns the status, the messages and the name of the file that was changed."""
    (folder / "new").mkdir()
    write(folder / "new", TALL // 2)
    scan, victim = write(folder, TALL)
    os.utime(folder / victim, (0, 1e9))  # the clock of a file system may be coarse
    options = *CENTER, "--angles=0:180", f"--white={WHITE}", "--device=cpu", *SLOWLY
    options += (f"--iterations={iterations}",)
    with Job(
        "recon", folder / scan, "-o", f"{folder}/out/", *options, ranks=ranks, wrapper=wrapper
    ) as job:
        job.wait_until(lambda: any(folder.glob("out*/**/*.tiff")))
        workers = job.ranks()
        for worker in workers:
            os.kill(worker, signal.SIGSTOP)
        change(folder / "new" / victim, folder / victim)
        for worker in workers:
            os.kill(worker, signal.SIGCONT)
        return *job.end(), victim


@pytest.mark.parametrize(
    ("write", "change", "ranks"),
    [
        (hdf5, rewrite, 1),
        (hdf5, rewrite, 2),
        (half_floats, rewrite, 1),
        (tiles, rewrite, 1),
        (tiles, os.replace, 1),
        (tiff_folder, rewrite, 2),
        (edf_stack, rewrite, 1),
    ],
)
def test_a_changed_input_stops_the_run(tmp_path, write, change, ranks):
    status, messages, victim = run_and_change(tmp_path, write, change, ranks)
    assert status == 2, messages
    assert f"{victim} was replaced or rewritten" in messages
    assert not (tmp_path / "out").exists()


def test_a_replaced_file_that_is_opened_for_each_read(tmp_path):
    few_descriptors = "prlimit", "--nofile=200"
    status, messages, _ = run_and_change(tmp_path, tiff_folder, os.replace, wrapper=few_descriptors)
    assert status == 2 and "replaced" in messages, messages


@pytest.mark.parametrize(
    "change", [os.replace, lambda _, old: old.chmod(0o400)], ids=["name", "mode"]
)
def test_an_open_file_that_keeps_its_pixels_is_read_to_the_end(tmp_path, change):
    status, messages, _ = run_and_change(tmp_path, hdf5, change, iterations=30)
    assert status == 0, messages
    slices = sorted((tmp_path / "out").glob("*.tiff"))
    np.testing.assert_array_equal(tifffile.imread(slices[3]), tifffile.imread(slices[-1]))


def test_a_file_that_is_replaced_while_the_scan_is_opened(tmp_path):
    """Another rank may have opened the new one. The angles come last, and a pipe holds them up."""
    (tmp_path / "new").mkdir()
    hdf5(tmp_path / "new", COUNTS // 2)
    hdf5(tmp_path, COUNTS)
    scan, pipe = tmp_path / "scan.h5", tmp_path / "angles"
    os.mkfifo(pipe)
    options = *CENTER, "--angles", pipe, f"--white={WHITE}"
    with Job("recon", scan, "-o", tmp_path / "out.h5", *options) as job:
        with pipe.open("w") as angles:
            os.replace(tmp_path / "new" / "scan.h5", scan)
            np.savetxt(angles, DEGREES)
        status, messages = job.end()
    assert status == 2 and "scan.h5 was replaced" in messages, messages


def test_old_pixels_do_not_get_the_identity_of_a_new_file(tmp_path):
    """The messages come between the survey and the output, and a full pipe holds them up."""
    (tmp_path / "new").mkdir()
    hdf5(tmp_path / "new", COUNTS // 2)
    hdf5(tmp_path, COUNTS)
    scan, options = tmp_path / "scan.h5", (*CENTER, "--angles=0:180", f"--white={WHITE}")
    reading, writing = os.pipe()
    os.write(writing, b"\n" * (fcntl.fcntl(writing, fcntl.F_GETPIPE_SZ) - 1))
    line = command("recon", scan, "-o", tmp_path / "out.h5", *options)
    with subprocess.Popen(line, stderr=writing) as job, open(reading) as messages:
        os.close(writing)
        # The call that it waits in has the descriptor 2 as its first argument.
        while Path(f"/proc/{job.pid}/syscall").read_text().split()[1:2] != ["0x2"]:
            assert job.poll() is None
            time.sleep(0.01)
        os.replace(tmp_path / "new" / "scan.h5", scan)
        assert "scan.h5 was replaced" in messages.read().strip()
    assert job.returncode == 2
    assert not list(tmp_path.glob("out*"))
