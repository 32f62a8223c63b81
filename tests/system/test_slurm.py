"""The scripts in slurm/, under a real Slurm of the test's own."""

import os
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest
from analytic import worst_slice_error, write_scan
from program import need_namespaces, read_volume, reconstruct

HERE = Path(__file__).resolve().parent
SCRIPTS = HERE.parents[1] / "slurm"
OPTIONS = ["--device=cpu", "--threads=1", "--center=31.5"]
TWO_RANKS = ["--nodes=1", "--ntasks-per-node=2"]
TO_SCRIPT, TO_RANKS = ["--batch"], []
AWKWARD = "-it's a $(touch bad) *;%j"


class Slurm:
    def __init__(self, process, folder):
        self.folder = Path(folder)
        self.enter = ["nsenter", f"--net=/proc/{process}/ns/net"]
        path = f"{Path(os.environ['RAYSUM']).parent}:{SCRIPTS}:{os.environ['PATH']}"
        self.environment = os.environ | {"SLURM_CONF": f"{folder}/slurm.conf", "PATH": path}

    def run(self, *arguments, check=True):
        result = subprocess.run(
            [*self.enter, *map(str, arguments)],
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=200,
            check=False,
        )
        assert not (check and result.returncode), result.stdout + result.stderr
        return result

    def submit(self, options, script, *arguments):
        job = self.run(
            "sbatch", "--parsable", "--output=log", *options, SCRIPTS / script, *arguments
        )
        return job.stdout.strip()

    def states(self, job):
        return self.run(
            "squeue", "-h", "--array", "-t", "all", "-o", "%T", "-j", job
        ).stdout.split()

    def warn(self, job, whom):
        """Does what --signal does near the time limit, at which Slurm looks only twice a minute,
        and waits for the job to be back in the queue."""
        self.run("scancel", "--signal=USR1", *whom, job)
        wait_until(lambda: self.states(job)[0] in ("PENDING", "COMPLETED", "FAILED"))
        assert self.states(job) == ["PENDING"], log()

    def finish(self, job):
        wait_until(lambda: set(self.states(job)) <= {"COMPLETED", "FAILED"})
        for name in ("controller.log", "node.log"):  # shown if the test fails
            print((self.folder / name).read_text()[-3000:])
        return sorted(self.states(job))


def log():
    return Path("log").read_text() if Path("log").exists() else ""


def wait_until(condition):
    end = time.monotonic() + 200
    while not condition():
        assert time.monotonic() < end, log()
        time.sleep(0.05)


@pytest.fixture(scope="module")
def slurm():
    if not (shutil.which("slurmctld") and shutil.which("munged")):
        pytest.skip("needs the packages slurm-wlm and munge")
    need_namespaces("--net --pid --fork --mount-proc", "ip link set dev lo up")
    private = ["unshare", "--net", "--pid", "--kill-child", "--mount-proc", HERE / "private-slurm"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen([*private, folder], **pipes) as starter,
    ):
        assert starter.stdout.readline() == b"ready\n"
        yield Slurm(starter.pid, folder)


