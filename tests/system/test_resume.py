"""A run that is killed, interrupted or fails keeps its saved work, and --resume completes it."""

import os
import random
import resource
import shutil
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
from jobs import Job, saved_folder, saved_iterations, saved_slices
from program import read_volume, refuse, sanitized, succeed

KILLS = int(os.environ.get("RAYSUM_KILLS", "4"))
SLICES = 48
CPU = ["--device", "cpu", "--threads", 1]
OFTEN = ["--checkpoint-interval", 0.005]
FBP = ["recon", "tall.h5", "--center", 95.5, "--block-slices", 1, "--voxel-samples", 2, *CPU]
# The survey would take the rows that the tests spoil for a wide sample, or for a poor flat.
FBP += ["--no-extend", "--air", "none"]
CONE = ["recon", "cone.h5", "--center", 11.5, *CPU]
PLANAR = ["recon", "small.h5", "--center", 11.5, *CPU]
STORAGES = [
    ("v.h5", []),
    ("v/", ["--bits", 8]),
    ("v.zarr", []),
    ("v.vol", []),
    ("v.h5", ["--bits", 16]),
    ("v/", []),
    ("v.zarr", ["--bits", 8, "--range", "0,0.02"]),
]


@pytest.fixture(scope="module")
def scans(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scans")
    small = ["--detector", "24,12", "--angles", "0:360:30"]
    cone = ["--pixel", "1mm", "--source-axis", "60mm", "--source-detector", "90mm"]
    tall = ["--detector", f"192,{SLICES}", "--angles", "0:180:150"]
    for name, options in [("tall", tall), ("small", small), ("cone", small + cone)]:
        succeed("simulate", "-o", folder / f"{name}.h5", *options)
    succeed(*CONE, "-o", "start.h5", cwd=folder)
    return folder


@pytest.fixture(autouse=True)
def folder(scans, tmp_path, monkeypatch):
    shutil.copytree(scans, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "0")
    return tmp_path


def contents(output):
    """Every file of an output, with its sidecars and anything left beside it."""
    paths = [
        path for top in Path().glob(f"{output.rstrip('/')}*") for path in [top, *top.rglob("*")]
    ]
    return {path: path.read_bytes() for path in paths if path.is_file()}


def take_away(output):
    files = contents(output)
    for path in Path().glob(f"{output.rstrip('/')}*"):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    return files


def halve_keeping_time(path, dataset, where):
    status = os.stat(path)
    with h5py.File(path, "r+") as file:
        values = file[dataset][()]
        values[where] = values[where] / 2
        file[dataset][...] = values
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def spoil_unnoticed(path, dataset, where):
    """Changes what only finished work rests on, so that doing it again would show. Spares the
    blocks by which raysum knows the file."""
    status, before = os.stat(path), Path(path).read_bytes()
    halve_keeping_time(path, dataset, where)
    with open(path, "r+b") as file:
        for sample in range(1, 17):
            start = file.seek(int(sample * 0.6180339887498949 % 1 * len(before)))
            file.write(before[start : start + 1024])
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def spoil_finished_rows(output):
    finished = saved_slices(output, SLICES)
    spoil_unnoticed("tall.h5", "exchange/data", np.s_[:, finished])
    return finished.sum()


def has_saved(output):
    return lambda: any(saved_folder(output).glob("*"))


def interrupt(*arguments, output="v.h5", which=slice(None), ranks=1):
    """Leaves part of the work saved. On a busy machine the signal may come too late for that."""
    for _ in range(5):
        take_away(output)
        with Job(*arguments, "-o", output, *OFTEN, ranks=ranks) as job:
            job.wait_until(lambda: has_saved(output)() or Path(output).exists())
            job.interrupt(which)
            status, messages = job.end()
        solves = "--algorithm" in arguments
        if saved_iterations(output) if solves else 0 < saved_slices(output, SLICES).mean() < 1:
            break
    assert status == 75, messages
    assert messages.count("--resume") == 1
    assert "error" not in messages


def read_result():
    with h5py.File("v.h5") as file:
        residuals = file["entry/reconstruction"].get("residuals", np.zeros(0))[()]
    return read_volume("v.h5"), residuals


@pytest.mark.parametrize("seed", range(KILLS))
def test_a_killed_run_resumes_to_the_same_bytes(seed):
    chance = random.Random(seed)
    output, storage = STORAGES[seed % len(STORAGES)]
    solves = seed % 2
    solver = ["--algorithm", chance.choice(["tv", "cgls"]), "--iterations", 300]
    task = [*CONE, *solver, "--start", "start.h5"] if solves else FBP
    arguments = [*task, "-o", output, *storage, *OFTEN, "--resume"]
    ranks = 2 if seed % 3 == 2 else 1

    def has_begun():
        return saved_folder(output).exists() or Path(output).exists()

    with Job(*arguments, ranks=ranks) as job:
        job.wait_until(has_begun)
        start = time.monotonic()
        assert job.end()[0] == 0
    seconds = time.monotonic() - start
    expected = take_away(output)

    with Job(*arguments, ranks=ranks) as job:
        job.wait_until(has_begun)
        time.sleep(chance.uniform(0, seconds))
    if solves:
        done = saved_iterations(output)
        if done:
            spoil_unnoticed("start.h5", "entry/data/data", ...)
    else:
        done = spoil_finished_rows(output)
    messages = succeed(*arguments, ranks=ranks).stderr
    print(f"saved {done}:", *(line for line in messages.splitlines() if "resumed:" in line))
    assert not done or "resumed:" in messages
    assert contents(output) == expected


@pytest.mark.parametrize(
    ("storage", "before", "after", "split"),
    [(STORAGES[0], 3, 2, "slab"), (STORAGES[1], 1, 3, "slab"), (STORAGES[0], 2, 2, "angle")],
)
def test_fbp_resumes_on_other_ranks_after_a_signal_to_one(storage, before, after, split):
    output, options = storage
    succeed(*FBP, *options, "-o", output)
    expected = read_volume(output) if split == "angle" else None
    files = take_away(output)
    interrupt(*FBP, *options, output=output, ranks=before, which=slice(-1, None))
    finished = spoil_finished_rows(output)
    assert 0 < finished < SLICES
    again = [*FBP, *options, "-o", output, "--resume", "--split", split, "--block-slices", 5]
    assert f"{finished} of {SLICES} slices" in succeed(*again, ranks=after).stderr
    if split == "angle":
        np.testing.assert_allclose(read_volume(output), expected, atol=1e-5 * expected.max())
        return
    for path, content in contents(output).items():
        assert path.suffix in (".ini", ".h5") or content == files[path]
    if output == "v.h5":
        resumed = read_volume(output)
        Path(output).write_bytes(files[Path(output)])
        np.testing.assert_array_equal(resumed, read_volume(output))


SOLVERS = {
    "sirt": [*CONE, "--algorithm", "sirt", "--iterations", 300],
    "sart": [*CONE, "--algorithm", "sart", "--subsets", 5, "--iterations", 150],
    "em": [*CONE, "--algorithm", "em", "--iterations", 300],
    "cgls": [*CONE, "--algorithm", "cgls", "--iterations", 600],
    "tv": [*CONE, "--algorithm", "tv", "--iterations", 300],
    "dart": [*CONE, "--algorithm", "dart", "--levels", "0,0.02,0.05", "--iterations", 40],
    "planar-sirt": [*PLANAR, "--algorithm", "sirt", "--iterations", 1500, "--tolerance", 0.01],
    "planar-cgls": [*PLANAR, "--algorithm", "cgls", "--iterations", 1500],
}


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_solver_goes_on_exactly_where_it_was_interrupted(solver):
    succeed(*SOLVERS[solver], "-o", "v.h5")
    expected = take_away("v.h5")
    interrupt(*SOLVERS[solver])
    done = saved_iterations("v.h5")
    assert f"after iteration {done}\n" in succeed(*SOLVERS[solver], "-o", "v.h5", "--resume").stderr
    assert contents("v.h5") == expected


@pytest.mark.parametrize(
    ("solver", "first", "second"),
    [
        ("tv", ["--split", "slab"], ["--split", "angle"]),
        ("tv", ["--split", "angle"], ["--split", "slab"]),
        ("planar-sirt", ["--split", "angle", "--block-slices", 7], ["--block-slices", 3]),
    ],
)
def test_a_state_does_not_depend_on_the_split(solver, first, second):
    succeed(*SOLVERS[solver], "-o", "v.h5")
    expected = read_result()
    take_away("v.h5")
    interrupt(*SOLVERS[solver], *first, ranks=2, which=slice(1))
    again = succeed(*SOLVERS[solver], *second, "-o", "v.h5", "--resume", ranks=3)
    assert "after iteration" in again.stderr
    for got, wanted in zip(read_result(), expected, strict=True):
        np.testing.assert_allclose(got, wanted, atol=2e-4 * wanted.max())


ENDLESS = [*CONE, "--algorithm", "sirt", "--iterations", 1000000]


def listens(rank):
    status = Path(f"/proc/{rank}/status").read_text()
    return int(status.partition("SigCgt:")[2].split()[0], 16) >> 9 & 1


def test_an_early_signal_kills_no_rank():
    with Job(*ENDLESS, "-o", "v.h5") as job:
        job.wait_until(lambda: listens(job.ranks()[0]))
        job.interrupt()
        assert job.end()[0] == 75


def test_saved_work_is_discarded_only_when_asked():
    interrupt(*ENDLESS)
    before = contents("v.h5")
    message = refuse(*ENDLESS, "-o", "v.h5")
    assert "--resume" in message
    assert "--overwrite" in message

    resume = [*ENDLESS, "-o", "v.h5", "--resume", "--overwrite"]
    message = refuse(*resume, "--center", 11, "--min", 0, "--threads", 2, ranks=2)
    assert "--center was 11.5 and is 11" in message
    assert "--min was not given and is 0" in message
    assert "threads" not in message
    assert "or remove v.h5.partial" in message
    os.utime("cone.h5", (0, 0))
    assert "the input files differ" in refuse(*resume)
    assert contents("v.h5") == before

    assert "resumed" not in succeed(*CONE, "-o", "v.h5", "--overwrite").stderr
    assert not Path("v.h5.partial").exists()


@pytest.mark.parametrize("task", [FBP, ENDLESS], ids=["slices", "state"])
def test_a_damaged_checkpoint_is_refused(task):
    interrupt(*task)
    for path in saved_folder("v.h5").iterdir():
        os.truncate(path, 100)
    message = refuse(*task, "-o", "v.h5", "--resume")
    assert "v.h5.partial/saved/" in message
    assert "--overwrite" in message


@pytest.mark.parametrize(
    "task", [FBP, [*CONE, "--algorithm", "tv", "--iterations", 1000000]], ids=["slices", "state"]
)
def test_one_changed_bit_in_a_checkpoint_is_refused_by_all_ranks(task):
    interrupt(*task)
    (path,) = saved_folder("v.h5").iterdir()
    whole = path.read_bytes()
    for place, ranks in [
        (16, 1),
        (40, 1),
        (56, 1),
        (95, 2),
        (len(whole) // 2, 1),
        (-9, 3),
        (-1, 1),
    ]:
        damaged = bytearray(whole)
        damaged[place] ^= 0x10
        path.write_bytes(damaged)
        message = refuse(*task, "-o", "v.h5", "--resume", ranks=ranks)
        assert f"{path} is damaged" in message
        assert "--overwrite" in message
        assert path.read_bytes() == damaged


@pytest.mark.parametrize(
    ("output", "options", "part"),
    [
        ("v.h5", [], "new"),
        ("v.vol", [], "new"),
        ("v/", [], "new/slice_{:05}.tiff"),
        ("v.zarr", [], "new/0/{}/0/0"),
        ("v.h5", ["--bits", 8], "floats_{}"),
    ],
)
def test_saved_work_that_lost_a_slice_is_refused(output, options, part):
    interrupt(*FBP, *options, output=output)
    last = np.flatnonzero(saved_slices(output, SLICES))[-1]
    path = saved_folder(output).parent / part.format(last)
    resume = [*FBP, *options, "-o", output, "--resume"]
    os.truncate(path, path.stat().st_size - 100)
    assert f"{path.name} is missing or cut short" in refuse(*resume)
    path.unlink()
    assert f"{path.name} is missing or cut short" in refuse(*resume, ranks=1 + (output == "v/"))


@pytest.mark.parametrize(
    ("output", "part"), [("v/", "v/slice_00003.tiff"), ("v.zarr", "v.zarr/0/3/0/0")]
)
def test_a_folder_that_lost_a_slice_is_not_finished(output, part):
    resume = [*CONE, "-o", output, "--resume"]
    succeed(*resume)
    expected = contents(output)
    assert "finished already" in succeed(*resume).stderr
    os.remove(part)
    assert f"{part} is missing or cut short; give --overwrite" in refuse(*resume)
    succeed(*resume, "--overwrite")
    assert contents(output) == expected


def test_other_data_of_the_same_name_size_and_time_is_refused():
    resume = [*CONE, "-o", "v.h5", "--resume"]
    succeed(*resume)
    size = os.path.getsize("cone.h5")
    halve_keeping_time("cone.h5", "exchange/data", ...)
    assert os.path.getsize("cone.h5") == size
    assert "the input files differ" in refuse(*resume)


def test_a_finished_run_is_not_done_again():
    resume = [*CONE, "-o", "v.h5", "--resume"]
    succeed(*resume)
    inode = os.stat("v.h5").st_ino
    assert "finished already" in succeed(*resume, "--overwrite", ranks=2).stderr
    assert "--slices was not given and is 0:2" in refuse(*resume, "--slices", "0:2")
    assert os.stat("v.h5").st_ino == inode
    succeed(*resume, "--slices", "0:2", "--overwrite")
    assert len(read_volume("v.h5")) == 2


@pytest.mark.parametrize("output", ["v.h5", "v/", "v.zarr", "v.vol"])
def test_a_volume_is_known_by_what_it_holds_and_not_by_its_record(output):
    name = output.rstrip("/")
    resume = [*CONE, "-o", output, "--resume"]
    succeed(*resume)
    record = Path(f"{name}.ini")
    original = record.read_text()
    record.write_text(original.replace("[raysum]\n", "[raysum]\nfilter = hann\n"))
    assert "another job made it" in refuse(*resume, "--config", record)
    record.unlink()
    assert "finished already" in succeed(*resume, "--threads", 2).stderr

    record.write_text(original)
    succeed(*CONE, "-o", f"other-{output}", "--filter", "hann")
    part = "v/slice_00007.tiff" if output == "v/" else name
    if output == "v.zarr":
        shutil.rmtree(part)
    os.rename(f"other-{part}", part)
    assert "another job made it" in refuse(*resume)


def test_a_run_killed_between_its_renames_is_completed():
    resume = [*CONE, "-o", "v.vol", "--resume"]
    succeed(*resume)
    expected = contents("v.vol")
    saved_folder("v.vol").mkdir(parents=True)
    for name in ["raysum.lock", "saved/whole"]:
        Path("v.vol.partial", name).touch()
    for ending in ["ini", "info"]:
        os.rename(f"v.vol.{ending}", f"v.vol.partial/new.{ending}")
    assert "finished already" in succeed(*resume).stderr
    assert contents("v.vol") == expected


def one_error(job):
    status, messages = job.end()
    assert status in (1, 2), messages
    assert messages.count("raysum: error: ") == 1, messages
    return messages.partition("raysum: error: ")[2]


def test_a_failed_save_keeps_the_last_state_and_the_earlier_output():
    succeed(*CONE, "-o", "v.h5")
    earlier = contents("v.h5")
    with Job(*ENDLESS, "-o", "v.h5", "--overwrite", *OFTEN, ranks=2) as job:
        job.wait_until(has_saved("v.h5"))
        assert "another job" in refuse(*ENDLESS, "-o", "v.h5", "--resume", status=1)
        resource.prlimit(job.ranks()[1], resource.RLIMIT_FSIZE, (100, 100))
        assert "File too large" in one_error(job)
    assert earlier.items() <= contents("v.h5").items()
    assert "--overwrite as well as --resume" in refuse(*ENDLESS, "-o", "v.h5", "--resume")
    done = saved_iterations("v.h5")
    with Job(*ENDLESS, "-o", "v.h5", "--overwrite", "--resume", *OFTEN) as job:
        job.wait_until(lambda: saved_iterations("v.h5") > done > 0)


def test_a_failed_read_ends_the_job_and_keeps_its_slices():
    with Job(*FBP, "-o", "v/", *OFTEN, ranks=2) as job:
        job.wait_until(has_saved("v/"))
        os.truncate("tall.h5", 0)
        assert "tall.h5" in one_error(job)
    assert saved_slices("v/", SLICES).any()
    assert not Path("v").exists()


def test_a_failure_stops_a_rank_in_the_middle_of_its_own_solve():
    """The first rank needs nothing from the second, and would go on for minutes."""
    endless = ["--algorithm", "sirt", "--iterations", 1000000, "--split", "slab"]
    with Job("recon", "tall.h5", "--center", 95.5, *CPU, *endless, "--slices", "20:22",
             "-o", "v.h5", *OFTEN, ranks=2) as job:  # fmt: skip
        job.wait_until(has_saved("v.h5"))
        resource.prlimit(job.ranks()[1], resource.RLIMIT_FSIZE, (100, 100))
        assert "File too large" in one_error(job)


@pytest.mark.skipif(sanitized(), reason="the sanitizer cannot start under the limit")
def test_a_failed_allocation_on_one_rank_ends_the_job():
    limit = '[ "$PMIX_RANK$PMI_RANK" != 1 ] || ulimit -d 400000; exec "$@"'
    large = ["--algorithm", "tv", "--grid", "2000,2000,12", "--memory", "8G", "--split", "slab"]
    with Job(*PLANAR, *large, "-o", "v/", ranks=2, wrapper=["sh", "-c", limit, "sh"]) as job:
        assert "memory" in one_error(job)
    assert not contents("v/")