@pytest.fixture(autouse=True)
def scan(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frames = np.random.default_rng(4).random((64, 32, 64), "f4")
    return write_scan(tmp_path / f"{AWKWARD}.h5", frames, np.arange(64) * 180 / 64)


def test_a_signalled_job_requeues_and_finishes(slurm, scan):
    options = [*OPTIONS, "--algorithm=sirt", "--iterations=1500", "--margin=0"]
    job = slurm.submit(TWO_RANKS, "one-node.sbatch", scan, "-o", "a volume.h5", *options)
    wait_until(lambda: "split:" in log() or "FAILED" in slurm.states(job))
    slurm.warn(job, TO_SCRIPT)
    assert not Path("a volume.h5").exists()

    # In place of two minutes. Within the second of its requeueing, a node refuses the job.
    slurm.run("scontrol", "update", f"JobId={job}", "StartTime=now+2")
    assert slurm.finish(job) == ["COMPLETED"], log()
    assert log().count("2 ranks") == 2
    assert "resume" in log().partition("back into the queue")[2]
    assert worst_slice_error(read_volume("a volume.h5"), reconstruct(scan, *options)) < 1e-4


@pytest.fixture
def stand_in(slurm, tmp_path, monkeypatch):
    """Puts a shell script in a program's place. It finds the real one as $real."""
    path = slurm.environment["PATH"]
    monkeypatch.setitem(slurm.environment, "PATH", f"{tmp_path}:{path}")

    def write(name, script):
        Path(name).write_text(f"#!/bin/bash\nreal='{shutil.which(name, path=path)}'\n{script}\n")
        Path(name).chmod(0o755)

    yield write
    slurm.run("scancel", "--me")


# Each says "ready" in the state in which the signal is to find it.
@pytest.mark.parametrize(
    ("program", "script", "whom"),
    [
        ("raysum", "echo ready; exec sleep 100", TO_RANKS),
        ("raysum", "echo ready; exec sleep 100", TO_SCRIPT),
        ("srun", "echo ready; exec sleep 100", TO_SCRIPT),
        ("srun", 'trap "" USR1; echo ready; sleep 2; exec "$real" "$@"', TO_SCRIPT),
        ("raysum", 'trap "" USR1; echo ready; sleep 2; exec "$real" "$@"', TO_SCRIPT),
    ],
    ids=["loading", "loading, through the script", "no step", "srun is deaf", "ranks are deaf"],
)
def test_no_requeue_is_lost(slurm, scan, stand_in, program, script, whom):
    stand_in(program, script)
    endless = [*OPTIONS, "--algorithm=sirt", "--iterations=100000"]
    job = slurm.submit(TWO_RANKS, "one-node.sbatch", scan, "-o", "volume.h5", *endless)
    wait_until(lambda: "ready" in log())
    slurm.warn(job, whom)


def test_saved_work_is_requeued_though_a_rank_exits_late(slurm, stand_in):
    """This Slurm has KillOnBadExit=1."""
    stand_in("raysum", "sleep $((2 * SLURM_PROCID)); exit 75")
    job = slurm.submit(TWO_RANKS, "one-node.sbatch")
    wait_until(lambda: "back into the queue" in log() or slurm.states(job) == ["FAILED"])
    assert "back into the queue" in log()


def test_a_crash_ends_the_other_ranks(slurm, stand_in, monkeypatch):
    monkeypatch.setitem(slurm.environment, "SLURM_WAIT", "1")
    stand_in("raysum", "((SLURM_PROCID)) && exec sleep 1000")
    assert slurm.finish(slurm.submit(TWO_RANKS, "one-node.sbatch")) == ["FAILED"]


@pytest.mark.parametrize(
    ("options", "ranks", "gpus"),
    [
        ("", 4, 4),
        ("--ntasks-per-node=2 --gpus-per-node=2 --cpus-per-task=4 --mem=10G", 2, 2),
        ("--ntasks-per-node=2 --gres=gpu:2 --cpus-per-gpu=4 --mem-per-cpu=1G", 2, 2),
        ("--gres=gpu:a100:4 --gpus-per-node=0 --mem-per-gpu=1G", 4, 4),
        ("--gpus-per-node=a100:4", 4, 4),
        ("--gres=gpu:1", 4, 1),
        ("--gpus-per-task=1", 4, 4),
    ],
)
def test_every_rank_sees_the_gpus_however_they_are_asked_for(slurm, stand_in, options, ranks, gpus):
    stand_in("raysum", 'echo "GPUs $CUDA_VISIBLE_DEVICES"')
    assert slurm.finish(slurm.submit(options.split(), "one-node.sbatch")) == ["COMPLETED"], log()
    assert re.findall("GPUs (\\d.*)", log()) == [",".join(map(str, range(gpus)))] * ranks
    assert ("so few cores" in log()) == ("--cpus" not in options)


@pytest.mark.parametrize("script", sorted(path.name for path in SCRIPTS.glob("*.sbatch")))
@pytest.mark.parametrize(
    "option",
    [
        "--mem=1G",
        "--mem-per-cpu=1G",
        "--gres=gpu:2",
        "--gpus-per-node=2",
        "--cpus-per-gpu=2",
        "-c2",
    ],
)
def test_no_script_clashes_with_a_sites_option(slurm, script, option):
    slurm.run("sbatch", "--test-only", *TWO_RANKS, option, SCRIPTS / script)


def test_an_array_takes_names_as_text(slurm, scan):
    Path("list").write_bytes(f"\ufeff{scan.name}\r\n\r\n{scan}".encode())
    job = slurm.submit(["--array=1-4"], "array.sbatch", "list", "new folder", *OPTIONS)
    assert slurm.finish(job) == [*["COMPLETED"] * 3, "FAILED"], log()
    assert "no line 4" in log()
    whole = reconstruct(scan, *OPTIONS)
    for line in (1, 3):
        assert np.array_equal(read_volume(f"new folder/000{line}-{AWKWARD}.h5"), whole)
    assert not Path("bad").exists()


def test_a_refused_job_is_not_requeued(slurm):
    job = slurm.submit(TWO_RANKS, "many-nodes.sbatch", "absent.h5", "-o", "volume.h5", *OPTIONS)
    assert slurm.finish(job) == ["FAILED"]
    assert log().count("raysum: error: cannot open absent.h5") == 1


def test_the_self_test(slurm):
    job = slurm.submit(TWO_RANKS, "self-test.sbatch", *OPTIONS[:2])
    assert slurm.finish(job) == ["COMPLETED"], log()
    assert log().count(" GB/s ") == 2
    assert "sum-nccl is not available" in log()


@pytest.mark.parametrize("plugin", ["none", "pmi2", "pmix"])
def test_tasks_form_one_world_or_are_refused_once(slurm, scan, plugin):
    """Which plugins work depends on how MPI was built."""
    line = ["srun", f"--mpi={plugin}", "--kill-on-bad-exit=0", "-n3", "raysum", "info", scan]
    result = slurm.run(*line, *OPTIONS, check=False)
    if result.returncode == 0:
        assert result.stdout.count("device:") == result.stdout.count("3 ranks") == 1
    else:
        assert (result.returncode, result.stdout) == (2, "")
        assert result.stderr.count("give srun --mpi=") == 1
        assert f"--mpi={plugin}," not in result.stderr


def test_tasks_may_be_declared_separate(slurm, scan):
    line = ["env", "-u", "SLURM_STEP_NUM_TASKS", "raysum", "info", scan, *OPTIONS]
    assert slurm.run("srun", "--mpi=none", "-n2", *line).stdout.count("1 rank ") == 2


def test_one_task_needs_no_pmix(slurm, scan):
    assert "1 rank" in slurm.run("srun", "--mpi=none", "raysum", "info", scan, *OPTIONS).stdout
